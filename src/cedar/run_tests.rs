//! Files for `cedar run-tests`: a JSON list of tests, whose policies the command line names.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::integration::{decision, policy_ids};
use super::policy_files::{self, Naming};
use super::requests::{self, fields_warning_of_others};
use super::schema::Schema;
use super::store::{Store, World};
use super::suite::{CedarSuite, Check, Project};
use super::{Notation, entities};
use crate::input::{Category, Diagnostic, Document, Files, Kind, Node, Problems, paths};
use crate::model::{About, Case, Errors, Expectation, Outcome, Reasons};

const KEYS: [&str; 6] = ["name", "request", "entities", "decision", "reason", "num_errors"];

/// The Cedar CLI's flags. A notation that is not given goes by the file's name.
#[derive(Clone)]
pub(crate) struct Flags {
    pub(crate) policies: PathBuf,
    pub(crate) policy_notation: Option<Notation>,
    pub(crate) schema: Option<PathBuf>,
    pub(crate) schema_notation: Option<Notation>,
    pub(crate) links: Option<PathBuf>,
}

/// The policies and the schema, loaded and validated once for any number of test files.
#[derive(Clone)]
pub(crate) struct Subject {
    project: Arc<Project>,
    warnings: Vec<Diagnostic>,
}

type Stores = HashMap<PathBuf, Result<Arc<Store>, Vec<Diagnostic>>>;

impl Subject {
    pub(crate) fn load(files: &Files, flags: &Flags) -> Result<Self, Vec<Diagnostic>> {
        let mut problems = Problems::new(Category::Policies);
        let listed = policy_files::expand(files, &flags.policies)?;
        let is_folder = files.is_folder(&flags.policies);
        let notation = |path: &PathBuf| {
            flags.policy_notation.filter(|_| !is_folder).unwrap_or(Notation::of(path))
        };
        let listed: Vec<_> = listed.iter().map(|path| (path.clone(), notation(path))).collect();
        let policies = policy_files::load(
            files,
            &listed,
            flags.links.as_deref(),
            Naming::Cli(&flags.policies),
            &mut problems,
        );
        let load_schema = |path: &PathBuf| {
            Schema::load(files, path, flags.schema_notation.unwrap_or(Notation::of(path)))
        };
        let schema = problems.keep(flags.schema.as_ref().map(load_schema).transpose());
        if let (Some(policies), Some(Some(schema))) = (&policies, &schema) {
            let [errors, warnings] =
                policies.validate(schema).map(|found| found.into_iter().map(|(_, it)| it));
            problems.errors.extend(errors);
            problems.warnings.extend(warnings);
        }
        let warnings = std::mem::take(&mut problems.warnings);
        let project =
            policies.zip(schema).map(|(policies, schema)| Project::new(policies, schema, true));
        problems.finish(project.map(|project| Self { project: Arc::new(project), warnings }))
    }
}

/// Whether a JSON document is a list of such tests.
pub(crate) fn is_test_list(document: &Document) -> bool {
    document
        .root()
        .items()
        .any(|item| item.written("request").is_some() && item.written("decision").is_some())
}

pub(crate) fn load(
    files: &Files,
    document: &Document,
    subject: &Subject,
    about: &mut About,
) -> Result<CedarSuite, Vec<Diagnostic>> {
    about.warnings.extend(subject.warnings.iter().cloned());
    let (shared, tests) = read(files, document, subject.project.data_schema(), &mut about.warnings);
    if tests.is_empty() {
        return Err(Diagnostic::new(Category::Fixture, "NO_TESTS", "the file lists no tests")
            .at(document.root().place())
            .into());
    }
    Ok(CedarSuite::new(&document.source, Arc::clone(&subject.project), shared, tests))
}

/// The store, if all tests share one, and the tests.
pub(super) fn read(
    files: &Files,
    document: &Document,
    schema: Option<&Schema>,
    warnings: &mut Vec<Diagnostic>,
) -> (Arc<Store>, Vec<(Case, Check)>) {
    let items: Vec<Node<'_>> = document.root().items().collect();
    let named: HashSet<PathBuf> =
        items.iter().filter_map(|item| entity_file(item.get("entities")?)).collect();
    let stores: Stores = named
        .into_iter()
        .map(|path| (path.clone(), entities::load_store(files, &path, schema)))
        .collect();
    let read: Vec<_> = items.par_iter().map(|item| read_item(*item, &stores, schema)).collect();
    let file_name = document.source.path.file_name().unwrap_or_default().to_string_lossy();
    let (mut ids, mut tests) = (HashSet::default(), Vec::new());
    for (index, (item, (expect, check, own_warnings))) in items.iter().zip(read).enumerate() {
        let id = match item.get("name").and_then(Node::text) {
            Some(name) if ids.insert(name) => name.to_owned(),
            name => format!("{}#{index}", name.unwrap_or(&file_name)),
        };
        let request =
            if let Check::Request { query, .. } = &check { Some(query.names()) } else { None };
        warnings.extend(own_warnings);
        tests.push((
            Case { id, description: None, offset: item.span().start, request, cell: None, expect },
            check,
        ));
    }
    let only_file = stores.values().next().filter(|_| {
        stores.len() == 1
            && items.iter().all(|it| it.get("entities").and_then(Node::text).is_some())
    });
    (only_file.and_then(|store| store.clone().ok()).unwrap_or_default(), tests)
}

fn entity_file(node: Node<'_>) -> Option<PathBuf> {
    Some(paths::beside(&node.document.source.path, node.text().filter(|_| !node.is_plain())?))
}

fn read_item(
    item: Node<'_>,
    stores: &Stores,
    schema: Option<&Schema>,
) -> (Expectation, Check, Vec<Diagnostic>) {
    let mut problems = Problems::new(Category::Fixture);
    let mut expect = Expectation::of(Outcome::Deny);
    let query = fields_warning_of_others(item, "a test", &KEYS, &mut problems).and_then(|fields| {
        expect.outcome = decision(&fields, &[["allow"], ["deny"]], &mut problems)?;
        expect.reasons = Reasons::Including(policy_ids(&fields, "reason", &mut problems)?);
        let count = problems.required(&fields, "num_errors")?;
        let parsed = count.raw_text().parse().ok().filter(|_| count.is_plain());
        expect.errors =
            Errors::Counted(parsed.or_else(|| {
                problems.wrong_type(count, "`num_errors`", "a whole number, 0 or more")
            })?);
        let listed = problems.required(&fields, "entities")?;
        let store = match entity_file(listed) {
            Some(path) => problems.keep(stores.get(&path)?.clone())?,
            None if listed.kind() == Kind::List => {
                Arc::new(problems.keep(entities::read_store(listed, schema))?)
            }
            None => {
                return problems.wrong_type(listed, "`entities`", "a list or the path of a file");
            }
        };
        requests::from_cli_json(
            problems.required(&fields, "request")?,
            World::new(&store),
            schema,
            &mut problems,
        )
    });
    let check = match (problems.errors.into_iter().next(), query) {
        (None, Some(query)) => Check::Request { query, validated: true },
        (error, _) => Check::Broken(error.unwrap_or_else(|| {
            Diagnostic::new(Category::Fixture, "VALUE_INVALID", "this test cannot be read")
                .at(item.place())
        })),
    };
    (expect, check, problems.warnings)
}
