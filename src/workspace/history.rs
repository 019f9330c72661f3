//! Finds the old version of a project, also where the change adds, moves or deletes it.

mod moves;
mod pair;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, Files, Gap, Source, WorkTree, paths};
use precedent_base::model::{Language, Purpose};
use precedent_cedar::formats::fixture;
use rayon::prelude::*;

use self::moves::Origin;
use super::classify;
use super::load::{self, Loaded};
use super::project::{ProjectSource, load_policies};
use super::projects::{self, Identity};

pub(crate) use pair::{Pair, Suites, in_old_version};

/// What the user named as the old version.
#[derive(Clone, Debug)]
pub(crate) enum OldVersion {
    Revision(String),
    /// A fixture, or a folder that stands for the new one.
    Path(PathBuf),
}

impl OldVersion {
    /// How messages name it.
    pub(crate) fn label(&self) -> String {
        match self {
            Self::Revision(name) => name.clone(),
            Self::Path(path) => paths::short(path),
        }
    }
}

/// The files of the old version.
pub(crate) struct History {
    pub(super) named: OldVersion,
    pub(super) files: Files,
    /// How the disk differs from the old version, if that is a git revision.
    pub(super) work_tree: Option<WorkTree>,
    /// The fixture or folder of the new version.
    new_path: PathBuf,
}

/// A fixture or manifest that either version has, and the project that it describes in each.
#[derive(Clone, Debug)]
pub(super) struct Found {
    /// In the new version.
    pub(super) path: PathBuf,
    pub(super) old: Identity,
    pub(super) new: Identity,
}

impl History {
    pub(crate) fn open(new_path: &Path, named: &OldVersion) -> Result<Self, Diagnostic> {
        let files = match named {
            OldVersion::Revision(name) => {
                Files::git(new_path.ancestors().find(|it| it.is_dir()).unwrap_or(new_path), name)?
            }
            OldVersion::Path(_) => Files::disk(),
        };
        let work_tree = files.work_tree()?;
        Ok(Self { named: named.clone(), files, work_tree, new_path: new_path.to_owned() })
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

    /// Whether the old version has its own counterpart of the file that `--entities` names.
    pub(super) fn has_own_version_of(&self, entities: &Path) -> bool {
        matches!(self.named, OldVersion::Path(_)) || self.files.is_file(entities)
    }

    /// One pair for each project that these files describe.
    pub(super) fn pairs(&self, found: &[Found]) -> Vec<Pair> {
        let (deleted, present): (Vec<Found>, Vec<Found>) =
            one_for_each_project(found).into_iter().partition(|it| it.new == Identity::Missing);
        let pair = |found: &Found| self.pair(&ProjectSource::of_fixture(&found.path));
        let mut pairs: Vec<Pair> = present.par_iter().map(pair).collect();
        let mut moved = Vec::new();
        for (pair, found) in pairs.iter().zip(&present) {
            if let (Some(origin), Identity::Missing) = (&pair.old_fixture, &found.old) {
                moved.push(Identity::of(&self.files, origin));
            }
        }
        let deleted = deleted.iter().filter(|found| !moved.contains(&found.old));
        pairs.extend(deleted.map(|found| self.deleted(&found.path)));
        pairs
    }

    /// The fixtures and manifests that either version has below a folder.
    pub(super) fn found_in(&self, folder: &Path) -> Result<Vec<Found>, Diagnostic> {
        let (disk, old_folder) = (Files::disk(), self.old_path(folder));
        let mut listed = projects::among(&disk, self.new_files(folder)?);
        let old_files = self.files.searched_below(&old_folder).map_err(in_old_version)?;
        for old in projects::among(&self.files, old_files) {
            listed.push(folder.join(old.strip_prefix(&old_folder).unwrap_or(&old)));
        }
        if let Some(path) = listed.iter().find(|path| self.gap(path) == Some(Gap::Sparse)) {
            let message = format!(
                "`{}` is not checked out, so its project cannot be compared",
                paths::short(path)
            );
            let error = Diagnostic::new(Category::Load, Code::GitFailed, message);
            return Err(error.help("add it to the sparse checkout, or name a smaller folder"));
        }
        // A manifest that a fixture names is compared through the fixture, which has requests.
        listed.sort_by_key(|path| (!paths::is_fixture(path), path.clone()));
        listed.dedup();
        Ok(listed.into_iter().map(|path| self.identify(path)).collect())
    }

    pub(super) fn identify(&self, path: PathBuf) -> Found {
        let old = Identity::of(&self.files, &self.old_path(&path));
        Found { old, new: Identity::of(&Files::disk(), &path), path }
    }

    /// The new version's files below a folder: those that a search finds, and those that git
    /// tracks in folders that a search skips. A submodule's files are another repository's.
    pub(super) fn new_files(&self, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut files = Files::disk().searched_below(folder)?;
        if let Some(work_tree) = &self.work_tree {
            let listed: HashSet<PathBuf> = files.iter().cloned().collect();
            let tracked = work_tree.tracked_below(folder).into_iter();
            files.extend(tracked.filter(|path| !listed.contains(path) && path.is_file()));
            files.retain(|path| !work_tree.is_in_submodule(path));
            files.sort();
        }
        Ok(files)
    }

    fn gap(&self, path: &Path) -> Option<Gap> {
        self.work_tree.as_ref()?.gap(path)
    }

    /// Where the old version has what the new one has at this path.
    pub(super) fn old_path(&self, new: &Path) -> PathBuf {
        match &self.named {
            OldVersion::Path(old) if new == self.new_path => old.clone(),
            OldVersion::Path(old) => rebased(new, &self.new_path, old),
            OldVersion::Revision(_) => new.to_owned(),
        }
    }

    /// Where the new version would have a file of the old one. `None` if that is the same path,
    /// as when the fixture that `--old` names is in the same folder.
    pub(super) fn new_path(&self, old: &Path) -> Option<PathBuf> {
        match &self.named {
            OldVersion::Path(named) => {
                Some(rebased(old, named, &self.new_path)).filter(|new| new != old)
            }
            OldVersion::Revision(_) => Some(old.to_owned()),
        }
    }

    pub(crate) fn pair(&self, source: &ProjectSource) -> Pair {
        let (disk, path) = (Files::disk(), source.path());
        let load_new = || source.load(&disk, Purpose::Samples);
        let old_path = self.old_path(&path);
        let is_named = matches!(self.named, OldVersion::Path(_)) && path == self.new_path;
        if is_named || self.files.is_file(&old_path) {
            let (old, new) = rayon::join(|| load_policies(&self.files, &old_path), load_new);
            let mut pair = Pair::new(old, new);
            if is_named && projects::have_same_policies(&disk, &old_path, &path) {
                pair.note = Some(format!(
                    "`{}` names the same policy files, so edits to them cannot be seen.",
                    paths::short(&old_path)
                ));
            }
            return Pair { old_fixture: Some(old_path), ..pair };
        }
        let new = load_new();
        if !source.policies.is_empty() {
            return self.pair_of_flags(source, new);
        }
        let in_place = match self.named {
            OldVersion::Revision(_) => {
                ProjectSource::of_fixture(&path).load_from(&disk, &self.files)
            }
            OldVersion::Path(_) => load_as_if_at(&path, &old_path),
        };
        let is_deleted = |path: &Path| !path.exists() && self.gap(path).is_none();
        match moves::origin(&self.files, &new, is_deleted) {
            Some(origin) if origin.names_same_policies || in_place.suite.is_err() => {
                moved(origin, new)
            }
            _ if is_absent(&in_place, &self.files) => Pair::added(new),
            _ => {
                let old = self.named.label();
                let guess = format!(
                    "the fixture is not in `{old}`, so the policy files that it names now were \
                     read from there"
                );
                Pair { guess: Some(guess), ..Pair::new(in_place, new) }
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

    /// Deleting a fixture does not take its policies out of production, so the policy files that
    /// remain on disk are the new version.
    fn deleted(&self, path: &Path) -> Pair {
        let old_path = self.old_path(path);
        let old = load_policies(&self.files, &old_path);
        let (disk, source) = (Files::disk(), ProjectSource::of_fixture(path));
        let left = match self.named {
            OldVersion::Revision(_) => source.load_from(&self.files, &disk),
            OldVersion::Path(_) => load_as_if_at(&old_path, path),
        };
        let is_gone = is_absent(&left, &disk);
        let pair = if is_gone { Pair::deleted(old, path) } else { Pair::new(old, left) };
        let note = format!("The change deletes `{}`.", paths::short(path));
        Pair { note: Some(note), old_fixture: Some(old_path), is_deleted: true, ..pair }
    }
}

fn one_for_each_project(found: &[Found]) -> Vec<Found> {
    let (mut found, mut seen) = (found.to_vec(), HashSet::default());
    found.retain(|it| seen.insert((it.old.clone(), it.new.clone())));

    // Adding or deleting one of a project's several fixtures does not add or delete the project.
    seen.retain(|(old, new)| *old != Identity::Missing && *new != Identity::Missing);
    found.retain(|it| match (&it.old, &it.new) {
        (Identity::Missing, new) => !seen.iter().any(|(_, kept)| kept.has_policies_of(new)),
        (old, Identity::Missing) => !seen.iter().any(|(kept, _)| kept == old),
        _ => true,
    });
    found
}

/// Takes `path` relative to `from`, and resolves it against `to`. If those two are fixtures, their
/// folders are used.
pub(super) fn rebased(path: &Path, from: &Path, to: &Path) -> PathBuf {
    let is_folder = from.is_dir() || to.is_dir();
    let [from, to] = [from, to].map(|it| if is_folder { it } else { paths::folder_of(it) });
    paths::absolute(&to.join(paths::relative(path, from)))
}

/// What a fixture would name if it lay in the other version's folder.
fn load_as_if_at(path: &Path, place: &Path) -> Loaded {
    let disk = Files::disk();
    let Ok(source) = disk.read(path) else { return load_policies(&disk, path) };
    let mut options = fixture::Options::new(Purpose::Policies);
    if let classify::Format::CedarFixture(document) = classify::text(&source) {
        for base in fixture::bases(&disk, &document) {
            let way = paths::relative(&base.path, paths::folder_of(path));
            let spare = Source::new(disk.beside(place, &way), base.text.clone());
            options.spare_bases.push(Arc::new(spare));
        }
    }
    load::fixture_text(&disk, place, &source.text, &options)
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
    let old_fixture = Some(origin.old.info.path.clone());
    Pair { note: Some(note), guess, old_fixture, ..Pair::new(origin.old, new) }
}

/// Whether a version lacks the project altogether. It may have files that projects share.
fn is_absent(loaded: &Loaded, files: &Files) -> bool {
    let Err(errors) = &loaded.suite else { return false };
    let lacks_files = errors.iter().any(|it| it.code == Code::FileNotFound);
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
