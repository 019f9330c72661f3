//! A request together with the entities that it is decided on.

use std::sync::Arc;

use super::policy::Policy;
use super::schema::Schema;
use super::scope::Lineages;
use super::store::{self, PatchedStore, Record};
use crate::cedar::official::{
    CedarRequest, Context, EntityUID, EntityUIDEntry, Evaluator, Extensions, RequestSchema,
};
use crate::model::RequestNames;

/// A request, and the entities that it is decided on.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// The principal, the action and the resource.
    pub(crate) scope: [Arc<EntityUID>; 3],
    pub(crate) context: Arc<Record>,
    pub(crate) store: PatchedStore,
}

impl Request {
    pub(crate) fn fits(&self, schema: &Schema) -> bool {
        schema.declared().validate_request(&self.official(), Extensions::all_available()).is_ok()
    }

    pub(crate) fn official(&self) -> CedarRequest {
        let [principal, action, resource] =
            self.scope.clone().map(|euid| EntityUIDEntry::Known { euid, loc: None });
        CedarRequest::new_unchecked(
            principal,
            action,
            resource,
            Some(Context::Value(Arc::clone(&self.context))),
        )
    }

    pub(crate) fn names(&self) -> RequestNames {
        let [principal, action, resource] = self.scope.each_ref().map(ToString::to_string);
        RequestNames { principal, action, resource }
    }

    pub(crate) fn lineages(&self) -> Lineages<'_> {
        self.scope.each_ref().map(|uid| {
            let mut lineage = self.store.ancestors(uid);
            lineage.insert(0, uid);
            lineage
        })
    }

    /// Lends the official evaluator, good for these policies and any part of them.
    ///
    /// The engine wants a whole store, and copying one for each test with a patch would cost far
    /// more than deciding. Such a test gets only the entities that the policies can reach.
    pub(crate) fn evaluate<T>(
        &self,
        policies: &[&Policy],
        with: impl FnOnce(&Evaluator<'_>) -> T,
    ) -> T {
        let lend = |entities| {
            with(&Evaluator::new(self.official(), entities, Extensions::all_available()))
        };
        if self.store.changes.is_empty() {
            return lend(&self.store.base.entities);
        }
        let mut roots: Vec<&EntityUID> = self.scope.iter().map(|uid| &**uid).collect();
        self.context.values().for_each(|value| store::readable_uids(value, &mut roots));
        roots.extend(policies.iter().flat_map(|policy| &policy.reads().literals));
        let slice = self
            .store
            .slice(roots, policies.iter().map(|policy| policy.reads().depth).max().unwrap_or(0));
        lend(&slice)
    }
}
