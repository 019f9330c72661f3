//! Takes the attribute, tag and context values that an engine was sent out of its own words.

use serde_json::Value as Json;

use crate::cedar::syntax::tokens::tokens;

/// Shorter values stay, since cutting them would garble everything else.
const SHORTEST: usize = 4;

/// `message` is the line that the engine was sent, in either protocol.
pub(crate) fn redact(text: &str, message: &str) -> String {
    let message: Json = serde_json::from_str(message).unwrap_or_default();
    let mut values = Vec::new();
    match as_json(&message["entities"]) {
        Json::Array(entities) => {
            for entity in &entities {
                if entity.is_object() {
                    collect(&entity["attrs"], &mut values);
                    collect(&entity["tags"], &mut values);
                } else {
                    collect(entity, &mut values);
                }
            }
        }
        other => collect(&other, &mut values),
    }
    for request in message["requests"].as_array().into_iter().flatten() {
        collect(&as_json(&request["context"]), &mut values);
    }
    values.retain(|value| value.len() >= SHORTEST && text.contains(value));
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values.iter().fold(text.to_owned(), |text, value| text.replace(value, "<value>"))
}

/// Protocol 2 sends JSON as text. If that is damaged, any piece of it may be a value.
fn as_json(sent: &Json) -> Json {
    let Json::String(text) = sent else { return sent.clone() };
    let pieces = || tokens(text, 0).map(|(_, token)| token.trim_matches('"')).collect();
    serde_json::from_str(text).unwrap_or_else(|_| pieces())
}

/// Each value, in the ways in which an engine may quote it.
fn collect(value: &Json, values: &mut Vec<String>) {
    match value {
        Json::Array(members) => {
            for member in members {
                collect(member, values);
            }
        }
        Json::Object(fields) => {
            for (key, field) in fields {
                if key != "__entity" && key != "fn" {
                    collect(field, values);
                }
            }
        }
        Json::String(text) => {
            let once = escaped(text);
            values.extend([text.clone(), text.escape_debug().to_string(), escaped(&once), once]);
        }
        Json::Number(number) => values.push(number.to_string()),
        Json::Null | Json::Bool(_) => {}
    }
}

fn escaped(text: &str) -> String {
    let quoted = Json::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_cut_from_an_echo_of_either_protocol() {
        let entities = json!([{ "uid": { "id": "alice" }, "attrs": { "pin": "se\"cret" } }]);
        let context = json!({ "salary": 123_456 });
        let damaged = entities.to_string().replace("}]", "");
        for message in [
            json!({ "entities": entities, "requests": [{ "context": context }] }),
            json!({ "entities": entities.to_string(), "requests": [{ "context": context.to_string() }] }),
            json!({ "entities": damaged }),
        ] {
            let said = redact(&message.to_string(), &message.to_string());
            assert!(!said.contains("cret") && !said.contains("123456"), "{said}");
            assert!(said.contains("<value>"));
        }
    }
}
