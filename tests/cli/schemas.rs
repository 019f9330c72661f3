//! The JSON Schemas for editors agree with the loaders.

use granit_parser::{Event, Parser, ScalarStyle};
use jsonschema::Validator;
use rayon::prelude::*;
use serde_json::{Map, Value as Json};

use crate::project::{Project, repository};
use crate::recorded;

fn schema(name: &str) -> Validator {
    let text = std::fs::read(repository(&format!("schemas/{name}.schema.json"))).unwrap();
    jsonschema::validator_for(&serde_json::from_slice(&text).unwrap()).unwrap()
}

/// YAML as an editor reads it.
fn as_json(yaml: &str) -> Option<Json> {
    let (mut open, mut anchors) = (vec![(0, Vec::<Json>::new())], std::collections::HashMap::new());
    for event in Parser::new_from_str(yaml) {
        let (event, _) = event.ok()?;
        let (anchor, value) = match &event {
            Event::Scalar { value, style, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. }) && event.tag().is_none();
                let text = if is_plain && matches!(&**value, "" | "~") { "null" } else { value };
                let typed = serde_json::from_str(text).ok().filter(|_| is_plain);
                (event.anchor_id().unwrap_or(0), typed.unwrap_or_else(|| text.into()))
            }
            Event::Alias { anchor_id, .. } => (0, Json::clone(anchors.get(anchor_id)?)),
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                open.push((event.anchor_id().unwrap_or(0), Vec::new()));
                continue;
            }
            Event::SequenceEnd { .. } => {
                open.pop().map(|(anchor, items)| (anchor, items.into()))?
            }
            Event::MappingEnd { .. } => {
                open.pop().map(|(anchor, items)| (anchor, mapping(&items)))?
            }
            _ => continue,
        };
        anchors.insert(anchor, value.clone());
        open.last_mut()?.1.push(value);
    }
    open.pop()?.1.pop()
}

fn mapping(keys_and_values: &[Json]) -> Json {
    let mut fields = Map::new();
    for pair in keys_and_values.chunks(2) {
        match (pair[0].as_str(), &pair[1]) {
            (Some("<<"), Json::Object(base)) => {
                base.iter().for_each(|(key, value)| _ = fields.entry(key).or_insert(value.clone()))
            }
            (key, value) => {
                _ = fields.insert(key.map_or(pair[0].to_string(), str::to_owned), value.clone())
            }
        }
    }
    fields.into()
}

/// The document with one key taken out or added, in every place but those that hold the user's own keys.
fn variants(document: &Json) -> Vec<Json> {
    let (mut pending, mut shapes, mut all) = (vec![String::new()], Vec::new(), Vec::new());
    while let Some(pointer) = pending.pop() {
        let node = document.pointer(&pointer).unwrap();
        pending.extend(
            (0..node.as_array().map_or(0, Vec::len)).map(|index| format!("{pointer}/{index}")),
        );
        let Some(fields) = node.as_object() else { continue };
        let is_cedar = document.get("manifest").is_none();
        let is_free = |key: &str| {
            matches!(key, "attrs" | "tags" | "allow" | "variables" | "claims" | "arguments")
                || key == "context" && is_cedar
                || key.starts_with("x-")
        };
        pending.extend(
            fields.keys().filter(|key| !is_free(key)).map(|key| format!("{pointer}/{key}")),
        );
        let shape = (
            pointer.replace(|it: char| it.is_ascii_digit(), ""),
            fields.keys().collect::<Vec<_>>(),
        );
        if !shapes.contains(&shape) {
            shapes.push(shape);
            for key in fields.keys().map(String::as_str).chain(["surplus"]) {
                let mut variant = document.clone();
                let fields = variant.pointer_mut(&pointer).unwrap().as_object_mut().unwrap();
                if fields.shift_remove(key).is_none() {
                    fields.insert(key.into(), 1.into());
                }
                all.push(variant);
            }
        }
    }
    all
}

/// A schema cannot see other files, so the loader may refuse more: but never for a key alone.
fn check(name: &str, example: &str, file: &str, command: &str) {
    let (schema, folder) = (schema(name), repository(example));
    let original = as_json(&std::fs::read_to_string(folder.join(file)).unwrap()).unwrap();
    assert!(schema.is_valid(&original));
    variants(&original).par_iter().for_each(|variant| {
        let project = Project::new();
        let result = project
            .copy(&folder, ".")
            .write("variant.yaml", variant.to_string())
            .json(&format!("{command} variant.yaml"));
        let errors = result["errors"].to_string();
        let is_about_keys =
            variant.to_string().contains("surplus") || errors.contains("MISSING_KEY");
        match schema.validate(variant) {
            Ok(()) => assert!(!is_about_keys, "only the loader refuses: {errors}"),
            Err(error) => assert_eq!(result["isValid"], false, "only the schema refuses: {error}"),
        }
    });
}

#[test]
fn for_cedar_fixtures() {
    check("cedar-fixture", "examples/docshare", "authorization.tests.yaml", "validate");
    check("cedar-fixture", "examples/docshare", "proofs.yaml", "validate");
    check("cedar-fixture", "examples/gateway", "authorization.tests.yaml", "validate");
    check("cedar-fixture", "examples/verified-permissions", "authorization.tests.yaml", "validate");
    check("cedar-fixture", "tests/cli/projects/layered", "project.yaml", "validate");
    check("cedar-fixture", "tests/cli/projects/layered", "assuming.yaml", "validate");
    check("cedar-fixture", "tests/cli/projects/layered", "authorization.tests.yaml", "validate");
}

#[test]
fn for_rulegate_files() {
    check("rulegate-manifest", "examples/invoices", "rulegate.yaml", "validate");
    check("rulegate-fixture", "examples/invoices", "authorization.tests.yaml", "test");
}

#[test]
fn all_that_rulegate_accepts_is_accepted() {
    let schemas = [
        ("rulegate.yaml", schema("rulegate-manifest")),
        ("authorization.tests.yaml", schema("rulegate-fixture")),
    ];
    let mut checked = 0;
    for case in recorded::cases().iter().filter(|case| case["json"]["isValid"] == true) {
        for (file, schema) in schemas.iter().take(if case["args"][0] == "test" { 2 } else { 1 }) {
            if let Some(document) = case["files"][file]
                .as_str()
                .and_then(|it| as_json(it.trim_start_matches('\u{feff}')))
            {
                schema
                    .validate(&document)
                    .unwrap_or_else(|error| panic!("{}: {error}", case["name"]));
                checked += 1;
            }
        }
    }
    assert!(checked > 100);
}
