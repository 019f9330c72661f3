//! Changes one fact of a request, so that a policy no longer applies to it.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::model::{Outcome, Policies, Truth};
use precedent_cedar::engine::{ACTION, PRINCIPAL, Policy, RESOURCE, Request, expression};
use precedent_cedar::official::EntityUID;

use super::difference::differences;
use super::probe::Probe;
use crate::cedar::analysis::search::edits::RequestEdit;
use crate::cedar::analysis::search::finder::Finder;

/// Changes of each kind that are tried.
const MOST_TRIED: usize = 200;
/// Entities of one type that are tried in place of the principal or the resource.
const MOST_SWAPPED: usize = 8;

/// A request, and the one fact that sets it apart.
#[derive(Debug)]
pub(super) struct NearMiss {
    pub(super) request: Request,
    pub(super) fact: String,
}

/// Prefers a request whose outcome differs from `outcome`.
pub(super) fn near_miss(
    probe: &Probe<'_>,
    policy: &Policy,
    near: &Request,
    outcome: Outcome,
    actions: &BTreeSet<EntityUID>,
) -> Option<NearMiss> {
    let finder = &probe.finder;
    let edits = edits(finder, policy, near).into_iter().filter_map(|it| finder.apply(near, &it));
    let unnamed = "Action::\"another\"".parse::<EntityUID>();
    let others = actions.iter().take(MOST_TRIED).chain(&unnamed);
    let others = others.filter_map(|action| with_action(probe, near, action));
    let mut second_best = None;
    for request in edits.chain(others) {
        if request.result(policy) != Truth::False {
            continue;
        }
        let decision = finder.project.decide(&request);
        let mut facts = differences(near, &request);
        if decision.errors.count() > 0 || facts.len() != 1 {
            continue;
        }
        let found = NearMiss { request, fact: facts.remove(0) };
        if decision.outcome != outcome {
            return Some(found);
        }
        second_best = second_best.or(Some(found));
    }
    second_best
}

fn edits(finder: &Finder<'_>, policy: &Policy, near: &Request) -> Vec<RequestEdit> {
    let mut edits = Vec::new();
    near.evaluate(&[policy], |evaluator| {
        // The last condition is usually the real check, and the earlier ones are its guards.
        for condition in expression::conditions(&policy.condition).into_iter().rev() {
            if edits.len() < MOST_TRIED {
                edits.extend(finder.edits(evaluator, condition, near));
            }
        }
    });
    for part in [PRINCIPAL, RESOURCE] {
        let types = finder.entities.iter().filter(|(name, _)| !name.is_action());
        let mut others: Vec<&EntityUID> =
            types.flat_map(|(_, uids)| uids.iter().take(MOST_SWAPPED)).collect();
        // Without a schema, only an `is` in a policy suggests that another type is possible here.
        let own_type = near.scope[part].entity_type();
        if finder.project.data_schema().is_none() && policy.scope[part].entity_type.is_none() {
            others.retain(|uid| uid.entity_type() == own_type);
        }
        others.sort_by_key(|uid| uid.entity_type() != own_type);
        let swaps = others.into_iter().map(|uid| RequestEdit::Scope(part, uid.clone()));
        edits.extend(swaps.take(MOST_TRIED));
    }
    edits
}

/// The request for another action, with a context for that action if its own will not do.
fn with_action(probe: &Probe<'_>, near: &Request, action: &EntityUID) -> Option<Request> {
    let mut request = near.clone();
    request.scope[ACTION] = Arc::new(action.clone());
    let Some(schema) = probe.schema else { return Some(request) };
    let env = request.request_env();
    if !schema.applies(&env.principal, action, &env.resource) {
        return None;
    }
    if probe.finder.project.data_schema().is_none() || request.fits(schema) {
        return Some(request);
    }
    (_, request.context) = probe.finder.contexts(&env).swap_remove(0);
    if request.fits(schema) { Some(request) } else { None }
}
