//! Cedar text that is a string in some YAML or JSON file.

use precedent_base::input::{Code, Kind, Node, Part};
use precedent_base::model::Name;

use super::contents::{PolicyGroup, Reading, Role, Wanted};
use super::functions::opaque;
use super::hosted::Gateway;
use super::select::{self, Pick, Step};
use super::toolhive;
use crate::engine::{Declared, DeclaredKind, GatewayMode, Host};
use crate::load::file_kind::looks_like_policy;
use crate::load::json;

/// A kind of file in which we know where the policies are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    Kubernetes,
    /// What `kubectl get` prints.
    KubernetesList,
    ToolHive,
    CedarAgent,
    /// What `list-policies` answers.
    AgentCoreList,
    /// `agentcore.json`.
    AgentCoreProject,
}

impl Layout {
    pub(super) fn of(root: Node<'_>) -> Option<Self> {
        let any_in = |key, test: fn(Node<'_>) -> bool| {
            root.get(key).is_some_and(|list| list.items().any(test))
        };
        let is_agent_core = |item: Node<'_>| {
            let kinds = ["cedar", "policy", "policyGeneration"];
            item.get("definition").is_some_and(|it| kinds.iter().any(|kind| it.get(kind).is_some()))
        };
        if is_kubernetes_policy(root) {
            Some(Self::Kubernetes)
        } else if any_in("items", is_kubernetes_policy) {
            Some(Self::KubernetesList)
        } else if text_at(root, "type") == Some("cedarv1") {
            Some(Self::ToolHive)
        } else if root.items().any(is_agent_policy) {
            Some(Self::CedarAgent)
        } else if any_in("policies", is_agent_core) {
            Some(Self::AgentCoreList)
        } else if any_in("policyEngines", |engine| engine.get("policies").is_some()) {
            Some(Self::AgentCoreProject)
        } else {
            None
        }
    }

    fn host(self) -> Option<Host> {
        match self {
            Self::Kubernetes | Self::KubernetesList => Some(Host::Kubernetes),
            Self::ToolHive => Some(Host::ToolHive),
            Self::AgentCoreList | Self::AgentCoreProject => {
                Some(Host::AgentCore(GatewayMode::Enforce))
            }
            Self::CedarAgent => None,
        }
    }

    /// The path to each thing that holds policies, and the way from there to their text.
    fn paths(self) -> (&'static str, &'static str) {
        match self {
            Self::Kubernetes => ("$", ".spec.content"),
            Self::KubernetesList => ("$.items[?@.kind == 'Policy']", ".spec.content"),
            Self::ToolHive => ("$.cedar.policies[*]", ""),
            Self::CedarAgent => ("$[*]", ".content"),
            Self::AgentCoreList => ("$.policies[*]", ".definition.*.statement"),
            Self::AgentCoreProject => ("$.policyEngines[*].policies[*]", ".statement"),
        }
    }
}

fn text_at<'d>(node: Node<'d>, key: &str) -> Option<&'d str> {
    node.get(key)?.text()
}

fn is_kubernetes_policy(node: Node<'_>) -> bool {
    text_at(node, "kind") == Some("Policy")
        && text_at(node, "apiVersion").is_some_and(|it| it.starts_with("cedar.k8s.aws/"))
}

fn is_agent_policy(node: Node<'_>) -> bool {
    node.get("id").is_some() && text_at(node, "content").is_some_and(looks_like_policy)
}

pub(super) fn groups(root: Node<'_>) -> Vec<PolicyGroup> {
    let Some(engines) = root.get("policyEngines") else {
        return vec![PolicyGroup { has_policies: true, ..PolicyGroup::default() }];
    };
    let mut groups = Vec::new();
    for (index, engine) in engines.items().enumerate() {
        if engine.get("policies").is_some_and(|list| list.items().next().is_some()) {
            let select = format!("$.policyEngines[{index}].policies[*].statement");
            let name = text_at(engine, "name").unwrap_or_default();
            groups.push(PolicyGroup { has_policies: true, ..PolicyGroup::new(name, select) });
        }
    }
    groups
}

/// Without `picks`, reads what the file's layout says.
pub(super) fn read(root: Node<'_>, picks: Option<&[Pick<'_>]>, reading: &mut Reading<'_>) {
    if Layout::of(root) == Some(Layout::AgentCoreList) {
        reading.refuse_page(root);
        warn_of_status(root, reading);
    }
    let usual;
    let picks = match (picks, Layout::of(root), reading.wanted) {
        (Some(picks), _, _) => picks,
        (None, Some(layout), Wanted::Policies) => {
            usual = usual_picks(root, layout, reading);
            &usual
        }
        (None, _, _) => return,
    };
    let layout = Layout::of(root).filter(|_| reading.wanted == Wanted::Policies);
    let role = if layout == Some(Layout::ToolHive) { Role::FirstPolicy } else { Role::Any };
    for pick in picks {
        add(pick, role, reading);
    }
    let Some(layout) = layout.filter(|_| !picks.is_empty()) else { return };
    reading.contents.hosted.host = layout.host();
    match layout {
        Layout::ToolHive => toolhive::read_settings(root, reading),
        Layout::AgentCoreProject => read_gateways(root, picks, reading),
        _ => {}
    }
}

/// Reads the gateways of `agentcore.json` that use the engines of the picked policies.
fn read_gateways(root: Node<'_>, picks: &[Pick<'_>], reading: &mut Reading<'_>) {
    let engine_of = |pick: &Pick<'_>| Some(text_at(pick.way.get(2)?.0, "name")?.to_owned());
    let engines: Vec<String> = picks.iter().filter_map(engine_of).collect();
    for gateway in root.get("agentCoreGateways").into_iter().flat_map(Node::items) {
        let Some(configuration) = gateway.get("policyEngineConfiguration") else { continue };
        let [Some(engine), Some(mode)] =
            ["policyEngineName", "mode"].map(|it| configuration.get(it))
        else {
            continue;
        };
        if !engines.iter().any(|name| name == engine.raw_text()) {
            continue;
        }
        let name = text_at(gateway, "name").unwrap_or_default();
        let mut values = vec![("policyEngineName", engine)];
        for key in ["authorizerType", "authorizerConfiguration"] {
            values.extend(gateway.get(key).map(|value| (key, value)));
        }
        let hosted = &mut reading.contents.hosted;
        hosted.inputs.extend(opaque(format!("the gateway {name}"), &values));
        hosted.gateways.extend(Gateway::new(name, mode, mode.raw_text()));
        hosted.deployment.declared.extend(targets(gateway));
    }
    let hosted = &mut reading.contents.hosted;
    if hosted.gateways.is_empty() {
        hosted.deployment.declared.extend(targets(root));
    }
    for (policy, _) in picks.iter().filter_map(|pick| pick.way.get(4)) {
        hosted.deployment.declared.push(json::declared(DeclaredKind::AgentCorePolicy, *policy));
    }
}

/// The targets in `agentcore.json`, in one of its gateways, or in an answer of `get-gateway-target`.
pub(super) fn targets(node: Node<'_>) -> Vec<Declared> {
    if node.get("targetConfiguration").or(node.get("targetType")).is_some() {
        return vec![json::declared(DeclaredKind::Target, node)];
    }
    let lists = ["agentCoreGateways", "targets"].into_iter().filter_map(|key| node.get(key));
    lists.chain([node]).flat_map(Node::items).flat_map(targets).collect()
}

fn warn_of_status(list: Node<'_>, reading: &mut Reading<'_>) {
    let policies = list.get("policies").into_iter().flat_map(Node::items);
    for status in policies.filter_map(|policy| policy.get("status")) {
        if status.raw_text() != "ACTIVE" {
            let message = "this policy is read, but it is not `ACTIVE` and may not be enforced";
            reading.problems.warn(status, Code::HostUnresolved, message);
        }
    }
}

fn usual_picks<'d>(root: Node<'d>, layout: Layout, reading: &mut Reading<'_>) -> Vec<Pick<'d>> {
    let (holders, inside) = layout.paths();
    let picks = select::picks(root, &format!("{holders}{inside}"), reading.problems);
    let mut with_text = foldhash::HashSet::default();
    for pick in &picks {
        with_text.insert(pick.node.span());
        with_text.extend(pick.way.iter().map(|(node, _)| node.span()));
    }
    for holder in select::picks(root, holders, reading.problems) {
        if !with_text.contains(&holder.node.span()) {
            let message = format!("this policy has no text at `{}`", &inside[1..]);
            reading.problems.error(holder.node, Code::HostInvalid, message);
        }
    }
    picks
}

pub(super) fn add(pick: &Pick<'_>, role: Role, reading: &mut Reading<'_>) {
    let node = pick.node;
    if node.kind() == Kind::Map && reading.wanted == Wanted::Schema && node.document.is_json {
        let mut text = Part::default();
        text.push_slice(&Part::whole(&node.document.source), node.span());
        reading.add(node, text, Vec::new(), Role::Any);
        return;
    }
    if matches!(node.kind(), Kind::List | Kind::Map) {
        let message = format!("`select` must pick Cedar text, but picks {}", node.describe());
        reading.problems.error(node, Code::WrongType, message);
        if node.kind() == Kind::List {
            reading.problems.help("end the path with `[*]` to pick the list's items");
        }
        return;
    }
    let mode = beside(pick, &["enforcementMode"]);
    if let Some(mode) = mode.filter(|mode| mode.raw_text() == "LOG_ONLY") {
        return reading.pass_over_log_only(mode);
    }
    // One text can be several policies through aliases, each of which is written after it.
    let holders = pick.way.iter().map(|(holder, _)| *holder);
    let owner = holders.chain([node]).max_by_key(|it| it.span().start).unwrap_or(node);
    reading.add_string(owner, node, names(pick), role);
}

pub(super) fn names(pick: &Pick<'_>) -> Vec<Name> {
    beside(pick, &["id", "name"]).map(|name| name.raw_text().into()).into_iter().collect()
}

/// A value in the text's own mapping, or further out in the list item that holds the text.
fn beside<'d>(pick: &Pick<'d>, keys: &[&str]) -> Option<Node<'d>> {
    let in_list = pick.way.iter().rposition(|(_, step)| matches!(step, Step::Index(_)));
    let outermost = in_list.map_or(pick.way.len().saturating_sub(1), |list| list + 1);
    for (mapping, step) in pick.way[outermost..].iter().rev() {
        for key in keys.iter().filter(|key| Step::Key(key) != *step) {
            if let Some(value) = mapping.get(key).filter(|it| it.kind() == Kind::Scalar) {
                return Some(value);
            }
        }
    }
    None
}
