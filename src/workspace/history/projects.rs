//! Lists the projects below a folder, and tells which files describe the same one.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::cedar::formats::fixture;
use crate::cedar::load::project::ProjectFiles;
use crate::input::{Diagnostic, Document, Files, ReadError, paths};
use crate::rulegate;
use crate::workspace::classify::{self, Damage, Format, Syntax};

/// Equal for files that describe the same project.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// The files that it names, and what is written in place.
    Cedar(Box<ProjectFiles>, String),
    /// The manifest.
    RuleGate(PathBuf),
    /// A file with errors, which is like no other.
    Unknown(PathBuf),
    Missing,
}

impl Identity {
    pub(super) fn of(files: &Files, path: &Path) -> Self {
        let known = match classify::file(files, path, Syntax::ByName) {
            Format::CedarFixture(document) => fixture::identity(files, &document)
                .map(|(named, written)| Self::Cedar(Box::new(named), written)),
            Format::RuleGateFixture(document) => {
                rulegate::manifest_of(files, &document).map(Self::RuleGate)
            }
            Format::Manifest(_) => Some(Self::RuleGate(path.to_owned())),
            Format::Damaged(Damage::Unreadable(ReadError::NotFound)) => Some(Self::Missing),
            _ => None,
        };
        known.unwrap_or_else(|| Self::Unknown(path.to_owned()))
    }

    /// Whether both have the same policies, links and schema, whatever their data and assumptions.
    pub(super) fn has_policies_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Cedar(own, _), Self::Cedar(other, _)) => {
                own.policies == other.policies
                    && own.exclude == other.exclude
                    && own.links == other.links
                    && own.schema == other.schema
                    && own.variables == other.variables
            }
            (Self::RuleGate(own), Self::RuleGate(other)) => own == other,
            _ => false,
        }
    }
}

pub(super) fn have_same_policies(files: &Files, first: &Path, second: &Path) -> bool {
    Identity::of(files, first).has_policies_of(&Identity::of(files, second))
}

/// The fixtures and manifests below a folder, and the files of other names that describe a project.
pub(super) fn below(files: &Files, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let (mut found, mut others) = (Vec::new(), Vec::new());
    for path in files.below(folder, paths::is_searched)? {
        if paths::is_litter(&path) {
            continue;
        }
        if paths::is_fixture(&path) || classify::is_manifest(files, &path) {
            found.push(path);
        } else if let Some(document) = cedar_project(files, &path) {
            others.push((path, document));
        }
    }
    if others.is_empty() {
        return Ok(found);
    }
    // A file that another extends may be only part of a project.
    let mut bases: HashSet<PathBuf> = HashSet::default();
    for path in found.iter().chain(others.iter().map(|(path, _)| path)) {
        if let Format::CedarFixture(document) = classify::file(files, path, Syntax::ByName) {
            bases.extend(fixture::bases(files, &document).iter().map(|it| it.path.to_path_buf()));
        }
    }
    let tested: Vec<Identity> = found.iter().map(|path| Identity::of(files, path)).collect();
    for (path, document) in others {
        let identity = Identity::of(files, &path);
        let is_only_more_tests = document.root().get("tests").is_some()
            && tested.iter().any(|it| it.has_policies_of(&identity));
        if !bases.contains(&path) && !is_only_more_tests {
            found.push(path);
        }
    }
    Ok(found)
}

/// Other tools' YAML has `schemaVersion` too, so it also has to name policies or a base.
fn cedar_project(files: &Files, path: &Path) -> Option<Document> {
    if !paths::is_yaml(path) {
        return None;
    }
    let source = files.look_into(path).ok()?;
    if !source.text.contains("schemaVersion") && !source.text.contains("extends") {
        return None;
    }
    let Format::CedarFixture(document) = classify::text(&source, Syntax::ByName) else {
        return None;
    };
    let has = |key| document.root().get(key).is_some();
    let is_ours = has("schemaVersion") && has("policies")
        || fixture::project_files(files, &document).is_some();
    if is_ours { Some(document) } else { None }
}
