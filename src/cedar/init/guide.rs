//! A schema that a fixture cannot hold its policies or its requests to.

use std::sync::Arc;

use precedent_cedar::engine::{EntityData, Project, Schema};
use precedent_cedar::official::EntityUID;

use super::plan::Plan;

/// The actions that are in a group or are one, each with its parents. Nothing if the project has
/// them already, from the schema or from its entities.
pub(super) fn missing_groups(
    schema: &Schema,
    project: &Project,
) -> Vec<(EntityUID, Vec<EntityUID>)> {
    if project.store.all.iter().any(|entity| entity.uid().is_action()) {
        return Vec::new();
    }
    let mut actions = Vec::new();
    for action in &schema.actions {
        let parents = EntityData::of(action).parents;
        let is_group = || schema.actions.iter().any(|other| other.is_child_of(action.uid()));
        if !parents.is_empty() || is_group() {
            actions.push((action.uid().clone(), parents));
        }
    }
    actions
}

impl Plan {
    /// The schema that was found, even if the policies do not validate under it.
    pub(crate) fn found_schema(&self) -> Option<Arc<Schema>> {
        self.schema.as_ref().map(|file| Arc::clone(&file.schema))
    }
}
