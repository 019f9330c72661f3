//! Puts together what a host needs to make requests, from a fixture's keys and the host's own files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, Files, Part, Problems};
use precedent_base::model::OpaqueInput;
use serde_json::Value as Json;

use super::tools::definitions::{Definitions, Target, invalid};
use super::tools::gateway_schema;
use super::tools::targets::Tools;
use super::variables::Variables;
use super::{hosts, identity, json};
use crate::engine::service::target_of;
use crate::engine::{
    Declared, DeclaredKind, GatewayMode, Host, IdentitySource, PolicySet, Schema, Service,
    ToolHiveSettings,
};
use crate::official::EntityType;
use crate::syntax::notation::Notation;

/// The keys of a fixture that describe the service.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ServiceFiles {
    pub tools: Vec<(PathBuf, Target)>,
    pub identity_source: Option<IdentitySource>,
}

/// Sets `policies.service`. Returns the schema that the tools give, if all of them are known and
/// the project has no other.
pub(super) fn load(
    files: &Files,
    (named, has_schema): (&ServiceFiles, bool),
    variables: &Variables,
    policies: &mut PolicySet,
    problems: &mut Problems,
) -> Option<Arc<Schema>> {
    let (mut definitions, mut declared) =
        (Definitions::default(), policies.deployment.declared.clone());
    let errors_before = problems.errors.len();
    for (path, target) in &named.tools {
        match hosts::gateway_targets(files, path, variables, problems) {
            Some((targets, inputs)) => {
                declared.extend(targets);
                policies.host_inputs.extend(inputs);
            }
            None => {
                if let Some(source) = problems.keep(files.load(path, Category::Schema)) {
                    definitions.add_file(&source, target, problems);
                }
            }
        }
    }
    let of_kind = |kind| declared.iter().filter(move |it| it.kind == kind);
    let unlisted = add_targets(of_kind(DeclaredKind::Target), &mut definitions, files, problems);
    let has_gateway = !named.tools.is_empty() || of_kind(DeclaredKind::Target).next().is_some();
    if has_gateway && policies.host == Host::Cedar {
        policies.host = Host::AgentCore(GatewayMode::Enforce);
    }
    let is_agentcore = matches!(policies.host, Host::AgentCore(_));
    if let Some((path, _)) = named.tools.first() {
        let message = match policies.host {
            Host::AgentCore(_) if has_schema => {
                Some("`tools` gives the gateway's schema, so `schema` must be left out")
            }
            Host::AgentCore(_) | Host::ToolHive => None,
            _ => Some("`tools` is only for the hosts `agentcore` and `toolhive`"),
        };
        problems.errors.extend(
            message
                .map(|it| Diagnostic::new(Category::Fixture, Code::ToolInvalid, it).in_file(path)),
        );
    }
    let mut service = Service {
        tools: definitions.tools,
        unlisted_targets: unlisted.iter().map(|(name, _)| name.clone()).collect(),
        identity_source: named.identity_source.clone(),
        toolhive: of_kind(DeclaredKind::ToolHive)
            .next()
            .map(|it| toolhive_settings(&it.properties))
            .unwrap_or_default(),
        tool_schema: None,
    };
    if service.identity_source.is_none() {
        let mut sources = of_kind(DeclaredKind::IdentitySource);
        // With several, a test has to say which one is meant.
        if let (Some(only), None) = (sources.next(), sources.next()) {
            service.identity_source = identity::declared(&only.properties, variables);
        }
    }
    if is_agentcore && has_gateway && problems.errors.len() == errors_before {
        let read = named.tools.iter().map(|(path, _)| path.clone());
        service.tool_schema =
            problems.keep(tool_schema(&service, policies, read.collect())).flatten();
    }
    let schema = service.tool_schema.clone().filter(|_| unlisted.is_empty() && !has_schema);
    if schema.is_none() {
        note_tools(&service, &unlisted, policies);
    }
    if !has_schema {
        problems
            .warnings
            .extend(unlisted.iter().map(|(name, target)| unlisted_warning(name, target)));
    }
    policies.service = Arc::new(service);
    schema
}

/// The names of the tools that a file or a Terraform configuration defines, as far as it can be read.
pub fn tools_in(files: &Files, path: &Path) -> BTreeSet<String> {
    let (mut definitions, ignored) = (Definitions::default(), &mut Problems::new(Category::Schema));
    if let Some((targets, _)) = hosts::gateway_targets(files, path, &Variables::default(), ignored)
    {
        add_targets(targets.iter(), &mut definitions, files, ignored);
    } else if let Ok(source) = files.read(path) {
        definitions.add_file(&source, &Target::default(), ignored);
    }
    definitions.tools.into_keys().collect()
}

/// Returns the targets whose tools are not known, each with its name.
fn add_targets<'d>(
    targets: impl Iterator<Item = &'d Declared>,
    definitions: &mut Definitions,
    files: &Files,
    problems: &mut Problems,
) -> Vec<(String, &'d Declared)> {
    let named: foldhash::HashSet<String> =
        definitions.tools.keys().filter_map(|it| target_of(it)).map(str::to_owned).collect();
    let mut unlisted = Vec::new();
    for target in targets {
        let Some(name) = json::text_at(&target.properties, &["name"]) else {
            problems
                .errors
                .push(invalid(format!("the target `{}` has no name", target.id), &target.excerpt));
            continue;
        };
        let tools =
            definitions.add_target(name, (&target.properties, &target.excerpt), files, problems);
        if tools == Tools::Unlisted && !named.contains(name) {
            unlisted.push((name.to_owned(), target));
        }
    }
    unlisted
}

fn tool_schema(
    service: &Service,
    policies: &PolicySet,
    mut files: Vec<PathBuf>,
) -> Result<Option<Arc<Schema>>, Diagnostic> {
    let Some(first) = service.tools.values().next() else { return Ok(None) };
    let text = gateway_schema::text(&service.tools, policies)?;
    let placed = Part::generated(&text, first.definition.span.start);
    let mut schema =
        Schema::generated(placed.into_source(&first.definition.source, 0), Notation::Cedar)?;
    files.extend(service.tools.values().map(|tool| tool.definition.source.path.to_path_buf()));
    files.sort();
    files.dedup();
    schema.files = files;
    schema.tools =
        service.tools.iter().map(|(name, tool)| (name.clone(), tool.definition.clone())).collect();
    Ok(Some(Arc::new(schema)))
}

/// Where the tools do not give the schema, `diff` cannot work out what an edit to them does.
fn note_tools(service: &Service, unlisted: &[(String, &Declared)], policies: &mut PolicySet) {
    let mut note = |name, meaning, place| {
        policies.host_inputs.push(OpaqueInput { name, meaning, text: String::new(), place });
    };
    for (name, tool) in &service.tools {
        let meaning = format!("{:?} {:?}", tool.input, tool.hints);
        note(format!("the tool {name}"), meaning, tool.definition.place());
    }
    for (name, target) in unlisted {
        note(format!("the target {name}"), target.properties.to_string(), target.excerpt.place());
    }
}

fn unlisted_warning(name: &str, target: &Declared) -> Diagnostic {
    let (message, help) = match name.split_once("${").and_then(|(_, rest)| rest.split_once('}')) {
        Some((unknown, _)) => (
            format!("the target `{}` cannot be worked out, so the schema is inferred", target.id),
            format!("set `{unknown}` under the fixture's `variables`"),
        ),
        None => (
            format!("no file lists the tools of the target `{name}`, so the schema is inferred"),
            format!(
                "save its answer to `tools/list`, and add `tools: [{{ file: FILE, target: {name} }}]`"
            ),
        ),
    };
    Diagnostic::warning(Category::Schema, Code::HostUnresolved, message)
        .help(help)
        .at(target.excerpt.place())
}

fn toolhive_settings(settings: &Json) -> ToolHiveSettings {
    let text = |key| settings[key].as_str().filter(|text| !text.is_empty());
    let claims = settings["multi_valued_claims"].as_array().into_iter().flatten();
    ToolHiveSettings {
        group_claim: text("group_claim_name").map(str::to_owned),
        role_claim: text("role_claim_name").map(str::to_owned),
        group_type: text("group_entity_type")
            .and_then(|name| EntityType::from_normalized_str(name).ok()),
        multi_valued_claims: claims.filter_map(Json::as_str).map(str::to_owned).collect(),
    }
}
