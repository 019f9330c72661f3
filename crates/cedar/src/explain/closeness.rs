//! Picks the policies that came closest to applying to a request.

use precedent_base::model::{Effect, Truth};

use crate::engine::expression::truth;
use crate::engine::{ACTION, Lineages, PRINCIPAL, Policy, RESOURCE, Steps};
use crate::official::Evaluator;

/// How many policies of each effect are named.
const CLOSEST: usize = 3;
/// How many permits for other actions are named beside those.
const FOR_OTHER_ACTIONS: usize = 2;

/// Whether the scope covers the request's action and types of entity.
pub(super) fn is_for_request(policy: &Policy, lineages: &Lineages<'_>) -> bool {
    let fits = |part: usize| policy.scope[part].admits_type(lineages[part][0].entity_type(), None);
    policy.scope[ACTION].admits(&lineages[ACTION]) && fits(PRINCIPAL) && fits(RESOURCE)
}

/// Whether this is a permit whose scope covers the request in all but its action.
pub(super) fn is_for_other_action(policy: &Policy, lineages: &Lineages<'_>) -> bool {
    let admits = |part: usize| policy.scope[part].admits(&lineages[part]);
    policy.effect == Effect::Permit && admits(PRINCIPAL) && admits(RESOURCE) && !admits(ACTION)
}

/// For each policy that came close, its rank among those of its effect.
pub(super) fn ranks(
    policies: &[&Policy],
    steps: &[Steps],
    lineages: &Lineages<'_>,
    evaluator: &Evaluator<'_>,
) -> Vec<Option<usize>> {
    let (mut permits, mut forbids, mut for_other_actions) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (policy, steps)) in policies.iter().zip(steps).enumerate() {
        if steps.result != Truth::False {
            continue;
        }
        let unreached = steps.conditions.iter().filter(|it| **it == Truth::Skipped).count();
        let scope = policy.scope.iter().zip(lineages);
        let misses = scope.filter(|(part, lineage)| !part.admits(lineage)).count();
        if policy.effect == Effect::Forbid {
            // A forbid whose first condition is already false is unrelated to this request.
            let passed = steps.conditions.len() - unreached - steps.decisive.len();
            if misses == 0 && passed > 0 {
                forbids.push((unreached, index));
            }
        } else if is_for_request(policy, lineages) {
            permits.push((misses, unreached, index));
        } else if is_for_other_action(policy, lineages) && clauses_hold(policy, evaluator) {
            let open_parts = policy.scope.iter().filter(|part| part.is_open()).count();
            for_other_actions.push((open_parts, index));
        }
    }
    permits.sort_unstable();
    permits.truncate(CLOSEST);
    for_other_actions.sort_unstable();
    permits.extend(for_other_actions.iter().take(FOR_OTHER_ACTIONS).map(|(_, it)| (1, 0, *it)));
    permits.sort_by_key(|(misses, unreached, _)| (*misses, *unreached));
    forbids.sort_unstable();
    let mut ranks = vec![None; policies.len()];
    for (rank, (.., index)) in permits.into_iter().enumerate() {
        ranks[index] = Some(rank);
    }
    for (rank, (_, index)) in forbids.into_iter().take(CLOSEST).enumerate() {
        ranks[index] = Some(rank);
    }
    ranks
}

fn clauses_hold(policy: &Policy, evaluator: &Evaluator<'_>) -> bool {
    let clauses = policy.policy.non_scope_constraints();
    clauses.is_none_or(|clauses| truth(evaluator, clauses) == Truth::True)
}
