//! A schema that admits the requests of both versions.

use std::collections::{BTreeMap, BTreeSet};

use precedent_cedar::engine::types::{fields, parent_types};
use precedent_cedar::engine::{Holder, Schema, SchemaPath};
use precedent_cedar::official::validator::types::AttributeType;
use precedent_cedar::official::validator::{ValidatorActionId, ValidatorEntityTypeKind};
use precedent_cedar::official::{
    Attributes, EntityType, EntityUID, Type, ValidatorEntityType, ValidatorSchema,
};

use super::elements::{Element, Elements};

/// The new schema, with what the old one has in the elements that are compared.
pub(super) fn of(old: &Schema, new: &Schema, elements: &Elements) -> Schema {
    let union = Union { old, new, elements };
    let declared = [old.declared(), new.declared()];
    let names = BTreeSet::from_iter(declared.iter().flat_map(|it| it.entity_type_names()));
    let uids = BTreeSet::from_iter(declared.iter().flat_map(|it| it.actions()));
    let members = union.members(&names);
    let types = names.iter().filter_map(|name| union.entity_type(name, &members[name]));
    let actions = uids.iter().filter_map(|uid| union.action(uid, &uids));
    new.with_declarations(ValidatorSchema::new(types, actions))
}

type Names<'a> = BTreeSet<&'a EntityType>;

/// Two schemas, and the elements in which both count.
struct Union<'a> {
    old: &'a Schema,
    new: &'a Schema,
    elements: &'a Elements,
}

impl<'a> Union<'a> {
    /// The versions that count for an element, the new one first.
    fn versions(&self, element: &Element) -> Vec<&'a Schema> {
        if self.elements.contains_key(element) { vec![self.new, self.old] } else { vec![self.new] }
    }

    /// For each type, those that may be in it at any depth.
    fn members(&self, names: &Names<'a>) -> BTreeMap<&'a EntityType, Names<'a>> {
        let mut members = BTreeMap::from_iter(names.iter().map(|name| (*name, Names::new())));
        for member in names {
            let mut versions = self.versions(&Element::Parents((*member).clone()));
            if self.new.entity_type(member).is_none() {
                versions = vec![self.old];
            }
            for group in versions.into_iter().flat_map(|schema| parent_types(schema, member)) {
                members.entry(group).or_default().insert(*member);
            }
        }
        for between in names {
            let below = members[between].clone();
            for above in members.values_mut().filter(|it| it.contains(between)) {
                above.extend(&below);
            }
        }
        members
    }

    fn entity_type(&self, name: &EntityType, members: &Names<'_>) -> Option<ValidatorEntityType> {
        let mut declared = self.new.entity_type(name).or(self.old.entity_type(name))?.clone();
        declared.descendants = members.iter().copied().cloned().collect();
        let [Some(old), Some(new)] = [self.old, self.new].map(|it| it.entity_type(name)) else {
            return Some(declared);
        };
        let versions = self.versions(&Element::Type(name.clone()));
        let lists: Option<Vec<_>> = versions.iter().map(|it| it.enums().get(name)).collect();
        if let (Some(lists), ValidatorEntityTypeKind::Enum(values)) = (lists, &mut declared.kind) {
            for uid in lists.into_iter().flatten() {
                if !values.contains(uid.eid()) {
                    values.push(uid.eid().clone());
                }
            }
            return Some(declared);
        }
        let owner = SchemaPath::of(Holder::Entity(name.clone()));
        let attributes = self.attributes(&owner, old.attributes(), new.attributes());
        let tags = self.value(&SchemaPath::of(Holder::Tag(name.clone()))).map(|(tag, _)| tag);
        let (name, members, open) = (name.clone(), declared.descendants, new.open_attributes());
        Some(ValidatorEntityType::new_standard(name, members, attributes, open, tags, None))
    }

    fn action(&self, uid: &EntityUID, all: &BTreeSet<&EntityUID>) -> Option<ValidatorActionId> {
        let versions = self.versions(&Element::Action(uid.clone()));
        let declared = versions.iter().filter_map(|schema| schema.declared().get_action_id(uid));
        let principals = declared.clone().flat_map(|it| it.principals()).cloned();
        let resources = declared.flat_map(|it| it.resources()).cloned();
        let actions = all.iter().filter_map(|it| self.new.action(it).or(self.old.action(it)));
        let members = actions.filter(|it| it.is_descendant_of(uid)).map(|it| it.uid().clone());
        let context = match [self.old, self.new].map(|it| it.declared().context_type(uid)) {
            [Some(_), Some(_)] => self.value(&SchemaPath::of(Holder::Context(uid.clone())))?.0,
            [old, new] => new.or(old)?.clone(),
        };
        let name = uid.clone();
        Some(ValidatorActionId::new_defined(name, principals, resources, members, context, None))
    }

    /// What one version lacks stays as the other has it, since the first never looks at it.
    fn value(&self, path: &SchemaPath) -> Option<(Type, bool)> {
        let is_compared = self.elements.contains_key(&Element::Value(path.clone()));
        let (before, after) = (path.declared(self.old), path.declared(self.new));
        let (declared, is_required) = after.or(before.filter(|_| is_compared))?;
        let mut declared = declared.clone();
        let Some(((old, was_required), _)) = before.zip(after) else {
            return Some((declared, is_required));
        };
        if let (Some(old), Type::Record { attrs, .. }) = (fields(old), &mut declared) {
            *attrs = self.attributes(path, old, attrs);
        }
        Some((declared, is_required && (was_required || !is_compared)))
    }

    fn attributes(&self, owner: &SchemaPath, old: &Attributes, new: &Attributes) -> Attributes {
        let keys = BTreeSet::from_iter(old.keys().chain(new.keys()));
        Attributes::with_attributes(keys.into_iter().filter_map(|key| {
            let (declared, is_required) = self.value(&owner.child(key))?;
            Some((key.clone(), AttributeType::new(declared.into(), is_required)))
        }))
    }
}
