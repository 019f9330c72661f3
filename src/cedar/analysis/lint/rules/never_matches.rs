//! Policies that apply to no request.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};
use precedent_cedar::engine::{Policy, expression};
use precedent_cedar::official::Expr;
use precedent_proof::Query;
use rayon::prelude::*;

use crate::cedar::analysis::condition::{Check, Condition};
use crate::cedar::analysis::lint::finding::{Finding, listed};
use crate::cedar::analysis::lint::linter::{Idleness, Linter, scope_of};

pub(super) const RULE: Rule = Rule {
    code: Code::CedarNeverMatches,
    level: Level::Warning,
    summary: "No request satisfies the policy",
    fix: "Correct the conditions that the finding names",
};

/// Checks of one policy that are tried as the cause.
const MOST_CHECKS: usize = 12;

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    let report = |(policy, idleness): &(&Policy, Idleness)| {
        let Idleness::NeverMatches(search) = idleness else { return None };
        let mut finding =
            linter.finding(policy, format!("`{}` can never match a request", policy.id));
        if search.is_impossible()
            && let Some(cause) = cause(linter, policy)
        {
            finding = finding.mistake(&cause).help(cause);
        }
        linter.unless_found(search, finding)
    };
    linter.idle().par_iter().filter_map(report).collect()
}

/// Names the fewest checks that, with the scope, already rule out every request.
fn cause(linter: &Linter<'_>, policy: &Policy) -> Option<String> {
    let is_impossible = |checks: &[&Check]| {
        let guarded = checks.iter().map(|check| check.guarded());
        let parts: Vec<Expr> = [scope_of(policy)].into_iter().chain(guarded).collect();
        linter.prove(Query::of(&policy.with_condition(expression::all(&parts)))).is_impossible()
    };
    if is_impossible(&[]) {
        return Some("correct its scope: no action takes such a principal and resource".into());
    }
    let condition = Condition::of_clauses(policy);
    let mut needed = condition.required();
    if needed.len() > MOST_CHECKS || !is_impossible(&needed) {
        return None;
    }
    for index in (0..needed.len()).rev() {
        let check = needed.remove(index);
        if !is_impossible(&needed) {
            needed.insert(index, check);
        }
    }
    let checks = listed(needed.iter().map(|check| check.text()));
    Some(match needed.len() {
        1 => format!("correct {checks}, which is never true in this scope"),
        _ => format!("correct one of {checks}, which are never true together"),
    })
}
