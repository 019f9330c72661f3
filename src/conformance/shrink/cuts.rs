//! The ways to make a test smaller, the most promising first. Most of them break it.

use std::collections::BTreeSet;

use cedar_policy::{PolicySet, SchemaFragment};
use serde_json::{Value as Json, json};

use crate::cedar::engine::render;
use crate::cedar::syntax::notation::Notation;
use crate::cedar::syntax::outline::{self, Form, Syntax};
use crate::conformance::corpus::{Test, Text};
use crate::conformance::reference::Scene;
use crate::input::Span;

pub(super) enum Cut {
    /// JSON policies become Cedar text, which the other cuts work on.
    Translate,
    Policies(Span, String),
    /// Takes an attribute out of the schema, the entities and the context at once.
    Attribute(String),
    /// Takes out what lies at a JSON pointer into the data.
    Member(String),
}

pub(super) fn of(test: &Test) -> Vec<Cut> {
    let mut cuts = if test.policies.notation == Notation::Json {
        vec![Cut::Translate]
    } else {
        in_policies(test)
    };
    let data = data(test).unwrap_or_default();
    let (mut level, mut names) = (vec![(String::new(), &data)], BTreeSet::new());
    let mut members = Vec::new();
    while !level.is_empty() {
        level = level.iter().flat_map(|(pointer, value)| children(pointer, value)).collect();
        let declared = level.iter().filter(|(pointer, _)| {
            pointer.starts_with("/schema") && pointer.ends_with("/attributes")
        });
        names.extend(
            declared.filter_map(|(_, value)| value.as_object()).flat_map(|it| it.keys().cloned()),
        );
        members.extend(level.iter().map(|(pointer, _)| Cut::Member(pointer.clone())));
    }
    cuts.extend(names.into_iter().map(Cut::Attribute).chain(members));
    cuts
}

fn children<'j>(pointer: &str, value: &'j Json) -> Vec<(String, &'j Json)> {
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .zip(0..)
        .map(|(item, index): (_, usize)| (index.to_string(), item));
    let fields = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it));
    items.chain(fields).map(|(key, child)| (format!("{pointer}/{key}"), child)).collect()
}

fn in_policies(test: &Test) -> Vec<Cut> {
    let text = &*test.policies.text;
    let (scene, spans) = (Scene::new(test), outline::policy_spans(text));
    let mut cuts: Vec<(Span, String)> = spans.iter().map(|span| (*span, String::new())).collect();
    for (span, outline) in
        spans.iter().filter_map(|span| Some((span, outline::outline(text, *span)?)))
    {
        cuts.push((Span::new(span.start, outline.effect.start), String::new()));
        cuts.extend(outline.clauses.iter().map(|clause| {
            (Span::new(text[..clause.span.start].trim_end().len(), clause.span.end), String::new())
        }));
        cuts.extend(
            outline
                .scope
                .iter()
                .map(|part| (Span::new(part.variable.end, part.span.end), String::new())),
        );
        for part in outline.clauses.iter().flat_map(|clause| clause.body.all()) {
            let value =
                scene.as_ref().and_then(|it| it.value(&text[part.span.start..part.span.end], 0));
            // Only a shorter text or one that reads no data, or shrinking might never end.
            let value = value
                .map(|it| render::cedar(&it))
                .filter(|it| !part.is_constant() || it.len() < part.span.end - part.span.start);
            cuts.extend(value.into_iter().chain(simpler(part, text)).map(|it| (part.span, it)));
            if matches!(part.form, Form::Set | Form::And | Form::Or) {
                let items = part.part_spans();
                cuts.extend(
                    (0..items.len()).map(|index| (Span::of_item(&items, index), String::new())),
                );
            }
        }
    }
    let mut comments = text
        .match_indices("//")
        .filter(|(at, _)| spans.iter().all(|it| !(it.start..it.end).contains(at)));
    cuts.extend(comments.next().map(|(at, _)| {
        (Span::new(at, text[at..].find('\n').map_or(text.len(), |end| at + end)), String::new())
    }));
    cuts.into_iter()
        .filter(|(span, new)| text[span.start..span.end] != *new)
        .map(|(span, new)| Cut::Policies(span, new))
        .collect()
}

/// An expression's own operands, and the plainest constants.
fn simpler(part: &Syntax, text: &str) -> Vec<String> {
    let operands = part.parts.iter().map(|it| &text[it.span.start..it.span.end]);
    let shorter = operands
        .chain(["true", "false", "0"])
        .filter(|it| it.len() < part.span.end - part.span.start);
    shorter.map(str::to_owned).collect()
}

/// All of a test but its policies, as one document.
fn data(test: &Test) -> Option<Json> {
    let schema = match test.schema.notation {
        Notation::Cedar => {
            SchemaFragment::from_cedarschema_str(&test.schema.text).ok()?.0.to_json_value().ok()?
        }
        Notation::Json => serde_json::from_str(&test.schema.text).ok()?,
    };
    let entities: Json = serde_json::from_str(&test.entities).ok()?;
    Some(json!({
        "entities": entities,
        "schema": schema,
        "context": test.requests.first().map(|it| &it.context),
    }))
}

impl Cut {
    pub(super) fn apply(&self, original: &Test) -> Option<Test> {
        let mut test = original.clone();
        match self {
            Self::Translate => {
                test.policies =
                    Text::cedar(PolicySet::from_json_str(&test.policies.text).ok()?.to_cedar()?)
            }
            Self::Policies(span, replacement) => {
                let mut text = test.policies.text.to_string();
                text.replace_range(span.start..span.end, replacement);
                let lines = text.lines().filter(|line| !line.trim().is_empty());
                test.policies =
                    Text::cedar(lines.map(|line| format!("{line}\n")).collect::<String>());
            }
            Self::Attribute(_) | Self::Member(_) => {
                let before = data(original)?;
                let after = self.without(before.clone())?;
                test.entities = format!("{:#}\n", after.get("entities")?).into();
                test.requests
                    .iter_mut()
                    .for_each(|request| request.context = after["context"].clone());
                if after.get("schema")? != &before["schema"] {
                    test.schema.text = match test.schema.notation {
                        Notation::Cedar => SchemaFragment::from_json_value(after["schema"].clone())
                            .ok()?
                            .to_cedarschema()
                            .ok()?
                            .into(),
                        Notation::Json => format!("{:#}\n", after["schema"]).into(),
                    };
                }
                // Reading and writing the schema may bring back what was cut.
                (data(&test)?.to_string().len() < before.to_string().len()).then_some(())?;
            }
        }
        Some(test)
    }

    fn without(&self, mut data: Json) -> Option<Json> {
        match self {
            Self::Attribute(name) => remove_attribute(&mut data, name, false),
            Self::Member(pointer) => {
                let (parent, key) = pointer.rsplit_once('/')?;
                match data.pointer_mut(parent)? {
                    Json::Array(items) => items.remove(key.parse().ok()?),
                    other => other
                        .as_object_mut()?
                        .shift_remove(&key.replace("~1", "/").replace("~0", "~"))?,
                };
            }
            Self::Translate | Self::Policies(..) => {}
        }
        Some(data)
    }
}

/// From the top level of every entity and context, and from their declarations.
fn remove_attribute(value: &mut Json, name: &str, holds_attributes: bool) {
    match value {
        Json::Object(fields) if holds_attributes => drop(fields.shift_remove(name)),
        Json::Object(fields) => {
            for (key, inner) in fields {
                let is_declaration =
                    key == "context" && inner.get("type").is_some_and(|it| it == "Record");
                remove_attribute(
                    inner,
                    name,
                    matches!(key.as_str(), "attrs" | "attributes" | "context") && !is_declaration,
                );
            }
        }
        Json::Array(items) => items.iter_mut().for_each(|item| remove_attribute(item, name, false)),
        _ => {}
    }
}
