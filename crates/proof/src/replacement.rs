//! The question whether replacing one policy, template or link changes any decision.

use std::ops::Range;
use std::sync::Arc;

use precedent_base::model::Effect;
use precedent_cedar::engine::{Links, Policy, Project};
use precedent_cedar::official::Template;

use crate::contrast::Contrast;
use crate::links::{self, LinkedPair};
use crate::proof::Assumption;
use crate::prover::{Prover, Question};
use crate::query::Query;

/// Policies that take the place of some of a project's policies, as in a mutant.
#[derive(Debug)]
pub struct Replacement {
    /// An index into the project's statements.
    pub statement: usize,
    /// Indexes into the project's policies.
    pub removed: Range<usize>,
    pub added: Vec<Policy>,
    /// The statement after the edit, unless the edit only deletes.
    pub edited: Option<Arc<Template>>,
}

/// A project's policies before and after a replacement.
#[derive(Debug)]
pub struct Equivalence<'a> {
    project: &'a Project,
    before: Vec<&'a Policy>,
    after: Vec<&'a Policy>,
    shared: Vec<&'a Policy>,
    /// The most general link of each permit template.
    linkable_before: Vec<Policy>,
    linkable_after: Vec<Policy>,
    link_pairs: Vec<LinkedPair>,
    /// The host's own permits before and after, and the one that it may have besides.
    host_before: Vec<Policy>,
    host_after: Vec<Policy>,
    host_possible: Option<Policy>,
}

impl Replacement {
    pub fn removed<'p>(&self, project: &'p Project) -> &'p [Policy] {
        &project.policies.all[self.removed.clone()]
    }

    pub(crate) fn kept<'p>(
        &self,
        project: &'p Project,
    ) -> impl Iterator<Item = &'p Policy> + use<'p> {
        let all = &project.policies.all;
        all[..self.removed.start].iter().chain(&all[self.removed.end..])
    }

    /// One of the project's statements, after the replacement.
    pub(crate) fn template<'p>(
        &'p self,
        project: &'p Project,
        statement: usize,
    ) -> &'p Arc<Template> {
        match &self.edited {
            Some(edited) if statement == self.statement => edited,
            _ => &project.policies.statements[statement].template,
        }
    }

    /// The symbolic links that the replacement changes, if it edits a template.
    pub fn link_pairs(&self, project: &Project) -> Vec<LinkedPair> {
        let original = &project.policies.statements[self.statement].template;
        if original.is_static() {
            return Vec::new();
        }
        links::pairs(Some(original), Some(self.template(project, self.statement)))
    }
}

impl<'a> Equivalence<'a> {
    pub fn new(project: &'a Project, edit: &'a Replacement) -> Self {
        let statements = &project.policies.statements;
        let edited = (0..statements.len()).map(|index| edit.template(project, index));
        let (host, schema) = (project.host(), project.schema.as_deref());
        let own_permits =
            |own: &'a [Policy]| host.own_permits(edit.kept(project).chain(own), schema);
        Self {
            project,
            before: edit.removed(project).iter().filter(|it| host.keeps(it)).collect(),
            after: edit.added.iter().filter(|it| host.keeps(it)).collect(),
            shared: edit.kept(project).filter(|it| host.keeps(it)).collect(),
            host_before: own_permits(edit.removed(project)),
            host_after: own_permits(&edit.added),
            host_possible: host.possible_permit(schema),
            linkable_before: links::widest(
                statements.iter().map(|it| &it.template),
                Effect::Permit,
            ),
            linkable_after: links::widest(edited, Effect::Permit),
            link_pairs: edit.link_pairs(project),
        }
    }

    /// Whether a decision changes if production has only the listed links.
    pub fn with_listed_links(&self, prover: &Prover<'_>) -> Question<'_> {
        let possible = self.host_possible.as_slice();
        let mut question = prover.question(self.queries(possible, possible));
        question.listed_links = Assumption::listed_links(&self.project.policies.statements);
        question
    }

    /// Whether a decision changes with any links. `None` if the project can have no others than it lists.
    pub fn with_any_links(&self, prover: &Prover<'_>) -> Option<Question<'_>> {
        let has_templates =
            self.project.policies.statements.iter().any(|it| !it.template.is_static());
        if !has_templates || self.project.assume.links == Links::Listed {
            return None;
        }
        let mut question =
            prover.question(self.queries(&self.linkable_before, &self.linkable_after));
        let [gain, loss] = self.contrasts(&self.linkable_before, &self.linkable_after);
        for LinkedPair { kind, old, new } in &self.link_pairs {
            let (old, new) = (old.as_ref(), new.as_ref());
            let queries = [gain.with_link(new, old), loss.with_link(old, new)].concat();
            question.add(prover, queries, |env| kind.suits(env, self.project.schema.as_deref()));
        }
        Some(question)
    }

    fn queries<'q>(&'q self, before: &'q [Policy], after: &'q [Policy]) -> Vec<Query<'q>> {
        self.contrasts(before, after).iter().flat_map(Contrast::queries).collect()
    }

    /// A gain and a loss, given the further permits that could be linked before and after.
    fn contrasts<'q>(&'q self, before: &'q [Policy], after: &'q [Policy]) -> [Contrast<'q>; 2] {
        let old: Vec<&Policy> = self.before.iter().copied().chain(&self.host_before).collect();
        let new: Vec<&Policy> = self.after.iter().copied().chain(&self.host_after).collect();
        let contrast = |allowing: &[&'q Policy], denying: &[&'q Policy], linkable| Contrast {
            allowing: allowing.to_vec(),
            denying: denying.to_vec(),
            shared: self.shared.clone(),
            linkable,
        };
        [contrast(&new, &old, after), contrast(&old, &new, before)]
    }
}
