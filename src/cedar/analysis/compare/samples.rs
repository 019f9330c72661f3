//! The new version's tests, as requests of the merged project.

use std::borrow::Cow;
use std::sync::Arc;

use precedent_base::model::Sample;
use precedent_cedar::engine::{ACTION, EntityData, Holder, PatchedStore, Record, Request};
use precedent_cedar::official::EntityUID;
use precedent_proof::Solver;
use precedent_proof::compare::Merged;
use precedent_proof::links::LinkKind;

use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::location::Location;
use crate::cedar::analysis::search::ordinary;

/// Tests that both versions can decide.
#[derive(Debug)]
pub(super) struct Samples<'a> {
    merged: &'a Merged<'a>,
    tests: Vec<(&'a str, Cow<'a, Request>)>,
}

impl<'a> Samples<'a> {
    pub(super) fn new(merged: &'a Merged<'a>, samples: &[Sample<'a, Request>]) -> Self {
        Self {
            merged,
            tests: samples.iter().map(|it| (it.id, adopt(merged, it.request))).collect(),
        }
    }

    pub(super) fn finder(&self, solver: &Arc<Solver>) -> Finder<'_> {
        let samples =
            self.tests.iter().map(|(id, request)| Sample { id, request: &**request }).collect();
        let mut finder =
            Finder::with_solver(&self.merged.project, Some(self.merged.edits.old), samples, solver);
        let mut symbolic_links = Vec::new();
        for pair in &self.merged.edits.statements {
            if let (Some(index), Some(_)) = (pair.old, pair.cause) {
                let edited = &self.merged.edits.old.policies.statements[index];
                symbolic_links.extend(LinkKind::WIDEST.policy(&edited.template));
            }
        }
        for statement in &self.merged.edits.new.policies.statements {
            if statement.policies.is_empty() {
                symbolic_links.extend(LinkKind::WIDEST.policy(&statement.template));
            }
        }
        finder.constants.extend(ordinary::constants(symbolic_links.iter()));
        finder
    }
}

/// Whether only the old version has this value, and its own entities do not give it.
pub(super) fn is_made_up(merged: &Merged<'_>, location: &Location, request: &Request) -> bool {
    let path = location.schema_path(request);
    let is_removed = merged.removed_values().any(|it| *it == path);
    let in_old = || Request {
        context: Arc::default(),
        store: PatchedStore::new(&merged.edits.old.store),
        ..request.clone()
    };
    is_removed && location.get(request).is_some() && location.get(&in_old()).is_none()
}

/// Gives a test the values that only the old schema has.
fn adopt<'a>(merged: &Merged<'_>, test: &'a Request) -> Cow<'a, Request> {
    if merged.elements.is_empty() {
        return Cow::Borrowed(test);
    }
    let mut request = test.clone();
    if Arc::ptr_eq(&test.store.base, &merged.edits.new.store) {
        request.store = PatchedStore::new(&merged.project.store);
    }
    for (uid, entity) in test.store.changes.iter() {
        request.store.set(uid, merged.completed(uid, EntityData::of(entity)));
    }
    let own = Holder::Context(EntityUID::clone(&test.scope[ACTION]));
    for path in merged.removed_values().filter(|path| path.holder == own) {
        merged.complete(Arc::make_mut(&mut request.context), path, &path.steps, &Record::new());
    }
    Cow::Owned(request)
}
