//! Files that differ from a valid one by a single mistake.

use precedent_cedar::formats::written::{Format, Test};
use precedent_cedar::syntax::notation::Notation;
use precedent_cedar::syntax::tokens::tokens;
use serde_json::{Value as Json, json};

use super::rng::Rng;
use crate::file::{File, replaced};

/// Marks a key to be written twice, since `Json` cannot hold duplicate keys.
const REPEAT: &str = "\u{1}repeat ";
const STRAYS: &str = ", ; : :: . = ? @ ! - ( ) [ ] { } \"a\" 1 if in is has true a";

/// What can go wrong with one member of a JSON document.
#[derive(Clone, Copy, Debug)]
enum Mistake {
    Missing,
    Repeated,
    Null,
    WrongType,
    UnknownKey,
}

const MISTAKES: [Mistake; 5] =
    [Mistake::Missing, Mistake::Repeated, Mistake::Null, Mistake::WrongType, Mistake::UnknownKey];

/// For Cedar text: each token deleted, each separator doubled, and a comma after each list. For
/// JSON: each kind of mistake at each member.
pub(super) fn all(test: &Test, file: File) -> Vec<Test> {
    let Some((text, notation)) = file.text(test) else { return Vec::new() };
    let mut texts = Vec::new();
    if notation == Notation::Json {
        let json: Json = serde_json::from_str(text).unwrap_or_default();
        for pointer in pointers(&json, "") {
            texts.extend(MISTAKES.iter().filter_map(|mistake| mistake.apply(&json, &pointer)));
        }
    } else {
        for (span, token) in tokens(text, 0) {
            texts.push(replaced(text, span, " "));
            match token {
                "," | ";" | "::" | "." | "?" => texts.push(replaced(text, span, &token.repeat(2))),
                ")" | "]" | "}" | ">" => texts.push(replaced(text, span, &format!(",{token}"))),
                _ => {}
            }
        }
    }
    let mut tests = vec![test.clone(); texts.len()];
    for (test, text) in tests.iter_mut().zip(texts) {
        file.set_text(test, text);
    }
    tests
}

/// Makes one mistake at a random place.
pub(super) fn corrupt(test: &mut Test, rng: &mut Rng<'_>) -> Option<()> {
    let file =
        rng.pick(&[File::Policies, File::Policies, File::Schema, File::Entities, File::Context]);
    let (text, notation) = file.text(test)?;
    let corrupted = if notation == Notation::Json {
        let json: Json = serde_json::from_str(text).ok()?;
        let pointer = rng.any(pointers(&json, ""))?;
        rng.pick(&MISTAKES).apply(&json, &pointer)?
    } else {
        let (span, token) = rng.any(tokens(text, 0))?;
        let new = match rng.below(3) {
            0 => " ".to_owned(),
            1 => format!(" {} ", rng.word(STRAYS)),
            _ => format!(" {} {token}", rng.word(STRAYS)),
        };
        replaced(text, span, &new)
    };
    test.format = Format::Reading;
    file.set_text(test, corrupted);
    Some(())
}

/// The JSON pointers to a value and to all that it holds.
fn pointers(json: &Json, own: &str) -> Vec<String> {
    let mut all = vec![own.to_owned()];
    for (index, item) in json.as_array().into_iter().flatten().enumerate() {
        all.extend(pointers(item, &format!("{own}/{index}")));
    }
    for (key, field) in json.as_object().into_iter().flatten() {
        let key = key.replace('~', "~0").replace('/', "~1");
        all.extend(pointers(field, &format!("{own}/{key}")));
    }
    all
}

impl Mistake {
    fn apply(self, json: &Json, pointer: &str) -> Option<String> {
        let mut json = json.clone();
        let value = json.pointer_mut(pointer)?;
        match self {
            Self::Null => *value = Json::Null,
            Self::WrongType => *value = of_another_type(value),
            Self::UnknownKey => drop(value.as_object_mut()?.insert("unknown".into(), json!({}))),
            Self::Missing | Self::Repeated => {
                let copy = value.clone();
                let (parent, key) = pointer.rsplit_once('/')?;
                let key = key.replace("~1", "/").replace("~0", "~");
                match (json.pointer_mut(parent)?, self) {
                    (Json::Array(items), Self::Missing) => drop(items.remove(key.parse().ok()?)),
                    (Json::Array(items), _) => items.push(copy),
                    (Json::Object(fields), Self::Missing) => drop(fields.shift_remove(&key)),
                    (Json::Object(fields), _) => {
                        drop(fields.insert(format!("{REPEAT}{key}"), copy))
                    }
                    _ => return None,
                }
            }
        }
        Some(json.to_string().replace(Json::from(REPEAT).to_string().trim_matches('"'), ""))
    }
}

/// The value of another type that a lenient parser is most likely to accept in its place.
fn of_another_type(value: &Json) -> Json {
    match value {
        Json::Array(items) => items.first().cloned().unwrap_or(json!({})),
        Json::Object(fields) if fields.is_empty() => json!([]),
        Json::Object(_) => json!("a"),
        Json::String(_) => json!(1),
        Json::Null | Json::Bool(_) | Json::Number(_) => value.to_string().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_can_be_repeated() {
        let repeated = Mistake::Repeated.apply(&json!({ "a": { "b": 1 } }), "/a/b");
        assert_eq!(repeated.as_deref(), Some(r#"{"a":{"b":1,"b":1}}"#));
    }
}
