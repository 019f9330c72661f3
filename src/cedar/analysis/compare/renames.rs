//! Notices an attribute that was renamed. The comparison sees one attribute removed and another
//! added, so its examples are entities whose two values differ.

use std::collections::BTreeSet;

use precedent_base::model::{Cause, CauseKind};
use precedent_cedar::engine::Project;
use precedent_cedar::syntax::tokens::tokens;

/// A note for each rename that is the only edit to some policies.
pub(super) fn notes(old: &Project, new: &Project, causes: &[Cause]) -> Vec<String> {
    let (Some(old), Some(new)) = (&old.schema, &new.schema) else { return Vec::new() };
    let count = |text: &str, name: &str| {
        tokens(text, 0).filter(|(_, token)| token.trim_matches('"') == name).count()
    };
    let (before, after) = (&old.source.text, &new.source.text);
    let policies =
        causes.iter().filter(|it| matches!(it.kind, CauseKind::Policy | CauseKind::Template));
    let mut renames: BTreeSet<(&str, &str)> = policies.flat_map(replaced_attributes).collect();
    // A policy that now reads another of the schema's attributes has changed its meaning.
    renames.retain(|(from, to)| {
        count(after, from) < count(before, from) && count(after, to) > count(before, to)
    });
    let note = |(from, to)| {
        format!(
            "The attribute `{from}` was renamed to `{to}`. That alone changes no decision if every \
             `{to}` gets the value that `{from}` had. An example in which the two differ shows what \
             happens if the data is not migrated that way."
        )
    };
    renames.into_iter().map(note).collect()
}

/// The old and new names of attributes, if the policy has no other edit.
fn replaced_attributes(cause: &Cause) -> Vec<(&str, &str)> {
    let [before, after] =
        [&cause.before, &cause.after].map(|text| Vec::from_iter(tokens(text, 0).map(|it| it.1)));
    if before.len() != after.len() {
        return Vec::new();
    }
    let mut replaced = Vec::new();
    for index in (0..before.len()).filter(|index| before[*index] != after[*index]) {
        if index == 0 || ![".", "has"].contains(&before[index - 1]) {
            return Vec::new();
        }
        replaced.push((before[index], after[index]));
    }
    replaced
}
