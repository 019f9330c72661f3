//! Finds the old version of a project, also where the change adds, moves or deletes it.

use foldhash::HashSet;
use rayon::prelude::*;
use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;

use super::classify::{self, Damage, Format, Syntax};
use super::load::{AnySuite, Loaded};
use super::project::ProjectSource;
use crate::cedar::engine::project::Project;
use crate::cedar::formats::fixture;
use crate::cedar::load::project::ProjectFiles;
use crate::input::{Category, Code, Diagnostic, ErrorList, Files, ReadError, paths, yaml_text};
use crate::model::{FileInfo, Language, Policies, Purpose, Suite};
use crate::rulegate::{self, Manifest};

/// What the user named as the old version.
#[derive(Clone, Debug)]
pub(crate) enum OldVersion {
    Revision(String),
    /// A fixture, or a folder that stands for the new one.
    Path(PathBuf),
}

/// The files of the old version.
pub(crate) struct History {
    named: OldVersion,
    files: Files,
    /// The fixture or folder of the new version.
    new_path: PathBuf,
}

/// The two versions of one project.
pub(crate) struct Pair {
    /// Of the new version.
    pub(crate) info: FileInfo,
    pub(crate) suites: Result<Suites, ErrorList>,
    /// What a reviewer should know of where a version was found.
    pub(crate) note: Option<String>,
    /// Why a version may lack some of its policies, if it may.
    pub(crate) guess: Option<String>,
}

/// The old policies, and the new ones with their tests. A version that has none denies everything.
pub(crate) enum Suites {
    Cedar { old: Arc<Project>, new: Suite<Project> },
    RuleGate { old: Arc<Manifest>, new: Suite<Manifest> },
}

/// Equal for fixtures that describe the same project.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Cedar(ProjectFiles, String),
    RuleGate(PathBuf),
    Unknown(PathBuf),
    Missing,
}

impl History {
    pub(crate) fn open(new_path: &Path, named: &OldVersion) -> Result<Self, Diagnostic> {
        let files = match named {
            OldVersion::Revision(name) => {
                Files::git(new_path.ancestors().find(|it| it.is_dir()).unwrap_or(new_path), name)?
            }
            OldVersion::Path(_) => Files::disk(),
        };
        Ok(Self { named: named.clone(), files, new_path: new_path.to_owned() })
    }

    pub(crate) fn warning(&self) -> Option<Diagnostic> {
        let (OldVersion::Revision(name), count @ 1..) =
            (&self.named, self.files.commits_ahead_of_head())
        else {
            return None;
        };
        let message = format!(
            "`{name}` has moved on by {count} commit(s) that this branch lacks, so their edits show here as undone"
        );
        let warning = Diagnostic::warning(Category::Load, Code::BaseMoved, message);
        Some(warning.help(format!("`--base {name}...HEAD` compares with where the branch began")))
    }

    pub(crate) fn pair(&self, source: &ProjectSource) -> Pair {
        self.pair_with_origin(source).0
    }

    /// Each project that either version has below a folder.
    pub(super) fn pairs_in(&self, folder: &Path) -> Result<Vec<Pair>, Diagnostic> {
        let disk = Files::disk();
        let mut fixtures = projects_in(&disk, folder)?;
        let old_folder = self.old_path(folder);
        for old in projects_in(&self.files, &old_folder)? {
            let new = folder.join(old.strip_prefix(&old_folder).unwrap_or(&old));
            if !fixtures.contains(&new) {
                fixtures.push(new);
            }
        }
        // A manifest that a fixture names is compared through the fixture, which has requests.
        fixtures.sort_by_key(|path| (!paths::is_fixture(path), path.clone()));
        let mut seen = HashSet::default();
        fixtures.retain(|path| {
            seen.insert((identity(&self.files, &self.old_path(path)), identity(&disk, path)))
        });
        if fixtures.is_empty() {
            let message = format!("`{}` holds no fixture and no manifest", paths::short(folder));
            return Err(
                Diagnostic::new(Category::Load, Code::NothingFound, message).in_file(folder)
            );
        }
        let (kept, deleted): (Vec<_>, Vec<_>) =
            fixtures.into_iter().partition(|path| path.is_file());
        let pair = |path: &PathBuf| self.pair_with_origin(&ProjectSource::of_fixture(path));
        let (mut pairs, moved): (Vec<_>, Vec<_>) = kept.par_iter().map(pair).unzip();
        let moved: Vec<Identity> =
            moved.iter().flatten().map(|path| identity(&self.files, path)).collect();
        for path in deleted {
            if !moved.contains(&identity(&self.files, &self.old_path(&path))) {
                pairs.push(self.deleted(&path));
            }
        }
        Ok(pairs)
    }

    fn old_path(&self, new: &Path) -> PathBuf {
        match (&self.named, new.strip_prefix(&self.new_path)) {
            (OldVersion::Path(old), Ok(inside)) => {
                old.components().chain(inside.components()).collect()
            }
            _ => new.to_owned(),
        }
    }

    /// Also gives the old fixture, if it has moved.
    fn pair_with_origin(&self, source: &ProjectSource) -> (Pair, Option<PathBuf>) {
        let (disk, path) = (Files::disk(), source.path());
        let load_new = || source.load(&disk, Purpose::Samples);
        let old_path = self.old_path(&path);
        let is_named = matches!(self.named, OldVersion::Path(_)) && path == self.new_path;
        if is_named || self.files.is_file(&old_path) {
            let (old, new) = rayon::join(|| self.load(&old_path), load_new);
            return (Pair::new(Some(old), new), None);
        }
        let new = load_new();
        let OldVersion::Revision(revision) = &self.named else { return (Pair::added(new), None) };
        if source.policies.is_empty()
            && let Some(old) = self.moved_from(&new)
        {
            let origin = old.info.path.clone();
            let note =
                format!("The old version is that of `{}`, which has moved.", paths::short(&origin));
            return (Pair { note: Some(note), ..Pair::new(Some(old), new) }, Some(origin));
        }
        // A dump of entities is no part of the repository.
        let old = ProjectSource { entities: None, ..source.clone() }.load_from(
            &disk,
            &self.files,
            Purpose::Policies,
        );
        if has_no_policies(&old) {
            return (Pair::added(new), None);
        }
        let mut pair = Pair::new(Some(old), new);
        if source.policies.is_empty() {
            pair.guess = Some(format!(
                "the fixture is not in `{revision}`, so the policy files that it names now were read from there"
            ));
        }
        (pair, None)
    }

    fn load(&self, fixture: &Path) -> Loaded {
        ProjectSource::of_fixture(fixture).load(&self.files, Purpose::Policies)
    }

    /// Of the fixtures that are gone, the one that has most policies in common with the new one.
    fn moved_from(&self, new: &Loaded) -> Option<Loaded> {
        let texts = policy_texts(new);
        let mut gone = self.files.every_file();
        gone.retain(|path| paths::is_fixture(path) && !path.exists());
        let scored = gone.iter().rev().map(|path| self.load(path)).map(|old| {
            let same_place = old.info.policies.is_some() && old.info.policies == new.info.policies;
            ((same_place, policy_texts(&old).intersection(&texts).count()), old)
        });
        scored
            .filter(|(score, _)| *score > (false, 0))
            .max_by_key(|(score, _)| *score)
            .map(|(_, old)| old)
    }

    /// Deleting a fixture does not take its policies out of production, so those that are left count.
    fn deleted(&self, path: &Path) -> Pair {
        let old = self.load(&self.old_path(path));
        let source = ProjectSource::of_fixture(&self.old_path(path));
        let left = source.load_from(&self.files, &Files::disk(), Purpose::Policies);
        let note = Some(format!("The change deletes `{}`.", paths::short(path)));
        if matches!(self.named, OldVersion::Revision(_))
            && paths::is_fixture(path)
            && !has_no_policies(&left)
        {
            return Pair { note, ..Pair::new(Some(old), left) };
        }
        let suite =
            old.suite.as_ref().map_err(|errors| errors.clone().map(in_old_version)).map(|old| {
                match old {
                    AnySuite::Cedar(old) => AnySuite::Cedar(Suite::new(
                        &old.source,
                        Arc::new(old.policies.emptied()),
                        Vec::new(),
                    )),
                    AnySuite::RuleGate(old) => AnySuite::RuleGate(Suite::new(
                        &old.source,
                        Arc::new(old.policies.emptied()),
                        Vec::new(),
                    )),
                }
            });
        let new = Loaded { info: FileInfo::new(path, old.info.language), suite };
        Pair { note, ..Pair::new(Some(old), new) }
    }
}

impl Pair {
    fn new(old: Option<Loaded>, new: Loaded) -> Self {
        let old = old.map(|old| old.suite.map_err(|errors| errors.map(in_old_version))).transpose();
        let suites = match (old, new.suite) {
            (_, Err(errors)) | (Err(errors), _) => Err(errors),
            (Ok(None), Ok(AnySuite::Cedar(new))) => {
                Ok(Suites::Cedar { old: Arc::new(new.policies.emptied()), new })
            }
            (Ok(None), Ok(AnySuite::RuleGate(new))) => {
                Ok(Suites::RuleGate { old: Arc::new(new.policies.emptied()), new })
            }
            (Ok(Some(AnySuite::Cedar(old))), Ok(AnySuite::Cedar(new))) => {
                Ok(Suites::Cedar { old: old.policies, new })
            }
            (Ok(Some(AnySuite::RuleGate(old))), Ok(AnySuite::RuleGate(new))) => {
                Ok(Suites::RuleGate { old: old.policies, new })
            }
            (Ok(Some(AnySuite::Cedar(_))), Ok(AnySuite::RuleGate(_)))
            | (Ok(Some(AnySuite::RuleGate(_))), Ok(AnySuite::Cedar(_))) => {
                let message = "the two fixtures are not in the same policy language";
                Err(Diagnostic::new(Category::Analysis, Code::LanguagesDiffer, message).into())
            }
        };
        Self { info: new.info, suites, note: None, guess: None }
    }

    fn added(new: Loaded) -> Self {
        let note = "The old version has none of these policies, so it denies everything.";
        Self { note: Some(note.into()), ..Self::new(None, new) }
    }
}

pub(super) fn in_old_version(mut error: Diagnostic) -> Diagnostic {
    error.message = format!("in the old version: {}", error.message);
    error
}

fn has_no_policies(loaded: &Loaded) -> bool {
    let Err(errors) = &loaded.suite else { return false };
    match loaded.info.language {
        Language::Cedar => {
            loaded.info.policies.is_none() && errors.iter().all(|it| it.code == Code::FileNotFound)
        }
        Language::RuleGate => errors.first().code == Code::ManifestFileNotFound,
    }
}

fn policy_texts(loaded: &Loaded) -> HashSet<String> {
    let outline = match &loaded.suite {
        Ok(AnySuite::Cedar(suite)) => suite.policies.outline(),
        Ok(AnySuite::RuleGate(suite)) => suite.policies.outline(),
        Err(_) => return HashSet::default(),
    };
    outline
        .into_iter()
        .flatten()
        .map(|policy| policy.source.slice(policy.span).to_owned())
        .collect()
}

/// The fixtures and manifests below a folder.
fn projects_in(files: &Files, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut found = files.below(folder, paths::is_searched)?;
    found.retain(|path| {
        !paths::is_litter(path) && (paths::is_fixture(path) || classify::is_manifest(files, path))
    });
    Ok(found)
}

fn identity(files: &Files, path: &Path) -> Identity {
    let known = match classify::file(files, path, Syntax::ByName) {
        Format::CedarFixture(document) => {
            let own = ["assume", "entities"]
                .map(|key| document.root().get(key).map(yaml_text::flow).unwrap_or_default());
            fixture::project_files(files, &document)
                .map(|named| Identity::Cedar(named, own.concat()))
        }
        Format::RuleGateFixture(document) => {
            rulegate::manifest_of(files, &document).map(Identity::RuleGate)
        }
        Format::Manifest(_) => Some(Identity::RuleGate(path.to_owned())),
        Format::Damaged(Damage::Unreadable(ReadError::NotFound)) => Some(Identity::Missing),
        _ => None,
    };
    known.unwrap_or_else(|| Identity::Unknown(path.to_owned()))
}
