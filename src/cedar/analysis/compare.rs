//! Compares two versions of a project. The kernel says what is ruled out. This describes the edits,
//! and finds examples of the changes that are not.

mod decide;
mod differences;
mod element_causes;
mod env_search;
mod example;
mod policy_causes;
mod sample_data;
mod samples;

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::{Diagnostic, Severity};
use precedent_base::model::{Cause, Change, Comparer, Differences, Sample};
use precedent_cedar::engine::assume::Assume;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::request::Request;
use precedent_proof::Solver;
use precedent_proof::compare::{Edit, Edits, Merged};

use self::decide::RuleIndex;
use self::samples::Samples;

/// The old and the new version of a project.
#[derive(Debug)]
pub(crate) struct Versions<'a> {
    edits: Edits<'a>,
    /// One for each edit.
    causes: Vec<Cause>,
    index: RuleIndex,
    samples: Vec<Sample<'a, Request>>,
    solver: Arc<Solver>,
}

impl<'a> Versions<'a> {
    /// `samples` are the new version's tests.
    pub(crate) fn new(
        old: &'a Project,
        new: &'a Project,
        samples: Vec<Sample<'a, Request>>,
    ) -> Self {
        let (before, after) = (&old.policies.statements, &new.policies.statements);
        let edits =
            Edits::new(old, new, |old, new| policy_causes::similar(before, after, old, new));
        let causes = edits.causes.iter().map(|edit| describe(&edits, edit)).collect();
        Self { index: RuleIndex::new(&edits), edits, causes, samples, solver: Arc::default() }
    }

    fn merged(&self, made: &BTreeSet<usize>) -> Merged<'_> {
        let made = (0..self.causes.len()).map(|cause| made.contains(&cause)).collect();
        let tested = self.samples.iter().map(|it| it.request.request_env()).collect();
        Merged::new(&self.edits, made, tested)
    }
}

fn describe(edits: &Edits<'_>, edit: &Edit) -> Cause {
    let (old, new) = (&*edits.old.policies, &*edits.new.policies);
    let cause = match edit {
        Edit::Statement(index) => {
            let pair = &edits.statements[*index];
            policy_causes::statement_cause(
                pair.old.map(|it| &old.statements[it]),
                pair.new.map(|it| &new.statements[it]),
            )
        }
        Edit::Link(index) => {
            let rule = &edits.rules[*index];
            policy_causes::link_cause(
                rule.old.map(|it| (old, &old.all[it])),
                rule.new.map(|it| (new, &new.all[it])),
            )
        }
        Edit::Element(element) => element_causes::element_cause(element, edits.projects()),
    };
    #[expect(clippy::expect_used, reason = "an edit is to something that a version has")]
    cause.expect("the edited thing")
}

impl Comparer for Versions<'_> {
    fn causes(&self) -> Vec<Cause> {
        self.causes.clone()
    }

    fn differences(&self, made: &BTreeSet<usize>) -> Differences {
        let merged = self.merged(made);
        let samples = Samples::new(&merged, &self.samples);
        differences::find(&merged, &samples, &self.index, &self.causes, &self.solver)
    }

    fn data_changes(&self) -> (Vec<Change>, Option<String>) {
        let edited = sample_data::edited_entities(&self.edits);
        if edited.is_empty() {
            return (Vec::new(), None);
        }
        let merged = self.merged(&BTreeSet::new());
        let samples = Samples::new(&merged, &self.samples);
        sample_data::changes(&merged, &samples.finder(&self.solver), &self.index, &edited)
    }

    fn assumptions_changed(&self) -> bool {
        let (old, new) = (&self.edits.old.assume, &self.edits.new.assume);
        let facts = |assume: &Assume| {
            assume.facts.iter().map(|it| it.test.condition.to_string()).collect::<BTreeSet<_>>()
        };
        let is_same = (&old.fixed_types, &old.fixed_entities, old.links)
            == (&new.fixed_types, &new.fixed_entities, new.links);
        !is_same || facts(old) != facts(new)
    }

    fn warnings(&self) -> Vec<Diagnostic> {
        let Some(cause) = &self.edits.old.unread_entities else { return Vec::new() };
        let mut warning = cause.clone();
        warning.message = format!(
            "the old version's entities cannot be read, so they were not compared: {}",
            cause.message
        );
        warning.severity = Severity::Warning;
        vec![warning]
    }
}
