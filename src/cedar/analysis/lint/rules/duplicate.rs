//! Policies that repeat an earlier one.

use foldhash::HashMap;
use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarDuplicate,
    level: Level::Warning,
    summary: "A policy repeats an earlier one, apart from layout and annotations",
    fix: "Delete one",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    let (mut findings, mut firsts) = (Vec::new(), HashMap::default());
    for policy in &linter.policies.all {
        let original = *firsts.entry((policy.effect.name(), &policy.condition)).or_insert(policy);
        if !std::ptr::eq(original, policy) {
            let message = format!("`{}` repeats {}", policy.id, linter.cite(original));
            let help = "delete it, or finish the edit for which it was copied";
            findings.push(linter.finding(policy, message).help(help).mistake(&*original.id));
        }
    }
    findings
}
