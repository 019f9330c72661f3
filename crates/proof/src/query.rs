//! Describes a request by the policies that apply to it.

use precedent_base::model::Truth;
use precedent_cedar::engine::schema::{is_any_type, is_other_action};
use precedent_cedar::engine::{ACTION, Policy, Project, Request, RequestEnv};
use precedent_cedar::official::{EntityType, EntityUID};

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

/// The requests that a query is about. An empty list selects all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub principals: Vec<EntityType>,
    /// Actions, or groups of them.
    pub actions: Vec<EntityUID>,
    pub resources: Vec<EntityType>,
}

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
    pub(crate) fn mark_initial_constraints(self) -> Self {
        Self { initial: self.unwanted.len(), ..self }
    }

    pub fn policies(&self) -> impl Iterator<Item = &'a Policy> {
        self.wanted.iter().chain(self.also.iter().flatten()).chain(&self.unwanted).copied()
    }

    /// Whether it asks for one of no policies, which no request can give.
    pub(crate) fn is_empty(&self) -> bool {
        self.wanted.is_empty() || self.also.as_ref().is_some_and(Vec::is_empty)
    }

    /// The query for one request environment, unless it is not selected or the scopes rule it out.
    pub fn narrow(&self, project: &Project, env: &RequestEnv) -> Option<Self> {
        if !self.selection.admits(project, env, &project.lineage(&env.action)) {
            return None;
        }
        self.restricted(project.may_apply(env))
    }

    /// The query with only the policies that `keep` keeps, unless it is then empty.
    pub(crate) fn restricted(&self, keep: impl Fn(&Policy) -> bool) -> Option<Self> {
        let kept = |policies: &[&'a Policy]| -> Vec<&'a Policy> {
            policies.iter().copied().filter(|it| keep(it)).collect()
        };
        let mut query = Self::any_of(kept(&self.wanted));
        if query.is_empty() {
            return None;
        }
        query.also = self.also.as_deref().map(kept);
        if query.is_empty() {
            return None;
        }
        let (initial, others) = self.unwanted.split_at(self.initial.min(self.unwanted.len()));
        query.selection = self.selection.clone();
        Some(query.without(kept(initial)).mark_initial_constraints().without(kept(others)))
    }

    /// Whether it selects a request, in whatever groups that request's own entities put the action.
    pub fn selects(&self, project: &Project, request: &Request) -> bool {
        self.selection.admits(project, &request.request_env(), &request.lineages()[ACTION])
    }

    /// Whether the policies apply to a request as the query asks, by the official evaluator.
    pub fn holds(&self, request: &Request) -> bool {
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
}

impl Selection {
    pub fn of_action(action: &EntityUID) -> Self {
        Self { actions: vec![action.clone()], ..Self::default() }
    }

    pub fn of_env(env: &RequestEnv) -> Self {
        Self {
            principals: vec![env.principal.clone()],
            resources: vec![env.resource.clone()],
            ..Self::of_action(&env.action)
        }
    }

    /// A group selects an action if either `lineage` or the schema puts the action in it.
    fn admits(&self, project: &Project, env: &RequestEnv, lineage: &[&EntityUID]) -> bool {
        let has_action = |group: &EntityUID| {
            let declared = || project.schema.as_ref()?.action(&env.action);
            lineage.contains(&group) || declared().is_some_and(|it| it.is_descendant_of(group))
        };
        let has_type = |types: &[EntityType], own| {
            types.is_empty()
                || is_any_type(own)
                || types.iter().any(|it| it == own || is_any_type(it))
        };
        has_type(&self.principals, &env.principal)
            && has_type(&self.resources, &env.resource)
            && (self.actions.is_empty()
                || is_other_action(&env.action)
                || self.actions.iter().any(has_action))
    }
}
