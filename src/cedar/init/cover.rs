//! Adds tests until each policy decides one, beside a near miss, and each action appears.

use std::collections::BTreeSet;

use precedent_base::model::{Decision, Effect, Outcome, Policies, Sample, Truth};
use precedent_cedar::engine::service::fixed_uid;
use precedent_cedar::engine::{ACTION, EditedSet, Policy, Project, RESOURCE, Request, Schema};
use precedent_cedar::load::calls::agentcore::ACTION_TYPE;
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::EntityUID;

use super::difference::differences;
use super::ids::{self, Ids, slug};
use super::near_miss::near_miss;
use super::probe::Probe;

/// Policies and links that get a test.
pub(super) const MOST_POLICIES: usize = 2_000;
/// The most policies that get a test in which they alone are decisive, and a near miss.
pub(super) const MOST_STUDIED: usize = 300;
const MOST_ACTIONS: usize = 300;
/// Links of one template that get a test. More would say nothing new about it.
const MOST_LINKS: usize = 20;
const MOST_SAMPLES: usize = 50;
/// Permits tried for one action.
const MOST_TRIES: usize = 6;

/// A request with today's decision, in which nothing failed to evaluate.
#[derive(Debug)]
pub(super) struct Test {
    pub(super) id: String,
    pub(super) description: Option<String>,
    pub(super) request: Request,
    pub(super) decision: Decision,
}

/// The tests that `existing` lacks. `schema` is the project's, even if its policies do not validate.
/// No test is made of a request to which one of the `wrong` policies applies.
pub(super) fn cover(
    project: &Project,
    schema: Option<&Schema>,
    existing: &[Test],
    wrong: &[Policy],
    ids: &mut Ids,
) -> Vec<Test> {
    let samples = existing.iter().take(MOST_SAMPLES);
    let probe = Probe::new(
        project,
        schema,
        samples.map(|it| Sample { id: &it.id, request: &it.request }).collect(),
        wrong,
    );
    let actions = actions(project, schema);
    let mut cover = Cover { project, probe, actions: &actions, existing, added: Vec::new(), ids };
    let statements = project.policies.statements.iter();
    let indexes = statements.flat_map(|it| it.policies.clone().take(MOST_LINKS));
    let mut indexes: Vec<usize> = indexes.take(MOST_POLICIES).collect();
    // A forbid's near miss is often a permit's test, and should be named after the permit.
    let studied = indexes.len().min(MOST_STUDIED);
    indexes[..studied].sort_by_key(|index| project.policies.all[*index].effect == Effect::Forbid);
    for (count, index) in indexes.into_iter().enumerate() {
        let policy = &project.policies.all[index];
        if count >= MOST_STUDIED {
            cover.decided_by(policy);
        } else if let Some(test) =
            cover.request_where_decisive(index).or_else(|| cover.decided_by(policy))
        {
            cover.add_near_miss(policy, test);
        }
    }
    for action in actions.iter().take(MOST_ACTIONS) {
        cover.add_action(action);
    }
    if cover.all().next().is_none()
        && let Some(request) = cover.probe.any_request(None)
    {
        cover.add("any-request", None, request);
    }
    cover.added
}

/// The actions that a request can have.
pub(super) fn actions(project: &Project, schema: Option<&Schema>) -> BTreeSet<EntityUID> {
    if let Some(schema) = schema {
        let mut all: BTreeSet<_> = schema.envs().iter().map(|env| env.action.clone()).collect();
        all.remove(&fixed_uid(ACTION_TYPE, "UnknownTool"));
        return all;
    }
    let mut all = BTreeSet::from_iter(project.policies.named_entities());
    all.extend(project.store.all.iter().map(|entity| entity.uid().clone()));
    all.retain(EntityUID::is_action);
    all.retain(|action| !project.store.all.iter().any(|entity| entity.is_child_of(action)));
    all
}

/// The tests so far.
#[derive(Debug)]
struct Cover<'a> {
    project: &'a Project,
    existing: &'a [Test],
    probe: Probe<'a>,
    actions: &'a BTreeSet<EntityUID>,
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

    /// The index of a test whose outcome would change without the policy at this index.
    fn request_where_decisive(&mut self, index: usize) -> Option<usize> {
        let (base, policy) = (&*self.project.policies, &self.project.policies.all[index]);
        let without = EditedSet { base, removed: index..index + 1, added: &[] };
        let is_decisive = |test: &Test| {
            test.decision.reasons.contains(&policy.id)
                && without.decide(&test.request).outcome != test.decision.outcome
        };
        let existing = self.all().position(is_decisive);
        existing.or_else(|| Some(self.add_for(policy, self.probe.request_where_decisive(policy)?)))
    }

    /// The index of a test that has the policy among its reasons.
    fn decided_by(&mut self, policy: &Policy) -> Option<usize> {
        let existing = self.all().position(|test| test.decision.reasons.contains(&policy.id));
        existing.or_else(|| Some(self.add_for(policy, self.probe.decided_by(policy, None)?)))
    }

    fn add_for(&mut self, policy: &Policy, request: Request) -> usize {
        let statement = &self.project.policies.statements[policy.statement];
        let verb = if policy.effect == Effect::Permit { "allows" } else { "denies" };
        let action = &*request.scope[ACTION];
        let is_made_up = !self.actions.contains(action) && policy.reach[ACTION].is_open();
        let name = if is_made_up { "any-action".to_owned() } else { slug(id_of(action)) };
        let mut id = format!("{}-{verb}-{name}", self.label(policy));
        let resource_type = request.scope[RESOURCE].entity_type().name().basename().to_string();
        let is_informative = resource_type != "Resource" && !id.contains(&resource_type);
        if statement.goes_by_position && is_informative {
            id = format!("{id}-on-{resource_type}");
        }
        self.add(&id, ids::purpose(statement), request)
    }

    /// Adds a request that the policy does not match, and that differs in one fact from one that it
    /// decides.
    fn add_near_miss(&mut self, policy: &Policy, decided: usize) {
        let near = self.test(decided);
        let outcome = near.decision.outcome;
        let is_near_miss = |test: &Test| {
            test.decision.outcome != outcome
                && differences(&near.request, &test.request).len() == 1
                && test.request.result(policy) == Truth::False
        };
        if self.all().any(is_near_miss) {
            return;
        }
        let found = near_miss(&self.probe, policy, &near.request, outcome, self.actions);
        let Some(found) = found else { return };
        if self.probe.wrong.iter().any(|it| found.request.result(it) == Truth::True) {
            return;
        }
        if self.all().any(|test| differences(&test.request, &found.request).is_empty()) {
            return;
        }
        let id = format!("{}-depends-on-{}", self.label(policy), slug(&found.fact));
        let description = format!("Differs from {} only in {}.", near.id, found.fact);
        self.add(&id, Some(description), found.request);
    }

    /// Adds a test of an action that has none: an allowed request, if one is found.
    fn add_action(&mut self, action: &EntityUID) {
        if self.all().any(|test| *test.request.scope[ACTION] == *action) {
            return;
        }
        let project = self.project;
        let lineage = project.lineage(action);
        let permits = project.policies.all.iter().filter(|policy| {
            policy.effect == Effect::Permit && policy.reach[ACTION].admits(&lineage)
        });
        let found = permits
            .take(MOST_TRIES)
            .find_map(|permit| self.probe.decided_by(permit, Some(action)))
            .or_else(|| self.probe.any_request(Some(action)));
        let Some(request) = found else { return };
        let (decision, name) = (project.decide(&request), slug(id_of(action)));
        let verb = if decision.outcome == Outcome::Allow { "allows" } else { "denies" };
        let id = match project.policies.all.iter().find(|it| decision.reasons.contains(&it.id)) {
            Some(policy) => format!("{}-{verb}-{name}", self.label(policy)),
            None => format!("{name}-is-denied-by-default"),
        };
        self.add(&id, None, request);
    }
}
