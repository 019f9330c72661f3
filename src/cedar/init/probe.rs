//! Finds requests that a policy decides, and on which no policy fails to evaluate.

use std::cell::Cell;

use precedent_base::model::{Effect, Origin, Policies, Sample, Search};
use precedent_cedar::engine::{
    PRINCIPAL, Policy, Project, RESOURCE, Request, Schema, expression, store,
};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{EntityType, EntityUID, Expr};
use precedent_proof::{Query, Subquery};

use crate::cedar::analysis::search::finder::{Finder, Found, Start};

/// How many times to search again, each time ruling out the errors of the previous request.
const MOST_ROUNDS: usize = 4;
/// Questions to the solver for one request, and for one project.
const MOST_SOLVED: usize = 3;
const MOST_SOLVED_IN_ALL: usize = 60;

/// Searches one project with a bounded effort, since no test is worth a long wait.
#[derive(Debug)]
pub(super) struct Probe<'a> {
    pub(super) finder: Finder<'a>,
    /// The project's, even if its policies do not validate.
    pub(super) schema: Option<&'a Schema>,
    /// Policies that apply to the requests which `lint` finds fault with.
    pub(super) wrong: &'a [Policy],
    effort: Effort,
    solved: Cell<usize>,
}

/// What one search may try. Each try costs more in a project with more policies.
#[derive(Clone, Copy, Debug)]
struct Effort {
    request_envs: usize,
    pairs: usize,
    /// For each request type.
    changes: usize,
}

impl<'a> Probe<'a> {
    pub(super) fn new(
        project: &'a Project,
        schema: Option<&'a Schema>,
        samples: Vec<Sample<'a, Request>>,
        wrong: &'a [Policy],
    ) -> Self {
        let size = project.policies.all.len().max(1);
        let effort = Effort {
            request_envs: (4_000 / size).clamp(4, 80),
            pairs: (20_000 / size).clamp(20, 400),
            changes: (20_000 / size).clamp(20, 150),
        };
        let mut finder = Finder::new(project, samples);
        finder.guide = schema;
        Self { finder, schema, wrong, effort, solved: Cell::new(0) }
    }

    fn with_effect(&self, effect: Effect) -> impl Iterator<Item = &'a Policy> + use<'a> {
        self.finder.project.policies.all.iter().filter(move |policy| policy.effect == effect)
    }

    /// A request whose outcome would be the other one without the policy.
    pub(super) fn request_where_decisive(&self, policy: &Policy) -> Option<Request> {
        let rivals = self.with_effect(policy.effect).filter(|other| other.id != policy.id);
        let mut query = Query::of(policy).without(rivals);
        match policy.effect {
            Effect::Permit => query = query.without(self.with_effect(Effect::Forbid)),
            Effect::Forbid => query.also = Some(self.with_effect(Effect::Permit).collect()),
        }
        self.reach(&query, None)
    }

    /// A request that has the policy among its reasons.
    pub(super) fn decided_by(
        &self,
        policy: &Policy,
        action: Option<&EntityUID>,
    ) -> Option<Request> {
        let mut query = Query::of(policy);
        if policy.effect == Effect::Permit {
            query = query.without(self.with_effect(Effect::Forbid));
        }
        self.reach(&query, action)
    }

    pub(super) fn any_request(&self, action: Option<&EntityUID>) -> Option<Request> {
        self.reach(&Query::of(&Policy::invented(Effect::Permit, Expr::val(true))), action)
    }

    /// `query` wants one policy.
    fn reach(&self, query: &Query<'_>, action: Option<&EntityUID>) -> Option<Request> {
        let project = self.finder.project;
        let mut wanted = query.wanted[0].clone();
        for _ in 0..MOST_ROUNDS {
            let narrowed = Query { wanted: vec![&wanted], ..query.clone() }.without(self.wrong);
            let request = self.search(&narrowed, action)?;
            let decision = project.decide(&request);
            let failed = decision.errors.names().unwrap_or_default();
            if failed.is_empty() {
                return Some(request);
            }
            let mut conditions = vec![wanted.condition.clone()];
            for policy in project.policies.all.iter().filter(|it| failed.contains(&it.id)) {
                conditions.push(expression::succeeds(&policy.condition));
            }
            let reach = wanted.reach.clone();
            wanted = wanted.with_condition(expression::all(&conditions));
            wanted.reach = reach;
        }
        None
    }

    fn search(&self, query: &Query<'_>, action: Option<&EntityUID>) -> Option<Request> {
        let finder = &self.finder;
        let envs = finder.request_envs(&query.wanted);
        let mut subqueries: Vec<Subquery<'_>> = Vec::new();
        for env in envs.iter() {
            if subqueries.len() == self.effort.request_envs {
                break;
            }
            if action.is_none_or(|action| *action == env.action) {
                subqueries.extend(query.split(finder.project, std::slice::from_ref(env)));
            }
        }
        // `in` also holds for a group itself, but it is the members who make requests.
        let is_group = |part: usize, name: &EntityType| {
            let mut targets = query.wanted[0].reach[part].targets.iter().flatten();
            targets.any(|uid| uid.entity_type() == name)
        };
        let groups = |(_, env): &Subquery<'_>| {
            (is_group(PRINCIPAL, &env.principal), is_group(RESOURCE, &env.resource))
        };
        subqueries.sort_by_key(groups);
        let by_changes =
            |(query, env): &Subquery<'_>| finder.guided(query, env, self.effort.changes);
        let search = |subqueries: &[Subquery<'_>]| {
            finder
                .in_pairs(subqueries, self.effort.pairs)
                .or_else(|| subqueries.iter().find_map(by_changes))
        };
        let mut alike = subqueries.chunk_by(|a, b| groups(a) == groups(b));
        let found = alike.find_map(search).or_else(|| self.solve(&subqueries))?;
        Some(without_leftovers(finder.readable(&subqueries, found).request, query))
    }

    /// Whether a test's hierarchy will still be valid once the project's schema is in use.
    fn has_declared_parents(&self, request: &Request) -> bool {
        let Some(schema) = self.schema else { return true };
        request.store.changes.iter().all(|(uid, entity)| {
            entity.parents().all(|parent| schema.may_be_in(uid.entity_type(), parent.entity_type()))
        })
    }

    fn solve(&self, subqueries: &[Subquery<'_>]) -> Option<Found> {
        for (query, env) in subqueries.iter().take(MOST_SOLVED) {
            if self.solved.get() == MOST_SOLVED_IN_ALL || self.finder.can_prove().is_err() {
                break;
            }
            self.solved.set(self.solved.get() + 1);
            if let Search::Found(request) = self.finder.prover.solve(query, env)
                && self.has_declared_parents(&request)
            {
                return Some(Found { request, origin: Origin::Solver, start: Start::Entities });
            }
        }
        None
    }
}

/// Drops the entities that the search made up as a principal or a resource, and then replaced.
fn without_leftovers(mut request: Request, query: &Query<'_>) -> Request {
    let mut used: Vec<&EntityUID> = request.scope.iter().map(|uid| &**uid).collect();
    used.extend(query.policies().flat_map(|policy| &policy.reads().literals));
    request.context.values().for_each(|value| store::all_uids(value, &mut used));
    for entity in request.store.changes.values() {
        used.extend(entity.parents());
        store::values(entity).for_each(|value| store::all_uids(value, &mut used));
    }
    let is_leftover = |uid: &&EntityUID| {
        request.store.base.get(uid).is_none() && id_of(uid) == "example" && !used.contains(uid)
    };
    let leftovers: Vec<EntityUID> =
        request.store.changes.keys().filter(is_leftover).cloned().collect();
    for uid in leftovers {
        request.store.revert(&uid);
    }
    request
}
