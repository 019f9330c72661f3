//! A solver that does not work. Other rules report under this code what they could not prove.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarNotProved,
    level: Level::Warning,
    summary: "Another finding is suspected and could not be proved, or the solver is broken",
    fix: "Install the solver, or add a test in which the policy matters",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    match linter.finder.can_prove() {
        Err(why) if why.code == Code::SolverFailed => {
            vec![Finding::new("the solver".into(), linter.suite.source.place(0), why.summary())]
        }
        _ => Vec::new(),
    }
}
