//! "This version allows a request and that one does not", as queries.

use precedent_base::model::Effect;
use precedent_cedar::engine::policy::Policy;

use super::query::Query;

/// Two sets of policies, split into what each has to itself and what they share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contrast<'a> {
    /// Of the version that is to allow.
    pub(crate) allowing: Vec<&'a Policy>,
    pub(crate) denying: Vec<&'a Policy>,
    pub(crate) shared: &'a [&'a Policy],
    /// The permit templates of the allowing version, each linked to the request itself.
    pub(crate) linkable: &'a [Policy],
}

impl<'a> Contrast<'a> {
    /// Every way in which the versions can differ: a permit that only the one has applies, or a
    /// forbid that only the other has.
    pub(crate) fn queries(&self) -> Vec<Query<'a>> {
        self.queries_through(&self.allowing, &self.denying)
    }

    /// Those of the queries in which a link that is not listed does the allowing.
    pub(crate) fn queries_with_a_link(&self) -> Vec<Query<'a>> {
        let mut queries = self.queries();
        queries.retain(|query| self.needs_a_link(query));
        queries
    }

    fn needs_a_link(&self, query: &Query<'_>) -> bool {
        let first = query.also.as_ref().and_then(|also| also.first());
        first.zip(self.linkable.first()).is_some_and(|(first, link)| std::ptr::eq(*first, link))
    }

    /// The ways that go through some of each version's own policies, those that need no link first.
    pub(crate) fn queries_through(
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
                query.without(own_forbids()).without(with_effect(self.shared, Effect::Forbid));
            let listed = with_effect(&self.allowing, Effect::Permit)
                .chain(with_effect(self.shared, Effect::Permit));
            queries.push(Query { also: Some(listed.collect()), ..query.clone() });
            if !self.linkable.is_empty() {
                queries.push(Query { also: Some(self.linkable.iter().collect()), ..query });
            }
        }
        queries
    }

    /// With one more link, as each version has it.
    pub(crate) fn with_link(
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

pub(crate) fn with_effect<'a, 'p>(
    policies: &'p [&'a Policy],
    effect: Effect,
) -> impl Iterator<Item = &'a Policy> + 'p {
    policies.iter().copied().filter(move |policy| policy.effect == effect)
}
