//! "This version allows a request and that one does not", as queries.

use precedent_base::model::Effect;
use precedent_cedar::engine::Policy;

use crate::query::Query;

/// Two sets of policies, split into what each has to itself and what they share.
#[derive(Clone, Debug, Default)]
pub struct Contrast<'a> {
    /// The policies that only the allowing version has.
    pub(crate) allowing: Vec<&'a Policy>,
    pub(crate) denying: Vec<&'a Policy>,
    pub(crate) shared: Vec<&'a Policy>,
    /// The permit templates of the allowing version, each linked to the request itself.
    pub(crate) linkable: &'a [Policy],
}

impl<'a> Contrast<'a> {
    /// Every way in which the versions can differ: a permit that only the one has applies, or a
    /// forbid that only the other has.
    pub fn queries(&self) -> Vec<Query<'a>> {
        self.queries_through(&self.allowing, &self.denying)
    }

    /// The ways to differ in which one of these policies decides, those that need no further link first.
    pub fn queries_through(
        &self,
        allowing: &[&'a Policy],
        denying: &[&'a Policy],
    ) -> Vec<Query<'a>> {
        let mut queries = Vec::new();
        let own_forbids = || with_effect(&self.allowing, Effect::Forbid);
        let permits: Vec<&Policy> = with_effect(allowing, Effect::Permit).collect();
        if !permits.is_empty() {
            let query = Query::any_of(permits)
                .without(with_effect(denying, Effect::Permit))
                .mark_initial_constraints();
            let others = with_effect(&self.denying, Effect::Permit).chain(own_forbids());
            queries.push(query.without(others).without(self.shared.iter().copied()));
        }
        let forbids: Vec<&Policy> = with_effect(denying, Effect::Forbid).collect();
        if !forbids.is_empty() {
            let query = Query::any_of(forbids)
                .without(with_effect(allowing, Effect::Forbid))
                .mark_initial_constraints();
            let query =
                query.without(own_forbids()).without(with_effect(&self.shared, Effect::Forbid));
            let listed = with_effect(&self.allowing, Effect::Permit)
                .chain(with_effect(&self.shared, Effect::Permit));
            queries.push(Query { also: Some(listed.collect()), ..query.clone() });
            if !self.linkable.is_empty() {
                queries.push(Query { also: Some(self.linkable.iter().collect()), ..query });
            }
        }
        queries
    }

    /// The ways to differ through one more link, given as each version has it.
    pub fn with_link(
        &self,
        allowing: Option<&'a Policy>,
        denying: Option<&'a Policy>,
    ) -> Vec<Query<'a>> {
        let mut linked = self.clone();
        linked.allowing.extend(allowing);
        linked.denying.extend(denying);
        linked.queries_through(allowing.as_slice(), denying.as_slice())
    }
}

pub fn with_effect<'a, 'p>(
    policies: &'p [&'a Policy],
    effect: Effect,
) -> impl Iterator<Item = &'a Policy> + 'p {
    policies.iter().copied().filter(move |policy| policy.effect == effect)
}
