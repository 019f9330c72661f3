//! The files that a project reads, and what its fixture says beside naming them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use precedent_base::input::{Files, Place, ReadError, paths};
use precedent_base::model::{Cause, OpaqueInput};
use precedent_cedar::engine::Project;
use precedent_cedar::formats::fixture::Settings;
use precedent_cedar::syntax::tokens::tokens;
use precedent_rulegate::Manifest;

use crate::workspace::classify::{self, Format};
use crate::workspace::history::{Pair, Suites};

/// The files of one version of a project. One file can be in several sets.
#[derive(Debug, Default)]
pub(super) struct Inputs {
    /// With the file of links.
    pub(super) policies: BTreeSet<PathBuf>,
    pub(super) schema: BTreeSet<PathBuf>,
    /// Empty if they are declared to be samples.
    pub(super) entities: BTreeSet<PathBuf>,
    pub(super) has_sample_entities: bool,
}

impl Inputs {
    /// Those of the old and of the new version, unless one of them could not be loaded.
    pub(super) fn of_pair(pair: &Pair) -> Option<(Self, Self)> {
        Some(match pair.suites.as_ref().ok()? {
            Suites::Cedar { old, new } => (Self::of_project(old), Self::of_project(&new.policies)),
            Suites::RuleGate { old, new } => {
                (Self::of_manifest(old), Self::of_manifest(&new.policies))
            }
        })
    }

    pub(super) fn of_project(project: &Project) -> Self {
        let (policies, schema) = (&project.policies, &project.schema);
        let has_sample_entities = project.assume.entities_are_samples;
        let entities = if has_sample_entities { &[] } else { &*project.store.files };
        // A Terraform module is listed both as its folder and by its files.
        let is_no_folder = |path: &&PathBuf| !path.is_dir();
        let policy_files = policies.files.iter().filter(is_no_folder);
        let schema_files = schema.iter().flat_map(|schema| &schema.files).filter(is_no_folder);
        Self {
            policies: policy_files.chain(&policies.links_file).cloned().collect(),
            schema: schema_files.cloned().collect(),
            entities: entities.iter().cloned().collect(),
            has_sample_entities,
        }
    }

    /// The version that lacks a project has an empty copy of its manifest, and reads no file.
    fn of_manifest(manifest: &Manifest) -> Self {
        let mut inputs = Self::default();
        if !manifest.policies.is_empty() {
            inputs.policies.insert(manifest.document.source.path.to_path_buf());
        }
        inputs
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.policies.iter().chain(&self.schema).chain(&self.entities)
    }
}

/// Nothing for a RuleGate project, whose fixture has none.
pub(super) fn settings(files: &Files, fixture: &Path) -> Settings {
    match classify::file(files, fixture) {
        Format::CedarFixture(document) => Settings::read(files, &document),
        _ => Settings::default(),
    }
}

/// Equal for two versions of a file that differ only in line breaks or, if they are Cedar text,
/// in layout and comments.
pub(super) fn content_digest(files: &Files, path: &Path) -> Result<String, ReadError> {
    let source = match files.read(path) {
        Ok(source) | Err(ReadError::Encoding(_, source)) => source,
        Err(error) => return Err(error),
    };
    let parts: Vec<&str> = if is_cedar_text(path) && !source.text.trim_start().starts_with('{') {
        tokens(&source.text, 0).map(|(_, token)| token).collect()
    } else {
        source.text.lines().collect()
    };
    Ok(Cause::digest(&parts))
}

/// Covers the names and the contents of some files on disk.
pub(super) fn digest_of_all<'p>(files: impl IntoIterator<Item = &'p PathBuf>) -> String {
    let mut parts = Vec::new();
    for path in files {
        parts.push(name_in_repository(path));
        parts.push(content_digest(&Files::disk(), path).unwrap_or_default());
    }
    Cause::digest(&parts)
}

pub(super) fn is_cedar_text(path: &Path) -> bool {
    paths::ends_with(path, &[".cedar", ".cedarschema"])
}

/// A name that is the same in every clone. Outside a repository it starts at the working folder.
pub(super) fn name_in_repository(path: &Path) -> String {
    let real = paths::real(paths::folder_of(path)).join(path.file_name().unwrap_or_default());
    let here = paths::real(Path::new("."));
    paths::relative(&real, paths::repository_top(paths::folder_of(&real)).unwrap_or(&here))
}

/// A whole file as an input whose effect is not known. `meaning` changes with its content.
pub(super) fn opaque_file(path: &Path, meaning: String) -> OpaqueInput {
    let place = Place { file: path.into(), line: 1, column: 1 };
    OpaqueInput { name: name_in_repository(path), meaning, text: String::new(), place }
}
