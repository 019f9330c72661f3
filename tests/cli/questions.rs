//! What transcripts cannot show of `explain --request`, `access` and `replay`.

#[cfg(target_os = "linux")]
mod bad_logs;
#[cfg(unix)]
mod page;
mod privacy;

use serde_json::json;

use crate::project::{FIXTURE, Project, items, repository};

/// A line of a log for the `base` project.
fn record(who: &str, n: usize) -> String {
    let record = json!({
        "principal": format!("User::\"{who}\""),
        "action": "Action::\"view\"",
        "resource": "Doc::\"plan\"",
        "context": { "n": n },
    });
    format!("{record}\n")
}

/// The `base` project with a change, not yet committed, that lets Bob view.
fn widened() -> Project {
    let project = Project::of("base");
    project.commit();
    project.edit("policies/main.cedar", "> 2", "> 0");
    project
}

#[test]
fn a_printed_test_can_be_appended_to_its_fixture() {
    let cy = json!({
        "uid": { "type": "User", "id": "cy, \"jr\"" },
        "attrs": { "level": 9, "banned": false, "email": "a: #b\n\u{202e}" },
        "parents": [{ "type": "Role", "id": "new" }],
    });
    let cedar = json!({
        "principal": cy["uid"],
        "action": "Action::\"view\"",
        "resource": "Doc::\"unlisted\"",
        "context": { "n": -3 },
        "entities": [cy],
    });
    let rulegate = json!({
        "subject": { "id": "s", "roles": ["support"] },
        "resource": { "type": "order", "attributes": [{ "name": "total", "valueType": "number", "value": 5 }] },
        "action": "refund",
        "context": { "evaluationTime": "2026-03-04T10:00:00Z" },
    });
    for (name, request) in [("base", cedar), ("shop", rulegate)] {
        let project = Project::of(name);
        let before = project.json("test")["passedTestCount"].as_u64().unwrap();
        project.write("request.json", request.to_string());
        for _ in 0..2 {
            let test = project.succeed("explain --request request.json --as-test").stdout;
            assert!(test.contains("outcome: allow"), "{test}");
            project.write(FIXTURE, project.read(FIXTURE) + &test);
        }
        assert_eq!(project.json("test")["passedTestCount"], before + 2, "{name}");
    }
}

#[test]
fn every_layout_and_encoding_of_a_log_gives_the_same_counts() {
    let project = widened();
    let lines = [record("ann", 1), record("bob", 1), record("bob", 2)];
    let objects: Vec<serde_json::Value> = lines.iter().map(|it| it.parse().unwrap()).collect();
    let utf16 = format!("\u{feff}{}", lines.concat());
    let logs: [Vec<u8>; 7] = [
        lines.concat().replace('\n', "\r\n\r\n").into(),
        format!("\u{feff}{}", lines.concat().trim_end()).into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("{:#}", json!(objects)).into(),
        json!({ "Records": objects }).to_string().into(),
        objects.iter().map(|object| format!("{object:#}\n")).collect::<String>().into(),
        lines.iter().flat_map(|line| gzipped(line.as_bytes())).collect(),
    ];
    for (index, log) in logs.iter().enumerate() {
        let replay = project.write("log", log).json("replay --log log --base HEAD");
        let counts = [&replay["records"], &replay["gained"], &replay["unchanged"]];
        assert_eq!(json!(counts), json!([3, 2, 1]), "log {index}: {replay}");
    }
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let project = widened();
    let line = |n: usize| match n % 5 {
        0 => "broken\n".to_owned(),
        1 => record("bob", n),
        _ => record(&format!("user{}", n % 700), n),
    };
    project.write("log", (0..3_000).map(line).collect::<String>());
    let [one, four] = [1, 4].map(|jobs| {
        let flags = format!("--jobs {jobs} --suggest {jobs}.yaml --report html={jobs}.html");
        let mut replay = project.json(&format!("replay --log log --base HEAD {flags}"));
        replay["suggested"]["file"].take();
        (replay, project.read(&format!("{jobs}.yaml")))
    });
    assert_eq!(one, four);
    let principals: Vec<_> = items(&one.0["groups"]).iter().map(|it| &it["principals"]).collect();
    assert_eq!(json!(principals), json!([1, 420]));
}

#[test]
fn access_lists_more_than_one_context_shows() {
    let project = Project::new();
    project.copy(&repository("examples/docshare"), ".");
    let asked = r#"access --principal 'User::"alice"' --resource 'Document::"plan"'"#;
    let actions = |context: &str| {
        let access = project.json(&format!("{asked} --context '{context}'"));
        let describe =
            |grant: &serde_json::Value| format!("{} {}", grant["action"], grant["certainty"]);
        items(&access["grants"]).iter().map(describe).collect::<Vec<_>>()
    };
    let (without_mfa, unknown) = (actions(r#"{"mfa": false}"#), actions("{}"));
    assert_eq!((without_mfa.len(), unknown.len()), (4, 6));
    let more = unknown.iter().filter(|grant| !without_mfa.contains(grant));
    assert!(more.into_iter().all(|grant| grant.ends_with("\"conditional\"")), "{unknown:?}");
}
