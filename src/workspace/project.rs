//! The project that a command without tests works on: a fixture, or what flags name in its place.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{Files, Source, paths, yaml_text};
use precedent_base::model::Purpose;
use precedent_cedar::engine::Host;
use precedent_cedar::formats::fixture;

use super::DEFAULT_FIXTURE;
use super::classify::{self, Format};
use super::load::{self, Loaded};

/// Stands for a file in messages about the flags.
const COMMAND_LINE: &str = "(command line)";

/// What the user named. Paths are absolute.
#[derive(Clone, Debug, Default)]
pub(crate) struct ProjectSource {
    /// Without one, and without `policies`, it is the default fixture.
    pub(crate) fixture: Option<PathBuf>,
    pub(crate) policies: Vec<PathBuf>,
    pub(crate) schema: Vec<PathBuf>,
    pub(crate) links: Option<PathBuf>,
    pub(crate) host: Option<Host>,
    /// Replaces the fixture's entities.
    pub(crate) entities: Option<PathBuf>,
}

/// Loads the project of a fixture or manifest, and none of its tests.
pub(super) fn load_policies(files: &Files, path: &Path) -> Loaded {
    ProjectSource::of_fixture(path).load(files, Purpose::Policies)
}

impl ProjectSource {
    pub(crate) fn of_fixture(path: &Path) -> Self {
        Self { fixture: Some(path.to_owned()), ..Self::default() }
    }

    pub(crate) fn path(&self) -> PathBuf {
        let default = if self.policies.is_empty() { DEFAULT_FIXTURE } else { COMMAND_LINE };
        self.fixture.clone().unwrap_or_else(|| paths::absolute(Path::new(default)))
    }

    /// Whether the project has to be found among the folder's files instead.
    pub(super) fn lacks_default_fixture(&self) -> bool {
        let path = self.path();
        path.ends_with(DEFAULT_FIXTURE) && !path.exists() && self.entities.is_none()
    }

    /// Reads the fixture, and all that it names, from `files`.
    pub(crate) fn load(&self, files: &Files, purpose: Purpose) -> Loaded {
        load::fixture(files, &self.path(), self.read(files), &self.options(purpose))
    }

    /// Reads the fixture from `own`, and all that it names from `files`. Tests are not read.
    pub(super) fn load_from(&self, own: &Files, files: &Files) -> Loaded {
        let (format, mut options) = (self.read(own), self.options(Purpose::Policies));
        if let Format::CedarFixture(document) = &format {
            options.spare_bases = fixture::bases(own, document);
        }
        load::fixture(files, &self.path(), format, &options)
    }

    fn read(&self, files: &Files) -> Format {
        let path = self.path();
        if self.policies.is_empty() {
            return classify::file(files, &path);
        }
        let text = self.flags_as_fixture(&|path| path.to_string_lossy().into_owned());
        classify::text(&Arc::new(Source::new(&path, text)))
    }

    pub(super) fn options(&self, purpose: Purpose) -> fixture::Options {
        fixture::Options { entities: self.entities.clone(), ..fixture::Options::new(purpose) }
    }

    /// The flags, except `--entities`, as the keys of a fixture. `name` writes each path.
    pub(super) fn flags_as_fixture(&self, name: &dyn Fn(&Path) -> String) -> String {
        let quoted = |path: &PathBuf| yaml_text::quoted(&name(path));
        let mut text = format!(
            "schemaVersion: 1\npolicies: {}\n",
            yaml_text::list(self.policies.iter().map(quoted))
        );
        match &self.schema[..] {
            [] => {}
            [only] => text += &format!("schema: {}\n", quoted(only)),
            several => {
                text += &format!("schema: {}\n", yaml_text::list(several.iter().map(quoted)))
            }
        }
        if let Some(host) = self.host {
            text += &format!("host: {}\n", host.name());
        }
        if let Some(links) = &self.links {
            text += &format!("links: {}\n", quoted(links));
        }
        text
    }
}
