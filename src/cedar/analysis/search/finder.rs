//! A project and its sample requests, arranged for searching.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use precedent_base::input::Diagnostic;
use precedent_base::model::{Origin, Sample};
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::request::Request;
use precedent_cedar::engine::schema::{RequestEnv, Schema};
use precedent_cedar::engine::scope::{ACTION, PRINCIPAL, RESOURCE};
use precedent_cedar::engine::store::ByType;
use precedent_cedar::official::{EntityType, EntityUID, Value};
use precedent_proof::Query;
use precedent_proof::{Prover, Solver};

use super::ordinary;

/// Distinct contexts kept for each action.
const MOST_CONTEXTS: usize = 8;
/// Request environments made up where no schema lists them.
const MOST_GUESSED: usize = 2_000;

/// Searches one project for requests. The files beside this one each add a way to search.
#[derive(Debug)]
pub(crate) struct Finder<'a> {
    pub(crate) project: &'a Project,
    pub(crate) prover: Prover<'a>,
    pub(crate) schema: Option<&'a Schema>,
    /// Only those that production could see.
    pub(crate) samples: Vec<Sample<'a, Request>>,
    /// Indexes into `samples`.
    pub(super) tests: BTreeMap<RequestEnv, Vec<usize>>,
    /// For each action, tests with different contexts.
    pub(super) contexts: BTreeMap<EntityUID, Vec<usize>>,
    /// The entities that exist, and the values of enumerated types.
    pub(crate) entities: Cow<'a, ByType>,
    /// The tests that put their action in other groups than the project does.
    pub(super) regrouped: Vec<usize>,
    /// The values that the policies spell out, and their neighbours.
    pub(crate) constants: Vec<Value>,
    pub(super) flaws: OnceLock<Flaws>,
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

/// Where the user's data breaks what a proof assumes.
#[derive(Debug, Default)]
pub(crate) struct Flaws {
    /// The first entity that is referred to and missing, in words.
    pub(super) missing: Option<String>,
    /// The first entity or test that breaks the schema, in words.
    pub(super) violation: Option<String>,
    /// The entities that have either flaw.
    pub(super) entities: HashSet<EntityUID>,
    /// The types of the members and their parents, among the entities that break the schema.
    pub(super) memberships: HashSet<(EntityType, EntityType)>,
    /// For each assumed fact, a pair of the entities that breaks it, in words.
    pub(super) broken_facts: Vec<Option<String>>,
}

impl Flaws {
    pub(crate) fn exist(&self) -> bool {
        self.missing.is_some() || self.has_violation()
    }

    pub(crate) fn has_violation(&self) -> bool {
        self.violation.is_some()
    }
}

impl<'a> Finder<'a> {
    pub(crate) fn new(project: &'a Project, samples: Vec<Sample<'a, Request>>) -> Self {
        Self::with_solver(project, samples, &Arc::default())
    }

    /// Finders that share a solver share its answers.
    pub(crate) fn with_solver(
        project: &'a Project,
        mut samples: Vec<Sample<'a, Request>>,
        solver: &Arc<Solver>,
    ) -> Self {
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
        let tested = samples.iter().map(|it| it.request.request_env()).collect();
        let mut finder = Self {
            project,
            prover: Prover::new(project, solver, tested),
            schema,
            samples,
            tests: BTreeMap::new(),
            contexts: BTreeMap::new(),
            entities,
            regrouped: Vec::new(),
            constants: ordinary::constants(project.policies.all.iter().chain(facts)),
            flaws: OnceLock::new(),
        };
        for (index, Sample { request, .. }) in finder.samples.iter().enumerate() {
            finder.tests.entry(request.request_env()).or_default().push(index);
            let action = &request.scope[ACTION];
            if request.store.ancestors(action).into_iter().cloned().collect::<BTreeSet<_>>()
                != project.groups(action)
            {
                finder.regrouped.push(index);
            }
            let contexts =
                finder.contexts.entry(EntityUID::clone(&request.scope[ACTION])).or_default();
            if contexts.len() < MOST_CONTEXTS
                && contexts.iter().all(|it| finder.samples[*it].request.context != request.context)
            {
                contexts.push(index);
            }
        }

        finder
    }

    /// The request environments to search. Without a schema they are guesses, which `focus` helps to make.
    pub(crate) fn request_envs(&self, focus: &[&Policy]) -> Cow<'_, [RequestEnv]> {
        if self.schema.is_some() {
            return Cow::Borrowed(self.prover.envs());
        }
        let policies = || focus.iter().copied().chain(&self.project.policies.all);
        let tested = self.tests.keys().map(|env| &env.action);
        let named = policies().filter_map(|policy| policy.reach[ACTION].targets.as_ref()).flatten();
        let mut actions: BTreeSet<EntityUID> =
            tested.chain(self.project.store.actions()).chain(named).cloned().collect();
        let in_conditions = focus.iter().flat_map(|policy| &policy.reads().literals);
        actions.extend(in_conditions.filter(|uid| uid.is_action()).cloned());
        let mut envs = self.prover.envs().to_vec();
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

    /// Request environments that a schema leaves out, and that the user's entities could make all the
    /// same because it does not bind requests. No proof covers them, so they are only searched.
    pub(crate) fn undeclared_envs(&self, focus: &[&Policy]) -> Vec<RequestEnv> {
        let (Some(schema), None) = (self.schema, self.project.data_schema()) else {
            return Vec::new();
        };
        let declared = self.prover.envs();
        let is_unused = |name: &EntityType| {
            let mut members = schema.declared().entity_type_names();
            declared.iter().all(|env| env.principal != *name && env.resource != *name)
                && !members.any(|member| schema.may_be_in(member, name))
        };
        let is_asked_for = |name: &EntityType, part: usize| {
            focus.iter().map(|policy| &policy.reach[part]).any(|it| {
                it.entity_type.as_ref() == Some(name) || it.exact && it.admits_type(name, None)
            })
        };
        let mut envs = BTreeSet::new();
        for name in self.entities.keys().filter(|name| !name.is_action()) {
            let is_unused = is_unused(name);
            if is_unused || is_asked_for(name, PRINCIPAL) {
                envs.extend(declared.iter().map(|it| request_env(name, &it.action, &it.resource)));
            }
            if is_unused || is_asked_for(name, RESOURCE) {
                envs.extend(declared.iter().map(|it| request_env(&it.principal, &it.action, name)));
            }
        }
        for env in declared {
            envs.remove(env);
        }
        envs.into_iter().take(MOST_GUESSED).collect()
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

    /// Fails, saying what is missing, if the solver cannot be used on this project.
    pub(crate) fn can_prove(&self) -> Result<(), Diagnostic> {
        self.prover.can_prove()
    }

    /// Whether a request that we made meets a query, and is one that production could see.
    pub(crate) fn accepts(&self, query: &Query<'_>, request: &Request) -> bool {
        query.holds(request) && self.project.assume.allow(request)
    }
}

fn request_env(principal: &EntityType, action: &EntityUID, resource: &EntityType) -> RequestEnv {
    RequestEnv { action: action.clone(), principal: principal.clone(), resource: resource.clone() }
}
