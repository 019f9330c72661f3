//! Actions of the schema that nobody can be allowed.

use std::collections::BTreeSet;

use precedent_base::input::Code;
use precedent_base::model::{Effect, Level, Rule};
use precedent_cedar::engine::expression::entity;
use precedent_cedar::engine::{ACTION, Policy, Schema};
use precedent_cedar::official::{EntityUID, Expr, Var};
use precedent_proof::Query;
use rayon::prelude::*;

use crate::cedar::analysis::declarations::Declaration;
use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::{Idleness, Linter};

pub(super) const RULE: Rule = Rule {
    code: Code::CedarActionNeverAllowed,
    level: Level::Warning,
    summary: "No request for an action of the schema is ever allowed",
    fix: "Add a permit, or remove the action",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    // Without a schema, an action that only a forbid names is meant to be denied.
    // So is a tool that nothing permits: a gateway has whatever tools its targets list.
    let Some(schema) = linter.schema.filter(|it| it.tools.is_empty()) else { return Vec::new() };
    let actions: BTreeSet<&EntityUID> = schema.envs().iter().map(|it| &it.action).collect();
    let overridden = linter.idle().iter().filter(|(_, it)| matches!(it, Idleness::Overridden(_)));
    let overridden: Vec<usize> = overridden.map(|(permit, _)| permit.statement).collect();
    actions.par_iter().filter_map(|it| never_allowed(linter, schema, it, &overridden)).collect()
}

/// `overridden` has the statements of the permits that are reported as always overridden.
fn never_allowed(
    linter: &Linter<'_>,
    schema: &Schema,
    action: &EntityUID,
    overridden: &[usize],
) -> Option<Finding> {
    let selector =
        Policy::invented(Effect::Permit, Expr::is_eq(Expr::var(Var::Action), entity(action)));
    let lineage = linter.project.lineage(action);
    let mut permits = linter.permits();
    permits.retain(|permit| permit.reach[ACTION].admits(&lineage));
    let is_reported =
        !permits.is_empty() && permits.iter().all(|it| overridden.contains(&it.statement));
    if is_reported || permits.iter().any(|permit| linter.is_disputed(permit)) {
        return None;
    }
    let search = linter.search(linter.allowed(&selector));
    if search.is_found() {
        return None;
    }
    let (cause, help) = if permits.is_empty() {
        (": no permit's scope includes it", "add it to a permit, or remove it from the schema")
    } else {
        (
            "",
            "narrow the forbid that blocks it or correct its permits, or remove it from the schema",
        )
    };
    let message = format!("nobody can ever be allowed `{action}`{cause}");
    let place = Declaration::of_action(schema, action).place();
    let finding = Finding::new(format!("`{action}`"), place, message).help(help).mistake(cause);
    let example = linter.example(&Query::of(&selector));
    linter.unless_found(&search, finding.example(example).wrong_where(selector))
}
