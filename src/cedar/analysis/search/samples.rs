//! Requests made of what the user has: their tests, and every pairing of their entities.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::{Finder, Found, Question, ordinary};
use crate::cedar::engine::project::Project;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::{RequestType, Schema};
use crate::cedar::engine::scope::{ACTION, PRINCIPAL, RESOURCE};
use crate::cedar::engine::store::{PatchedStore, Record};
use crate::cedar::official::{Eid, EntityType, EntityUID, Value};
use crate::model::{Origin, Sample};

/// Distinct contexts kept for each action.
const MOST_CONTEXTS: usize = 3;

pub(crate) struct Samples {
    declared: Vec<RequestType>,
    tests: BTreeMap<RequestType, Vec<usize>>,
    /// The entities that exist, in the order written.
    pub(super) entities: BTreeMap<EntityType, Vec<EntityUID>>,
    /// For each action, tests with different contexts.
    contexts: HashMap<EntityUID, Vec<(usize, Arc<Record>)>>,
    /// The values that the policies spell out, and their neighbours.
    pub(super) constants: Vec<Value>,
}

impl Samples {
    pub(super) fn new(project: &Project, tests: &[Sample<'_, Request>]) -> Self {
        let schema = project.schema.as_deref();
        let mut samples = Self {
            declared: schema.map(Schema::request_types).unwrap_or_default(),
            tests: BTreeMap::new(),
            entities: BTreeMap::new(),
            contexts: HashMap::default(),
            constants: ordinary::constants(project.policies.all.iter()),
        };
        for (case, Sample { request: query, .. }) in tests.iter().enumerate() {
            // No fixture could hold a request that an integration test lets past the schema.
            if project.data_schema().is_some_and(|schema| !query.fits(schema)) {
                continue;
            }
            samples.tests.entry(request_type(query)).or_default().push(case);
            let contexts =
                samples.contexts.entry(EntityUID::clone(&query.scope[ACTION])).or_default();
            if contexts.len() < MOST_CONTEXTS
                && contexts.iter().all(|(_, known)| *known != query.context)
            {
                contexts.push((case, Arc::clone(&query.context)));
            }
        }
        for entity in &project.store.all {
            samples
                .entities
                .entry(entity.uid().entity_type().clone())
                .or_default()
                .push(entity.uid().clone());
        }
        samples.entities.extend(schema.into_iter().flat_map(|schema| schema.enums().clone()));
        samples
    }

    /// Those of the schema and the tests. Without a schema, also all that the policies suggest.
    pub(super) fn request_types(
        &self,
        schema: Option<&Schema>,
        question: &Question<'_>,
    ) -> Vec<RequestType> {
        const MOST_GUESSED: usize = 2_000;
        let mut kinds: BTreeSet<RequestType> =
            self.declared.iter().chain(self.tests.keys()).cloned().collect();
        if schema.is_some() {
            return kinds.into_iter().collect();
        }
        let named = |part: usize| {
            question
                .focus
                .iter()
                .filter_map(move |policy| policy.scope[part].targets.as_ref())
                .flatten()
        };
        let types = |part: usize, of: fn(&RequestType) -> &EntityType| {
            let tested = self.tests.keys().map(of);
            let stored =
                self.entities.keys().filter(|name| self.tests.is_empty() && !name.is_action());
            let required =
                question.focus.iter().filter_map(|policy| policy.scope[part].entity_type.as_ref());
            tested
                .chain(stored)
                .chain(required)
                .chain(named(part).map(EntityUID::entity_type))
                .collect::<BTreeSet<_>>()
        };
        let stored_actions = self.entities.values().flatten().filter(|uid| uid.is_action());
        let in_scopes = question
            .policies()
            .filter_map(|policy| policy.scope[ACTION].targets.as_ref())
            .flatten();
        let mut actions: BTreeSet<EntityUID> = self
            .tests
            .keys()
            .map(|kind| &kind.action)
            .chain(stored_actions)
            .chain(in_scopes)
            .cloned()
            .collect();
        actions.extend("Action::\"another\"".parse::<EntityUID>());
        let (principals, resources) =
            (types(PRINCIPAL, |kind| &kind.principal), types(RESOURCE, |kind| &kind.resource));
        let pairs: Vec<_> = principals
            .iter()
            .flat_map(|principal| resources.iter().map(move |resource| (*principal, *resource)))
            .collect();
        let guessed = pairs.iter().flat_map(|(principal, resource)| {
            actions.iter().map(|action| RequestType {
                action: action.clone(),
                principal: (*principal).clone(),
                resource: (*resource).clone(),
            })
        });
        kinds.extend(guessed.take(MOST_GUESSED));
        kinds.into_iter().collect()
    }
}

pub(super) fn request_type(query: &Request) -> RequestType {
    let [principal, action, resource] = &query.scope;
    RequestType {
        action: EntityUID::clone(action),
        principal: principal.entity_type().clone(),
        resource: resource.entity_type().clone(),
    }
}

impl<'s> Finder<'s> {
    pub(super) fn tests(&self, kind: &RequestType) -> impl Iterator<Item = Found> + use<'s, '_> {
        let found = move |case: &usize| {
            Some(Found {
                query: self.tests[*case].request.clone(),
                origin: Origin::Test,
                test: Some(*case),
                is_from_test: true,
                base: None,
            })
        };
        self.samples.tests.get(kind).into_iter().flatten().filter_map(found)
    }

    /// Pairs of the user's entities that meet the scope of a policy in focus, in contexts from their tests.
    pub(super) fn combinations(
        &self,
        question: &Question<'_>,
        kind: &RequestType,
        most: usize,
    ) -> impl Iterator<Item = Found> + use<> {
        let store = PatchedStore::new(&self.project.store);
        let [principals, mut resources] =
            [(PRINCIPAL, &kind.principal), (RESOURCE, &kind.resource)]
                .map(|(part, name)| self.candidates(question, part, name));
        let contexts = self.contexts(&kind.action);
        resources.truncate((most / contexts.len() / principals.len().max(1)).max(most.isqrt() / 2));
        let action = Arc::new(kind.action.clone());
        let count = principals.len() * resources.len() * contexts.len();
        (0..count.min(most)).map(move |index| {
            let (pair, (test, context)) =
                (index / contexts.len(), contexts[index % contexts.len()].clone());
            let scope =
                [&principals[pair / resources.len()], &action, &resources[pair % resources.len()]]
                    .map(Arc::clone);
            Found {
                query: Request { scope, context, store: store.clone() },
                origin: Origin::Entities,
                is_from_test: false,
                test,
                base: None,
            }
        })
    }

    fn candidates(
        &self,
        question: &Question<'_>,
        part: usize,
        name: &EntityType,
    ) -> Vec<Arc<EntityUID>> {
        let store = PatchedStore::new(&self.project.store);
        let existing = self.samples.entities.get(name).map_or(&[][..], Vec::as_slice);
        // An entity that is not in the store is only realistic if there is nothing to know about it.
        let may_be_absent = self
            .schema
            .and_then(|it| it.entity_type(name))
            .is_none_or(|it| it.attributes().keys().next().is_none());
        let named = question
            .focus
            .iter()
            .filter_map(|policy| policy.scope[part].targets.as_ref())
            .flatten();
        let named: BTreeSet<&EntityUID> = named
            .filter(|uid| may_be_absent && uid.entity_type() == name && !existing.contains(uid))
            .collect();
        let invented = (may_be_absent && existing.is_empty())
            .then(|| EntityUID::from_components(name.clone(), Eid::new("example"), None));
        let in_scope = |uid: &&EntityUID| {
            let lineage = [vec![*uid], store.ancestors(uid)].concat();
            question.focus.is_empty()
                || question.focus.iter().any(|policy| policy.scope[part].admits(&lineage))
        };
        existing
            .iter()
            .chain(named)
            .chain(&invented)
            .filter(in_scope)
            .cloned()
            .map(Arc::new)
            .collect()
    }

    /// At least one.
    fn contexts(&self, action: &EntityUID) -> Vec<(Option<usize>, Arc<Record>)> {
        let declared = self.schema.and_then(|schema| schema.context(action));
        let own = self.samples.contexts.get(action);
        let borrowed = || {
            self.samples
                .contexts
                .values()
                .filter(|_| declared.is_none())
                .min_by_key(|contexts| contexts.first().map(|it| it.0))
        };
        match own.or_else(borrowed) {
            Some(contexts) => {
                contexts.iter().map(|(case, context)| (Some(*case), Arc::clone(context))).collect()
            }
            None => vec![(
                None,
                Arc::new(
                    declared
                        .map(|it| ordinary::record(it, &self.samples.entities))
                        .unwrap_or_default(),
                ),
            )],
        }
    }
}
