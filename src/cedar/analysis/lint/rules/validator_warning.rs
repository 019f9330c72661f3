//! Warnings of Cedar's own validator.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::{Idleness, Linter};

pub(super) const RULE: Rule = Rule {
    code: Code::CedarValidatorWarning,
    level: Level::Warning,
    summary: "Cedar's validator warns, as it does of a name that mixes scripts",
    fix: "See the message",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    let Some(schema) = linter.schema else { return Vec::new() };
    // The validator also warns of a policy that is invalid or never matches, which is reported anyway.
    let mut reported: Vec<usize> = linter.project.validation_errors.iter().map(|it| it.0).collect();
    for (policy, idleness) in linter.idle() {
        if matches!(idleness, Idleness::NeverMatches(_)) {
            reported.push(policy.statement);
        }
    }
    let mut findings = Vec::new();
    for (index, warning) in linter.policies.validate(schema).warnings {
        // Whether a policy never matches is for a search to say.
        if warning.code == RULE.code && !reported.contains(&index) {
            let statement = &linter.policies.statements[index];
            let place = warning.place.clone().unwrap_or_else(|| statement.place());
            findings.push(Finding::on_policy(&statement.id, place, warning.summary()));
        }
    }
    findings
}
