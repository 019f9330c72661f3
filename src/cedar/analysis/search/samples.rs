//! Requests made of what the user has: their tests, and every pairing of their entities.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::model::Origin;
use precedent_cedar::engine::{
    EntityData, PRINCIPAL, PatchedStore, Policy, RESOURCE, Record, Request, RequestEnv, example,
    store,
};
use precedent_cedar::official::{EntityType, EntityUID};

use super::finder::{Finder, Found, Start};

impl Finder<'_> {
    pub(crate) fn tests(
        &self,
        env: &RequestEnv,
    ) -> impl Iterator<Item = (usize, &Request)> + use<'_> {
        self.tests
            .get(env)
            .into_iter()
            .flatten()
            .map(|index| (*index, self.samples[*index].request))
    }

    pub(crate) fn found_in_test(&self, test: usize) -> Found {
        Found {
            request: self.samples[test].request.clone(),
            origin: Origin::Test,
            start: Start::Test(test),
        }
    }

    /// At most `most` pairs of entities that meet the scope of a policy in `focus`, or any pairs
    /// if that is empty, in contexts from the tests.
    pub(crate) fn pairs(
        &self,
        focus: &[&Policy],
        env: &RequestEnv,
        most: usize,
    ) -> impl Iterator<Item = Found> + use<'_> {
        let contexts = self.contexts(env);
        let room = most.div_ceil(contexts.len());
        let mut principals = self.candidates(focus, PRINCIPAL, &env.principal, room);
        let mut resources = self.candidates(focus, RESOURCE, &env.resource, room);
        resources.truncate((room / principals.len().max(1)).max(room.isqrt()));
        principals.truncate(room.div_ceil(resources.len().max(1)));
        // Pairs that links name are added first, since most would fall beyond the limit.
        let mut pairs: Vec<(EntityUID, EntityUID)> = Vec::new();
        if principals.len() * resources.len() >= room {
            pairs.extend(
                focus.iter().filter_map(|policy| self.named_pair(policy, env)).take(room / 2),
            );
        }
        let grid = principals.into_iter().flat_map(move |principal| {
            resources.clone().into_iter().map(move |it| (principal.clone(), it))
        });
        let (store, action) =
            (PatchedStore::new(&self.project.store), Arc::new(env.action.clone()));
        let in_each_context = move |(principal, resource)| {
            let scope = [Arc::new(principal), Arc::clone(&action), Arc::new(resource)];
            let found = |(start, context): &(Start, Arc<Record>)| Found {
                request: Request {
                    scope: scope.clone(),
                    context: Arc::clone(context),
                    store: store.clone(),
                },
                origin: Origin::Entities,
                start: *start,
            };
            contexts.iter().map(found).collect::<Vec<_>>()
        };
        let all = pairs.into_iter().chain(grid).flat_map(in_each_context).take(most);
        all.filter(|found| self.project.assume.allow(&found.request))
    }

    /// How many requests `pairs` would give with no focus and no limit.
    pub(crate) fn pair_count(&self, env: &RequestEnv) -> usize {
        let count = |name| self.entities.get(name).map_or(0, Vec::len);
        count(&env.principal)
            .saturating_mul(count(&env.resource))
            .saturating_mul(self.contexts(env).len())
    }

    fn named_pair(&self, policy: &Policy, env: &RequestEnv) -> Option<(EntityUID, EntityUID)> {
        let named = |part: usize, name: &EntityType| {
            let mut targets = policy.reach[part].targets.iter().flatten();
            targets
                .find(|uid| uid.entity_type() == name && self.project.store.get(uid).is_some())
                .cloned()
        };
        named(PRINCIPAL, &env.principal).zip(named(RESOURCE, &env.resource))
    }

    fn candidates(
        &self,
        focus: &[&Policy],
        part: usize,
        name: &EntityType,
        most: usize,
    ) -> Vec<EntityUID> {
        let store = &self.project.store;
        let existing = self.entities.get(name).map_or(&[][..], Vec::as_slice);
        let is_open =
            focus.is_empty() || focus.iter().any(|policy| policy.reach[part].targets.is_none());
        let targets: HashSet<&EntityUID> =
            focus.iter().flat_map(|policy| policy.reach[part].targets.iter().flatten()).collect();
        let in_scope = |uid: &&EntityUID| {
            is_open
                || targets.contains(uid)
                || store.get(uid).is_some_and(|it| it.ancestors().any(|it| targets.contains(it)))
        };
        // Prefer entities that violate a proof's assumptions, since the proof does not cover them.
        let flawed = self.flaws.get().map(|flaws| &flaws.entities).filter(|it| !it.is_empty());
        let is_flawed = |uid: &&EntityUID| flawed.is_some_and(|it| it.contains(*uid));
        let first = flawed.map_or(&[][..], |_| existing).iter().filter(is_flawed);
        let ordered = first.chain(existing.iter().filter(|uid| !is_flawed(uid)));
        let mut found: Vec<EntityUID> = ordered.filter(in_scope).take(most).cloned().collect();
        if self.needs_no_data(name) {
            let absent: BTreeSet<&EntityUID> = targets
                .iter()
                .copied()
                .filter(|uid| uid.entity_type() == name && !self.exists(uid))
                .collect();
            found.extend(absent.into_iter().take(most).cloned());
            if existing.is_empty() && is_open {
                found.push(example::entity(name, &self.entities));
            }
        }
        found
    }

    fn exists(&self, uid: &EntityUID) -> bool {
        self.project.store.get(uid).is_some() || self.is_enumerated(uid.entity_type())
    }

    pub(super) fn is_enumerated(&self, name: &EntityType) -> bool {
        self.schema.is_some_and(|schema| schema.enums().contains_key(name))
    }

    /// Whether entities of this type have no data, so that they need not be in the store.
    pub(super) fn needs_no_data(&self, name: &EntityType) -> bool {
        let declared = self.shapes().and_then(|schema| schema.entity_type(name));
        declared.is_none_or(|it| it.attributes().keys().next().is_none() && it.tag_type().is_none())
    }

    /// At least one.
    pub(crate) fn contexts(&self, env: &RequestEnv) -> Vec<(Start, Arc<Record>)> {
        let declared = self.shapes().and_then(|schema| schema.context(&env.action));
        // The context of another action will do if the schema gives both the same.
        let is_alike = |action: &EntityUID| {
            declared.is_none() || self.shapes().and_then(|it| it.context(action)) == declared
        };
        let alike = || {
            self.contexts
                .iter()
                .filter(|(action, _)| is_alike(action))
                .map(|(_, tests)| tests)
                .min()
        };
        match self.contexts.get(&env.action).or_else(alike) {
            Some(tests) => tests
                .iter()
                .map(|test| {
                    (Start::ContextOf(*test), Arc::clone(&self.samples[*test].request.context))
                })
                .collect(),
            None => vec![(
                Start::Entities,
                Arc::new(
                    declared.map(|it| example::record(it, &self.entities)).unwrap_or_default(),
                ),
            )],
        }
    }

    /// Adds ordinary entities for those of `uids` that a request lacks, and for all that they refer to.
    pub(super) fn make_up(&self, request: &mut Request, mut uids: Vec<EntityUID>) {
        while let Some(uid) = uids.pop() {
            let declared = self.shapes().and_then(|schema| schema.entity_type(uid.entity_type()));
            let Some(declared) = declared else { continue };
            if request.store.get(&uid).is_some() || self.needs_no_data(uid.entity_type()) {
                continue;
            }
            let attrs = example::record(declared.attributes(), &self.entities);
            let mut inside = Vec::new();
            for value in attrs.values() {
                store::readable_uids(value, &mut inside);
            }
            uids.extend(inside.into_iter().cloned());
            request.store.set(&uid, EntityData { attrs, ..EntityData::default() });
        }
    }

    /// A request of this type, on made-up entities where the project has none.
    pub(crate) fn plain_request(&self, env: &RequestEnv) -> Found {
        let (start, context) = self.contexts(env).swap_remove(0);
        let [principal, resource] =
            [&env.principal, &env.resource].map(|name| example::entity(name, &self.entities));
        let mut missing = vec![&principal, &resource];
        if start == Start::Entities {
            context.values().for_each(|value| store::readable_uids(value, &mut missing));
        }
        let missing = missing.into_iter().cloned().collect();
        let scope = [principal, env.action.clone(), resource].map(Arc::new);
        let mut request = Request { scope, context, store: PatchedStore::new(&self.project.store) };
        self.make_up(&mut request, missing);
        Found { request, origin: Origin::Search, start }
    }
}
