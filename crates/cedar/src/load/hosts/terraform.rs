//! Reads the policies and the schema of a Terraform configuration. `docs/terraform.md` describes it.

mod reader;
mod resources;
mod surroundings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use precedent_base::input::{Category, Code, Diagnostic, Files, Problems, paths};

use self::reader::{Reader, schema_of, store_of};
use self::resources::{Found, Kind, Resource, declares};
use super::contents::{Contents, PolicyGroup, Reading, Wanted, no_schema};
use super::hosted::Hosted;
use super::select;
use crate::engine::{DeclaredKind, GatewayMode, Host};
use crate::load::file_kind::contains_any;
use crate::load::terraform::configuration::{Configuration, is_terraform};
use crate::load::terraform::state::{Evaluator, name_of};
use crate::load::variables::Variables;

/// What a configuration is searched for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sought {
    Policies,
    Schema,
    Targets,
}

/// The folder of the root module that a path stands for: that of a `.tf` file, or a folder whose
/// configuration declares what is sought.
pub fn module_at<'p>(files: &Files, path: &'p Path, sought: Sought) -> Option<&'p Path> {
    if is_terraform(path) {
        return Some(paths::folder_of(path));
    }
    let listed = files.is_folder(path).then(|| files.below(path, |_| false).ok())??;
    if !listed.iter().any(|file| is_terraform(file)) {
        return None;
    }
    let Ok(configuration) = Configuration::load(files, path) else {
        // Reading it reports the fault, which matters if the configuration may hold policies.
        return listed
            .iter()
            .any(|file| is_terraform(file) && mentions_cedar(files, file))
            .then_some(path);
    };
    let test: fn(Kind) -> bool = match sought {
        Sought::Policies => Kind::is_policy,
        Sought::Schema => |kind| kind == Kind::Schema || kind == Kind::Store,
        Sought::Targets => |kind| kind == Kind::Target,
    };
    let variables = Variables::default();
    declares(&Evaluator::new(files, &configuration, &variables), path, test).then_some(path)
}

/// Whether a `.tf` file names a resource of one of the services that run Cedar.
pub fn mentions_cedar(files: &Files, file: &Path) -> bool {
    let words = ["_verifiedpermissions_", "_bedrockagentcore_policy", "_bedrockagentcore_gateway"];
    files.read(file).is_ok_and(|source| contains_any(&source.text, &words))
}

/// Whether a file is Terraform's, and names a type of resource that holds a policy or a schema.
pub fn names_policies(files: &Files, file: &Path) -> bool {
    let is_named = |word: &str| {
        let kind = Kind::of(word);
        kind.is_some_and(|kind| kind.is_policy() || kind == Kind::Schema)
    };
    is_terraform(file)
        && files.read(file).is_ok_and(|source| {
            source.text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').any(is_named)
        })
}

/// The folders of the local modules that a configuration calls, directly or not.
pub fn called_folders(files: &Files, root: &Path) -> Vec<PathBuf> {
    let modules = Configuration::load(files, root).map(|it| it.modules).unwrap_or_default();
    modules.into_keys().filter(|folder| folder != root).collect()
}

/// The policy stores of a configuration.
pub fn groups(files: &Files, folder: &Path) -> Result<Vec<PolicyGroup>, Diagnostic> {
    let (configuration, variables) = (Configuration::load(files, folder)?, Variables::default());
    let mut evaluator = Evaluator::new(files, &configuration, &variables);
    let found = Found::new(&mut evaluator);
    let mut groups = stores(&found, &mut evaluator).0;
    let has_unread_policies = !found.left_out.is_empty()
        || found.failed.iter().any(|(kind, ..)| kind.is_none_or(Kind::is_policy));
    if has_unread_policies && groups.iter().all(|group| !group.has_policies) {
        groups.truncate(1);
        let has_schema = groups.pop().is_some_and(|group| group.has_schema);
        groups.push(PolicyGroup { has_policies: true, has_schema, ..PolicyGroup::default() });
    }
    if let [only] = &mut groups[..] {
        only.select = None;
    }
    Ok(groups)
}

/// The stores that have policies or a schema, and the store of each resource.
fn stores<'c>(
    found: &Found<'c>,
    evaluator: &mut Evaluator<'c>,
) -> (Vec<PolicyGroup>, Vec<Option<String>>) {
    let (mut groups, mut of_each) = (BTreeMap::new(), Vec::new());
    for resource in &found.resources {
        let store = store_of(resource, found, evaluator);
        let has_schema = !matches!(schema_of(resource, evaluator), Ok(None));
        if let Some(name) = store.as_ref().filter(|_| has_schema || resource.kind.is_policy()) {
            let select = format!("$[{}]", select::quoted(name));
            let group = groups.entry(name.clone()).or_insert(PolicyGroup::new(name, select));
            group.has_policies |= resource.kind.is_policy();
            group.has_schema |= has_schema;
        }
        of_each.push(store);
    }
    (groups.into_values().collect(), of_each)
}

pub(in crate::load) fn read(
    files: &Files,
    (folder, select): (&Path, Option<&str>),
    wanted: Wanted,
    variables: &Variables,
    problems: &mut Problems,
) -> Option<Contents> {
    let configuration = problems.keep(Configuration::load(files, folder))?;
    let mut evaluator = Evaluator::new(files, &configuration, variables);
    let found = Found::new(&mut evaluator);
    let (groups, of_each) = stores(&found, &mut evaluator);
    let store =
        problems.keep(choose(groups, select, wanted).map_err(|error| error.in_file(folder)))?;
    let chosen =
        found.resources.iter().zip(of_each).filter(|(_, own)| own.is_some() && *own == store);
    let chosen: Vec<&Resource<'_>> = chosen.map(|(resource, _)| resource).collect();
    let errors_before = problems.errors.len();
    let mut reader = Reader::new(evaluator, &found, Reading::new(wanted, variables, problems));
    match wanted {
        Wanted::Policies => read_policies(&mut reader, &chosen, store.as_deref()),
        Wanted::Schema => read_schema(&mut reader, &chosen),
    }
    let Reading { problems, contents, .. } = reader.reading;
    if wanted == Wanted::Schema
        && contents.texts.is_empty()
        && problems.errors.len() == errors_before
    {
        problems.errors.push(no_schema(folder));
    }
    Some(contents)
}

/// What a configuration says of its gateways' targets, whatever policies it has.
pub(super) fn targets(
    files: &Files,
    folder: &Path,
    variables: &Variables,
) -> Result<Hosted, Diagnostic> {
    let configuration = Configuration::load(files, folder)?;
    let mut evaluator = Evaluator::new(files, &configuration, variables);
    let (found, problems) = (Found::new(&mut evaluator), &mut Problems::new(Category::Policies));
    let reading = Reading::new(Wanted::Policies, variables, problems);
    let mut reader = Reader::new(evaluator, &found, reading);
    reader.read_gateways(None);
    reader.note_choices();
    Ok(reader.reading.contents.hosted)
}

fn choose(
    mut groups: Vec<PolicyGroup>,
    select: Option<&str>,
    wanted: Wanted,
) -> Result<Option<String>, Diagnostic> {
    groups.retain(|group| group.holds(wanted));
    let mut picked =
        groups.iter().filter(|group| select.is_none() || group.select.as_deref() == select);
    let (code, message) = match (picked.next(), picked.next(), select) {
        (None, _, None) => return Ok(None),
        (Some(only), None, _) => return Ok(Some(only.name.clone())),
        (None, _, Some(select)) => (Code::SelectEmpty, format!("`{select}` picks no policy store")),
        (Some(_), Some(_), _) => (
            Code::HostInvalid,
            format!("there are {} separate policy stores, and a project is only one", groups.len()),
        ),
    };
    let choices: Vec<&str> = groups.iter().filter_map(|group| group.select.as_deref()).collect();
    let help = format!("pick one with `{{ file: FOLDER, select: … }}`: `{}`", choices.join("`, `"));
    Err(Diagnostic::new(wanted.category(), code, message).help(help))
}

fn read_schema<'c>(reader: &mut Reader<'_, 'c>, chosen: &[&Resource<'c>]) {
    let found = reader.found;
    for (_, declaration, failure) in
        found.failed.iter().filter(|(kind, ..)| *kind == Some(Kind::Schema))
    {
        reader.report(failure, "the schema", &declaration.excerpt());
    }
    for resource in chosen {
        if let Err(failure) = reader.read_schema(resource) {
            reader.report(&failure, "the schema", &resource.excerpt());
        }
    }
}

fn read_policies<'c>(reader: &mut Reader<'_, 'c>, chosen: &[&Resource<'c>], store: Option<&str>) {
    let found = reader.found;
    for (kind, declaration, failure) in &found.failed {
        let (name, at) = (name_of(*declaration), declaration.excerpt());
        match kind {
            Some(Kind::Target) => {}
            Some(kind) if !kind.is_policy() => {
                reader.note_block(format!("{name}, which is not worked out"), &at)
            }
            _ => reader.report(failure, &format!("the instances of `{name}`"), &at),
        }
    }
    for declaration in &found.left_out {
        let message = format!(
            "`{}` is left out, because it has no instance with these variables",
            name_of(*declaration)
        );
        reader.warn(Code::PolicyPassedOver, message, &declaration.excerpt());
        reader.reading.contents.hosted.deployment.has_other_policies = true;
    }
    for resource in chosen {
        if !resource.kind.is_policy() {
            reader.read_attached(resource);
            continue;
        }
        match reader.read_policy(resource) {
            Ok(inputs) => reader.note_variables_of(resource, inputs),
            Err(failure) => reader.report(
                &failure,
                &format!("`{}`", resource.id(&reader.evaluator)),
                &resource.excerpt(),
            ),
        }
        let is_agentcore = resource.kind == Kind::AgentCorePolicy;
        if is_agentcore {
            let arguments = resource.arguments(&["name", "validation_mode"], &mut reader.evaluator);
            reader.declare(DeclaredKind::AgentCorePolicy, resource, &arguments);
        }
        let host = if is_agentcore {
            Host::AgentCore(GatewayMode::Enforce)
        } else {
            Host::VerifiedPermissions
        };
        reader.reading.contents.hosted.host = Some(host);
    }
    if reader.reading.contents.hosted.host != Some(Host::VerifiedPermissions) {
        reader.read_gateways(store);
    }
    reader.finish();
}
