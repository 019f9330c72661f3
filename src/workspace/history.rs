//! Finds the old version of a project, also where the change adds, moves or deletes it.

mod moves;
mod pair;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, Files, Source, paths};
use precedent_base::model::{Language, Purpose};
use precedent_cedar::formats::fixture;
use rayon::prelude::*;

use self::moves::Origin;
use super::classify::{self, Syntax};
use super::load::{self, Loaded};
use super::project::ProjectSource;
use super::projects::{self, Identity};

pub(crate) use pair::{Pair, Suites, in_old_version};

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

/// A fixture or manifest that either version has, and the project that it describes in each.
struct Found {
    path: PathBuf,
    old: Identity,
    new: Identity,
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
            "`{name}` has moved on by {count} commit(s) that this branch lacks, so their edits \
             show here as undone"
        );
        let warning = Diagnostic::warning(Category::Load, Code::BaseMoved, message);
        Some(warning.help(format!("`--base {name}...HEAD` compares with where the branch began")))
    }

    pub(crate) fn pair(&self, source: &ProjectSource) -> Pair {
        self.pair_with_origin(source).0
    }

    /// Whether the old version has its own counterpart of the file that `--entities` names.
    pub(super) fn has_own_version_of(&self, entities: &Path) -> bool {
        matches!(self.named, OldVersion::Path(_)) || self.files.is_file(entities)
    }

    /// Each project that either version has below a folder.
    pub(super) fn pairs_in(&self, folder: &Path) -> Result<Vec<Pair>, Diagnostic> {
        let (deleted, present): (Vec<Found>, Vec<Found>) =
            self.found_in(folder)?.into_iter().partition(|it| it.new == Identity::Missing);
        let pair = |found: &Found| self.pair_with_origin(&ProjectSource::of_fixture(&found.path));
        let (mut pairs, origins): (Vec<_>, Vec<_>) = present.par_iter().map(pair).unzip();
        let moved: Vec<Identity> =
            origins.iter().flatten().map(|path| Identity::of(&self.files, path)).collect();
        for found in deleted {
            if self.files.is_not_checked_out(&found.path) {
                let message = format!(
                    "`{}` is not checked out, so its project cannot be compared",
                    paths::short(&found.path)
                );
                let error = Diagnostic::new(Category::Load, Code::GitFailed, message);
                return Err(error.help("add it to the sparse checkout, or name a smaller folder"));
            }
            if !moved.contains(&found.old) {
                pairs.push(self.deleted(&found.path));
            }
        }
        Ok(pairs)
    }

    /// One file for each project.
    fn found_in(&self, folder: &Path) -> Result<Vec<Found>, Diagnostic> {
        let (disk, old_folder) = (Files::disk(), self.old_path(folder));
        let mut listed = projects::below(&disk, folder)?;
        for old in projects::below(&self.files, &old_folder).map_err(in_old_version)? {
            listed.push(folder.join(old.strip_prefix(&old_folder).unwrap_or(&old)));
        }
        if listed.is_empty() {
            let message = format!("`{}` holds no fixture and no manifest", paths::short(folder));
            let error = Diagnostic::new(Category::Load, Code::NothingFound, message);
            return Err(error.in_file(folder));
        }
        // A manifest that a fixture names is compared through the fixture, which has requests.
        listed.sort_by_key(|path| (!paths::is_fixture(path), path.clone()));
        listed.dedup();
        let identify = |path: PathBuf| Found {
            old: Identity::of(&self.files, &self.old_path(&path)),
            new: Identity::of(&disk, &path),
            path,
        };
        let mut found: Vec<Found> = listed.into_iter().map(identify).collect();
        let mut seen = HashSet::default();
        found.retain(|it| seen.insert((it.old.clone(), it.new.clone())));

        // To add or delete one of a project's several fixtures is not to add or delete the project.
        seen.retain(|(old, new)| *old != Identity::Missing && *new != Identity::Missing);
        found.retain(|it| match (&it.old, &it.new) {
            (Identity::Missing, new) => !seen.iter().any(|(_, kept)| kept.has_policies_of(new)),
            (old, Identity::Missing) => !seen.iter().any(|(kept, _)| kept == old),
            _ => true,
        });
        Ok(found)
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
            let (old, new) = rayon::join(|| load_old(&self.files, &old_path), load_new);
            let mut pair = Pair::new(old, new);
            if is_named && projects::have_same_policies(&disk, &old_path, &path) {
                pair.note = Some(format!(
                    "`{}` names the very same policy files, so no edit to them can show.",
                    paths::short(&old_path)
                ));
            }
            return (pair, None);
        }
        let new = load_new();
        if !source.policies.is_empty() {
            return (self.pair_of_flags(source, new), None);
        }
        let in_place = match self.named {
            OldVersion::Revision(_) => {
                ProjectSource::of_fixture(&path).load_from(&disk, &self.files, Purpose::Policies)
            }
            OldVersion::Path(_) => load_as_if_at(&path, &old_path),
        };
        match moves::origin(&self.files, &new) {
            Some(origin) if origin.names_same_policies || in_place.suite.is_err() => {
                let from = origin.old.info.path.clone();
                (moved(origin, new), Some(from))
            }
            _ if is_absent(&in_place, &self.files) => (Pair::added(new), None),
            _ => {
                let old = match &self.named {
                    OldVersion::Revision(name) => name.clone(),
                    OldVersion::Path(folder) => paths::short(folder),
                };
                let guess = format!(
                    "the fixture is not in `{old}`, so the policy files that it names now were \
                     read from there"
                );
                (Pair { guess: Some(guess), ..Pair::new(in_place, new) }, None)
            }
        }
    }

    /// The files that the flags name, as they were at the revision.
    fn pair_of_flags(&self, source: &ProjectSource, new: Loaded) -> Pair {
        let mut old_source = source.clone();
        // A dump of entities is no part of the repository.
        old_source.entities.take_if(|path| !self.has_own_version_of(path));
        let old = old_source.load(&self.files, Purpose::Policies);
        if has_no_policies(&old) { Pair::added(new) } else { Pair::new(old, new) }
    }

    /// Deleting a fixture does not take its policies out of production, so those that are left count.
    fn deleted(&self, path: &Path) -> Pair {
        let old_path = self.old_path(path);
        let old = load_old(&self.files, &old_path);
        let left = match self.named {
            OldVersion::Revision(_) => ProjectSource::of_fixture(path).load_from(
                &self.files,
                &Files::disk(),
                Purpose::Policies,
            ),
            OldVersion::Path(_) => load_as_if_at(&old_path, path),
        };
        let is_gone = is_absent(&left, &Files::disk());
        let pair = if is_gone { Pair::deleted(old, path) } else { Pair::new(old, left) };
        Pair { note: Some(format!("The change deletes `{}`.", paths::short(path))), ..pair }
    }
}

fn load_old(files: &Files, path: &Path) -> Loaded {
    ProjectSource::of_fixture(path).load(files, Purpose::Policies)
}

/// What a fixture would name if it lay in the other version's folder.
fn load_as_if_at(path: &Path, place: &Path) -> Loaded {
    let disk = Files::disk();
    let Ok(source) = disk.read(path) else { return load_old(&disk, path) };
    let format = classify::text(&Arc::new(Source::new(place, source.text.clone())), Syntax::ByName);
    let mut options = fixture::Options::new(Purpose::Policies);
    if let classify::Format::CedarFixture(document) = classify::text(&source, Syntax::ByName) {
        for base in fixture::bases(&disk, &document) {
            let way = paths::relative(&base.path, paths::folder_of(path));
            let spare = Source::new(disk.beside(place, &way), base.text.clone());
            options.spare_bases.push(Arc::new(spare));
        }
    }
    load::fixture(&disk, place, format, &options)
}

fn moved(origin: Origin, new: Loaded) -> Pair {
    let from = paths::short(&origin.old.info.path);
    let guess = origin.rival.map(|rival| {
        format!(
            "the project may have moved from `{from}` or from `{}`; move one at a time, or name \
             the old one with `--old`",
            paths::short(&rival)
        )
    });
    let note = format!("The old version is that of `{from}`, which has moved.");
    Pair { note: Some(note), guess, ..Pair::new(origin.old, new) }
}

/// Whether a version lacks the project altogether. It may have files that projects share.
fn is_absent(loaded: &Loaded, files: &Files) -> bool {
    let lacks_files = match &loaded.suite {
        Ok(_) => false,
        Err(errors) => errors.iter().any(|it| it.code == Code::FileNotFound),
    };
    has_no_policies(loaded) || lacks_files && !files.is_folder(paths::folder_of(&loaded.info.path))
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
