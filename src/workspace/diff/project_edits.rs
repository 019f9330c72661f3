//! The edits to one project that comparing its policies cannot show.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use precedent_base::input::{Files, paths};
use precedent_base::model::{CauseKind, OpaqueEdit};
use precedent_cedar::formats::fixture::Settings;
use precedent_cedar::load::hosts::compared_inputs;

use super::inputs::{self, Inputs};
use crate::workspace::history::{History, Pair, Suites};
use crate::workspace::project::ProjectSource;

const KEY_CHANGED: &str = "It decides which policies are reviewed or how they are read, and what is \
                           deployed may differ.";
const ASSUMED: &str = "It was not assumed in this review. Later reviews and proofs will pass over \
                       whatever it rules out.";
const NO_LONGER_READ: &str = "What is still on disk may still be deployed, but later reviews of this project will not see it.";
const IGNORED: &str = "No revision has its old text, so what changed in it is not known. Commit it, \
                       or compare two checkouts with `--old`.";
const HOST: &str =
    "The policies or their enforcement depend on it, and its effect was not worked out.";

/// `all` are the projects of the run, with `pair` among them.
pub(super) fn list(
    pair: &Pair,
    all: &[Pair],
    source: &ProjectSource,
    history: &History,
) -> Vec<OpaqueEdit> {
    let Some((mut old, mut new)) = Inputs::of_pair(pair) else { return Vec::new() };
    let old_settings = match &pair.old_fixture {
        Some(path) => inputs::settings(&history.files, path),
        None => Settings::default(),
    };
    let mut edits = Vec::new();
    if let Some(guess) = &pair.guess {
        let reason = format!("The old version may have had other policies: {guess}.");
        edits.push(about_files("old version guessed", &reason, &pair.info.path, new.all()));
    }
    if pair.is_deleted {
        edits.extend(after_deletion(&old, &old_settings, &new, all, history));
    } else {
        edits.extend(settings_edits(&old_settings, &pair.info.path));
        // `--entities` takes the place of the fixture's entity files for this run only.
        if source.entities.is_some() {
            old.entities.clear();
        }
        if pair.old_fixture.is_some() {
            edits.extend(no_longer_read(&old, &new, history));
        }
    }
    if let Some(work_tree) = &history.work_tree {
        // What `--entities` names is no part of the repository.
        new.entities.retain(|path| Some(path) != source.entities.as_ref());
        let ignored: BTreeSet<&PathBuf> = new.all().filter(|it| work_tree.ignores(it)).collect();
        if let Some(first) = ignored.first() {
            edits.push(about_files("ignored by git", IGNORED, first, ignored.iter().copied()));
        }
    }
    if let Ok(Suites::Cedar { old, new: suite }) = &pair.suites {
        let [old, new] = compared_inputs(old, &suite.policies);
        edits.extend(OpaqueEdit::between(CauseKind::Host, "host input", HOST, &old, &new));
    }
    edits
}

/// An assumption that is dropped only makes later reviews stricter, and so is no cause.
fn settings_edits(old: &Settings, new_fixture: &Path) -> Vec<OpaqueEdit> {
    let (kind, new) = (CauseKind::Fixture, inputs::settings(&Files::disk(), new_fixture));
    let mut edits = OpaqueEdit::between(kind, "setting", KEY_CHANGED, &old.keys, &new.keys);
    for assumption in &new.assumptions {
        if old.assumptions.iter().all(|earlier| earlier.meaning != assumption.meaning) {
            edits.extend(OpaqueEdit::new(kind, "assumption", ASSUMED, None, Some(assumption)));
        }
    }
    edits
}

fn no_longer_read(old: &Inputs, new: &Inputs, history: &History) -> Option<OpaqueEdit> {
    let mut dropped = BTreeSet::new();
    for (old, new) in [(&old.policies, &new.policies), (&old.schema, &new.schema)] {
        dropped.extend(left_out(old, new, history));
    }
    // Declaring the entities to be samples is already reported as a new assumption.
    if !new.has_sample_entities {
        dropped.extend(left_out(&old.entities, &new.entities, history));
    }
    Some(about_files("no longer read", NO_LONGER_READ, dropped.first()?, &dropped))
}

/// The old version's files that are still on disk, and that the new version reads under no name.
fn left_out(old: &BTreeSet<PathBuf>, new: &BTreeSet<PathBuf>, history: &History) -> Vec<PathBuf> {
    let read: BTreeSet<PathBuf> = new.iter().map(|path| paths::real(path)).collect();
    let on_disk = old.difference(new).filter_map(|path| history.new_path(path));
    on_disk.filter(|path| path.is_file() && !read.contains(&paths::real(path))).collect()
}

/// A deleted fixture's policies may still be deployed. That is harmless only if another fixture
/// reviews them at least as strictly.
fn after_deletion(
    old: &Inputs,
    old_settings: &Settings,
    left: &Inputs,
    all: &[Pair],
    history: &History,
) -> Vec<OpaqueEdit> {
    let Some(first) = left.policies.first() else { return Vec::new() };
    let mut by_successor = Vec::new();
    for other in all.iter().filter(|other| !other.is_deleted) {
        if let Some((_, new)) = Inputs::of_pair(other)
            && new.policies == left.policies
        {
            let mut edits = settings_edits(old_settings, &other.info.path);
            edits.extend(no_longer_read(old, &new, history));
            by_successor.push(edits);
        }
    }
    let fewest = by_successor.into_iter().min_by_key(Vec::len);
    fewest.unwrap_or_else(|| vec![about_files("no longer read", NO_LONGER_READ, first, left.all())])
}

/// A cause that is named for one file, and whose id changes with the content of each of `files`.
fn about_files<'p>(
    summary: &str,
    reason: &str,
    named: &Path,
    files: impl IntoIterator<Item = &'p PathBuf>,
) -> OpaqueEdit {
    let files: BTreeSet<&PathBuf> = files.into_iter().collect();
    let mut input = inputs::opaque_file(named, inputs::digest_of_all(files.iter().copied()));
    if files.len() > 1 && files.contains(&named.to_owned()) {
        input.name += &format!(" and {} more", files.len() - 1);
        input.text = files.iter().map(|file| inputs::name_in_repository(file) + "\n").collect();
    }
    OpaqueEdit::about(CauseKind::Fixture, summary, reason, input)
}
