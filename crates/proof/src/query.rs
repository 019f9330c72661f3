//! Describes a request by the policies that apply to it.

use precedent_base::model::Truth;
use precedent_cedar::engine::{Policy, Project, Request, RequestEnv, Selection};

/// Asks for a request to which some policies apply and others do not. Their effects do not count.
#[derive(Clone, Debug, Default)]
pub struct Query<'a> {
    /// At least one of these applies.
    pub wanted: Vec<&'a Policy>,
    /// At least one of these applies too.
    pub also: Option<Vec<&'a Policy>>,
    /// None of these applies.
    pub unwanted: Vec<&'a Policy>,
    /// How many of `unwanted` the solver gets at first. This affects only speed.
    pub initial: usize,
    pub selection: Selection,
}

/// A query for one request environment, with only the policies whose scope can match there.
pub type Subquery<'a> = (Query<'a>, RequestEnv);

impl<'a> Query<'a> {
    pub fn of(wanted: &'a Policy) -> Self {
        Self::any_of(vec![wanted])
    }

    pub fn any_of(wanted: Vec<&'a Policy>) -> Self {
        Self { wanted, ..Self::default() }
    }

    pub fn without(mut self, more: impl IntoIterator<Item = &'a Policy>) -> Self {
        self.unwanted.extend(more);
        self
    }

    pub fn within(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }

    /// Gives the solver the policies that are unwanted so far from the start.
    pub fn mark_initial_constraints(self) -> Self {
        Self { initial: self.unwanted.len(), ..self }
    }

    pub fn policies(&self) -> impl Iterator<Item = &'a Policy> {
        self.wanted.iter().chain(self.also.iter().flatten()).chain(&self.unwanted).copied()
    }

    /// Whether it asks for one of no policies, which no request can give.
    pub(crate) fn is_empty(&self) -> bool {
        self.wanted.is_empty() || self.also.as_ref().is_some_and(Vec::is_empty)
    }

    /// The query for each request environment that it selects, and that the scopes do not rule out.
    pub fn split(&self, project: &Project, envs: &[RequestEnv]) -> Vec<Subquery<'a>> {
        let selected = envs.iter().filter(|env| self.selection.admits(project, env));
        let narrow = |env| Some((self.restricted(project.may_apply(env))?, RequestEnv::clone(env)));
        selected.filter_map(narrow).collect()
    }

    /// The query with only the policies that `keep` keeps, unless it is then empty.
    fn restricted(&self, keep: impl Fn(&Policy) -> bool) -> Option<Self> {
        let kept = |all: &[&'a Policy]| Vec::from_iter(all.iter().copied().filter(|it| keep(it)));
        let wanted = Some(kept(&self.wanted)).filter(|it| !it.is_empty())?;
        let (initial, others) = self.unwanted.split_at(self.initial.min(self.unwanted.len()));
        let query = Self::any_of(wanted).without(kept(initial)).mark_initial_constraints();
        let query = Self { also: self.also.as_deref().map(kept), ..query.without(kept(others)) };
        if query.is_empty() { None } else { Some(query.within(self.selection.clone())) }
    }

    /// Whether the policies apply to a request as the query asks, by the official evaluator.
    pub fn holds(&self, request: &Request) -> bool {
        let one_applies = |all: &Vec<&Policy>| !request.with_result(all, Truth::True).is_empty();
        one_applies(&self.wanted)
            && self.also.as_ref().is_none_or(one_applies)
            && !one_applies(&self.unwanted)
    }
}
