//! Finds the tool definitions of the projects that guard a gateway.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use precedent_base::input::{Files, paths};
use precedent_cedar::engine::service::{fixed_type, target_of};
use precedent_cedar::engine::{GatewayMode, Host, TARGET_SEPARATOR};
use precedent_cedar::load::calls::agentcore::{ACTION_TYPE, GATEWAY, RESERVED_ACTIONS};
use precedent_cedar::load::file_kind::{Guess, contains_any};
use precedent_cedar::load::hosts::terraform::Sought;
use precedent_cedar::load::names::id_of;
use precedent_cedar::load::service::tools_in;
use precedent_cedar::load::tools::definitions::Target;
use rayon::prelude::*;

use super::plan::Plan;
use super::terraform;

/// A file or a Terraform configuration that defines tools.
struct ToolFile {
    path: PathBuf,
    names: BTreeSet<String>,
    /// A bare list, which is how Lambda targets take their tools.
    is_bare_list: bool,
}

pub(super) fn attach(files: &Files, listed: &[PathBuf], plans: &mut [Plan]) {
    let mut found = None;
    for plan in plans {
        let policies = || plan.policies.iter().map(|file| &file.policies);
        let host = policies().map(|it| it.host).find(|host| *host != Host::Cedar);
        let named: Vec<_> = policies().flat_map(|it| it.named_entities()).collect();
        let of_type = |name| named.iter().filter(move |uid| *uid.entity_type() == fixed_type(name));
        let scopes = policies().flat_map(|it| &it.all).flat_map(|policy| policy.scope.iter());
        let names_gateway = of_type(ACTION_TYPE).chain(of_type(GATEWAY)).next().is_some()
            || scopes.into_iter().any(|it| it.entity_type == Some(fixed_type(GATEWAY)));
        let is_for_toolhive = |path| {
            files.read(path).is_ok_and(|it| it.text.contains("apiVersion: toolhive.stacklok.dev/"))
        };
        let guessed = match host {
            None if names_gateway => Some(Host::AgentCore(GatewayMode::Enforce)),
            None if plan.policy_paths().all(is_for_toolhive) => Some(Host::ToolHive),
            _ => None,
        };
        let wanted: BTreeSet<&str> = match host.or(guessed) {
            Some(Host::ToolHive) => of_type("Tool").map(id_of).collect(),
            Some(Host::AgentCore(_)) => {
                let listed = Vec::from_iter(policies().flat_map(|it| it.service.tools.keys()));
                let is_known = |id: &&str| {
                    RESERVED_ACTIONS.contains(id) || listed.iter().any(|it| is_or_is_in(it, id))
                };
                of_type(ACTION_TYPE).map(id_of).filter(|id| !is_known(id)).collect()
            }
            _ => continue,
        };
        let mut tools = Vec::new();
        if plan.schema.is_none() && !wanted.is_empty() {
            let found = found.get_or_insert_with(|| tool_files(files, listed));
            tools = choose(plan, &wanted, found).unwrap_or_default();
        }
        (plan.tools, plan.host) = (tools, guessed);
    }
}

/// `name` is that of a tool or of a target.
fn is_or_is_in(tool: &str, name: &str) -> bool {
    tool == name || target_of(tool) == Some(name)
}

fn tool_files(files: &Files, listed: &[PathBuf]) -> Vec<ToolFile> {
    let read = |path: &Path, is_bare_list| {
        let names = tools_in(files, path);
        (!names.is_empty()).then(|| ToolFile { path: path.to_owned(), names, is_bare_list })
    };
    let read_data = |path: &PathBuf| {
        let text = &files.read(path).ok()?.text;
        let is_other_format =
            contains_any(text, &["operationId", "::GatewayTarget", "agentCoreGateways"]);
        if !Guess::Tools.fits(text) && !is_other_format {
            return None;
        }
        read(path, text.trim_start().starts_with(['[', '-']) && !is_other_format)
    };
    let data = listed.par_iter().filter(|path| paths::is_json(path) || paths::is_yaml(path));
    let mut found: Vec<ToolFile> = data.filter_map(read_data).collect();
    for root in terraform::roots(files, listed, Sought::Targets) {
        found.extend(read(root, false));
    }
    found
}

/// The nearest file for each tool. `None` if one has no file, since a schema needs them all.
fn choose(
    plan: &Plan,
    wanted: &BTreeSet<&str>,
    found: &[ToolFile],
) -> Option<Vec<(PathBuf, Target)>> {
    let (mut chosen, mut covered) = (Vec::new(), BTreeSet::new());
    for &name in wanted {
        if covered.iter().any(|tool: &String| is_or_is_in(tool, name)) {
            continue;
        }
        let has_it = |file: &ToolFile| file.names.iter().any(|tool| is_or_is_in(tool, name));
        let (target, own) = name.split_once(TARGET_SEPARATOR).unwrap_or(("", name));
        let defining = found.iter().filter(|file| has_it(file) || file.names.contains(own));
        let file = defining
            .max_by_key(|file| (has_it(file), plan.nearness(&file.path), Reverse(&file.path)))?;
        if has_it(file) {
            covered.extend(file.names.iter().cloned());
            chosen.push((file.path.clone(), Target::default()));
        } else {
            covered.extend(file.names.iter().map(|own| format!("{target}{TARGET_SEPARATOR}{own}")));
            let target = Target { name: Some(target.to_owned()), is_lambda: file.is_bare_list };
            chosen.push((file.path.clone(), target));
        }
    }
    Some(chosen)
}
