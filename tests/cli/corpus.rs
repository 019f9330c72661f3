//! The corpus commands, and what a generated corpus is worth.

use std::sync::LazyLock;

use cedar_policy::{Context, Entities, EntityUid, PolicySet, Schema};
use serde_json::{Value as Json, json};

use crate::faults::{self, engine};
use crate::project::{Project, files_below, items, repository};

/// Fewer than the default, but enough to try every sample.
const RUNS: usize = 6_000;

/// A project with a generated corpus in `corpus`, made once for all tests. It is never removed,
/// so it lies in Cargo's folder for such things.
pub static GENERATED: LazyLock<Project> = LazyLock::new(|| {
    let project = Project::in_target("generated");
    project.succeed(&format!("corpus generate --out corpus --runs {RUNS}"));
    project
});

#[track_caller]
fn assert_exposes_every_fault(project: &Project, corpus: &str) {
    let findings = faults::examine(&project.root.join(corpus));
    assert_eq!(findings.false_alarms, [] as [String; 0]);
    assert!(findings.missed.is_empty(), "{:?}", findings.missed);
    assert!(findings.exposed.len() >= 60 && findings.tests > 0);

    let (missed, all) = engine::missed_reading_faults(&messages(project, corpus));
    assert_eq!((missed, all), (Vec::new(), 30));
}

/// What protocol 2 sends for the tests, all of which an engine without faults passes.
fn messages(project: &Project, corpus: &str) -> Vec<Json> {
    let log = project.root.join(format!("{corpus}.messages"));
    std::fs::create_dir(&log).unwrap();
    let mut command =
        project.command(&format!("test {corpus} --format json {}", engine::flags(&[])));
    let run = project.finish(command.env(engine::LOG_FOLDER, &log)).json();
    assert!(run["isSuccess"] == true && run["selectedTestCount"] == run["totalTestCount"]);
    let mut messages = Vec::new();
    for (_, bytes) in files_below(&log) {
        let lines = serde_json::Deserializer::from_slice(&bytes).into_iter::<Json>();
        messages.extend(lines.map(Result::unwrap));
    }
    // Most of the faults show in a small test, and those are quick to try.
    messages.sort_by_cached_key(|message| message.to_string().len());
    messages
}

#[test]
#[ignore = "slow"]
fn a_generated_corpus_exposes_every_fault_before_and_after_minimizing() {
    assert_exposes_every_fault(&GENERATED, "corpus");
    GENERATED.succeed("corpus minimize corpus --out small");
    assert_exposes_every_fault(&GENERATED, "small");

    let stats = GENERATED.json("corpus stats small --original corpus");
    let number = |corpus: &str, key: &str| stats[corpus][key].as_f64().unwrap();
    assert!(number("difference", "tests") < 0.0);
    assert_eq!(number("difference", "behaviours"), 0.0);
    for corpus in ["original", "new"] {
        assert!(number(corpus, "trivialPercent") < 5.0);
        assert!(number(corpus, "uniquePoliciesPercent") == 100.0);
        assert!((30.0..=70.0).contains(&number(corpus, "allowPercent")));
        assert!((50.0..95.0).contains(&number(corpus, "validPercent")));
        assert!(stats[corpus]["entitiesPerStore"]["median"].as_f64().unwrap() >= 6.0);
        for gap in ["Occurring", "Succeeding", "Failing"] {
            assert_eq!(stats[corpus][format!("operatorsNever{gap}")], json!([]));
        }
        assert_eq!(stats[corpus]["productionsNeverOccurring"], json!([]));
        assert!(number(corpus, "errorKindsPercent") >= 90.0);
        let docs = std::fs::read_to_string(repository("docs/corpus.md")).unwrap();
        for missing in items(&stats[corpus]["errorKindsNeverOccurring"]) {
            let (_, kind) = missing.as_str().unwrap().split_once(": ").unwrap();
            assert!(docs.contains(&format!("`{kind}`")), "the docs do not name {missing}");
        }
    }
}

#[test]
#[ignore = "slow"]
fn a_generated_corpus_passes_and_is_fit_for_upstreams_runners() {
    GENERATED.succeed("test corpus");
    for (name, bytes) in files_below(&GENERATED.root.join("corpus/corpus-tests")) {
        let (stem, ending) = name.split_once('.').unwrap();
        assert!(
            stem.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
                || name == "provenance.yaml"
        );
        let text = String::from_utf8(bytes).unwrap();
        assert!(!ending.ends_with("json") || !text.contains("\"offset\""), "{name}");
        if ending == "json" {
            assert_is_upstreams_format(stem, &serde_json::from_str(&text).unwrap());
        }
    }
    let provenance = GENERATED.read("corpus/corpus-tests/provenance.yaml");
    assert!(
        provenance.starts_with("formatVersion: 2\n")
            && provenance.contains("cedar: 4.")
            && provenance.contains(&format!("seed: 0\nruns: {RUNS}\n"))
    );
}

#[track_caller]
fn assert_is_upstreams_format(stem: &str, test: &Json) {
    let keys =
        |json: &Json| json.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    assert_eq!(keys(test), "policies entities schema shouldValidate requests");
    let endings = [("policies", "cedar"), ("schema", "cedarschema"), ("entities", "entities.json")];
    for (key, ending) in endings {
        assert_eq!(test[key], format!("corpus-tests/{stem}.{ending}"));
    }
    let read = |key: &str| GENERATED.read(&format!("corpus/{}", test[key].as_str().unwrap()));
    assert_eq!(read("policies").parse::<PolicySet>().unwrap().templates().count(), 0, "{stem}");

    // Escapes are explicit if the schema changes nothing in how data is read.
    let schema: Schema = read("schema").parse().unwrap();
    let guided = Entities::from_json_str(&read("entities"), Some(&schema)).unwrap();
    for entity in Entities::from_json_str(&read("entities"), None).unwrap().iter() {
        let other = guided.get(&entity.uid()).unwrap();
        assert!(entity.uid().type_name().basename() == "Action" || entity.deep_eq(other), "{stem}");
    }
    for request in items(&test["requests"]) {
        let keys = keys(request).replace(" validateRequest", "");
        assert_eq!(keys, "description principal action resource context decision reason errors");
        assert!(request["decision"] == "allow" || request["decision"] == "deny");
        let action = EntityUid::from_json(request["action"].clone()).unwrap();
        let context =
            |schema| Context::from_json_value(request["context"].clone(), schema).unwrap();
        assert_eq!(context(None), context(Some((&schema, &action))), "{stem}");
        let position = |id: &Json| id.as_str().unwrap()["policy".len()..].parse::<u32>().unwrap();
        assert!(
            ["reason", "errors"].iter().all(|key| items(&request[key]).is_sorted_by_key(position))
        );
    }
}

#[test]
fn a_corpus_of_format_1_can_be_run_measured_merged_and_continued() {
    let project = Project::of("released");
    assert!(project.read("corpus/corpus-tests/provenance.yaml").starts_with("formatVersion: 1\n"));
    project.succeed("test corpus");
    project.succeed(&format!("test corpus {}", engine::flags(&[])));
    let stats = project.json("corpus stats corpus");
    let released: Json = serde_json::from_str(&project.read("stats.txt")).unwrap();
    for (key, value) in released.as_object().unwrap() {
        assert!(key == "behaviours" || stats[key] == *value, "{key}: {}", stats[key]);
    }
    assert_eq!(project.json("corpus minimize corpus --out small")["tests"], stats["tests"]);

    let earlier = files_below(&project.root.join("corpus"));
    project.succeed("corpus generate --from corpus --out corpus --runs 2");
    let later = files_below(&project.root.join("corpus"));
    assert!(earlier.iter().all(|file| later.contains(file) || file.0.ends_with(".yaml")));
}

#[test]
#[ignore = "needs upstream's handwritten tests, at the path in CEDAR_INTEGRATION_TESTS"]
fn upstreams_handwritten_tests_expose_as_many_faults_as_the_docs_say() {
    let findings = faults::examine(std::env::var("CEDAR_INTEGRATION_TESTS").unwrap().as_ref());
    assert_eq!(findings.false_alarms, [] as [String; 0]);
    let all = findings.exposed.len() + findings.missed.len();
    let docs = std::fs::read_to_string(repository("docs/corpus.md")).unwrap();
    assert!(docs.contains(&format!("| {} of {all} |", findings.exposed.len())), "{findings:?}");
}

#[test]
#[ignore = "slow"]
fn the_seed_and_the_runs_alone_decide_the_bytes() {
    let project = Project::new();
    let generate = |options: &str| {
        project.succeed(&format!("corpus generate --out out.tar.gz --runs 150 {options}"));
        std::fs::read(project.root.join("out.tar.gz")).unwrap()
    };
    assert!(generate("--seed 7 --jobs 1") == generate("--seed 7 --jobs 3"));
    assert!(generate("--seed 7") != generate("--seed 8"));
    project.succeed("test out.tar.gz");
}

#[test]
#[ignore = "slow: generates several corpora"]
fn going_on_from_a_corpus_keeps_its_tests_and_merging_keeps_all_behaviours() {
    let project = Project::new();
    let first = project.json("corpus generate --out first --runs 30");
    let more = project.json("corpus generate --from first --out more --runs 30");
    assert!(more["behaviours"].as_u64() > first["behaviours"].as_u64());
    let later = files_below(&project.root.join("more"));
    let mut earlier = files_below(&project.root.join("first")).into_iter();
    assert!(earlier.all(|file| later.contains(&file) || file.0.ends_with(".yaml")));

    assert_eq!(
        project.json("corpus minimize first more --out a")["behaviours"],
        more["behaviours"]
    );
    project.succeed("corpus minimize more first --out b");
    assert!(files_below(&project.root.join("a")) == files_below(&project.root.join("b")));
}

#[test]
fn only_a_corpus_is_ever_replaced() {
    let project = Project::new();
    project.write("work/notes.txt", "mine").write("file", "mine").write("old.tar.gz", "mine");
    for out in ["work", "file", "old.tar.gz", "."] {
        let errors = &project.json(&format!("corpus generate --runs 1 --out {out}"))["errors"];
        assert_eq!(errors[0]["code"], "NOT_A_CORPUS", "{out}");
    }
    assert_eq!(
        ["work/notes.txt", "file", "old.tar.gz"].map(|name| project.read(name)),
        ["mine"; 3]
    );
}

#[test]
fn a_fuzzers_inputs_become_a_corpus() {
    let project = Project::new();
    project
        .write("inputs/empty", "")
        .write("inputs/zeros", [0; 4000])
        .write("inputs/ones", [255; 4000]);
    assert_eq!(project.json("corpus import inputs --out corpus")["tests"], 3);
    project.succeed("test corpus");
}

#[test]
fn statistics_are_counted_on_parsed_files() {
    let project = Project::new();
    let policies = r#"
        permit (principal, action, resource) when { 1 + 1 == 2 }; // principal == User::"a"
        permit (principal is User, action, resource);
        forbid (principal, action, resource) when { principal != resource };
        forbid (principal, action == Action::"go", resource) unless { principal has x };"#;
    project
        .write("p.cedar", policies)
        .write("one.json", r#"[{"uid": {"type": "User", "id": "a"}, "attrs": {}, "parents": []}]"#);
    project.write(
        "s.cedarschema",
        "entity User, Group; action go appliesTo { principal: User, resource: User };",
    );
    project.write("none.json", "[]");
    for (name, entities) in [("a", "one"), ("b", "none"), ("c", "none")] {
        let test = json!({
            "policies": "p.cedar",
            "schema": "s.cedarschema",
            "entities": format!("{entities}.json"),
            "shouldValidate": true,
            "requests": [],
        });
        project.write(&format!("{name}.json"), test.to_string());
    }
    let stats = project.json("corpus stats .");
    let counts = [
        "tests",
        "policies",
        "uniquePolicies",
        "uniqueEntityStores",
        "trivial",
        "pureRbac",
        "pureAbac",
    ];
    assert_eq!(counts.map(|key| stats[key].as_u64().unwrap()), [3, 12, 1, 2, 3, 3, 3]);
    assert_eq!(stats["entitiesPerStore"], json!({ "mean": 1.0 / 3.0, "median": 0.0, "p90": 1.0 }));
    assert_eq!(
        [&stats["entityTypesPerSchema"]["mean"], &stats["actionsPerSchema"]["mean"]],
        [2.0, 1.0]
    );
    let never =
        |operator: &str| items(&stats["operatorsNeverOccurring"]).contains(&Json::from(operator));
    assert_eq!(
        ["!=", "+", "unless", "!", "&&", "like"].map(never),
        [false, false, false, true, true, true]
    );
}
