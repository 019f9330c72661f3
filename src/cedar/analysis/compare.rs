//! Compares two versions of a project: all that is deployed, and so not the sample entities.
//!
//! `edits` lists what was changed. `merged` is one project in which the requests of both versions
//! can be written. `rewrite` makes each version's policies act there as they do at home, so that
//! the ordinary search applies, and `version` decides every find again without any rewriting.

mod any_link;
mod both;
mod differences;
mod edits;
mod entity_edits;
mod enum_reads;
mod example;
mod hierarchy;
mod influence;
mod kind;
mod kind_search;
mod membership;
mod merged;
mod policy_edits;
mod rewrite;
mod sample_data;
mod schema_edits;
mod union_schema;
mod version;

use std::collections::BTreeSet;

use precedent_base::input::{Diagnostic, Severity};
use precedent_base::model::{Cause, Change, Comparer, Differences, Sample};
use precedent_cedar::engine::assume::Assume;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::request::Request;

use self::edits::Edits;
use self::merged::Merged;

/// The old and the new version of a project.
#[derive(Debug)]
pub(crate) struct Versions<'a> {
    edits: Edits<'a>,
    samples: Vec<Sample<'a, Request>>,
}

impl<'a> Versions<'a> {
    /// `samples` are the new version's tests.
    pub(crate) fn new(
        old: &'a Project,
        new: &'a Project,
        samples: Vec<Sample<'a, Request>>,
    ) -> Self {
        let mut edits = Edits::new(old, new);
        policy_edits::add(&mut edits);
        let elements = [schema_edits::list(old, new), entity_edits::list(old, new)];
        for (element, cause) in elements.into_iter().flatten() {
            let cause = edits.add(cause);
            edits.elements.insert(element, cause);
        }
        Self { edits, samples }
    }
}

impl Comparer for Versions<'_> {
    fn causes(&self) -> Vec<Cause> {
        self.edits.causes.clone()
    }

    fn differences(&self, made: &BTreeSet<usize>) -> Differences {
        let made = (0..self.edits.causes.len()).map(|cause| made.contains(&cause)).collect();
        differences::find(&Merged::new(&self.edits, made, &self.samples))
    }

    fn data_changes(&self) -> (Vec<Change>, Option<String>) {
        sample_data::changes(&self.edits, &self.samples)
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
