//! Cedar values as Cedar text, as JSON with explicit escapes, and as a fixture's YAML.

use precedent_base::input::yaml_text;
use serde_json::{Value as Json, json};

use super::extension;
use super::store::{EntityData, Record};
use crate::official::{Entity, EntityUID, Literal, RestrictedExpr, Value, ValueKind};

/// An expression that evaluates to the value.
pub fn cedar(value: &Value) -> String {
    match (&value.value, extension::spelling(value)) {
        (_, Some((constructor, text))) => format!("{constructor}(\"{text}\")"),
        (ValueKind::Set(members), _) => {
            format!("[{}]", members.iter().map(cedar).collect::<Vec<_>>().join(", "))
        }
        (ValueKind::Record(fields), _) => {
            let fields = fields
                .iter()
                .map(|(key, value)| format!("\"{}\": {}", key.escape_debug(), cedar(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        (ValueKind::Lit(literal), _) => literal.to_string(),
        (ValueKind::ExtensionValue(_), _) => RestrictedExpr::from(value.clone()).to_string(),
    }
}

pub fn uid_json(uid: &EntityUID) -> Json {
    let id: &str = uid.eid().as_ref();
    json!({ "type": uid.entity_type().to_string(), "id": id })
}

pub fn json(value: &Value) -> Json {
    let escape = |function: &str, text: &str| json!({ "__extn": { "fn": function, "arg": text } });
    match &value.value {
        ValueKind::Lit(Literal::Bool(truth)) => json!(truth),
        ValueKind::Lit(Literal::Long(number)) => json!(number),
        ValueKind::Lit(Literal::String(text)) => json!(text.as_str()),
        ValueKind::Lit(Literal::EntityUID(uid)) => json!({ "__entity": uid_json(uid) }),
        ValueKind::Set(members) => members.iter().map(json).collect(),
        ValueKind::Record(fields) => record_json(fields),
        ValueKind::ExtensionValue(_) => match extension::spelling(value) {
            Some((constructor, text)) => escape(&constructor, &text),
            None => {
                let distance = format!("{}ms", extension::milliseconds(value).unwrap_or_default());
                let arguments = [escape("datetime", "1970-01-01"), escape("duration", &distance)];
                json!({ "__extn": { "fn": "offset", "args": arguments } })
            }
        },
    }
}

pub fn record_json(record: &Record) -> Json {
    Json::Object(record.iter().map(|(key, value)| (key.to_string(), json(value))).collect())
}

/// With direct parents only: working out the rest is the reader's job.
pub fn entity_json(entity: &Entity) -> Json {
    let parts = EntityData::of(entity);
    let parents: Vec<Json> = parts.parents.iter().map(uid_json).collect();
    let mut json = json!({
        "uid": uid_json(entity.uid()),
        "attrs": record_json(&parts.attrs),
        "parents": parents,
    });
    if !parts.tags.is_empty() {
        json["tags"] = record_json(&parts.tags);
    }
    json
}

/// Quoted only where YAML would split or misread it.
pub fn uid_yaml(uid: &EntityUID) -> String {
    let id: &str = uid.eid().as_ref();
    let is_ordinary = |letter: char| letter.is_ascii_alphanumeric() || " _-./@+=".contains(letter);
    if id.chars().all(is_ordinary) { uid.to_string() } else { yaml_text::quoted(&uid.to_string()) }
}

/// `typed` says whether a schema will tell the reader what each scalar is.
pub fn yaml(value: &Value, typed: bool) -> String {
    match &value.value {
        ValueKind::Lit(Literal::String(text)) => yaml_text::scalar(text),
        ValueKind::Lit(Literal::EntityUID(uid))
            if typed || !uid_yaml(uid).starts_with(['\'', '"']) =>
        {
            uid_yaml(uid)
        }
        ValueKind::Set(members) => {
            yaml_text::list(members.iter().map(|member| yaml(member, typed)))
        }
        ValueKind::Record(fields) => {
            yaml_text::mapping(fields.iter().map(|(key, value)| (key, yaml(value, typed))))
        }
        _ => match extension::spelling(value) {
            Some((_, text)) if typed => yaml_text::quoted(&text),
            _ => json_as_yaml(&json(value)),
        },
    }
}

fn json_as_yaml(json: &Json) -> String {
    match json {
        Json::String(text) => yaml_text::scalar(text),
        Json::Array(items) => yaml_text::list(items.iter().map(json_as_yaml)),
        Json::Object(fields) => {
            yaml_text::mapping(fields.iter().map(|(key, value)| (key, json_as_yaml(value))))
        }
        other => other.to_string(),
    }
}
