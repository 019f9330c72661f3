//! The new version's tests, as requests of the merged project.

use std::borrow::Cow;
use std::sync::Arc;

use precedent_base::model::Sample;
use precedent_cedar::engine::{Project, Request};
use precedent_proof::Solver;
use precedent_proof::compare::Merged;
use precedent_proof::links::LinkKind;

use super::old_values::OldValues;
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::ordinary;

/// Tests that both versions can decide.
#[derive(Debug)]
pub(super) struct Samples<'a> {
    merged: &'a Merged<'a>,
    project: Project,
    tests: Vec<(&'a str, Cow<'a, Request>)>,
}

impl<'a> Samples<'a> {
    pub(super) fn new(merged: &'a Merged<'a>, samples: &[Sample<'a, Request>]) -> Self {
        let project = OldValues(merged).project();
        let tests = samples.iter().map(|it| (it.id, OldValues(merged).test(it.request, &project)));
        Self { merged, tests: tests.collect(), project }
    }

    pub(super) fn finder(&self, solver: &Arc<Solver>) -> Finder<'_> {
        let samples =
            self.tests.iter().map(|(id, request)| Sample { id, request: &**request }).collect();
        let mut finder =
            Finder::with_solver(&self.project, Some(self.merged.edits.old), samples, solver);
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
