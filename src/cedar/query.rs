//! A request together with the entities that it is decided on.

use std::sync::Arc;

use super::official::{Context, EntityUID, EntityUIDEntry, Evaluator, Extensions, Request};
use super::policies::Instance;
use super::store::{self, Record, World};
use crate::model::RequestNames;

#[derive(Clone)]
pub(super) struct Query {
    /// The principal, the action and the resource.
    pub(super) scope: [Arc<EntityUID>; 3],
    pub(super) context: Arc<Record>,
    pub(super) world: World,
}

pub(super) const PRINCIPAL: usize = 0;
pub(super) const ACTION: usize = 1;
pub(super) const RESOURCE: usize = 2;
pub(super) const SCOPE_NAMES: [&str; 3] = ["principal", "action", "resource"];

/// For each part of the scope: the request's entity, then its ancestors.
pub(super) type Lineages<'q> = [Vec<&'q EntityUID>; 3];

impl Query {
    pub(super) fn request(&self) -> Request {
        let [principal, action, resource] =
            self.scope.clone().map(|euid| EntityUIDEntry::Known { euid, loc: None });
        Request::new_unchecked(
            principal,
            action,
            resource,
            Some(Context::Value(Arc::clone(&self.context))),
        )
    }

    pub(super) fn names(&self) -> RequestNames {
        let [principal, action, resource] = self.scope.each_ref().map(ToString::to_string);
        RequestNames { principal, action, resource }
    }

    pub(super) fn lineages(&self) -> Lineages<'_> {
        self.scope.each_ref().map(|uid| {
            let mut lineage = self.world.ancestors(uid);
            lineage.insert(0, uid);
            lineage
        })
    }

    /// Lends the official evaluator, good for these policies and any part of them.
    ///
    /// The engine wants a whole store, and copying one for each test with a patch would cost far
    /// more than deciding. Such a test gets only the entities that the policies can reach.
    pub(super) fn evaluate<T>(
        &self,
        policies: &[&Instance],
        with: impl FnOnce(&Evaluator<'_>) -> T,
    ) -> T {
        let lend =
            |entities| with(&Evaluator::new(self.request(), entities, Extensions::all_available()));
        if self.world.changes.is_empty() {
            return lend(&self.world.base.entities);
        }
        let mut roots: Vec<&EntityUID> = self.scope.iter().map(|uid| &**uid).collect();
        self.context.values().for_each(|value| store::readable_uids(value, &mut roots));
        roots.extend(policies.iter().flat_map(|policy| &policy.reads().literals));
        let slice = self
            .world
            .slice(roots, policies.iter().map(|policy| policy.reads().depth).max().unwrap_or(0));
        lend(&slice)
    }
}
