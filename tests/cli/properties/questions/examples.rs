//! An example is true as written: a test that is built from what it shows gets the stated decision.
//! Whatever it does not show is as in the entities or the test that it names, or else arbitrary.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;

use crate::project::Project;
use crate::properties::{check, check_known, one_of};

const SCHEMA: &str = "entity Role;
entity User in [Role] { level: Long, banned: Bool, nick?: String };
entity Doc { owner: User, secret: Bool };
action view, edit appliesTo { principal: User, resource: Doc, context: { n: Long, mfa: Bool } };";

const CONDITIONS: &[&str] = &[
    "principal.level > 2",
    "principal.level == 7",
    "principal.banned",
    "principal has nick",
    "principal in Role::\"admin\"",
    "resource.secret",
    "resource.owner == principal",
    "resource.owner.banned",
    "context.mfa",
    "context.n > 5",
    "action == Action::\"edit\"",
];

/// Each is an entity or `context`, a key, and its value.
const PATCHES: &[[&str; 3]] = &[
    ["User::\"bob\"", "parents", "[Role::\"admin\"]"],
    ["User::\"bob\"", "level", "7"],
    ["User::\"ann\"", "banned", "true"],
    ["Doc::\"plan\"", "secret", "true"],
    ["context", "mfa", "true"],
    ["context", "n", "9"],
];

const ENTITIES: &[[&str; 3]] = &[
    ["Role::\"admin\"", "parents", "[]"],
    ["User::\"ann\"", "level", "5"],
    ["User::\"ann\"", "banned", "false"],
    ["User::\"ann\"", "nick", "annie"],
    ["User::\"bob\"", "level", "1"],
    ["User::\"bob\"", "banned", "false"],
    ["Doc::\"plan\"", "owner", "User::\"ann\""],
    ["Doc::\"plan\"", "secret", "false"],
];

/// For each entity and for `context`, its keys and their values as YAML.
type Data = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Clone, Debug)]
struct Case {
    old: Vec<String>,
    new: Vec<String>,
    has_entities: bool,
    /// The principal of each test, and its patches.
    tests: Vec<(String, Vec<[&'static str; 3]>)>,
    claim: String,
}

/// An example, as it was printed.
#[derive(Debug, Default)]
struct Example {
    request: Vec<String>,
    /// Each version, with the outcome that is stated for it.
    outcomes: Vec<(&'static str, &'static str)>,
    /// The words that lead in, and the item.
    items: Vec<(String, String)>,
}

fn condition() -> impl Strategy<Value = String> {
    let literal =
        || (one_of(&["", "!"]), one_of(CONDITIONS)).prop_map(|(not, it)| format!("{not}({it})"));
    (vec(literal(), 1..3), one_of(&[" && ", " || "])).prop_map(|(parts, join)| parts.join(&join))
}

fn cases() -> impl Strategy<Value = Case> {
    let heads = &[
        "permit (principal, action, resource)",
        "permit (principal == ?principal, action, resource)",
        "forbid (principal, action, resource)",
    ];
    let policy =
        || (one_of(heads), condition()).prop_map(|(head, it)| format!("{head} when {{ {it} }};"));
    let test = (one_of(&["User::\"ann\"", "User::\"bob\""]), vec(select(PATCHES), 0..3));
    let parts = (vec(policy(), 1..3), [condition(), condition(), condition()], policy());
    (parts, prop::bool::weighted(0.7), vec(test, 0..3)).prop_map(|(parts, has_entities, tests)| {
        let (shared, [before, after, claim], added) = parts;
        let permit = |it| vec![format!("permit (principal, action, resource) when {{ {it} }};")];
        let old = [permit(before), shared.clone()].concat();
        let new = [permit(after), shared, vec![added]].concat();
        Case { old, new, has_entities, tests: if has_entities { tests } else { Vec::new() }, claim }
    })
}

fn set(data: &mut Data, [holder, key, value]: [&str; 3]) {
    data.entry(holder.into()).or_default().insert(key.into(), value.into());
}

impl Case {
    /// The entities, or the data of the test with this id.
    fn data(&self, test: Option<&str>) -> Data {
        let mut data = Data::new();
        for value in ENTITIES.iter().filter(|_| self.has_entities) {
            set(&mut data, *value);
        }
        if let Some(id) = test {
            set(&mut data, ["context", "n", "1"]);
            set(&mut data, ["context", "mfa", "false"]);
            for patch in &self.tests[id[1..].parse::<usize>().unwrap()].1 {
                set(&mut data, *patch);
            }
        }
        data
    }

    fn write(&self, project: &Project) {
        let mut tests = String::new();
        for (index, (principal, _)) in self.tests.iter().enumerate() {
            let (id, data) = (format!("t{index}"), self.data(Some(&format!("t{index}"))));
            let request = [principal.as_str(), "view", "Doc::\"plan\""];
            tests += &test(&id, &data, "patch", request, "allow");
        }
        let entities = entities(&self.data(None));
        let header = |version| format!("{}entities: {entities}\n", header(".", version));
        for (version, policies) in [("old", &self.old), ("new", &self.new)] {
            let named =
                policies.iter().enumerate().map(|(at, it)| format!("@id(\"p{at}\") {it}\n"));
            project.write(&format!("{version}.cedar"), named.collect::<String>());
            let tests = if tests.is_empty() { String::new() } else { format!("tests:\n{tests}") };
            project.write(&format!("{version}.yaml"), header(version) + &tests);
        }
        let claim = format!(
            "  - {{ id: claim, forAll: {{ when: '{}' }}, expect: {{ outcome: deny }} }}\n",
            self.claim
        );
        project.write("claim.yaml", format!("{}tests:\n{tests}{claim}", header("new")));
        project.write("app.cedarschema", SCHEMA);
    }
}

/// `top` leads from the fixture to the project's files.
fn header(top: &str, version: &str) -> String {
    format!("schemaVersion: 1\npolicies: {top}/{version}.cedar\nschema: {top}/app.cedarschema\n")
}

fn mapping(keys: &BTreeMap<String, String>) -> String {
    let pairs = keys
        .iter()
        .filter(|(key, _)| *key != "parents")
        .map(|(key, value)| format!("{key}: {value}"));
    format!("{{ {} }}", pairs.collect::<Vec<_>>().join(", "))
}

fn entities(data: &Data) -> String {
    let entity = |(uid, keys): (&String, &BTreeMap<String, String>)| {
        let parents = keys.get("parents").map_or("[]", String::as_str);
        format!("{{ uid: {uid}, attrs: {}, parents: {parents} }}", mapping(keys))
    };
    let all: Vec<String> = data.iter().filter(|(uid, _)| *uid != "context").map(entity).collect();
    format!("[{}]", all.join(", "))
}

/// `key` is `patch` or `entities`.
fn test(id: &str, data: &Data, key: &str, [who, action, what]: [&str; 3], outcome: &str) -> String {
    let (entities, context) = (entities(data), mapping(&data["context"]));
    format!(
        "  - id: {id}\n    {key}: {entities}\n    expect: {{ outcome: {outcome} }}\n    \
         request: {{ principal: {who}, action: {action}, resource: {what}, context: {context} }}\n"
    )
}

fn outcomes(is_gain: bool) -> Vec<(&'static str, &'static str)> {
    if is_gain {
        vec![("old", "deny"), ("new", "allow")]
    } else {
        vec![("old", "allow"), ("new", "deny")]
    }
}

fn from_markdown(comment: &str) -> Vec<Example> {
    let mut examples = Vec::new();
    for line in comment.lines().filter(|line| line.starts_with("- `") && line.contains(" may no")) {
        let mut example =
            Example { outcomes: outcomes(line.contains("may now")), ..Example::default() };
        let (pieces, mut lead): (Vec<&str>, _) = (line.split('`').collect(), "");
        for pair in pieces.chunks_exact(2) {
            lead =
                Some(pair[0].trim_matches([',', ' '])).filter(|it| !it.is_empty()).unwrap_or(lead);
            if example.request.len() < 3 {
                example.request.push(pair[1].into());
            } else {
                example.items.push((lead.into(), pair[1].into()));
            }
        }
        examples.push(example);
    }
    examples
}

fn from_text(review: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    for line in review.lines() {
        if let Some((request, rest)) = line.split_once(": ").filter(|(_, it)| it.contains(" → "))
        {
            let mut example =
                Example { outcomes: outcomes(rest.starts_with("deny")), ..Example::default() };
            example.request = request.split_whitespace().map(Into::into).collect();
            if let Some((lead, id)) = rest.trim_end_matches(')').rsplit_once("test ") {
                example.items.push((format!("{lead}test"), id.into()));
            }
            examples.push(example);
        }
        for lead in ["given the link", "without", "with"] {
            // No entity has two parents, and no template two slots, so a comma ends an item.
            let items = line
                .strip_prefix(&format!("      {lead} "))
                .into_iter()
                .flat_map(|it| it.split(", "));
            for item in items {
                examples.last_mut().unwrap().items.push((lead.into(), item.into()));
            }
        }
    }
    examples
}

fn from_failed_claim(report: &str) -> Option<Example> {
    let mut example = Example { outcomes: vec![("new", "allow")], ..Example::default() };
    for line in report.split_once("FAIL claim")?.1.lines() {
        if let Some(request) = line.strip_prefix("  Request:  ") {
            example.request = request.split(' ').map(Into::into).collect();
        } else if let Some(link) = line.strip_prefix("    with the template `") {
            let (template, principal) = link.split_once("` linked to ").unwrap();
            example.items.push(("given the link".into(), format!("{template}({principal})")));
        } else if let Some(fact) = line.strip_prefix("    with ") {
            example.items.push(("with".into(), fact.into()));
        } else if let Some((lead, id)) =
            line.strip_prefix("    ").and_then(|it| it.split_once("test `"))
        {
            example.items.push((format!("{lead}test"), id.trim_end_matches('`').into()));
        }
    }
    Some(example).filter(|example| !example.request.is_empty())
}

/// Writes a fixture for each version. `is_high` chooses the values that the example leaves open.
fn rebuild(project: &Project, case: &Case, example: &Example, name: &str, is_high: bool) {
    let (mut data, mut links, mut absent) = (case.data(None), Vec::new(), Vec::new());
    for (lead, id) in example.items.iter().filter(|(lead, _)| lead.ends_with("test")) {
        let own = case.data(Some(id));
        data.extend(
            own.into_iter().filter(|(key, _)| key == "context" || !lead.contains("context")),
        );
    }
    for (lead, item) in &example.items {
        match (lead.as_str(), item.split_once(" = ")) {
            ("given the link", _) => {
                links.push(item.trim_end_matches(')').split_once('(').unwrap())
            }
            ("without", _) => absent.push(item.rsplit_once('.').unwrap()),
            ("with", Some((path, "absent"))) => absent.push(path.rsplit_once('.').unwrap()),
            // A value from the user's data is private, so such an example cannot be rebuilt.
            ("with", Some((_, value))) if value.ends_with("your data") => return,
            ("with", Some((path, value))) => {
                let parents = path.strip_prefix("parents of ").map(|uid| (uid, "parents"));
                let (holder, key) = parents.or(path.rsplit_once('.')).unwrap();
                set(&mut data, [holder, key, value]);
            }
            _ => {}
        }
    }
    let named = example.request.iter().filter(|uid| !uid.starts_with("Action")).cloned();
    fill_in(&mut data, &case.data(None), named.chain(["context".into()]).collect(), is_high);
    for (holder, key) in absent {
        data.entry(holder.into()).or_default().remove(key);
    }
    let request = [0, 1, 2].map(|part| example.request[part].as_str());
    for (version, outcome) in &example.outcomes {
        let policies = if *version == "old" { &case.old } else { &case.new };
        let known =
            links.iter().filter(|(id, _)| id[1..].parse::<usize>().unwrap() < policies.len());
        let links: Vec<_> = known.enumerate().map(|(at, (id, who))| {
            serde_json::json!({ "template_id": id, "link_id": format!("l{at}"), "args": { "?principal": who } })
        }).collect();
        let name = format!("{name}-{version}");
        let test = test(&name, &data, "entities", request, outcome);
        let fixture =
            format!("# {example:?}\n{}links: {name}.json\ntests:\n{test}", header("..", version));
        project.write(&format!("rebuilt/{name}.json"), serde_json::to_string(&links).unwrap());
        project.write(&format!("rebuilt/{name}.tests.yaml"), fixture);
    }
}

/// Gives values to the context and the made-up entities, and adds the entities that they name.
fn fill_in(data: &mut Data, listed: &Data, mut pending: Vec<String>, is_high: bool) {
    let (number, truth) = if is_high { ("7", "true") } else { ("0", "false") };
    pending.extend(data.keys().cloned());
    while let Some(holder) = pending.pop() {
        let arbitrary: &[(&str, &str)] = match holder.split("::").next().unwrap() {
            _ if listed.contains_key(&holder) => &[],
            "context" => &[("n", number), ("mfa", truth)],
            "User" if is_high => &[("level", number), ("banned", truth), ("nick", "x")],
            "User" => &[("level", number), ("banned", truth)],
            "Doc" => &[("owner", "User::\"somebody\""), ("secret", truth)],
            _ => &[],
        };
        let keys = data.entry(holder).or_default();
        for (key, value) in arbitrary {
            keys.entry((*key).into()).or_insert((*value).into());
        }
        let parents = keys.get("parents").map_or("", |it| it.trim_matches(['[', ']']));
        pending.extend(parents.split(", ").filter(|it| !it.is_empty()).map(str::to_owned));
        pending.extend(keys.get("owner").cloned());
    }
}

/// Returns how many examples there were.
fn check_examples(project: &Project, case: &Case) -> Result<usize, TestCaseError> {
    case.write(project);
    let diff = |format| project.run(&format!("diff new.yaml --old old.yaml --format {format}"));
    let (text, markdown, claim) = (diff("text"), diff("markdown"), project.run("test claim.yaml"));
    prop_assert!(text.stdout.starts_with("Verdict"), "{text:?}");
    let mut examples = from_text(&text.stdout);
    prop_assert_eq!(examples.is_empty(), !text.stdout.contains(" → "));
    examples.extend(from_markdown(&markdown.stdout));
    examples.extend(from_failed_claim(&claim.stdout));
    for (index, example) in examples.iter().enumerate() {
        rebuild(project, case, example, &format!("low{index}"), false);
        rebuild(project, case, example, &format!("high{index}"), true);
    }
    if !examples.is_empty() {
        let rebuilt = project.run("test rebuilt");
        prop_assert!(rebuilt.exit == 0, "{}\n{}{}", rebuilt.text(), text.stdout, claim.stdout);
    }
    Ok(examples.len())
}

#[test]
#[ignore = "needs cvc5"]
fn each_example_can_be_rebuilt_from_what_is_shown() {
    check(25, Project::with_solver, cases(), |project, case| {
        check_examples(project, case).map(drop)
    });
}

#[test]
fn a_known_gain_needs_the_patch_of_a_test() {
    let permit = |when| {
        vec![format!("permit (principal in Role::\"admin\", action, resource) when {{ {when} }};")]
    };
    let case = Case {
        old: permit("context.n > 5"),
        new: permit("context.n > 0"),
        has_entities: true,
        tests: vec![("User::\"bob\"".into(), vec![PATCHES[0]])],
        claim: "true".into(),
    };
    check_known("a patched role", &Project::new(), |project| -> TestCaseResult {
        prop_assert!(check_examples(project, &case)? >= 3);
        Ok(())
    });
}
