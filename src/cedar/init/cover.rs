//! Adds tests until each policy decides one, beside a near miss, and each action appears.

use std::collections::BTreeSet;

use super::difference::differences;
use super::ids::{self, Ids, slug};
use super::probe::{self, Forbids, Goal};
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::scope::{ACTION, RESOURCE};
use crate::cedar::load::names::id_of;
use crate::cedar::official::EntityUID;
use crate::model::{Decision, Effect, Mutant, Mutate, Operator, Outcome, Policies, Shift, Truth};

/// Policies and links that get a test.
pub(super) const MOST_POLICIES: usize = 2_000;
/// Those of them that get a near miss. In a larger project, each is also looked at by itself.
pub(super) const MOST_STUDIED: usize = 200;
const MOST_ACTIONS: usize = 300;
/// Links of one template that get a test. More would say nothing new about it.
const MOST_LINKS: usize = 20;
const MOST_SAMPLES: usize = 50;
/// Mutants tried for one near miss, and permits tried for one action.
const MOST_TRIES: usize = 6;

/// A request with today's decision, in which nothing failed to evaluate.
#[derive(Debug)]
pub(super) struct Test {
    pub(super) id: String,
    pub(super) description: Option<String>,
    pub(super) request: Request,
    pub(super) decision: Decision,
}

/// The tests that `existing` lacks.
pub(super) fn cover(project: &Project, existing: &[Test], ids: &mut Ids) -> Vec<Test> {
    let samples = existing.iter().take(MOST_SAMPLES).map(|it| (&*it.id, &it.request)).collect();
    let mut cover = Cover { project, existing, samples, added: Vec::new(), ids };
    let statements = project.policies.statements.iter();
    let policies = statements.flat_map(|it| project.policies.of(it).iter().take(MOST_LINKS));
    let mutants = project.mutants();
    for (index, policy) in policies.take(MOST_POLICIES).enumerate() {
        if let Some(decided) = cover.decided_by(policy)
            && index < MOST_STUDIED
        {
            cover.add_near_miss(policy, decided, &mutants);
        }
    }
    for action in actions(project).iter().take(MOST_ACTIONS) {
        cover.add_action(action);
    }
    if cover.all().next().is_none()
        && let Some(request) = Goal::anything().reach(project, &[], Forbids::Accepted)
    {
        cover.add("any-request", None, request);
    }
    cover.added
}

/// The actions that a request can have.
pub(super) fn actions(project: &Project) -> BTreeSet<EntityUID> {
    if let Some(schema) = &project.schema {
        return schema.request_types().into_iter().map(|kind| kind.action).collect();
    }
    let mut all = BTreeSet::from_iter(project.policies.named_entities());
    all.extend(project.store.all.iter().map(|entity| entity.uid().clone()));
    all.retain(EntityUID::is_action);
    all.retain(|action| !project.store.all.iter().any(|entity| entity.is_child_of(action)));
    all
}

struct Cover<'a> {
    project: &'a Project,
    existing: &'a [Test],
    samples: Vec<(&'a str, &'a Request)>,
    added: Vec<Test>,
    ids: &'a mut Ids,
}

impl Cover<'_> {
    fn all(&self) -> impl Iterator<Item = &Test> {
        self.existing.iter().chain(&self.added)
    }

    fn test(&self, index: usize) -> &Test {
        self.existing.get(index).unwrap_or_else(|| &self.added[index - self.existing.len()])
    }

    /// Gives the new test's index.
    fn add(&mut self, id: &str, description: Option<String>, request: Request) -> usize {
        let decision = self.project.decide(&request);
        self.added.push(Test { id: self.ids.unique(id), description, request, decision });
        self.existing.len() + self.added.len() - 1
    }

    fn label(&self, policy: &Policy) -> String {
        ids::label(&self.project.policies.statements[policy.statement], &policy.id)
    }

    /// The index of a test that the policy decides: if it can be had, one that hangs on it alone.
    fn decided_by(&mut self, policy: &Policy) -> Option<usize> {
        let project = self.project;
        let deletion = project.edit(&probe::deletion(project, policy))?;
        let names_it = |test: &Test| test.decision.reasons.contains(&policy.id);
        let hangs_on_it = |test: &Test| {
            names_it(test)
                && project
                    .decide_edited(&deletion, &test.request)
                    .is_some_and(|edited| edited.outcome != test.decision.outcome)
        };
        if let Some(index) = self.all().position(hangs_on_it) {
            return Some(index);
        }
        let mut found = None;
        if project.policies.all.len() <= MOST_STUDIED {
            found = probe::tell_apart(&probe::finder(project, &self.samples), &deletion)
                .and_then(|request| self.without_errors(policy, &deletion, request));
        }
        if found.is_none() {
            if let Some(index) = self.all().position(names_it) {
                return Some(index);
            }
            found = Goal::meeting(policy).reach(project, &self.samples, forbids_for(policy));
        }
        let request = found?;
        let verb = if policy.effect == Effect::Permit { "allows" } else { "denies" };
        let mut id =
            format!("{}-{verb}-{}", self.label(policy), slug(id_of(&request.scope[ACTION])));
        if project.policies.statements[policy.statement].goes_by_position {
            let resource_type = request.scope[RESOURCE].entity_type().name().basename();
            id = format!("{id}-on-{resource_type}");
        }
        Some(self.add(&id, None, request))
    }

    /// The request, or one like it on which every policy can be evaluated.
    fn without_errors(
        &self,
        policy: &Policy,
        deletion: &<Project as Mutate>::Edit,
        request: Request,
    ) -> Option<Request> {
        if self.project.decide(&request).errors.count() == 0 {
            return Some(request);
        }
        let mut goal = Goal::meeting(policy);
        if policy.effect == Effect::Forbid {
            let permits = self.project.decide_edited(deletion, &request)?.reasons;
            goal = goal.and(probe::named(self.project, &permits).first()?);
        }
        goal.reach(self.project, &[("", &request)], forbids_for(policy))
    }

    /// Adds a request that is as like the one that the policy decides as can be, and that it misses.
    fn add_near_miss(&mut self, policy: &Policy, decided: usize, mutants: &[Mutant]) {
        let near = self.test(decided);
        let is_one = |test: &Test| {
            test.decision.outcome != near.decision.outcome
                && differences(&near.request, &test.request).len() == 1
                && misses(policy, &test.request)
        };
        if self.all().any(is_one) {
            return;
        }
        let Some((facts, request)) = self.near_miss(policy, near, mutants) else { return };
        if self.all().any(|test| differences(&test.request, &request).is_empty()) {
            return;
        }
        let (id, description) = match &facts[..] {
            [fact] => (
                format!("{}-depends-on-{}", self.label(policy), slug(fact)),
                format!("Differs from {} only in {fact}.", near.id),
            ),
            _ => (
                format!("{}-does-not-apply", self.label(policy)),
                format!("Differs from {} in {}.", near.id, facts.join(", ")),
            ),
        };
        self.add(&id, Some(description), request);
    }

    /// The nearest miss, and the facts that set it apart.
    fn near_miss(
        &self,
        policy: &Policy,
        near: &Test,
        mutants: &[Mutant],
    ) -> Option<(Vec<String>, Request)> {
        let (project, samples) = (self.project, [(&*near.id, &near.request)]);
        let finder = probe::finder(project, &samples);
        let edits = loosening(policy, mutants).into_iter().filter_map(|it| project.edit(it));
        let by_mutant = edits.take(MOST_TRIES).map(|edit| probe::tell_apart(&finder, &edit));
        let by_goal = std::iter::once_with(|| {
            Goal::anything().but_not(policy).reach(project, &samples, Forbids::Accepted)
        });
        let mut best: Option<((usize, bool), Vec<String>, Request)> = None;
        for request in by_mutant.chain(by_goal).flatten() {
            let (decision, facts) =
                (project.decide(&request), differences(&near.request, &request));
            if decision.errors.count() > 0 || facts.is_empty() || !misses(policy, &request) {
                continue;
            }
            let flaws = (facts.len(), decision.outcome == near.decision.outcome);
            if best.as_ref().is_none_or(|(fewest, ..)| flaws < *fewest) {
                best = Some((flaws, facts, request));
            }
            if flaws == (1, false) {
                break;
            }
        }
        best.map(|(_, facts, request)| (facts, request))
    }

    /// Adds a test of an action that has none: an allowed request, if one is found.
    fn add_action(&mut self, action: &EntityUID) {
        if self.all().any(|test| *test.request.scope[ACTION] == *action) {
            return;
        }
        let project = self.project;
        let groups = project.store.get(action).into_iter().flat_map(|it| it.ancestors());
        let lineage: Vec<&EntityUID> = [action].into_iter().chain(groups).collect();
        let permits = project.policies.all.iter().filter(|policy| {
            policy.effect == Effect::Permit && policy.scope[ACTION].admits(&lineage)
        });
        let reach =
            |goal: Goal, forbids| goal.with_action(action).reach(project, &self.samples, forbids);
        let found = permits
            .take(MOST_TRIES)
            .find_map(|permit| reach(Goal::meeting(permit), Forbids::Avoided))
            .or_else(|| reach(Goal::anything(), Forbids::Accepted));
        let Some(request) = found else { return };
        let (decision, name) = (project.decide(&request), slug(id_of(action)));
        let verb = if decision.outcome == Outcome::Allow { "allows" } else { "denies" };
        let id = match probe::named(project, &decision.reasons).first() {
            Some(policy) => format!("{}-{verb}-{name}", self.label(policy)),
            None => format!("{name}-is-denied-by-default"),
        };
        self.add(&id, None, request);
    }
}

fn forbids_for(policy: &Policy) -> Forbids {
    if policy.effect == Effect::Permit { Forbids::Avoided } else { Forbids::Accepted }
}

fn misses(policy: &Policy, request: &Request) -> bool {
    request.evaluate(&[policy], |evaluator| policy.evaluate(evaluator)) == Truth::False
}

/// The mutants that make a policy ask for one thing less, those of its clauses first.
fn loosening<'m>(policy: &Policy, mutants: &'m [Mutant]) -> Vec<&'m Mutant> {
    const OPERATORS: [Operator; 4] =
        [Operator::ForceTrue, Operator::ForceFalse, Operator::WidenScope, Operator::DropScope];
    let shift = Shift::Widens.reversed_if(policy.effect == Effect::Forbid);
    let own: Vec<&Mutant> =
        mutants.iter().filter(|it| it.policy == policy.statement && it.shift == shift).collect();
    let mut chosen = Vec::new();
    for operator in OPERATORS {
        // The last condition tends to be the point, and those before it to guard it.
        chosen.extend(own.iter().rev().filter(|mutant| mutant.operator == operator));
    }
    chosen
}
