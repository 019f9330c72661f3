//! Our own YAML format for Cedar tests. `docs/cedar-fixture.md` describes it.

mod expect;
mod for_all;
mod matrix;
mod setting;
mod test;
mod update;

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

pub(super) use for_all::ForAll;
pub(super) use matrix::Matrix;
use setting::Setting;
pub(super) use update::{allow_block, updated};

use super::Notation;
use super::official::EntityUID;
use super::policy_files::{self, Naming};
use super::schema::Schema;
use super::suite::{CedarSuite, Check, Project};
use crate::input::{
    Category, Diagnostic, Document, Fields, Files, Kind, MOST_SUGGESTIONS, Node, Problems, limits,
    paths,
};
use crate::model::{About, Case, Purpose};

const KEYS: [&str; 9] = [
    "schemaVersion",
    "policies",
    "schema",
    "schemaChecks",
    "links",
    "entities",
    "absent",
    "context",
    "tests",
];

pub(crate) fn is_fixture(document: &Document) -> bool {
    let has = |key| document.root().written(key).is_some();
    has("policies") && has("tests") && !has("manifest")
}

/// `files` need not be where the fixture itself came from.
pub(crate) fn load(
    files: &Files,
    document: &Document,
    purpose: Purpose,
    about: &mut About,
) -> Result<CedarSuite, Vec<Diagnostic>> {
    let mut problems = Problems::new(Category::Fixture);
    let suite = read(files, document, purpose, about, &mut problems);
    about.warnings.append(&mut problems.warnings);
    let suite = problems.finish(suite)?;
    about.test_count = suite.cases.len();
    Ok(suite)
}

fn read(
    files: &Files,
    document: &Document,
    purpose: Purpose,
    about: &mut About,
    problems: &mut Problems,
) -> Option<CedarSuite> {
    if let Some(offset) = document.first_tag {
        let error = Diagnostic::new(
            Category::Fixture,
            "YAML_INVALID",
            "YAML reads an unquoted value that starts with `!` as a tag",
        );
        problems.errors.push(
            error
                .help("put quotes around it, as in `when: '!context.mfa'`")
                .at(document.source.place(offset)),
        );
        return None;
    }
    let fields =
        problems.fields_but(document.root(), "the fixture", &KEYS, |key| key.starts_with("x-"))?;
    if let Some(version) =
        problems.required(&fields, "schemaVersion").filter(|it| it.raw_text() != "1")
    {
        return problems.fail(
            version,
            "UNSUPPORTED_SCHEMA_VERSION",
            "`schemaVersion` must be 1 for this release of `precedent`",
        );
    }
    let (project, is_whole) = project(files, &fields, about, problems);
    let project = Arc::new(project);
    if purpose == Purpose::Policies {
        return Some(CedarSuite::new(&document.source, project, Arc::default(), Vec::new()));
    }
    let mut setting = Setting::read(files, &fields, &project, is_whole, problems);
    setting.checks_policy_ids &= purpose == Purpose::Everything;
    let mut about_tests = Problems::new(Category::Fixture);
    let tests = read_tests(&fields, &mut setting, &mut about_tests);
    if purpose == Purpose::Requests && !about_tests.errors.is_empty() {
        let message = "some tests are left out as sample requests, because they have errors";
        problems.warn(
            fields.get("tests")?,
            "TESTS_LEFT_OUT",
            format!("{message}; `precedent validate` lists them"),
        );
    } else {
        problems.absorb(about_tests);
    }
    problems.warnings.extend(setting.lone_parents(&tests.mentioned));
    let mut suite = CedarSuite::new(
        &document.source,
        Arc::clone(&project),
        Arc::clone(&setting.store),
        tests.cases,
    );
    suite.default_context = setting.context.iter().map(|(key, _)| key.raw_text().into()).collect();
    (suite.matrices, suite.borrowed) = (tests.matrices, tests.borrowed);
    suite.borrowed.extend(
        setting
            .mentioned
            .iter()
            .filter(|uid| setting.borrowed.contains(*uid))
            .map(|uid| (uid.clone(), 0)),
    );
    Some(suite)
}

/// The project, and whether all its files could be read. If not, tests are still checked as far as they can be.
fn project(
    files: &Files,
    fields: &Fields<'_>,
    about: &mut About,
    problems: &mut Problems,
) -> (Project, bool) {
    let errors_before = problems.errors.len();
    let mut listed: Vec<(PathBuf, Notation)> = Vec::new();
    for node in problems.required(fields, "policies").map(one_or_many).unwrap_or_default() {
        let Some(path) = existing_path(files, node, "`policies`", problems) else { continue };
        for file in problems.keep(policy_files::expand(files, &path)).unwrap_or_default() {
            if listed.iter().all(|(other, _)| *other != file) {
                listed.push((file.clone(), Notation::of(&file)));
            }
        }
        about.policies.get_or_insert(path);
    }
    if let Some(list) =
        fields.get("policies").filter(|it| it.kind() == Kind::List && it.items().next().is_none())
    {
        problems.error(list, "NO_POLICIES", "`policies` names no file");
    }
    let links =
        fields.get("links").and_then(|node| existing_path(files, node, "`links`", problems));
    let schema =
        fields.get("schema").and_then(|node| existing_path(files, node, "`schema`", problems));
    let schema =
        schema.and_then(|path| problems.keep(Schema::load(files, &path, Notation::of(&path))));
    let naming = Naming::Fixture(paths::folder_of(&fields.node.document.source.path));
    let policies = policy_files::load(files, &listed, links.as_deref(), naming, problems);
    let checks_data = match fields.get("schemaChecks") {
        Some(node) if fields.get("schema").is_none() => {
            problems.fail(node, "VALUE_INVALID", "`schemaChecks` needs a `schema`")
        }
        Some(node) if node.raw_text() == "policies" => Some(false),
        Some(node) if node.raw_text() != "all" => {
            problems.fail(node, "VALUE_INVALID", "`schemaChecks` must be `all` or `policies`")
        }
        _ => Some(true),
    };
    let is_whole = problems.errors.len() == errors_before;
    let policies =
        policies.unwrap_or_else(|| super::policies::Policies::new(Vec::new(), Vec::new()));
    if is_whole && policies.instances.is_empty() {
        problems.warn(
            fields.get("policies").unwrap_or(fields.node),
            "NO_POLICIES",
            "there is no policy, so every request is denied",
        );
    }
    problems.errors.extend(schema.iter().flat_map(|schema| policies.validation_errors(schema)));
    (Project::new(policies, schema, checks_data.unwrap_or(true)), is_whole)
}

fn one_or_many(node: Node<'_>) -> Vec<Node<'_>> {
    if node.kind() == Kind::List { node.items().collect() } else { vec![node] }
}

fn existing_path(
    files: &Files,
    node: Node<'_>,
    what: &str,
    problems: &mut Problems,
) -> Option<PathBuf> {
    let written = node
        .text()
        .filter(|text| !text.trim().is_empty())
        .or_else(|| problems.wrong_type(node, what, "a path"))?;
    let path = paths::beside(&node.document.source.path, written);
    if files.is_file(&path) || files.is_folder(&path) {
        return Some(path);
    }
    problems.error(node, "FILE_NOT_FOUND", format!("`{}` does not exist", paths::short(&path)));
    let neighbours = files.below(paths::folder_of(&path), |_| false).unwrap_or_default();
    let folder = paths::folder_of(&node.document.source.path);
    problems.suggest(written, neighbours.iter().map(|file| paths::relative(file, folder)));
    None
}

#[derive(Default)]
struct Tests {
    cases: Vec<(Case, Check)>,
    matrices: Vec<Matrix>,
    /// Which of the setting's lone parents a test names.
    mentioned: Vec<EntityUID>,
    borrowed: HashMap<EntityUID, usize>,
}

fn read_tests<'d>(
    fields: &Fields<'d>,
    setting: &mut Setting<'_, 'd>,
    problems: &mut Problems,
) -> Tests {
    let mut tests = Tests::default();
    let Some(list) = problems.required(fields, "tests") else { return tests };
    let items =
        if list.kind() == Kind::Null { Some(Vec::new()) } else { problems.list(list, "`tests`") };
    if items.as_ref().is_some_and(Vec::is_empty) {
        problems.error(list, "NO_TESTS", "the fixture has no tests");
    }
    let items = items.unwrap_or_default();
    if fields.get("context").map_or(0, Node::size).saturating_mul(items.len())
        > limits::DEFAULT_NODES
    {
        let message = format!(
            "over all tests, the default context has more values than the limit of {}",
            limits::DEFAULT_NODES
        );
        problems.error(list, "LIMIT_EXCEEDED", message);
        return tests;
    }
    setting.restart(false);
    let mut read: Vec<test::Read<'d>> =
        items.par_iter().with_min_len(32).map(|item| test::read(*item, setting)).collect();
    if setting.cells_exceeded() {
        let message =
            format!("the matrices have more cells than the limit of {}", limits::MATRIX_CELLS);
        problems.error(list, "LIMIT_EXCEEDED", message);
        return tests;
    }
    // Only the first tests with errors are worth the search for what was meant.
    setting.restart(true);
    let wrong = items.iter().zip(&mut read).filter(|(_, test)| !test.problems.errors.is_empty());
    wrong.take(MOST_SUGGESTIONS).for_each(|(item, test)| *test = test::read(*item, setting));
    let mut ids: HashMap<String, Node<'d>> = HashMap::default();
    for (item, mut test) in items.into_iter().zip(read) {
        let cells =
            test.cases.iter().filter(|(case, _)| case.cell.is_some()).map(|(case, _)| &*case.id);
        let mut own_ids = test.id.map(Node::raw_text).into_iter().chain(cells);
        if let Some((id, earlier)) =
            own_ids.find_map(|id| Some((id, ids.insert(id.to_owned(), item)?)))
        {
            let message =
                format!("the test on line {} already has the id `{id}`", earlier.place().line);
            test.problems.error(
                test.id.filter(|_| !item.is_alias()).unwrap_or(item),
                "DUPLICATE_TEST_ID",
                message,
            );
        }
        if test.problems.errors.is_empty() {
            tests.matrices.extend(test.matrix.map(|matrix| matrix.starting_at(tests.cases.len())));
            test.borrowed
                .into_iter()
                .for_each(|uid| _ = tests.borrowed.entry(uid).or_insert(tests.cases.len()));
            tests.cases.extend(test.cases);
        }
        tests.mentioned.extend(test.lone_parents);
        problems.absorb(test.problems);
    }
    tests
}
