//! Tells copies and near-copies of a policy file from files that belong beside it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::paths;

use super::nearness::{are_companions, nearness, words};
use super::notes::LeftOut;
use super::presets::have_rival_names;
use super::project_file::PolicyFile;

/// Files that are meant to be used together.
#[derive(Debug)]
pub(super) struct Alternative {
    pub(super) files: Vec<Arc<PolicyFile>>,
    /// The near-copy that made this further set necessary. `None` for the first set.
    pub(super) variant: Option<PathBuf>,
}

/// Splits files into sets without near-copies. A file that has none is in every set.
pub(super) fn alternatives(
    mut files: Vec<Arc<PolicyFile>>,
    left_out: &mut Vec<LeftOut>,
) -> Vec<Alternative> {
    // An original tends to be Cedar text, to lie higher up and to have the shorter name.
    files.sort_by_cached_key(|file| {
        let path = file.path();
        (!paths::ends_with(path, &[".cedar"]), path.iter().count(), path.as_os_str().len())
    });
    let rival_folders = rival_folders(&files);
    let files = without_copies(files, &rival_folders, left_out);
    let clash = |a: &PolicyFile, b: &PolicyFile| {
        are_near_copies(a, b)
            || have_rival_names(a.path(), b.path())
            || rival_folders.contains(&(folder(a), folder(b)))
    };
    let mut all = Vec::new();
    let mut is_placed = vec![false; files.len()];
    while let Some(first) = is_placed.iter().position(|is_placed| !is_placed) {
        let mut order: Vec<usize> = (0..files.len()).collect();
        order.sort_by_key(|index| is_placed[*index]);
        let mut chosen: Vec<Arc<PolicyFile>> = Vec::new();
        for index in order {
            if chosen.iter().all(|other| !clash(other, &files[index])) {
                chosen.push(Arc::clone(&files[index]));
                is_placed[index] = true;
            }
        }
        chosen.sort_by(|a, b| a.path().cmp(b.path()));
        let variant = if all.is_empty() { None } else { Some(files[first].path().to_owned()) };
        all.push(Alternative { files: chosen, variant });
    }
    all
}

/// The file that has all the policies of this one, which is then probably a build product.
pub(super) fn original_of<'f>(file: &PolicyFile, all: &'f [Arc<PolicyFile>]) -> Option<&'f Path> {
    if !file.is_guessed() {
        return None;
    }
    let known = || all.iter().filter(|other| !other.is_guessed());
    let is_known = |meaning| known().any(|other| other.meanings.contains(meaning));
    if !file.meanings.iter().all(is_known) {
        return None;
    }
    let sharing = known().filter(|other| !other.meanings.is_disjoint(&file.meanings));
    sharing.map(|other| other.path()).max_by_key(|other| nearness(other, file.path()))
}

fn folder(file: &PolicyFile) -> PathBuf {
    paths::folder_of(file.path()).to_owned()
}

/// Pairs of folders, such as `v1` and `v2`, that have a file of one name and much the same content.
fn rival_folders(files: &[Arc<PolicyFile>]) -> BTreeSet<(PathBuf, PathBuf)> {
    let mut rivals = BTreeSet::new();
    for a in files {
        for b in files {
            let (here, there) = (a.path(), b.path());
            let are_nested =
                |outer: &Path, inner: &Path| inner.starts_with(paths::folder_of(outer));
            if here.file_name() == there.file_name()
                && !are_nested(here, there)
                && !are_nested(there, here)
                && are_near_copies(a, b)
            {
                rivals.insert((folder(a), folder(b)));
            }
        }
    }
    rivals
}

/// Drops each redundant file: a copy, a translation to JSON or a bundle.
fn without_copies(
    files: Vec<Arc<PolicyFile>>,
    rival_folders: &BTreeSet<(PathBuf, PathBuf)>,
    left_out: &mut Vec<LeftOut>,
) -> Vec<Arc<PolicyFile>> {
    let mut kept: Vec<Arc<PolicyFile>> = Vec::new();
    for file in &files {
        let path = file.path();
        let is_same = |other: &&Arc<PolicyFile>| {
            is_copy(file, other) && !rival_folders.contains(&(folder(file), folder(other)))
        };
        if let Some(original) = kept.iter().find(is_same) {
            let name = paths::short(original.path());
            left_out.push(LeftOut::new(path, format!("it has the same policies as {name}")));
        } else if is_bundle(file, &files) {
            left_out.push(LeftOut::new(path, "it only gathers the policies of other files"));
        } else {
            kept.push(Arc::clone(file));
        }
    }
    kept
}

fn is_copy(file: &PolicyFile, other: &PolicyFile) -> bool {
    let (here, there) = (file.path(), other.path());
    if paths::is_json(here) && are_companions(here, there) && file.likenesses == other.likenesses {
        return true;
    }
    // Two roles may well have the same template, or the same single policy, and both be in use.
    let is_deliberate = file.meanings.len() > 1 && !file.has_templates()
        || !file.ids.is_disjoint(&other.ids)
        || have_like_names(file, other) && !file.has_templates()
        || here.file_name() == there.file_name();
    file.meanings == other.meanings && is_deliberate
}

/// Whether one name only adds words to the other, as `shop-v2` does to `shop`.
fn have_like_names(a: &PolicyFile, b: &PolicyFile) -> bool {
    let (first, second) = (words(a.path()), words(b.path()));
    first.is_subset(&second) || second.is_subset(&first)
}

fn is_bundle(file: &PolicyFile, files: &[Arc<PolicyFile>]) -> bool {
    let is_part = |other: &&Arc<PolicyFile>| {
        other.meanings.len() < file.meanings.len() && other.meanings.is_subset(&file.meanings)
    };
    let parts: Vec<&String> = files.iter().filter(is_part).flat_map(|it| &it.meanings).collect();
    // Parts that overlap are versions of the file, and not pieces of it.
    parts.len() == file.meanings.len() && BTreeSet::from_iter(parts).len() == file.meanings.len()
}

fn are_near_copies(a: &PolicyFile, b: &PolicyFile) -> bool {
    // One set cannot have an id twice.
    if !a.ids.is_disjoint(&b.ids) {
        return true;
    }
    let shared = a.likenesses.intersection(&b.likenesses).count();
    let fewest = a.meanings.len().min(b.meanings.len());
    // One shared policy is more likely a mistake, which `lint` reports. Files with one policy each,
    // such as `read` and `read-own`, are similar by design.
    match shared {
        0 => false,
        _ if have_like_names(a, b) && a.meanings.len().max(b.meanings.len()) > 1 => {
            4 * shared >= fewest
        }
        1 => a.path().file_name() == b.path().file_name(),
        _ => 2 * shared >= fewest,
    }
}
