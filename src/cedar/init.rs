//! Writes a first fixture for the Cedar project in a folder, from whatever it holds.

mod starter;
mod survey;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::engine::policies::PolicySet;
use super::engine::project::SchemaChecks;
use super::engine::request::Request;
use super::engine::schema::Schema;
use super::engine::store::{PatchedStore, Store};
use super::formats::run_tests;
use super::formats::write::{self, Writer};
use super::load::policy_files::{self, Naming};
use super::load::{entities, requests};
use super::syntax::notation::Notation;
use crate::input::{
    Category, Code, Diagnostic, Document, ErrorList, Files, Problems, paths, yaml_text,
};
use crate::model::{Check, Expectation, Mismatch, Name, Reasons};
use survey::Survey;

pub(crate) struct Draft {
    pub(crate) text: String,
    /// What was found and guessed, for the user to check.
    pub(crate) notes: Vec<String>,
}

/// Nothing if none of the files holds Cedar policies.
pub(crate) fn draft(
    files: &Files,
    listed: &[PathBuf],
    target: &Path,
) -> Result<Option<Draft>, ErrorList> {
    let survey = survey::survey(files, listed);
    if survey.policies.is_empty() {
        return Ok(None);
    }
    let mut drafter =
        Drafter { files, survey: &survey, folder: paths::folder_of(target), notes: Vec::new() };
    let policies = drafter.policies()?;
    let schema = drafter.schema(&policies)?;
    let (data, checks) = match (drafter.data(schema.as_ref()), &schema) {
        (Ok(data), _) if data.skipped.is_empty() => (data, SchemaChecks::All),
        (strict, Some(_)) => match (drafter.data(None), strict) {
            (Ok(loose), Ok(strict)) if loose.skipped.len() >= strict.skipped.len() => {
                (strict, SchemaChecks::All)
            }
            (loose, strict) => {
                let errors = strict.map_or_else(|errors| errors.to_vec(), |data| data.skipped);
                let why = errors.first().map_or(String::new(), describe);
                drafter.notes.push(format!(
                    "schemaChecks: policies, because the data does not fit the schema ({why})"
                ));
                (loose?, SchemaChecks::Policies)
            }
        },
        (data, None) => (data?, SchemaChecks::All),
    };
    if schema.is_some() && checks == SchemaChecks::All {
        drafter.notes.push(
            "schemaChecks: all (the default), because the entities and requests fit the schema"
                .into(),
        );
    }
    drafter.note_files("entities", &data.store.files);
    let entity_files = survey.entities.iter().map(|document| document.source.path.to_path_buf());
    let is_used = |file: &PathBuf| {
        data.store.files.contains(file)
            || data.tests.iter().any(|(_, it, _)| it.store.base.files.contains(file))
    };
    drafter.note_files(
        "entities not used",
        &entity_files.filter(|file| !is_used(file)).collect::<Vec<_>>(),
    );
    drafter.note_files("left out, as they cannot be read as requests", &survey.unreadable_requests);
    drafter.notes.extend(
        data.skipped
            .iter()
            .map(|why| format!("left out a test that cannot be read ({})", describe(why))),
    );
    let text = if data.tests.is_empty() {
        drafter.notes.push(
            "tests: none were found, so the fixture records today's decisions; review them".into(),
        );
        starter::fixture(&policies, schema.as_ref(), checks, &data.store, target)?
    } else {
        let writer = Writer::new(&policies, schema.as_ref(), checks, &data.store);
        writer.fixture(target, drafter.tests(&writer, data.tests).into_iter())
    };
    Ok(Some(Draft { text, notes: drafter.notes }))
}

fn describe(diagnostic: &Diagnostic) -> String {
    diagnostic.place.as_ref().map_or_else(
        || diagnostic.message.clone(),
        |place| format!("{place}: {}", diagnostic.message),
    )
}

struct Drafter<'a> {
    files: &'a Files,
    survey: &'a Survey,
    folder: &'a Path,
    notes: Vec<String>,
}

struct Data {
    store: Arc<Store>,
    tests: Vec<(String, Request, Expectation)>,
    skipped: Vec<Diagnostic>,
}

impl Drafter<'_> {
    fn note_files(&mut self, role: &str, files: &[PathBuf]) {
        let names: Vec<String> =
            files.iter().map(|file| paths::relative(file, self.folder)).collect();
        self.notes.extend((!names.is_empty()).then(|| format!("{role}: {}", names.join(", "))));
    }

    fn policies(&mut self) -> Result<PolicySet, ErrorList> {
        let listed: Vec<_> =
            self.survey.policies.iter().map(|file| (file.clone(), Notation::of(file))).collect();
        let mut problems = Problems::new(Category::Policies);
        let links = self.survey.links.first();
        let policies = policy_files::load(
            self.files,
            &listed,
            links.map(PathBuf::as_path),
            Naming::Fixture(self.folder),
            &mut problems,
        );
        self.note_files("policies", &self.survey.policies);
        self.note_files("links", &self.survey.links[..usize::from(links.is_some())]);
        self.note_files(
            "links not used, as a fixture takes one file",
            &self.survey.links[usize::from(links.is_some())..],
        );
        problems.finish(policies)
    }

    /// The first schema under which the policies validate.
    fn schema(&mut self, policies: &PolicySet) -> Result<Option<Schema>, Diagnostic> {
        for path in &self.survey.schemas {
            let schema = Schema::load(self.files, path, Notation::of(path))?;
            let name = paths::relative(path, self.folder);
            match policies.validation_errors(&schema).first() {
                Some(error) => self.notes.push(format!(
                    "schema not used: {name}, because the policies do not validate ({})",
                    describe(error)
                )),
                None => {
                    self.notes.push(format!("schema: {name}"));
                    return Ok(Some(schema));
                }
            }
        }
        Ok(None)
    }

    fn data(&self, schema: Option<&Schema>) -> Result<Data, ErrorList> {
        let store = Arc::new(self.store(schema)?);
        let mut data = Data { store, tests: Vec::new(), skipped: Vec::new() };
        for (document, outcome) in &self.survey.requests {
            let mut problems = Problems::new(Category::Fixture);
            let request = requests::from_cli_json(
                document.root(),
                PatchedStore::new(&data.store),
                schema,
                &mut problems,
            );
            let id =
                document.source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            data.tests.extend(request.map(|request| (id, request, Expectation::of(*outcome))));
            data.skipped.extend(problems.errors.into_iter().take(1));
        }
        for document in &self.survey.test_lists {
            for (case, check) in run_tests::read(self.files, document, schema, &mut Vec::new()).1 {
                match check {
                    Check::Request(request) => data.tests.push((case.id, request, case.expect)),
                    Check::Broken(why) => data.skipped.push(why),
                    _ => {}
                }
            }
        }
        // Shared entities would leak into a test that brings a store of its own.
        if data.tests.iter().any(|(_, request, _)| {
            !Arc::ptr_eq(&request.store.base, &data.store)
                && (request.store.base.files != data.store.files || data.store.files.is_empty())
        }) {
            data.store = Arc::default();
        }
        Ok(data)
    }

    /// All entity files together or, if they contradict each other, the first.
    fn store(&self, schema: Option<&Schema>) -> Result<Store, ErrorList> {
        let merged = |documents: &[Document]| {
            let read: Result<Vec<_>, _> = documents
                .iter()
                .map(|document| entities::read_json(document.root(), schema))
                .collect();
            let (nodes, all): (Vec<_>, Vec<_>) = read?.into_iter().flatten().unzip();
            let mut store = Store::new(all, schema, |index| nodes[index].excerpt())?;
            store.files =
                documents.iter().map(|document| document.source.path.to_path_buf()).collect();
            Ok::<_, ErrorList>(store)
        };
        let documents = &self.survey.entities;
        merged(documents).or_else(|errors| {
            if errors.iter().all(|it| it.code == Code::DuplicateEntity) {
                merged(&documents[..1])
            } else {
                Err(errors)
            }
        })
    }

    fn tests(
        &mut self,
        writer: &Writer<'_>,
        tests: Vec<(String, Request, Expectation)>,
    ) -> Vec<String> {
        let (mut ids, mut failing, mut left_out) = (HashSet::default(), Vec::new(), Vec::new());
        let write = |(name, request, expect): (String, Request, Expectation)| {
            let name = if name.trim().is_empty() { "test".to_owned() } else { name };
            let alternatives = [name.clone(), format!("{name}-{}", expect.outcome.name())]
                .into_iter()
                .chain((2..).map(|count| format!("{name}-{count}")));
            let id =
                alternatives.into_iter().find(|id| ids.insert(id.clone())).unwrap_or(name.clone());
            let decision = writer.policies.as_they_are().decide(&request);
            let exact = write::expectation(&decision);
            let is_from_folder = matches!(expect.reasons, Reasons::Unchecked);
            let (kept, answer) = (expressible(&expect, writer.policies), Ok(decision));
            if expect.mismatch(&answer).is_none_or(|it| is_from_folder && it != Mismatch::Outcome) {
                return Some(writer.test(&id, None, &request, &exact));
            }
            let still_fails = kept.mismatch(&answer).is_some();
            if still_fails { &mut failing } else { &mut left_out }.push(id.clone());
            still_fails.then(|| writer.test(&id, None, &request, &as_written(&kept)))
        };
        let written: Vec<String> = tests.into_iter().filter_map(write).collect();
        self.notes.push(format!(
            "tests: {} converted; their `reasons` and `errors` are today's, so review them",
            written.len()
        ));
        self.notes.extend((!failing.is_empty()).then(|| {
            format!(
                "these did not hold before either, and are kept as they were: {}",
                failing.join(", ")
            )
        }));
        self.notes.extend((!left_out.is_empty()).then(|| {
            format!(
                "left out, because they fail on a count of errors or a policy that does not \
                 exist: {}",
                left_out.join(", ")
            )
        }));
        written
    }
}

/// As much of an expectation as a fixture can say.
fn expressible(expect: &Expectation, policies: &PolicySet) -> Expectation {
    let exists = |id: &&Name| policies.all.iter().any(|policy| policy.id == **id);
    let reasons = expect.reasons.names().unwrap_or_default().iter().filter(exists).cloned();
    Expectation {
        reasons: Reasons::Including(reasons.collect()),
        ..Expectation::of(expect.outcome)
    }
}

fn as_written(expect: &Expectation) -> String {
    let reasons = expect.reasons.names().filter(|ids| !ids.is_empty());
    let reasons = reasons.map(|ids| ("reasonsInclude", write::id_list(ids)));
    yaml_text::mapping([("outcome", expect.outcome.name().to_owned())].into_iter().chain(reasons))
}
