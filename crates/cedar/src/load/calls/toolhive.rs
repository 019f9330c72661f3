//! The request that ToolHive makes of a token and an MCP call.

use std::collections::BTreeSet;

use precedent_base::input::{Code, Kind, Node};
use serde_json::Value as Json;

use super::agentcore::is_used_as_decimal;
use super::arguments::decimal;
use super::call::{self, Built, Call};
use crate::engine::service::{fixed_type, fixed_uid};
use crate::engine::{EntityData, PatchedStore, Record, Shape, Tool, ToolHiveSettings};
use crate::load::json;
use crate::load::names::id_of;
use crate::load::values::Reader;
use crate::official::{Eid, EntityUID, Value};

const DEFAULT_GROUP_CLAIMS: [&str; 3] = ["groups", "roles", "cognito:groups"];
pub(crate) const HINTS: [&str; 4] =
    ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
/// ToolHive drops what is nested deeper in a claim.
const CLAIM_DEPTH: usize = 10;

/// Each action, with its resource's type, `operation` and `feature`.
pub const ACTIONS: [[&str; 4]; 3] = [
    ["call_tool", "Tool", "call", "tool"],
    ["get_prompt", "Prompt", "get", "prompt"],
    ["read_resource", "Resource", "read", "resource"],
];

pub(super) fn build<'d>(
    call: &Call<'_, 'd>,
    store: &PatchedStore,
    reader: &mut Reader<'_, 'd>,
) -> Option<Built<'d>> {
    call.refuse(&["triggered"], "is for AgentCore's guardrails", reader)?;
    let (action, resource) = match call.get("tool") {
        Some(node) => {
            call.refuse(&["action", "resource"], "cannot stand beside `tool`", reader)?;
            let name = reader.problems.text(node, "`tool`")?;
            let tools = &call.policies.service.tools;
            if !tools.is_empty() && !tools.contains_key(name) {
                reader.problems.error(
                    node,
                    Code::UnknownEntity,
                    format!("the server has no tool `{name}`"),
                );
                reader.problems.suggest(name, tools.keys());
            }
            ((node, fixed_uid("Action", "call_tool")), (node, fixed_uid("Tool", name)))
        }
        None => {
            let (action, resource) =
                (call.required("action", reader)?, call.required("resource", reader)?);
            let name = action.text().filter(|text| !text.contains("::"));
            let uid = name
                .map(|name| fixed_uid("Action", name))
                .or_else(|| call::uid(action, "action", reader))?;
            ((action, uid), (resource, call::uid(resource, "resource", reader)?))
        }
    };
    let is_meant = |[name, kind, ..]: &[&'static str; 4]| {
        action.1 == fixed_uid("Action", name) && *resource.1.entity_type() == fixed_type(kind)
    };
    let Some([_, kind, operation, feature]) = ACTIONS.into_iter().find(is_meant) else {
        let message = "ToolHive asks only to `call_tool` a `Tool`, `get_prompt` a `Prompt` or `read_resource` a `Resource`";
        return reader.problems.fail(action.0, Code::RequestInvalid, message);
    };
    let (principal, caller) = caller(call, store, reader)?;
    let mut context = caller.attrs.clone();
    let mut target = described(call, &resource.1, store, reader)?;
    let arguments = arguments(call, id_of(&resource.1), reader)?;
    context.extend(arguments.clone());
    target.attrs.extend(arguments);
    let name = id_of(&resource.1);
    target.attrs.extend(
        [("name", name), ("operation", operation), ("feature", feature)]
            .map(|(key, text)| (key.into(), text.into())),
    );
    if kind == "Resource" {
        target.attrs.insert("uri".into(), name.into());
    }
    let mut entities = vec![(principal.1.clone(), caller), (resource.1.clone(), target)];
    if reader.schema.is_none() {
        let attrs = Record::from([("operation".into(), id_of(&action.1).into())]);
        entities.push((action.1.clone(), EntityData { attrs, ..EntityData::default() }));
    }
    // A schema lists only the claims and arguments that policies use.
    if let Some(declared) = reader.schema.and_then(|schema| schema.context(&action.1)) {
        context.retain(|name, _| declared.get_attr(name).is_some());
    }
    for (uid, data) in &mut entities {
        if let Some(declared) =
            reader.schema.and_then(|schema| schema.entity_type(uid.entity_type()))
        {
            data.attrs.retain(|name, _| declared.attr(name).is_some());
        }
    }
    Some(Built { scope: [principal, action, resource], context, fallbacks: Vec::new(), entities })
}

fn caller<'d>(
    call: &Call<'_, 'd>,
    store: &PatchedStore,
    reader: &mut Reader<'_, 'd>,
) -> Option<((Node<'d>, EntityUID), EntityData)> {
    if let (Some(node), None) = (call.get("principal"), call.get("claims")) {
        let uid = call::uid(node, "principal", reader)?;
        if *uid.entity_type() != fixed_type("Client") {
            return reader.problems.fail(
                node,
                Code::RequestInvalid,
                "ToolHive's principal is always a `Client`",
            );
        }
        let mut data = own_entity(store, &uid).unwrap_or_default();
        data.attrs.insert("claim_sub".into(), id_of(&uid).into());
        return Some(((node, uid), data));
    }
    let (node, subject) = call.subject("sub", reader)?;
    let (settings, mut data) = (&call.policies.service.toolhive, EntityData::default());
    for (key, value) in call.pairs("claims", reader)? {
        let (name, attribute) = (key.raw_text(), format!("claim_{}", key.raw_text()));
        let is_multi_valued = settings.multi_valued_claims.iter().any(|it| it == name);
        if is_multi_valued && let Some(words) = words(value) {
            let joined = value.text().map_or_else(|| words.join(" "), str::to_owned);
            data.attrs.insert(attribute.into(), joined.into());
            data.attrs.insert(
                format!("claimset_{name}").into(),
                Value::set(words.into_iter().map(Value::from), None),
            );
        } else if name == "sub" {
            data.attrs.insert(attribute.into(), subject.into());
        } else if let Some(converted) = convert(call, value, (&attribute, 0), reader) {
            data.attrs.insert(attribute.into(), converted);
        }
    }
    let group_type = settings.group_type.clone().unwrap_or_else(|| fixed_type("THVGroup"));
    let group = |name: &str| EntityUID::from_components(group_type.clone(), Eid::new(name), None);
    data.parents =
        BTreeSet::from_iter(groups(call.get("claims")?, settings).into_iter().map(group))
            .into_iter()
            .collect();
    Some(((node, fixed_uid("Client", subject)), data))
}

/// What a fixture says of an entity. ToolHive replaces one that is in `entities_json`.
fn own_entity(store: &PatchedStore, uid: &EntityUID) -> Option<EntityData> {
    let is_own = store.changes.contains_key(uid) || store.base.inline.contains(uid);
    store.get(uid).filter(|_| is_own).map(|entity| EntityData::of(entity))
}

/// The resource with its hints, and with its server as its parent.
fn described<'d>(
    call: &Call<'_, 'd>,
    uid: &EntityUID,
    store: &PatchedStore,
    reader: &mut Reader<'_, 'd>,
) -> Option<EntityData> {
    let (mut data, server) = (own_entity(store, uid).unwrap_or_default(), fixed_type("MCP"));
    data.attrs.retain(|name, _| HINTS.contains(&&**name));
    data.parents.retain(|parent| *parent.entity_type() == server);
    let tool = call.policies.service.tools.get(id_of(uid));
    for (name, value) in
        tool.iter().flat_map(|tool| &tool.hints).filter(|(name, _)| HINTS.contains(&name.as_str()))
    {
        data.attrs.entry(name.into()).or_insert((*value).into());
    }
    if data.parents.is_empty() {
        let named =
            call.policies.named_entities().into_iter().filter(|it| *it.entity_type() == server);
        data.parents = BTreeSet::from_iter(named).into_iter().collect();
        if data.parents.len() > 1 {
            let message = "the policies name several servers, and a call goes to one";
            let help = format!("list `{uid}` under `entities`, with its `MCP` as its parent");
            return reader.problems.fail_with_help(call.node, Code::MissingKey, message, help);
        }
    }
    Some(data)
}

fn arguments<'d>(call: &Call<'_, 'd>, tool: &str, reader: &mut Reader<'_, 'd>) -> Option<Record> {
    let mut record = Record::new();
    let tools = &call.policies.service.tools;
    let has_arguments = tools.get(tool).is_some_and(|tool| !argument_names(tool).is_empty());
    for (key, value) in call.pairs("arguments", reader)? {
        let name = format!("arg_{}", key.raw_text());
        // ToolHive passes on any argument, so a test may well give one tool those of another.
        if has_arguments && !tools.values().any(|it| argument_names(it).contains(&key.raw_text())) {
            let message = format!("no tool declares `arguments.{}`", key.raw_text());
            reader.problems.warn(key, Code::UnknownKey, message);
        }
        if value.kind() == Kind::Scalar {
            record.insert((*name).into(), convert(call, value, (&name, 0), reader)?);
        } else {
            record.insert(format!("{name}_present").into(), true.into());
        }
    }
    Some(record)
}

fn argument_names(tool: &Tool) -> Vec<&str> {
    match &tool.input {
        Shape::Object(properties, _) => properties.iter().map(|it| it.name.as_str()).collect(),
        _ => Vec::new(),
    }
}

/// `name` is that of the attribute, and `depth` counts the lists and objects around the value.
fn convert<'d>(
    call: &Call<'_, 'd>,
    node: Node<'d>,
    (name, depth): (&str, usize),
    reader: &mut Reader<'_, 'd>,
) -> Option<Value> {
    match (node.kind(), json::scalar(node)) {
        _ if depth > CLAIM_DEPTH => None,
        (Kind::Null, _) => None,
        (Kind::List, _) => {
            let members =
                node.items().filter_map(|item| convert(call, item, (name, depth + 1), reader));
            Some(Value::set(members.collect::<Vec<_>>(), None))
        }
        (Kind::Map, _) => {
            let pairs = reader.problems.pairs(node, "an object")?.into_iter();
            let fields = pairs.filter_map(|(key, value)| {
                Some((key.raw_text(), convert(call, value, (key.raw_text(), depth + 1), reader)?))
            });
            Some(Value::record(fields.collect::<Vec<_>>(), None))
        }
        (_, Json::Bool(truth)) => Some(truth.into()),
        // Go decodes every JSON number as a float, which ToolHive turns into a decimal.
        (_, Json::Number(_)) => {
            if call.is_read(name) && !is_used_as_decimal(call.policies, name) {
                let message = format!(
                    "ToolHive gives `{name}` to Cedar as a decimal, even if it is a whole number; \
                     compare it as in `.lessThan(decimal(\"10.0\"))`"
                );
                reader.problems.warn(node, Code::ValueAmbiguous, message);
            }
            decimal(node, name, &mut reader.problems)
        }
        _ => Some(node.raw_text().into()),
    }
}

/// The strings of a list, or the words of a string.
fn words(claim: Node<'_>) -> Option<Vec<&str>> {
    match claim.kind() {
        Kind::List => Some(claim.items().filter(is_string).map(Node::raw_text).collect()),
        _ => is_string(&claim).then(|| claim.raw_text().split_whitespace().collect()),
    }
}

fn is_string(node: &Node<'_>) -> bool {
    node.kind() == Kind::Scalar && json::scalar(*node).is_string()
}

/// Only a list gives groups. A name with dots may lead into nested claims.
fn groups<'d>(claims: Node<'d>, settings: &ToolHiveSettings) -> Vec<&'d str> {
    let list = |name: &str| {
        let nested = || name.split('.').try_fold(claims, |owner, key| owner.get_merged(key));
        words(claims.get_merged(name).or_else(nested).filter(|it| it.kind() == Kind::List)?)
    };
    let mut names = settings.group_claim.as_deref().into_iter().chain(DEFAULT_GROUP_CLAIMS);
    let roles = settings.role_claim.as_deref().and_then(list);
    names.find_map(list).into_iter().chain(roles).flatten().collect()
}
