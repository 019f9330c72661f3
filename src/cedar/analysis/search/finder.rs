//! A project and its sample requests, arranged for searching.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use foldhash::HashSet;
use precedent_base::input::Diagnostic;
use precedent_base::model::Sample;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::request::Request;
use precedent_cedar::engine::schema::{RequestEnv, Schema};
use precedent_cedar::engine::scope::{ACTION, PRINCIPAL, RESOURCE};
use precedent_cedar::engine::store::ByType;
use precedent_cedar::official::{EntityType, EntityUID, Value};

use super::ordinary;
use super::query::Query;

/// Distinct contexts kept for each action.
const MOST_CONTEXTS: usize = 8;
/// Request types made up where no schema lists them.
const MOST_GUESSED: usize = 2_000;

/// Searches one project for requests. The files beside this one each add a way to search.
#[derive(Debug)]
pub(crate) struct Finder<'a> {
    pub(crate) project: &'a Project,
    pub(crate) schema: Option<&'a Schema>,
    /// Only those that production could see.
    pub(crate) samples: Vec<Sample<'a, Request>>,
    /// Indexes into `samples`.
    pub(super) tests: BTreeMap<RequestEnv, Vec<usize>>,
    /// For each action, tests with different contexts.
    pub(super) contexts: BTreeMap<EntityUID, Vec<usize>>,
    /// The entities that exist, and the values of enumerated types.
    pub(crate) entities: Cow<'a, ByType>,
    /// The schema's request types, then those that only the tests and the entities have.
    known_envs: Vec<RequestEnv>,
    /// The values that the policies spell out, and their neighbours.
    pub(crate) constants: Vec<Value>,
    pub(super) flaws: OnceLock<Flaws>,
    pub(super) readiness: OnceLock<Result<(), Diagnostic>>,
}

/// Where the user's data is not as a proof takes it to be.
#[derive(Debug, Default)]
pub(crate) struct Flaws {
    /// The first entity that is referred to and missing, in words.
    pub(super) missing: Option<String>,
    /// The first entity or test that breaks the schema, in words.
    pub(super) misfit: Option<String>,
    /// The entities that have either flaw.
    pub(super) entities: HashSet<EntityUID>,
    /// The types of the members and their parents, among the entities that break the schema.
    pub(super) memberships: HashSet<(EntityType, EntityType)>,
    /// For each assumed fact, a pair of the entities that breaks it, in words.
    pub(super) broken_facts: Vec<Option<String>>,
}

impl Flaws {
    pub(crate) fn exist(&self) -> bool {
        self.missing.is_some() || self.has_misfit()
    }

    pub(crate) fn has_misfit(&self) -> bool {
        self.misfit.is_some()
    }
}

impl<'a> Finder<'a> {
    pub(crate) fn new(project: &'a Project, mut samples: Vec<Sample<'a, Request>>) -> Self {
        // No fixture could hold a request that an integration test lets past the schema.
        samples.retain(|it| {
            project.assume.allow(it.request)
                && project.data_schema().is_none_or(|schema| it.request.fits(schema))
        });
        let schema = project.schema.as_deref();
        let mut entities = Cow::Borrowed(project.store.by_type());
        if let Some(enums) = schema.map(Schema::enums).filter(|enums| !enums.is_empty()) {
            entities.to_mut().extend(enums.clone());
        }
        let facts = project.assume.facts.iter().map(|fact| &fact.test);
        let mut finder = Self {
            project,
            schema,
            samples,
            tests: BTreeMap::new(),
            contexts: BTreeMap::new(),
            entities,
            known_envs: Vec::new(),
            constants: ordinary::constants(project.policies.all.iter().chain(facts)),
            flaws: OnceLock::new(),
            readiness: OnceLock::new(),
        };
        for (index, Sample { request, .. }) in finder.samples.iter().enumerate() {
            finder.tests.entry(request.request_env()).or_default().push(index);
            let contexts =
                finder.contexts.entry(EntityUID::clone(&request.scope[ACTION])).or_default();
            if contexts.len() < MOST_CONTEXTS
                && contexts.iter().all(|it| finder.samples[*it].request.context != request.context)
            {
                contexts.push(index);
            }
        }
        finder.known_envs = finder.list_request_envs();
        finder
    }

    fn list_request_envs(&self) -> Vec<RequestEnv> {
        let mut envs = self.schema.map(Schema::request_envs).unwrap_or_default();
        let mut others: BTreeSet<RequestEnv> =
            self.tests.keys().filter(|it| envs.binary_search(it).is_err()).cloned().collect();
        // Where the schema does not bind the data, the entities may have actions of their own.
        if let (Some(schema), None) = (self.schema, self.project.data_schema()) {
            let pairs: BTreeSet<_> =
                envs.iter().map(|env| (&env.principal, &env.resource)).collect();
            for action in self.stored_actions().filter(|action| schema.action(action).is_none()) {
                others.extend(
                    pairs
                        .iter()
                        .map(|(principal, resource)| request_env(principal, action, resource)),
                );
            }
        }
        envs.extend(others);
        envs
    }

    /// The actions among the entities that are not groups.
    fn stored_actions(&self) -> impl Iterator<Item = &EntityUID> {
        let actions: Vec<&EntityUID> = self
            .entities
            .iter()
            .filter(|(name, _)| name.is_action())
            .flat_map(|(_, uids)| uids)
            .collect();
        let groups: HashSet<&EntityUID> = actions
            .iter()
            .filter_map(|it| self.project.store.get(it))
            .flat_map(|it| it.parents())
            .collect();
        actions.into_iter().filter(move |action| !groups.contains(action))
    }

    /// The request types to search. Without a schema they are guesses, which `focus` helps to make.
    pub(crate) fn request_envs(&self, focus: &[&Policy]) -> Cow<'_, [RequestEnv]> {
        if self.schema.is_some() {
            return Cow::Borrowed(&self.known_envs);
        }
        let policies = || focus.iter().copied().chain(&self.project.policies.all);
        let tested = self.tests.keys().map(|env| &env.action);
        let named = policies().filter_map(|policy| policy.reach[ACTION].targets.as_ref()).flatten();
        let mut actions: BTreeSet<EntityUID> =
            tested.chain(self.stored_actions()).chain(named).cloned().collect();
        let in_conditions = focus.iter().flat_map(|policy| &policy.reads().literals);
        actions.extend(in_conditions.filter(|uid| uid.is_action()).cloned());
        let mut envs = self.known_envs.clone();
        let (principals, resources) =
            (self.guess_types(focus, PRINCIPAL), self.guess_types(focus, RESOURCE));
        let another = "Action::\"another\"".parse::<EntityUID>();
        for principal in &principals {
            for resource in &resources {
                for action in actions.iter().chain(&another) {
                    let env = request_env(principal, action, resource);
                    if envs.len() < MOST_GUESSED && !self.tests.contains_key(&env) {
                        envs.push(env);
                    }
                }
            }
        }
        Cow::Owned(envs)
    }

    /// Types for the principal or the resource, the likeliest first.
    fn guess_types(&self, focus: &[&Policy], part: usize) -> Vec<EntityType> {
        let required = |policy: &Policy| policy.reach[part].entity_type.clone();
        let named = |policy: &Policy| -> Vec<EntityType> {
            policy.reach[part]
                .targets
                .iter()
                .flatten()
                .map(|uid| uid.entity_type().clone())
                .collect()
        };
        let mut types: Vec<EntityType> =
            focus.iter().filter_map(|policy| required(policy)).collect();
        types.extend(self.tests.keys().map(|env| {
            if part == PRINCIPAL { env.principal.clone() } else { env.resource.clone() }
        }));
        if self.tests.is_empty() {
            types.extend(self.project.policies.all.iter().filter_map(required));
            types.extend(self.entities.keys().filter(|name| !name.is_action()).cloned());
        }
        if types.is_empty() {
            types.extend(EntityType::from_normalized_str(if part == PRINCIPAL {
                "User"
            } else {
                "Resource"
            }));
        }
        types.extend(focus.iter().flat_map(|policy| named(policy)));
        let mut seen = HashSet::default();
        types.retain(|name| seen.insert(name.clone()));
        types
    }

    /// An action, and then its groups. Where the schema does not bind the entities, either may
    /// put it in one.
    pub(crate) fn lineage<'k>(&'k self, action: &'k EntityUID) -> Vec<&'k EntityUID> {
        let declared = self.schema.and_then(|schema| schema.action(action));
        let versions = declared.into_iter().chain(self.project.store.get(action));
        [action].into_iter().chain(versions.flat_map(|it| it.ancestors())).collect()
    }

    /// Tells whether a policy could apply to some request of one type.
    pub(crate) fn may_apply<'k>(&'k self, env: &'k RequestEnv) -> impl Fn(&Policy) -> bool + 'k {
        let lineage = self.lineage(&env.action);
        let schema = self.project.data_schema();
        move |policy| {
            policy.reach[ACTION].admits(&lineage)
                && policy.reach[PRINCIPAL].admits_type(&env.principal, schema)
                && policy.reach[RESOURCE].admits_type(&env.resource, schema)
        }
    }

    /// The query with only the policies that matter to one type of request, if it can then be met.
    pub(crate) fn narrow<'g>(&self, query: &Query<'g>, env: &RequestEnv) -> Option<Query<'g>> {
        query.restricted(self.may_apply(env))
    }

    /// Whether a request that we made meets a query, and is one that production could see.
    pub(crate) fn accepts(&self, query: &Query<'_>, request: &Request) -> bool {
        query.holds(request) && self.project.assume.allow(request)
    }

    /// Whether the project lists this entity, and says that production has it just so.
    pub(crate) fn is_fixed(&self, uid: &EntityUID) -> bool {
        self.project.assume.fixes(uid) && self.project.store.get(uid).is_some()
    }
}

fn request_env(principal: &EntityType, action: &EntityUID, resource: &EntityType) -> RequestEnv {
    RequestEnv { action: action.clone(), principal: principal.clone(), resource: resource.clone() }
}
