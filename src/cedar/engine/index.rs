//! Finds the policies whose scope a request may meet. A scope never errors, so skipping the rest
//! changes no response.

use foldhash::HashMap;

use super::scope::{ACTION, Constraint, Lineages, PRINCIPAL, RESOURCE};
use crate::cedar::official::EntityUID;

/// For each entity that a scope names, the policies that ask for it.
#[derive(Debug, Default)]
pub(crate) struct Index {
    by_target: [HashMap<EntityUID, Vec<usize>>; 3],
    everywhere: Vec<usize>,
}

impl Index {
    /// Files each policy under the part of its scope that is likely to rule out the most.
    pub(crate) fn for_deciding<'p>(scopes: impl Iterator<Item = &'p [Constraint; 3]>) -> Self {
        Self::new(scopes, |scope| {
            [PRINCIPAL, RESOURCE, ACTION].into_iter().find(|part| scope[*part].targets.is_some())
        })
    }

    /// Files each policy under its first constraint, so that this is what a skipped one fails.
    pub(crate) fn for_tracing<'p>(scopes: impl Iterator<Item = &'p [Constraint; 3]>) -> Self {
        Self::new(scopes, |scope| scope.iter().position(|constraint| !constraint.is_open()))
    }

    fn new<'p>(
        scopes: impl Iterator<Item = &'p [Constraint; 3]>,
        choose: impl Fn(&[Constraint; 3]) -> Option<usize>,
    ) -> Self {
        let mut index = Self::default();
        for (policy, scope) in scopes.enumerate() {
            match choose(scope).and_then(|part| Some((part, scope[part].targets.as_ref()?))) {
                Some((part, targets)) => {
                    targets.iter().for_each(|uid| {
                        index.by_target[part].entry(uid.clone()).or_default().push(policy)
                    });
                }
                None => index.everywhere.push(policy),
            }
        }
        index
    }

    /// In policy order.
    pub(crate) fn candidates(&self, lineages: &Lineages<'_>) -> Vec<usize> {
        let mut found = self.everywhere.clone();
        for (by_target, lineage) in self.by_target.iter().zip(lineages) {
            found.extend(lineage.iter().filter_map(|uid| by_target.get(*uid)).flatten());
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
