//! The messages as they go over the wire.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::engine::policy::standalone;
use crate::formats::written::{Link, Text};
use crate::official::{CedarPolicy, est};
use crate::syntax::notation::Notation;
use crate::syntax::tokens;

/// A message of protocol 1.
#[derive(Debug, Serialize)]
struct PreparedMessage {
    protocol: u8,
    policies: Map<String, Json>,
    schema: Option<Json>,
    entities: Vec<Json>,
    requests: Vec<WireRequest<Json>>,
}

/// A message of protocol 2.
#[derive(Debug, Serialize)]
struct WrittenMessage<'a> {
    protocol: u8,
    policies: File,
    links: &'a [Link],
    schema: Option<File>,
    entities: &'a str,
    requests: Vec<WireRequest<String>>,
}

/// Policies or a schema, as protocol 2 sends them.
#[derive(Debug, Serialize)]
struct File {
    format: &'static str,
    text: Arc<str>,
}

/// A request, whose context is JSON or the text of it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WireRequest<C> {
    pub(super) principal: Json,
    pub(super) action: Json,
    pub(super) resource: Json,
    pub(super) context: C,
    pub(super) validate_request: bool,
}

pub(super) fn prepared(
    policies: Map<String, Json>,
    schema: Option<&Text>,
    entities: Vec<Json>,
    requests: Vec<WireRequest<Json>>,
) -> String {
    let schema = schema.map(|schema| match schema.notation {
        Notation::Cedar => Json::from(&*schema.text),
        Notation::Json => serde_json::from_str(&schema.text).unwrap_or_default(),
    });
    let message = PreparedMessage { protocol: 1, policies, schema, entities, requests };
    serde_json::to_string(&message).unwrap_or_default()
}

pub(super) fn written(
    policies: &Text,
    links: &[Link],
    schema: Option<&Text>,
    entities: &str,
    requests: Vec<WireRequest<String>>,
) -> String {
    let file = |text: &Text| File {
        format: if text.notation == Notation::Json { "json" } else { "cedar" },
        text: Arc::clone(&text.text),
    };
    let (policies, schema) = (file(policies), schema.map(file));
    let message = WrittenMessage { protocol: 2, policies, links, schema, entities, requests };
    serde_json::to_string(&message).unwrap_or_default()
}

/// A policy or a link for protocol 1. It is sent as its author wrote it, if that was as `text`, so
/// that the engine's parser is tested too.
pub(super) fn policy(policy: &CedarPolicy, text: Option<&str>) -> Json {
    let Some(text) = text else {
        let policy = standalone(policy, policy.id().clone());
        return serde_json::to_value(est::Policy::from(policy)).unwrap_or_default();
    };
    let mut filled = text.to_owned();
    let slots: Vec<_> = tokens::tokens(text, 0).filter(|(_, token)| *token == "?").collect();
    for (span, _) in slots.into_iter().rev() {
        let mut values = policy.env().iter().map(|(slot, uid)| (slot.to_string(), uid));
        if let Some((slot, uid)) = values.find(|(slot, _)| text[span.start..].starts_with(slot)) {
            // Without the space, `in?principal` would become one word.
            let space = if text[..span.start].ends_with(char::is_alphabetic) { " " } else { "" };
            filled.replace_range(span.start..span.start + slot.len(), &format!("{space}{uid}"));
        }
    }
    filled.into()
}
