//! The keys of a fixture that name its project. A guess is tried by loading it as a fixture.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::yaml_text::{list, mapping, scalar};
use precedent_base::input::{
    Category, Code, Diagnostic, Document, ErrorList, Files, Source, paths,
};
use precedent_base::model::{FileInfo, Language, Purpose};
use precedent_cedar::engine::render::uid_yaml;
use precedent_cedar::engine::{Host, Project, SchemaChecks};
use precedent_cedar::formats::fixture;
use precedent_cedar::load::tools::definitions::Target;
use precedent_cedar::official::EntityUID;

use super::placeholders::Values;

/// One item of `policies` or `schema`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) path: PathBuf,
    pub(super) select: Option<String>,
}

/// A fixture without its tests.
#[derive(Clone, Debug, Default)]
pub(super) struct Header {
    /// Where the fixture is to be saved.
    pub(super) target: PathBuf,
    pub(super) policies: Vec<Entry>,
    pub(super) exclude: Vec<PathBuf>,
    pub(super) variables: Values,
    pub(super) schema: Vec<Entry>,
    /// A schema under which the policies do not validate.
    pub(super) failing_schema: Vec<Entry>,
    pub(super) host: Option<Host>,
    pub(super) tools: Vec<(PathBuf, Target)>,
    /// Whether the policies do not validate under the schema that the tools give.
    pub(super) has_failing_tools: bool,
    pub(super) checks: SchemaChecks,
    pub(super) links: Option<PathBuf>,
    pub(super) entities: Vec<PathBuf>,
    /// The schema's action groups, where the schema does not supply them.
    pub(super) actions: Vec<(EntityUID, Vec<EntityUID>)>,
}

impl Entry {
    pub(super) fn whole(path: &Path) -> Self {
        Self { path: path.to_owned(), select: None }
    }
}

impl Header {
    /// A header that is only to be loaded.
    pub(super) fn trial(policies: Vec<Entry>) -> Self {
        let beside = policies.first().map_or(Path::new(""), |entry| &entry.path);
        Self { target: beside.with_file_name("trial.tests.yaml"), policies, ..Self::default() }
    }

    pub(super) fn load(&self, files: &Files) -> Result<Project, ErrorList> {
        self.load_into(files, &mut FileInfo::new(&self.target, Language::Cedar))
    }

    /// What every command will say of the user's files.
    pub(super) fn warnings(&self, files: &Files) -> Vec<Diagnostic> {
        let mut info = FileInfo::new(&self.target, Language::Cedar);
        if self.load_into(files, &mut info).is_err() {
            return Vec::new();
        }
        info.warnings.retain(|warning| warning.category == Category::Policies);
        info.warnings
    }

    fn load_into(&self, files: &Files, info: &mut FileInfo) -> Result<Project, ErrorList> {
        let source = Arc::new(Source::new(&self.target, self.text()));
        let document = Document::yaml(&source).map_err(|error| {
            Diagnostic::new(Category::Fixture, Code::YamlInvalid, error.message)
        })?;
        let options = fixture::Options::new(Purpose::Checking);
        let fixture = fixture::load(files, &document, &options, info)?;
        Ok(Arc::unwrap_or_clone(fixture.suite.policies))
    }

    pub(super) fn text(&self) -> String {
        let entry = |entry: &Entry| match &entry.select {
            Some(select) => mapping([("file", self.path(&entry.path)), ("select", scalar(select))]),
            None => self.path(&entry.path),
        };
        let paths = |all: &[PathBuf]| all.iter().map(|it| self.path(it)).collect::<Vec<_>>();
        let mut text = String::from("schemaVersion: 1\n");
        text += &key("host", Vec::from_iter(self.host.map(|host| host.name().to_owned())));
        text += &key("policies", self.policies.iter().map(entry).collect());
        if !self.exclude.is_empty() {
            let glob = |file: &PathBuf| scalar(&globset::escape(&self.name(file)));
            text += &format!("exclude: {}\n", list(self.exclude.iter().map(glob)));
        }
        if !self.variables.is_empty() {
            let values = self.variables.iter().map(|(name, value)| (name, scalar(value)));
            text += &format!("variables: {} # Guessed\n", mapping(values));
        }
        text += &key("schema", self.schema.iter().map(entry).collect());
        if !self.failing_schema.is_empty() {
            let value = match &self.failing_schema[..] {
                [only] if only.select.is_none() => entry(only),
                all => list(all.iter().map(entry)),
            };
            text += "# The policies do not validate. Fix them, then uncomment the next line.\n";
            text += &format!("# schema: {value}\nlintSchema: {value}\n");
        }
        let tools =
            Vec::from_iter(self.tools.iter().map(|(path, target)| self.tool_entry(path, target)));
        if self.has_failing_tools {
            text += "# The policies do not validate. Fix them, then uncomment the next line.\n";
            text += &format!("# tools: {}\n", list(tools));
        } else {
            text += &key("tools", tools);
        }
        if self.checks == SchemaChecks::Policies {
            text += "schemaChecks: policies\n";
        }
        text += &key("links", paths(self.links.as_slice()));
        let mut entities = paths(&self.entities);
        for (action, parents) in &self.actions {
            let parents = list(parents.iter().map(uid_yaml));
            entities.push(mapping([("uid", uid_yaml(action)), ("parents", parents)]));
        }
        text + &key("entities", entities)
    }

    fn tool_entry(&self, path: &Path, target: &Target) -> String {
        let Some(name) = &target.name else { return self.path(path) };
        let lambda = target.is_lambda.then(|| ("lambda", "true".to_owned()));
        mapping([("file", self.path(path)), ("target", scalar(name))].into_iter().chain(lambda))
    }

    /// A path as the fixture has it, before quoting.
    pub(super) fn name(&self, path: &Path) -> String {
        paths::relative(path, paths::folder_of(&self.target))
    }

    fn path(&self, path: &Path) -> String {
        scalar(&self.name(path))
    }
}

/// A key with one value or a list, or nothing without values.
fn key(name: &str, values: Vec<String>) -> String {
    match &values[..] {
        [] => String::new(),
        [only] if !only.starts_with('{') => format!("{name}: {only}\n"),
        _ => format!("{name}:\n  - {}\n", values.join("\n  - ")),
    }
}
