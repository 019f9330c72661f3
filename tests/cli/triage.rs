//! Grouping the failures of an engine by cause, and lists of known failures.

mod sections;

use serde_json::{Value as Json, json};

use crate::faults::engine::{command, flags, flags_for};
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

/// A reading test in `c` with these policies, schema and entities. `rest` has its other keys.
fn reading_test(project: &Project, name: &str, files: [&str; 3], rest: Json) {
    let [policies, schema, entities] = files;
    let save = |stem: &str, text: &str, ending: &str| {
        let ending = if text.starts_with(['{', '[']) { "json" } else { ending };
        project.write(&format!("c/r/{name}-{stem}.{ending}"), text);
        format!("{name}-{stem}.{ending}")
    };
    let mut test = json!({
        "readingTest": 2,
        "policyFile": save("p", policies, "cedar"),
        "entityFile": save("e", entities, "json"),
        "invalidPolicies": [],
        "cases": [],
    });
    if !schema.is_empty() {
        test["schemaFile"] = save("s", schema, "cedarschema").into();
    }
    test.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    project.write(&format!("c/r/{name}.json"), test.to_string());
}

const PERMIT: &str = "permit (principal, action, resource);";

fn allowed_with(context: &str) -> Json {
    let uid = json!({ "type": "Action", "id": "a" });
    json!({ "cases": [{
        "principal": uid, "action": uid, "resource": uid, "context": context,
        "decision": "allow", "reason": ["policy0"],
    }] })
}

/// A right engine behind a script of `sed` that damages each message.
fn behind_sed(script: &str) -> String {
    let each_line = format!("while read -r l; do printf '%s\\n' \"$l\" | sed '{script}'; done");
    flags_for(&format!("{each_line} | {}", command(&[])))
}

#[test]
fn a_wrong_literal_is_one_cause_wherever_it_is_read() {
    let project = Project::new();
    let least = "-9223372036854775808ms";
    let value = json!({ "d": { "__extn": { "fn": "duration", "arg": least } } });
    let entities = json!([{ "uid": { "type": "U", "id": "u" }, "attrs": value, "parents": [] }]);
    let policy = PERMIT.replace(';', &format!(r#" when {{ duration("{least}").toDays() < 0 }};"#));
    let schema = "entity U; action b appliesTo { principal: U, resource: U };";
    reading_test(&project, "policy", [&policy, "", "[]"], allowed_with("{}"));
    reading_test(&project, "entity", [PERMIT, "", &entities.to_string()], json!({}));
    reading_test(&project, "context", [PERMIT, "", "[]"], allowed_with(&value.to_string()));
    reading_test(&project, "validation", [&policy, schema, "[]"], json!({}));
    project.succeed("test c");
    let engine = behind_sed("s/808ms/809ms/g");
    let triage = project.json(&format!("corpus triage c {engine} --out o --show-values"));
    let [cause] = items(&triage["causes"]) else { panic!("{triage:#}") };
    assert_eq!(cause["summary"], format!(r#"The engine fails to evaluate `duration("{least}")`"#));
    assert_eq!(cause["count"], 4);
}

#[test]
fn a_misread_schema_is_one_cause_however_it_shows() {
    let project = Project::new();
    let schema = "entity A, B { n: Long }; action a appliesTo { principal: B, resource: B };";
    let entity = |attrs: Json| {
        json!([{ "uid": { "type": "B", "id": "b" }, "attrs": attrs, "parents": [] }]).to_string()
    };
    let refused = json!({ "refused": { "part": "entities", "kind": "MissingRequiredEntityAttr" } });
    let policy = PERMIT.replace(';', " when { principal.n > 0 };");
    reading_test(&project, "refused", [PERMIT, schema, &entity(json!({ "n": 1 }))], json!({}));
    reading_test(&project, "accepted", [PERMIT, schema, &entity(json!({}))], refused);
    reading_test(&project, "invalid", [&policy, schema, "[]"], json!({}));
    project.succeed("test c");
    let engine = flags(&["SharedDeclarationAppliesToFirstName"]);
    let triage = project.json(&format!("corpus triage c {engine} --out o"));
    let [cause] = items(&triage["causes"]) else { panic!("{triage:#}") };
    assert!(cause["summary"].as_str().unwrap().starts_with("The engine misreads a schema"));
    assert_eq!(cause["count"], 4);
}

#[test]
fn a_cut_that_makes_cedar_panic_is_left_out() {
    let project = Project::new();
    let all = json!({ "op": "All" });
    let set = json!({
        "staticPolicies": {
            "p": { "effect": "permit", "principal": all, "action": all, "resource": all, "conditions": [] },
        },
        "templates": {},
        "templateLinks": [
            { "templateId": "p", "newId": "l", "values": { "?principal": { "type": "U", "id": "u" } } },
        ],
    });
    let refused = json!({ "refused": { "part": "policies", "kind": "ArityError" } });
    reading_test(&project, "t", [&set.to_string(), "", "[]"], refused);
    let engine = flags_for(r#"while read -r l; do echo '{"responses": []}'; done"#);
    project.succeed(&format!("corpus shrink c --test r/t.json {engine} --out o"));
}

#[test]
fn files_with_different_faults_are_different_causes_and_keep_their_faults() {
    let project = Project::new();
    let sets = [
        r#"{"staticPolicies": {}, "templates": {}, "templateLinks": [], "extra": 1}"#,
        r#"{"staticPolicies": {}, "templates": {}}"#,
        r#"{"staticPolicies": {}, "staticPolicies": {}, "templates": {}, "templateLinks": []}"#,
    ];
    for (index, set) in sets.iter().enumerate() {
        let refused = json!({ "refused": { "part": "policies", "kind": "JsonPolicySet" } });
        reading_test(&project, &index.to_string(), [set, "", "[]"], refused);
    }
    project.succeed("test c");
    let engine = flags_for(r#"while read -r l; do echo '{"responses": []}'; done"#);
    let triage = project.json(&format!("corpus triage c {engine} --out o"));
    assert_eq!(items(&triage["causes"]).len(), 3, "{triage:#}");
    let page = project.read("o/triage.md");
    for error in ["unknown field `extra`", "missing field `templateLinks`", "duplicate field"] {
        assert!(page.contains(error), "{page}");
    }
}

#[test]
fn two_bugs_with_the_same_words_are_told_apart() {
    let project = Project::new();
    reading_test(&project, "annotated", [&format!("@a {PERMIT}"), "", "[]"], json!({}));
    reading_test(&project, "empty", ["", "", "[]"], json!({}));
    reading_test(&project, "plain", [PERMIT, "", "[]"], json!({}));
    let engine = flags_for(
        r#"while read -r l; do case "$l" in
            *@* | *'"text":""'*) echo '{"refused": "policies"}';; *) echo '{"responses": []}';;
        esac; done"#,
    );
    let triage = project.json(&format!("corpus triage c {engine} --out o"));
    assert_eq!(items(&triage["causes"]).len(), 2, "{triage:#}");
    assert!(project.read("o/triage.md").contains("@a"));
}

#[test]
fn a_crash_on_one_request_is_shrunk_and_its_stack_is_cut() {
    let project = corpus(&["context.n + 1 != 0".into()]);
    let engine = flags_for(
        r#"while read -r l; do case "$l" in
            *classified*) echo 'panic: nil map' >&2; seq 200 >&2; exit 2;;
            *) echo '{"responses": [], "invalidPolicies": {}}';;
        esac; done"#,
    );
    std::fs::rename(project.root.join("corpus"), project.root.join("c")).unwrap();
    reading_test(&project, "plain", [PERMIT, "", "[]"], json!({}));
    let ran = project.succeed(&format!("corpus triage c {engine} --out o"));
    assert!(!ran.text().contains("nil map") && !project.read("o/known.txt").contains("nil map"));
    let page = project.read("o/triage.md");
    assert!(page.contains("## The engine exits without an answer: panic: nil map\n"), "{page}");
    assert!(page.contains("\n3\n[…]\n197\n") && !page.contains("forbid"), "{page}");
}

#[test]
fn after_ctrl_c_triage_and_shrink_write_what_they_have() {
    let project = overflows();
    let interrupting = |messages: usize| {
        flags_for(&format!(
            r#"n=0; while read -r l; do n=$((n + 1)); [ $n = {messages} ] && kill -INT $PPID && sleep 600
            printf '%s\n' "$l"; done | {}"#,
            command(&["AddWraps"])
        ))
    };
    // The first comes while the corpus is run, and the second while a failure is shrunk.
    for messages in [5, 60] {
        let engine = interrupting(messages);
        let ran =
            project.run(&format!("corpus triage corpus {engine} --out o --jobs 1 --format json"));
        assert_eq!((ran.exit, &ran.json()["isSuccess"]), (130, &json!(false)), "{ran:?}");
        assert!(project.read("o/triage.md").contains("stopped before this test was fully shrunk"));
        assert!(project.read("o/known.txt").contains("\n0.json#0\n"));
        project.fail(&format!("test o {}", flags(&["AddWraps"])), "FAIL");
    }
    let ran =
        project.run(&format!("corpus shrink corpus --test 0.json#0 {} --out bug", interrupting(9)));
    assert!(ran.exit == 130 && ran.stdout.contains("stopped early"), "{ran:?}");
    project.fail(&format!("test bug {}", flags(&["AddWraps"])), "FAIL");
}

#[test]
fn an_unsupported_feature_leaves_out_just_the_tests_that_need_it() {
    let project = Project::new();
    let when = |condition: &str| PERMIT.replace(';', &format!(" when {{ {condition} }};"));
    let entities = |attrs: Json, tags: Json| {
        json!([{ "uid": { "type": "U", "id": "u" }, "attrs": attrs, "parents": [], "tags": tags }])
            .to_string()
    };
    let address = json!({ "a": { "__extn": { "fn": "ip", "arg": "::1" } } });
    let needs = [
        ("templates", ["permit (principal == ?principal, action, resource);", "", "[]"]),
        (
            "json-policies",
            [r#"{"staticPolicies": {}, "templates": {}, "templateLinks": []}"#, "", "[]"],
        ),
        ("json-schemas", ["", "{}", "[]"]),
        ("tags", [PERMIT, "", &entities(json!({}), json!({ "a": 1 }))]),
        ("enums", ["", r#"entity E enum ["a"];"#, "[]"]),
        ("decimal", ["", "entity E { a: Set<decimal> };", "[]"]),
        ("ip", [PERMIT, "", &entities(address, json!({}))]),
        ("datetime", [&when("context.a.toDays() > 1"), "", "[]"]),
    ];
    for (feature, files) in needs {
        reading_test(&project, feature, files, json!({}));
    }
    let lookalikes = when(r#"principal has tags && "?principal ip(" == "a""#) + "// decimal(";
    let schema = "entity E { tags: Long, ip?: Long, enum: Long, duration: Long };";
    reading_test(&project, "words", [&lookalikes, "", "[]"], json!({}));
    reading_test(&project, "attributes", ["", schema, "[]"], json!({}));
    let run = |more: &str| project.json(&format!("test c {} {more}", flags(&[])));
    let all = run("")["passedTestCount"].as_u64().unwrap();
    for (feature, [_, schema, _]) in needs {
        let (run, count) =
            (run(&format!("--unsupported {feature}")), if schema.is_empty() { 1 } else { 2 });
        assert_eq!(run["passedTestCount"], all - count, "{feature}");
        assert!(
            run["unchecked"].to_string().contains(&format!("leaves out {count} test")),
            "{run}"
        );
        assert!(!run["suites"].to_string().contains(&format!("r/{feature}.json#")), "{feature}");
    }

    let triage = format!("corpus triage c {} --out o", behind_sed("s/== ?principal/== ?/"));
    assert_eq!(project.json(&triage)["failedTestCount"], 1);
    let triage = project.json(&format!("{triage} --unsupported ip,templates"));
    assert_eq!((&triage["failedTestCount"], items(&triage["unchecked"]).len()), (&json!(0), 2));
}
