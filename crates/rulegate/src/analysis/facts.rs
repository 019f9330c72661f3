//! What people need to know of a request to see why two versions of a policy disagree on it.

use precedent_base::input::Private;
use precedent_base::model::{Fact, FactValue};

use super::request_edit::RequestEdit;
use crate::engine::requirement::{Attribute, Leaf, Request};
use crate::engine::time;
use crate::engine::value::Value;

const CLOCK: &str = "evaluationTime";
const MISSING: &str = "missing";

/// Facts for the `edits` that led to the request, then for the other values that `conditions` read.
pub(super) fn of(request: &Request, edits: &[RequestEdit], conditions: &[&Leaf]) -> Vec<Fact> {
    let mut facts = Vec::new();
    for edit in edits {
        let (name, value) = changed(edit);
        facts.push(Fact { name, value: FactValue::Open(value), is_changed: true, matters: true });
    }
    for condition in conditions {
        for (name, value) in read_by(condition, request) {
            if facts.iter().all(|fact| fact.name != name) {
                facts.push(Fact { name, value, is_changed: false, matters: true });
            }
        }
    }
    facts
}

fn changed(edit: &RequestEdit) -> (String, String) {
    match edit {
        RequestEdit::Role { name, is_held } => (format!("role {name}"), held(*is_held)),
        RequestEdit::Permission { name, is_held } => (format!("permission {name}"), held(*is_held)),
        RequestEdit::Attribute(attribute, value) => {
            (attribute.to_string(), value.as_ref().map_or(MISSING.into(), Value::to_string))
        }
        RequestEdit::Age(attribute, age) if *age < 0 => {
            (attribute.to_string(), "in the future".into())
        }
        RequestEdit::Age(attribute, age) => {
            (attribute.to_string(), format!("{} ago", time::age_text(*age)))
        }
        RequestEdit::Now(now) => (CLOCK.into(), now.to_string()),
    }
}

fn read_by(condition: &Leaf, request: &Request) -> Vec<(String, FactValue)> {
    let attribute = |attribute: &Attribute| match request.attribute(attribute) {
        Some(value) => (attribute.to_string(), from_data(value)),
        None => (attribute.to_string(), FactValue::Open(MISSING.into())),
    };
    match condition {
        Leaf::Role(name) => {
            vec![(format!("role {name}"), FactValue::Open(held(request.roles.contains(name))))]
        }
        Leaf::Permission(name) => {
            let value = FactValue::Open(held(request.permissions.contains(name)));
            vec![(format!("permission {name}"), value)]
        }
        Leaf::TimeWindow { .. } | Leaf::DateTimeWindow { .. } => {
            vec![(CLOCK.into(), from_data(&request.now))]
        }
        Leaf::Compare { .. } | Leaf::ContextAge { .. } => {
            condition.attributes().into_iter().flatten().map(attribute).collect()
        }
    }
}

fn from_data(value: &impl ToString) -> FactValue {
    FactValue::FromData(Private::new(value.to_string()))
}

fn held(is_held: bool) -> String {
    if is_held { "held" } else { "not held" }.to_owned()
}
