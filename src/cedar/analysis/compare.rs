//! Compares two versions of a project. The kernel says what is ruled out. This describes the edits,
//! and finds examples of the changes that are not.

mod approval_ids;
mod census;
mod decide;
mod deployments;
mod differences;
mod element_causes;
mod env_search;
mod example;
mod old_values;
mod policy_causes;
mod renames;
mod sample_data;
mod samples;

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::{Diagnostic, Severity};
use precedent_base::model::{Cause, Change, Comparer, Differences, Sample};
use precedent_cedar::engine::{Host, Project, Request};
use precedent_proof::Solver;
use precedent_proof::compare::{Edit, Edits, Element, Merged};

use self::decide::RuleIndex;
use self::deployments::AllDeployments;
use self::samples::Samples;

/// The old and the new version of a project.
#[derive(Debug)]
pub(crate) struct Versions<'a> {
    edits: Edits<'a>,
    /// One for each edit, and then those that show only in other deployments.
    causes: Vec<Cause>,
    deployments: Option<AllDeployments>,
    index: RuleIndex,
    samples: Vec<Sample<'a, Request>>,
    solver: Arc<Solver>,
    counts_affected: bool,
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
        let mut causes: Vec<Cause> =
            edits.causes.iter().map(|edit| describe(&edits, edit)).collect();
        approval_ids::add_context(&edits, &mut causes);
        let deployments = AllDeployments::new(edits.projects(), &mut causes, describe);
        Self {
            index: RuleIndex::new(&edits),
            edits,
            causes,
            deployments,
            samples,
            solver: Arc::default(),
            counts_affected: false,
        }
    }

    /// Whether to count who gains and loses among the entities, which tries every pair of them.
    pub(crate) fn counting_affected(self, counts_affected: bool) -> Self {
        Self { counts_affected, ..self }
    }

    fn merged(&self, made: &BTreeSet<usize>) -> Merged<'_> {
        let made = (0..self.edits.causes.len()).map(|cause| made.contains(&cause)).collect();
        let tested = self.samples.iter().map(|it| it.request.request_env()).collect();
        Merged::new(&self.edits, made, tested)
    }

    fn compare(&self, made: &BTreeSet<usize>) -> Differences {
        let merged = self.merged(made);
        let samples = Samples::new(&merged, &self.samples);
        let (solver, finder) = (&self.solver, samples.finder(&self.solver));
        let counts = self.counts_affected && made.is_empty();
        let mut found =
            differences::find(&merged, &finder, &self.index, &self.causes, solver, counts);
        if let Some(deployments) = &self.deployments {
            deployments.extend(&mut found, made, &merged.tested, &finder, solver);
        }
        found
    }

    /// The causes that count only because production may load an entity file.
    fn file_causes(&self) -> BTreeSet<usize> {
        let Edits { old, new, in_files, elements, .. } = &self.edits;
        let unfixed = in_files.iter().filter(|it| !(old.assume.fixes(it) && new.assume.fixes(it)));
        unfixed.filter_map(|uid| elements.get(&Element::Entity(uid.clone())).copied()).collect()
    }
}

fn describe(edits: &Edits<'_>, edit: &Edit) -> Cause {
    let (old, new) = (&*edits.old.policies, &*edits.new.policies);
    let cause = match edit {
        Edit::Statement(index) => {
            let pair = &edits.statements[*index];
            let before = pair.old.map(|it| &old.statements[it]);
            policy_causes::statement_cause(before, pair.new.map(|it| &new.statements[it]))
        }
        Edit::Link(index) => {
            let rule = &edits.rules[*index];
            let before = rule.old.map(|it| (old, &old.all[it]));
            policy_causes::link_cause(before, rule.new.map(|it| (new, &new.all[it])))
        }
        Edit::Host => Some(deployments::host_cause(edits.projects())),
        Edit::Element(element) => element_causes::element_cause(element, edits.projects()),
    };
    #[expect(clippy::expect_used, reason = "an edit is to something that a version has")]
    cause.expect("the edited thing")
}

impl Comparer for Versions<'_> {
    fn causes(&self) -> Vec<Cause> {
        self.causes.clone()
    }

    /// Nothing says whether production loads an entity file. If it does not, the edited entities
    /// can be anything there, so the other edits are also compared without them.
    fn differences(&self, made: &BTreeSet<usize>) -> Differences {
        let (if_loaded, file_causes) = (self.compare(made), self.file_causes());
        let with_files_made = made | &file_causes;
        if with_files_made == *made || with_files_made.len() == self.causes.len() {
            return if_loaded;
        }
        differences::either(self.compare(&with_files_made), if_loaded)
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

    fn notes(&self) -> Vec<String> {
        let mut notes = renames::notes(self.edits.old, self.edits.new, &self.causes);
        if self.edits.new.host() == Host::Kubernetes && !self.causes.is_empty() {
            let note = "RBAC decides the authorization requests that no policy does, so a change to \
                        one of those takes effect only where RBAC's answer is the other one.";
            notes.push(note.to_owned());
        }
        if !self.file_causes().is_empty() && !self.edits.new.assume.entities_are_samples {
            let note = "Edits to entity files are reviewed, since production may load those files. If \
                        they are test data, add `assume: { entities: samples }` to the fixture.";
            notes.push(note.to_owned());
        }
        notes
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
