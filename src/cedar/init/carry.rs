//! Turns the requests that a project already has into tests.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{Category, Diagnostic, Files, Problems, paths, yaml_text};
use precedent_base::model::{
    Case, Check, Errors, Expectation, FileInfo, Language, Mismatch, Name, Outcome, Policies,
    Reasons,
};
use precedent_cedar::engine::{Project, Request};
use precedent_cedar::formats::write::{self, Writer};
use precedent_cedar::formats::{integration, run_tests};
use precedent_cedar::load::names::id_of;

use super::cover::Test;
use super::ids::{Ids, slug};
use super::nearness::{stem, words};
use super::notes::{Notes, describe};
use super::request_file::{RequestFile, RequestForm, request_parts};

/// A request that the user wrote.
#[derive(Debug)]
pub(super) struct Carried {
    name: String,
    description: Option<String>,
    pub(super) request: Request,
    /// The expectation that its file states, or that its `ALLOW` or `DENY` folder implies.
    expect: Option<Expectation>,
    /// What its file's name suggests.
    hint: Option<Outcome>,
}

/// The requests of a project, read under one choice of entities and checks.
#[derive(Debug, Default)]
pub(super) struct Requests {
    pub(super) read: Vec<Carried>,
    pub(super) unread: Vec<(PathBuf, Diagnostic)>,
}

impl Requests {
    pub(super) fn read(files: &Files, listed: &[Arc<RequestFile>], project: &Project) -> Self {
        let mut requests = Self::default();
        for file in listed {
            match file.form {
                RequestForm::Requests => requests.read_requests(file, project),
                RequestForm::TestList => {
                    let schema = project.data_schema();
                    let (_, tests) =
                        run_tests::read(files, &file.documents[0], schema, &mut Vec::new());
                    for (case, check) in tests {
                        requests.add_test(file, case, check);
                    }
                }
                RequestForm::IntegrationTest => requests.read_integration_test(files, file),
            }
        }
        requests
    }

    fn read_requests(&mut self, file: &RequestFile, project: &Project) {
        let (path, schema) = (file.path(), project.data_schema());
        let all: Vec<_> = file.documents.iter().flat_map(request_parts).collect();
        let has_several = all.len() > 1;
        for parts in all {
            let mut problems = Problems::new(Category::Fixture);
            let carried = problems.keep(parts).and_then(|parts| {
                let store = parts.store(&project.store, schema, &mut problems)?;
                let request = parts.request(store, schema, &mut problems)?;
                let description = parts.node.get("description").and_then(|node| node.text());
                let mut name = stem(path);
                if has_several {
                    for uid in &request.scope {
                        name = format!("{name}-{}", slug(id_of(uid)));
                    }
                }
                Some(Carried {
                    name,
                    description: description.map(str::to_owned),
                    request,
                    expect: parts.decision.or(file.outcome).map(Expectation::of),
                    hint: outcome_by_name(path),
                })
            });
            match problems.finish(carried) {
                Ok(carried) => self.read.push(carried),
                Err(errors) => self.unread.push((path.into(), errors.first().clone())),
            }
        }
    }

    fn read_integration_test(&mut self, files: &Files, file: &RequestFile) {
        let path = file.path();
        let mut info = FileInfo::new(path, Language::Cedar);
        let suite = match integration::load(files, &file.documents[0], None, &mut info) {
            Ok(suite) => suite,
            Err(errors) => return self.unread.push((path.into(), errors.first().clone())),
        };
        for (index, case) in suite.cases.iter().enumerate() {
            if let Check::Broken(why) = &suite.checks[index] {
                self.unread.push((path.into(), why.clone()));
            }
            let Some(request) = suite.request(index) else { continue };
            // Policies go by other ids in that format.
            let errors = Errors::Counted(case.expect.errors.count());
            self.read.push(Carried {
                name: stem(path),
                description: case.description.clone(),
                request: request.clone(),
                expect: Some(Expectation { errors, ..Expectation::of(case.expect.outcome) }),
                hint: None,
            });
        }
    }

    fn add_test(&mut self, file: &RequestFile, case: Case, check: Check<Project>) {
        match check {
            Check::Request(request) => self.read.push(Carried {
                name: case.id,
                description: None,
                request,
                expect: Some(case.expect),
                hint: None,
            }),
            Check::Broken(why) => self.unread.push((file.path().into(), why)),
            Check::Unvalidated(_) | Check::Rejected(..) | Check::Claim(_) => {}
        }
    }

    /// How many requests get the outcome that their files expect, or have no expectation.
    pub(super) fn count_as_expected(&self, project: &Project) -> usize {
        let holds = |it: &&Carried| {
            let outcome = project.decide(&it.request).outcome;
            it.expect.as_ref().is_none_or(|expect| expect.outcome == outcome)
        };
        self.read.iter().filter(holds).count()
    }

    /// Whether a request brings a store of its own, into which the project's entities would leak.
    pub(super) fn lack_entities_of(&self, project: &Project) -> bool {
        let lacks_one = |it: &Carried| {
            let store = &it.request.store;
            !Arc::ptr_eq(&store.base, &project.store)
                && project.store.all.iter().any(|entity| store.get(entity.uid()).is_none())
        };
        !project.store.files.is_empty() && self.read.iter().any(lacks_one)
    }
}

fn outcome_by_name(path: &Path) -> Option<Outcome> {
    let words = words(path);
    let has = |any: [&str; 2]| any.iter().any(|word| words.contains(*word));
    match (has(["allow", "allowed"]), has(["deny", "denied"])) {
        (true, false) => Some(Outcome::Allow),
        (false, true) => Some(Outcome::Deny),
        _ => None,
    }
}

/// The user's requests as entries of `tests`.
#[derive(Debug, Default)]
pub(super) struct Converted {
    pub(super) entries: Vec<String>,
    /// Those in which nothing fails to evaluate.
    pub(super) clean: Vec<Test>,
    failing: Vec<String>,
    erroring: Vec<String>,
    misnamed: Vec<String>,
    inexpressible: Vec<String>,
}

pub(super) fn convert(
    requests: Requests,
    project: &Project,
    writer: &Writer<'_>,
    ids: &mut Ids,
    notes: &mut Notes,
) -> Converted {
    let mut converted = Converted::default();
    for carried in requests.read {
        converted.add(carried, project, writer, ids);
    }
    let count = converted.entries.len() - converted.erroring.len();
    if count > 0 {
        notes.add(format!("tests: {count} carried over, with today's `reasons`"));
    }
    notes.list("these fail, since the policies do not decide as they expect", &converted.failing);
    notes.list("these get a different decision than their file names suggest", &converted.misnamed);
    notes.list("kept as comments, because a policy fails to evaluate", &converted.erroring);
    let heading =
        "left out, because they fail on a count of errors or a policy that does not exist";
    notes.list(heading, &converted.inexpressible);
    for (path, why) in &requests.unread {
        let (name, why) = (paths::short(path), describe(why, path));
        notes.add(format!("left out a request in {name} ({why})"));
    }
    converted
}

impl Converted {
    fn add(&mut self, carried: Carried, project: &Project, writer: &Writer<'_>, ids: &mut Ids) {
        let Carried { name, description, request, expect, hint } = carried;
        let answer = Ok(project.decide(&request));
        let Ok(decision) = &answer else { return };
        let is_stated = expect.is_some();
        let expect = expect.unwrap_or(Expectation::of(decision.outcome));
        let mut name = if name.trim().is_empty() { "test".to_owned() } else { name };
        if ids.is_taken(&name) {
            name = format!("{name}-{}", expect.outcome.name());
        }
        let id = ids.unique(&name);
        let entry = |expect: &str| writer.test(&id, description.as_deref(), &request, expect);
        let counts_errors = matches!(expect.errors, Errors::Counted(_));
        match expect.mismatch(&answer) {
            None => self.entries.push(entry(&write::expectation(decision))),
            Some(Mismatch::Errors) if !counts_errors => {
                let lines = entry(&write::expectation(decision));
                self.entries.push(format!("# {}", lines.replace('\n', "\n# ")));
                self.erroring.push(id.clone());
            }
            Some(_) => {
                let kept = expressible(&expect, project);
                if kept.mismatch(&answer).is_none() {
                    return self.inexpressible.push(id);
                }
                self.entries.push(entry(&expectation_text(&kept)));
                self.failing.push(id.clone());
            }
        }
        if !is_stated && hint.is_some_and(|hint| hint != decision.outcome) {
            self.misnamed.push(id.clone());
        }
        if let Ok(decision) = answer
            && decision.errors.count() == 0
        {
            self.clean.push(Test { id, description, request, decision });
        }
    }
}

/// As much of an expectation as a fixture can say.
fn expressible(expect: &Expectation, project: &Project) -> Expectation {
    let exists = |id: &&Name| project.policies.all.iter().any(|policy| policy.id == **id);
    let reasons = expect.reasons.names().unwrap_or_default().iter().filter(exists).cloned();
    Expectation {
        reasons: Reasons::Including(reasons.collect()),
        ..Expectation::of(expect.outcome)
    }
}

fn expectation_text(expect: &Expectation) -> String {
    let mut fields = vec![("outcome", expect.outcome.name().to_owned())];
    if let Some(ids @ [_, ..]) = expect.reasons.names() {
        fields
            .push(("reasonsInclude", yaml_text::list(ids.iter().map(|id| yaml_text::scalar(id)))));
    }
    yaml_text::mapping(fields)
}
