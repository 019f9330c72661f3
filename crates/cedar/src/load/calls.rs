//! Builds a request from a token's claims and a tool call, as the host does.

pub mod agentcore;
mod arguments;
mod call;
mod token;
pub mod toolhive;

use std::sync::Arc;

use precedent_base::input::{Code, Kind};

use self::call::Built;
pub use self::call::{Call, KEYS, is_call};
use super::values::{Pairs, Reader};
use crate::engine::host::Host;
use crate::engine::request::Request;
use crate::engine::scope::ACTION;
use crate::engine::store::PatchedStore;

/// `defaults` is the context that a fixture gives all its tests.
pub fn read<'d>(
    call: &Call<'_, 'd>,
    mut store: PatchedStore,
    defaults: &Pairs<'d>,
    reader: &mut Reader<'_, 'd>,
) -> Option<Request> {
    let node = call.node;
    let built = match call.policies.host {
        Host::AgentCore(_) => agentcore::build(call, &store, reader)?,
        Host::ToolHive => toolhive::build(call, &store, reader)?,
        _ => token::build(call, reader)?,
    };
    let Built { scope, mut context, fallbacks, entities } = built;
    reader.check_scope(&scope);
    let declared = reader.schema.and_then(|schema| schema.context(&scope[ACTION].1));
    let own = match node.get("context") {
        Some(own) => reader.problems.pairs(own, "`context`")?,
        None => Vec::new(),
    };
    for &(key, value) in &own {
        if context.contains_key(key.raw_text()) {
            let message =
                format!("the host sets `context.{}`, so a request cannot", key.raw_text());
            return reader.problems.fail(key, Code::RequestInvalid, message);
        }
        if value.kind() != Kind::Null {
            context.insert(key.raw_text().into(), reader.field(key, value, declared, "context")?);
        }
    }
    for &(key, value) in defaults {
        let name = key.raw_text();
        let is_set =
            context.contains_key(name) || own.iter().any(|(own, _)| own.raw_text() == name);
        if !is_set && declared.is_none_or(|declared| declared.get_attr(name).is_some()) {
            context.insert(name.into(), reader.field(key, value, declared, "context")?);
        }
    }
    for (name, value) in fallbacks {
        if !context.contains_key(&name) && declared.is_none_or(|it| it.get_attr(&name).is_some()) {
            let Some(value) = value else {
                let message = format!(
                    "a policy for this tool reads `context.{name}`, so the request must give it"
                );
                let help = "add `context: { system: { now: \"2026-03-04T10:00:00Z\" } }`";
                return reader.problems.fail_with_help(node, Code::MissingKey, message, help);
            };
            context.insert(name, value);
        }
    }
    reader.require(node, declared, "context", |name| context.contains_key(name));
    for (uid, data) in entities {
        store.set(&uid, data);
    }
    if let Some(uid) = store.cycle() {
        return reader.problems.fail(
            node,
            Code::EntityCycle,
            format!("`{uid}` is its own ancestor"),
        );
    }
    Some(Request { scope: scope.map(|(_, uid)| Arc::new(uid)), context: Arc::new(context), store })
}
