//! Random RuleGate requirements and requests.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::one_of;
use crate::project::{Project, items};

const UNARY: &[&str] = &["exists", "notExists", "isNull", "isNotNull", "isEmpty", "isNotEmpty"];
const EQUALITY: &[&str] = &["equal", "notEqual"];
const ORDER: &[&str] = &["lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual"];
const TEXT: &[&str] = &["startsWith", "endsWith", "contains"];
const MEMBERSHIP: &[&str] = &["in", "notIn"];
const COLLECTIONS: &[&str] = &["containsAny", "containsAll", "intersects"];

const NUMBER: &str = "source: subject, name: n";
const STRING: &str = "source: resource, name: s";
const COLLECTION: &str = "source: subject, name: c";

/// Conditions, in families whose members are easily confused.
fn families() -> Vec<BoxedStrategy<String>> {
    let numbers = &["number, value: 2", "number, value: 2.5"];
    let strings = &[
        "string, value: a",
        "string, value: ab",
        "string, value: b",
        "string, value: ab, stringComparison: ordinalIgnoreCase",
    ];
    let lists = &[
        "stringCollection, value: [ab, b]",
        "stringCollection, value: [b]",
        "stringCollection, value: [AB], stringComparison: ordinalIgnoreCase",
    ];
    let unary = (one_of(&[NUMBER, STRING, COLLECTION]), one_of(UNARY))
        .prop_map(|(read, operator)| format!("attribute: {{ {read}, operator: {operator} }}"));
    vec![
        one_of(&["role: a", "permission: p"]).boxed(),
        unary.boxed(),
        attribute(NUMBER, &[EQUALITY, ORDER], numbers),
        attribute(NUMBER, &[MEMBERSHIP], &["numberCollection, value: [1, 2]"]),
        attribute(NUMBER, &[EQUALITY], &["boolean, value: true", "nullValue, value: null"]),
        attribute(STRING, &[EQUALITY, TEXT], strings),
        attribute(STRING, &[MEMBERSHIP], lists),
        attribute(COLLECTION, &[COLLECTIONS], lists),
        attribute(COLLECTION, &[&["contains"]], strings),
        comparison(NUMBER, &[EQUALITY, ORDER], "source: resource, name: n"),
        comparison(STRING, &[EQUALITY, TEXT, MEMBERSHIP, COLLECTIONS], COLLECTION),
        time_window().boxed(),
        time_window().boxed(),
        one_of(&[
            "dateTimeWindow: { startsAt: '2026-03-03T00:00:00Z', endsAt: '2026-03-05T00:00:00Z' }",
            "dateTimeWindow: { startsAt: '2026-03-03T00:00:00Z' }",
            "dateTimeWindow: { endsAt: '2026-03-04T16:00:00Z' }",
        ])
        .boxed(),
        one_of(&[
            "contextAge: { timestamp: authentication, maximumAge: '00:15:00' }",
            "contextAge: { timestamp: authentication, maximumAge: '01:00:00' }",
        ])
        .boxed(),
        one_of(&[
            "context: { property: networkZone, operator: equal, valueType: string, value: a }",
            "context: { property: networkZone, operator: notIn, valueType: stringCollection, \
             value: [a, b] }",
        ])
        .boxed(),
    ]
}

fn attribute(
    read: &'static str,
    operators: &[&[&'static str]],
    values: &'static [&'static str],
) -> BoxedStrategy<String> {
    let text = move |(operator, value)| {
        format!("attribute: {{ {read}, operator: {operator}, valueType: {value} }}")
    };
    (select(operators.concat()), select(values)).prop_map(text).boxed()
}

fn comparison(
    left: &'static str,
    operators: &[&[&'static str]],
    right: &'static str,
) -> BoxedStrategy<String> {
    let text = move |operator| {
        format!(
            "attributeComparison: {{ left: {{ {left} }}, operator: {operator}, right: {{ {right} }} }}"
        )
    };
    select(operators.concat()).prop_map(text).boxed()
}

/// Half of them run overnight.
fn time_window() -> impl Strategy<Value = String> {
    let days = subsequence(&["monday", "tuesday", "wednesday", "sunday"][..], 1..4);
    let hours = [("09:00", "17:00"), ("02:30", "09:00"), ("22:00", "06:00"), ("17:00", "09:00")];
    let zone = one_of(&["Europe/Berlin", "Europe/Berlin", "UTC", "America/New_York"]);
    (days, select(hours.to_vec()), zone).prop_map(|(days, (start, end), zone)| {
        let days = days.join(", ");
        format!(
            "timeWindow: {{ days: [{days}], start: '{start}', end: '{end}', timeZone: {zone} }}"
        )
    })
}

pub fn requirement() -> impl Strategy<Value = String> {
    let leaf = proptest::strategy::Union::new(families()).prop_map(|leaf| format!("{{ {leaf} }}"));
    leaf.prop_recursive(2, 5, 3, |inner| {
        let group = (one_of(&["all", "any"]), vec(inner.clone(), 2..4))
            .prop_map(|(group, all)| format!("{{ {group}: [{}] }}", all.join(", ")));
        prop_oneof![3 => group, 1 => inner.prop_map(|inner| format!("{{ not: {inner} }}"))]
    })
}

/// Two requirements that differ in one condition, and only a little.
pub fn similar_requirements() -> impl Strategy<Value = (String, String)> {
    let pairs = families().into_iter().map(|family| (family.clone(), family));
    let shapes = one_of(&["{ LEAF }", "{ not: { LEAF } }", "{ any: [{ LEAF }, { role: a }] }"]);
    (proptest::strategy::Union::new(pairs), shapes)
        .prop_map(|((old, new), shape)| (shape.replace("LEAF", &old), shape.replace("LEAF", &new)))
}

/// A request as the facts that `diff` lists, such as `subject.n` and `role a`.
pub type Request = BTreeMap<String, String>;

pub fn request() -> impl Strategy<Value = Request> {
    let held = &["held", "not held"];
    let numbers = &["missing", "1", "2", "2.5", "3", "null", "x", "true"];
    let ages = &["missing", "00:15:00 ago", "00:15:01 ago", "02:00:00 ago", "in the future", "x"];
    let facts: [(&str, &'static [&'static str]); 8] = [
        ("role a", held),
        ("permission p", held),
        ("subject.n", numbers),
        ("resource.n", numbers),
        ("resource.s", &["missing", "a", "ab", "AB", "ax", "b", "[b]", "null"]),
        ("subject.c", &["missing", "[]", "[b]", "[ab, b]", "[AB]", "[a]", "[1]", "ab"]),
        ("context.networkZone", &["missing", "a", "b", "c"]),
        ("context.authenticationTime", ages),
    ];
    let facts =
        facts.map(|(name, values)| one_of(values).prop_map(move |it| (name.to_owned(), it)));
    let request = (facts, time()).prop_map(|(facts, time)| {
        let mut request = Request::from(facts);
        request.insert("evaluationTime".into(), time.to_string());
        request
    });
    request.no_shrink()
}

/// Each half hour, or the second before it, of four days from a Sunday. On the later Sundays the
/// clocks change.
fn time() -> impl Strategy<Value = Timestamp> {
    let sundays = one_of(&["2026-03-01", "2026-03-01", "2026-03-08", "2026-03-29", "2026-10-25"]);
    (sundays, 0..216_i64, 0..2_i64).prop_map(|(sunday, half_hours, early)| {
        let start: Timestamp = format!("{sunday}T00:00:00Z").parse().unwrap();
        start + SignedDuration::from_secs(half_hours * 1800 - early)
    })
}

fn attribute_yaml(name: &str, value: &str) -> String {
    let kind = |value: &str| match value {
        "true" | "false" => "boolean",
        _ if value.parse::<f64>().is_ok() => "number",
        _ if value.trim_matches('\'').parse::<Timestamp>().is_ok() => "dateTimeOffset",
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

/// Turns an age such as `00:15:00 ago` into a time, and leaves other values alone.
fn without_age(value: &str, now: &str) -> String {
    let age: SignedDuration = match value.strip_suffix(" ago") {
        Some(age) => age.parse().unwrap(),
        None if value == "in the future" => SignedDuration::from_mins(-1),
        None => return value.to_owned(),
    };
    format!("'{}'", now.parse::<Timestamp>().unwrap() - age)
}

fn request_yaml(request: &Request, action: &str) -> String {
    let now = &request["evaluationTime"];
    let held = |fact: &str, name: &'static str| if request[fact] == "held" { name } else { "" };
    let attributes = |holder: &str| {
        let mut list = String::new();
        for (fact, value) in request {
            if let Some(name) = fact.strip_prefix(holder) {
                list += &attribute_yaml(name, &without_age(value, now));
            }
        }
        format!("attributes: [{list}]")
    };
    format!(
        "{{ subject: {{ id: u, roles: [{}], permissions: [{}], {} }}, resource: {{ type: t, {} }}, \
         action: {action}, context: {{ evaluationTime: '{now}', {} }} }}",
        held("role a", "a"),
        held("permission p", "p"),
        attributes("subject."),
        attributes("resource."),
        attributes("context."),
    )
}

/// The requirements are those of the actions `a0`, `a1` and so on.
fn write_files(project: &Project, name: &str, requirements: &[&str], tests: &[(String, &str)]) {
    let mut manifest = "schemaVersion: 1\napplication: { id: a, name: a }\npolicies:\n".to_owned();
    for (at, requirement) in requirements.iter().enumerate() {
        manifest += &format!(
            "  - id: p{at}\n    resourceType: t\n    action: a{at}\n    requirement: {requirement}\n"
        );
    }
    let mut fixture = format!("schemaVersion: 1\nmanifest: {name}.manifest.yaml\ntests:\n");
    for (id, (request, outcome)) in tests.iter().enumerate() {
        fixture +=
            &format!("- {{ id: '{id}', request: {request}, expect: {{ outcome: {outcome} }} }}\n");
    }
    project.write(&format!("{name}.manifest.yaml"), manifest);
    project.write(&format!("{name}.yaml"), fixture);
}

/// For each requirement, the outcomes that `test` gives the requests.
pub fn decide(project: &Project, requirements: &[&str], requests: &[Request]) -> Vec<Vec<String>> {
    let mut tests = Vec::new();
    for at in 0..requirements.len() {
        tests.extend(requests.iter().map(|it| (request_yaml(it, &format!("a{at}")), "allow")));
    }
    write_files(project, "decide", requirements, &tests);
    let run = project.json("test decide.yaml");
    assert_eq!(items(&run["tests"]).len(), tests.len(), "{}", run["errors"]);
    let outcome = |test: &serde_json::Value| test["actualOutcome"].as_str().unwrap().to_owned();
    items(&run["tests"]).chunks(requests.len()).map(|it| it.iter().map(outcome).collect()).collect()
}

/// Writes `NAME.manifest.yaml` and `NAME.yaml`, whose tests expect these outcomes.
pub fn write(
    project: &Project,
    name: &str,
    requirement: &str,
    requests: &[Request],
    outcomes: &[String],
) {
    let requests = requests.iter().map(|request| request_yaml(request, "a0"));
    let tests: Vec<_> = requests.zip(outcomes.iter().map(String::as_str)).collect();
    write_files(project, name, &[requirement], &tests);
}
