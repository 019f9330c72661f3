//! Actions in a policy's list to which it never applies, although it does to others.

use precedent_base::input::Code;
use precedent_base::model::{Effect, Level, Rule};
use precedent_cedar::engine::expression::entity;
use precedent_cedar::engine::{ACTION, Policy};
use precedent_cedar::official::{EntityUID, Expr, Var};
use precedent_proof::Query;
use rayon::prelude::*;

use crate::cedar::analysis::lint::finding::{Finding, listed};
use crate::cedar::analysis::lint::linter::{Linter, scope_of};

pub(super) const RULE: Rule = Rule {
    code: Code::CedarActionNeverApplies,
    level: Level::Advice,
    summary: "A policy lists an action to which it can never apply",
    fix: "Give that action its own policy, or take it off the list",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    if linter.schema.is_none() {
        return Vec::new();
    }
    linter.subjects.par_iter().filter_map(|policy| unreachable_actions(linter, policy)).collect()
}

fn unreachable_actions(linter: &Linter<'_>, policy: &Policy) -> Option<Finding> {
    let actions = policy.scope[ACTION].targets.as_ref().filter(|actions| actions.len() > 1)?;
    if linter.is_disputed(policy) {
        return None;
    }
    let never_applies = |policy: &Policy, action: &EntityUID| {
        let selector =
            Policy::invented(Effect::Permit, Expr::is_in(Expr::var(Var::Action), entity(action)));
        linter.search(Query { also: Some(vec![&selector]), ..Query::of(policy) }).is_impossible()
    };
    let unreached: Vec<&EntityUID> =
        actions.iter().filter(|it| never_applies(policy, it)).collect();
    // A policy that applies to nothing has its own finding.
    if unreached.is_empty() || unreached.len() == actions.len() {
        return None;
    }
    let them = if unreached.len() == 1 { "it" } else { "them" };
    let cause = if never_applies(&policy.with_condition(scope_of(policy)), unreached[0]) {
        "the schema does not give that action the policy's principal and resource types"
    } else {
        "its conditions are never true for that action"
    };
    let message =
        format!("`{}` lists {}, and can never apply to {them}", policy.id, listed(&unreached));
    let help = format!("{cause}; write a separate policy for {them}, or take {them} off the list");
    let mistake: String = unreached.iter().map(|action| format!("`{action}`")).collect();
    Some(linter.finding(policy, message).help(help).mistake(mistake))
}
