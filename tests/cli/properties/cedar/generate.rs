//! Random policies, versions and situations.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::super::{one_of, samples};
use super::situation::type_of;
use super::version::{BOTS_EDIT, EU};
use super::{
    Assumptions, DEPLOY, DOCUMENT, EDIT, EXPORT, Format, Groups, Link, Situation, VIEW, Version,
};

/// Each validates for every action, whichever elements the schema has.
const CONDITIONS: &[&str] = &[
    "context.mfa",
    "context.hour < 2",
    "principal.level >= context.hour",
    "principal.level + 1 == 2",
    "principal.level * 4611686018427387904 > 0",
    "(resource has owner && resource.owner == principal)",
    "(resource has owner && resource.owner.level > 1)",
    "principal is Ops::Bot",
    "(resource is Doc && principal in resource.editors)",
    r#"resource in Folder::"g""#,
    r#"resource == Region::"us""#,
    r#"(resource is Doc && resource.tier == Tier::"high")"#,
    r#"(resource is Doc && resource.tier != Tier::"low")"#,
    r#"(principal has nick && principal.nick == "x")"#,
    r#"principal in Team::"a""#,
    r#"(resource has owner && resource.owner in [Team::"a", Team::"b"])"#,
    r#"Team::"a".open"#,
    r#"action in Action::"write""#,
    r#"Action::"edit" in Action::"read""#,
    "(principal has boss && principal.boss.level > 1)",
    "(principal has vip && principal.vip)",
    r#"(resource is Doc && resource.labels.contains("x"))"#,
    r#"(resource is Doc && resource.labels.containsAny(["x", "y"]))"#,
    r#"(principal.hasTag("k") && principal.getTag("k") == "x")"#,
    r#"(resource has owner && resource.owner.hasTag("k"))"#,
    r#"(principal is User && principal.email like "a*")"#,
    r#"(principal has email && principal.email like "*@x*")"#,
    r#"context.ip.isInRange(ip("10.0.0.0/8"))"#,
    r#"(resource has price && resource.price.lessThan(decimal("1.5")))"#,
    r#"context.now < datetime("2026-01-02")"#,
    r#"context.now.toTime() >= duration("12h")"#,
];

/// What a project may assume. The sample data meets them all.
pub const FACTS: &[&str] = &["context.hour < 2", "principal.level > 0", "context.mfa"];

pub const TEMPLATE: &str = "t";

const NUMBERS: &[&str] = &["0", "1", "2", "3"];
const BOOLEANS: &[&str] = &["true", "false"];
const USERS: &[&str] = &[r#"User::"0""#, r#"User::"1""#];
const BOT: &str = r#"Ops::Bot::"b""#;
const FOLDER: &str = r#"Folder::"f""#;

/// Requests that every version admits.
const REQUESTS: &[[&str; 3]] = &[
    [USERS[0], VIEW, DOCUMENT],
    [USERS[1], VIEW, DOCUMENT],
    [USERS[0], EDIT, DOCUMENT],
    [USERS[1], EDIT, DOCUMENT],
    [USERS[0], VIEW, FOLDER],
    [BOT, VIEW, DOCUMENT],
    [BOT, VIEW, FOLDER],
    [BOT, DEPLOY, r#"Region::"us""#],
];

/// Requests that depend on an element of the schema.
const OPTIONAL_REQUESTS: &[[&str; 3]] = &[
    [USERS[0], EXPORT, DOCUMENT],
    [USERS[1], EXPORT, DOCUMENT],
    [BOT, EDIT, DOCUMENT],
    [BOT, DEPLOY, r#"Region::"eu""#],
];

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
    let principals = &[
        "",
        "",
        "",
        r#" in Team::"a""#,
        r#" == User::"0""#,
        r#" is User in Team::"b""#,
        " is Ops::Bot",
    ];
    policy_for(principals, &["", "", "", "", " is Doc", r#" in Folder::"f""#])
}

/// It always has both slots, so that a link fits each version of it.
pub fn template() -> impl Strategy<Value = String> {
    let principals = &[" == ?principal", " in ?principal", " is User in ?principal"];
    policy_for(principals, &[" == ?resource", " in ?resource", " is Doc in ?resource"])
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
        r#" == Ops::Action::"deploy""#,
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
    const PRINCIPALS: &[&str] = &[USERS[0], USERS[1], BOT, r#"Team::"a""#, r#"Team::"b""#];
    (one_of(PRINCIPALS), one_of(&[DOCUMENT, DOCUMENT, FOLDER]))
        .prop_map(|(principal, resource)| Link { resource: Some(resource), ..link_to(principal) })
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
        "Ops::Bot in Team",
        "Doc in Folder",
        EU,
        BOTS_EDIT,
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
    (r#"User::"0".badge"#, &["1", "2"]),
    (r#"User::"1".badge"#, &["2", "1"]),
    (r#"User::"0".nick"#, &[r#""x""#, r#""y""#, "absent"]),
    (r#"User::"1".nick"#, &[r#""y""#, "absent"]),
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
    (r#"Doc::"d".editors"#, &["[]", r#"[User::"1"]"#, r#"[User::"0", User::"1"]"#]),
    (r#"Doc::"d".tier"#, &[r#"Tier::"low""#, r#"Tier::"high""#]),
    (r#"Doc::"d" tag k"#, &["absent", r#""x""#]),
    (r#"parents of Doc::"d""#, &[r#"[Folder::"f"]"#, "[]", r#"[Folder::"g"]"#]),
    (r#"Folder::"f".owner"#, USERS),
    (r#"Folder::"f".shared"#, &["absent", "true", "false"]),
    (r#"parents of Folder::"f""#, &["[]", r#"[Folder::"g"]"#]),
    (r#"Folder::"g".owner"#, &[USERS[1]]),
    (r#"Ops::Bot::"b".level"#, &["1", "0", "2"]),
    (r#"parents of Ops::Bot::"b""#, &["[]", r#"[Team::"a"]"#, r#"[Team::"c"]"#]),
    (r#"parents of Tier::"low""#, &["[]"]),
    (r#"parents of Tier::"high""#, &["[]"]),
    (r#"parents of Region::"us""#, &["[]"]),
    (r#"Team::"a".open"#, BOOLEANS),
    (r#"Team::"b".open"#, BOOLEANS),
    (r#"Team::"c".open"#, BOOLEANS),
    (r#"parents of Team::"a""#, &[r#"[Team::"b"]"#, "[]"]),
    (r#"parents of Team::"c""#, &[r#"[Team::"b"]"#, "[]", r#"[Team::"a"]"#]),
];

fn situation_of([principal, action, resource]: [&str; 3], facts: &[String]) -> Situation {
    let mut situation = Situation {
        principal: principal.into(),
        action: action.into(),
        resource: resource.into(),
        ..Situation::default()
    };
    for fact in facts {
        situation.lay_over(fact);
    }
    situation
}

fn sample() -> Situation {
    let facts = VARIABLES.iter().map(|(name, values)| format!("{name} = {}", values[0]));
    situation_of(REQUESTS[0], &facts.collect::<Vec<_>>())
}

/// A test that patches nothing.
pub fn plain_test() -> Situation {
    Situation { entities: BTreeMap::new(), ..sample() }
}

fn facts() -> impl Strategy<Value = Vec<String>> {
    let fact = |(name, values): &'static (&str, &'static [&'static str])| {
        select(*values).prop_map(move |value| format!("{name} = {value}"))
    };
    VARIABLES.iter().map(fact).collect::<Vec<_>>()
}

/// The situations for a brute-force search: every request, on each of several stores. Every entity
/// that they read exists, as proofs assume.
pub fn many_situations(seed: u64) -> Vec<Situation> {
    let requests = [REQUESTS, OPTIONAL_REQUESTS].concat();
    let strategy = (facts(), vec((facts(), option::of(link())), requests.len()));
    let mut situations = Vec::new();
    for (store, variations) in samples(seed, strategy, 40) {
        for (request, (facts, link)) in requests.iter().zip(variations) {
            let context = facts.into_iter().filter(|fact| fact.starts_with("context."));
            let facts: Vec<String> = store.iter().cloned().chain(context).collect();
            situations
                .push(Situation { links: Vec::from_iter(link), ..situation_of(*request, &facts) });
        }
    }
    situations
}

/// Situations that only a project without a schema has to cover: values are missing, and requests
/// have any types and actions.
pub fn unchecked_situations(seed: u64) -> Vec<Situation> {
    const ENTITIES: &[&str] = &[USERS[0], BOT, DOCUMENT, FOLDER, r#"Team::"a""#, EDIT];
    let actions = &[VIEW, EDIT, DEPLOY, r#"Action::"read""#, r#"Action::"unknown""#][..];
    let request = [select(ENTITIES), select(actions), select(ENTITIES)];
    let is_kept = vec(proptest::bool::weighted(0.7), VARIABLES.len());
    let mut situations = Vec::new();
    for (facts, is_kept, requests) in samples(seed, (facts(), is_kept, vec(request, 6)), 25) {
        let mut store = situation_of(REQUESTS[0], &facts);
        for ((name, _), is_kept) in VARIABLES.iter().zip(is_kept) {
            if !is_kept && !name.starts_with("parents") {
                store.lay_over(&format!("{name} = absent"));
            }
        }
        for request in requests.iter().chain(REQUESTS) {
            let [principal, action, resource] = request.map(str::to_owned);
            situations.push(Situation { principal, action, resource, ..store.clone() });
        }
    }
    situations
}

/// A test that patches the principals and resources. Some refer to an entity that is missing.
pub fn test() -> impl Strategy<Value = Situation> {
    let missing = &["", "", "", "", "principal", r#"Doc::"d".owner"#, r#"User::"0".boss"#][..];
    let test =
        (select(REQUESTS), facts(), select(missing)).prop_map(|(request, facts, missing)| {
            let mut test = situation_of(request, &facts);
            test.entities.retain(|uid, _| !["Team", "Tier", "Region"].contains(&type_of(uid)));
            match missing {
                "" => {}
                "principal" if test.action == DEPLOY => {}
                "principal" => test.principal = r#"User::"gone""#.into(),
                attribute => test.lay_over(&format!(r#"{attribute} = User::"gone""#)),
            }
            test
        });
    test.no_shrink()
}
