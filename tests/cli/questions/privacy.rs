//! No value of a request reaches the output of a question, whether or not the request is sound.

use rayon::prelude::*;

use crate::project::{FIXTURE, Project};

/// In a string, and in a number.
const MARKERS: [&str; 2] = ["SECRET", "7654321"];

const SCHEMA: &str = "entity U { text: String, count: Long } tags String;
action go appliesTo {
  principal: U, resource: U, context: { text: String, count: Long, ip: ipaddr, list: Set<String> }
};";

const POLICIES: &str = "
permit (principal, action, resource) when { principal.text == context.text };
permit (principal, action, resource) when { principal.count * principal.count * principal.count * context.count > 0 };
forbid (principal, action, resource) when { context.text == \"\" && principal.hasTag(context.text) };";

const ENTITY: &str = r#"{"uid": {"type": "U", "id": "a"}, "parents": [], "attrs": {"text": "SECRET", "count": 7654321}, "tags": {"t": "SECRET"}}"#;
const CONTEXT: &str =
    r#"{"text": "SECRET", "count": 7654321, "ip": "10.0.0.1", "list": ["SECRET"]}"#;

const SERVICE_CALL: &str = r#"{"principal": {"entityType": "U", "entityId": "a"}, "action": {"actionType": "Action", "actionId": "go"}, "resource": {"entityType": "U", "entityId": "a"}, "context": {"contextMap": {"text": {"string": "SECRET"}, "count": {"long": 7654321}, "ip": {"ipaddr": "10.0.0.1"}, "list": {"set": [{"string": "SECRET"}]}}}, "entities": {"entityList": [{"identifier": {"entityType": "U", "entityId": "a"}, "attributes": {"text": {"string": "SECRET"}, "count": {"long": 7654321}}}]}}"#;

/// What each value is replaced by in turn, to provoke each kind of error.
const MISTAKES: [&str; 10] = [
    "\"SECRET\"",
    "7654321",
    "7654321.5",
    "76543217654321765432176543217654321",
    "[\"SECRET\", 7654321]",
    "{\"a\": \"SECRET\"}",
    "SECRET",
    "\"\\SECRET\"",
    "{\"__extn\": {\"fn\": \"ip\", \"arg\": \"SECRET\"}}",
    "{\"__expr\": \"SECRET\"}",
];

fn project() -> Project {
    let project = Project::new();
    let fixture = "schemaVersion: 1\npolicies: p.cedar\nschema: s.cedarschema\nentities: e.json\n";
    project.write(FIXTURE, format!("{fixture}assume: {{ facts: [context.count < 0] }}\n"));
    project.write("s.cedarschema", SCHEMA).write("p.cedar", POLICIES);
    project.write("e.json", format!("[{ENTITY}]"));
    project
}

fn cedar_call() -> String {
    let scope = r#""principal": "U::\"a\"", "action": "Action::\"go\"", "resource": "U::\"a\"""#;
    format!(r#"{{{scope}, "context": {CONTEXT}, "entities": [{ENTITY}], "decision": "deny"}}"#)
}

/// The text, and the text with each mistake in the place of each value.
fn with_mistakes(text: &str) -> Vec<String> {
    let mut all = vec![text.to_owned()];
    for value in ["\"SECRET\"", "7654321", "\"10.0.0.1\"", "\"deny\""] {
        for (start, _) in text.match_indices(value) {
            let (before, after) = (&text[..start], &text[start + value.len()..]);
            all.extend(MISTAKES.map(|mistake| format!("{before}{mistake}{after}")));
        }
    }
    all
}

#[track_caller]
fn assert_private(output: &str) {
    assert!(!MARKERS.iter().any(|marker| output.contains(marker)), "{output}");
}

#[test]
fn a_replay_shows_no_value_of_any_record() {
    let project = project();
    let records = [with_mistakes(&cedar_call()), with_mistakes(SERVICE_CALL)].concat();
    // A replay names only the first five bad records.
    records.par_chunks(5).enumerate().for_each(|(index, chunk)| {
        project.write(&format!("{index}.log"), chunk.join("\n"));
        let reports = format!("--report json={index}.out --report html={index}.html");
        let ran = project.run(&format!("replay --log {index}.log --verbose {reports}"));
        assert!(ran.stdout.contains("Replayed"), "{ran:?}");
        assert_private(&ran.text());
        assert_private(&project.read(&format!("{index}.out")));
        assert_private(&project.read(&format!("{index}.html")));
    });
}

#[test]
fn an_explanation_shows_values_only_on_request() {
    let project = project();
    for call in [cedar_call(), SERVICE_CALL.to_owned()] {
        project.write("call.json", call);
        assert_private(&project.succeed("explain --request call.json --verbose").text());
        assert_private(&project.succeed("explain --request call.json --format json").text());
        let shown = project.succeed("explain --request call.json --show-values");
        assert!(shown.stdout.contains("SECRET"), "{shown:?}");
    }
}

#[test]
fn a_list_of_grants_shows_values_only_on_request() {
    let project = project();
    for format in ["text", "json", "csv", "markdown"] {
        let asked = format!("access --format {format} --context '{{\"count\": 7654321}}'");
        let ran = project.succeed(&format!("{asked} --report html=out.html"));
        assert!(ran.stdout.contains("context.text"), "{ran:?}");
        assert_private(&(ran.text() + &project.read("out.html")));
        assert!(project.succeed(&format!("{asked} --show-values")).stdout.contains("7654321"));
    }
    with_mistakes(CONTEXT).par_iter().for_each(|context| {
        assert_private(&project.run(&format!("access --context '{context}'")).text());
    });
}
