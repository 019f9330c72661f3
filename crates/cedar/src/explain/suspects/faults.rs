//! Finds the single faults in policies whose correction would change the verdict of one test.

use precedent_base::model::{Decision, Effect, Errors, Expectation, Name, TestedRequest, Truth};

use crate::engine::expression::truth;
use crate::engine::{ACTION, Host, Lineages, Policy, PolicySet, Request, trace};
use crate::official::Evaluator;

/// A policy with more false parts than this is unrelated to the request.
const MOST_BLOCKING_PARTS: usize = 2;

/// A way in which a policy may be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Fault {
    /// It applies where it should not.
    TooWide,
    /// One part keeps it from applying. The three parts of the scope come first, then the clauses.
    TooNarrow { part: usize },
    /// It permits where it should forbid, or the reverse.
    WrongEffect,
    /// It fails to evaluate where no error is expected, or the reverse.
    Error,
}

/// What one test says about the policies. Policies are indexes into `PolicySet::all`.
#[derive(Debug)]
pub(super) struct Observation {
    pub(super) passes: bool,
    /// Correcting any one of these would make the test pass if it fails, and fail if it passes.
    pub(super) faults: Vec<(usize, Fault)>,
    /// For a failed test: the policies that decided it, or that it wrongly expects to.
    pub(super) involved: Vec<usize>,
}

/// A policy that applies or fails to evaluate.
#[derive(Clone, Copy, Debug)]
struct Hit<'p> {
    index: usize,
    id: &'p Name,
    effect: Effect,
    result: Truth,
}

/// A policy that does not apply, and the parts of it that do not hold.
#[derive(Debug)]
struct Miss {
    index: usize,
    parts: Vec<usize>,
}

pub(super) fn observe(policies: &PolicySet, test: &TestedRequest<'_, Request>) -> Observation {
    let mut observation = observe_within(policies, test, 1);
    // If no single correction satisfies the whole test, settle for one that corrects its outcome.
    let outcome = Expectation::of(test.expect.outcome);
    for (expect, most_parts) in
        [(test.expect, MOST_BLOCKING_PARTS), (&outcome, 1), (&outcome, MOST_BLOCKING_PARTS)]
    {
        if observation.passes || !observation.faults.is_empty() {
            break;
        }
        let looser = observe_within(policies, &TestedRequest { expect, ..*test }, most_parts);
        if !looser.passes {
            observation.faults = looser.faults;
        }
    }
    observation
}

fn observe_within(
    policies: &PolicySet,
    test: &TestedRequest<'_, Request>,
    most_parts: usize,
) -> Observation {
    let (hits, misses) = evaluate(policies, test.request, most_parts);
    let meets = |hits: &mut dyn Iterator<Item = Hit<'_>>| {
        test.expect.mismatch(&Ok(decision(policies.host, test.request, hits))).is_none()
    };
    let passes = meets(&mut hits.iter().copied());
    let mut faults = Vec::new();
    let statement = |hit: &Hit<'_>| policies.all[hit.index].statement;
    // The links of a template share its faults, so they are corrected together.
    for own in hits.chunk_by(|a, b| statement(a) == statement(b)) {
        let Some(applied) = own.iter().find(|hit| hit.result == Truth::True) else { continue };
        let rest = || hits.iter().copied().filter(|hit| statement(hit) != statement(applied));
        if meets(&mut rest()) != passes {
            faults.push((applied.index, Fault::TooWide));
        }
        let effect = if applied.effect == Effect::Permit { Effect::Forbid } else { Effect::Permit };
        if meets(&mut rest().chain(own.iter().map(|hit| Hit { effect, ..*hit }))) != passes {
            faults.push((applied.index, Fault::WrongEffect));
        }
    }
    for Miss { index, parts } in misses {
        let policy = &policies.all[index];
        let hit = Hit { index, id: &policy.id, effect: policy.effect, result: Truth::True };
        if meets(&mut hits.iter().copied().chain([hit])) != passes {
            faults.push((index, Fault::TooNarrow { part: parts[0] }));
        }
    }
    let mut observation = Observation { passes, faults, involved: Vec::new() };
    if !passes {
        observation.add_named(
            policies,
            test.expect,
            &decision(policies.host, test.request, hits.iter().copied()),
        );
    }
    observation
}

impl Observation {
    /// Adds the policies that the decision or the expectation names.
    fn add_named(&mut self, policies: &PolicySet, expect: &Expectation, decision: &Decision) {
        let errors = decision.errors.names().unwrap_or_default();
        let expected_reasons = expect.reasons.names().unwrap_or_default();
        for (index, Policy { id, .. }) in policies.all.iter().enumerate() {
            let is_wrong_error = match &expect.errors {
                Errors::Named(expected) => expected.contains(id) != errors.contains(id),
                Errors::Counted(count) => errors.len() > *count && errors.contains(id),
            };
            if is_wrong_error {
                self.faults.push((index, Fault::Error));
            } else if decision.reasons.contains(id) || expected_reasons.contains(id) {
                self.involved.push(index);
            }
        }
    }
}

/// Leaves out the policies with more than `most_parts` false parts.
fn evaluate<'p>(
    policies: &'p PolicySet,
    request: &Request,
    most_parts: usize,
) -> (Vec<Hit<'p>>, Vec<Miss>) {
    let lineages = request.lineages();
    let mut near = Vec::new();
    for (index, policy) in policies.all.iter().enumerate() {
        if unmet_scope(policy, &lineages).count() <= most_parts {
            near.push(index);
        }
    }
    let considered: Vec<&Policy> = near.iter().map(|index| &policies.all[*index]).collect();
    request.evaluate(&considered, |evaluator| {
        let (mut hits, mut misses) = (Vec::new(), Vec::new());
        for (&index, policy) in near.iter().zip(&considered) {
            let mut parts: Vec<usize> = unmet_scope(policy, &lineages).collect();
            let mut result = Truth::from(parts.is_empty());
            for (clause, holds) in
                clause_results(policies, policy, evaluator).into_iter().enumerate()
            {
                if holds != Truth::True {
                    parts.push(policy.scope.len() + clause);
                }
                if result == Truth::True {
                    result = holds;
                }
            }
            if result != Truth::False {
                hits.push(Hit {
                    index,
                    id: &policies.all[index].id,
                    effect: policy.effect,
                    result,
                });
            } else if parts.len() <= most_parts {
                misses.push(Miss { index, parts });
            }
        }
        (hits, misses)
    })
}

fn unmet_scope(policy: &Policy, lineages: &Lineages<'_>) -> impl Iterator<Item = usize> {
    (0..policy.scope.len()).filter(|part| !policy.scope[*part].admits(&lineages[*part]))
}

/// Without an outline, all clauses count as one.
fn clause_results(policies: &PolicySet, policy: &Policy, evaluator: &Evaluator<'_>) -> Vec<Truth> {
    match policies.statements[policy.statement].outline() {
        Some(outline) => trace::clause_results(outline, evaluator),
        None => {
            Vec::from_iter(policy.policy.non_scope_constraints().map(|it| truth(evaluator, it)))
        }
    }
}

/// The host's response, if these policies apply or fail to evaluate.
fn decision<'p>(host: Host, request: &Request, hits: impl Iterator<Item = Hit<'p>>) -> Decision {
    let each: Vec<_> = hits.map(|hit| (hit.id, hit.effect, hit.result)).collect();
    host.respond(&request.scope[ACTION], &each)
}
