//! A schema that a fixture cannot hold its requests to, but that still says what they look like.

use std::sync::Arc;

use precedent_cedar::engine::example;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::request::Request;
use precedent_cedar::engine::schema::Schema;
use precedent_cedar::engine::scope::{ACTION, PRINCIPAL, RESOURCE};
use precedent_cedar::engine::store::{ByType, EntityData, Record};
use precedent_cedar::official::{Attributes, EntityUID};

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

/// The request with the context keys that the schema requires, and the attributes that it requires
/// of made-up entities.
pub(super) fn completed(schema: &Schema, request: &Request, existing: &ByType) -> Request {
    let fill = |record: &mut Record, declared: &Attributes| {
        for (key, value) in example::record(declared, existing) {
            record.entry(key).or_insert(value);
        }
    };
    let mut whole = request.clone();
    if let Some(declared) = schema.context(&request.scope[ACTION]) {
        fill(Arc::make_mut(&mut whole.context), declared);
    }
    let in_scope = [&*request.scope[PRINCIPAL], &*request.scope[RESOURCE]];
    for uid in request.store.changes.keys().chain(in_scope) {
        let Some(declared) = schema.entity_type(uid.entity_type()) else { continue };
        if request.store.base.get(uid).is_none() {
            let mut data = request.store.get(uid).map(|it| EntityData::of(it)).unwrap_or_default();
            fill(&mut data.attrs, declared.attributes());
            whole.store.set(uid, data);
        }
    }
    whole
}
