//! Finds the files of policies, links or schemas that a change adds or edits, and that no project
//! reads or excludes. The application may load them all the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use precedent_base::input::{Category, Diagnostic, Files, ReadError, WorkTree, paths};
use precedent_base::model::{CauseKind, OpaqueEdit, OpaqueInput};
use precedent_cedar::load::hosts::terraform;
use rayon::prelude::*;

use super::inputs::{self, Inputs};
use crate::cedar::init;
use crate::workspace::history::{self, History, Pair};
use crate::workspace::load::AnySuite;
use crate::workspace::project::{ProjectSource, load_policies};
use crate::workspace::projects::{self, Identity};

const UNREAD: &str = "No project reads it, so it was not compared. If it is deployed, name it in a \
                      fixture. If not, list it under `exclude`.";
const SUBMODULE: &str = "It may hold policies, and the files of a submodule are not compared. If it \
                         holds none that are deployed, list it under `exclude`.";

/// Where unread files are sought.
#[derive(Debug, Default)]
struct Folders {
    deep: BTreeSet<PathBuf>,
    /// Those whose subfolders are left out.
    shallow: BTreeSet<PathBuf>,
}

/// What some projects read or exclude.
#[derive(Debug, Default)]
struct Covered {
    /// Real paths.
    read: BTreeSet<PathBuf>,
    projects: Vec<Identity>,
}

/// Each edit, with the index of the nearest project among the pairs.
pub(super) fn edits(
    pairs: &[Pair],
    source: &ProjectSource,
    history: &History,
) -> Result<Vec<(usize, OpaqueEdit)>, Diagnostic> {
    let (mut folders, mut covered) = (Folders::default(), Covered::default());
    if source.path().is_dir() {
        folders.deep.insert(source.path());
    }
    for pair in pairs {
        let Some((old, new)) = Inputs::of_pair(pair) else { continue };
        covered.add(&pair.info.path, &new);
        // A file that is no longer read is a cause already.
        let earlier = old.all().filter_map(|path| history.new_path(path));
        covered.read.extend(earlier.map(|path| paths::real(&path)));
        if !pair.is_deleted {
            folders.add(&pair.info.path, &new, source);
        }
    }

    let mut changed = folders.files(history)?;
    changed.retain(|path| may_have_changed(path, history) && !covered.covers(path));
    let edit = |path: &PathBuf| file_edit(path, pairs, history).transpose();
    let mut edits: Vec<OpaqueEdit> =
        changed.par_iter().filter_map(edit).collect::<Result<_, _>>()?;
    if let Some(work_tree) = &history.work_tree {
        let tracked = folders.outermost().flat_map(|folder| work_tree.tracked_below(folder));
        for path in BTreeSet::from_iter(tracked) {
            if work_tree.has_changed(&path) && !covered.covers(&path) {
                edits.extend(missing_from_disk(&path, work_tree)?);
            }
        }
    }
    if !edits.is_empty() {
        covered.add_neighbours(pairs, &edits, history, source)?;
        edits.retain(|edit| !covered.covers(&edit.cause.place.file));
    }
    Ok(edits.into_iter().map(|edit| (nearest(pairs, &edit.cause.place.file), edit)).collect())
}

impl Folders {
    /// The folders of the files that a project reads. An application that loads a folder of
    /// policies may well load its subfolders, but those of the fixture's own hold other things.
    fn add(&mut self, fixture: &Path, read: &Inputs, source: &ProjectSource) {
        let identity = Identity::of(&Files::disk(), fixture);
        let named = source.policies.iter().chain(identity.policies().iter().map(|it| &it.path));
        self.deep.extend(named.filter(|path| path.is_dir()).cloned());
        for file in read.all().filter(|file| Some(*file) != source.entities.as_ref()) {
            let folder = paths::folder_of(file).to_owned();
            if read.policies.contains(file) && !fixture.starts_with(&folder) {
                self.deep.insert(folder);
            } else {
                self.shallow.insert(folder);
            }
        }
    }

    /// Those of `deep` that are not inside another of them.
    fn outermost(&self) -> impl Iterator<Item = &PathBuf> {
        self.deep.iter().filter(|it| !it.ancestors().skip(1).any(|outer| self.deep.contains(outer)))
    }

    fn files(&self, history: &History) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut files = BTreeSet::new();
        for folder in self.outermost() {
            files.extend(history.new_files(folder)?);
        }
        for folder in self.deep.iter().chain(&self.shallow) {
            files.extend(Files::disk().below(folder, |_| false)?);
        }
        Ok(files.into_iter().filter(|path| !paths::is_litter(path)).collect())
    }
}

impl Covered {
    fn add(&mut self, fixture: &Path, read: &Inputs) {
        self.read.extend(read.all().map(|path| paths::real(path)));
        self.projects.push(Identity::of(&Files::disk(), fixture));
    }

    fn covers(&self, path: &Path) -> bool {
        self.read.contains(&paths::real(path)) || self.projects.iter().any(|it| it.excludes(path))
    }

    /// Adds the projects that were not compared, and that lie beside a compared one or beside an
    /// unread file. They have a review of their own.
    fn add_neighbours(
        &mut self,
        pairs: &[Pair],
        edits: &[OpaqueEdit],
        history: &History,
        source: &ProjectSource,
    ) -> Result<(), Diagnostic> {
        let disk = Files::disk();
        let fixtures = pairs.iter().map(|pair| &*pair.info.path);
        let files = fixtures.chain(edits.iter().map(|edit| &*edit.cause.place.file));
        let mut folders: BTreeSet<&Path> = files.map(paths::folder_of).collect();
        folders.retain(|folder| folder.is_dir() && !folder.starts_with(source.path()));
        for folder in folders {
            for fixture in projects::among(&disk, disk.below(folder, |_| false)?) {
                if let Ok(AnySuite::Cedar(suite)) = load_policies(&disk, &fixture).suite
                    && history.old_path(&source.path()) != fixture
                {
                    self.add(&fixture, &Inputs::of_project(&suite.policies));
                }
            }
        }
        Ok(())
    }
}

/// A file that git ignores does not count. If no project reads it, it is build output or private.
fn may_have_changed(path: &Path, history: &History) -> bool {
    match &history.work_tree {
        Some(work_tree) => work_tree.has_changed(path),
        None => history.old_path(path) != path,
    }
}

fn holds_policies(files: &Files, path: &Path) -> bool {
    init::holds_policies(files, path) || terraform::names_policies(files, path)
}

fn file_edit(
    path: &Path,
    pairs: &[Pair],
    history: &History,
) -> Result<Option<OpaqueEdit>, Diagnostic> {
    let (disk, old_path) = (Files::disk(), old_path(path, pairs, history));
    if !holds_policies(&disk, path) && !holds_policies(&history.files, &old_path) {
        return Ok(None);
    }
    let read = |files: &Files, file: &Path, version: &str| {
        let meaning = inputs::content_digest(files, file)?;
        // A host's file may also hold request data or secrets.
        let text = match files.read(file) {
            Ok(source) if inputs::is_cedar_text(file) => source.text.clone(),
            _ => format!("(the {version} content)"),
        };
        Ok::<_, ReadError>(OpaqueInput { text, ..inputs::opaque_file(path, meaning) })
    };
    let new = match read(&disk, path, "new") {
        Err(ReadError::NotFound) => return Ok(None),
        new => new.map_err(|error| error.about(Category::Load, path))?,
    };
    // An old text that cannot be read makes the file count as added.
    let old = read(&history.files, &old_path, "old").ok();
    Ok(OpaqueEdit::new(CauseKind::Unread, "unread file", UNREAD, old.as_ref(), Some(&new)))
}

/// A file that is new at its path may have moved there with the nearest fixture.
fn old_path(path: &Path, pairs: &[Pair], history: &History) -> PathBuf {
    let (in_place, pair) = (history.old_path(path), &pairs[nearest(pairs, path)]);
    match &pair.old_fixture {
        Some(origin) if !history.files.is_file(&in_place) => {
            history::rebased(path, &pair.info.path, origin)
        }
        _ => in_place,
    }
}

/// For a changed entry of git's index that a listing of the disk does not show.
fn missing_from_disk(path: &Path, work_tree: &WorkTree) -> Result<Option<OpaqueEdit>, Diagnostic> {
    let gap = work_tree.gap(path);
    let Some(commit) = work_tree.submodule_commit(path) else {
        return gap.map_or(Ok(None), |gap| Err(gap.error(path)));
    };
    let disk = Files::disk();
    let mut files = if path.is_dir() { disk.searched_below(path)? } else { Vec::new() };
    files.retain(|file| holds_policies(&disk, file));
    if gap.is_none() && files.is_empty() {
        return Ok(None);
    }
    let input = inputs::opaque_file(path, format!("{commit} {}", inputs::digest_of_all(&files)));
    Ok(Some(OpaqueEdit::about(CauseKind::Unread, "submodule changed", SUBMODULE, input)))
}

/// The first of the projects whose fixture shares most folders with a file.
fn nearest(pairs: &[Pair], file: &Path) -> usize {
    let distance = |index: &usize| {
        let fixture = paths::folder_of(&pairs[*index].info.path);
        let shared = fixture.iter().zip(file).take_while(|(a, b)| a == b).count();
        (std::cmp::Reverse(shared), fixture.iter().count())
    };
    (0..pairs.len()).min_by_key(distance).unwrap_or_default()
}
