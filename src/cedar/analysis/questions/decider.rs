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
    /// One for each value of [`UnknownAncestors`].
    scopes: [[OnceLock<Scopes>; 2]; 2],
}

/// Which of the principal and the resource have unknown ancestors. An `in` on one of those cannot
/// rule a policy out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct UnknownAncestors {
    principal: bool,
    resource: bool,
}

/// The policies' scopes, without the constraints that depend on unknown ancestors.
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
        let is_unknown = |part: usize| {
            question.unlisted == Unlisted::Unknown
                && lineages[part].iter().any(|uid| question.is_unknown(uid))
        };
        let unknown =
            UnknownAncestors { principal: is_unknown(PRINCIPAL), resource: is_unknown(RESOURCE) };
        let positions = self.candidates(lineages, unknown);
        if positions.is_empty() {
            return Vec::new();
        }
        let candidates: Vec<&Policy> = positions.iter().map(|it| self.policies[*it]).collect();
        evaluate(question, self.schema, &candidates, |evaluation| {
            let mut results = Vec::new();
            for (position, policy) in positions.into_iter().zip(&candidates) {
                let result = if unknown == UnknownAncestors::default() {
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
        self.candidates(lineages, UnknownAncestors::default())
    }

    fn candidates(&self, lineages: &Lineages<'_>, unknown: UnknownAncestors) -> Vec<usize> {
        let cell = &self.scopes[usize::from(unknown.principal)][usize::from(unknown.resource)];
        let scopes = cell.get_or_init(|| {
            let each: Vec<_> = self.policies.iter().map(|it| checkable(it, unknown)).collect();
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

fn checkable(policy: &Policy, unknown: UnknownAncestors) -> [Constraint; 3] {
    let mut scope = (*policy.reach).clone();
    for (part, is_unknown) in [(PRINCIPAL, unknown.principal), (RESOURCE, unknown.resource)] {
        if is_unknown && !scope[part].exact {
            scope[part].targets = None;
        }
    }
    scope
}
