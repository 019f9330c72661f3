//! The old and the new version of one project, loaded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, ErrorList};
use precedent_base::model::{FileInfo, Suite};
use precedent_cedar::engine::Project;
use precedent_rulegate::Manifest;

use crate::workspace::load::{AnySuite, Loaded};

/// The two versions of one project.
pub(crate) struct Pair {
    /// Of the new version.
    pub(crate) info: FileInfo,
    pub(crate) suites: Result<Suites, ErrorList>,
    /// What a reviewer should know of where a version was found.
    pub(crate) note: Option<String>,
    /// Why we may have picked the wrong files for a version, if there is any doubt.
    pub(crate) guess: Option<String>,
    /// The old version's own fixture or manifest, if it has one.
    pub(crate) old_fixture: Option<PathBuf>,
    /// Whether the change deletes the fixture. The new version is then what is left of its files.
    pub(crate) is_deleted: bool,
}

/// The old policies, and the new ones with their tests. A version that has none denies everything.
pub(crate) enum Suites {
    Cedar { old: Arc<Project>, new: Suite<Project> },
    RuleGate { old: Arc<Manifest>, new: Suite<Manifest> },
}

impl Pair {
    pub(super) fn new(old: Loaded, new: Loaded) -> Self {
        let suites = match (old.suite, new.suite) {
            (_, Err(errors)) => Err(errors),
            (Err(errors), _) => Err(errors.map(in_old_version)),
            (Ok(AnySuite::Cedar(old)), Ok(AnySuite::Cedar(new))) => {
                Ok(Suites::Cedar { old: old.policies, new })
            }
            (Ok(AnySuite::RuleGate(old)), Ok(AnySuite::RuleGate(new))) => {
                Ok(Suites::RuleGate { old: old.policies, new })
            }
            (Ok(AnySuite::Cedar(_)), Ok(AnySuite::RuleGate(_)))
            | (Ok(AnySuite::RuleGate(_)), Ok(AnySuite::Cedar(_))) => {
                let message = "the two fixtures are not in the same policy language";
                Err(Diagnostic::new(Category::Analysis, Code::LanguagesDiffer, message).into())
            }
        };
        Self {
            info: new.info,
            suites,
            note: None,
            guess: None,
            old_fixture: None,
            is_deleted: false,
        }
    }

    /// A project that only the new version has.
    pub(super) fn added(new: Loaded) -> Self {
        let note = "The old version has none of these policies, so it denies everything.";
        let old = emptied(&new, &new.info.path);
        Self { note: Some(note.into()), ..Self::new(old, new) }
    }

    /// A project that only the old version has. `path` is where the new one would have it.
    pub(super) fn deleted(old: Loaded, path: &Path) -> Self {
        let mut new = emptied(&old, path);
        new.suite = new.suite.map_err(|errors| errors.map(in_old_version));
        Self::new(old, new)
    }
}

/// The same project without any policy or test.
fn emptied(loaded: &Loaded, path: &Path) -> Loaded {
    let suite = match &loaded.suite {
        Ok(AnySuite::Cedar(suite)) => {
            let policies = Arc::new(suite.policies.emptied());
            Ok(AnySuite::Cedar(Suite::new(&suite.source, policies, Vec::new())))
        }
        Ok(AnySuite::RuleGate(suite)) => {
            let policies = Arc::new(suite.policies.emptied());
            Ok(AnySuite::RuleGate(Suite::new(&suite.source, policies, Vec::new())))
        }
        Err(errors) => Err(errors.clone()),
    };
    Loaded { info: FileInfo::new(path, loaded.info.language), suite }
}

pub(crate) fn in_old_version(mut error: Diagnostic) -> Diagnostic {
    error.message = format!("in the old version: {}", error.message);
    error
}
