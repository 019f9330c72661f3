//! A question about all requests, and a request that answers it.

use precedent_base::model::{Origin, Truth};
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::request::Request;

/// Describes a request by the policies that apply to it. Their effects do not count.
#[derive(Clone, Debug, Default)]
pub(crate) struct Query<'a> {
    /// One of these applies.
    pub(crate) wanted: Vec<&'a Policy>,
    /// One of these applies too.
    pub(crate) also: Option<Vec<&'a Policy>>,
    /// None of these applies.
    pub(crate) unwanted: Vec<&'a Policy>,
    /// How many at the start of `unwanted` may be enough to show that there is no such request.
    pub(crate) likely: usize,
}

/// A request that meets a query, and where it came from.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub(crate) request: Request,
    pub(crate) origin: Origin,
    pub(crate) start: Start,
}

/// What a request was made from. Tests are indexes into the finder's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    Test(usize),
    /// The project's entities, in the context of a test.
    ContextOf(usize),
    Entities,
}

impl<'a> Query<'a> {
    pub(crate) fn of(wanted: &'a Policy) -> Self {
        Self::any_of(vec![wanted])
    }

    pub(crate) fn any_of(wanted: Vec<&'a Policy>) -> Self {
        Self { wanted, ..Self::default() }
    }

    pub(crate) fn without(mut self, more: impl IntoIterator<Item = &'a Policy>) -> Self {
        self.unwanted.extend(more);
        self
    }

    /// Marks all that is unwanted so far as likely to settle the question.
    pub(crate) fn mark_initial_constraints(self) -> Self {
        Self { likely: self.unwanted.len(), ..self }
    }

    pub(crate) fn policies(&self) -> impl Iterator<Item = &'a Policy> {
        self.wanted.iter().chain(self.also.iter().flatten()).chain(&self.unwanted).copied()
    }

    /// The query with only the policies that `keep` keeps. Nothing if it can then not be met.
    pub(super) fn restricted(&self, keep: impl Fn(&Policy) -> bool) -> Option<Self> {
        let kept = |policies: &[&'a Policy]| -> Vec<&'a Policy> {
            policies.iter().copied().filter(|it| keep(it)).collect()
        };
        let wanted = kept(&self.wanted);
        if wanted.is_empty() {
            return None;
        }
        let also = self.also.as_deref().map(kept);
        if also.as_ref().is_some_and(Vec::is_empty) {
            return None;
        }
        let (likely, others) = self.unwanted.split_at(self.likely);
        Some(
            Self { wanted, also, unwanted: kept(likely), likely: 0 }
                .mark_initial_constraints()
                .without(kept(others)),
        )
    }

    pub(crate) fn holds(&self, request: &Request) -> bool {
        let lineages = request.lineages();
        let Some(query) = self.restricted(|policy| policy.admits(&lineages)) else { return false };
        request.evaluate(&query.policies().collect::<Vec<_>>(), |evaluator| {
            let one_applies = |policies: &Vec<&Policy>| {
                policies.iter().any(|it| it.evaluate(evaluator) == Truth::True)
            };
            one_applies(&query.wanted)
                && query.also.as_ref().is_none_or(one_applies)
                && !one_applies(&query.unwanted)
        })
    }

    /// How many of its policies fail on a request.
    pub(super) fn errors(&self, request: &Request) -> usize {
        let lineages = request.lineages();
        let admitted: Vec<&Policy> =
            self.policies().filter(|policy| policy.admits(&lineages)).collect();
        request.evaluate(&admitted, |evaluator| {
            admitted.iter().filter(|it| it.evaluate(evaluator) == Truth::Error).count()
        })
    }
}
