//! Forbids that Cedar skips when an entity that they read is not loaded.

use std::collections::BTreeSet;

use precedent_base::input::Code;
use precedent_base::model::{Level, Outcome, Rule, Search, Truth};
use precedent_cedar::engine::expression::owner_of;
use precedent_cedar::engine::store::uid_of;
use precedent_cedar::engine::{Policy, Request, expression};
use precedent_cedar::official::{EntityType, EntityUID, Expr, ExprKind, Var};
use precedent_proof::Query;
use rayon::prelude::*;

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;
use crate::cedar::analysis::search::finder::Found;
use crate::language::Wanted;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarForbidNeedsEntity,
    level: Level::Advice,
    summary: "If an entity that a forbid reads is not loaded, Cedar skips the forbid and allows a request",
    fix: "Have the application deny a request whose response has errors",
};

/// Pairs of a permit and a request type that are tried with one forbid.
const MOST_PERMITS: usize = 12;

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    if !linter.skips_errors() {
        return Vec::new();
    }
    let report = |forbid: &Policy| {
        let (name, request, without) = let_through(linter, forbid)?;
        let id = &forbid.id;
        let mut message =
            format!("if the `{name}` that `{id}` reads is not loaded, Cedar skips the forbid");
        let mut example = format!("allows {}, without that `{name}`", request.names());
        let decision = linter.policies.as_they_are().decide(&without);
        if decision.outcome == Outcome::Allow {
            let mut deciding =
                linter.policies.all.iter().filter(|it| decision.reasons.contains(&it.id));
            if let Some(link) = decision.reasons.first()
                && deciding.all(|it| !it.policy.is_static())
            {
                message += &format!(", and the link `{link}` then allows the request");
            }
        } else if let Some(template) =
            linter.linkable().find(|it| without.result(it) == Truth::True)
        {
            message += &format!(", and a link of `{}` can then allow the request", template.id);
            example += &format!(", once `{}` is linked to them", template.id);
        }
        let help = "have the application deny a request whose entities are missing, or whose response has errors";
        // One change to the application mends them all.
        Some(linter.finding(forbid, message).help(help).example(example).mistake("not loaded"))
    };
    linter.forbid_subjects().filter_map(report).collect()
}

/// A request that the forbid denies, and that is allowed without an entity that the forbid reads.
/// Gives that entity's type, the request, and the request without the entity.
fn let_through(linter: &Linter<'_>, forbid: &Policy) -> Option<(EntityType, Request, Request)> {
    // Most applications build the principal and the resource for each request, and can only forget
    // the entities that those refer to. Tests on a list of entities suggest that they are looked up.
    let entities = &linter.project.store.all;
    let has_list =
        !linter.suite.cases.is_empty() && entities.iter().any(|it| !it.uid().is_action());
    let may_be_missing = |owner: &&Expr| match owner.expr_kind() {
        ExprKind::Var(variable) => has_list && *variable != Var::Context,
        _ => true,
    };
    let owners: Vec<&Expr> =
        forbid.condition.subexpressions().filter_map(owner_of).filter(may_be_missing).collect();
    if owners.is_empty() {
        return None;
    }
    let entities_read = |request: &Request| -> BTreeSet<EntityUID> {
        request.evaluate(&[forbid], |evaluator| {
            let values = owners.iter().filter_map(|owner| expression::value(evaluator, owner));
            values.filter_map(|value| uid_of(&value).cloned()).collect()
        })
    };
    // The owners may all be records.
    match linter.finder.search(&[Query::of(forbid)], Wanted::Any) {
        Search::Found(it) if !entities_read(&it.request).is_empty() => {}
        _ => return None,
    }
    let mut permits = linter.permits();
    // A permit that reads the same entity fails with it, so those that read least come first.
    permits.sort_by_key(|permit| permit.reads().depth);
    let others = linter.forbids().filter(|other| other.statement != forbid.statement);
    let query = Query::of(forbid).without(others);
    let subqueries = permits.iter().flat_map(|permit| {
        linter.finder.subqueries(&[Query { also: Some(vec![permit]), ..query.clone() }])
    });
    for subquery in subqueries.take(MOST_PERMITS) {
        let Search::Found(Found { request, .. }) = linter.finder.find(&[subquery], Wanted::Any)
        else {
            continue;
        };
        let read = entities_read(&request);
        let admitting = linter.policies.admitting(&request.lineages());
        let listed = admitting.into_iter().map(|index| &linter.policies.all[index]);
        let all: Vec<&Policy> = listed.chain(linter.linkable()).chain([forbid]).collect();
        let mut by_type = Vec::from_iter(&read);
        by_type.sort_by_key(|uid| uid.entity_type());
        for uid in by_type {
            let without =
                request.rebuilt(&all, |other, data| if other == uid { None } else { Some(data) });
            if without.result(forbid) == Truth::Error
                && linter.project.host().decide(&all, &without).outcome == Outcome::Allow
            {
                return Some((uid.entity_type().clone(), request, without));
            }
        }
        if read.is_empty() {
            break;
        }
    }
    None
}
