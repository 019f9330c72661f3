//! Faults in checking entities and requests against a schema.

use cedar_policy::{Entities, Entity, EntityUid, Request, RequestValidationError, Schema};
use cedar_policy_core::ast;
use cedar_policy_core::validator::ValidatorSchema;
use serde_json::{Value as Json, json};

use super::catalogue::ReadingFault;
use super::walk::{members, rewrite_json};

/// The JSON from which the official parser reads what the faulty one reads from `text`.
pub fn rewrite_entities(faults: &[ReadingFault], text: &str, schema: &Schema) -> String {
    if !faults.contains(&ReadingFault::UndeclaredAttributeDropped) {
        return text.to_owned();
    }
    rewrite_json(text, |entities| {
        for entity in members(Some(entities)) {
            drop_undeclared_attributes(entity, schema.as_ref());
        }
    })
}

fn drop_undeclared_attributes(entity: &mut Json, schema: &ValidatorSchema) {
    let Ok(uid) = EntityUid::from_json(entity["uid"].clone()) else { return };
    if let Some(declared) = schema.get_entity_type(ast::EntityUID::from(uid).entity_type())
        && let Some(Json::Object(attributes)) = entity.get_mut("attrs")
    {
        attributes.retain(|name, _| declared.attr(name).is_some());
    }
}

/// Refuses some of the `entities` that the official parser read from `text` with a schema.
pub fn check_entities(
    faults: &[ReadingFault],
    text: &str,
    entities: &Entities,
) -> Result<(), String> {
    if !faults.contains(&ReadingFault::TagsReadWithoutSchema) {
        return Ok(());
    }
    let Ok(written) = serde_json::from_str::<Vec<Json>>(text) else { return Ok(()) };
    for entity in written {
        let Some(tags) = entity["tags"].as_object() else { continue };
        let Ok(uid) = EntityUid::from_json(entity["uid"].clone()) else { continue };
        let only_tags = json!({ "uid": entity["uid"], "attrs": {}, "parents": [], "tags": tags });
        let unguided = Entity::from_json_value(only_tags, None).ok();
        for name in tags.keys() {
            let value = |entity: Option<&Entity>| entity?.tag(name)?.ok();
            if value(unguided.as_ref()) != value(entities.get(&uid)) {
                return Err(format!("in tag `{name}` on `{uid}`, type mismatch"));
            }
        }
    }
    Ok(())
}

/// Whether a request passes although the official check fails with `error`.
pub fn overlooks(
    faults: &[ReadingFault],
    error: &RequestValidationError,
    request: &Request,
    schema: &Schema,
) -> bool {
    faults.contains(&ReadingFault::RequestEnumIdUnchecked)
        && matches!(error, RequestValidationError::InvalidEnumEntity(_))
        && passes_other_checks(request, schema) == Some(true)
}

/// The official check stops at its first error, which may hide another.
fn passes_other_checks(request: &Request, schema: &Schema) -> Option<bool> {
    let (principal, action, resource) =
        (request.principal()?, request.action()?, request.resource()?);
    Some(
        schema.principals_for_action(action)?.any(|name| name == principal.type_name())
            && schema.resources_for_action(action)?.any(|name| name == resource.type_name())
            && request.context()?.validate(schema, action).is_ok(),
    )
}
