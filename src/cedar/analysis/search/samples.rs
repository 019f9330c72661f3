//! Requests made of what the user has: their tests, and every pairing of their entities.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::model::Origin;
use precedent_cedar::engine::{
    EntityData, PRINCIPAL, PatchedStore, Policy, RESOURCE, Record, Request, RequestEnv, example,
};
use precedent_cedar::official::{EntityType, EntityUID};

use super::finder::{Finder, Found, Start};
use super::location::readable_uids;

impl Finder<'_> {
    pub(crate) fn tests(
        &self,
        env: &RequestEnv,
    ) -> impl Iterator<Item = (usize, &Request)> + use<'_> {
        let tests = self.tests.get(env).into_iter().flatten();
        tests.map(|index| (*index, self.samples[*index].request))
    }

    pub(crate) fn found_in_test(&self, test: usize) -> Found {
        let request = self.samples[test].request.clone();
        Found { request, origin: Origin::Test, start: Start::Test(test) }
    }

    /// A request on the project's own entities, in one of the [`Self::contexts`].
    pub(crate) fn found_in_entities(
        &self,
        scope: [Arc<EntityUID>; 3],
        (start, context): &(Start, Arc<Record>),
    ) -> Found {
        let store = PatchedStore::new(&self.project.store);
        let request = Request { scope, context: Arc::clone(context), store };
        Found { request, origin: Origin::Entities, start: *start }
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
            let named = focus.iter().filter_map(|policy| self.named_pair(policy, env));
            pairs.extend(named.take(room / 2));
        }
        let grid = principals.into_iter().flat_map(move |principal| {
            resources.clone().into_iter().map(move |it| (principal.clone(), it))
        });
        let action = Arc::new(env.action.clone());
        let in_each_context = move |(principal, resource)| {
            let scope = [Arc::new(principal), Arc::clone(&action), Arc::new(resource)];
            contexts.iter().map(|it| self.found_in_entities(scope.clone(), it)).collect::<Vec<_>>()
        };
        let all = pairs.into_iter().chain(grid).flat_map(in_each_context).take(most);
        all.filter(|found| self.project.assume.allow(&found.request))
    }

    /// How many requests `pairs` would give with no focus and no limit.
    pub(crate) fn pair_count(&self, env: &RequestEnv) -> usize {
        let [principals, resources] =
            [&env.principal, &env.resource].map(|name| self.entities_of(name).len());
        principals.saturating_mul(resources).saturating_mul(self.contexts(env).len())
    }

    fn named_pair(&self, policy: &Policy, env: &RequestEnv) -> Option<(EntityUID, EntityUID)> {
        let named = |part: usize, name: &EntityType| {
            let targets = policy.reach[part].targets.iter().flatten();
            let mut of_type = targets.filter(|uid| uid.entity_type() == name);
            of_type.find(|uid| self.project.store.get(uid).is_some()).cloned()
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
        let (store, existing) = (&self.project.store, self.entities_of(name));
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
        let flawed = Some(&self.flaws().entities).filter(|it| !it.is_empty());
        let is_flawed = |uid: &&EntityUID| flawed.is_some_and(|it| it.contains(*uid));
        let first = flawed.map_or(&[][..], |_| existing).iter().filter(is_flawed);
        let ordered = first.chain(existing.iter().filter(|uid| !is_flawed(uid)));
        let mut found: Vec<EntityUID> = ordered.filter(in_scope).take(most).cloned().collect();
        if self.needs_no_data(name) {
            if !self.is_enumerated(name) {
                let is_absent =
                    |uid: &&EntityUID| uid.entity_type() == name && store.get(uid).is_none();
                let absent: BTreeSet<_> = targets.iter().copied().filter(is_absent).collect();
                found.extend(absent.into_iter().take(most).cloned());
            }
            if existing.is_empty() && is_open {
                found.push(example::entity(name, &self.entities));
            }
        }
        found
    }

    pub(super) fn is_enumerated(&self, name: &EntityType) -> bool {
        self.schema.is_some_and(|schema| schema.enums().contains_key(name))
    }

    /// Whether entities of this type have no data, so that they need not be in the store.
    pub(super) fn needs_no_data(&self, name: &EntityType) -> bool {
        let declared = self.shapes().and_then(|schema| schema.entity_type(name));
        declared.is_none_or(|it| it.attributes().keys().next().is_none() && it.tag_type().is_none())
    }

    /// The contexts in which to try pairs of entities. There is at least one.
    pub(crate) fn contexts(&self, env: &RequestEnv) -> Vec<(Start, Arc<Record>)> {
        let declared = self.shapes().and_then(|schema| schema.context(&env.action));
        // The context of another action will do if the schema gives both the same.
        let is_alike = |action: &EntityUID| {
            declared.is_none() || self.shapes().and_then(|it| it.context(action)) == declared
        };
        let alike = self.contexts.iter().filter(|(action, _)| is_alike(action)).map(|it| it.1);
        let Some(tests) = self.contexts.get(&env.action).or_else(|| alike.min()) else {
            let made_up = declared.map(|it| example::record(it, &self.entities));
            return vec![(Start::Entities, Arc::new(made_up.unwrap_or_default()))];
        };
        let context_of = |test: usize| Arc::clone(&self.samples[test].request.context);
        tests.iter().map(|test| (Start::ContextOf(*test), context_of(*test))).collect()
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
            uids.extend(readable_uids(attrs.values()).into_iter().cloned());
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
            missing.extend(readable_uids(context.values()));
        }
        let missing = missing.into_iter().cloned().collect();
        let scope = [principal, env.action.clone(), resource].map(Arc::new);
        let mut request = Request { scope, context, store: PatchedStore::new(&self.project.store) };
        self.make_up(&mut request, missing);
        Found { request, origin: Origin::Search, start }
    }
}
