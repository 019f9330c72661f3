//! The results of `lint` as SARIF 2.1.0, which code scanning services and editors read.

use std::fmt::Write;

use precedent_base::input::Diagnostic;
use precedent_base::model::{Level, Rule};
use serde_json::{Value as Json, json};

use crate::report::github;
use crate::workspace::check::{Checked, rules};

pub(super) fn document(checked: &Checked) -> Json {
    let mut results = Vec::new();
    for (finding, level) in checked.by_harm() {
        results.push(result(finding, level));
    }
    for (finding, reason) in checked.waived() {
        let mut waived = result(finding, Level::Advice);
        waived["suppressions"] = json!([{ "kind": "inSource", "justification": reason }]);
        results.push(waived);
    }
    // An error that has a place becomes a result, since scanning services do not show notifications.
    let (placed, general): (Vec<_>, Vec<_>) =
        checked.errors().into_iter().partition(|it| it.place.is_some());
    results.splice(0..0, placed.into_iter().map(|error| result(error, Level::Error)));
    let mut notifications = Vec::new();
    for it in general.iter().copied().chain(checked.warnings()) {
        notifications.push(json!({
            "level": it.severity.name(),
            "descriptor": { "id": it.code.as_str() },
            "message": message(it),
            "locations": locations(it),
        }));
    }
    let rules: Vec<Json> = rules().map(descriptor).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "precedent", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": general.is_empty(), "toolExecutionNotifications": notifications }],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

fn descriptor(rule: &Rule) -> Json {
    let is_for_manifests = precedent_rulegate::RULES.iter().any(|it| it.code == rule.code);
    let language = if is_for_manifests { "rulegate" } else { "cedar" };
    json!({
        "id": rule.code.as_str(),
        "shortDescription": { "text": rule.summary },
        "properties": { "tags": [language] },
        "help": { "text": rule.fix },
        "defaultConfiguration": { "level": level_name(rule.level) },
    })
}

fn result(finding: &Diagnostic, level: Level) -> Json {
    json!({
        "ruleId": finding.code.as_str(),
        "level": level_name(level),
        "message": message(finding),
        "locations": locations(finding),
    })
}

fn level_name(level: Level) -> &'static str {
    match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Advice => "note",
    }
}

/// SARIF takes square brackets for links, even in plain text.
fn message(diagnostic: &Diagnostic) -> Json {
    let text = super::with_example(diagnostic);
    json!({ "text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") })
}

fn locations(diagnostic: &Diagnostic) -> Json {
    let Some(file) = &diagnostic.file else { return json!([]) };
    let mut location =
        json!({ "artifactLocation": { "uri": uri(&github::repository_path(file)) } });
    if let Some(place) = &diagnostic.place {
        location["region"] = json!({ "startLine": place.line, "startColumn": place.column });
    }
    json!([{ "physicalLocation": location }])
}

fn uri(path: &str) -> String {
    let mut uri = String::new();
    for byte in path.bytes() {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            uri.push(char::from(byte));
        } else {
            let _ = write!(uri, "%{byte:02X}");
        }
    }
    uri
}
