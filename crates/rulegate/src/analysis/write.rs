//! Writes RuleGate fixtures whose tests expect today's decisions.

use std::path::Path;

use precedent_base::input::paths;
use precedent_base::input::yaml_text::{list, mapping, scalar};
use precedent_base::model::{NewTest, Outcome, Search};

use super::lint::missing_check::MissingCheck;
use super::request_edit::{self, bare_request};
use super::{lint, search};
use crate::engine::evaluate::decide;
use crate::engine::requirement::{
    Holder, Kind, Leaf, Operand, Operator, Policy, Request, Requirement, spelling,
};
use crate::engine::value::{VALUE_TYPES, Value};
use crate::load::manifest::Manifest;

/// For each policy, tests a request that it allows and one with no roles or attributes.
pub fn starter_fixture(manifest: &Manifest, path: &Path) -> String {
    let (mut examples, missing_checks) = (Vec::new(), lint::missing_check::find(manifest));
    for policy in &manifest.policies {
        let bare = bare_request(&policy.route);
        let advised = advised_for(policy, &missing_checks);
        let is_allowed = |advised, decided| advised == Outcome::Allow && decided == Outcome::Allow;
        if let Search::Found(edits) =
            search::find(Some(&advised), Some(&policy.requirement), &bare, &is_allowed)
        {
            let description = "A request that meets the requirements.";
            let request = request_edit::apply(&bare, &edits);
            examples.push((format!("{}-allowed", policy.id), description, request));
        }
        let description = "Someone with no roles, permissions or attributes.";
        let outcome = |requirement: &Requirement| requirement.decide(&bare).outcome;
        if outcome(&policy.requirement) != Outcome::Allow || outcome(&advised) == Outcome::Allow {
            examples.push((format!("{}-stranger", policy.id), description, bare));
        }
    }
    if examples.is_empty() {
        let request = bare_request(&("document".into(), "read".into()));
        examples.push(("unknown-route".into(), "No policy matches.", request));
    }
    let mut tests = Vec::new();
    for (id, description, request) in &examples {
        tests.push(NewTest { id: id.clone(), description: (*description).to_owned(), request });
    }
    fixture(manifest, path, &tests)
}

/// The checks that lint advises adding to a policy. A starter test must not expect a request that
/// fails them to be allowed.
fn advised_for(policy: &Policy, missing_checks: &[MissingCheck<'_>]) -> Requirement {
    let mut leaves = Vec::new();
    for attribute in lint::allowed_to_be_missing(&policy.requirement) {
        let left = Operand::Attribute(attribute.clone());
        let operator = Operator::IsNotNull;
        leaves.push(Leaf::Compare { left, operator, right: None, ignore_case: false });
    }
    for missing in missing_checks.iter().filter(|missing| missing.policy.id == policy.id) {
        leaves.extend(missing.check.leaves().into_iter().map(|(leaf, _)| leaf.clone()));
    }
    let requirement = |key, kind| Requirement { id: None, key, span: policy.span, kind };
    let children = leaves.into_iter().map(|leaf| requirement("attribute", Kind::Leaf(leaf)));
    requirement("all", Kind::All(children.collect()))
}

pub fn fixture(manifest: &Manifest, path: &Path, tests: &[NewTest<'_, Request>]) -> String {
    let manifest_path = paths::relative(&manifest.document.source.path, paths::folder_of(path));
    let mut lines = vec![
        "schemaVersion: 1".to_owned(),
        format!("manifest: {}", scalar(&manifest_path)),
        "\ntests:".into(),
    ];
    for test in tests {
        let entry = test_entry(manifest, &test.id, Some(&test.description), test.request);
        lines.extend(entry.lines().map(|line| format!("  {line}")));
        lines.push(String::new());
    }
    lines.join("\n")
}

/// One entry of `tests`, not indented.
pub fn test_entry(
    manifest: &Manifest,
    id: &str,
    description: Option<&str>,
    request: &Request,
) -> String {
    let mut lines = vec![format!("- id: {}", scalar(id))];
    lines.extend(description.map(|text| format!("  description: {}", scalar(text))));
    lines.push("  request:".into());
    lines.extend(request_lines(request).into_iter().map(|line| format!("    {line}")));
    let decision = decide(manifest.policy(&request.route), request);
    lines.push(format!("  expect:\n    outcome: {}", decision.outcome.name()));
    if !decision.reasons.is_empty() {
        let codes = list(decision.reasons.iter().map(ToString::to_string));
        lines.push(format!("    failureCodes: {codes}"));
    }
    lines.join("\n")
}

fn request_lines(request: &Request) -> Vec<String> {
    let (resource_type, action) = &request.route;
    let mut lines = vec!["subject:".to_owned(), format!("  id: {}", scalar(&request.subject))];
    for (key, names) in [("roles", &request.roles), ("permissions", &request.permissions)] {
        if !names.is_empty() {
            lines.push(format!("  {key}: {}", list(names.iter().map(|name| scalar(name)))));
        }
    }
    lines.extend(attribute_lines(request, Holder::Subject));
    lines.extend(["resource:".to_owned(), format!("  type: {}", scalar(resource_type))]);
    if let Some(id) = &request.resource {
        lines.push(format!("  id: {}", scalar(id)));
    }
    lines.extend(attribute_lines(request, Holder::Resource));
    lines.push(format!("action: {}", scalar(action)));
    lines.extend(["context:".to_owned(), format!("  evaluationTime: '{}'", request.now)]);
    lines.extend(attribute_lines(request, Holder::Context));
    lines
}

fn attribute_lines(request: &Request, holder: Holder) -> Vec<String> {
    let mut lines = Vec::new();
    for (held, value) in &request.attributes {
        if held.holder == holder {
            lines.push(format!("    - {}", attribute(&held.name, value)));
        }
    }
    if !lines.is_empty() {
        lines.insert(0, "  attributes:".to_owned());
    }
    lines
}

fn attribute(name: &str, value: &Value) -> String {
    let value_type = spelling(VALUE_TYPES, value.value_type());
    let mut fields = vec![("name", scalar(name)), ("valueType", value_type.to_owned())];
    match value {
        Value::Null => {}
        Value::Collection(_) => fields.push(("values", value.to_string())),
        _ => fields.push(("value", value.to_string())),
    }
    mapping(fields)
}
