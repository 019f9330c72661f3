//! Shrinking and triage end, whatever an engine answers.

use proptest::prelude::*;
use serde_json::json;

use super::{check, one_of};
use crate::faults::erratic::{self, MANNERS, RUNAWAY};
use crate::project::{Project, items};

/// Each list has files that Cedar accepts and files that it refuses. JSON starts with a bracket.
const POLICIES: &[&str] = &[
    "permit (principal, action, resource);",
    r#"forbid (principal, action, resource) when { context.n + 1 > 0 && [context] != ["a"] };"#,
    "permit (principal, action, resource) when { context.if };",
    r#"{"staticPolicies": {}, "templates": {}, "templateLinks": []}"#,
    r#"{"staticPolicies": {"a": null}}"#,
];
const SCHEMAS: &[&str] = &[
    "entity U; action a appliesTo { principal: U, resource: U, context: { n: Long } };",
    "entity U in [Missing];",
    r#"{"": {"entityTypes": {"U": {}}, "actions": {}}}"#,
    r#"{"": null}"#,
];
const ENTITIES: &[&str] =
    &["[]", r#"[{"uid": {"type": "U", "id": "u"}, "attrs": {}, "parents": []}]"#, "[{}]", "null"];
const CONTEXTS: &[&str] = &[r#"{"n": 1}"#, r#"{"n": 1, "more": [1]}"#, "[]"];

#[test]
fn shrinking_ends_for_any_engine() {
    let files = (one_of(POLICIES), one_of(SCHEMAS), one_of(ENTITIES), one_of(CONTEXTS));
    let strategy = (files, one_of(&["", "#0"]), one_of(MANNERS), any::<u64>());
    check(48, Project::new, strategy, |project, (files, step, manner, seed)| {
        let (policies, schema, entities, context) = files;
        let save = |stem: &str, text: &str| {
            let name = format!("{stem}.{}", if text.starts_with('{') { "json" } else { "cedar" });
            project.write(&format!("c/r/{name}"), text);
            name
        };
        let user = json!({ "type": "U", "id": "u" });
        let test = json!({
            "readingTest": 2,
            "policyFile": save("p", policies),
            "schemaFile": save("s", schema),
            "entityFile": "e.json",
            "invalidPolicies": [],
            "cases": [{
                "principal": user,
                "action": { "type": "Action", "id": "a" },
                "resource": user,
                "context": context,
                "decision": "deny",
            }],
        });
        project.write("c/r/e.json", entities).write("c/r/t.json", test.to_string());
        let engine = erratic::flags(manner, *seed);
        let shrunk =
            project.json(&format!("corpus shrink c --test r/t.json{step} {engine} --out o"));
        prop_assert!(!project.root.join(RUNAWAY).exists());
        if shrunk["isSuccess"] == true {
            project.succeed("test o");
        } else {
            prop_assert_eq!(&shrunk["errors"][0]["code"], "ENGINE_AGREES");
        }
        Ok(())
    });
}

#[test]
#[ignore = "slow"]
fn known_triage_ends_and_accounts_for_every_failure() {
    let project = Project::new();
    project.succeed("corpus generate --out corpus --runs 24");
    for manner in MANNERS {
        let engine = erratic::flags(manner, 1);
        let triage = project.json(&format!("corpus triage corpus {engine} --out bugs --jobs 1"));
        assert!(!project.root.join(RUNAWAY).exists(), "{manner}");
        assert!(!items(&triage["causes"]).is_empty(), "{manner}");
        project.succeed("test bugs");
        if *manner != "random" {
            project.succeed(&format!("test corpus {engine} --known bugs/known.txt"));
        }
    }
}
