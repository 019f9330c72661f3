//! Forbids that Cedar skips when an entity that they read is not loaded.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::input::Code;
use precedent_base::model::{Effect, Level, Name, Outcome, Rule, Search, Truth};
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

/// What allows a request once its forbid is skipped.
#[derive(Debug)]
enum Through {
    StaticPolicy,
    ListedLink(Name),
    /// A link of this template that the project does not list.
    NewLink(Name),
}

impl Through {
    fn of(linter: &Linter<'_>, request: &Request) -> Self {
        let decision = linter.policies.as_they_are().decide(request);
        if decision.outcome != Outcome::Allow {
            let template = linter.linkable().find(|it| request.result(it) == Truth::True);
            return template.map_or(Self::StaticPolicy, |it| Self::NewLink(it.id.clone()));
        }
        let mut deciding =
            linter.policies.all.iter().filter(|it| decision.reasons.contains(&it.id));
        match decision.reasons.first() {
            Some(id) if deciding.all(|it| !it.policy.is_static()) => Self::ListedLink(id.clone()),
            _ => Self::StaticPolicy,
        }
    }
}

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    if !linter.skips_errors() {
        return Vec::new();
    }
    let report = |forbid: &&Policy| {
        let (name, (request, through)) = let_through(linter, forbid).pop_first()?;
        let mut message = format!(
            "if the `{name}` that `{}` reads is not loaded, Cedar skips the forbid",
            forbid.id
        );
        let mut example = format!("allows {}, without that `{name}`", request.names());
        match through {
            Through::StaticPolicy => {}
            Through::ListedLink(id) => {
                message += &format!(", and the link `{id}` then allows the request");
            }
            Through::NewLink(template) => {
                message += &format!(", and a link of `{template}` can then allow the request");
                example += &format!(", once `{template}` is linked to them");
            }
        }
        let help = "have the application deny a request whose entities are missing, or whose response has errors";
        // One change to the application mends them all.
        Some(linter.finding(forbid, message).help(help).example(example).mistake("not loaded"))
    };
    linter.subjects.par_iter().filter(|it| it.effect == Effect::Forbid).filter_map(report).collect()
}

/// Requests that the forbid denies, and that are allowed without an entity that it reads, by that entity's type.
fn let_through(linter: &Linter<'_>, forbid: &Policy) -> BTreeMap<EntityType, (Request, Through)> {
    // Most applications build the principal and the resource for each request, and can only forget
    // the entities that those refer to. Tests on a list of entities suggest that they are looked up.
    let entities = &linter.finder.project.store.all;
    let has_list =
        !linter.suite.cases.is_empty() && entities.iter().any(|it| !it.uid().is_action());
    let may_be_missing = |owner: &&Expr| match owner.expr_kind() {
        ExprKind::Var(variable) => has_list && *variable != Var::Context,
        _ => true,
    };
    let owners: Vec<&Expr> =
        forbid.condition.subexpressions().filter_map(owner_of).filter(may_be_missing).collect();
    let mut found = BTreeMap::new();
    if owners.is_empty() {
        return found;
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
        _ => return found,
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
        for uid in &read {
            let without =
                request.rebuilt(&all, |other, data| if other == uid { None } else { Some(data) });
            if without.result(forbid) == Truth::Error
                && linter.finder.project.host().decide(&all, &without).outcome == Outcome::Allow
            {
                let example = (request.clone(), Through::of(linter, &without));
                found.entry(uid.entity_type().clone()).or_insert(example);
            }
        }
        if !found.is_empty() || read.is_empty() {
            break;
        }
    }
    found
}
