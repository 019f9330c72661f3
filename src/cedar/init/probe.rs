//! Finds requests that a policy decides, and on which no policy fails to evaluate.

use std::cell::Cell;

use super::guide;
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::goal::{Found, Goal};
use crate::cedar::analysis::search::steps::Task;
use crate::cedar::engine::expression;
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::{RequestType, Schema};
use crate::cedar::engine::scope::{PRINCIPAL, RESOURCE};
use crate::cedar::official::{EntityType, EntityUID, Expr};
use crate::model::{Attempt, Effect, Policies, Sample};

/// How often a request is sought again, with the errors that spoilt the last one ruled out.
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
    /// The request types of a schema that the finder does not know.
    likely_types: Vec<RequestType>,
    effort: Effort,
    solved: Cell<usize>,
}

/// What one search may try. Each try costs more in a project with more policies.
#[derive(Clone, Copy, Debug)]
struct Effort {
    request_types: usize,
    pairs: usize,
    /// For each request type.
    changes: usize,
}

impl<'a> Probe<'a> {
    pub(super) fn new(
        project: &'a Project,
        schema: Option<&'a Schema>,
        samples: Vec<Sample<'a, Request>>,
    ) -> Self {
        let size = project.policies.all.len().max(1);
        let effort = Effort {
            request_types: (4_000 / size).clamp(4, 80),
            pairs: (20_000 / size).clamp(20, 400),
            changes: (20_000 / size).clamp(20, 150),
        };
        let likely_types = match (schema, &project.schema) {
            (Some(schema), None) => schema.request_types(),
            _ => Vec::new(),
        };
        Self {
            finder: Finder::new(project, samples),
            schema,
            likely_types,
            effort,
            solved: Cell::new(0),
        }
    }

    fn with_effect(&self, effect: Effect) -> impl Iterator<Item = &'a Policy> + use<'a> {
        self.finder.project.policies.all.iter().filter(move |policy| policy.effect == effect)
    }

    /// A request whose outcome would be the other one without the policy.
    pub(super) fn hanging_on(&self, policy: &Policy) -> Option<Request> {
        let rivals = self.with_effect(policy.effect).filter(|other| other.id != policy.id);
        let mut goal = Goal::of(policy).without(rivals);
        match policy.effect {
            Effect::Permit => goal = goal.without(self.with_effect(Effect::Forbid)),
            Effect::Forbid => goal.also = Some(self.with_effect(Effect::Permit).collect()),
        }
        self.reach(&goal, None)
    }

    /// A request that has the policy among its reasons.
    pub(super) fn decided_by(
        &self,
        policy: &Policy,
        action: Option<&EntityUID>,
    ) -> Option<Request> {
        let mut goal = Goal::of(policy);
        if policy.effect == Effect::Permit {
            goal = goal.without(self.with_effect(Effect::Forbid));
        }
        self.reach(&goal, action)
    }

    pub(super) fn any_request(&self, action: Option<&EntityUID>) -> Option<Request> {
        self.reach(&Goal::of(&Policy::invented(Effect::Permit, Expr::val(true))), action)
    }

    /// `goal` wants one policy.
    fn reach(&self, goal: &Goal<'_>, action: Option<&EntityUID>) -> Option<Request> {
        let project = self.finder.project;
        let mut wanted = goal.wanted[0].clone();
        for _ in 0..MOST_ROUNDS {
            let request = self.search(&Goal { wanted: vec![&wanted], ..goal.clone() }, action)?;
            let decision = project.decide(&request);
            let failed = decision.errors.names().unwrap_or_default();
            if failed.is_empty() {
                return Some(request);
            }
            let mut conditions = vec![wanted.condition.clone()];
            for policy in project.policies.all.iter().filter(|it| failed.contains(&it.id)) {
                let condition = policy.condition.clone();
                conditions.push(Expr::or(Expr::not(condition.clone()), condition));
            }
            let reach = wanted.reach.clone();
            wanted = wanted.with_condition(expression::all(&conditions));
            wanted.reach = reach;
        }
        None
    }

    fn search(&self, goal: &Goal<'_>, action: Option<&EntityUID>) -> Option<Request> {
        let finder = &self.finder;
        if let Some(schema) = self.schema
            && let Some(request) = self.search_in(&self.likely_types, goal, action)
        {
            let whole = guide::completed(schema, &request, &finder.entities);
            return Some(if goal.holds(&whole) { whole } else { request });
        }
        self.search_in(&finder.request_types(&goal.wanted), goal, action)
    }

    fn search_in(
        &self,
        kinds: &[RequestType],
        goal: &Goal<'_>,
        action: Option<&EntityUID>,
    ) -> Option<Request> {
        let finder = &self.finder;
        let mut tasks: Vec<Task<'_>> = Vec::new();
        for kind in kinds {
            if tasks.len() == self.effort.request_types {
                break;
            }
            if action.is_none_or(|action| *action == kind.action) {
                tasks.extend(finder.narrow(goal, kind).map(|goal| (goal, kind.clone())));
            }
        }
        // `in` also holds for a group itself, but it is the members who make requests.
        let is_group = |part: usize, name: &EntityType| {
            let mut targets = goal.wanted[0].reach[part].targets.iter().flatten();
            targets.any(|uid| uid.entity_type() == name)
        };
        let groups = |(_, kind): &Task<'_>| {
            (is_group(PRINCIPAL, &kind.principal), is_group(RESOURCE, &kind.resource))
        };
        tasks.sort_by_key(groups);
        let by_changes = |(goal, kind): &Task<'_>| finder.guided(goal, kind, self.effort.changes);
        let search = |tasks: &[Task<'_>]| {
            finder.in_pairs(tasks, self.effort.pairs).or_else(|| tasks.iter().find_map(by_changes))
        };
        let mut alike = tasks.chunk_by(|a, b| groups(a) == groups(b));
        let found = alike.find_map(search).or_else(|| self.solve(&tasks))?;
        Some(finder.readable(&tasks, found).request)
    }

    fn solve(&self, tasks: &[Task<'_>]) -> Option<Found> {
        for (goal, kind) in tasks.iter().take(MOST_SOLVED) {
            if self.solved.get() == MOST_SOLVED_IN_ALL || self.finder.can_prove().is_err() {
                break;
            }
            self.solved.set(self.solved.get() + 1);
            if let Attempt::Found(found) = self.finder.solve(goal, kind) {
                return Some(found);
            }
        }
        None
    }
}
