//! Templates that no test can reach.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarUnlinkedTemplate,
    level: Level::Warning,
    summary: "A project has tests, and a template has no link through which they could reach it",
    fix: "Add a typical link to the fixture's `links`",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    // Most applications make their links at run time, so only the tests miss them.
    if linter.suite.cases.is_empty() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for statement in linter.policies.statements.iter().filter(|it| it.policies.is_empty()) {
        let message = format!("the template `{}` has no link, so no test reaches it", statement.id);
        let finding = Finding::on_policy(&statement.id, statement.place(), message);
        findings
            .push(finding.help("add a typical link to the fixture's `links`").mistake("no links"));
    }
    findings
}
