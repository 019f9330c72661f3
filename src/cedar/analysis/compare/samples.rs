//! The new version's tests, as requests of the merged project.

use std::borrow::Cow;
use std::sync::Arc;

use precedent_base::model::Sample;
use precedent_cedar::engine::{Project, Request};
use precedent_proof::Solver;
use precedent_proof::compare::Merged;
use precedent_proof::links::LinkKind;

use super::old_values;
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
        let project = old_values::project(merged);
        let tests =
            samples.iter().map(|it| (it.id, old_values::test(merged, it.request, &project)));
        Self { merged, tests: tests.collect(), project }
    }

    pub(super) fn finder(&self, solver: &Arc<Solver>) -> Finder<'_> {
        let samples =
            self.tests.iter().map(|(id, request)| Sample { id, request: &**request }).collect();
        let edits = self.merged.edits;
        let mut finder = Finder::with_solver(&self.project, Some(edits.old), samples, solver);
        // The finder also needs the constants of old policies, and of templates without links.
        let mut symbolic_links = Vec::new();
        for pair in &edits.statements {
            if let (Some(index), Some(_)) = (pair.old, pair.cause) {
                let edited = &edits.old.policies.statements[index];
                symbolic_links.extend(LinkKind::WIDEST.policy(&edited.template));
            }
        }
        for statement in &edits.new.policies.statements {
            if statement.policies.is_empty() {
                symbolic_links.extend(LinkKind::WIDEST.policy(&statement.template));
            }
        }
        finder.constants.extend(ordinary::constants(symbolic_links.iter()));
        finder
    }
}
