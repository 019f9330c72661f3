//! What a gateway's host shows of the types, beside the policies and tests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::service::{fixed_uid, target_of};
use crate::engine::{
    EntityData, Host, PatchedStore, Project, Record, Request, Shape, TARGET_SEPARATOR, extension,
};
use crate::load::calls::agentcore::{
    self, ACTION_TYPE, GATEWAY, IAM_ENTITY, OAUTH_USER, RESERVED_ACTIONS,
};
use crate::load::calls::toolhive;
use crate::load::names::id_of;
use crate::official::{EntityUID, Value};

/// One request for each environment of the host. Only its scope and its action's groups matter.
pub(super) fn scopes(project: &Project) -> Vec<Request> {
    let named = project.policies.named_entities();
    let actions: BTreeSet<&str> = named.iter().filter(|uid| uid.is_action()).map(id_of).collect();
    let mut requests = Vec::new();
    match project.host() {
        Host::ToolHive => {
            let used = toolhive::ACTIONS
                .into_iter()
                .filter(|[name, ..]| *name == "call_tool" || actions.contains(name));
            requests.extend(used.map(|[name, kind, ..]| {
                request(project, "Client", fixed_uid("Action", name), kind)
            }));
        }
        Host::AgentCore(_) => {
            let listed = project.policies.service.tools.keys().map(String::as_str);
            let known = listed.chain(actions.iter().copied()).filter(|id| target_of(id).is_some());
            let mut tools: BTreeSet<String> = known.map(str::to_owned).collect();
            let targets = actions
                .iter()
                .filter(|id| target_of(id).is_none() && !RESERVED_ACTIONS.contains(id));
            let is_group =
                |id: &&&str| project.policies.all.iter().any(|it| agentcore::names_target(it, id));
            for target in targets.filter(is_group) {
                if !tools.iter().any(|tool| target_of(tool) == Some(target)) {
                    tools.insert(format!("{target}{TARGET_SEPARATOR}example"));
                }
            }
            for tool in &tools {
                for principal in [OAUTH_USER, IAM_ENTITY] {
                    let mut call =
                        request(project, principal, fixed_uid(ACTION_TYPE, tool), GATEWAY);
                    let groups =
                        EntityData { parents: agentcore::groups_of(tool), ..EntityData::default() };
                    call.store.set(&fixed_uid(ACTION_TYPE, tool), groups);
                    requests.push(call);
                }
            }
        }
        _ => {}
    }
    requests
}

/// A call with the arguments of ToolHive's listed tools, and one without any.
pub(super) fn tool_calls(project: &Project) -> Vec<Request> {
    let tools = &project.policies.service.tools;
    if project.host() != Host::ToolHive || tools.is_empty() {
        return Vec::new();
    }
    let mut values: BTreeMap<String, Option<Value>> = BTreeMap::new();
    for tool in tools.values() {
        let Shape::Object(properties, _) = &tool.input else { continue };
        for property in properties {
            let (ending, value) = match &property.shape {
                Shape::Set(_) | Shape::Tuple(_) | Shape::Object(..) => {
                    ("_present", Some(true.into()))
                }
                Shape::Bool => ("", Some(true.into())),
                Shape::Long | Shape::Decimal => ("", extension::construct("decimal", "1.0")),
                Shape::String | Shape::Formatted(_) | Shape::Enum(_) => {
                    ("", Some("example".into()))
                }
                Shape::Union(_) | Shape::Null | Shape::Unknown => ("", None),
            };
            // A name that two tools give different types says nothing.
            let earlier =
                values.entry(format!("arg_{}{ending}", property.name)).or_insert(value.clone());
            earlier.take_if(|earlier| Some(&*earlier) != value.as_ref());
        }
    }
    let arguments: Record =
        values.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
    let plain = request(project, "Client", fixed_uid("Action", "call_tool"), "Tool");
    vec![Request { context: Arc::new(arguments), ..plain.clone() }, plain]
}

fn request(
    project: &Project,
    principal: &'static str,
    action: EntityUID,
    resource: &'static str,
) -> Request {
    let scope =
        [fixed_uid(principal, "example"), action, fixed_uid(resource, "example")].map(Arc::new);
    Request { scope, context: Arc::default(), store: PatchedStore::new(&project.store) }
}
