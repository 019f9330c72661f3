//! A schema that admits the requests of both versions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use precedent_cedar::engine::types::parent_types;
use precedent_cedar::engine::{Holder, Schema, SchemaPath};
use precedent_cedar::official::{
    Attributes, EntityType, EntityUID, Type, ValidatorEntityType, ValidatorSchema, validator,
};
use smol_str::SmolStr;

use super::elements::{Element, fields};

/// The new schema, with what the old one has in the elements that are compared.
pub(super) fn of(old: &Schema, new: &Schema, elements: &BTreeMap<Element, usize>) -> Schema {
    let union = Union { old, new, elements };
    let names: BTreeSet<&EntityType> =
        [old, new].into_iter().flat_map(|it| it.declared().entity_type_names()).collect();
    let actions: BTreeSet<&EntityUID> =
        [old, new].into_iter().flat_map(|it| &it.actions).map(|it| it.uid()).collect();
    let members = union.members(&names);
    let types = names.iter().filter_map(|name| union.entity_type(name, &members[name]));
    let declared = ValidatorSchema::new(
        types,
        actions.iter().filter_map(|action| union.action(action, &actions)),
    );
    new.with_declarations(declared)
}

/// Two schemas, and the elements in which both count.
struct Union<'a> {
    old: &'a Schema,
    new: &'a Schema,
    elements: &'a BTreeMap<Element, usize>,
}

impl<'a> Union<'a> {
    /// The versions that count for an element, the new one first.
    fn versions(&self, element: &Element) -> Vec<&'a Schema> {
        if self.elements.contains_key(element) { vec![self.new, self.old] } else { vec![self.new] }
    }

    /// For each type, those that may be in it at any depth.
    fn members(
        &self,
        names: &BTreeSet<&'a EntityType>,
    ) -> BTreeMap<&'a EntityType, BTreeSet<&'a EntityType>> {
        let mut members: BTreeMap<_, BTreeSet<_>> =
            names.iter().map(|name| (*name, BTreeSet::new())).collect();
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

    fn entity_type(
        &self,
        name: &EntityType,
        members: &BTreeSet<&EntityType>,
    ) -> Option<ValidatorEntityType> {
        let mut declared = self.new.entity_type(name).or(self.old.entity_type(name))?.clone();
        declared.descendants = members.iter().copied().cloned().collect();
        let (Some(old), Some(new)) = (self.old.entity_type(name), self.new.entity_type(name))
        else {
            return Some(declared);
        };
        let versions = self.versions(&Element::Type(name.clone()));
        let lists: Option<Vec<_>> =
            versions.iter().map(|schema| schema.enums().get(name)).collect();
        if let (Some(lists), validator::ValidatorEntityTypeKind::Enum(values)) =
            (lists, &mut declared.kind)
        {
            for uid in lists.into_iter().flatten() {
                if !values.contains(uid.eid()) {
                    values.push(uid.eid().clone());
                }
            }
            return Some(declared);
        }
        let attributes = self.attributes(
            &SchemaPath::of(Holder::Entity(name.clone())),
            old.attributes(),
            new.attributes(),
        );
        let tags =
            self.value(&SchemaPath::of(Holder::Tag(name.clone()))).map(|(declared, _)| declared);
        Some(ValidatorEntityType::new_standard(
            name.clone(),
            declared.descendants,
            attributes,
            new.open_attributes(),
            tags,
            None,
        ))
    }

    fn action(
        &self,
        uid: &EntityUID,
        all: &BTreeSet<&EntityUID>,
    ) -> Option<validator::ValidatorActionId> {
        let versions = self.versions(&Element::Action(uid.clone()));
        let declared: Vec<_> =
            versions.iter().filter_map(|schema| schema.declared().get_action_id(uid)).collect();
        let is_member = |member: &&&EntityUID| {
            self.new
                .action(member)
                .or(self.old.action(member))
                .is_some_and(|it| it.is_descendant_of(uid))
        };
        let context =
            match (self.old.declared().context_type(uid), self.new.declared().context_type(uid)) {
                (Some(_), Some(_)) => self.value(&SchemaPath::of(Holder::Context(uid.clone())))?.0,
                (old, new) => new.or(old)?.clone(),
            };
        Some(validator::ValidatorActionId::new_defined(
            uid.clone(),
            declared.iter().flat_map(|it| it.principals()).cloned(),
            declared.iter().flat_map(|it| it.resources()).cloned(),
            all.iter().filter(is_member).copied().cloned(),
            context,
            None,
        ))
    }

    /// What one version lacks stays as the other has it, since the first never looks at it.
    fn value(&self, path: &SchemaPath) -> Option<(Type, bool)> {
        let is_compared = self.elements.contains_key(&Element::Value(path.clone()));
        match (path.declared(self.old), path.declared(self.new)) {
            (Some((old, was_required)), Some((new, is_required))) => {
                let declared = match (fields(old), new) {
                    (Some(old), Type::Record { attrs, open_attributes }) => Type::Record {
                        attrs: self.attributes(path, old, attrs),
                        open_attributes: *open_attributes,
                    },
                    _ => new.clone(),
                };
                Some((declared, is_required && (was_required || !is_compared)))
            }
            (None, Some((declared, is_required))) => Some((declared.clone(), is_required)),
            (Some((declared, is_required)), None) if is_compared => {
                Some((declared.clone(), is_required))
            }
            (_, None) => None,
        }
    }

    fn attributes(&self, owner: &SchemaPath, old: &Attributes, new: &Attributes) -> Attributes {
        let keys: BTreeSet<&SmolStr> = old.keys().chain(new.keys()).collect();
        Attributes::with_attributes(keys.into_iter().filter_map(|key| {
            let (declared, is_required) = self.value(&owner.child(key))?;
            Some((
                key.clone(),
                validator::types::AttributeType::new(Arc::new(declared), is_required),
            ))
        }))
    }
}
