//! Our own YAML format for Cedar projects and tests. `docs/cedar-fixture.md` describes it.

mod assume;
mod expect;
mod extends;
mod for_all;
mod header;
mod layout;
mod linting;
mod matrix;
mod reader;
mod settings;
mod shared;
mod test;
mod tests;
mod update;

use std::path::PathBuf;
use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Document, ErrorList, Fields, Files, Kind, Node, Problems, Source, yaml_text,
};
use precedent_base::model::{FileInfo, Purpose, Suite};

use self::layout::Matrix;
use self::shared::Shared;
use crate::engine::Project;
use crate::load::project::{ProjectFiles, SharedProject};

pub use settings::Settings;

/// A fixture's tests, and what `--update` needs to know of its text.
pub struct Fixture {
    pub suite: Suite<Project>,
    matrices: Vec<Matrix>,
}

/// How a command wants a fixture loaded.
#[derive(Debug)]
pub struct Options {
    pub purpose: Purpose,
    /// Replaces the fixture's entities.
    pub entities: Option<PathBuf>,
    /// What [`project_files`] names, if that is loaded already.
    pub shared: Option<Arc<SharedProject>>,
    /// Fallback copies of the fixture's [`bases`], for a version whose files lack them.
    pub spare_bases: Vec<Arc<Source>>,
}

impl Options {
    pub fn new(purpose: Purpose) -> Self {
        Self { purpose, entities: None, shared: None, spare_bases: Vec::new() }
    }
}

/// The files that a fixture names, unless something is wrong with how it names them.
pub fn project_files(files: &Files, document: &Document) -> Option<ProjectFiles> {
    identity(files, document).map(|(named, _)| named)
}

/// A key that is equal for fixtures of the same project: the files that they name, and their inline
/// assumptions and entities.
pub fn identity(files: &Files, document: &Document) -> Option<(ProjectFiles, String)> {
    let mut problems = Problems::new(Category::Fixture);
    let bases = extends::bases(files, document, &[], &mut problems)?;
    let fields = extends::top_level(document, &bases, &mut problems)?;
    let mut named = header::read(files, &fields, &mut problems);
    named.entities = header::entity_files(files, &fields, &mut problems);
    let written = fields.get("assume").into_iter().chain(header::inline_entities(&fields));
    let written = yaml_text::list(written.map(value_text));
    if problems.errors.is_empty() { Some((named, written)) } else { None }
}

/// The files that a fixture extends.
pub fn bases(files: &Files, document: &Document) -> Vec<Arc<Source>> {
    let bases = extends::bases(files, document, &[], &mut Problems::new(Category::Fixture));
    bases.into_iter().flatten().map(|base| base.source).collect()
}

/// `files` may differ from where the fixture was read, as when comparing with a git revision.
pub fn load(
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

/// The fixture's text with some tests expecting today's decisions, if that differs. A matrix is
/// rewritten whole if any of its cells is selected.
pub fn updated(
    fixture: &Fixture,
    document: &Document,
    selected: &[usize],
) -> Result<Option<String>, ErrorList> {
    update::updated(&fixture.suite, document, &fixture.matrices, selected)
}

fn read(
    files: &Files,
    document: &Document,
    options: &Options,
    info: &mut FileInfo,
    problems: &mut Problems,
) -> Option<Fixture> {
    let bases = extends::bases(files, document, &options.spare_bases, problems)?;
    let fields = extends::top_level(document, &bases, problems)?;
    let errors_before = problems.errors.len();
    let mut named = header::read(files, &fields, problems);
    info.policies = named.policies.first().map(|input| input.path.clone());
    let are_all_named = problems.errors.len() == errors_before && !named.policies.is_empty();
    let mut entity_problems = Problems::new(Category::Fixture);
    let mut inline = Vec::new();
    match &options.entities {
        Some(path) => named.entities = vec![path.clone()],
        None => {
            named.entities = header::entity_files(files, &fields, &mut entity_problems);
            inline = header::inline_entities(&fields);
        }
    }
    let loaded =
        options.shared.clone().unwrap_or_else(|| Arc::new(SharedProject::load(files, &named)));
    problems.absorb(loaded.problems.clone());
    entity_problems.absorb(loaded.entity_problems.clone());
    let is_whole = are_all_named && loaded.is_whole;
    if is_whole && loaded.project.policies.all.is_empty() {
        let node = fields.get("policies").unwrap_or(fields.node);
        problems.warn(node, Code::NoPolicies, "there is no policy, so every request is denied");
    }
    let mut shared = Shared::new(&loaded, &fields, &inline, is_whole, &mut entity_problems);
    let mut project = shared.project.clone();
    project.fixture = Some(Arc::clone(&document.source.path));
    if options.purpose == Purpose::Linting && is_whole {
        linting::keep_invalid_policies(&mut project, problems);
    }
    project.unread_entities = entity_problems.errors.first().cloned();
    if options.purpose != Purpose::Policies {
        problems.absorb(entity_problems);
        shared.read_defaults(&fields, options.purpose, problems);
        project.default_context = shared
            .context
            .iter()
            .map(|(key, value)| (key.raw_text().into(), value_text(*value)))
            .collect();
    }
    if is_whole && let Some(node) = fields.get("assume") {
        project.assume = assume::read(node, &project, &shared.names, problems);
    }
    let tests = read_tests(&fields, &mut shared, options.purpose, problems);
    if options.purpose == Purpose::Linting
        && let Some(schema) = linting::own_schema(files, &fields, &named, problems)
    {
        project = project.with_unused_schema(schema);
    }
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
    let mut test_problems = Problems::new(Category::Fixture);
    let tests = tests::read(fields, shared, &mut test_problems).unwrap_or_default();
    match list {
        Some(list) if purpose == Purpose::Samples && !test_problems.errors.is_empty() => {
            let message = "some tests are left out as sample requests, because they have errors; \
                           `precedent validate` lists them";
            problems.warn(list, Code::TestsLeftOut, message);
        }
        _ => problems.absorb(test_problems),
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
