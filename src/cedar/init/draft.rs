//! Writes the text of one project's fixture.

use std::path::{Path, PathBuf};

use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files};
use precedent_cedar::engine::project::{Project, SchemaChecks};
use precedent_cedar::engine::schema::Schema;
use precedent_cedar::engine::scope::ACTION;
use precedent_cedar::formats::write::{Writer, expectation, test_list};

use super::carry::{self, Requests};
use super::cover::{self, MOST_POLICIES, MOST_STUDIED, Test};
use super::folders;
use super::guide;
use super::header::{Entry, Header};
use super::ids::Ids;
use super::notes::{Notes, describe};
use super::plan::Plan;

/// Entity files that are tried one by one, where they cannot all be used together.
const MOST_ENTITY_FILES: usize = 20;

/// A fixture that is not yet saved.
#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) text: String,
    /// What was found and guessed, for the user to check.
    pub(crate) notes: Vec<String>,
    /// What is wrong with the policies.
    pub(crate) findings: Vec<Diagnostic>,
}

pub(crate) fn draft(files: &Files, plan: &Plan, target: &Path) -> Result<Draft, ErrorList> {
    let mut header = plan.header(target);
    let mut findings = Vec::new();
    if let Some(schema) = &plan.schema {
        findings = header.load(files)?.policies.validation_errors(&schema.schema);
        if findings.is_empty() {
            header.schema = schema.entries.clone();
            header.variables.extend(schema.variables.clone());
        } else {
            header.failing_schema = schema.entries.clone();
        }
    }
    folders::prefer(files, &mut header);
    let Data { header, project, requests, unused, misfit } = choose_data(files, plan, header)?;
    findings.extend(header.warnings(files));
    let mut notes = Notes::default();
    note_header(&header, misfit.as_deref(), &mut notes);
    for (path, why) in &unused {
        notes.add(format!("entities not used: {} ({why})", header.name(path)));
    }

    let writer =
        Writer::new(&project.policies, project.schema.as_deref(), project.checks, &project.store);
    let mut ids = Ids::default();
    let carried = carry::convert(requests, &project, &writer, &mut ids, &mut notes);
    let schema = plan.schema.as_ref().map(|file| &*file.schema);
    let added = cover::cover(&project, schema, &carried.clean, &mut ids);
    let mut entries = carried.entries;
    for test in &added {
        let expect = expectation(&test.decision);
        entries.push(writer.test(&test.id, test.description.as_deref(), &test.request, &expect));
    }
    if entries.iter().all(|entry| entry.starts_with('#')) {
        let message = "no request was found on which the policies can be evaluated";
        let error = Diagnostic::new(Category::Policies, Code::NoTests, message);
        return Err(ErrorList::new(error.in_file(plan.main_file()), findings));
    }
    if !added.is_empty() {
        notes.add(format!("tests: {} made up, with today's decisions", added.len()));
    }
    note_gaps(
        &project,
        schema,
        &carried.clean.iter().chain(&added).collect::<Vec<_>>(),
        &mut notes,
    );

    let text = format!("{}\n{}", header.text(), test_list(entries.into_iter()));
    Ok(Draft { text, notes: notes.0, findings })
}

/// The entities and requests of a project, under one choice of `schemaChecks`.
#[derive(Debug)]
struct Data {
    header: Header,
    project: Project,
    requests: Requests,
    /// Entity files, each with the reason.
    unused: Vec<(PathBuf, String)>,
    /// Why the data is not held to the schema.
    misfit: Option<String>,
}

/// Holds the data to the schema, unless more of it can be used without.
fn choose_data(files: &Files, plan: &Plan, header: Header) -> Result<Data, ErrorList> {
    let strict = load_data(files, plan, header.clone());
    let misfit = match &strict {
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
    if misfit.is_none() {
        return strict;
    }
    let loose = load_data(files, plan, Header { checks: SchemaChecks::Policies, ..header });
    let worth = |data: &Data| {
        let has_main_file = data.header.entities.first() == plan.entities.first();
        (data.requests.count_as_expected(&data.project), data.requests.read.len(), has_main_file)
    };
    match (strict, loose) {
        (Ok(strict), Ok(loose)) if worth(&strict) >= worth(&loose) => Ok(strict),
        (_, Ok(loose)) => Ok(Data { misfit, ..loose }),
        (strict, Err(_)) => strict,
    }
}

fn load_data(files: &Files, plan: &Plan, mut header: Header) -> Result<Data, ErrorList> {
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
        header.actions = guide::missing_groups(&file.schema, &project);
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
    Ok(Data { header, project, requests, unused, misfit: None })
}

fn note_header(header: &Header, misfit: Option<&str>, notes: &mut Notes) {
    let names = |all: &[PathBuf]| all.iter().map(|path| header.name(path)).collect::<Vec<_>>();
    let entries = |all: &[Entry]| {
        let mut names: Vec<String> = all.iter().map(|it| header.name(&it.path)).collect();
        names.dedup();
        names
    };
    notes.list("policies", &entries(&header.policies));
    notes.list("excluded", &names(&header.exclude));
    let values: Vec<String> =
        header.variables.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    notes.list("variables, guessed so that the files can be read", &values);
    notes.list("schema", &entries(&header.schema));
    notes
        .list("schema, as a comment until the policies validate", &entries(&header.failing_schema));
    if let Some(why) = misfit {
        notes.add(format!(
            "schemaChecks: policies, because the data does not fit the schema ({why})"
        ));
    }
    notes.list("links", &names(header.links.as_slice()));
    notes.list("entities", &names(&header.entities));
    if !header.actions.is_empty() {
        notes.add("the schema's action groups are copied under `entities`");
    }
}

/// Names what the tests do not reach.
fn note_gaps(project: &Project, schema: Option<&Schema>, tests: &[&Test], notes: &mut Notes) {
    let deciding: foldhash::HashSet<_> = tests.iter().flat_map(|it| &it.decision.reasons).collect();
    let (mut idle, mut unlinked) = (Vec::new(), Vec::new());
    for statement in &project.policies.statements {
        let policies = project.policies.of(statement);
        if policies.is_empty() {
            unlinked.push(statement.id.to_string());
        } else if !policies.iter().any(|policy| deciding.contains(&policy.id)) {
            idle.push(statement.id.to_string());
        }
    }
    notes.list("no request was found that these policies decide", &idle);
    notes.list("templates with no link, and so no test", &unlinked);
    let mut actions = cover::actions(project, schema);
    for test in tests {
        actions.remove(&*test.request.scope[ACTION]);
    }
    notes
        .list("actions with no test", &actions.iter().map(ToString::to_string).collect::<Vec<_>>());
    if project.policies.statements.len() > MOST_STUDIED {
        notes.add(format!(
            "at most {MOST_POLICIES} policies get a test, and the first {MOST_STUDIED} a near \
             miss; `precedent mutate --suggest` adds more"
        ));
    }
}
