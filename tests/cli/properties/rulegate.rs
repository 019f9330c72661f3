//! Random RuleGate requirements and requests, for one route.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value as Json;

use super::one_of;
use crate::project::{Project, items};

const LEAVES: &[&str] = &[
    "role: a",
    "permission: p",
    "attribute: { source: subject, name: n, operator: lessThan, valueType: number, value: 2 }",
    "attribute: { source: subject, name: n, operator: greaterThanOrEqual, valueType: number, \
     value: 2 }",
    "attribute: { source: subject, name: n, operator: exists }",
    "attribute: { source: resource, name: n, operator: isNull }",
    "attribute: { source: resource, name: s, operator: startsWith, valueType: string, value: a }",
    "attribute: { source: resource, name: s, operator: equal, stringComparison: \
     ordinalIgnoreCase, valueType: string, value: ab }",
    "attribute: { source: resource, name: s, operator: in, valueType: stringCollection, value: \
     [ab, b] }",
    "attribute: { source: resource, name: s, operator: containsAny, valueType: stringCollection, \
     value: [ab, b] }",
    "attributeComparison: { left: { source: subject, name: n }, operator: lessThanOrEqual, right: \
     { source: resource, name: n } }",
    "timeWindow: { days: [monday, wednesday], start: '09:00', end: '17:00', timeZone: \
     Europe/Berlin }",
    "dateTimeWindow: { startsAt: '2026-03-03T00:00:00Z', endsAt: '2026-03-05T00:00:00Z' }",
];

pub fn requirement() -> impl Strategy<Value = String> {
    one_of(LEAVES).prop_map(|leaf| format!("{{ {leaf} }}")).prop_recursive(2, 5, 3, |inner| {
        prop_oneof![
            3 => (one_of(&["all", "any"]), vec(inner.clone(), 2..4)).prop_map(|(group, all)| format!("{{ {group}: [{}] }}", all.join(", "))),
            1 => inner.prop_map(|inner| format!("{{ not: {inner} }}")),
        ]
    })
}

/// A request as the facts that `diff` lists, such as `subject.n` and `role a`.
pub type Request = BTreeMap<String, String>;

pub fn request() -> impl Strategy<Value = Request> {
    let (held, number) =
        (one_of(&["held", "not held"]), one_of(&["missing", "1", "2", "2.5", "null", "x"]));
    let times = &[
        "2026-03-02T08:00:00Z",
        "2026-03-03T12:00:00Z",
        "2026-03-04T15:59:00Z",
        "2026-03-04T16:00:00Z",
        "2026-03-05T00:00:00Z",
    ];
    let facts = [
        ("role a", held.clone()),
        ("permission p", held),
        ("subject.n", number.clone()),
        ("resource.n", number),
        ("resource.s", one_of(&["missing", "ab", "AB", "ax", "[b]", "null"])),
        ("evaluationTime", one_of(times)),
    ];
    facts
        .map(|(name, values)| values.prop_map(move |value| (name.to_owned(), value)))
        .prop_map(Request::from)
}

fn attribute(name: &str, value: &str) -> String {
    let kind = |value: &str| match value {
        "true" | "false" => "boolean",
        _ if value.parse::<f64>().is_ok() => "number",
        _ if value.starts_with("'2") && value.contains('T') => "dateTimeOffset",
        _ => "string",
    };
    match (value, value.strip_prefix('[').and_then(|it| it.split([',', ']']).next())) {
        ("missing", _) => String::new(),
        ("null", _) => format!("{{ name: {name}, valueType: nullValue }}, "),
        (_, Some(first)) => {
            format!("{{ name: {name}, valueType: {}Collection, values: {value} }}, ", kind(first))
        }
        _ => format!("{{ name: {name}, valueType: {}, value: {value} }}, ", kind(value)),
    }
}

fn yaml(request: &Request) -> String {
    let [role, permission] = [("role a", "a"), ("permission p", "p")]
        .map(|(fact, name)| if request[fact] == "held" { name } else { "" });
    let [own, other, text] = ["subject.n", "resource.n", "resource.s"]
        .map(|fact| attribute(&fact[fact.len() - 1..], &request[fact]));
    let subject =
        format!("{{ id: u, roles: [{role}], permissions: [{permission}], attributes: [{own}] }}");
    let (resource, time) =
        (format!("{{ type: t, attributes: [{other}{text}] }}"), &request["evaluationTime"]);
    format!(
        "{{ subject: {subject}, resource: {resource}, action: go, context: {{ evaluationTime: \
         '{time}' }} }}"
    )
}

/// Writes `NAME.manifest.yaml` and `NAME.yaml`, whose tests expect today's outcomes, and returns those.
pub fn write(project: &Project, name: &str, requirement: &str, requests: &[Request]) -> Vec<Json> {
    let manifest = format!(
        "schemaVersion: 1\napplication: {{ id: a, name: a }}\npolicies:\n  - id: p\n    \
         resourceType: t\n    action: go\n    requirement: {requirement}\n"
    );
    project.write(&format!("{name}.manifest.yaml"), manifest);
    let expect = |outcomes: &[Json]| {
        let tests = requests.iter().map(yaml).zip(outcomes).enumerate();
        let tests = tests.map(|(id, (request, outcome))| {
            format!("- {{ id: '{id}', request: {request}, expect: {{ outcome: {outcome} }} }}\n")
        });
        project.write(
            &format!("{name}.yaml"),
            format!(
                "schemaVersion: 1\nmanifest: {name}.manifest.yaml\ntests:\n{}",
                tests.collect::<String>()
            ),
        );
    };
    expect(&vec!["allow".into(); requests.len()]);
    let outcomes: Vec<Json> = items(&project.json(&format!("test {name}.yaml"))["tests"])
        .iter()
        .map(|it| it["actualOutcome"].clone())
        .collect();
    assert_eq!(outcomes.len(), requests.len());
    expect(&outcomes);
    outcomes
}
