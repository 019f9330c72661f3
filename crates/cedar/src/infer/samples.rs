//! Learns from the values in a project's entities and tests.

use std::sync::Arc;

use foldhash::HashSet;

use super::classes::{ClassId, Key, add_new};
use super::kind::Kind;
use super::usage::{Holder, Usage};
use crate::engine::store::uid_of;
use crate::engine::{ACTION, Project, Record, Request};
use crate::official::{Entity, EntityType, EntityUID, Literal, PartialValue, Value, ValueKind};

/// The project's entities, and then those that tests add or change.
pub(super) fn entities<'a>(project: &'a Project, tests: &[&'a Request]) -> Vec<&'a Entity> {
    let mut entities: Vec<&Entity> = project.store.all.iter().map(|it| &**it).collect();
    let mut seen_stores = HashSet::from_iter([Arc::as_ptr(&project.store)]);
    let mut seen_changes = HashSet::default();
    for store in tests.iter().map(|test| &test.store) {
        if seen_stores.insert(Arc::as_ptr(&store.base)) {
            entities.extend(store.base.all.iter().map(|it| &**it));
        }
        if seen_changes.insert(Arc::as_ptr(&store.changes)) {
            entities.extend(store.changes.values().map(|it| &**it));
        }
    }
    entities
}

/// `entities` starts with the project's own.
pub(super) fn add(usage: &mut Usage, project: &Project, entities: &[&Entity], tests: &[&Request]) {
    let types = entities.iter().map(|entity| entity.uid().entity_type()).collect();
    let mut reader = Reader { usage, types, is_in_entities: true };
    for (index, entity) in entities.iter().enumerate() {
        reader.is_in_entities = index < project.store.all.len();
        let holder = reader.usage.holder(Holder::Entity(entity.uid().entity_type().clone()));
        reader.usage.classes[holder].samples += 1;
        let attributes = entity.attrs().map(|(name, it)| (Key::Attribute(name.clone()), it));
        for (key, value) in attributes.chain(entity.tags().map(|(_, it)| (Key::Tag, it))) {
            if let PartialValue::Value(value) = value {
                reader.field(holder, &key, value);
            }
        }
    }
    reader.is_in_entities = false;
    for test in tests {
        let holder = reader.usage.holder(Holder::Context(EntityUID::clone(&test.scope[ACTION])));
        reader.record(holder, &test.context);
    }
}

struct Reader<'a> {
    usage: &'a mut Usage,
    /// The types of the sample entities.
    types: HashSet<&'a EntityType>,
    is_in_entities: bool,
}

impl Reader<'_> {
    fn record(&mut self, class: ClassId, record: &Record) {
        self.usage.classes[class].samples += 1;
        for (name, value) in record {
            self.field(class, &Key::Attribute(name.clone()), value);
        }
    }

    fn field(&mut self, owner: ClassId, key: &Key, value: &Value) {
        let owner = self.usage.owner_of(owner, key);
        let field = self.usage.classes.field(owner, key);
        field.samples += 1;
        let class = field.class;
        let referenced = uid_of(value).map(|uid| uid.entity_type().clone());
        if let Some(name) = referenced.or_else(|| self.implicit_reference(class, value)) {
            add_new(&mut self.usage.classes.field(owner, key).sample_types, [name.clone()]);
            add_new(&mut self.usage.classes[class].entity_types, [name]);
            add_new(&mut self.usage.classes[class].sample_kinds, [Kind::Entity]);
            if !self.usage.holders.contains_key(&Holder::Anything) || uid_of(value).is_some() {
                return self.note_origin(class);
            }
        }
        add_new(&mut self.usage.classes[class].sample_kinds, [Kind::of(value)]);
        self.note_origin(class);
        match &value.value {
            ValueKind::Record(record) => self.record(class, record),
            ValueKind::Set(members) => {
                members.iter().for_each(|member| self.field(class, &Key::Member, member));
            }
            ValueKind::Lit(_) | ValueKind::ExtensionValue(_) => {}
        }
    }

    fn note_origin(&mut self, class: ClassId) {
        if self.is_in_entities {
            self.usage.in_entities.insert(class);
        }
    }

    /// With a schema, Cedar reads `{type, id}` as an entity. Returns its type if that seems meant.
    fn implicit_reference(&self, class: ClassId, value: &Value) -> Option<EntityType> {
        let ValueKind::Record(fields) = &value.value else { return None };
        let ValueKind::Lit(Literal::String(name)) = &fields.get("type")?.value else { return None };
        let class = &self.usage.classes[class];
        let is_read_as_record = class.fields.contains_key(&Key::Attribute("type".into()));
        if fields.len() != 2 || !fields.contains_key("id") || is_read_as_record {
            return None;
        }
        let name = EntityType::from_normalized_str(name).ok()?;
        let is_meant = self.types.contains(&name) || class.kind().0 == Kind::Entity;
        if is_meant { Some(name) } else { None }
    }
}
