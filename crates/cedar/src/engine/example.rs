//! An example value of each type that a schema can declare.

use super::extension;
use super::store::{ByType, Record};
use super::types::entity_type;
use crate::official::{Attributes, Eid, EntityType, EntityUID, Type, Value};

pub fn value(declared: &Type, existing: &ByType) -> Value {
    let made = match declared {
        Type::Bool(_) => Some(true.into()),
        Type::Long => Some(1i64.into()),
        Type::Set { .. } => Some(Value::empty_set(None)),
        Type::Record { attrs, .. } => Some(Value::record(record(attrs, existing), None)),
        Type::Entity(kind) => entity_type(kind).map(|name| entity(name, existing).into()),
        Type::ExtensionType { name } => {
            let name = name.to_string();
            let constructor = extension::constructor_of(&name);
            extension::construct(constructor, extension::example(constructor))
        }
        Type::String | Type::Never => None,
    };
    made.unwrap_or_else(|| "example".into())
}

pub fn entity(name: &EntityType, existing: &ByType) -> EntityUID {
    let first = existing.get(name).and_then(|uids| uids.first()).cloned();
    first.unwrap_or_else(|| EntityUID::from_components(name.clone(), Eid::new("example"), None))
}

/// The required attributes.
pub fn record(attributes: &Attributes, existing: &ByType) -> Record {
    let required = attributes.iter().filter(|(_, attribute)| attribute.is_required);
    required
        .map(|(name, attribute)| (name.clone(), value(&attribute.attr_type, existing)))
        .collect()
}
