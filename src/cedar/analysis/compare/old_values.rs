//! Gives the new version's entities and tests what only the old schema has, so that both versions
//! can decide them. This is for examples, and no proof uses it.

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

/// The attributes, context keys, tags and types of parent that only the old schema has.
pub(super) struct OldValues<'a>(pub(super) &'a Merged<'a>);

impl OldValues<'_> {
    /// The merged project, with these values in its entities.
    pub(super) fn project(&self) -> Project {
        let (project, store) = (&self.0.project, &*self.0.project.store);
        if !self.0.elements.keys().any(|it| matches!(it, Element::Value(_) | Element::Parents(_))) {
            return project.clone();
        }
        let completed = |uid: &EntityUID| self.completed(uid, store.data(uid).unwrap_or_default());
        let store_of = |entity: &dyn Fn(&EntityUID) -> EntityData| {
            Store::derived(
                store.all.iter().map(|it| it.uid()),
                entity,
                project.data_schema(),
                &[store],
            )
        };
        // Where a change turns a hierarchy upside down, the old parents would close a cycle.
        let store = store_of(&|uid| self.with_old_parents(uid, completed(uid)))
            .or_else(|_| store_of(&completed));
        Project { store: store.map_or(Arc::clone(&project.store), Arc::new), ..project.clone() }
    }

    /// A test of the new version, as a request of that project.
    pub(super) fn test<'t>(&self, test: &'t Request, project: &Project) -> Cow<'t, Request> {
        if self.0.elements.is_empty() {
            return Cow::Borrowed(test);
        }
        let mut request = test.clone();
        if Arc::ptr_eq(&test.store.base, &self.0.edits.new.store) {
            request.store = PatchedStore::new(&project.store);
        }
        for (uid, entity) in test.store.changes.iter() {
            request.store.set(uid, self.completed(uid, EntityData::of(entity)));
        }
        let own = Holder::Context(EntityUID::clone(&test.scope[ACTION]));
        for path in self.removed_values().filter(|path| path.holder == own) {
            self.complete(Arc::make_mut(&mut request.context), path, &path.steps, &Record::new());
        }
        Cow::Owned(request)
    }

    /// Whether only the old version has this value, and its own entities do not give it.
    pub(super) fn is_made_up(&self, location: &Location, request: &Request) -> bool {
        let path = location.schema_path(request);
        let is_removed = self.removed_values().any(|it| *it == path);
        let in_old = || Request {
            context: Arc::default(),
            store: PatchedStore::new(&self.0.edits.old.store),
            ..request.clone()
        };
        is_removed && location.get(request).is_some() && location.get(&in_old()).is_none()
    }

    fn removed_values(&self) -> impl Iterator<Item = &SchemaPath> {
        self.0.values.iter().filter(|it| it.edit == ValueEdit::Removed).map(|it| &it.path)
    }

    /// Gives a sample entity back the parents whose type only the old schema lets it have.
    fn with_old_parents(&self, uid: &EntityUID, mut data: EntityData) -> EntityData {
        let member = uid.entity_type();
        let (Some(old), Some(schema)) = (self.0.edits.old.store.get(uid), &self.0.edits.new.schema)
        else {
            return data;
        };
        if !self.0.elements.contains_key(&Element::Parents(member.clone()))
            || self.0.edits.elements.contains_key(&Element::Entity(uid.clone()))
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
    fn completed(&self, uid: &EntityUID, mut data: EntityData) -> EntityData {
        let old = || self.0.edits.old.store.data(uid).unwrap_or_default();
        for path in self.removed_values() {
            match &path.holder {
                Holder::Entity(name) if name == uid.entity_type() => {
                    self.complete(&mut data.attrs, path, &path.steps, &old().attrs);
                }
                Holder::Tag(name) if name == uid.entity_type() && path.steps.is_empty() => {
                    data.tags = old().tags;
                }
                Holder::Tag(name) if name == uid.entity_type() => {
                    for key in data.tags.keys().cloned().collect::<Vec<_>>() {
                        let steps = [&[key], &path.steps[..]].concat();
                        self.complete(&mut data.tags, path, &steps, &old().tags);
                    }
                }
                _ => {}
            }
        }
        data
    }

    fn complete(&self, record: &mut Record, path: &SchemaPath, steps: &[SmolStr], old: &Record) {
        let Some((declared, is_required)) =
            self.0.edits.old.schema.as_deref().and_then(|schema| path.declared(schema))
        else {
            return;
        };
        let has_owner = steps.len() == 1 || get_in(record, &steps[..steps.len() - 1]).is_some();
        if !has_owner || get_in(record, steps).is_some() {
            return;
        }
        let mut value = get_in(old, steps).cloned();
        if value.is_none() && is_required {
            value = Some(example::value(declared, self.0.edits.new.store.by_type()));
        }
        set_in(record, steps, value);
    }
}
