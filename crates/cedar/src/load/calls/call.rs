//! A request in the form of a call, and the parts of it that every host reads alike.

use precedent_base::input::{Code, Node};
use smol_str::SmolStr;

use crate::engine::{EntityData, PolicySet, Record};
use crate::load::names::split_uid;
use crate::load::values::Reader;
use crate::official::{EntityUID, Expr, ExprKind, Value};

pub const KEYS: [&str; 8] =
    ["claims", "principal", "tool", "action", "resource", "arguments", "context", "triggered"];

pub fn is_call(request: Node<'_>) -> bool {
    ["claims", "tool", "arguments", "triggered"].iter().any(|key| request.get_merged(key).is_some())
}

/// A request as it is written.
pub struct Call<'a, 'd> {
    pub node: Node<'d>,
    pub policies: &'a PolicySet,
    /// When it was logged.
    pub time: Option<&'a str>,
}

/// What a host makes of a call.
pub struct Built<'d> {
    pub scope: [(Node<'d>, EntityUID); 3],
    /// The part of the context that comes from the call.
    pub context: Record,
    /// Keys of the context that the request may set itself. One without a value must be set.
    pub(crate) fallbacks: Vec<(SmolStr, Option<Value>)>,
    pub entities: Vec<(EntityUID, EntityData)>,
}

impl<'d> Call<'_, 'd> {
    pub fn get(&self, key: &str) -> Option<Node<'d>> {
        self.node.get_merged(key)
    }

    pub fn required(&self, key: &str, reader: &mut Reader<'_, 'd>) -> Option<Node<'d>> {
        let message = || format!("`{key}` is missing");
        self.get(key).or_else(|| reader.problems.fail(self.node, Code::MissingKey, message()))
    }

    /// Fails if the request has one of these keys. `why` completes the message.
    pub fn refuse(&self, keys: &[&str], why: &str, reader: &mut Reader<'_, 'd>) -> Option<()> {
        match keys.iter().find_map(|key| Some((key, self.get(key)?))) {
            Some((key, node)) => {
                reader.problems.fail(node, Code::RequestInvalid, format!("`{key}` {why}"))
            }
            None => Some(()),
        }
    }

    /// The keys and values under `claims` or `arguments`, which may be left out.
    pub fn pairs(
        &self,
        key: &str,
        reader: &mut Reader<'_, 'd>,
    ) -> Option<Vec<(Node<'d>, Node<'d>)>> {
        match self.get(key) {
            Some(node) => reader.problems.pairs(node, &format!("`{key}`")),
            None => Some(Vec::new()),
        }
    }

    /// The claim that identifies the caller.
    pub fn subject(&self, name: &str, reader: &mut Reader<'_, 'd>) -> Option<(Node<'d>, &'d str)> {
        self.refuse(&["principal"], "cannot stand beside `claims`", reader)?;
        let claims = self.required("claims", reader)?;
        if claims.text().is_some() {
            let message = "`claims` must be a mapping";
            let help = "give the token's claims, and never the signed token";
            return reader.problems.fail_with_help(claims, Code::WrongType, message, help);
        }
        let Some(subject) = claims.get_merged(name) else {
            let message = format!("`claims` has no `{name}`, which identifies the caller");
            return reader.problems.fail(claims, Code::MissingKey, message);
        };
        Some((subject, reader.problems.text(subject, &format!("`claims.{name}`"))?))
    }

    /// Whether any policy reads or tests an attribute of this name.
    pub fn is_read(&self, name: &str) -> bool {
        self.policies.all.iter().any(|policy| reads(&policy.condition, name))
    }
}

pub fn reads(condition: &Expr, name: &str) -> bool {
    condition.subexpressions().any(|part| match part.expr_kind() {
        ExprKind::GetAttr { attr, .. } | ExprKind::HasAttr { attr, .. } => attr == name,
        ExprKind::ExtHasAttr { attrs, .. } => attrs.iter().any(|attr| attr == name),
        _ => false,
    })
}

/// An entity that need not be in the store. In JSON too, it may be written `Type::"id"`.
pub fn uid<'d>(node: Node<'d>, key: &str, reader: &mut Reader<'_, 'd>) -> Option<EntityUID> {
    match node.text().filter(|_| node.document.is_json).and_then(split_uid) {
        Some((entity_type, id)) => {
            reader.problems.keep_at(node, Code::UidInvalid, reader.names.uid(entity_type, &id))
        }
        None => reader.new_uid(node, &format!("`{key}`")),
    }
}

pub fn action<'d>(node: Node<'d>, reader: &mut Reader<'_, 'd>) -> Option<EntityUID> {
    if node.document.is_json && node.raw_text().contains("::\"") {
        return uid(node, "action", reader);
    }
    let action = reader.action(node)?;
    // Where nothing names an action, there is none that this could be a misspelling of.
    if reader.names.actions().is_empty() {
        reader.mentions.pop();
    }
    Some(action)
}
