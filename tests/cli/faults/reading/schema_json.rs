//! Faults in reading a JSON schema, and in resolving the names of a schema in either syntax.

use cedar_policy::SchemaFragment;
use serde_json::{Value as Json, json};

use super::catalogue::ReadingFault;
use super::walk::{members, rewrite_json};

/// The JSON from which the official parser reads what the faulty one reads from `text`.
pub fn rewrite(faults: &[ReadingFault], text: &str) -> Result<String, String> {
    let mut resolved = Ok(());
    let text = rewrite_json(text, |schema| {
        if faults.contains(&ReadingFault::JsonAttributesOptionalByDefault) {
            for namespace in members(Some(&mut *schema)) {
                edit_types(namespace, &make_attributes_optional);
            }
        }
        resolved = resolve(faults, schema);
    });
    resolved?;
    Ok(text)
}

/// Translates schema text to JSON, if its names are resolved wrongly.
pub fn rewrite_translation(faults: &[ReadingFault], text: &str) -> Result<Option<Json>, String> {
    if faults.is_empty() {
        return Ok(None);
    }
    // The official parser will say what is wrong with text that has no translation.
    let Ok((fragment, _)) = SchemaFragment::from_cedarschema_str(text) else { return Ok(None) };
    let Ok(original) = fragment.to_json_value() else { return Ok(None) };
    let mut schema = original.clone();
    resolve(faults, &mut schema)?;
    Ok(if schema == original { None } else { Some(schema) })
}

fn resolve(faults: &[ReadingFault], schema: &mut Json) -> Result<(), String> {
    let declared = schema.clone();
    let Some(namespaces) = schema.as_object_mut() else { return Ok(()) };
    for (name, namespace) in namespaces {
        if faults.contains(&ReadingFault::ParentTypeNotSoughtAtTopLevel) {
            refuse_top_level_parents(&declared[name], &declared[""])?;
        }
        if faults.contains(&ReadingFault::ActionMayBeItsOwnParent) {
            drop_own_parents(name, namespace);
        }
        if faults.contains(&ReadingFault::EntityTypeHidesCommonType) {
            edit_types(namespace, &|kind| prefer_entity_type(&declared, name, kind));
        }
    }
    Ok(())
}

fn make_attributes_optional(kind: &mut Json) {
    for attribute in members(kind.get_mut("attributes")) {
        if let Some(fields) = attribute.as_object_mut() {
            fields.entry("required").or_insert(json!(false));
        }
    }
}

fn refuse_top_level_parents(namespace: &Json, top_level: &Json) -> Result<(), String> {
    let Some(own_types) = namespace["entityTypes"].as_object() else { return Ok(()) };
    for entity_type in own_types.values() {
        let Some(parents) = entity_type["memberOfTypes"].as_array() else { continue };
        for parent in parents.iter().filter_map(Json::as_str) {
            if !own_types.contains_key(parent) && top_level["entityTypes"][parent].is_object() {
                return Err(format!("failed to resolve type: {parent}"));
            }
        }
    }
    Ok(())
}

fn drop_own_parents(name: &str, namespace: &mut Json) {
    let Some(Json::Object(actions)) = namespace.get_mut("actions") else { return };
    let own_types = [Json::Null, json!("Action"), json!(format!("{name}::Action"))];
    for (id, action) in actions {
        if let Some(Json::Array(parents)) = action.get_mut("memberOf") {
            parents.retain(|parent| parent["id"] != *id || !own_types.contains(&parent["type"]));
        }
    }
}

fn prefer_entity_type(declared: &Json, namespace: &str, kind: &mut Json) {
    if kind.get("type") != Some(&json!("EntityOrCommon")) {
        return;
    }
    let Some(name) = kind["name"].as_str() else { return };
    let candidates = match name.rsplit_once("::") {
        Some(qualified) => vec![qualified],
        None => vec![(namespace, name), ("", name)],
    };
    let is_both = candidates.iter().any(|(namespace, name)| {
        let namespace = &declared[namespace];
        namespace["entityTypes"][name].is_object() && namespace["commonTypes"][name].is_object()
    });
    if is_both {
        kind["type"] = json!("Entity");
    }
}

/// Calls `edit` on every type that a namespace writes, however deep.
fn edit_types(namespace: &mut Json, edit: &impl Fn(&mut Json)) {
    let places = [
        ("commonTypes", ""),
        ("entityTypes", "/shape"),
        ("entityTypes", "/tags"),
        ("actions", "/appliesTo/context"),
    ];
    for (section, pointer) in places {
        for declaration in members(namespace.get_mut(section)) {
            if let Some(kind) = declaration.pointer_mut(pointer) {
                visit(kind, edit);
            }
        }
    }
}

fn visit(kind: &mut Json, edit: &impl Fn(&mut Json)) {
    edit(kind);
    if let Some(element) = kind.get_mut("element") {
        visit(element, edit);
    }
    for attribute in members(kind.get_mut("attributes")) {
        visit(attribute, edit);
    }
}
