//! The schema that we make of tool definitions is the one that Cedar's official generator makes.

use std::collections::BTreeMap;
use std::process::Command;

use cedar_policy::SchemaFragment;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value as Json, json};

use super::check;
use crate::project::{FIXTURE, Project, repository};

const GATEWAY: &str = "arn:aws:bedrock-agentcore:us-east-1:111122223333:gateway/shop-abc";

fn json_schema() -> impl Strategy<Value = Json> {
    let formats = ["date", "date-time", "duration", "ipv4", "ipv6", "decimal", "email"];
    let leaf = prop_oneof![
        select(&["string", "boolean", "integer", "number", "null", "array", "object"][..])
            .prop_map(|name| json!({ "type": name })),
        select(formats.to_vec()).prop_map(|format| json!({ "type": "string", "format": format })),
        select(vec![
            json!({ "type": "string", "enum": ["slow", "a \"fast\" one"], "format": "date" }),
            json!({ "type": "integer", "enum": [1, 2], "minimum": 1, "default": 1 }),
            json!({ "type": ["string", "null"], "enum": ["x"] }),
            json!({ "type": ["integer", "array"], "items": { "type": "number" } }),
            json!({ "type": "object", "additionalProperties": true }),
            json!({ "enum": ["x"] }),
            json!({ "const": 1 }),
            json!({ "allOf": [{ "type": "string" }] }),
            json!({}),
        ]),
    ];
    leaf.prop_recursive(3, 16, 3, |inner| {
        let rest = prop_oneof![Just(json!(false)), Just(Json::Null), inner.clone()];
        prop_oneof![
            inner.clone().prop_map(|items| json!({ "type": "array", "items": items })),
            (vec(inner.clone(), 1..3), rest).prop_map(
                |(prefix, rest)| json!({ "type": "array", "prefixItems": prefix, "items": rest })
            ),
            (select(&["anyOf", "oneOf"][..]), vec(inner.clone(), 1..4))
                .prop_map(|(key, choices)| json!({ key: choices })),
            object(inner.clone()),
            (object(inner.clone()), inner).prop_map(|(mut object, others)| {
                object["additionalProperties"] = others;
                object
            }),
        ]
    })
}

fn object(property: impl Strategy<Value = Json>) -> impl Strategy<Value = Json> {
    vec((property, any::<bool>()), 0..4).prop_map(|properties| {
        let mut object = json!({ "type": "object", "properties": {} });
        let mut required = Vec::new();
        for (name, (schema, is_required)) in ["a", "b", "c"].into_iter().zip(properties) {
            object["properties"][name] = schema;
            required.extend(is_required.then_some(name));
        }
        object["required"] = json!(required);
        object
    })
}

/// A type with every name replaced by what it stands for. The names of the entity types that a
/// tool needs are kept from the tool's name on, since ours start with the gateway's.
fn expanded(written: &Json, namespace: &Json) -> Json {
    match written["type"].as_str().unwrap() {
        "Set" => json!([expanded(&written["element"], namespace)]),
        "Record" => {
            let attributes = written["attributes"].as_object().unwrap().iter();
            let attributes = attributes.map(|(name, attribute)| {
                let mark = if attribute["required"] == false { "?" } else { "" };
                (format!("{name}{mark}"), expanded(attribute, namespace))
            });
            json!(attributes.collect::<BTreeMap<_, _>>())
        }
        other => {
            let name = written["name"].as_str().unwrap_or(other).rsplit("::").next().unwrap();
            if let Some(common) = namespace["commonTypes"].get(name) {
                return expanded(common, namespace);
            }
            let Some(entity) = namespace["entityTypes"].get(name) else { return json!(name) };
            let part = |key| {
                entity.get(key).map(|it| expanded(it, namespace)).filter(|it| *it != json!({}))
            };
            let name = &name[name.find("shop___").unwrap_or(0)..];
            json!({ "entity": name, "enum": entity["enum"], "shape": part("shape"), "tags": part("tags") })
        }
    }
}

#[test]
#[ignore = "needs Python with .ci/requirements.txt"]
fn they_equal_the_official_generators() {
    let tools = vec((object(json_schema()), object(json_schema())), 1..8);
    check(40, Project::new, tools, |project, schemas| {
        let tools = schemas.iter().enumerate().map(|(index, (input, output))| {
            json!({ "name": format!("shop___tool{index}"), "inputSchema": input, "outputSchema": output })
        });
        let tools: Vec<Json> = tools.collect();
        project
            .write("tools.json", json!(tools).to_string())
            .write(
                "p.cedar",
                format!(
                    "permit (principal, action, resource == AgentCore::Gateway::\"{GATEWAY}\");"
                ),
            )
            .write(FIXTURE, "schemaVersion: 1\npolicies: p.cedar\ntools: tools.json");
        let text = project.succeed("schema").stdout;
        let ours = SchemaFragment::from_cedarschema_str(&text).unwrap().0.to_json_value().unwrap();

        let mut oracle = Command::new("python3");
        oracle.arg(repository("tests/oracles/generate_schema.py"));
        let ran = project
            .finish(oracle.stdin(std::fs::File::open(project.root.join("tools.json")).unwrap()));
        prop_assert_eq!(ran.exit, 0, "{}", ran.text());
        let theirs = ran.json();

        for tool in &tools {
            for key in ["input", "output"] {
                let [ours, theirs] = [&ours, &theirs].map(|schema| {
                    let namespace = &schema["AgentCore"];
                    let action = &namespace["actions"][tool["name"].as_str().unwrap()];
                    expanded(&action["appliesTo"]["context"]["attributes"][key], namespace)
                });
                prop_assert_eq!(ours, theirs, "{}", tool);
            }
        }
        Ok(())
    });
}
