//! "This version allows a request and that one does not", as goals.

use super::goal::Goal;
use crate::cedar::engine::policy::Policy;
use crate::model::Effect;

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
    pub(crate) fn goals(&self) -> Vec<Goal<'a>> {
        self.goals_through(&self.allowing, &self.denying)
    }

    /// Those of the goals in which a link that is not listed does the allowing.
    pub(crate) fn goals_with_a_link(&self) -> Vec<Goal<'a>> {
        let mut goals = self.goals();
        goals.retain(|goal| self.needs_a_link(goal));
        goals
    }

    fn needs_a_link(&self, goal: &Goal<'_>) -> bool {
        let first = goal.also.as_ref().and_then(|also| also.first());
        first.zip(self.linkable.first()).is_some_and(|(first, link)| std::ptr::eq(*first, link))
    }

    /// The ways that go through some of each version's own policies, those that need no link first.
    pub(crate) fn goals_through(
        &self,
        allowing: &[&'a Policy],
        denying: &[&'a Policy],
    ) -> Vec<Goal<'a>> {
        let mut goals = Vec::new();
        let own_forbids = || with_effect(&self.allowing, Effect::Forbid);
        let permits: Vec<&Policy> = with_effect(allowing, Effect::Permit).collect();
        if !permits.is_empty() {
            let goal =
                Goal::any_of(permits).without(with_effect(denying, Effect::Permit)).likely_enough();
            let others = with_effect(&self.denying, Effect::Permit).chain(own_forbids());
            goals.push(goal.without(others).without(self.shared.iter().copied()));
        }
        let forbids: Vec<&Policy> = with_effect(denying, Effect::Forbid).collect();
        if !forbids.is_empty() {
            let goal = Goal::any_of(forbids)
                .without(with_effect(allowing, Effect::Forbid))
                .likely_enough();
            let goal =
                goal.without(own_forbids()).without(with_effect(self.shared, Effect::Forbid));
            let listed = with_effect(&self.allowing, Effect::Permit)
                .chain(with_effect(self.shared, Effect::Permit));
            goals.push(Goal { also: Some(listed.collect()), ..goal.clone() });
            if !self.linkable.is_empty() {
                goals.push(Goal { also: Some(self.linkable.iter().collect()), ..goal });
            }
        }
        goals
    }

    /// With one more link, as each version has it.
    pub(crate) fn with_link(
        &self,
        allowing: Option<&'a Policy>,
        denying: Option<&'a Policy>,
    ) -> Vec<Goal<'a>> {
        let mut linked = self.clone();
        linked.allowing.extend(allowing);
        linked.denying.extend(denying);
        linked.goals_through(allowing.as_slice(), denying.as_slice())
    }
}

pub(crate) fn with_effect<'a, 'p>(
    policies: &'p [&'a Policy],
    effect: Effect,
) -> impl Iterator<Item = &'a Policy> + 'p {
    policies.iter().copied().filter(move |policy| policy.effect == effect)
}
