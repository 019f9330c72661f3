//! Compares two versions of a manifest: which policies were edited, and what each edit does.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::model::{
    Cause, CauseKind, Change, Comparer, Differences, Direction, Ending, Sample, Search,
};
use rayon::prelude::*;

use super::pair::Pair;
use super::{canonical, search};
use crate::engine::requirement::{Policy, Request};
use crate::load::manifest::Manifest;

/// Two versions of a manifest.
#[derive(Debug)]
pub struct Versions<'a> {
    old: &'a Manifest,
    new: &'a Manifest,
    samples: Vec<Sample<'a, Request>>,
    /// One for each cause. No two have a route in common.
    edits: Vec<PolicyEdit<'a>>,
}

/// A policy whose meaning changed. An added one has no `old`, and a deleted one has no `new`.
#[derive(Clone, Copy, Debug)]
struct PolicyEdit<'a> {
    old: Option<&'a Policy>,
    new: Option<&'a Policy>,
    /// The new policy, or the old one if it was deleted.
    latest: &'a Policy,
}

/// What one edit does.
#[derive(Debug, Default)]
struct Effects {
    changes: Vec<Change>,
    /// Directions that were neither found nor ruled out, each with the reason.
    undecided: Vec<(Direction, String)>,
}

impl<'a> Versions<'a> {
    pub fn new(old: &'a Manifest, new: &'a Manifest, samples: Vec<Sample<'a, Request>>) -> Self {
        Self { old, new, samples, edits: edits(old, new) }
    }

    /// A policy that moves to another route changes two.
    fn pairs(&self, edit: PolicyEdit<'a>) -> Vec<Pair<'_>> {
        let mut routes: Vec<_> = edit.old.into_iter().chain(edit.new).map(|it| &it.route).collect();
        routes.dedup();
        let pair =
            |route| Pair::new(route, self.old.policy(route), self.new.policy(route), &self.samples);
        routes.into_iter().map(pair).collect()
    }

    fn effects(&self, cause: usize) -> Effects {
        let edit = self.edits[cause];
        let mut effects = Effects::default();
        for pair in self.pairs(edit) {
            let mut changes = pair.tested_changes();
            for direction in Direction::ALL {
                if changes.iter().any(|change| change.direction() == direction) {
                    continue;
                }
                match pair.search(direction) {
                    Search::Found(example) => changes.extend(pair.change(&example)),
                    Search::Impossible(_) => {}
                    Search::Unknown(why) => {
                        let why = format!("`{}`: {why}", edit.latest.id);
                        effects.undecided.push((direction, why));
                    }
                }
            }
            effects.changes.extend(changes);
        }
        for change in &mut effects.changes {
            change.causes = vec![cause];
        }
        effects
    }

    fn cause(&self, edit: PolicyEdit<'_>) -> Cause {
        let [before, after] =
            [edit.old, edit.new].map(|it| it.map(canonical::policy).unwrap_or_default());
        let home = if edit.new.is_some() { self.new } else { self.old };
        Cause {
            id: Cause::id_of(CauseKind::Policy, &before, &after),
            kind: CauseKind::Policy,
            name: edit.latest.id.to_string(),
            place: home.document.source.place(edit.latest.span.start),
            before: edit.old.map(|policy| text(self.old, policy)).unwrap_or_default(),
            after: edit.new.map(|policy| text(self.new, policy)).unwrap_or_default(),
        }
    }
}

impl Comparer for Versions<'_> {
    fn causes(&self) -> Vec<Cause> {
        self.edits.iter().map(|edit| self.cause(*edit)).collect()
    }

    /// Each request is routed to one policy, so edits are independent and those in `made` are
    /// skipped.
    fn differences(&self, made: &BTreeSet<usize>) -> Differences {
        let open: Vec<usize> = (0..self.edits.len()).filter(|it| !made.contains(it)).collect();
        let each: Vec<Effects> = open.par_iter().map(|cause| self.effects(*cause)).collect();
        let mut all = Effects::default();
        for effects in each {
            all.changes.extend(effects.changes);
            all.undecided.extend(effects.undecided);
        }
        Differences {
            affected: None,
            gains: all.ending(Direction::Gain),
            losses: all.ending(Direction::Loss),
            sideways: Some(all.ending(Direction::Sideways)),
            changes: all.changes,
        }
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for new in &self.new.policies {
            if let Some(old) = self.old.policy(&new.route)
                && old.id != new.id
            {
                notes.push(format!("The policy `{}` is now called `{}`.", old.id, new.id));
            }
        }
        for edit in &self.edits {
            for pair in self.pairs(*edit) {
                if let Some(test) = pair.tests.iter().find(|it| pair.changes_only_codes(it.request))
                {
                    notes.push(format!(
                        "The test `{}` keeps its outcome and gets other failure codes, which the \
                         verdict does not count.",
                        test.id
                    ));
                }
            }
        }
        notes
    }
}

/// In the order of the new version, and then the deletions.
fn edits<'a>(old: &'a Manifest, new: &'a Manifest) -> Vec<PolicyEdit<'a>> {
    let mut gone: Vec<&Policy> =
        old.policies.iter().filter(|policy| new.policy(&policy.route).is_none()).collect();
    let mut edits = Vec::new();
    for policy in &new.policies {
        let mut earlier = old.policy(&policy.route);
        if earlier.is_some_and(|it| canonical::policy(it) == canonical::policy(policy)) {
            continue;
        }
        // A policy that keeps its id may have moved from a route that is gone.
        if earlier.is_none()
            && let Some(moved) = gone.iter().position(|it| it.id == policy.id)
        {
            earlier = Some(gone.remove(moved));
        }
        edits.push(PolicyEdit { old: earlier, new: Some(policy), latest: policy });
    }
    edits.extend(gone.into_iter().map(|it| PolicyEdit { old: Some(it), new: None, latest: it }));
    edits
}

/// A policy as it is written, without the indentation of its list.
fn text(manifest: &Manifest, policy: &Policy) -> String {
    let source = &manifest.document.source;
    let indent = " ".repeat(source.place(policy.span.start).column - 1);
    let lines = source.slice(policy.span).lines();
    let lines: Vec<&str> = lines.map(|line| line.strip_prefix(&indent).unwrap_or(line)).collect();
    lines.join("\n")
}

impl Effects {
    fn ending(&self, direction: Direction) -> Ending {
        let open = self.undecided.iter().filter(|(other, _)| *other == direction);
        let reasons: Vec<String> = open.map(|(_, why)| why.clone()).collect();
        match search::first::<()>(reasons.iter().cloned().map(Search::Unknown)) {
            Search::Impossible(proof) => Ending::RuledOut(Arc::new(proof)),
            Search::Found(()) | Search::Unknown(_) => Ending::without_proof(reasons),
        }
    }
}
