//! Writes RuleGate fixtures whose tests expect today's decisions.

use std::path::Path;

use super::compare::bare_request;
use super::{domain, search};
use crate::input::paths;
use crate::input::yaml_text::{list, mapping, scalar};
use crate::model::{Attempt, Outcome};
use crate::rulegate::engine::evaluate::decide;
use crate::rulegate::engine::requirement::{Holder, Request, spelling};
use crate::rulegate::engine::value::{VALUE_TYPES, Value};
use crate::rulegate::load::fixture::MOST_TESTS;
use crate::rulegate::load::manifest::Manifest;

/// For each policy, a request that it allows and one that has nothing to show.
pub(crate) fn starter_fixture(manifest: &Manifest, path: &Path) -> String {
    let mut tests = Vec::new();
    for policy in &manifest.policies {
        let bare = bare_request(&policy.route);
        let allowing = search::find([None, Some(&policy.requirement)], &bare, |_, after| {
            after == Outcome::Allow
        });
        if let Attempt::Found(edits) = allowing {
            let request = domain::apply(&bare, &edits);
            tests.push((
                format!("{}-allowed", policy.id),
                "A request that meets the requirements.",
                request,
            ));
        }
        tests.push((
            format!("{}-stranger", policy.id),
            "Someone with no roles, permissions or attributes.",
            bare,
        ));
    }
    if tests.is_empty() {
        tests.push((
            "unknown-route".into(),
            "No policy matches.",
            bare_request(&("document".into(), "read".into())),
        ));
    }
    fixture(
        manifest,
        path,
        tests.iter().map(|(id, description, request)| (&**id, *description, request)),
    )
}

pub(crate) fn fixture<'a>(
    manifest: &Manifest,
    path: &Path,
    tests: impl Iterator<Item = (&'a str, &'a str, &'a Request)>,
) -> String {
    let manifest_path = paths::relative(&manifest.document.source.path, paths::folder_of(path));
    let mut lines = vec![
        "schemaVersion: 1".to_owned(),
        format!("manifest: {}", scalar(&manifest_path)),
        "\ntests:".into(),
    ];
    for (id, description, request) in tests.take(MOST_TESTS) {
        lines.push(format!(
            "  - id: {}\n    description: {}\n    request:",
            scalar(id),
            scalar(description)
        ));
        lines.extend(request_lines(request).into_iter().map(|line| format!("      {line}")));
        let decision = decide(manifest.policy(&request.route), request);
        lines.push(format!("    expect:\n      outcome: {}", decision.outcome.name()));
        if !decision.reasons.is_empty() {
            lines.push(format!(
                "      failureCodes: {}",
                list(decision.reasons.iter().map(ToString::to_string))
            ));
        }
        lines.push(String::new());
    }
    lines.join("\n")
}

fn request_lines(request: &Request) -> Vec<String> {
    let attributes = |holder: Holder| {
        let held = request.attributes.iter().filter(|(attribute, _)| attribute.holder == holder);
        let items: Vec<_> =
            held.map(|(it, value)| format!("    - {}", attribute(&it.name, value))).collect();
        (!items.is_empty()).then(|| "  attributes:".to_owned()).into_iter().chain(items)
    };
    let mut lines = vec!["subject:".to_owned(), format!("  id: {}", scalar(&request.subject))];
    for (key, names) in [("roles", &request.roles), ("permissions", &request.permissions)] {
        lines.extend(
            (!names.is_empty())
                .then(|| format!("  {key}: {}", list(names.iter().map(|it| scalar(it))))),
        );
    }
    lines.extend(attributes(Holder::Subject));
    lines.extend(["resource:".to_owned(), format!("  type: {}", scalar(&request.route.0))]);
    lines.extend(request.resource.iter().map(|id| format!("  id: {}", scalar(id))));
    lines.extend(attributes(Holder::Resource));
    lines.push(format!("action: {}", scalar(&request.route.1)));
    lines.extend(["context:".to_owned(), format!("  evaluationTime: '{}'", request.now)]);
    lines.extend(attributes(Holder::Context));
    lines
}

fn attribute(name: &str, value: &Value) -> String {
    let content = match value {
        Value::Null => None,
        Value::Collection(_) => Some(("values", value.to_string())),
        _ => Some(("value", value.to_string())),
    };
    let value_type = spelling(VALUE_TYPES, value.value_type());
    mapping(
        [("name", scalar(name)), ("valueType", value_type.to_owned())].into_iter().chain(content),
    )
}
