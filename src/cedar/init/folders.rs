//! Names a folder in place of its files, so that a policy that is added later is tested too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use precedent_base::input::{Category, Code, Files, Problems, paths};
use precedent_cedar::load::hosts::terraform::{self, Sought};
use precedent_cedar::load::{policy_folder, schema};
use precedent_cedar::syntax::tokens::tokens;

use super::header::{Entry, Header};
use super::nearness::common_folder;

/// Files under `exclude` for the sake of one folder.
const MOST_EXCLUDED: usize = 6;

pub(super) fn prefer(files: &Files, header: &mut Header) {
    let listed: BTreeSet<PathBuf> = header.policies.iter().map(|it| it.path.clone()).collect();
    let mut entries: Vec<Entry> = Vec::new();
    let mut refused = BTreeSet::new();
    for entry in &header.policies {
        if !is_taken_by_folder(&entry.path) {
            entries.push(entry.clone());
        } else if !entries.iter().any(|it| entry.path.starts_with(&it.path)) {
            let mut chosen = &*entry.path;
            for folder in enclosing_folders(&entry.path, &listed, &header.target) {
                if refused.contains(folder) {
                    continue;
                }
                if let Some(unlisted) = files_to_exclude(files, folder, &listed, header) {
                    header.exclude.extend(unlisted);
                    chosen = folder;
                    break;
                }
                refused.insert(folder);
            }
            entries.push(Entry::whole(chosen));
        }
    }
    // A folder may have been chosen after one inside it.
    let chosen: BTreeSet<PathBuf> = entries.iter().map(|entry| entry.path.clone()).collect();
    entries.retain(|entry| {
        paths::is_hidden(&entry.path)
            || !files.is_folder(&entry.path) && !is_taken_by_folder(&entry.path)
            || !entry.path.ancestors().skip(1).any(|folder| chosen.contains(folder))
    });
    header.exclude.sort();
    header.exclude.dedup();
    header.policies = entries;
    prefer_schema_folder(files, &mut header.schema);
    prefer_schema_folder(files, &mut header.failing_schema);
}

/// The files to exclude so that the folder yields exactly the listed files. `None` if there are too
/// many.
fn files_to_exclude(
    files: &Files,
    folder: &Path,
    listed: &BTreeSet<PathBuf>,
    header: &Header,
) -> Option<Vec<PathBuf>> {
    let mut problems = Problems::new(Category::Policies);
    let found = policy_folder::expand(files, folder, &mut problems);
    let (own, mut unlisted): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|it| listed.contains(it));
    // An empty file does no harm, and may be filled later.
    let is_empty = |file: &Path| files.read(file).is_ok_and(|it| tokens(&it.text, 0).count() == 0);
    unlisted.retain(|file| !is_empty(file));
    // Naming a folder does not load the files in its hidden subfolders.
    let is_complete = listed
        .iter()
        .filter(|file| file.starts_with(folder) && is_taken_by_folder(file))
        .all(|file| own.contains(file));
    // A folder that holds only one of the listed files may be meant for other things.
    let is_mostly_listed = own.len() > unlisted.len() + 1
        || paths::ends_with(folder, &["policies"]) && own.len() > unlisted.len();
    for warning in problems.warnings.iter().filter(|it| it.code == Code::PolicyPassedOver) {
        let file = warning.file.iter().map(|file| file.to_path_buf());
        unlisted.extend(file.filter(|file| !listed.contains(file)));
    }
    // `exclude` would take it from `schema` as well.
    let has_schema =
        header.schema.iter().chain(&header.failing_schema).any(|it| unlisted.contains(&it.path));
    let is_terraform = terraform::module_at(files, folder, Sought::Policies).is_some();
    let is_fit = !is_terraform
        && problems.errors.is_empty()
        && is_complete
        && is_mostly_listed
        && !has_schema;
    if is_fit && unlisted.len() <= MOST_EXCLUDED { Some(unlisted) } else { None }
}

fn prefer_schema_folder(files: &Files, entries: &mut Vec<Entry>) {
    if entries.len() < 2 || entries.iter().any(|entry| entry.select.is_some()) {
        return;
    }
    let folder = common_folder(entries.iter().map(|entry| &*entry.path));
    let found = schema::expand(files, &folder, &mut Problems::new(Category::Schema));
    if found.iter().eq(entries.iter().map(|entry| &entry.path)) {
        *entries = vec![Entry::whole(&folder)];
    }
}

fn is_taken_by_folder(file: &Path) -> bool {
    paths::ends_with(file, &[".cedar"]) && !paths::is_hidden(file)
}

/// The folders around a file, outermost first, that hold more of the listed files than the next
/// one does.
fn enclosing_folders<'p>(
    file: &'p Path,
    listed: &BTreeSet<PathBuf>,
    target: &Path,
) -> Vec<&'p Path> {
    let (mut folders, mut held) = (Vec::new(), 0);
    for folder in file.ancestors().skip(1) {
        // The fixture's own folder and the repository's root may gain unrelated files later.
        let is_own = paths::folder_of(file) == folder && !folder.join(".git").exists();
        if target.starts_with(folder) && !is_own {
            break;
        }
        let count = listed.iter().filter(|it| it.starts_with(folder)).count();
        if count > held {
            folders.insert(0, folder);
            held = count;
        }
    }
    folders
}
