//! No attribute, tag or context value reaches any output without `--show-values`.

use rayon::prelude::*;
use serde_json_path::JsonPath;

use crate::project::{FIXTURE, Project, Ran};

/// In a string, and in a number.
const MARKERS: [&str; 2] = ["SECRET", "7654321"];

const CEDAR: [(&str, &str); 6] = [
    ("p.cedar", r#"
permit (principal, action, resource) when { principal.text == context.text && principal.count > 1 };
permit (principal, action, resource) when { principal.count * principal.count * context.count > 0 };
forbid (principal, action, resource) when { principal.hasTag(context.text) && principal.getTag(context.text) == "" };
"#),
    ("s.cedarschema", "entity U { text: String, count: Long } tags String;
action go appliesTo { principal: U, resource: U, context: { text: String, count: Long, at?: datetime } };"),
    ("e.json", r#"[{"uid": {"type": "U", "id": "a"}, "parents": [], "attrs": {"text": "SECRET", "count": 7654321}, "tags": {"t": "SECRET"}}]"#),
    (FIXTURE, r#"schemaVersion: 1
policies: p.cedar
schema: s.cedarschema
entities: [e.json, { uid: U::"b", attrs: { text: "SECRET", count: 7654321 }, tags: { t: "SECRET" } }]
context: { text: "SECRET", count: 7654321 }
tests:
  - id: t
    patch: [{ uid: U::"a", attrs: { text: "SECRET" } }]
    request: { principal: U::"a", action: go, resource: U::"b", context: { count: 7654321 } }
    expect: { outcome: allow, errors: [policy1] }
"#),
    ("integration.json", r#"{"policies": "p.cedar", "schema": "s.cedarschema", "entities": "e.json", "shouldValidate": true, "requests": [
{"description": "", "principal": {"type": "U", "id": "a"}, "action": {"type": "Action", "id": "go"}, "resource": {"type": "U", "id": "a"},
"context": {"text": "SECRET", "count": 7654321}, "decision": "deny", "reason": [], "errors": []}]}"#),
    ("run.json", r#"[{"request": {"principal": "U::\"a\"", "action": "Action::\"go\"", "resource": "U::\"a\"", "context": {"text": "SECRET", "count": 7654321}},
"entities": [{"uid": {"type": "U", "id": "a"}, "parents": [], "attrs": {"text": "SECRET", "count": 7654321}}], "decision": "deny", "reason": [], "num_errors": 0}]"#),
];

const RULEGATE: (&str, &str) = (
    "shop.tests.yaml",
    r#"schemaVersion: 1
manifest: rulegate.yaml
tests:
  - id: r
    request:
      subject: { id: s, roles: [support], attributes: [{ name: a, valueType: string, value: "SECRET" }] }
      resource: { type: order, attributes: [{ name: total, valueType: number, value: 7654321 }] }
      action: refund
      context: { evaluationTime: '2026-03-04T10:00:00Z' }
    expect: { outcome: allow }
"#,
);

/// What a string or a number is replaced by, to provoke each kind of error.
const MISTAKES: [&str; 15] = [
    "\"SECRET\"",
    "7654321",
    "7654321.5",
    "76543217654321765432176543217654321",
    "[\"SECRET\", 7654321]",
    "{\"a\": \"SECRET\"}",
    "SECRET, SECRET",
    "\"SECRET",
    "\"\\SECRET\"",
    "!SECRET",
    "*SECRET",
    "@SECRET",
    "{\"__extn\": {\"fn\": \"ip\", \"arg\": \"SECRET\"}}",
    "{\"__expr\": \"SECRET\"}",
    "\"x\", \"at\": \"SECRET\"",
];

const READING: &str = "test . run.json -p p.cedar -s s.cedarschema --verbose --report json=out --report junit=out.xml --report html=out.html --report lcov=out.info --format github";

fn project() -> Project {
    let project = Project::of("shop");
    CEDAR.iter().chain([&RULEGATE]).for_each(|(name, text)| _ = project.write(name, text));
    project
}

/// Checks what the command prints, and every report that it writes.
#[track_caller]
fn assert_private(project: &Project, arguments: &str) -> Ran {
    let ran = project.run(arguments);
    assert!(ran.exit <= 1, "{arguments}: {ran:?}");
    let mut output = ran.text();
    for option in arguments.split("--report ").skip(1) {
        let file = option.split(['=', ' ']).nth(1).unwrap();
        output += &project.read(file);
        std::fs::remove_file(project.root.join(file)).unwrap();
    }
    let leak = output.lines().find(|line| MARKERS.iter().any(|marker| line.contains(marker)));
    assert_eq!(leak, None, "precedent {arguments}");
    ran
}

/// A command that stops at an error has shown nothing, so `query` must find its result.
#[track_caller]
fn assert_private_result(make: fn() -> Project, command: &str, query: &str) {
    assert_private(&make(), command);
    let document = assert_private(&make(), &format!("{command} --format json")).json();
    let results = JsonPath::parse(query).unwrap().query(&document);
    assert!(!results.is_empty(), "precedent {command}: no {query} in {document}");
}

#[test]
#[ignore = "slow: runs each command on each mistake"]
fn no_mistake_in_a_value_shows_it() {
    let mut variants = Vec::new();
    for (name, text) in CEDAR.into_iter().chain([RULEGATE]) {
        for (at, value) in text.match_indices("\"SECRET\"").chain(text.match_indices("7654321")) {
            variants.extend(
                MISTAKES.map(|mistake| {
                    (name, [&text[..at], mistake, &text[at + value.len()..]].concat())
                }),
            );
        }
    }
    variants
        .par_iter()
        .for_each(|(name, text)| _ = assert_private(project().write(name, text), READING));
}

fn project_with_a_forbid_that_overflows() -> Project {
    let project = project();
    let forbid = "forbid (principal, action, resource) \
                  when { principal.count * resource.count * context.count < 0 };";
    project.write("p.cedar", project.read("p.cedar") + forbid);
    project
}

fn project_with_old_versions() -> Project {
    let project = project();
    project.write(
        "old.cedar",
        "permit (principal, action, resource) when { principal.text != context.text };",
    );
    project.write("old.yaml", project.read(FIXTURE).replace("p.cedar", "old.cedar"));
    project
        .write("old-shop.yaml", project.read("rulegate.yaml").replace("lessThan", "greaterThan"));
    project.write("shop.yaml", RULEGATE.1.replace("rulegate.yaml", "old-shop.yaml"));
    project
}

#[test]
fn no_command_shows_a_value_unless_asked() {
    let commands = [
        ("explain --test t --verbose", "$.outcome"),
        ("explain shop.tests.yaml --test r", "$.outcome"),
        ("validate .", "$..policyCount"),
        ("mutate --verbose", "$.mutants[?@.status == 'survived']"),
        ("diff --old old.yaml", "$.changes[*]"),
        ("diff shop.tests.yaml --old shop.yaml", "$.changes[*]"),
        ("corpus stats .", "$.uniquePolicies"),
        ("test --engine 'head -n 1 >&2'", "$.tests[?@.passed == false]"),
        ("test --engine 'head -n 1 | tr -d \\{'", "$.tests[?@.passed == false]"),
    ];
    for (command, query) in commands {
        assert_private_result(project_with_old_versions, command, query);
    }
    assert_private_result(project_with_a_forbid_that_overflows, "lint .", "$..findings[*]");
    let project = project_with_old_versions();
    assert_private(&project, "diff --old old.yaml --format markdown");
    let shown = project.succeed("explain --test t --show-values").stdout;
    assert!(MARKERS.iter().all(|marker| shown.contains(marker)));
}

#[test]
#[ignore = "slow: searches to the end without the solver"]
fn suggesting_tests_prints_no_value() {
    let command = "mutate --verbose --suggest new.yaml";
    assert_private_result(project, command, "$.mutants[?@.status == 'survived']");
}

/// Only the solver finds `extra`, and the rest of each request has to equal the user's values.
fn project_for_the_solver() -> Project {
    let project = Project::with_solver();
    for (name, text) in &CEDAR[..4] {
        project.write(name, text);
    }
    let rare = "context has extra && context.extra * 7 == 861 && context.text == principal.text \
                && context.count == resource.count && principal.hasTag(\"t\") \
                && principal.getTag(\"t\") == resource.text";
    let old = "permit (principal, action, resource) when { !(context has extra) };\n";
    let new = format!(
        "{old}permit (principal, action, resource) when {{ {rare} }};
        forbid (principal, action, resource)
        when {{ {rare} && context has more && context.more * 3 == 963 && principal.count + context.more < 0 }};"
    );
    project.write("old.cedar", old).write("p.cedar", new);
    project.edit("s.cedarschema", "at?: datetime", "extra?: Long, more?: Long");
    project.edit(FIXTURE, ", errors: [policy1]", "");
    let fixture = project.read(FIXTURE);
    project.write("old.yaml", fixture.replace("p.cedar", "old.cedar"));
    let claim = "  - { id: c, forAll: { when: context has extra }, expect: { outcome: deny } }\n";
    project.write("claim.yaml", fixture + claim);
    project
}

#[test]
#[ignore = "needs cvc5"]
fn no_request_from_the_solver_shows_a_value() {
    let commands = [
        (
            "test claim.yaml --verbose --report junit=out.xml --report html=out.html",
            "$.tests[?@.id == 'c' && @.actualOutcome == 'allow']",
        ),
        ("explain claim.yaml --test c --verbose", "$.outcome"),
        ("diff --old old.yaml --verbose", "$.changes[?@.source == 'solver']"),
        ("lint authorization.tests.yaml", "$.findings[?@.code == 'CEDAR_FORBID_CAN_ERROR']"),
        ("mutate --verbose --prove --suggest new.yaml", "$.mutants[?@.status == 'survived']"),
    ];
    for (command, query) in commands {
        assert_private_result(project_for_the_solver, command, query);
    }
    let project = project_for_the_solver();
    for command in [
        "test claim.yaml --format github",
        "diff --old old.yaml --format github",
        "diff --old old.yaml --format markdown",
        "lint authorization.tests.yaml --format github",
    ] {
        assert_eq!(assert_private(&project, command).exit, 1, "{command}");
    }
}

#[test]
fn no_evaluation_error_shows_a_value() {
    let project = project();
    let failing = [
        "ip(context.text).isIpv4()",
        "decimal(principal.text) == 1",
        "datetime(context.text) == 1",
        "duration(context.text) == 1",
        "principal.getTag(context.text)",
        "context.text < 1",
        "context.text",
        "context.none",
        "-context.count * 9223372036854775807 == 0",
    ];
    project.write(
        "p.cedar",
        failing
            .map(|it| format!("forbid (principal, action, resource) when {{ {it} }};\n"))
            .concat(),
    );
    project.edit(FIXTURE, "schema: s.cedarschema\n", "").edit(
        FIXTURE,
        "tests:",
        "absent: [Action::\"go\"]\ntests:",
    );
    project.fail("test", "policy8");
    for command in [
        READING,
        "explain --test t",
        "explain --test t --format json",
        "lint authorization.tests.yaml",
    ] {
        assert_private(&project, command);
    }
}
