//! `--engine`: engines that misbehave, the two adapters, and shrinking what an engine fails.

use std::collections::BTreeSet;

use cedar_policy::{ValidationMode, ValidationWarning, Validator};
use serde_json::{Value as Json, json};

use crate::corpus::GENERATED;
use crate::faults::engine;
use crate::project::{FIXTURE, Project, files_below, items, repository};

const ALLOWS: &str = r#"{"responses": [{"decision": "allow", "reason": ["owner"], "errors": []}]}"#;

fn with_engine(script: &str) -> Project {
    let project = Project::of("small");
    project.write("engine.sh", script);
    project
}

#[test]
fn an_engine_that_misbehaves_fails_the_test_in_hand() {
    let cases = [
        ("echo 'out of cheese' >&2; exit 3", "out of cheese"),
        ("sleep 600", "timed out"),
        ("yes | tr -d '\\n'", "more than the limit"),
        ("read l; echo hello", "not JSON"),
        ("read l; echo '{}'", "no `responses`"),
        ("read l; echo '{\"responses\": []}'", "0 responses to 1 requests"),
        ("read l; echo '{\"responses\": [{\"decision\": \"allow\"}]}'", "a response needs"),
        ("read l; echo '{\"error\": \"no can do\"}'", "no can do"),
        ("no-such-program", "no-such-program"),
    ];
    for (script, words) in cases {
        let timeout = if words == "timed out" { 0.2 } else { 120.0 };
        with_engine(script).fail(
            &format!(
                "test --filter owner-edits --engine 'sh engine.sh' --engine-timeout {timeout} --show-values"
            ),
            words,
        );
    }
}

#[test]
fn an_engine_that_crashes_is_restarted() {
    let script = r#"[ -e crashed ] || { touch crashed; exit 1; }
        while read l; do echo '{"responses": [{"decision": "deny", "reason": ["locked"], "errors": 0}]}'; done"#;
    let run = with_engine(script).json("test --engine 'sh engine.sh' --jobs 1");
    let passed: Vec<_> = items(&run["tests"]).iter().map(|test| &test["passed"]).collect();
    assert_eq!(passed, [false, false, true]);
}

#[test]
fn an_engine_gets_the_documented_message() {
    let project = with_engine(&format!("head -n 1 > message; echo '{ALLOWS}'"));
    project.succeed("test --filter owner-edits --engine 'sh engine.sh'");
    let message: serde_json::Value = serde_json::from_str(&project.read("message")).unwrap();
    let uid = |kind: &str, id: &str| json!({ "type": kind, "id": id });
    let request = json!({
        "principal": uid("User", "alice"),
        "action": uid("Action", "edit"),
        "resource": uid("Doc", "plan"),
        "context": {},
        "validateRequest": true,
    });
    assert_eq!([&message["protocol"], &message["requests"]], [&json!(1), &json!([request])]);
    assert_eq!(message["schema"], project.read("app.cedarschema"));
    assert!(message["policies"]["locked"].as_str().unwrap().ends_with("{ resource.locked };"));
    assert_eq!(
        message["entities"][3]["attrs"]["owner"],
        json!({ "__entity": uid("User", "alice") })
    );
}

#[test]
fn protocol_1_sends_what_it_did_when_it_was_released() {
    let project = Project::of("released");
    project.copy(&repository("tests/cli/projects/small"), "small");
    project.write(
        "engine.sh",
        r#"while read -r l; do printf '%s\n' "$l" >> sent; echo '{"error": "no"}'; done"#,
    );
    project.fail("test corpus small --engine 'sh engine.sh' --jobs 1", "reports an error");
    let lines = |name: &str| project.read(name).lines().map(str::to_owned).collect::<BTreeSet<_>>();
    assert_eq!(lines("sent"), lines("messages.txt"));
}

#[test]
fn protocol_2_sends_files_as_they_are_written() {
    let reply = ALLOWS.replace("owner", "policy0");
    let project = with_engine(&format!("head -n 1 > message; echo '{reply}'"));
    project.write("policies.cedar", project.read("policies.cedar") + "// the end");
    project.succeed("test --filter owner-edits --engine 'sh engine.sh' --engine-protocol 2");
    let message: serde_json::Value = serde_json::from_str(&project.read("message")).unwrap();
    let file = |name: &str| json!({ "format": "cedar", "text": project.read(name) });
    assert_eq!([&message["protocol"], &message["links"]], [&json!(2), &json!([])]);
    assert_eq!(message["policies"], file("policies.cedar"));
    assert_eq!(message["schema"], file("app.cedarschema"));
    assert_eq!(message["requests"][0]["context"], "{}");
    assert!(message["entities"].as_str().unwrap().starts_with("[{"));
}

#[test]
fn an_engine_without_faults_passes_fixtures_under_protocol_2() {
    let project = Project::new();
    project.copy(&repository("examples/docshare"), ".");
    assert_eq!(project.json(&format!("test {}", engine::flags(&[])))["isSuccess"], true);
    project.fail(&format!("test {}", engine::flags(&["InIsNotTransitive"])), "FAIL");
}

#[test]
fn both_ends_of_a_long_stderr_are_shown() {
    let script = "echo first words >&2; seq 100000 >&2; echo last words >&2";
    let ran = with_engine(script)
        .fail("test --filter owner-edits --engine 'sh engine.sh' --show-values", "first words");
    assert!(ran.text().contains("last words") && !ran.text().contains("50000"));
}

#[test]
fn an_engines_words_are_private_unless_the_tests_are_generated() {
    let project = Project::of("released");
    project.copy(&repository("tests/cli/projects/small"), "small");
    let shows_words = |arguments: &str| {
        let replies = [
            "echo c2VjcmV0 >&2",
            "echo c2VjcmV0",
            r#"echo '{"error": "c2VjcmV0"}'"#,
            r#"echo '{"refused": "entities", "message": "c2VjcmV0"}'"#,
        ];
        replies.map(|reply| {
            let flags = engine::flags_for(&format!("read -r l; {reply}"));
            let ran =
                project.fail(&format!("test {arguments} {flags} --report junit=r.xml"), "FAIL");
            assert_eq!(ran.text().contains("c2VjcmV0"), project.read("r.xml").contains("c2VjcmV0"));
            ran.text().contains("c2VjcmV0")
        })
    };
    assert_eq!(shows_words("small"), [false; 4]);
    assert_eq!(shows_words("small --show-values"), [true; 4]);
    assert_eq!(shows_words("corpus"), [true; 4]);
    project.succeed("corpus minimize corpus --out merged.tar.gz");
    assert_eq!(shows_words("merged.tar.gz"), [true; 4]);

    let files = files_below(&project.root.join("corpus"));
    let (name, _) = files.iter().find(|(name, _)| name.ends_with(".cedar")).unwrap();
    let own = project.read(&format!("corpus/{}", name.replace(".cedar", ".json")));
    project.write("corpus/corpus-tests/mine.json", own);
    assert_eq!(shows_words("corpus --filter mine"), [false; 4]);
    project.succeed("corpus minimize corpus --out merged.tar.gz");
    assert_eq!(shows_words("merged.tar.gz"), [false; 4]);
}

#[test]
fn a_message_in_place_of_an_id_is_private_too() {
    let project =
        with_engine(&format!("read l; echo '{}'", ALLOWS.replace("[]", r#"["bad pin 1234"]"#)));
    let test = "test --filter owner-edits --engine 'sh engine.sh'";
    let ran = project.fail(test, "allow by [owner], errors in [<unknown id>]");
    assert!(!ran.text().contains("1234") && !project.json(test).to_string().contains("1234"));
    project.fail(&format!("{test} --show-values"), "bad pin 1234");
}

#[test]
fn after_ctrl_c_the_answers_so_far_are_reported() {
    let script = format!("read l; echo '{ALLOWS}'; read l; kill -INT $PRECEDENT; sleep 600");
    let project = with_engine(&script);
    let fixture = project.read(FIXTURE);
    let (first, _) = fixture.split_once("  - id: staff-cannot-edit").unwrap();
    project.write(FIXTURE, first).write("second.tests.yaml", first);
    let ran = project.run("test authorization.tests.yaml second.tests.yaml --jobs 1 --engine 'PRECEDENT=$PPID sh engine.sh' --format json");
    let run = ran.json();
    assert_eq!(
        (ran.exit, &run["passedTestCount"], &run["isSuccess"]),
        (130, &json!(1), &json!(false))
    );
    assert!(run["errors"].to_string().contains("cancelled after 1 of 2 files"), "{run}");
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    // It crashes on one method, and has no opinion on anything else.
    let project = with_engine(
        r#"while read -r l; do case "$l" in *toHours*) exit 1;; esac; echo '{"error": "no"}'; done"#,
    );
    project.succeed("corpus generate --out corpus --runs 40");
    let files = files_below(&project.root.join("corpus"));
    let has_method = |(name, bytes): &&(String, Vec<u8>)| {
        name.ends_with(".cedar") && String::from_utf8_lossy(bytes).contains("toHours")
    };
    let id = files.iter().find(has_method).unwrap().0.replace(".cedar", ".json#3");

    let shrunk = project.json(&format!(
        "corpus shrink corpus --test {id} --engine 'sh engine.sh' --out small --show-values"
    ));
    let policies = shrunk["policies"].as_str().unwrap();
    assert!(policies.contains("toHours") && policies.len() < 80, "{policies}");
    assert!(shrunk["bytesAfter"].as_u64().unwrap() < 400, "{shrunk}");
    project.succeed("test small");
    project.fail("test small --engine 'sh engine.sh'", "exited without an answer");
    project.fail(
        "corpus shrink corpus --test nothing --engine true --out small",
        "no test has the id",
    );
    for source in ["corpus", "corpus/corpus-tests"] {
        project.fail(
            &format!("corpus shrink {source} --test {id} --engine 'sh engine.sh' --out corpus"),
            "would replace the whole corpus",
        );
    }
}

/// The ids of the tests in upstream's format, and of the fixtures, that an adapter fails under protocol 1.
fn disagreements(interpreter: &str, script: &str) -> Vec<String> {
    let upstream = std::env::var("CEDAR_INTEGRATION_TESTS").unwrap_or_default();
    let (example, script) =
        (repository("examples/docshare/authorization.tests.yaml"), repository(script));
    let run = GENERATED.json(&format!(
        "test corpus/corpus-tests {} {upstream} --engine '{interpreter} {}'",
        example.display(),
        script.display()
    ));
    assert!(
        run["isValid"] == true && run["selectedTestCount"] == run["totalTestCount"],
        "{}",
        run["errors"]
    );
    assert!(!run["unchecked"].to_string().contains("counts errors"));
    let tests = items(&run["suites"]).iter().flat_map(|suite| items(&suite["tests"]));
    tests
        .filter(|test| test["passed"] == false)
        .map(|test| test["id"].as_str().unwrap().into())
        .collect()
}

#[test]
#[ignore = "needs Node, and `npm ci` in adapters/node"]
fn the_node_adapter_agrees() {
    assert_eq!(disagreements("node", "adapters/node/adapter.mjs"), [] as [String; 0]);
}

/// A scope that no action fits is a warning for us, and an error in the Cedar that cedarpy wraps.
#[test]
#[ignore = "needs Python with adapters/python/requirements.txt"]
fn the_python_adapter_disagrees_exactly_where_the_docs_say() {
    let documented = |(name, _): (String, Vec<u8>)| {
        let stem = name.strip_suffix(".cedar").filter(|it| it.starts_with("corpus-tests/"))?;
        let read = |ending: &str| GENERATED.read(&format!("corpus/{stem}.{ending}"));
        let validator = Validator::new(read("cedarschema").parse().unwrap());
        let result = validator.validate(&read("cedar").parse().unwrap(), ValidationMode::Strict);
        let is_warned = result
            .validation_warnings()
            .any(|it| matches!(it, ValidationWarning::InvalidActionApplication(_)));
        (result.validation_passed() && is_warned).then(|| format!("{stem}.json#validation"))
    };
    let expected: Vec<String> =
        files_below(&GENERATED.root.join("corpus")).into_iter().filter_map(documented).collect();
    assert_eq!(disagreements("python3", "adapters/python/adapter.py"), expected);
}

/// How the generated file has a test's request checked, as in `validateRequest: false`.
fn checks_of(test: &Json) -> String {
    let Some((file, step)) = test["id"].as_str().unwrap().split_once('#') else {
        return String::new();
    };
    let file: Json = GENERATED.read(&format!("corpus/{file}")).parse().unwrap();
    let case = step.parse::<usize>().map_or(&Json::Null, |index| &file["cases"][index]);
    format!("validateRequest: {}", case["validateRequest"])
}

/// Each failure under protocol 2 has one of these in its message, and each of these occurs.
#[track_caller]
fn assert_disagrees_only_in(interpreter: &str, script: &str, documented: &[&str]) {
    let (example, script) =
        (repository("examples/docshare/authorization.tests.yaml"), repository(script));
    let run = GENERATED.json(&format!(
        "test corpus/reading-tests {} --engine '{interpreter} {}' --engine-protocol 2",
        example.display(),
        script.display()
    ));
    assert!(run["isValid"] == true && run["passedTestCount"].as_u64() > Some(9_000));
    let mut seen = BTreeSet::new();
    for test in items(&run["suites"]).iter().flat_map(|suite| items(&suite["tests"])) {
        if test["passed"] == false {
            let message = format!("{} {}", test["message"].as_str().unwrap(), checks_of(test));
            let words = documented.iter().find(|words| message.contains(**words));
            seen.insert(words.unwrap_or_else(|| panic!("{test}")));
        }
    }
    assert_eq!(seen, BTreeSet::from_iter(documented));
}

#[test]
#[ignore = "needs Node, and `npm ci` in adapters/node"]
fn under_protocol_2_the_node_adapter_disagrees_only_where_the_docs_say() {
    let documented = [
        "`external`",
        "unexpected token `]`",
        "occurs two or more times",
        "expected a template",
        "overlooks InvalidEnumEntity",
        "JsonPolicySet\n  Expected: invalid at policies\n  Actual:   valid",
    ];
    assert_disagrees_only_in("node", "adapters/node/adapter.mjs", &documented);
}

#[test]
#[ignore = "needs Python with adapters/python/requirements.txt"]
fn under_protocol_2_the_python_adapter_disagrees_only_where_the_docs_say() {
    let documented = [
        "`external`",
        "unexpected token `]`",
        "unable to find an applicable action",
        "validateRequest: false",
    ];
    assert_disagrees_only_in("python3", "adapters/python/adapter.py", &documented);
}
