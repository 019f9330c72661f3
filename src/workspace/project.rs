//! The project that a command without tests works on: a fixture, or what flags name in its place.

use super::DEFAULT_FIXTURE;
use super::classify::{self, Format, Syntax};
use super::load::{self, Loaded};
use crate::cedar::formats::fixture;
use crate::input::{Files, Source, paths, yaml_text};
use crate::model::Purpose;
use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;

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
    /// Replaces the fixture's entities.
    pub(crate) entities: Option<PathBuf>,
}

impl ProjectSource {
    pub(crate) fn of_fixture(path: &Path) -> Self {
        Self { fixture: Some(path.to_owned()), ..Self::default() }
    }

    pub(crate) fn path(&self) -> PathBuf {
        let default = if self.policies.is_empty() { DEFAULT_FIXTURE } else { COMMAND_LINE };
        self.fixture.clone().unwrap_or_else(|| paths::absolute(Path::new(default)))
    }

    /// Reads the fixture, and all that it names, from `files`.
    pub(crate) fn load(&self, files: &Files, purpose: Purpose) -> Loaded {
        self.load_from(files, files, purpose)
    }

    /// Reads the fixture from `own`, and all that it names from `files`.
    pub(super) fn load_from(&self, own: &Files, files: &Files, purpose: Purpose) -> Loaded {
        let path = self.path();
        let format = if self.policies.is_empty() {
            classify::file(own, &path, Syntax::ByName)
        } else {
            classify::text(&Arc::new(Source::new(&path, self.flags_as_fixture())), Syntax::ByName)
        };
        let mut options = fixture::Options::new(purpose);
        options.entities = self.entities.clone();
        if let Format::CedarFixture(document) = &format
            && !std::ptr::eq(own, files)
        {
            options.spare_bases = fixture::bases(own, document);
        }
        load::fixture(files, &path, format, &options)
    }

    fn flags_as_fixture(&self) -> String {
        let quoted = |path: &PathBuf| yaml_text::quoted(&path.to_string_lossy());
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
        if let Some(links) = &self.links {
            text += &format!("links: {}\n", quoted(links));
        }
        text
    }
}
