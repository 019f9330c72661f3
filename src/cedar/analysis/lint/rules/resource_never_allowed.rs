//! Types of resource on which nobody can do anything.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::input::Code;
use precedent_base::model::{Effect, Level, Rule};
use precedent_cedar::engine::expression::entity;
use precedent_cedar::engine::{Policy, Schema};
use precedent_cedar::official::{EntityType, EntityUID, Expr, Var};
use precedent_proof::Query;
use rayon::prelude::*;

use crate::cedar::analysis::declarations::Declaration;
use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarResourceNeverAllowed,
    level: Level::Advice,
    summary: "Nobody can do anything to a type of resource, although its actions are allowed on other types",
    fix: "Add a permit, or take the type out of the actions' `appliesTo`",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    let Some(schema) = linter.schema else { return Vec::new() };
    if linter.permits().iter().any(|permit| linter.is_disputed(permit)) {
        return Vec::new();
    }
    let mut actions: BTreeMap<EntityType, BTreeSet<EntityUID>> = BTreeMap::new();
    for env in schema.envs().iter().cloned() {
        actions.entry(env.resource).or_default().insert(env.action);
    }
    let check = |(name, actions)| never_allowed(linter, schema, name, actions);
    actions.par_iter().filter_map(check).collect()
}

fn never_allowed(
    linter: &Linter<'_>,
    schema: &Schema,
    name: &EntityType,
    actions: &BTreeSet<EntityUID>,
) -> Option<Finding> {
    let selector = Expr::is_entity_type(Expr::var(Var::Resource), name.clone());
    let selector = Policy::invented(Effect::Permit, selector);
    if !linter.search(linter.allowed(&selector)).is_impossible() {
        return None;
    }
    // Actions that are allowed nowhere have their own finding.
    let any_action = Expr::is_in(Expr::var(Var::Action), Expr::set(actions.iter().map(entity)));
    if !linter.search(linter.allowed(&Policy::invented(Effect::Permit, any_action))).is_found() {
        return None;
    }
    let message = format!("nobody can do anything to a `{name}`");
    let place = Declaration::of_type(schema, name).place();
    let help =
        format!("add a permit for `resource is {name}`, or take the type out of `appliesTo`");
    let finding = Finding::new(format!("`{name}`"), place, message).help(help).mistake("no permit");
    Some(finding.example(linter.example(&Query::of(&selector))).wrong_where(selector))
}
