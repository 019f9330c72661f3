//! The elements of the schema and of the deployed entities in which two versions differ.

use std::collections::{BTreeMap, BTreeSet};

use precedent_cedar::engine::types::{fields, parent_types};
use precedent_cedar::engine::{EntityData, Holder, Project, Schema, SchemaPath};
use precedent_cedar::official::{EntityType, EntityUID};

/// A part of the schema or of the entities.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Element {
    /// Whether there is a schema, and whether requests are held to it.
    Binding,
    /// An entity type's presence, or its list of values.
    Type(EntityType),
    /// The types that an entity of this type may be in.
    Parents(EntityType),
    /// An attribute, a context key, or tags.
    Value(SchemaPath),
    /// An action's presence, the types that it applies to, or its groups.
    Action(EntityUID),
    /// A fixed entity, one in an entity file, or an action's attributes.
    Entity(EntityUID),
}

/// Edited elements, each with its cause.
pub(super) type Elements = BTreeMap<Element, usize>;

impl Element {
    pub fn action(&self) -> Option<&EntityUID> {
        if let Self::Action(uid) = self { Some(uid) } else { None }
    }

    pub fn entity(&self) -> Option<&EntityUID> {
        if let Self::Entity(uid) = self { Some(uid) } else { None }
    }
}

/// What became of an attribute, a context key or a type's tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueEdit {
    Added,
    Removed,
    Retyped,
    NowRequired,
    NowOptional,
}

/// `in_files` are the edited entities that count although they are not declared to be fixed.
pub(super) fn edited(old: &Project, new: &Project, in_files: &BTreeSet<EntityUID>) -> Vec<Element> {
    let mut edited = Vec::new();
    if strictness(old) != strictness(new) {
        edited.push(Element::Binding);
    }
    if let (Some(old), Some(new)) = (&old.schema, &new.schema) {
        let names = [old, new].into_iter().flat_map(|it| it.declared().entity_type_names());
        for name in names.collect::<BTreeSet<_>>() {
            add_type(&mut edited, name, old, new);
        }
    }
    for action in &actions(old) | &actions(new) {
        add_action(&mut edited, action, old, new);
    }
    if old.unread_entities.is_none() {
        let uids = old.store.all.iter().chain(&new.store.all).map(|entity| entity.uid());
        let uids = uids.filter(|it| it.is_action() || old.assume.fixes(it) || new.assume.fixes(it));
        let mut deployed = BTreeSet::from_iter(uids.chain(in_files));
        deployed.retain(|uid| compared_data(old, uid) != compared_data(new, uid));
        edited.extend(deployed.into_iter().cloned().map(Element::Entity));
    }
    edited
}

/// Whether a schema binds the policies, and whether it binds the data. The stricter is greater.
pub(super) fn strictness(project: &Project) -> (bool, bool) {
    (project.schema.is_some(), project.data_schema().is_some())
}

fn add_type(edited: &mut Vec<Element>, name: &EntityType, old: &Schema, new: &Schema) {
    let (Some(before), Some(after)) = (old.entity_type(name), new.entity_type(name)) else {
        return edited.push(Element::Type(name.clone()));
    };
    let values = [old, new].map(|it| it.enums().get(name).map(BTreeSet::from_iter));
    if values[0] != values[1] {
        edited.push(Element::Type(name.clone()));
    }
    if parent_types(old, name) != parent_types(new, name) {
        edited.push(Element::Parents(name.clone()));
    }
    let root = SchemaPath::of(Holder::Entity(name.clone()));
    for key in BTreeSet::from_iter(before.attributes().keys().chain(after.attributes().keys())) {
        add_value(edited, root.child(key), old, new);
    }
    add_value(edited, SchemaPath::of(Holder::Tag(name.clone())), old, new);
}

fn add_value(edited: &mut Vec<Element>, path: SchemaPath, old: &Schema, new: &Schema) {
    if ValueEdit::of(&path, old, new).is_some() {
        edited.push(Element::Value(path.clone()));
    }
    if let [Some(before), Some(after)] = [old, new].map(|it| fields(path.declared(it)?.0)) {
        for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            add_value(edited, path.child(key), old, new);
        }
    }
}

fn add_action(edited: &mut Vec<Element>, action: EntityUID, old: &Project, new: &Project) {
    let has_groups = old.unread_entities.is_none() || old.data_schema().is_some();
    let mut differs = has_groups && direct_groups(old, &action) != direct_groups(new, &action);
    if let (Some(before), Some(after)) = (&old.schema, &new.schema) {
        differs |= declaration(old, &action) != declaration(new, &action);
        if before.action(&action).is_some() && after.action(&action).is_some() {
            add_value(edited, SchemaPath::of(Holder::Context(action.clone())), before, after);
        }
    }
    if differs {
        edited.push(Element::Action(action));
    }
}

/// An action's principal types and resource types, and its declared groups if decisions do not use those.
fn declaration<'p>(project: &'p Project, action: &EntityUID) -> Option<impl Eq + use<'p>> {
    let schema = project.schema.as_ref()?;
    let declared = schema.declared().get_action_id(action)?;
    let mut groups = BTreeSet::new();
    if project.data_schema().is_none() {
        groups.extend(schema.action(action)?.ancestors());
    }
    let principals = BTreeSet::from_iter(declared.principals());
    Some((principals, BTreeSet::from_iter(declared.resources()), groups))
}

fn actions(project: &Project) -> BTreeSet<EntityUID> {
    let declared = project.schema.iter().flat_map(|schema| &schema.actions);
    let all = project.store.all.iter().chain(declared).map(|entity| entity.uid());
    all.filter(|uid| uid.is_action()).cloned().collect()
}

/// Those of its groups that an action is not in through another.
pub fn direct_groups(project: &Project, action: &EntityUID) -> BTreeSet<EntityUID> {
    let all = project.groups(action);
    &all - &all.iter().flat_map(|group| project.groups(group)).collect()
}

/// An entity as `Element::Entity` covers it. An action's presence and groups are another element.
pub fn compared_data(project: &Project, uid: &EntityUID) -> Option<EntityData> {
    match project.store.data(uid) {
        data if uid.is_action() => Some(EntityData { parents: vec![], ..data.unwrap_or_default() }),
        data => data,
    }
}

impl ValueEdit {
    /// The fields of a record that both versions have are elements of their own.
    pub(super) fn of(path: &SchemaPath, old: &Schema, new: &Schema) -> Option<Self> {
        let is_retyped = |old, new| old != new && fields(old).and(fields(new)).is_none();
        Some(match (path.declared(old), path.declared(new)) {
            (None, Some(_)) => Self::Added,
            (Some(_), None) => Self::Removed,
            (Some((old, _)), Some((new, _))) if is_retyped(old, new) => Self::Retyped,
            (Some((_, false)), Some((_, true))) => Self::NowRequired,
            (Some((_, true)), Some((_, false))) => Self::NowOptional,
            (None, None) | (Some(_), Some(_)) => return None,
        })
    }
}
