//! Loads the files of a plan as one project, leaving out the data that does not fit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{Diagnostic, ErrorList, Files, Source, paths};
use precedent_base::model::Suite;
use precedent_cedar::engine::{EntityData, Project, Schema, SchemaChecks};
use precedent_cedar::official::EntityUID;

use super::carry::Requests;
use super::folders;
use super::header::{Entry, Header};
use super::notes::describe;
use super::plan::Plan;

/// Entity files that are tried one by one, where they cannot all be used together.
const MOST_ENTITY_FILES: usize = 20;

/// A project, and the keys of the fixture that would describe it.
#[derive(Debug)]
pub(crate) struct Assembled {
    pub(super) header: Header,
    pub(super) project: Project,
    pub(super) requests: Requests,
    /// Entity files, each with the reason.
    pub(super) unused: Vec<(PathBuf, String)>,
    /// The schema violation because of which the data is not validated.
    pub(super) violation: Option<String>,
    /// Why the policies do not validate. The project then has no schema.
    pub(crate) invalid: Vec<Diagnostic>,
}

/// `target` is where the fixture would be saved.
pub(crate) fn assemble(files: &Files, plan: &Plan, target: &Path) -> Result<Assembled, ErrorList> {
    let mut header = plan.header(target);
    let mut invalid = Vec::new();
    if let Some(schema) = &plan.schema {
        invalid = header.load(files)?.policies.validation_errors(&schema.schema);
        if invalid.is_empty() {
            header.schema = schema.entries.clone();
            header.variables.extend(schema.variables.clone());
        } else {
            header.failing_schema = schema.entries.clone();
        }
    }
    header.tools.clone_from(&plan.tools);
    if !header.tools.is_empty()
        && let Err(errors) = header.load(files)
    {
        (invalid, header.has_failing_tools) = (errors.to_vec(), true);
    }
    folders::prefer(files, &mut header);
    Ok(Assembled { invalid, ..choose_data(files, plan, header)? })
}

impl Assembled {
    /// What every command will say of the user's files.
    pub(crate) fn warnings(&self, files: &Files) -> Vec<Diagnostic> {
        self.header.warnings(files)
    }

    pub(crate) fn header_text(&self) -> String {
        self.header.text()
    }

    /// The project without tests. Messages about all of it name `path`.
    pub(crate) fn suite(&self, path: &Path) -> Suite<Project> {
        let source = Arc::new(Source::new(path, String::new()));
        Suite::new(&source, Arc::new(self.project.clone()), Vec::new())
    }

    /// As in "policies, with app.cedarschema and entities.json".
    pub(crate) fn description(&self) -> String {
        const MOST_NAMED: usize = 3;
        let named = |mut names: Vec<String>| {
            names.dedup();
            if names.len() > MOST_NAMED + 1 {
                let others = names.split_off(MOST_NAMED).len();
                names.push(format!("{others} more"));
            }
            names.join(", ")
        };
        let entry = |entry: &Entry| match &entry.select {
            Some(select) => format!("{} ({select})", paths::short(&entry.path)),
            None => paths::short(&entry.path),
        };
        let header = &self.header;
        let tools = header.tools.iter().map(|(path, _)| paths::short(path));
        let mut schema = named(
            header.schema.iter().chain(&header.failing_schema).map(entry).chain(tools).collect(),
        );
        if schema.is_empty() && self.project.schema.is_some() {
            schema = "its gateway's tools".to_owned();
        }
        let mut text = named(header.policies.iter().map(entry).collect());
        text +=
            &if schema.is_empty() { ", with no schema".into() } else { format!(", with {schema}") };
        let data: Vec<String> =
            header.links.iter().chain(&header.entities).map(|it| paths::short(it)).collect();
        if !data.is_empty() {
            text += &format!(" and {}", named(data));
        }
        text
    }
}

/// Validates the data against the schema, unless more of the data can be used without doing so.
fn choose_data(files: &Files, plan: &Plan, header: Header) -> Result<Assembled, ErrorList> {
    let strict = load_data(files, plan, header.clone());
    let violation = match &strict {
        _ if header.schema.is_empty() => None,
        Ok(data) => match (data.unused.first(), data.requests.unread.first()) {
            (Some((path, why)), _) if Some(path) == plan.entities.first() => {
                Some(format!("{}, {why}", header.name(path)))
            }
            (_, Some((_, why))) => Some(describe(why, &header.target)),
            _ => None,
        },
        Err(errors) => Some(describe(errors.first(), &header.target)),
    };
    if violation.is_none() {
        return strict;
    }
    let loose = load_data(files, plan, Header { checks: SchemaChecks::Policies, ..header });
    let score = |data: &Assembled| {
        let has_main_file = data.header.entities.first() == plan.entities.first();
        (data.requests.count_as_expected(&data.project), data.requests.read.len(), has_main_file)
    };
    match (strict, loose) {
        (Ok(strict), Ok(loose)) if score(&strict) >= score(&loose) => Ok(strict),
        (_, Ok(loose)) => Ok(Assembled { violation, ..loose }),
        (strict, Err(_)) => strict,
    }
}

fn load_data(files: &Files, plan: &Plan, mut header: Header) -> Result<Assembled, ErrorList> {
    let mut unused = Vec::new();
    header.entities.clone_from(&plan.entities);
    let mut project = match header.load(files) {
        Ok(project) => project,
        Err(errors) if plan.needs_entities => return Err(errors),
        Err(_) => {
            header.entities.clear();
            for (index, path) in plan.entities.iter().enumerate() {
                if index >= MOST_ENTITY_FILES {
                    unused.push((path.clone(), "there are too many files to try".to_owned()));
                    continue;
                }
                header.entities.push(path.clone());
                if let Err(errors) = header.load(files) {
                    header.entities.pop();
                    unused.push((path.clone(), describe(errors.first(), path)));
                }
            }
            header.load(files)?
        }
    };
    if let Some(file) = &plan.schema {
        header.actions = missing_groups(&file.schema, &project);
        if !header.actions.is_empty() {
            project = header.load(files)?;
        }
    }
    let requests = Requests::read(files, &plan.requests, &project);
    if requests.lack_entities_of(&project) && !plan.needs_entities {
        // Requests that were read against the entities keep them, as their own.
        header.entities.clear();
        header.actions.clear();
        project = header.load(files)?;
    }
    Ok(Assembled { header, project, requests, unused, violation: None, invalid: Vec::new() })
}

/// The actions that are in a group or are one, each with its parents. Empty if the project has
/// them already, from the schema or from its entities.
fn missing_groups(schema: &Schema, project: &Project) -> Vec<(EntityUID, Vec<EntityUID>)> {
    if project.store.all.iter().any(|entity| entity.uid().is_action()) {
        return Vec::new();
    }
    let mut actions = Vec::new();
    for action in &schema.actions {
        let parents = EntityData::of(action).parents;
        let is_group = || schema.actions.iter().any(|other| other.is_child_of(action.uid()));
        if !parents.is_empty() || is_group() {
            actions.push((action.uid().clone(), parents));
        }
    }
    actions
}
