//! Lists the projects below a folder, and tells which files describe the same one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::{Files, ReadError, Source, paths};
use precedent_cedar::formats::fixture;
use precedent_cedar::load::inputs::Input;
use precedent_cedar::load::project::ProjectFiles;
use precedent_rulegate as rulegate;

use super::classify::{self, Damage, Format};
use super::project::load_policies;

/// Equal for files that describe the same project.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// The files that it names, and what is written in place, as a YAML list.
    Cedar(Box<ProjectFiles>, String),
    /// The manifest.
    RuleGate(PathBuf),
    /// A file with errors, which is like no other.
    Unknown(PathBuf),
    Missing,
}

impl Identity {
    pub(super) fn of(files: &Files, path: &Path) -> Self {
        let known = match classify::file(files, path) {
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

    /// Whether a glob under its `exclude` matches a file.
    pub(super) fn excludes(&self, file: &Path) -> bool {
        matches!(self, Self::Cedar(named, _) if named.exclude.iter().any(|it| it.matches(file)))
    }

    /// The files and folders under its `policies`.
    pub(super) fn policies(&self) -> &[Input] {
        match self {
            Self::Cedar(named, _) => &named.policies,
            Self::RuleGate(_) | Self::Unknown(_) | Self::Missing => &[],
        }
    }

    /// Whether it keeps all of a base's settings, and only adds ones that the base lacks.
    fn keeps_all_of(&self, base: &Self) -> bool {
        let (Self::Cedar(own, own_written), Self::Cedar(base, written)) = (self, base) else {
            return false;
        };
        own.policies == base.policies
            && own.exclude == base.exclude
            && (base.links.is_none() || own.links == base.links)
            && (base.schema.is_empty() || own.schema == base.schema)
            && (base.variables.is_empty() || own.variables == base.variables)
            && (base.entities.is_empty() || own.entities == base.entities)
            && (written == "[]" || own_written == written)
    }
}

pub(super) fn have_same_policies(files: &Files, first: &Path, second: &Path) -> bool {
    Identity::of(files, first).has_policies_of(&Identity::of(files, second))
}

/// The fixtures and manifests among some files, and any others that describe a project.
pub(super) fn among(files: &Files, listed: Vec<PathBuf>) -> Vec<PathBuf> {
    let (mut found, mut others) = (Vec::new(), Vec::new());
    for path in listed {
        if paths::is_litter(&path) {
            continue;
        }
        if paths::is_fixture(&path) || classify::is_manifest(files, &path) {
            found.push(path);
            continue;
        }
        match cedar_project(files, &path) {
            Some(Format::CedarFixture(document)) => others.push((path, document)),
            Some(_) => found.push(path),
            None => {}
        }
    }
    if others.is_empty() {
        return found;
    }
    let all: Vec<&PathBuf> = found.iter().chain(others.iter().map(|(path, _)| path)).collect();
    let parts = parts_of_others(files, &all);
    for (path, document) in others {
        if document.root().get("tests").is_some() || !parts.contains(&path) {
            found.push(path);
        }
    }
    found
}

/// The bases that are only a part of the fixtures that extend them. A base that names files which
/// no such fixture reads is a project of its own.
fn parts_of_others(files: &Files, all: &[&PathBuf]) -> HashSet<PathBuf> {
    let mut bases: HashSet<PathBuf> = HashSet::default();
    for path in all {
        if let Format::CedarFixture(document) = classify::file(files, path) {
            bases.extend(fixture::bases(files, &document).iter().map(|it| it.path.to_path_buf()));
        }
    }
    let extending = all.iter().filter(|path| !bases.contains(**path));
    let extending: Vec<Identity> = extending.map(|path| Identity::of(files, path)).collect();
    let is_seen = |input: &Input| {
        let mut seen = extending.iter().flat_map(Identity::policies);
        seen.any(|other| input.path.starts_with(&other.path) && input.select == other.select)
    };
    bases.retain(|path| {
        let base = Identity::of(files, path);
        if base.policies().is_empty() || extending.iter().any(|it| it.keeps_all_of(&base)) {
            return true;
        }
        base.policies().iter().all(is_seen) && load_policies(files, path).suite.is_err()
    });
    bases
}

/// Recognises a Cedar fixture under any file name, even a damaged one. Other tools' YAML has
/// `schemaVersion` too, so it must also name policies or a base.
pub(super) fn cedar_project(files: &Files, path: &Path) -> Option<Format> {
    if !paths::is_yaml(path) {
        return None;
    }
    let source = match files.read(path) {
        Ok(source) | Err(ReadError::Encoding(_, source)) => source,
        Err(_) => return None,
    };
    if !source.text.contains("schemaVersion") && !source.text.contains("extends") {
        return None;
    }
    let format = classify::text(&source);
    let is_ours = match &format {
        Format::CedarFixture(document) => {
            let has = |key| document.root().get(key).is_some();
            let is_our_base = |base: &Arc<Source>| base.text.contains("schemaVersion");
            has("schemaVersion") && (has("policies") || has("extends"))
                || fixture::bases(files, document).iter().any(is_our_base)
                || fixture::project_files(files, document).is_some()
        }
        Format::Damaged(Damage::Cedar(_)) => {
            let has = |key| source.text.lines().any(|line| line.starts_with(key));
            has("schemaVersion:") || has("extends:") && has("policies:")
        }
        _ => false,
    };
    if is_ours { Some(format) } else { None }
}
