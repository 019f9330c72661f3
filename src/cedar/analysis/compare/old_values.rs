//! Gives the new version's entities and tests the attributes, context keys, tags and parents that
//! only the old schema has, so that both versions can decide them. This is for examples, and no
//! proof uses it.

use std::borrow::Cow;
use std::sync::Arc;

use precedent_cedar::engine::store::{get_in, set_in};
use precedent_cedar::engine::{
    ACTION, EntityData, Holder, PatchedStore, Project, Record, Request, SchemaPath, Store, example,
};
use precedent_cedar::official::EntityUID;
use precedent_proof::compare::{Element, Merged, ValueEdit};
use smol_str::SmolStr;

use crate::cedar::analysis::search::location::Location;

/// The merged project, with these values in its entities.
pub(super) fn project(merged: &Merged<'_>) -> Project {
    let (project, store) = (&merged.project, &*merged.project.store);
    if !merged.elements.keys().any(|it| matches!(it, Element::Value(_) | Element::Parents(_))) {
        return project.clone();
    }
    let with_values = |uid: &EntityUID| completed(merged, uid, store.data(uid).unwrap_or_default());
    let store_of = |entity: &dyn Fn(&EntityUID) -> EntityData| {
        let uids = store.all.iter().map(|it| it.uid());
        Store::derived(uids, entity, project.data_schema(), &[store])
    };
    // Where a change turns a hierarchy upside down, the old parents would close a cycle.
    let store = store_of(&|uid| with_old_parents(merged, uid, with_values(uid)))
        .or_else(|_| store_of(&with_values));
    Project { store: store.map_or(Arc::clone(&project.store), Arc::new), ..project.clone() }
}

/// A test of the new version, as a request of that project.
pub(super) fn test<'t>(
    merged: &Merged<'_>,
    test: &'t Request,
    project: &Project,
) -> Cow<'t, Request> {
    if merged.elements.is_empty() {
        return Cow::Borrowed(test);
    }
    let mut request = test.clone();
    if Arc::ptr_eq(&test.store.base, &merged.edits.new.store) {
        request.store = PatchedStore::new(&project.store);
    }
    for (uid, entity) in test.store.changes.iter() {
        request.store.set(uid, completed(merged, uid, EntityData::of(entity)));
    }
    let own = Holder::Context(EntityUID::clone(&test.scope[ACTION]));
    for path in removed_values(merged).filter(|path| path.holder == own) {
        complete(merged, Arc::make_mut(&mut request.context), path, &path.steps, &Record::new());
    }
    Cow::Owned(request)
}

/// Whether only the old version has this value, and its own entities do not give it.
pub(super) fn is_made_up(merged: &Merged<'_>, location: &Location, request: &Request) -> bool {
    let path = location.schema_path(request);
    let is_removed = removed_values(merged).any(|it| *it == path);
    let in_old = || Request {
        context: Arc::default(),
        store: PatchedStore::new(&merged.edits.old.store),
        ..request.clone()
    };
    is_removed && location.get(request).is_some() && location.get(&in_old()).is_none()
}

fn removed_values<'m>(merged: &'m Merged<'_>) -> impl Iterator<Item = &'m SchemaPath> {
    merged.values.iter().filter(|it| it.edit == ValueEdit::Removed).map(|it| &it.path)
}

/// Gives a sample entity back the parents whose type only the old schema lets it have.
fn with_old_parents(merged: &Merged<'_>, uid: &EntityUID, mut data: EntityData) -> EntityData {
    let member = uid.entity_type();
    let Some(old) = merged.edits.old.store.get(uid) else { return data };
    let Some(schema) = &merged.edits.new.schema else { return data };
    if !merged.elements.contains_key(&Element::Parents(member.clone()))
        || merged.edits.elements.contains_key(&Element::Entity(uid.clone()))
    {
        return data;
    }
    for parent in old.parents() {
        if !schema.may_be_in(member, parent.entity_type()) && !data.parents.contains(parent) {
            data.parents.push(parent.clone());
        }
    }
    data.parents.sort();
    data
}

/// Adds the values that only the old version has, from its entities or else made up.
fn completed(merged: &Merged<'_>, uid: &EntityUID, mut data: EntityData) -> EntityData {
    let old = || merged.edits.old.store.data(uid).unwrap_or_default();
    for path in removed_values(merged) {
        match &path.holder {
            Holder::Entity(name) if name == uid.entity_type() => {
                complete(merged, &mut data.attrs, path, &path.steps, &old().attrs);
            }
            Holder::Tag(name) if name == uid.entity_type() && path.steps.is_empty() => {
                data.tags = old().tags;
            }
            Holder::Tag(name) if name == uid.entity_type() => {
                for key in data.tags.keys().cloned().collect::<Vec<_>>() {
                    let steps = [&[key], &path.steps[..]].concat();
                    complete(merged, &mut data.tags, path, &steps, &old().tags);
                }
            }
            _ => {}
        }
    }
    data
}

/// Copies the value at the keys `at` from `old`, or makes it up if `path` is required.
fn complete(merged: &Merged<'_>, to: &mut Record, path: &SchemaPath, at: &[SmolStr], old: &Record) {
    let Some(schema) = &merged.edits.old.schema else { return };
    let Some((declared, is_required)) = path.declared(schema) else { return };
    let has_owner = at.len() == 1 || get_in(to, &at[..at.len() - 1]).is_some();
    if !has_owner || get_in(to, at).is_some() {
        return;
    }
    let mut value = get_in(old, at).cloned();
    if value.is_none() && is_required {
        value = Some(example::value(declared, merged.edits.new.store.by_type()));
    }
    set_in(to, at, value);
}
