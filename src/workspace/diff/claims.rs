//! Finds the `forAll` claims that a change removes or edits. One may move to another fixture of
//! its project, and change its id.

use std::path::PathBuf;

use precedent_base::input::{Files, paths};
use precedent_base::model::{CauseKind, OpaqueEdit, OpaqueInput};

use super::inputs;
use crate::workspace::history::{Found, History, Pair};
use crate::workspace::projects::{self, Identity};

const REASON: &str = "The old version promised this, and later changes will not be held to it.";

/// Each edit, with the index of its project among the pairs.
pub(super) fn removed(
    found: &[Found],
    pairs: &[Pair],
    history: &History,
) -> Vec<(usize, OpaqueEdit)> {
    let old_claims = |path: &PathBuf| inputs::settings(&history.files, path).claims;
    let mut old: Vec<(Identity, Vec<OpaqueInput>)> = Vec::new();
    for it in found.iter().filter(|it| it.old != Identity::Missing) {
        old.push((it.old.clone(), old_claims(&history.old_path(&it.path))));
    }
    let mut projects = Vec::new();
    for pair in pairs {
        let mut before = Identity::Missing;
        if let Some(path) = &pair.old_fixture {
            before = Identity::of(&history.files, path);
            // The fixture may have moved here from outside what was searched.
            if old.iter().all(|(identity, _)| *identity != before) {
                old.push((before.clone(), old_claims(path)));
            }
        }
        projects.push((before, Identity::of(&Files::disk(), &pair.info.path)));
    }
    old.retain(|(_, claims)| !claims.is_empty());
    if old.is_empty() {
        return Vec::new();
    }

    let new = new_claims(found);
    let mut edits: Vec<(usize, OpaqueEdit)> = Vec::new();
    for (identity, claims) in &old {
        let Some(project) = projects.iter().position(|(before, _)| before == identity) else {
            continue;
        };
        let mut kept: Vec<&OpaqueInput> = Vec::new();
        for (fixture, claims) in &new {
            if projects.iter().any(|(before, after)| before == identity && after == fixture) {
                kept.extend(claims);
            }
        }
        for claim in claims.iter().filter(|old| kept.iter().all(|new| new.meaning != old.meaning)) {
            let edited = kept.iter().copied().find(|new| new.name == claim.name);
            let edit = OpaqueEdit::new(CauseKind::Fixture, "claim", REASON, Some(claim), edited);
            edits.extend(edit.map(|edit| (project, edit)));
        }
    }
    edits
}

/// The claims of each fixture on disk. Those beside a lone fixture count too.
fn new_claims(found: &[Found]) -> Vec<(Identity, Vec<OpaqueInput>)> {
    let disk = Files::disk();
    let mut fixtures: Vec<PathBuf> = found.iter().map(|it| it.path.clone()).collect();
    if let [only] = found {
        let beside = disk.below(paths::folder_of(&only.path), |_| false).unwrap_or_default();
        fixtures.extend(projects::among(&disk, beside));
    }
    let read = |path: PathBuf| (Identity::of(&disk, &path), inputs::settings(&disk, &path).claims);
    fixtures.into_iter().map(read).collect()
}
