//! Projects data onto a schema that it was not written for, by dropping what the schema lacks.

use precedent_base::input::Diagnostic;
use precedent_cedar::engine::store::uid_of;
use precedent_cedar::engine::types::entity_type;
use precedent_cedar::engine::{EntityData, Record, Schema, Store};
use precedent_cedar::official::{Attributes, Entity, Literal, Type, Value, ValueKind};
use smol_str::SmolStr;

/// Why a value cannot be shown as one of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Violation {
    WrongType,
    /// A record in it lacks a required attribute.
    Incomplete,
}

/// The context and its unknown keys. Nothing if the schema would reject it whatever they are.
pub(super) fn context(
    given: &Record,
    declared: &Attributes,
    schema: &Schema,
) -> Option<(Record, Vec<SmolStr>)> {
    let (mut record, mut unknown) = (Record::new(), Vec::new());
    for (key, attribute) in declared.iter() {
        match given.get(key).map(|it| value(it, &attribute.attr_type, schema)) {
            Some(Ok(value)) => {
                record.insert(key.clone(), value);
            }
            Some(Err(Violation::WrongType)) => return None,
            Some(Err(Violation::Incomplete)) => unknown.push(key.clone()),
            None if attribute.is_required => unknown.push(key.clone()),
            None => {}
        }
    }
    Some((record, unknown))
}

/// The projected entity. A required attribute of the wrong type is dropped, which makes it unknown.
/// `None` if the whole entity must count as unknown.
pub(super) fn entity(entity: &Entity, schema: &Schema) -> Option<EntityData> {
    let own_type = entity.uid().entity_type();
    let (declared, given) = (schema.entity_type(own_type)?, EntityData::of(entity));
    let mut data = EntityData { parents: given.parents, ..EntityData::default() };
    data.parents.retain(|parent| schema.may_be_in(own_type, parent.entity_type()));
    for (key, attribute) in declared.attributes().iter() {
        match given.attrs.get(key).map(|it| value(it, &attribute.attr_type, schema)) {
            Some(Ok(value)) => {
                data.attrs.insert(key.clone(), value);
            }
            Some(Err(_)) if !attribute.is_required => return None,
            Some(Err(_)) | None => {}
        }
    }
    if let Some(tag_type) = declared.tag_type() {
        for (key, tag) in &given.tags {
            data.tags.insert(key.clone(), value(tag, tag_type, schema).ok()?);
        }
    }
    Some(data)
}

/// The store's entities with the schema's actions. Without a schema, with the actions of `own`.
pub(super) fn store(
    given: &Store,
    own: &Store,
    schema: Option<&Schema>,
) -> Result<Store, Diagnostic> {
    let (mut entities, mut excerpts) = (Vec::new(), Vec::new());
    for (listed, excerpt) in given.all.iter().zip(&given.excerpts) {
        let data = match schema {
            Some(schema) => entity(listed, schema),
            None if listed.uid().is_action() && own.get(listed.uid()).is_some() => None,
            None => Some(EntityData::of(listed)),
        };
        if let Some(data) = data {
            entities.push(data.into_entity(listed.uid()));
            excerpts.push(excerpt);
        }
    }
    for (listed, excerpt) in own.all.iter().zip(&own.excerpts) {
        if schema.is_none() && listed.uid().is_action() {
            entities.push(EntityData::of(listed).into_entity(listed.uid()));
            excerpts.push(excerpt);
        }
    }
    Store::new(entities, schema, |index| excerpts[index].clone())
}

fn value(given: &Value, declared: &Type, schema: &Schema) -> Result<Value, Violation> {
    let fits = match (&given.value, declared) {
        (ValueKind::Set(members), Type::Set { element_type: Some(member_type) }) => {
            let members = members.iter().map(|member| value(member, member_type, schema));
            return Ok(Value::set(members.collect::<Result<Vec<_>, _>>()?, None));
        }
        (ValueKind::Record(fields), Type::Record { attrs, .. }) => {
            return match context(fields, attrs, schema) {
                Some((record, unknown)) if unknown.is_empty() => Ok(Value::record(record, None)),
                Some(_) => Err(Violation::Incomplete),
                None => Err(Violation::WrongType),
            };
        }
        (ValueKind::Lit(Literal::Bool(_)), Type::Bool(_))
        | (ValueKind::Lit(Literal::Long(_)), Type::Long)
        | (ValueKind::Lit(Literal::String(_)), Type::String) => true,
        (ValueKind::ExtensionValue(made), Type::ExtensionType { name }) => made.typename() == *name,
        (_, Type::Entity(kind)) => uid_of(given).is_some_and(|uid| {
            let values = schema.enums().get(uid.entity_type());
            entity_type(kind) == Some(uid.entity_type())
                && values.is_none_or(|values| values.contains(uid))
        }),
        _ => false,
    };
    if fits { Ok(given.clone()) } else { Err(Violation::WrongType) }
}
