//! Random policies, versions and situations.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::super::{one_of, samples};
use super::{Assumptions, EDIT, EXPORT, Format, Groups, Link, Situation, VIEW, Version};

/// Each validates whichever pieces the schema has.
const CONDITIONS: &[&str] = &[
    "context.mfa",
    "context.hour < 2",
    "principal.level >= context.hour",
    "principal.level + 1 == 2",
    "principal.level * 4611686018427387904 > 0",
    "resource.owner == principal",
    "resource.owner.level > 1",
    r#"principal in Team::"a""#,
    r#"resource.owner in [Team::"a", Team::"b"]"#,
    r#"Team::"a".open"#,
    r#"action in Action::"write""#,
    "(principal has boss && principal.boss.level > 1)",
    "(principal has vip && principal.vip)",
    r#"resource.labels.contains("x")"#,
    r#"resource.labels.containsAny(["x", "y"])"#,
    r#"(principal.hasTag("k") && principal.getTag("k") == "x")"#,
    r#"resource.owner.hasTag("k")"#,
    r#"principal.email like "a*""#,
    r#"principal.email like "*@x*""#,
    r#"context.ip.isInRange(ip("10.0.0.0/8"))"#,
    r#"resource.price.lessThan(decimal("1.5"))"#,
    r#"context.now < datetime("2026-01-02")"#,
    r#"context.now.toTime() >= duration("12h")"#,
];

/// What a project may assume. The sample data meets them all.
pub const FACTS: &[&str] = &["context.hour < 2", "principal.level > 0", "context.mfa"];

pub const TEMPLATE: &str = "t";

const NUMBERS: &[&str] = &["0", "1", "2", "3"];
const BOOLEANS: &[&str] = &["true", "false"];
const USERS: &[&str] = &[r#"User::"0""#, r#"User::"1""#];
const DOCUMENT: &str = r#"Doc::"d""#;

pub fn condition() -> impl Strategy<Value = String> + Clone {
    one_of(CONDITIONS).prop_recursive(2, 3, 2, |inner| {
        prop_oneof![
            3 => (inner.clone(), one_of(&["&&", "||"]), inner.clone())
                .prop_map(|(a, by, b)| format!("({a} {by} {b})")),
            2 => inner.clone().prop_map(|inner| format!("!({inner})")),
            1 => [inner.clone(), inner.clone(), inner]
                .prop_map(|[a, b, c]| format!("(if {a} then {b} else {c})")),
        ]
    })
}

pub fn effect() -> impl Strategy<Value = String> {
    one_of(&["permit", "permit", "forbid"])
}

pub fn policy() -> impl Strategy<Value = String> {
    let principals = &["", "", r#" in Team::"a""#, r#" == User::"0""#, r#" is User in Team::"b""#];
    policy_for(principals, &[""])
}

/// It always has both slots, so that a link fits each version of it.
pub fn template() -> impl Strategy<Value = String> {
    let principals = &[" == ?principal", " in ?principal", " is User in ?principal"];
    policy_for(principals, &[" == ?resource", " in ?resource"])
}

fn policy_for(
    principals: &'static [&'static str],
    resources: &'static [&'static str],
) -> impl Strategy<Value = String> {
    let actions = one_of(&[
        "",
        r#" == Action::"view""#,
        r#" in Action::"read""#,
        r#" in Action::"write""#,
        r#" in [Action::"view", Action::"edit"]"#,
    ]);
    let clauses = vec((one_of(&["when", "when", "unless"]), condition()), 0..3);
    (effect(), one_of(principals), actions, one_of(resources), clauses).prop_map(
        |(effect, principal, action, resource, clauses)| {
            let clauses: String =
                clauses.iter().map(|(word, body)| format!("\n{word} {{ {body} }}")).collect();
            format!("{effect} (principal{principal}, action{action}, resource{resource}){clauses};")
        },
    )
}

pub fn link() -> impl Strategy<Value = Link> {
    one_of(&[r#"User::"0""#, r#"User::"1""#, r#"Team::"a""#, r#"Team::"b""#]).prop_map(link_to)
}

pub fn link_to(principal: String) -> Link {
    Link { template: TEMPLATE.into(), principal: Some(principal), resource: Some(DOCUMENT.into()) }
}

pub fn groups() -> impl Strategy<Value = Groups> {
    prop_oneof![4 => groups_with_a_schema(), 1 => Just(Groups::NoSchema)]
}

pub fn groups_with_a_schema() -> impl Strategy<Value = Groups> {
    prop_oneof![4 => Just(Groups::InSchema), 1 => Just(Groups::InEntities), 1 => Just(Groups::InBoth)]
}

/// A version with the usual schema and the sample entities, which assumes nothing.
pub fn version(groups: impl Strategy<Value = Groups>) -> impl Strategy<Value = Version> {
    let template = option::weighted(0.4, (template(), vec(link(), 0..3)));
    let format = select(&[Format::Cedar, Format::Cedar, Format::Json][..]);
    (vec(policy(), 1..4), template, groups, format).prop_map(
        |(policies, template, groups, format)| {
            let mut version = Version { groups, format, ..plain_version(&policies) };
            if let Some((text, links)) = template {
                version.policies.insert(TEMPLATE.into(), text);
                for (position, link) in links.into_iter().enumerate() {
                    version.links.insert(format!("l{position}"), link);
                }
            }
            version
        },
    )
}

/// The policies get the ids `p0`, `p1` and so on.
pub fn plain_version(policies: &[impl ToString]) -> Version {
    let pieces = [
        "User.vip",
        "User tags",
        "User in Team",
        "Team in Team",
        r#"Action::"view" in Action::"read""#,
        r#"Action::"edit" in Action::"write""#,
    ];
    let policies = policies.iter().enumerate();
    Version {
        pieces: pieces.map(str::to_owned).into(),
        policies: policies.map(|(at, text)| (format!("p{at}"), text.to_string())).collect(),
        links: BTreeMap::new(),
        entities: sample().entities,
        assume: Assumptions::default(),
        groups: Groups::InSchema,
        format: Format::Cedar,
    }
}

/// Each fact of a situation with its values, of which the sample data has the first. Teams nest in
/// one direction only, so that no mix of two versions has a cycle.
const VARIABLES: &[(&str, &[&str])] = &[
    ("context.mfa", BOOLEANS),
    ("context.hour", NUMBERS),
    ("context.n", NUMBERS),
    ("context.ip", &[r#"ip("10.0.0.1")"#, r#"ip("11.0.0.1")"#, r#"ip("::1")"#]),
    ("context.now", &[r#"datetime("2026-01-01T12:00:00Z")"#, r#"datetime("2026-01-02")"#]),
    (r#"User::"0".level"#, &["1", "0", "2", "3"]),
    (r#"User::"1".level"#, &["2", "0", "1", "3"]),
    (r#"User::"0".grade"#, NUMBERS),
    (r#"User::"1".grade"#, &["2", "0"]),
    (r#"User::"0".email"#, &[r#""a@x""#, r#""b@y""#, r#""""#]),
    (r#"User::"1".email"#, &[r#""b@x.org""#, r#""a""#]),
    (r#"User::"0".boss"#, &["absent", r#"User::"1""#]),
    (r#"User::"0".vip"#, &["absent", "true", "false"]),
    (r#"User::"1".vip"#, &["true", "absent"]),
    (r#"User::"0" tag k"#, &["absent", r#""x""#, r#""y""#]),
    (r#"User::"1" tag k"#, &[r#""x""#, "absent"]),
    (r#"parents of User::"0""#, &[r#"[Team::"a"]"#, "[]", r#"[Team::"b"]"#, r#"[Team::"c"]"#]),
    (r#"parents of User::"1""#, &["[]", r#"[Team::"a"]"#, r#"[Team::"b", Team::"c"]"#]),
    (r#"Doc::"d".owner"#, USERS),
    (r#"Doc::"d".labels"#, &["[]", r#"["x"]"#, r#"["y"]"#]),
    (r#"Doc::"d".price"#, &[r#"decimal("1.4999")"#, r#"decimal("1.5")"#]),
    (r#"Team::"a".open"#, BOOLEANS),
    (r#"Team::"b".open"#, BOOLEANS),
    (r#"Team::"c".open"#, BOOLEANS),
    (r#"parents of Team::"a""#, &[r#"[Team::"b"]"#, "[]"]),
    (r#"parents of Team::"c""#, &[r#"[Team::"b"]"#, "[]", r#"[Team::"a"]"#]),
];

fn situation_of(principal: &str, action: &str, facts: &[String]) -> Situation {
    let mut situation = Situation {
        principal: principal.into(),
        action: action.into(),
        resource: DOCUMENT.into(),
        ..Situation::default()
    };
    for fact in facts {
        situation.lay_over(fact);
    }
    situation
}

fn sample() -> Situation {
    let facts = VARIABLES.iter().map(|(name, values)| format!("{name} = {}", values[0]));
    situation_of(USERS[0], VIEW, &facts.collect::<Vec<_>>())
}

/// A test that patches nothing.
pub fn plain_test() -> Situation {
    Situation { entities: BTreeMap::new(), ..sample() }
}

/// Every entity that it refers to exists, as proofs assume.
fn situation(actions: &'static [&'static str]) -> impl Strategy<Value = Situation> {
    let facts: Vec<_> = VARIABLES
        .iter()
        .map(|(name, values)| select(*values).prop_map(move |value| format!("{name} = {value}")))
        .collect();
    (select(USERS), select(actions), facts)
        .prop_map(|(principal, action, facts)| situation_of(principal, action, &facts))
}

/// The situations for a brute-force search.
pub fn many_situations(seed: u64) -> Vec<Situation> {
    let strategy = (situation(&[VIEW, EDIT, EXPORT]), option::of(link()));
    let with_links = strategy
        .prop_map(|(situation, link)| Situation { links: Vec::from_iter(link), ..situation });
    samples(seed, with_links, 300)
}

/// A test that patches the users and the document. Some refer to an entity that is missing.
pub fn test() -> impl Strategy<Value = Situation> {
    let missing = &["", "", "", "", "principal", r#"Doc::"d".owner"#, r#"User::"0".boss"#][..];
    let test = (situation(&[VIEW, EDIT]), select(missing)).prop_map(|(mut test, missing)| {
        test.entities.retain(|uid, _| !uid.starts_with("Team"));
        match missing {
            "" => {}
            "principal" => test.principal = r#"User::"gone""#.into(),
            attribute => test.lay_over(&format!(r#"{attribute} = User::"gone""#)),
        }
        test
    });
    test.no_shrink()
}
