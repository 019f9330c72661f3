//! Changes to a request, from which searches build their examples.

use smol_str::SmolStr;

use crate::engine::requirement::{Attribute, Holder, Request, Route, STAMPS};
use crate::engine::time::Instant;
use crate::engine::value::Value;

/// One change to a request.
#[derive(Clone, Debug)]
pub(super) enum RequestEdit {
    Role {
        name: SmolStr,
        is_held: bool,
    },
    Permission {
        name: SmolStr,
        is_held: bool,
    },
    /// A value, or none for an attribute that is missing.
    Attribute(Attribute, Option<Value>),
    /// A timestamp, given as its age at the evaluation time.
    Age(Attribute, i64),
    Now(Instant),
}

/// A request for a route, with no roles, permissions or attributes.
pub(super) fn bare_request(route: &Route) -> Request {
    Request {
        subject: "someone".into(),
        roles: Vec::new(),
        permissions: Vec::new(),
        route: route.clone(),
        resource: None,
        attributes: Vec::new(),
        now: Instant::ORDINARY,
    }
}

pub(super) fn apply<'e>(
    base: &Request,
    edits: impl IntoIterator<Item = &'e RequestEdit> + Clone,
) -> Request {
    let mut request = base.clone();
    // The evaluation time is set first, since ages are relative to it.
    for edit in edits.clone() {
        if let RequestEdit::Now(now) = edit {
            move_clock(&mut request, *now);
        }
    }
    for edit in edits {
        match edit {
            RequestEdit::Role { name, is_held } => set_held(&mut request.roles, name, *is_held),
            RequestEdit::Permission { name, is_held } => {
                set_held(&mut request.permissions, name, *is_held)
            }
            RequestEdit::Attribute(attribute, value) => set(&mut request, attribute, value.clone()),
            RequestEdit::Age(attribute, age) => {
                let stamp = request.now.plus(-age).map(Value::DateTime);
                set(&mut request, attribute, stamp);
            }
            RequestEdit::Now(_) => {}
        }
    }
    request
}

fn set_held(held: &mut Vec<SmolStr>, name: &SmolStr, is_held: bool) {
    if is_held { held.push(name.clone()) } else { held.retain(|other| other != name) }
}

fn set(request: &mut Request, attribute: &Attribute, value: Option<Value>) {
    request.attributes.retain(|(other, _)| other != attribute);
    if let Some(value) = value {
        request.attributes.push((attribute.clone(), value));
    }
}

/// Sets the evaluation time, and keeps the time stamps as old as they were.
fn move_clock(request: &mut Request, now: Instant) {
    for (attribute, value) in &mut request.attributes {
        let is_stamp = attribute.holder == Holder::Context
            && STAMPS.iter().any(|(_, name)| attribute.name == *name);
        if is_stamp && let Value::DateTime(stamp) = value {
            *stamp = stamp.plus(now.since(request.now)).unwrap_or(*stamp);
        }
    }
    request.now = now;
}
