//! The edits to entities that cannot be compared one by one.

use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::Files;
use precedent_base::model::{CauseKind, Comparer, OpaqueEdit};
use precedent_cedar::engine::Project;
use precedent_proof::compare::edited_in_files;

use super::inputs;
use crate::cedar;
use crate::workspace::history::{History, Pair, Suites};
use crate::workspace::load::AnySuite;
use crate::workspace::project::{ProjectSource, load_policies};

/// With more edited entities than this, nobody would read a cause for each.
const MOST_COMPARED: usize = 100;

const ADVICE: &str = "If the entity files are test data, add `assume: { entities: samples }` to \
                      the fixture.";

/// Where an edit is returned, the old version takes the new one's entities, so that accepting the
/// edit leaves nothing in the way of a proof.
pub(super) fn edits(pair: &mut Pair, source: &ProjectSource, history: &History) -> Vec<OpaqueEdit> {
    let mut edits = use_given_entities(pair, source, history);
    let Ok(Suites::Cedar { old, new }) = &mut pair.suites else { return edits };
    let new = &*new.policies;
    if let Some((summary, reason)) = obstacle(old, new) {
        let first = new.store.files.first().or(old.store.files.first()).unwrap_or(&pair.info.path);
        let input = inputs::opaque_file(first, inputs::digest_of_all(&new.store.files));
        edits.push(OpaqueEdit::about(CauseKind::Entities, summary, &reason, input));
        take_entities(old, new);
    }
    edits
}

/// What was done to the entities, and why it cannot be compared.
fn obstacle(old: &Project, new: &Project) -> Option<(&'static str, String)> {
    let are_samples = old.assume.entities_are_samples && new.assume.entities_are_samples;
    if let Some(error) = &old.unread_entities {
        // Without a schema that binds them, the entities also say which groups an action is in.
        let is_fixed = old.assume.fixes_any() || new.assume.fixes_any();
        if are_samples && !is_fixed && old.data_schema().is_some() {
            return None;
        }
        let why = error.summary();
        return Some(("old entities unknown", format!("The old ones cannot be read: {why}.")));
    }
    if are_samples || Arc::ptr_eq(&old.store, &new.store) {
        return None;
    }
    for (project, other) in [(old, new), (new, old)] {
        if let Some(uid) = project.store.inline.iter().filter(|it| other.is_in_file(it)).min() {
            let reason = format!("`{uid}` moved between an entity file and the fixture. {ADVICE}");
            return Some(("entities moved", reason));
        }
    }
    let count = edited_in_files(old, new).len();
    if count > MOST_COMPARED {
        let reason = format!("{count} entities changed, which is too many to compare. {ADVICE}");
        return Some(("entities changed", reason));
    }
    None
}

fn take_entities(old: &mut Arc<Project>, new: &Project) {
    let store = Arc::clone(&new.store);
    *old = Arc::new(Project { store, unread_entities: None, ..Project::clone(old) });
}

/// Uses the file that `--entities` names as the entities of both versions. Returns the
/// edits to the fixture's own entities, which the comparison then cannot see.
fn use_given_entities(
    pair: &mut Pair,
    source: &ProjectSource,
    history: &History,
) -> Vec<OpaqueEdit> {
    let (Some(dump), Ok(Suites::Cedar { old, new })) = (&source.entities, &mut pair.suites) else {
        return Vec::new();
    };
    let has_fixture = source.policies.is_empty();
    if !has_fixture && history.has_own_version_of(dump) {
        return Vec::new();
    }
    let as_written = Arc::clone(old);
    take_entities(old, &new.policies);
    if !has_fixture {
        return Vec::new();
    }
    let causes = |old: &Project, new: &Project| cedar::Versions::new(old, new, Vec::new()).causes();
    let shown = causes(old, &new.policies);
    let shown: HashSet<_> = shown.iter().map(|cause| (&cause.name, &cause.after)).collect();
    let mut hidden = match load_policies(&Files::disk(), &source.path()).suite {
        Ok(AnySuite::Cedar(own)) => causes(&as_written, &own.policies),
        Ok(AnySuite::RuleGate(_)) => Vec::new(),
        Err(errors) => {
            pair.suites = Err(errors);
            Vec::new()
        }
    };
    hidden.retain(|cause| !shown.contains(&(&cause.name, &cause.after)));
    let reason = "`--entities` takes its place in both versions, so the edit was not compared.";
    let edit = |cause| OpaqueEdit { cause, summary: "entity edited".into(), reason: reason.into() };
    hidden.into_iter().map(edit).collect()
}
