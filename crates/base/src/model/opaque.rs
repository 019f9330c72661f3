//! Inputs whose effect on decisions is not worked out. A change to one fails `diff` until someone
//! accepts it.

use std::collections::BTreeMap;

use super::comparison::{Cause, CauseKind};
use crate::input::Place;

/// Something that a project depends on, and of which `diff` can only tell whether it changed.
#[derive(Clone, Debug)]
pub struct OpaqueInput {
    /// Pairs it with its counterpart in the other version, and is shown to the reviewer.
    pub name: String,
    /// Equal in two versions only if nothing that matters differs. It is never shown.
    pub meaning: String,
    /// What the reviewer is shown of it.
    pub text: String,
    pub place: Place,
}

/// A cause whose effect on decisions is not known.
#[derive(Clone, Debug)]
pub struct OpaqueEdit {
    pub cause: Cause,
    /// What was done, as in "claim removed".
    pub summary: String,
    /// Why it needs approval, in whole sentences.
    pub reason: String,
}

impl OpaqueEdit {
    /// Nothing if the two versions mean the same. `noun` says what kind of thing was edited.
    pub fn new(
        kind: CauseKind,
        noun: &str,
        reason: &str,
        old: Option<&OpaqueInput>,
        new: Option<&OpaqueInput>,
    ) -> Option<Self> {
        let (shown, verb) = match (old, new) {
            (Some(old), Some(new)) if old.meaning != new.meaning => (new, "changed"),
            (None, Some(new)) => (new, "added"),
            (Some(old), None) => (old, "removed"),
            _ => return None,
        };
        let [before, after] =
            [old, new].map(|it| it.map(|it| format!("{:?} {}", it.name, it.meaning)));
        let cause = Cause {
            id: Cause::id_of(kind, &before.unwrap_or_default(), &after.unwrap_or_default()),
            kind,
            name: shown.name.clone(),
            place: shown.place.clone(),
            before: old.map(|it| it.text.clone()).unwrap_or_default(),
            after: new.map(|it| it.text.clone()).unwrap_or_default(),
        };
        Some(Self { cause, summary: format!("{noun} {verb}"), reason: reason.to_owned() })
    }

    /// A cause that has no old and new text to show. Its id covers `input`'s name and meaning.
    pub fn about(kind: CauseKind, summary: &str, reason: &str, input: OpaqueInput) -> Self {
        let OpaqueInput { name, meaning, text, place } = input;
        let id = Cause::id_of(kind, &format!("{summary} {name:?}"), &meaning);
        let cause = Cause { id, kind, name, place, before: text, after: String::new() };
        Self { cause, summary: summary.to_owned(), reason: reason.to_owned() }
    }

    /// An edit for each name whose inputs differ between the versions.
    pub fn between(
        kind: CauseKind,
        noun: &str,
        reason: &str,
        old: &[OpaqueInput],
        new: &[OpaqueInput],
    ) -> Vec<Self> {
        let mut by_name: BTreeMap<&str, [Option<OpaqueInput>; 2]> = BTreeMap::new();
        for (version, inputs) in [old, new].into_iter().enumerate() {
            for input in inputs {
                match &mut by_name.entry(&input.name).or_default()[version] {
                    Some(earlier) => {
                        earlier.meaning += &format!("\n{:?}", input.meaning);
                        earlier.text += &format!("\n{}", input.text);
                    }
                    empty => *empty = Some(input.clone()),
                }
            }
        }
        let pairs = by_name.into_values();
        pairs
            .filter_map(|[old, new]| Self::new(kind, noun, reason, old.as_ref(), new.as_ref()))
            .collect()
    }
}
