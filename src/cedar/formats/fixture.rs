//! Our own YAML format for Cedar projects and tests. `docs/cedar-fixture.md` describes it.

mod assume;
mod expect;
mod for_all;
mod header;
mod layout;
mod matrix;
mod reader;
mod shared;
mod test;
mod tests;
mod update;

use layout::Matrix;
use shared::Shared;
use std::path::PathBuf;
use std::sync::Arc;

use crate::cedar::engine::project::Project;
use crate::cedar::load::project::{ProjectFiles, SharedProject};
use crate::input::{
    Category, Code, Diagnostic, Document, ErrorList, Fields, Files, Kind, Node, Problems, yaml_text,
};
use crate::model::{FileInfo, Purpose, Suite};

pub(crate) use update::allow_block;

const KEYS: [&str; 10] = [
    "schemaVersion",
    "policies",
    "schema",
    "schemaChecks",
    "links",
    "entities",
    "absent",
    "context",
    "assume",
    "tests",
];

/// A fixture's tests, and what `--update` needs to know of its text.
pub(crate) struct Fixture {
    pub(crate) suite: Suite<Project>,
    matrices: Vec<Matrix>,
}

/// How a command wants a fixture loaded.
#[derive(Debug)]
pub(crate) struct Options {
    pub(crate) purpose: Purpose,
    /// Replaces the fixture's entities.
    pub(crate) entities: Option<PathBuf>,
    /// What [`project_files`] names, if that is loaded already.
    pub(crate) shared: Option<Arc<SharedProject>>,
}

impl Options {
    pub(crate) fn new(purpose: Purpose) -> Self {
        Self { purpose, entities: None, shared: None }
    }
}

pub(crate) fn is_fixture(document: &Document) -> bool {
    let has = |key| document.root().written(key).is_some();
    let lists_paths = || {
        document
            .root()
            .get("policies")
            .is_some_and(|it| it.items().all(|item| item.get("requirement").is_none()))
    };
    has("policies")
        && !has("manifest")
        && !has("application")
        && (has("tests") || has("schemaVersion") && lists_paths() && !is_empty_list(document))
}

/// A manifest that lacks its `application` may have no policies, and is still meant as a manifest.
fn is_empty_list(document: &Document) -> bool {
    document
        .root()
        .get("policies")
        .is_some_and(|it| it.kind() == Kind::List && it.items().next().is_none())
}

/// The files that a fixture names, unless something is wrong with how it names them.
pub(crate) fn project_files(files: &Files, document: &Document) -> Option<ProjectFiles> {
    let mut problems = Problems::new(Category::Fixture);
    let fields = top_level(document, &mut problems)?;
    let mut named = header::read(files, &fields, &mut problems);
    named.entities = header::entity_files(files, &fields, &mut problems);
    if problems.errors.is_empty() { Some(named) } else { None }
}

/// `files` need not be where the fixture itself came from.
pub(crate) fn load(
    files: &Files,
    document: &Document,
    options: &Options,
    info: &mut FileInfo,
) -> Result<Fixture, ErrorList> {
    let mut problems = Problems::new(Category::Fixture);
    let fixture = read(files, document, options, info, &mut problems);
    info.warnings.append(&mut problems.warnings);
    let fixture = problems.finish(fixture)?;
    info.test_count = fixture.suite.cases.len();
    Ok(fixture)
}

/// The fixture's text with the selected matrices expecting today's decisions, if that differs.
pub(crate) fn updated(fixture: &Fixture, selected: &[usize]) -> Result<Option<String>, ErrorList> {
    update::updated(&fixture.suite, &fixture.matrices, selected)
}

fn top_level<'d>(document: &'d Document, problems: &mut Problems) -> Option<Fields<'d>> {
    if let Some(offset) = document.first_tag {
        let message = "YAML reads an unquoted value that starts with `!` as a tag";
        let error = Diagnostic::new(Category::Fixture, Code::YamlInvalid, message);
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
            Code::UnsupportedSchemaVersion,
            "`schemaVersion` must be 1 for this release of `precedent`",
        );
    }
    Some(fields)
}

fn read(
    files: &Files,
    document: &Document,
    options: &Options,
    info: &mut FileInfo,
    problems: &mut Problems,
) -> Option<Fixture> {
    let fields = top_level(document, problems)?;
    let errors_before = problems.errors.len();
    let mut named = header::read(files, &fields, problems);
    info.policies = named.policies.first().cloned();
    let are_all_named = problems.errors.len() == errors_before;
    let mut about_entities = Problems::new(Category::Fixture);
    let mut inline = Vec::new();
    match &options.entities {
        Some(path) => named.entities = vec![path.clone()],
        None => {
            named.entities = header::entity_files(files, &fields, &mut about_entities);
            inline = header::inline_entities(&fields);
        }
    }
    let loaded =
        options.shared.clone().unwrap_or_else(|| Arc::new(SharedProject::load(files, &named)));
    problems.absorb(loaded.problems.clone());
    about_entities.absorb(loaded.entity_problems.clone());
    let is_whole = are_all_named && loaded.is_whole;
    if is_whole && loaded.project.policies.all.is_empty() {
        let node = fields.get("policies").unwrap_or(fields.node);
        problems.warn(node, Code::NoPolicies, "there is no policy, so every request is denied");
    }
    let mut shared = Shared::new(&loaded, &fields, &inline, is_whole, &mut about_entities);
    let mut project = shared.project.clone();
    if options.purpose == Purpose::Policies {
        project.unread_entities = about_entities.errors.into_iter().next();
    } else {
        problems.absorb(about_entities);
        shared.read_defaults(&fields, options.purpose, problems);
        project.default_context = shared
            .context
            .iter()
            .map(|(key, value)| (key.raw_text().into(), value_text(*value)))
            .collect();
    }
    if let (Some(node), true) = (fields.get("assume"), is_whole) {
        project.assume = assume::read(node, &project, &shared.names, problems);
    }
    let tests = read_tests(&fields, &mut shared, options.purpose, problems);
    let suite = Suite::new(&document.source, Arc::new(project), tests.cases);
    assume::check_tests(&suite, problems);
    Some(Fixture { suite, matrices: tests.matrices })
}

fn read_tests<'d>(
    fields: &Fields<'d>,
    shared: &mut Shared<'_, 'd>,
    purpose: Purpose,
    problems: &mut Problems,
) -> tests::Tests {
    let list = fields.get("tests");
    if purpose == Purpose::Policies || list.is_none() && purpose != Purpose::Tests {
        return tests::Tests::default();
    }
    let mut about_tests = Problems::new(Category::Fixture);
    let tests = tests::read(fields, shared, &mut about_tests);
    match list {
        Some(list) if purpose == Purpose::Samples && !about_tests.errors.is_empty() => {
            let message = "some tests are left out as sample requests, because they have errors; `precedent validate` lists them";
            problems.warn(list, Code::TestsLeftOut, message);
        }
        _ => problems.absorb(about_tests),
    }
    problems.warnings.extend(shared.lone_parents(&tests.mentioned));
    tests
}

/// A value on one line, with each scalar quoted if it was.
fn value_text(node: Node<'_>) -> String {
    match node.kind() {
        Kind::List => yaml_text::list(node.items().map(value_text)),
        Kind::Map => {
            yaml_text::mapping(node.pairs().map(|(key, value)| (key.raw_text(), value_text(value))))
        }
        Kind::Scalar | Kind::Null if node.is_plain() => node.raw_text().to_owned(),
        Kind::Scalar | Kind::Null => yaml_text::quoted(node.raw_text()),
    }
}
