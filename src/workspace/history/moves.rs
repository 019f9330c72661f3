//! Finds the deleted fixture or manifest that a new one takes the place of.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use precedent_base::input::{Files, paths};
use precedent_base::model::Policies;

use crate::workspace::load::{AnySuite, Loaded};
use crate::workspace::project::load_policies;
use crate::workspace::{classify, projects};

/// Where a project has moved from.
pub(super) struct Origin {
    pub(super) old: Loaded,
    /// Whether only the fixture has moved, and not its policies.
    pub(super) names_same_policies: bool,
    /// Another project that it may as well have come from.
    pub(super) rival: Option<PathBuf>,
}

/// How much a deleted project is like the new one, with the most significant field first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    names_same_policies: bool,
    /// How many names at the end of their paths are the same.
    same_names: usize,
    /// How many texts and ids of policies they share.
    shared: usize,
}

/// `files` are those of the old version.
pub(super) fn origin(
    files: &Files,
    new: &Loaded,
    is_deleted: impl Fn(&Path) -> bool,
) -> Option<Origin> {
    let marks = texts_and_ids(new);
    let mut candidates: Vec<(Likeness, Loaded)> = Vec::new();
    for path in files.every_file().iter().rev() {
        let may_be_project = paths::is_fixture(path)
            || classify::has_manifest_name(path)
            || path.file_name() == new.info.path.file_name();
        if !may_be_project || !is_deleted(path) {
            continue;
        }
        let old = load_policies(files, path);
        let likeness = Likeness {
            names_same_policies: old.info.policies.is_some()
                && old.info.policies == new.info.policies,
            same_names: same_names(path, &new.info.path),
            shared: texts_and_ids(&old).intersection(&marks).count(),
        };
        let is_alike = likeness.names_same_policies || likeness.shared > 0;
        if is_alike && old.info.language == new.info.language {
            candidates.push((likeness, old));
        }
    }
    candidates.sort_by_key(|(likeness, _)| *likeness);
    let (best, old) = candidates.pop()?;
    // Shared policies cannot break a tie, since production may have copied one from staging.
    let is_rival = |(likeness, other): &(Likeness, Loaded)| {
        likeness.names_same_policies == best.names_same_policies
            && likeness.same_names == best.same_names
            && !projects::have_same_policies(files, &old.info.path, &other.info.path)
    };
    let rival = candidates.into_iter().rfind(is_rival).map(|(_, other)| other.info.path);
    Some(Origin { old, names_same_policies: best.names_same_policies, rival })
}

fn same_names(first: &Path, second: &Path) -> usize {
    first.iter().rev().zip(second.iter().rev()).take_while(|(a, b)| a == b).count()
}

/// A project that cannot be read or outlined is like no other, and so counts as added or deleted.
fn texts_and_ids(loaded: &Loaded) -> HashSet<String> {
    let outline = match &loaded.suite {
        Ok(AnySuite::Cedar(suite)) => suite.policies.outline(),
        Ok(AnySuite::RuleGate(suite)) => suite.policies.outline(),
        Err(_) => return HashSet::default(),
    };
    let mut marks = HashSet::default();
    for policy in outline.into_iter().flatten() {
        let text = policy.source.slice(policy.span);
        // An id that comes from a position says nothing.
        if text.contains(&*policy.id) {
            marks.insert(policy.id.to_string());
        }
        marks.insert(text.to_owned());
    }
    marks
}
