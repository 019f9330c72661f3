//! Holds the binary to the answers that RuleGate 1.0.0 gave, which `recorded/` lists a case a line.

use base64::Engine;
use rayon::prelude::*;
use serde_json::Value as Json;

use crate::project::{Project, files_below, items, repository};

pub fn cases() -> Vec<Json> {
    let files = files_below(&repository("tests/cli/recorded"));
    let cases =
        files.iter().flat_map(|(_, bytes)| serde_json::Deserializer::from_slice(bytes).into_iter());
    cases.map(Result::unwrap).collect()
}

/// The bytes of one of a case's files.
pub fn content(file: &Json) -> Vec<u8> {
    let repeat = |part: &Json| part[0].as_str().unwrap().repeat(part[1].as_u64().unwrap() as usize);
    match (file.as_str(), file["base64"].as_str()) {
        (Some(text), _) => text.into(),
        (_, Some(encoded)) => base64::prelude::BASE64_STANDARD.decode(encoded).unwrap(),
        _ => items(&file["repeat"]).iter().map(repeat).collect::<String>().into(),
    }
}

#[test]
fn answers_are_those_of_rulegate() {
    let cases = cases();
    assert!(cases.len() > 300);
    let failure = |case: &Json| Some(format!("{}: {}", case["name"], replay(case)?));
    let failures: Vec<String> = cases.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The first thing that differs from the record.
fn replay(case: &Json) -> Option<String> {
    let project = Project::new();
    for (name, file) in case["files"].as_object().unwrap() {
        project.write(name, content(file));
    }
    let arguments = items(&case["args"]).iter().map(|it| it.as_str().unwrap());
    let mut ran = project.finish(project.command("").args(arguments));
    ran.stdout = ran.stdout.replace("$DIR", "<dir>");
    if case["exit"] != ran.exit || case.get("stdout").is_some_and(|text| *text != ran.stdout) {
        return Some(format!("{ran:?}"));
    }
    difference(case.get("json")?, &ran.json())
}

/// Messages are our own, and so are the places of YAML syntax errors. More keys may be added.
fn difference(recorded: &Json, actual: &Json) -> Option<String> {
    match (recorded, actual) {
        (Json::Object(fields), Json::Object(ours)) => {
            let is_syntax = ["MANIFEST_YAML_INVALID", "RGTEST_INVALID_YAML"]
                .iter()
                .any(|code| recorded["code"] == *code);
            let is_ours =
                |key: &str| key == "message" || is_syntax && matches!(key, "line" | "column");
            fields.iter().filter(|(key, _)| !is_ours(key)).find_map(|(key, value)| {
                let found =
                    ours.get(key).map_or(Some("missing".into()), |it| difference(value, it));
                found.map(|what| format!("{key}: {what}"))
            })
        }
        (Json::Array(a), Json::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).find_map(|(a, b)| difference(a, b))
        }
        _ => (recorded != actual).then(|| format!("expected {recorded}, got {actual}")),
    }
}
