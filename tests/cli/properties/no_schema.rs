//! Without a schema, no proof is false on requests with missing attributes, entities that are not
//! loaded, and types and actions that no policy names.
//!
//! `PRECEDENT_PAIRS=1000 cargo test no_schema -- --include-ignored` tries more cases.

use cedar_policy::{Authorizer, Context, Decision, Entities, PolicySet, Request};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Map, Value as Json, json};

use super::{check, number_in, one_of, samples, seed};
use crate::project::{Project, items};

/// Conditions that mean the same, or differ only on unusual requests.
const TWINS: &[[&str; 2]] = &[
    ["principal.level > 1", "principal.level >= 2"],
    ["principal.level > 1", "(principal has level && principal.level > 1)"],
    ["principal.level + context.input.n > 2", "context.input.n + principal.level >= 3"],
    ["principal.level * 4611686018427387904 == 0", "principal.level == 0"],
    ["(principal.level * 4611686018427387904 != \"x\")", "(principal.level < 2)"],
    ["resource.open", "resource.open == true"],
    ["!(resource has open)", "!(resource has open && (resource.open || true))"],
    ["resource.owner == principal", "principal == resource.owner"],
    ["resource.owner == principal", "(principal is User && resource.owner == principal)"],
    ["resource.owner.level > 1", "(resource has owner.level && resource.owner.level > 1)"],
    ["resource.owner is User", "!(resource.owner is Team)"],
    ["principal is User", "!(principal is Team)"],
    ["principal in Team::\"t\"", "principal in [Team::\"t\"]"],
    ["principal in Team::\"t\"", "(principal is User in Team::\"t\" || principal is Team)"],
    [
        "principal in [Team::\"t\", User::\"a\"]",
        "(principal in Team::\"t\" || principal == User::\"a\")",
    ],
    ["principal in resource.readers", "(resource has readers && principal in resource.readers)"],
    ["resource in principal", "resource == principal"],
    ["principal.org == resource.org", "!(resource.org != principal.org)"],
    ["principal.org == resource.org", "(principal has org && principal == resource)"],
    ["principal.name like \"a*\"", "(principal.name like \"a*\" || principal.name == \"ab\")"],
    [
        "[\"a\", \"b\"].contains(principal.name)",
        "(principal.name == \"a\" || principal.name == \"b\")",
    ],
    ["principal.name in [\"a\"]", "(principal.name like \"*\" && 1)"],
    [
        "resource.labels.containsAny([\"x\", \"y\"])",
        "(resource.labels.contains(\"x\") || resource.labels.contains(\"y\"))",
    ],
    ["resource.labels.containsAll([\"x\"])", "resource.labels == [\"x\"]"],
    ["resource.labels.isEmpty()", "resource.labels == []"],
    [
        "principal.labels.containsAll(resource.labels)",
        "principal.labels.containsAny(resource.labels)",
    ],
    ["context.mixed == 1", "(context.mixed >= 1 && context.mixed <= 1)"],
    ["context.mixed != \"a\"", "!(context.mixed like \"a\")"],
    ["context.input == {n: 1}", "context.input.n == 1"],
    ["context has input.n", "(context has input && context.input has n)"],
    [
        "(if resource.open then principal else resource).level > 1",
        "(if resource.open then principal.level > 1 else resource.level > 1)",
    ],
    [
        "principal.getTag(\"k\") == \"x\"",
        "(principal.hasTag(\"k\") && principal.getTag(\"k\") == \"x\")",
    ],
    ["resource.hasTag(principal.name)", "(principal.name == \"k\" && resource.hasTag(\"k\"))"],
    [
        "ip(context.address).isLoopback()",
        "(context has address && ip(context.address).isLoopback())",
    ],
    ["action == Action::\"view\"", "action != Action::\"edit\""],
    ["action == Action::\"view\"", "action in [Action::\"view\"]"],
    ["User::\"a\".level > 1", "(principal == User::\"a\" && principal.level > 1)"],
];

/// Never applies. It names what claims name, and shows types that a random policy may not.
const TYPES: &str = r#"permit (principal in Team::"t", action == Action::"edit", resource == User::"a")
when { context.mixed > 0 && context.mixed like "a" && resource.labels.contains("x") && false };"#;

const ENTITIES: [(&str, &str); 6] =
    [("User", "a"), ("Alien", "x"), ("User", "b"), ("Doc", "d"), ("Team", "t"), ("Alien", "y")];
const ACTIONS: [(&str, &str); 4] =
    [("Action", "view"), ("Action", "edit"), ("Action", "unnamed"), ("Other::Action", "view")];
const WORLDS: usize = 1500;

fn cases() -> u32 {
    number_in("PRECEDENT_PAIRS").unwrap_or(24) as u32
}

/// A condition in two versions.
fn condition() -> impl Strategy<Value = [String; 2]> + Clone {
    let twins = (select(TWINS), 0..2usize, 0..2usize)
        .prop_map(|(twins, old, new)| [twins[old].to_owned(), twins[new].to_owned()]);
    twins.prop_recursive(2, 3, 2, |inner| {
        let joined = (inner.clone(), one_of(&["&&", "||"]), inner.clone(), any::<bool>());
        prop_oneof![
            3 => joined.prop_map(|([a, new_a], by, [b, new_b], is_swapped)| {
                let [first, second] = if is_swapped { [new_b, new_a] } else { [new_a, new_b] };
                [format!("({a} {by} {b})"), format!("({first} {by} {second})")]
            }),
            2 => inner.prop_map(|both| both.map(|it| format!("!({it})"))),
        ]
    })
}

/// A set of policies in two versions.
fn policies() -> impl Strategy<Value = [String; 2]> {
    let scope = (
        one_of(&["permit", "forbid"]),
        one_of(&["", "", "", " is User", r#" in Team::"t""#, r#" == User::"a""#]),
        one_of(&["", "", r#" == Action::"view""#, r#" in [Action::"view", Action::"edit"]"#]),
        one_of(&["", "", "", " is Doc"]),
    );
    vec((scope, condition()), 1..3).prop_map(|policies| {
        let mut texts = [TYPES.to_owned(), TYPES.to_owned()];
        let permits_all = policies.iter().all(|(scope, _)| scope.0 == "forbid");
        for (version, text) in texts.iter_mut().enumerate() {
            if permits_all {
                *text += "\npermit (principal, action, resource);";
            }
            for ((effect, principal, action, resource), both) in &policies {
                *text += &format!(
                    "\n{effect} (principal{principal}, action{action}, resource{resource}) when {{ {} }};",
                    both[version]
                );
            }
        }
        texts
    })
}

fn uid((name, id): (&str, &str)) -> Json {
    json!({ "type": name, "id": id })
}

/// A record in which each key may be missing.
fn record(fields: Vec<(&'static str, Vec<Json>)>) -> impl Strategy<Value = Json> {
    let field = |(key, values): (&'static str, Vec<Json>)| {
        option::weighted(0.8, select(values).prop_map(move |value| (key.to_owned(), value)))
    };
    let fields: Vec<_> = fields.into_iter().map(field).collect();
    fields.prop_map(|fields| Json::Object(fields.into_iter().flatten().collect::<Map<_, _>>()))
}

/// An entity whose parents come later in [`ENTITIES`], or `None` if it is not loaded.
fn entity(index: usize) -> impl Strategy<Value = Option<Json>> {
    let references = ENTITIES.map(|it| json!({ "__entity": uid(it) }));
    let sets = [json!([]), json!([references[1]]), json!([references[0], references[4]])];
    let attributes = record(vec![
        ("level", vec![json!(0), json!(1), json!(2), json!(3)]),
        ("name", vec![json!("a"), json!("ab"), json!("b"), json!("k")]),
        ("open", vec![json!(true), json!(false)]),
        ("org", vec![json!(7), json!("seven"), references[4].clone()]),
        ("owner", references.to_vec()),
        ("readers", [&references[..], &sets].concat()),
        ("labels", vec![json!([]), json!(["x"]), json!(["y"]), json!(["x", "z"])]),
    ]);
    let tags = record(vec![("k", vec![json!("x"), json!("y")]), ("a", vec![json!("x")])]);
    let later = ENTITIES[index + 1..].to_vec();
    let parents = subsequence(later.clone(), 0..=later.len().min(2));
    option::weighted(
        0.9,
        (attributes, tags, parents).prop_map(move |(attrs, tags, parents)| {
            let parents: Vec<Json> = parents.into_iter().map(uid).collect();
            json!({ "uid": uid(ENTITIES[index]), "attrs": attrs, "tags": tags, "parents": parents })
        }),
    )
}

fn worlds() -> Vec<(Request, Entities)> {
    let context = record(vec![
        ("mixed", vec![json!(1), json!(2), json!("a"), json!("b")]),
        (
            "input",
            vec![json!({}), json!({ "n": 1 }), json!({ "n": 2 }), json!({ "n": 1, "more": true })],
        ),
        ("address", vec![json!("127.0.0.1"), json!("10.0.0.1"), json!("nowhere")]),
    ]);
    let scope = (select(&ENTITIES[..]), 0..ACTIONS.len(), select(&ENTITIES[..]));
    let entities: Vec<_> = (0..ENTITIES.len()).map(entity).collect();
    let build = |((principal, action, resource), context, entities, is_in_group): (
        _,
        Json,
        Vec<Option<Json>>,
        bool,
    )| {
        let mut entities: Vec<Json> = entities.into_iter().flatten().collect();
        // An action that no policy names may be in one that a policy does name.
        if is_in_group && action >= 2 {
            entities.push(
                json!({ "uid": uid(ACTIONS[action]), "attrs": {}, "parents": [uid(ACTIONS[0])] }),
            );
        }
        let [principal, action, resource] = [principal, ACTIONS[action], resource]
            .map(|(name, id)| format!("{name}::\"{id}\"").parse().unwrap());
        let context = Context::from_json_value(context, None).unwrap();
        let request = Request::new(principal, action, resource, context, None).unwrap();
        (request, Entities::from_json_value(entities.into(), None).unwrap())
    };
    samples(seed(), (scope, context, entities, any::<bool>()), WORLDS)
        .into_iter()
        .map(build)
        .collect()
}

/// Whether the policies allow each request.
fn decisions(policies: &str, worlds: &[(Request, Entities)]) -> Vec<bool> {
    let (authorizer, policies) = (Authorizer::new(), policies.parse::<PolicySet>().unwrap());
    let allows = |(request, entities): &(Request, Entities)| {
        authorizer.is_authorized(request, &policies, entities).decision() == Decision::Allow
    };
    worlds.iter().map(allows).collect()
}

#[test]
#[ignore = "needs cvc5"]
fn diff_is_decided_and_misses_no_change() {
    let worlds = worlds();
    check(cases(), Project::with_solver, policies(), |project, [old, new]| {
        for (name, text) in [("old", old), ("new", new)] {
            project.write(&format!("{name}.cedar"), text);
            project.write(
                &format!("{name}.yaml"),
                format!("schemaVersion: 1\npolicies: {name}.cedar\n"),
            );
        }
        let diff = project.json("diff new.yaml --old old.yaml");
        let verdict = diff["verdict"].as_str().unwrap_or_default();
        prop_assert!(diff["proved"] == true, "not decided: {diff}");
        let (before, after) = (decisions(old, &worlds), decisions(new, &worlds));
        for (index, (request, entities)) in worlds.iter().enumerate() {
            let seen = if after[index] { "widened" } else { "narrowed" };
            prop_assert!(
                before[index] == after[index] || [seen, "mixed"].contains(&verdict),
                "false proof: {verdict}, but {seen} for {request} on {entities:?}"
            );
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs cvc5"]
fn a_claim_that_passes_is_true() {
    let worlds = worlds();
    let axes = select(vec![
        (json!({}), "true"),
        (json!({ "principals": ["User"] }), "principal is User"),
        (
            json!({ "actions": ["view"], "resources": ["Doc"] }),
            r#"action == Action::"view" && resource is Doc"#,
        ),
    ]);
    // A claim about a policy's own condition is often true, or nearly so.
    let cases_of = (condition(), one_of(&["permit", "forbid"]), axes);
    check(
        cases(),
        Project::with_solver,
        cases_of,
        |project, ([own, claimed], effect, (axes, selected))| {
            let mut policies = format!(
                "{TYPES}\n{effect} (principal, action, resource) when {{ {own} }};\n\
             forbid (principal is User, action == Action::\"view\", resource is Doc) when {{ false }};"
            );
            if effect == "forbid" {
                policies += "\npermit (principal, action, resource);";
            }
            let mut claims = Vec::new();
            for when in [claimed.clone(), format!("!({claimed})")] {
                claims.extend(["allow", "deny"].map(|outcome| (when.clone(), outcome)));
            }
            let test = |(index, (when, outcome)): (usize, &(String, &str))| {
                let mut for_all = axes.clone();
                for_all["when"] = json!(when);
                json!({ "id": format!("c{index}"), "forAll": for_all, "expect": { "outcome": outcome } })
            };
            let tests: Vec<Json> = claims.iter().enumerate().map(test).collect();
            let fixture = json!({ "schemaVersion": 1, "policies": "p.cedar", "tests": tests });
            project
                .write("p.cedar", &policies)
                .write("authorization.tests.yaml", fixture.to_string());
            let report = project.json("test");
            prop_assert!(report["isValid"] == true, "{report}");
            let allowed = decisions(&policies, &worlds);
            for (result, (when, outcome)) in items(&report["tests"]).iter().zip(&claims) {
                prop_assert!(!result.to_string().contains("NOT_PROVED"), "not decided: {result}");
                // A request on which `when` fails is selected.
                let selector = format!(
                    "permit (principal, action, resource) when {{ {selected} }};\n\
                 forbid (principal, action, resource) unless {{ {when} }};"
                );
                let mut selection = decisions(&selector, &worlds).into_iter().zip(&allowed);
                let is_true = selection.all(|(is_selected, is_allowed)| {
                    !is_selected || *is_allowed == (*outcome == "allow")
                });
                prop_assert!(is_true || result["passed"] == false, "false proof: {result}");
            }
            Ok(())
        },
    );
}
