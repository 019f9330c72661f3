//! Policies and schemas that lie inside the files of a host, such as a CloudFormation template.

use crate::project::{FIXTURE, Project};

const OPEN: &str = "permit (principal, action, resource);";

/// A project whose one policy is under `Open` in a template that also has these lines.
fn stack(more: &str, condition: &str, statement: &str) -> Project {
    let project = Project::new();
    project.write(FIXTURE, "schemaVersion: 1\npolicies: stack.yaml").write(
        "stack.yaml",
        format!(
            "{more}\nResources:\n  Open:\n    Type: AWS::VerifiedPermissions::Policy\n    \
             {condition}\n    Properties:\n      PolicyStoreId: s\n      Definition: {{ Static: \
             {{ Statement: {statement} }} }}"
        ),
    );
    project
}

#[test]
fn conditions_have_a_depth() {
    let chain = |length: usize| {
        let link = |at: usize| format!("\n  C{at}: !Condition C{}", at - 1);
        let links: String = (2..=length).map(link).collect();
        let conditions = format!("Conditions:\n  C1: !Equals [a, a]{links}");
        stack(&conditions, &format!("Condition: C{length}"), &format!("'{OPEN}'"))
    };
    assert_eq!(chain(32).json("validate")["policyCount"], 1);
    chain(33).fail("validate", "the limit of 32");
}

#[test]
fn functions_cannot_multiply_text_without_end() {
    let mut text = "x".repeat(1_000);
    for _ in 0..6 {
        text = format!("!Sub ['{}', {{ a: {text} }}]", "${a}".repeat(20));
    }
    stack("", "", &text).fail("validate", "the limit of 64 MiB");
}

#[test]
fn extends_has_a_depth() {
    let project = Project::new();
    project.write("p.cedar", OPEN).write("0.yaml", "schemaVersion: 1\npolicies: p.cedar");
    for depth in 1..=33 {
        let fixture = format!("schemaVersion: 1\nextends: {}.yaml", depth - 1);
        project.write(&format!("{depth}.yaml"), fixture);
    }
    assert_eq!(project.json("validate 32.yaml")["policyCount"], 1);
    project.fail("validate 33.yaml", "the limit of 32");
}

#[test]
fn selects_and_globs_have_a_size() {
    let project = Project::new();
    project.write("rules.yaml", format!("a: {{ b: {{ c: '{OPEN}' }} }}"));
    let with = |select: &str, glob: &str| {
        let policies = format!("policies: [{{ file: rules.yaml, select: '{select}' }}]");
        project.write(FIXTURE, format!("schemaVersion: 1\n{policies}\nexclude: [{glob}]"))
    };
    assert_eq!(with("$..b..c", &"x".repeat(200)).json("validate")["policyCount"], 1);
    with("$..a..b..c", "x").fail("validate", "the limit of 2");
    with(&format!("$.{}", "a".repeat(999)), "x").fail("validate", "the limit of 1000");
    with(&format!("$[{}0]", "0,".repeat(11)), "x").fail("validate", "the limit of 10");
    with("$..c", &"x".repeat(201)).fail("validate", "the limit of 200");
}

/// So large a store reaches the engine in slices.
#[test]
#[ignore = "slow"]
fn a_large_store_keeps_its_ancestors_and_references() {
    let entity = |id: &str, attrs: &str, parent: Option<&str>| {
        let parent = parent.map_or(String::new(), |id| format!(r#"{{"type":"U","id":"{id}"}}"#));
        format!(r#"{{"uid":{{"type":"U","id":"{id}"}},"attrs":{{{attrs}}},"parents":[{parent}]}}"#)
    };
    let mut entities: Vec<String> =
        (0..200_000).map(|n| entity(&n.to_string(), "", None)).collect();
    entities.push(entity("ann", r#""boss":{"__entity":{"type":"U","id":"bob"}}"#, None));
    entities.push(entity("bob", "", Some("team")));
    entities.push(entity("team", "", Some("0")));
    let condition = r#"principal.boss in U::"0" && !(principal in U::"0")"#;
    let request = r#"{ principal: U::"ann", action: Action::"go", resource: U::"1" }"#;
    let policy =
        format!(r#"permit (principal, action == Action::"go", resource) when {{ {condition} }};"#);
    let test = format!("{{ id: t, request: {request}, expect: {{ outcome: allow }} }}");
    let fixture = format!("schemaVersion: 1\npolicies: p.cedar\nentities: e.json\ntests: [{test}]");
    let project = Project::new();
    project.write("p.cedar", policy).write("e.json", format!("[{}]", entities.join(",")));
    project.write(FIXTURE, fixture).succeed("test");
}
