//! Finds the policies whose scope a request may meet. A scope never errors, so skipping the rest
//! changes no response.

use foldhash::HashMap;

use super::policy::Policy;
use super::scope::{ACTION, Constraint, Lineages, PRINCIPAL, RESOURCE};
use crate::official::EntityUID;

/// For each entity that a scope names, the policies that ask for it.
#[derive(Debug, Default)]
pub struct Index {
    by_target: [HashMap<EntityUID, Vec<usize>>; 3],
    everywhere: Vec<usize>,
}

impl Index {
    /// Indexes each policy by the most selective part of its scope.
    pub(crate) fn for_deciding(policies: &[Policy]) -> Self {
        Self::new(policies, |policy| narrowest(&policy.reach))
    }

    /// The same for policies of which only these constraints can be checked.
    pub fn for_scopes(scopes: &[[Constraint; 3]]) -> Self {
        Self::new(scopes, narrowest)
    }

    /// Indexes each policy by its first condition, so a skipped policy is known to have failed that
    /// one.
    pub(crate) fn for_tracing(policies: &[Policy]) -> Self {
        Self::new(policies, |policy| {
            let (part, test) = policy.first_test()?;
            Some((part, test.targets.as_ref()?))
        })
    }

    fn new<P>(
        policies: &[P],
        filed_under: impl Fn(&P) -> Option<(usize, &Vec<EntityUID>)>,
    ) -> Self {
        let mut index = Self::default();
        for (position, policy) in policies.iter().enumerate() {
            let Some((part, targets)) = filed_under(policy) else {
                index.everywhere.push(position);
                continue;
            };
            for uid in targets {
                index.by_target[part].entry(uid.clone()).or_default().push(position);
            }
        }
        index
    }

    /// In policy order.
    pub fn candidates(&self, lineages: &Lineages<'_>) -> Vec<usize> {
        let mut found = self.everywhere.clone();
        for (by_target, lineage) in self.by_target.iter().zip(lineages) {
            found.extend(lineage.iter().filter_map(|uid| by_target.get(*uid)).flatten());
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

fn narrowest(scope: &[Constraint; 3]) -> Option<(usize, &Vec<EntityUID>)> {
    let named = |part: usize| Some((part, scope[part].targets.as_ref()?));
    named(PRINCIPAL).or(named(RESOURCE)).or(named(ACTION))
}
