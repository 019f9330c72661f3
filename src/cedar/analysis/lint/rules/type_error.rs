//! Without a schema: a value that is used as two types, or an operation that fails or is constant.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarTypeError,
    level: Level::Error,
    summary: "Without a schema: a value is used as two types, or an operation fails or has the same result on any data",
    fix: "Correct the operation that the finding quotes",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    let findings = linter.type_errors.iter().map(|error| {
        let id = &linter.policies.statements[error.statement].id;
        let finding = Finding::on_policy(id, error.place.clone(), error.message.clone());
        let finding = finding.mistake(error.help.unwrap_or(&error.operation));
        match error.help {
            Some(help) => finding.help(help),
            None => finding,
        }
    });
    findings.collect()
}
