//! A canonical text for a policy, which is independent of layout, ids and order.
//!
//! The ids of causes are made from this text, and users keep them, so it must stay as it is.

use precedent_base::input::yaml_text::quoted;

use crate::engine::requirement::{
    Attribute, Kind, Leaf, OPERATORS, Operand, Policy, Requirement, spelling,
};
use crate::engine::time::DAYS;
use crate::engine::value::Value;

pub(super) fn policy(policy: &Policy) -> String {
    let (resource_type, action) = &policy.route;
    format!("{} {} {}", quoted(resource_type), quoted(action), requirement(&policy.requirement))
}

fn requirement(whole: &Requirement) -> String {
    match &whole.kind {
        Kind::Leaf(condition) => leaf(condition),
        Kind::Not(child) => format!("not({})", requirement(child)),
        Kind::All(children) => format!("all({})", set(children.iter().map(requirement))),
        Kind::Any(children) => format!("any({})", set(children.iter().map(requirement))),
    }
}

fn leaf(leaf: &Leaf) -> String {
    match leaf {
        Leaf::Permission(name) => format!("permission({})", quoted(name)),
        Leaf::Role(name) => format!("role({})", quoted(name)),
        Leaf::Compare { left, operator, right, ignore_case } => {
            let right = right.as_ref().map(operand).unwrap_or_default();
            format!("{}({}, {right}, {ignore_case})", spelling(OPERATORS, *operator), operand(left))
        }
        Leaf::TimeWindow { days, start, end, zone } => {
            let listed = (0..DAYS.len()).filter(|day| days[*day]).map(|day| DAYS[day].to_owned());
            // Every zone comes from the database, so it has a name.
            let zone = zone.iana_name().unwrap_or("UTC");
            format!("timeWindow([{}], {start}, {end}, {zone})", set(listed))
        }
        Leaf::DateTimeWindow { starts, ends } => {
            let [starts, ends] = [starts, ends].map(|edge| match edge {
                Some(instant) => instant.to_string(),
                None => String::new(),
            });
            format!("dateTimeWindow({starts}, {ends})")
        }
        Leaf::ContextAge { stamp, maximum } => {
            format!("contextAge({}, {maximum})", attribute(stamp))
        }
    }
}

fn operand(operand: &Operand) -> String {
    match operand {
        Operand::Attribute(read) => attribute(read),
        Operand::Literal(literal) => value(literal),
    }
}

fn attribute(attribute: &Attribute) -> String {
    format!("attribute({})", quoted(&attribute.to_string()))
}

fn value(literal: &Value) -> String {
    match literal {
        Value::Null => "null".to_owned(),
        Value::String(text) => quoted(text),
        Value::Boolean(truth) => truth.to_string(),
        Value::Number(number) => number.normalize().to_string(),
        Value::DateTime(instant) => instant.to_string(),
        Value::Collection(elements) => format!("[{}]", set(elements.iter().map(value))),
    }
}

fn set(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<String> = items.collect();
    items.sort();
    items.dedup();
    items.join(", ")
}
