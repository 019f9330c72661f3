//! A project and its sample requests, arranged for searching.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use precedent_base::input::Diagnostic;
use precedent_base::model::{Origin, Sample};
use precedent_cedar::engine::schema::{is_other_action, known_name};
use precedent_cedar::engine::{
    ACTION, ByType, Constraint, PRINCIPAL, Policy, Project, RESOURCE, Request, RequestEnv, Schema,
};
use precedent_cedar::infer::{self, Inferred};
use precedent_cedar::official::{EntityType, EntityUID, Value};
use precedent_proof::{Prover, Query, Solver};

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
    /// Those that `assume` rules out.
    pub(super) ruled_out: Vec<Sample<'a, Request>>,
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
    /// A schema that the project does not use, and that is better than the draft.
    pub(crate) guide: Option<&'a Schema>,
    draft: OnceLock<Option<Schema>>,
    usual_envs: OnceLock<Vec<RequestEnv>>,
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
        Self::with_solver(project, None, samples, &Arc::default())
    }

    /// Finders that share a solver share its answers. Queries may have policies of an `old` version.
    pub(crate) fn with_solver(
        project: &'a Project,
        old: Option<&'a Project>,
        mut samples: Vec<Sample<'a, Request>>,
        solver: &Arc<Solver>,
    ) -> Self {
        // No fixture could hold a request that an integration test lets past the schema.
        samples.retain(|it| project.data_schema().is_none_or(|schema| it.request.fits(schema)));
        let ruled_out = samples.extract_if(.., |it| !project.assume.allow(it.request)).collect();
        let schema = project.schema.as_deref();
        let mut entities = Cow::Borrowed(project.store.by_type());
        if let Some(enums) = schema.map(Schema::enums).filter(|enums| !enums.is_empty()) {
            entities.to_mut().extend(enums.clone());
        }
        let facts = project.assume.facts.iter().map(|fact| &fact.test);
        let tested = samples.iter().map(|it| it.request.request_env()).collect();
        let mut finder = Self {
            project,
            prover: Prover::new(project, old, solver, tested),
            schema,
            samples,
            ruled_out,
            tests: BTreeMap::new(),
            contexts: BTreeMap::new(),
            entities,
            regrouped: Vec::new(),
            constants: ordinary::constants(project.policies.all.iter().chain(facts)),
            flaws: OnceLock::new(),
            guide: None,
            draft: OnceLock::new(),
            usual_envs: OnceLock::new(),
        };
        for (index, Sample { request, .. }) in finder.samples.iter().enumerate() {
            finder.tests.entry(request.request_env()).or_default().push(index);
            let action = &request.scope[ACTION];
            let groups: BTreeSet<_> =
                request.store.ancestors(action).into_iter().cloned().collect();
            if groups != project.groups(action) {
                finder.regrouped.push(index);
            }
            let contexts = finder.contexts.entry(EntityUID::clone(action)).or_default();
            if contexts.len() < MOST_CONTEXTS
                && contexts.iter().all(|it| finder.samples[*it].request.context != request.context)
            {
                contexts.push(index);
            }
        }
        finder
    }

    pub(super) fn entities_of(&self, name: &EntityType) -> &[EntityUID] {
        self.entities.get(name).map_or(&[], Vec::as_slice)
    }

    /// What made-up requests should look like: the schema, or else the inferred draft.
    pub(crate) fn shapes(&self) -> Option<&Schema> {
        let infer = || {
            let tests: Vec<&Request> = self.samples.iter().map(|it| it.request).collect();
            Inferred::new(self.project, &tests).schema().ok()
        };
        self.schema.or(self.guide).or_else(|| self.draft.get_or_init(infer).as_ref())
    }

    /// The request environments in which to make requests. Without a schema they are the draft's,
    /// one more action, and what else the scopes in `focus` ask for.
    pub(crate) fn request_envs(&self, focus: &[&Policy]) -> Cow<'_, [RequestEnv]> {
        if self.schema.is_some() {
            return Cow::Borrowed(self.prover.envs());
        }
        let mut envs = self.usual_envs.get_or_init(|| self.list_usual_envs()).clone();
        let mut seen: HashSet<RequestEnv> = envs.iter().cloned().collect();
        for policy in focus {
            let [principal, action, resource] = &*policy.reach;
            let in_conditions = policy.reads().literals.iter().filter(|uid| uid.is_action());
            let mut like: Vec<RequestEnv> = envs.clone();
            like.retain(|env| action.admits(&self.project.lineage(&env.action)));
            // A policy of an old version, or a claim, may name what the draft lacks.
            for action in action.targets.iter().flatten().chain(in_conditions) {
                let is_new = envs.iter().all(|env| env.action != *action);
                if is_new && !self.project.store.all.iter().any(|it| it.is_child_of(action)) {
                    like.push(envs[0].with_action(action));
                }
            }
            let is_known =
                |env: &&RequestEnv| seen.contains(env) && self.project.may_apply(env)(policy);
            let known: HashSet<EntityUID> =
                like.iter().filter(is_known).map(|it| it.action.clone()).collect();
            for env in like.into_iter().filter(|env| !known.contains(&env.action)) {
                let principal = fitting(principal, env.principal);
                let resource = fitting(resource, env.resource);
                let env = RequestEnv { action: env.action, principal, resource };
                if envs.len() < MOST_GUESSED && seen.insert(env.clone()) {
                    envs.push(env);
                }
            }
        }
        Cow::Owned(envs)
    }

    /// At least one. Those of the tests come first.
    fn list_usual_envs(&self) -> Vec<RequestEnv> {
        let mut envs: Vec<RequestEnv> = self.tests.keys().cloned().collect();
        let drafted = self.shapes().map(Schema::envs).unwrap_or_default();
        let untested = drafted.iter().filter(|env| !self.tests.contains_key(env));
        envs.extend(untested.take(MOST_GUESSED).cloned());
        let mut named: BTreeSet<EntityUID> =
            self.prover.envs().iter().map(|it| it.action.clone()).collect();
        named.retain(|action| !is_other_action(action));
        let action = infer::unnamed_action(&named);
        let mut types: BTreeSet<_> =
            envs.iter().map(|it| (it.principal.clone(), it.resource.clone())).collect();
        if types.is_empty() {
            types.insert((known_name("User"), known_name("Resource")));
        }
        envs.retain(|env| named.contains(&env.action) || self.guide.is_some());
        for (principal, resource) in &types {
            envs.push(request_env(principal, &action, resource));
        }
        envs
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

/// The type that a scope asks for, or else `usual`.
fn fitting(scope: &Constraint, usual: EntityType) -> EntityType {
    let named = scope.targets.iter().flatten().filter(|_| scope.exact).map(EntityUID::entity_type);
    scope.entity_type.iter().chain(named).next().cloned().unwrap_or(usual)
}
