//! Grouping the failures of an engine by cause, and lists of known failures.

use serde_json::{Value as Json, json};

use crate::corpus::GENERATED;
use crate::faults::engine::flags;
use crate::project::{Project, items};

const SCHEMA: &str = "namespace App { entity Org; entity Team in [Org]; entity User in [Team] { n: Long };
    action view appliesTo { principal: User, resource: Org, context: { n: Long, other: String } }; }";

/// A corpus with a test for each condition. None holds, so each request is denied.
fn corpus(failing: &[String]) -> Project {
    let project = Project::new();
    let uid = |kind: &str, id: &str| json!({ "type": format!("App::{kind}"), "id": id });
    let entities =
        json!([{ "uid": uid("User", "a"), "attrs": { "n": 5 }, "parents": [uid("Team", "t")] }]);
    project.write("corpus/s.cedarschema", SCHEMA).write("corpus/e.json", entities.to_string());
    for (index, condition) in failing.iter().enumerate() {
        let policies = format!(
            "forbid (principal, action, resource) when {{ principal.n == {index} + 100 }};\n\
             permit (principal, action, resource) when {{ principal.n > 0 && {condition} }};\n"
        );
        let request = json!({
            "description": "",
            "principal": uid("User", "a"),
            "action": uid("Action", "view"),
            "resource": uid("Org", "o"),
            "context": { "n": i64::MAX, "other": "classified" },
            "decision": "deny",
            "reason": [],
            "errors": ["policy1"],
        });
        let test = json!({
            "policies": format!("{index}.cedar"),
            "schema": "s.cedarschema",
            "entities": "e.json",
            "shouldValidate": true,
            "requests": [request],
        });
        project.write(&format!("corpus/{index}.cedar"), policies);
        project.write(&format!("corpus/{index}.json"), test.to_string());
    }
    project.succeed("test corpus");
    project
}

/// Eight sums, four products and six differences that overflow.
fn overflows() -> Project {
    let sums = (1..=8).map(|n| format!("context.n + {n} != 0"));
    let products = (2..=5).map(|n| format!("context.n * {n} != 0"));
    let differences = (1..=6).map(|n| format!("context.n - -{n} != 0"));
    corpus(&Vec::from_iter(sums.chain(products).chain(differences)))
}

#[test]
fn failures_that_look_alike_are_told_apart_and_can_be_excused() {
    let (project, engine) = (overflows(), flags(&["AddWraps", "MulWraps"]));
    let ran =
        project.fail(&format!("test corpus {engine}"), "12 tests: the engine evaluates a policy");
    assert_eq!(ran.stdout.matches("FAIL ").count(), 3);
    let ran = project.fail(&format!("test corpus {engine} --verbose"), "FAIL");
    assert_eq!(ran.stdout.matches("FAIL ").count(), 12);

    let triage = project.json(&format!("corpus triage corpus {engine} --out bugs"));
    let causes = items(&triage["causes"]);
    assert_eq!(Json::from_iter(causes.iter().map(|cause| cause["count"].clone())), json!([8, 4]));
    for (cause, fault) in causes.iter().zip(["AddWraps", "MulWraps"]) {
        let id = cause["test"].as_str().unwrap();
        assert!(project.read("bugs/triage.md").contains(id));
        project.fail(&format!("test bugs --filter {id} {}", flags(&[fault])), id);
    }
    project.succeed("test bugs");

    let ran = project.succeed(&format!("test corpus {engine} --known bugs/known.txt"));
    assert!(ran.stdout.contains("known to fail 12 tests"), "{ran:?}");
    let ran =
        project.succeed(&format!("test corpus {} --known bugs/known.txt", flags(&["AddWraps"])));
    assert_eq!(ran.stderr.matches("now passes").count(), 4);
    project.edit("bugs/known.txt", "\n3.json#0\n", "\n");
    project.fail(&format!("test corpus {engine} --known bugs/known.txt"), "FAIL 3.json#0");
}

#[test]
fn an_engine_that_answers_nothing_has_no_causes_and_is_excused_nothing() {
    let project = corpus(&["context.n + 1 != 0".into()]);
    project.write("known.txt", "0.json#validation\n0.json#0\n");
    for engine in ["false", r#"'while read l; do echo {\"error\": \"no\"}; done'"#] {
        project.fail(&format!("test corpus --engine {engine} --known known.txt"), "FAIL");
        project.fail(
            &format!("corpus triage corpus --engine {engine} --out bugs"),
            "answered no test",
        );
    }
    assert!(!project.root.join("bugs").exists());
    project.fail("test corpus --engine false --known missing.txt", "missing.txt");
}

#[test]
fn triage_replaces_only_what_it_wrote() {
    let (project, engine) = (corpus(&["context.n + 1 != 0".into()]), flags(&["AddWraps"]));
    project.succeed(&format!("corpus triage corpus {engine} --out bugs"));
    project.succeed(&format!("corpus triage corpus {engine} --out bugs"));
    project.write("mine/known.txt", "mine").write("bugs/notes.txt", "mine");
    for out in ["mine", "bugs", "corpus"] {
        let triage = project.json(&format!("corpus triage corpus {engine} --out {out}"));
        assert_eq!(triage["errors"][0]["code"], "NOT_A_CORPUS", "{out}");
    }
}

#[test]
fn shrinking_cuts_a_namespaced_schema_and_reads_no_other_test() {
    let (project, engine) = (overflows(), flags(&["AddWraps"]));
    project.write("corpus/1.json", r#"{"shouldValidate": "#);
    let ran = project.succeed(&format!("corpus shrink corpus --test 0.json#0 {engine} --out bug"));
    assert!(!ran.text().contains("classified") && !ran.text().contains("922337"), "{ran:?}");
    let id = &project.json(&format!("corpus shrink corpus --test 0.json#0 {engine} --out bug"))["testId"];
    let schema =
        project.read(&format!("bug/{}", id.as_str().unwrap().replace("json#0", "cedarschema")));
    assert!(schema.contains("namespace App") && !schema.contains("Team"), "{schema}");
}

#[test]
fn shrinking_does_not_slide_to_another_bug() {
    let project = corpus(&["context.n * 2 != 0".into()]);
    // The second bug shows in any smaller test, and the first only while the product is there.
    let script = r#"while read -r l; do case "$l" in
        *'context.n *'*) echo '{"error": "cannot multiply by `2` at 2:63"}';;
        *) echo '{"error": "too short"}';;
    esac; done"#;
    project.write("engine.sh", script);
    let shrunk = project.json("corpus shrink corpus --test 0.json#validation --engine 'sh engine.sh' --out bug --show-values");
    assert!(shrunk["actual"].as_str().unwrap().contains("cannot multiply"), "{shrunk}");
    assert!(!shrunk["policies"].as_str().unwrap().contains("forbid"), "{shrunk}");
}

#[test]
fn shrinking_shows_a_context_that_matters() {
    let project = corpus(&["context.n + 1 != 0".into()]);
    let script = r#"while read -r l; do case "$l" in *classified*) exit 1;; esac; echo '{"error": "no"}'; done"#;
    let shrink = "corpus shrink corpus --test 0.json#0 --engine 'sh engine.sh' --out bug";
    let ran = project.write("engine.sh", script).succeed(shrink);
    assert!(
        ran.stdout.contains("Context:  has `other`") && !ran.text().contains("classified"),
        "{ran:?}"
    );
    let ran = project.succeed(&format!("{shrink} --show-values"));
    assert!(ran.stdout.contains(r#"Context:  {"other":"classified"}"#), "{ran:?}");
}

#[test]
#[ignore = "slow"]
fn five_faults_together_give_a_few_causes_that_include_each() {
    let faults = [
        "MulWraps",
        "InIsNotTransitive",
        "DayRollsOver",
        "AnnotationNeedsValue",
        "ValidatorAllowsEmptySet",
    ];
    let triage = GENERATED.json(&format!("corpus triage corpus {} --out bugs", flags(&faults)));
    assert!((5..=8).contains(&items(&triage["causes"]).len()), "{triage:#}");
    GENERATED.succeed("test bugs");
    for fault in faults {
        GENERATED.fail(&format!("test bugs {}", flags(&[fault])), "FAIL");
    }
}
