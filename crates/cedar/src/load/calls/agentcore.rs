//! The request that an AgentCore gateway makes of a tool call.

use std::collections::BTreeSet;

use precedent_base::input::{Category, Code, Kind, Node};
use serde_json::Value as Json;

use super::arguments::{Arguments, decimal, iso_8601};
use super::call::{self, Built, Call};
use crate::engine::expression::operands;
use crate::engine::service::{fixed_type, fixed_uid, target_of};
use crate::engine::{
    ACTION, EntityData, PatchedStore, Policy, PolicySet, RESOURCE, Record, extension,
};
use crate::load::names::id_of;
use crate::load::values::Reader;
use crate::load::{dogwood, json};
use crate::official::{EntityUID, Expr, ExprKind, Type, Value};

pub const ACTION_TYPE: &str = "AgentCore::Action";
pub const GATEWAY: &str = "AgentCore::Gateway";
pub const OAUTH_USER: &str = "AgentCore::OAuthUser";
pub const IAM_ENTITY: &str = "AgentCore::IamEntity";
pub const UNAUTHENTICATED_USER: &str = "AgentCore::UnauthenticatedUser";

/// The service's own actions, which a policy may not name.
pub const RESERVED_ACTIONS: [&str; 6] =
    ["Mcp", "CallTool", "UnknownTool", "Http", "InvokeAgent", "InvokeLLM"];

/// The gateways that the policies' scopes name, sorted.
pub(crate) fn gateways(policies: &PolicySet) -> Vec<&EntityUID> {
    named_gateways(policies.all.iter())
}

fn named_gateways<'p>(policies: impl Iterator<Item = &'p Policy>) -> Vec<&'p EntityUID> {
    let gateway = fixed_type(GATEWAY);
    let named = policies.flat_map(|policy| policy.scope[RESOURCE].targets.iter().flatten());
    BTreeSet::from_iter(named.filter(|uid| *uid.entity_type() == gateway)).into_iter().collect()
}

/// The groups that a tool's action is directly in.
pub fn groups_of(tool: &str) -> Vec<EntityUID> {
    let mut groups: Vec<_> = ["CallTool"]
        .into_iter()
        .chain(target_of(tool))
        .map(|id| fixed_uid(ACTION_TYPE, id))
        .collect();
    groups.sort();
    groups
}

/// Whether a policy's scope has `action in` this name.
pub(crate) fn names_target(policy: &Policy, name: &str) -> bool {
    let scope = &policy.scope[ACTION];
    !scope.exact && scope.targets.iter().flatten().any(|uid| id_of(uid) == name)
}

/// Whether a policy's scope covers a tool's action.
pub fn covers(policy: &Policy, tool: &str) -> bool {
    let scope = &policy.scope[ACTION];
    let is_group = |id: &str| {
        !scope.exact && (["Mcp", "CallTool"].contains(&id) || target_of(tool) == Some(id))
    };
    scope
        .targets
        .as_ref()
        .is_none_or(|targets| targets.iter().map(id_of).any(|id| id == tool || is_group(id)))
}

pub(super) fn build<'d>(
    call: &Call<'_, 'd>,
    store: &PatchedStore,
    reader: &mut Reader<'_, 'd>,
) -> Option<Built<'d>> {
    call.refuse(&["action"], "has no place in a gateway's call; give `tool`", reader)?;
    let tool_node = call.required("tool", reader)?;
    let tool = reader.problems.text(tool_node, "`tool`")?;
    let action = fixed_uid(ACTION_TYPE, tool);
    check_tool(call, (tool_node, &action), reader)?;
    let (principal_node, principal, data) = principal(call, store, reader)?;
    let resource = gateway(call, tool, reader)?;
    let (input, mut entities) = input(call, &action, reader)?;
    entities.push((principal.clone(), data));
    if store.get(&action).is_none() && reader.schema.is_none() {
        entities.push((
            action.clone(),
            EntityData { parents: groups_of(tool), ..EntityData::default() },
        ));
    }
    let mut context = Record::new();
    let declared = reader.schema.and_then(|schema| schema.context(&action));
    if declared.is_none_or(|declared| declared.get_attr("input").is_some()) {
        context.insert("input".into(), Value::record(input, None));
    }
    context
        .extend(triggered(call, tool, reader)?.into_iter().map(|name| (name.into(), true.into())));
    let reads_time =
        |policy: &Policy| covers(policy, tool) && call::reads(&policy.condition, "now");
    let now = if call.policies.all.iter().any(reads_time) {
        call.time.and_then(|time| iso_8601("datetime", time))
    } else {
        extension::construct("datetime", "1970-01-01")
    };
    let system = now.map(|now| Value::record([("now", now)], None));
    let fallbacks = vec![
        ("system".into(), system),
        ("sessionId".into(), Some("session".into())),
        ("isOutput".into(), Some(false.into())),
    ];
    let scope = [(principal_node, principal), (tool_node, action), resource];
    Some(Built { scope, context, fallbacks, entities })
}

/// Refuses an unknown tool. A misspelt one would pass any test that expects a denial.
fn check_tool<'d>(
    call: &Call<'_, 'd>,
    (node, action): (Node<'d>, &EntityUID),
    reader: &mut Reader<'_, 'd>,
) -> Option<()> {
    let (service, tool) = (&call.policies.service, id_of(action));
    let is_unlisted = |target: &String| target.contains("${") || target_of(tool) == Some(target);
    if service.tools.contains_key(tool)
        || service.unlisted_targets.iter().any(is_unlisted)
        || reader.schema.is_some_and(|schema| schema.action(action).is_some())
    {
        return Some(());
    }
    if service.tools.is_empty() {
        reader.mentions.push((node, action.clone()));
        return Some(());
    }
    reader.problems.error(node, Code::UnknownEntity, format!("the gateway has no tool `{tool}`"));
    let in_a_target = service.tools.keys().find(|name| name.ends_with(&format!("___{tool}")));
    reader.problems.suggest(in_a_target.map_or(tool, String::as_str), service.tools.keys());
    None
}

fn principal<'d>(
    call: &Call<'_, 'd>,
    store: &PatchedStore,
    reader: &mut Reader<'_, 'd>,
) -> Option<(Node<'d>, EntityUID, EntityData)> {
    let mut data = EntityData::default();
    if let (Some(node), None) = (call.get("principal"), call.get("claims")) {
        let written = call::uid(node, "principal", reader)?;
        let is_meant = |name: &&str| {
            name.rsplit("::").next()
                == Some(written.entity_type().name().basename_as_ref().as_ref())
        };
        let Some(kind) = [OAUTH_USER, IAM_ENTITY, UNAUTHENTICATED_USER].into_iter().find(is_meant)
        else {
            let message = "a gateway's principal is an `OAuthUser`, an `IamEntity` or an `UnauthenticatedUser`";
            return reader.problems.fail(node, Code::SchemaMismatch, message);
        };
        let uid = fixed_uid(kind, id_of(&written));
        match store.get(&uid) {
            Some(listed) => data = EntityData::of(listed),
            None if kind != UNAUTHENTICATED_USER => {
                _ = data.attrs.insert("id".into(), id_of(&uid).into())
            }
            None => {}
        }
        return Some((node, uid, data));
    }
    let (node, subject) = call.subject("sub", reader)?;
    data.attrs.insert("id".into(), subject.into());
    for (key, value) in call.pairs("claims", reader)? {
        let text = match value.kind() {
            Kind::Null => continue,
            Kind::Scalar => value.raw_text().to_owned(),
            Kind::List | Kind::Map => json::of(value, &mut reader.problems).to_string(),
        };
        data.tags.insert(key.raw_text().into(), text.into());
    }
    Some((node, fixed_uid(OAUTH_USER, subject), data))
}

fn gateway<'d>(
    call: &Call<'_, 'd>,
    tool: &str,
    reader: &mut Reader<'_, 'd>,
) -> Option<(Node<'d>, EntityUID)> {
    if let Some(node) = call.get("resource") {
        let uid = call::uid(node, "resource", reader)?;
        if !gateways(call.policies).is_empty() {
            reader.mentions.push((node, uid.clone()));
        }
        return Some((node, uid));
    }
    let mut named = named_gateways(call.policies.all.iter().filter(|policy| covers(policy, tool)));
    if named.is_empty() {
        named.extend(gateways(call.policies).first());
    }
    match named[..] {
        [] => Some((call.node, fixed_uid(GATEWAY, "gateway"))),
        [only] => Some((call.node, only.clone())),
        [first, second, ..] => {
            let message =
                format!("the policies name several gateways, such as `{first}` and `{second}`");
            let help = "say which one is called, under `resource`";
            reader.problems.fail_with_help(call.node, Code::MissingKey, message, help)
        }
    }
}

/// `context.input`, and the entities that it refers to.
fn input<'d>(
    call: &Call<'_, 'd>,
    action: &EntityUID,
    reader: &mut Reader<'_, 'd>,
) -> Option<(Record, Vec<(EntityUID, EntityData)>)> {
    let pairs = call.pairs("arguments", reader)?;
    let schema = reader.schema.or(call.policies.service.tool_schema.as_deref());
    let declared = schema.and_then(|schema| schema.context(action)?.get_attr("input"));
    let Some(Type::Record { attrs, .. }) = declared.map(|input| &*input.attr_type) else {
        return Some((untyped_record(call, &pairs, "arguments", reader)?, Vec::new()));
    };
    let mut typed = Reader::new(reader.names, schema, Category::Fixture);
    let mut arguments = Arguments { reader: &mut typed, entities: Vec::new() };
    let record =
        arguments.record(call.get("arguments").unwrap_or(call.node), &pairs, attrs, "arguments");
    let entities = arguments.entities;
    reader.problems.absorb(typed.problems);
    Some((record?, entities))
}

/// The arguments of a tool that nothing defines.
fn untyped_record<'d>(
    call: &Call<'_, 'd>,
    pairs: &[(Node<'d>, Node<'d>)],
    path: &str,
    reader: &mut Reader<'_, 'd>,
) -> Option<Record> {
    let mut record = Record::new();
    for &(key, node) in pairs {
        let (name, path) = (key.raw_text(), format!("{path}.{}", key.raw_text()));
        let value = match (node.kind(), json::scalar(node)) {
            (Kind::Map, _) => {
                let pairs = reader.problems.pairs(node, "an object")?;
                Value::record(untyped_record(call, &pairs, &path, reader)?, None)
            }
            (_, Json::Number(number))
                if number.is_f64() || is_used_as_decimal(call.policies, name) =>
            {
                decimal(node, &path, &mut reader.problems)?
            }
            _ => reader.value(node, None, &path)?,
        };
        record.insert(name.into(), value);
    }
    Some(record)
}

/// Whether a policy compares an attribute of this name with a decimal.
pub(crate) fn is_used_as_decimal(policies: &PolicySet, name: &str) -> bool {
    let is_read = |operand: &Expr| matches!(operand.expr_kind(), ExprKind::GetAttr { attr, .. } if attr == name);
    let is_decimal = |operand: &Expr| matches!(operand.expr_kind(), ExprKind::ExtensionFunctionApp { fn_name, .. } if fn_name.to_string() == "decimal");
    policies.all.iter().flat_map(|policy| policy.condition.subexpressions()).any(|part| {
        let operands = operands(part);
        operands.iter().any(|it| is_read(it)) && operands.iter().any(|it| is_decimal(it))
    })
}

/// The attributes that stand for the guardrail and temporal clauses of the listed policies.
fn triggered<'d>(
    call: &Call<'_, 'd>,
    tool: &str,
    reader: &mut Reader<'_, 'd>,
) -> Option<Vec<String>> {
    let Some(list) = call.get("triggered") else { return Some(Vec::new()) };
    let mut names = Vec::new();
    for node in reader.problems.list(list, "`triggered`")? {
        let id = reader.problems.text(node, "a policy's id")?;
        let Some(policy) = call.policies.all.iter().find(|policy| policy.id == id) else {
            reader.problems.error(node, Code::UnknownPolicy, format!("there is no policy `{id}`"));
            reader.problems.suggest(id, call.policies.all.iter().map(|policy| &policy.id));
            return None;
        };
        let clauses = dogwood::clauses(&policy.condition);
        if clauses.is_empty() {
            let message = format!("`{id}` has no `guardrails` or `temporal` clause to trigger");
            return reader.problems.fail(node, Code::ValueInvalid, message);
        }
        if covers(policy, tool) {
            names.extend(clauses);
        }
    }
    Some(names)
}
