//! Checks the search against brute force, and on edits that it must be able to prove.

use std::sync::Arc;

use precedent_base::input::Source;
use precedent_base::model::Direction::{self, Gain, Loss, Sideways};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;
use crate::engine::requirement::{Attribute, Holder};
use crate::engine::time::{HOUR, Instant, MINUTE};
use crate::engine::value::{Scalar, Value};
use crate::load::manifest::Manifest;

fn parse(requirement: &str) -> Requirement {
    let text = format!(
        "schemaVersion: 1\napplication: {{ id: a, name: a }}\npolicies:\n\
         - {{ id: p, resourceType: t, action: go, requirement: {requirement} }}"
    );
    let mut manifest = Manifest::parse(&Arc::new(Source::new("", text))).unwrap();
    manifest.policies.remove(0).requirement
}

fn bare() -> Request {
    request_edit::bare_request(&("t".into(), "go".into()))
}

fn search(old: &Requirement, new: &Requirement, direction: Direction) -> Search<(), Proof> {
    let goal = |before, after| Direction::between(before, after) == Some(direction);
    find(Some(old), Some(new), &bare(), &goal).map(drop)
}

/// Checks that the edit only narrows, and that under `not` it only widens.
#[track_caller]
fn assert_narrows(old: &str, new: &str) {
    let all = |old: &str, new: &str| {
        [Gain, Loss, Sideways].map(|it| search(&parse(old), &parse(new), it))
    };
    let (found, none) = (|| Search::Found(()), || Search::Impossible(Proof(())));
    assert_eq!(all(old, new), [none(), found(), none()]);
    let [old, new] = [old, new].map(|it| format!("{{ not: {it} }}"));
    assert_eq!(all(&old, &new), [found(), none(), none()]);
}

fn attribute(name: &str, operator: &str, value_type: &str, value: &str) -> String {
    format!(
        "{{ attribute: {{ source: subject, name: {name}, operator: {operator}, \
         valueType: {value_type}, value: {value} }} }}"
    )
}

fn comparison(left: &str, operator: &str, right: &str) -> String {
    let [left, right] = [left, right].map(|operand| match operand {
        "x" | "y" | "z" => format!("source: subject, name: {operand}"),
        _ if operand.starts_with('[') => format!("valueType: stringCollection, value: {operand}"),
        _ => format!("valueType: string, value: {operand}"),
    });
    format!(
        "{{ attributeComparison: {{ left: {{ {left} }}, operator: {operator}, right: {{ {right} }} }} }}"
    )
}

fn ignoring_case(leaf: &str) -> String {
    leaf.replace("operator:", "stringComparison: ordinalIgnoreCase, operator:")
}

fn window(days: &str, start: &str, end: &str, zone: &str) -> String {
    format!(
        "{{ timeWindow: {{ days: [{days}], start: '{start}', end: '{end}', timeZone: {zone} }} }}"
    )
}

fn groups(operator: &str, count: usize) -> String {
    let names: Vec<String> = (0..count).map(|it| format!("g{it}")).collect();
    attribute("x", operator, "stringCollection", &format!("[{}]", names.join(", ")))
}

#[test]
fn one_member_of_a_long_list() {
    for count in [10, 200] {
        assert_narrows(&groups("containsAny", count), &groups("containsAny", count - 1));
        assert_narrows(&groups("containsAll", count - 1), &groups("containsAll", count));
        assert_narrows(&groups("in", count), &groups("in", count - 1));
        assert_narrows(&groups("notIn", count - 1), &groups("notIn", count));
        assert_narrows(&groups("containsAny", count), &groups("containsAll", count));
    }
}

#[test]
fn letter_case_starts_to_count() {
    let prefix = attribute("x", "startsWith", "string", "ab");
    for leaf in [groups("containsAll", 12), prefix, comparison("x", "endsWith", "y")] {
        assert_narrows(&ignoring_case(&leaf), &leaf);
    }
}

#[test]
fn one_window_among_other_zones_and_dates() {
    let others = [
        window("monday, friday", "22:00", "06:00", "America/New_York"),
        "{ dateTimeWindow: { endsAt: '2026-06-01T00:00:00Z' } }".to_owned(),
    ];
    let [wide, narrow] =
        ["17:00", "16:00"].map(|end| window("monday", "09:00", end, "Europe/Berlin"));
    for other in others {
        assert_narrows(
            &format!("{{ any: [{other}, {wide}] }}"),
            &format!("{{ any: [{narrow}, {other}] }}"),
        );
    }
}

#[test]
fn one_of_many_conditions_on_an_attribute() {
    let others: Vec<String> =
        (0..14).map(|it| attribute("x", "contains", "string", &format!("g{it}-"))).collect();
    let any = |prefix| {
        format!(
            "{{ any: [{}, {}] }}",
            others.join(", "),
            attribute("x", "startsWith", "string", prefix)
        )
    };
    assert_narrows(&any("ab"), &any("abc"));
}

/// Conditions that read the same parts of a request.
fn families() -> Vec<Vec<String>> {
    let mut text = Vec::new();
    let mut lists = Vec::new();
    let mut pairs = Vec::new();
    let mut ordered = Vec::new();
    for operator in ["equal", "notEqual", "startsWith", "endsWith", "contains"] {
        text.extend(["a", "ab", "A", "σ", "''"].map(|it| attribute("x", operator, "string", it)));
        pairs.push(comparison("x", operator, "y"));
    }
    for operator in ["in", "notIn", "containsAny", "containsAll", "intersects"] {
        for list in ["[]", "[a]", "[a, b]", "[A, b, ab]", "[b, ab]"] {
            lists.push(attribute("x", operator, "stringCollection", list));
        }
        pairs.extend([comparison("x", operator, "y"), comparison("y", operator, "x")]);
    }
    lists.extend([comparison("[a, b]", "containsAll", "x"), comparison("a", "notIn", "x")]);
    lists
        .extend([comparison("[a, b]", "contains", "x"), attribute("x", "contains", "string", "b")]);
    pairs.extend([
        attribute("y", "equal", "string", "a"),
        attribute("x", "contains", "string", "a"),
    ]);
    for family in [&mut text, &mut lists, &mut pairs] {
        let ignoring: Vec<String> = family.iter().map(|leaf| ignoring_case(leaf)).collect();
        family.extend(ignoring);
    }
    for operator in ["equal", "lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual"] {
        ordered.extend(["1", "2"].map(|it| attribute("x", operator, "number", it)));
        ordered.push(comparison("x", operator, "y"));
    }
    ordered.push(attribute("x", "containsAll", "numberCollection", "[1, 2]"));
    for operator in ["exists", "notExists", "isNull", "isNotNull", "isEmpty", "isNotEmpty"] {
        let leaf = format!("{{ attribute: {{ source: subject, name: x, operator: {operator} }} }}");
        lists.push(leaf.clone());
        ordered.push(leaf);
    }
    let mut times = vec![
        "{ dateTimeWindow: { startsAt: '2026-03-28T12:00:00Z' } }".to_owned(),
        "{ contextAge: { timestamp: mfa, maximumAge: '00:15:00' } }".to_owned(),
        "{ contextAge: { timestamp: mfa, maximumAge: '01:00:00' } }".to_owned(),
    ];
    for zone in ["Europe/Berlin", "America/New_York"] {
        for (start, end) in [("22:00", "02:30"), ("02:00", "03:00"), ("01:00", "00:00")] {
            times.extend(["saturday", "saturday, sunday"].map(|it| window(it, start, end, zone)));
        }
    }
    vec![text, lists, pairs, ordered, times]
}

fn requirement(family: Vec<String>) -> impl Strategy<Value = String> {
    select(family).prop_recursive(2, 4, 2, |inner| {
        let group = (select(vec!["all", "any"]), inner.clone(), inner.clone());
        prop_oneof![
            3 => group.prop_map(|(key, a, b)| format!("{{ {key}: [{a}, {b}] }}")),
            1 => inner.prop_map(|inner| format!("{{ not: {inner} }}")),
        ]
    })
}

/// Every pair of some values, and each half hour of the weekends on which the clocks change.
fn requests() -> Vec<Request> {
    let text = |it: &str| Value::String(it.into());
    let number = |it: &str| Scalar::Number.read(it).unwrap();
    let mut values = vec![Value::Null, Value::Boolean(true)];
    values
        .extend(["", "a", "A", "b", "ab", "Ab", "ba", "aba", "abA", "σ", "ς", "Σa", "c"].map(text));
    values.extend(["0", "1", "1.5", "2", "3"].map(number));
    let lists: [&[&str]; 9] = [
        &[],
        &["a"],
        &["A"],
        &["b"],
        &["c"],
        &["a", "b"],
        &["a", "c"],
        &["B", "ab"],
        &["A", "b", "ab"],
    ];
    values.extend(lists.map(|list| Value::Collection(list.iter().map(|it| text(it)).collect())));
    values.push(Value::Collection(vec![number("1"), number("2")]));
    let edits = |holder, name: &str| {
        let attribute = Attribute { holder, name: name.into() };
        let all = values.iter().cloned().map(Some).chain([None]);
        all.map(|value| RequestEdit::Attribute(attribute.clone(), value)).collect::<Vec<_>>()
    };
    let mut requests = Vec::new();
    for x in &edits(Holder::Subject, "x") {
        for y in &edits(Holder::Subject, "y") {
            requests.push(request_edit::apply(&bare(), [x, y]));
        }
    }
    let stamp = Attribute { holder: Holder::Context, name: "multiFactorAuthenticationTime".into() };
    for saturday in ["2026-03-07", "2026-03-28", "2026-10-24", "2026-10-31"] {
        let start = Instant::parse(&format!("{saturday}T00:00:00Z")).unwrap();
        for step in -4..110 {
            let now = RequestEdit::Now(start.plus(step * HOUR / 2).unwrap());
            let age = RequestEdit::Age(stamp.clone(), (step.rem_euclid(9) - 1) * 10 * MINUTE);
            requests.push(request_edit::apply(&bare(), [&now, &age]));
        }
    }
    requests
}

#[test]
fn nothing_is_ruled_out_that_brute_force_finds() {
    let requests = requests();
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 10;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    for family in families() {
        // The second version has one condition in place of another, wherever it stands.
        let parts =
            (requirement(family.clone()), select(family.clone()), select(family), 0..3usize);
        let result = TestRunner::new(config.clone()).run(&parts, |(rest, old, new, shape)| {
            let [old, new] = [old, new].map(|leaf| match shape {
                0 => parse(&leaf),
                1 => parse(&format!("{{ all: [{leaf}, {rest}] }}")),
                _ => parse(&format!("{{ any: [{{ not: {leaf} }}, {rest}] }}")),
            });
            let mut seen = HashSet::default();
            for request in &requests {
                let (before, after) = (old.decide(request), new.decide(request));
                if let Some(direction) = Direction::between(before.outcome, after.outcome)
                    && seen.insert(direction)
                {
                    let attempt = search(&old, &new, direction);
                    prop_assert_ne!(
                        attempt,
                        Search::Impossible(Proof(())),
                        "{:?} {:?}",
                        direction,
                        request
                    );
                }
            }
            Ok(())
        });
        result.unwrap();
    }
}
