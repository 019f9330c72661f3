//! Finds the policies that may apply to a question, and their possible results.

use std::sync::OnceLock;

use precedent_base::model::Possible;
use precedent_cedar::engine::{Constraint, Index, Lineages, PRINCIPAL, Policy, RESOURCE, Schema};

use super::evaluation::evaluate;
use super::question::{Question, Unlisted};

/// Some policies, indexed by their scopes.
#[derive(Debug)]
pub(super) struct Decider<'p> {
    pub(super) policies: Vec<&'p Policy>,
    /// The schema, if the data fits it.
    schema: Option<&'p Schema>,
    /// One for each value of [`Gaps`].
    scopes: [[OnceLock<Scopes>; 2]; 2],
}

/// Which of the principal and the resource have unknown ancestors. An `in` on one of those cannot
/// rule a policy out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Gaps {
    principal: bool,
    resource: bool,
}

/// The part of each policy's scope that can be checked.
#[derive(Debug)]
struct Scopes {
    each: Vec<[Constraint; 3]>,
    index: Index,
}

impl<'p> Decider<'p> {
    pub(super) fn new(policies: Vec<&'p Policy>, schema: Option<&'p Schema>) -> Self {
        Self { policies, schema, scopes: Default::default() }
    }

    /// The position and the result of each policy that is not surely false.
    pub(super) fn results(
        &self,
        question: &Question,
        lineages: &Lineages<'_>,
    ) -> Vec<(usize, Possible)> {
        let has_gap = |part: usize| {
            question.unlisted == Unlisted::Unknown
                && lineages[part].iter().any(|uid| question.is_unknown(uid))
        };
        let gaps = Gaps { principal: has_gap(PRINCIPAL), resource: has_gap(RESOURCE) };
        let positions = self.candidates(lineages, gaps);
        if positions.is_empty() {
            return Vec::new();
        }
        let candidates: Vec<&Policy> = positions.iter().map(|it| self.policies[*it]).collect();
        evaluate(question, self.schema, &candidates, |evaluation| {
            let mut results = Vec::new();
            for (position, policy) in positions.into_iter().zip(&candidates) {
                let result = if gaps == Gaps::default() {
                    evaluation.clauses(policy)
                } else {
                    evaluation.truth(&policy.condition)
                };
                if result != Possible::FALSE {
                    results.push((position, result));
                }
            }
            results
        })
    }

    /// The positions of the policies whose scope is met, given all ancestors.
    pub(super) fn in_scope(&self, lineages: &Lineages<'_>) -> Vec<usize> {
        self.candidates(lineages, Gaps::default())
    }

    fn candidates(&self, lineages: &Lineages<'_>, gaps: Gaps) -> Vec<usize> {
        let cell = &self.scopes[usize::from(gaps.principal)][usize::from(gaps.resource)];
        let scopes = cell.get_or_init(|| {
            let each: Vec<_> = self.policies.iter().map(|it| checkable(it, gaps)).collect();
            Scopes { index: Index::for_scopes(&each), each }
        });
        let mut positions = scopes.index.candidates(lineages);
        positions.retain(|position| {
            let mut parts = scopes.each[*position].iter().zip(lineages);
            parts.all(|(constraint, lineage)| constraint.admits(lineage))
        });
        positions
    }
}

fn checkable(policy: &Policy, gaps: Gaps) -> [Constraint; 3] {
    let mut scope = (*policy.reach).clone();
    for (part, has_gap) in [(PRINCIPAL, gaps.principal), (RESOURCE, gaps.resource)] {
        if has_gap && !scope[part].exact {
            scope[part].targets = None;
        }
    }
    scope
}
