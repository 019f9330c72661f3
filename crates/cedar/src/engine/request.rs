//! A request together with the entities that it is decided on.

use std::sync::Arc;

use foldhash::HashMap;
use precedent_base::model::{RequestNames, Truth};

use super::policy::Policy;
use super::schema::{RequestEnv, Schema};
use super::scope::Lineages;
use super::store::{self, EntityData, PatchedStore, Record};
use crate::official::{
    CedarRequest, Context, Entities, EntityUID, EntityUIDEntry, Evaluator, Extensions,
    RequestSchema,
};

/// A request, and the entities that it is decided on.
#[derive(Clone, Debug)]
pub struct Request {
    /// The principal, the action and the resource.
    pub scope: [Arc<EntityUID>; 3],
    pub context: Arc<Record>,
    pub store: PatchedStore,
}

impl Request {
    pub fn fits(&self, schema: &Schema) -> bool {
        schema.declared().validate_request(&self.official(), Extensions::all_available()).is_ok()
    }

    /// A request of Cedar's, with its entities apart from the actions. `None` if a part is unknown.
    pub fn from_official(request: &CedarRequest, entities: &Entities) -> Option<Self> {
        let Context::Value(context) = request.context()? else { return None };
        let parts = [request.principal(), request.action(), request.resource()];
        let [principal, action, resource] = parts.map(|it| it.uid().cloned().map(Arc::new));
        let mut store = PatchedStore::default();
        for entity in entities.iter().filter(|it| !it.uid().is_action()) {
            let mut parents: Vec<_> = entity.ancestors().cloned().collect();
            parents.sort();
            store.set(entity.uid(), EntityData { parents, ..EntityData::of(entity) });
        }
        Some(Self { scope: [principal?, action?, resource?], context: Arc::clone(context), store })
    }

    pub fn official(&self) -> CedarRequest {
        let [principal, action, resource] =
            self.scope.clone().map(|euid| EntityUIDEntry::Known { euid, loc: None });
        CedarRequest::new_unchecked(
            principal,
            action,
            resource,
            Some(Context::Value(Arc::clone(&self.context))),
        )
    }

    pub fn request_env(&self) -> RequestEnv {
        let [principal, action, resource] = &self.scope;
        RequestEnv {
            action: EntityUID::clone(action),
            principal: principal.entity_type().clone(),
            resource: resource.entity_type().clone(),
        }
    }

    /// The result of one policy by itself.
    pub fn result(&self, policy: &Policy) -> Truth {
        self.evaluate(&[policy], |evaluator| policy.evaluate(evaluator))
    }

    /// Those of some policies whose scope it meets, and that have this result.
    pub fn with_result<'p>(&self, policies: &[&'p Policy], result: Truth) -> Vec<&'p Policy> {
        let lineages = self.lineages();
        let admitted: Vec<_> = policies.iter().copied().filter(|it| it.admits(&lineages)).collect();
        if admitted.is_empty() {
            return admitted;
        }
        self.evaluate(&admitted, |evaluator| {
            admitted.iter().copied().filter(|it| it.evaluate(evaluator) == result).collect()
        })
    }

    /// This request with only the entities that the policies can reach, each mapped by `change`.
    /// Those that map to `None` are left out.
    pub fn rebuilt(
        &self,
        policies: &[&Policy],
        change: impl Fn(&EntityUID, EntityData) -> Option<EntityData>,
    ) -> Self {
        let mut pending: Vec<(EntityUID, usize)> = Vec::new();
        let depth = policies.iter().map(|policy| policy.reads().depth).max().unwrap_or(0);
        pending.extend(self.roots(policies).into_iter().map(|uid| (uid.clone(), depth)));
        let mut store = PatchedStore::default();
        // For each entity, how many more reads could follow from it.
        let mut reached: HashMap<EntityUID, usize> = HashMap::default();
        while let Some((uid, reads)) = pending.pop() {
            if reached.get(&uid).is_some_and(|earlier| *earlier >= reads) {
                continue;
            }
            reached.insert(uid.clone(), reads);
            let listed = self.store.get(&uid).map(|entity| EntityData::of(entity));
            let Some(data) = listed.and_then(|data| change(&uid, data)) else { continue };
            pending.extend(data.parents.iter().map(|parent| (parent.clone(), 0)));
            if reads > 0 {
                let mut inside = Vec::new();
                for value in data.attrs.values().chain(data.tags.values()) {
                    store::readable_uids(value, &mut inside);
                }
                pending.extend(inside.into_iter().map(|uid| (uid.clone(), reads - 1)));
            }
            store.set(&uid, data);
        }
        Self { store, ..self.clone() }
    }

    /// The entities from which the policies' expressions start.
    pub fn roots<'a>(&'a self, policies: &[&'a Policy]) -> Vec<&'a EntityUID> {
        let mut roots: Vec<&EntityUID> = self.scope.iter().map(|uid| &**uid).collect();
        for value in self.context.values() {
            store::readable_uids(value, &mut roots);
        }
        roots.extend(policies.iter().flat_map(|policy| &policy.reads().literals));
        roots
    }

    pub fn names(&self) -> RequestNames {
        let [principal, action, resource] = self.scope.each_ref().map(ToString::to_string);
        RequestNames { principal, action, resource }
    }

    pub fn lineages(&self) -> Lineages<'_> {
        self.scope.each_ref().map(|uid| {
            let mut lineage = self.store.ancestors(uid);
            lineage.insert(0, uid);
            lineage
        })
    }

    /// Calls `with` on the official evaluator, set up for these policies and their subexpressions.
    ///
    /// The engine wants a whole store, and copying one for each test with a patch would cost far
    /// more than deciding. Such a test gets only the entities that the policies can reach.
    pub fn evaluate<T>(&self, policies: &[&Policy], with: impl FnOnce(&Evaluator<'_>) -> T) -> T {
        let lend = |entities| {
            with(&Evaluator::new(self.official(), entities, Extensions::all_available()))
        };
        if let Some(whole) = &self.store.base.whole
            && self.store.changes.is_empty()
        {
            return lend(whole);
        }
        let depth = policies.iter().map(|policy| policy.reads().depth).max().unwrap_or(0);
        lend(&self.store.slice(self.roots(policies), depth))
    }
}
