//! Takes the attribute, tag and context values that an engine was sent out of its own words.

use precedent_cedar::formats::written::Test;
use precedent_cedar::syntax::tokens::tokens;
use serde_json::{Value as Json, json};

use super::operators;

/// Shorter values stay, since cutting them would garble everything else.
const SHORTEST: usize = 4;
/// A longer value is known by so many bytes of its start, since it may have been cut short.
const TELLING: usize = 24;

/// `messages` are lines that the engine was sent, in either protocol.
pub(super) fn redact(text: &str, messages: &[&str]) -> String {
    let sent = messages.iter().filter_map(|message| serde_json::from_str(message).ok());
    without(text, &Vec::from_iter(sent.flat_map(|message| values_in(&message))))
}

/// For the values of a test that the engine was not sent as it stands.
pub(super) fn redact_values_of(text: &str, test: &Test) -> String {
    let requests: Json = test.requests.iter().map(|it| json!({ "context": it.context })).collect();
    without(text, &values_in(&json!({ "entities": &*test.entities, "requests": requests })))
}

fn values_in(message: &Json) -> Vec<String> {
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
    values.retain(|value| value.len() >= SHORTEST);
    values.sort();
    values.dedup();
    values
}

/// All values are found before any is cut, since they may overlap.
fn without(text: &str, values: &[String]) -> String {
    let mut is_cut = vec![false; text.len()];
    for value in values {
        let telling = &value[..value.floor_char_boundary(TELLING)];
        let mut end = 0;
        while let Some(skipped) = text[end..].find(telling) {
            let start = end + skipped;
            let alike = text[start..].chars().zip(value.chars()).take_while(|(a, b)| a == b);
            end = start + alike.map(|(letter, _)| letter.len_utf8()).sum::<usize>();
            is_cut[start..end].fill(true);
        }
    }
    let mut kept = String::new();
    for (offset, letter) in text.char_indices() {
        if !is_cut[offset] {
            kept.push(letter);
        } else if offset == 0 || !is_cut[offset - 1] {
            kept += "<value>";
        }
    }
    kept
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
                let names_function = key == "fn" && operators::all().any(|name| *field == name);
                if key != "__entity" && !names_function {
                    collect(field, values);
                }
            }
        }
        Json::String(text) => {
            let once = escaped(text);
            let twice = escaped(&once);
            values.extend([text.clone(), text.trim().to_owned(), text.escape_debug().to_string()]);
            values.extend([in_ascii(&once), in_ascii(&twice), once, twice]);
        }
        Json::Number(number) => values.push(number.to_string()),
        Json::Null | Json::Bool(_) => {}
    }
}

fn escaped(text: &str) -> String {
    let quoted = Json::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// As Python, for one, writes JSON.
fn in_ascii(text: &str) -> String {
    let mut ascii = String::new();
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(char::from(byte)),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}

#[cfg(test)]
mod tests {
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
            let said = redact(&message.to_string(), &[&message.to_string()]);
            assert!(!said.contains("cret") && !said.contains("123456"), "{said}");
            assert!(said.contains("<value>"));
        }
    }

    #[test]
    fn a_value_is_cut_however_it_is_quoted() {
        let said = |context: Json, text: &str| {
            redact(text, &[&json!({ "requests": [{ "context": context }] }).to_string()])
        };
        assert_eq!(said(json!({ "a": "Köln 😀" }), r"in K\u00f6ln \ud83d\ude00"), "in <value>");
        assert_eq!(said(json!({ "a": "secret\n" }), "bad secret"), "bad <value>");
        assert_eq!(said(json!({ "a": "é".repeat(99) }), &("é".repeat(20) + "…")), "<value>…");
        assert_eq!(said(json!({ "a": "abcde", "b": "defg" }), "abcdefg!"), "<value>!");
        let calls = json!({ "fn": "Alex", "a": { "fn": "decimal", "arg": "12.5" } });
        assert_eq!(said(calls, "Alex decimal(12.5)"), "<value> decimal(<value>)");
    }
}
