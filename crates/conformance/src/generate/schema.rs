//! A made-up schema, and values of its types.

mod data;
mod text;

use precedent_cedar::engine::extension;
use precedent_cedar::official::{Eid, EntityType, EntityUID, Value};

use super::rng::Rng;
use crate::operators::CONSTRUCTORS;

/// The entity types that every schema has: the usual principal, the usual resource, and the group.
const USER: usize = 0;
const DOC: usize = 1;
pub(super) const GROUP: usize = 2;
/// The first this many actions are only groups.
pub(super) const ACTION_GROUPS: usize = 2;

#[rustfmt::skip]
const NAMES: [&str; 14] = [
    "name", "level", "owner", "id", "type", "a", "b", "A", "tags", "in", "two words", "", "é", "a.b",
];
const IDS: [&str; 14] =
    ["alice", "bob", "a", "b", "A", "1", "root", "", "a b", "a::\"b\"", "é", "😀", "a\0", "x\n\\"];

/// Entity types and actions, with the uids that a test's entities will have.
#[derive(Debug, Default)]
pub(super) struct Schema {
    pub(super) entity_types: Vec<DeclaredType>,
    pub(super) actions: Vec<Action>,
    /// The entity types that every action applies to.
    pub(super) principals: Vec<usize>,
    pub(super) resources: Vec<usize>,
    pub(super) context: Vec<Field>,
}

/// An entity type.
#[derive(Debug)]
pub(super) struct DeclaredType {
    pub(super) name: EntityType,
    pub(super) fields: Vec<Field>,
    pub(super) tags: Option<Type>,
    /// Unless the type is an enumeration, the store lacks the last one.
    pub(super) uids: Vec<EntityUID>,
    pub(super) is_enum: bool,
    pub(super) parents: Vec<usize>,
}

/// An action, or a group of actions.
#[derive(Debug)]
pub(super) struct Action {
    pub(super) uid: EntityUID,
    /// The index of its group, which is an earlier action.
    pub(super) group: Option<usize>,
}

/// The type of an attribute, a tag or an expression.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Bool,
    Long,
    String,
    /// Named by its constructor function.
    Extension(&'static str),
    /// An index into the schema's entity types.
    Entity(usize),
    Set(Box<Type>),
    Record(Vec<Field>),
}

/// An attribute of an entity or a record.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) of: Type,
    pub(super) is_required: bool,
}

impl Schema {
    pub(super) fn new(rng: &mut Rng<'_>) -> Option<Self> {
        let namespace = rng.word("  App:: Acme::Docs::");
        let mut schema =
            Self { entity_types: bare_entity_types(namespace, rng)?, ..Self::default() };
        for index in 0..schema.entity_types.len() {
            if schema.entity_types[index].is_enum {
                continue;
            }
            schema.entity_types[index].fields =
                schema.fields(rng, if index < GROUP { 4 } else { 1 }, 2);
            if rng.chance(35) {
                schema.entity_types[index].tags = Some(schema.any_type(rng, 1));
            }
        }
        schema.actions = actions(namespace, rng)?;
        schema.principals = schema.applies_to(USER, rng);
        schema.resources = schema.applies_to(DOC, rng);
        schema.context = schema.fields(rng, 4, 2);
        Some(schema)
    }

    /// The usual entity type, or sometimes another.
    fn applies_to(&self, usual: usize, rng: &mut Rng<'_>) -> Vec<usize> {
        let mut entity_types = vec![usual];
        if rng.chance(25) {
            entity_types.push(rng.between(GROUP, self.entity_types.len() - 1));
        }
        entity_types
    }

    pub(super) fn any_type(&self, rng: &mut Rng<'_>, depth: usize) -> Type {
        match rng.below(if depth == 0 { 11 } else { 15 }) {
            0 => Type::Bool,
            1..=2 => Type::Long,
            3..=4 => Type::String,
            5..=6 if !self.entity_types.is_empty() => {
                Type::Entity(rng.below(self.entity_types.len()))
            }
            5..=10 => Type::Extension(rng.pick(&CONSTRUCTORS)),
            11..=12 => Type::Set(self.any_type(rng, depth - 1).into()),
            _ => Type::Record(self.fields(rng, 3, depth - 1)),
        }
    }

    fn fields(&self, rng: &mut Rng<'_>, most: usize, depth: usize) -> Vec<Field> {
        let mut names = rng.shuffled(NAMES);
        names.truncate(rng.between(most / 3, most));
        let mut fields = Vec::new();
        for name in names {
            let of = self.any_type(rng, depth);
            fields.push(Field { name, of, is_required: rng.chance(65) });
        }
        fields
    }

    /// `least` is the size of the smallest set.
    pub(super) fn value(&self, rng: &mut Rng<'_>, of: &Type, least: usize) -> Value {
        match of {
            Type::Bool => rng.chance(50).into(),
            Type::Long => rng.long().into(),
            Type::String => rng.text().as_str().into(),
            Type::Extension(constructor) => {
                extension::construct(constructor, &rng.argument(constructor))
                    .unwrap_or(false.into())
            }
            Type::Entity(entity_type) => self.entity(rng, *entity_type).clone().into(),
            Type::Set(member) => {
                let size = rng.between(least, 3);
                let members: Vec<_> = (0..size).map(|_| self.value(rng, member, least)).collect();
                Value::set(members, None)
            }
            Type::Record(fields) => {
                let mut present = Vec::new();
                for field in fields {
                    if field.is_required || rng.chance(55) {
                        present.push((field.name, self.value(rng, &field.of, least)));
                    }
                }
                Value::record(present, None)
            }
        }
    }

    pub(super) fn entity(&self, rng: &mut Rng<'_>, entity_type: usize) -> &EntityUID {
        let entity_type = &self.entity_types[entity_type];
        let uids = if entity_type.is_enum || rng.chance(25) {
            &entity_type.uids[..]
        } else {
            entity_type.stored()
        };
        rng.pick_from(uids)
    }

    /// One tag has the name of an attribute, to catch engines that confuse the two.
    pub(super) fn tag_names(&self, entity_type: usize) -> [&'static str; 2] {
        [self.entity_types[entity_type].fields.first().map_or("", |field| field.name), "team"]
    }
}

impl DeclaredType {
    /// The uids that have an entity in the store.
    fn stored(&self) -> &[EntityUID] {
        if self.is_enum { &[] } else { &self.uids[..self.uids.len() - 1] }
    }
}

/// The entity types, without attributes or tags. `namespace` is empty or ends in `::`.
fn bare_entity_types(namespace: &str, rng: &mut Rng<'_>) -> Option<Vec<DeclaredType>> {
    let mut names = Vec::from(["User", "Doc", "Group"].map(|name| format!("{namespace}{name}")));
    if rng.chance(45) {
        // A type in a namespace may not take the name of one that is in none.
        names.push(if namespace.is_empty() { "Other::Robot" } else { "Other::User" }.into());
    }
    if rng.chance(45) {
        names.push(format!("{namespace}Color"));
    }
    let ids = if rng.chance(60) { &IDS[..6] } else { &IDS[..] };
    let mut entity_types = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let is_enum = name.ends_with("Color");
        let name = EntityType::from_normalized_str(name).ok()?;
        let count = if index == GROUP { rng.between(4, 5) } else { rng.between(2, 4) };
        let uid = |id: &&str| EntityUID::from_components(name.clone(), Eid::new(*id), None);
        let uids = rng.shuffled(ids).into_iter().take(count).map(uid).collect();
        let parent_count = if index == GROUP { 1 } else { rng.pick(&[0, 1, 1, 1, 2, 2]) };
        let parents = if is_enum { Vec::new() } else { [GROUP, index][..parent_count].to_vec() };
        entity_types.push(DeclaredType {
            name,
            fields: Vec::new(),
            tags: None,
            uids,
            is_enum,
            parents,
        });
    }
    Some(entity_types)
}

fn actions(namespace: &str, rng: &mut Rng<'_>) -> Option<Vec<Action>> {
    let action_type = EntityType::from_normalized_str(&format!("{namespace}Action")).ok()?;
    let ids = ["all", "write", "view", rng.pick(&["edit", "Edit it", "", "\"é\""]), "delete"];
    let mut actions = Vec::new();
    for (index, id) in ids.into_iter().take(rng.between(3, 5)).enumerate() {
        let is_member = index > 0 && rng.chance(75);
        let group = if is_member { Some(rng.pick(&[0, 1, 1]).min(index - 1)) } else { None };
        let uid = EntityUID::from_components(action_type.clone(), Eid::new(id), None);
        actions.push(Action { uid, group });
    }
    Some(actions)
}
