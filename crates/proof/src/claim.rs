//! The question whether some request breaks a `forAll`.

use std::sync::Arc;

use precedent_base::model::{Effect, Outcome};
use precedent_cedar::engine::{ForAll, Links, Policy, Project, Replacement, Statement};
use precedent_cedar::official::{Expr, Template};

use crate::links;
use crate::proof::Assumption;
use crate::prover::{Prover, Question};
use crate::query::Query;

/// A claim, with the policies that must keep it.
#[derive(Debug)]
pub struct Obligation<'a> {
    project: &'a Project,
    claim: &'a ForAll,
    policies: Vec<&'a Policy>,
    /// The permits that the host adds. A claim of `deny` must also hold with any that it may add.
    host_permits: Vec<Policy>,
    /// The templates that may have any link.
    templates: Vec<&'a Arc<Template>>,
    /// The most general link of each of those templates that could break the claim.
    links: Vec<Policy>,
    /// Applies where `when` is false. A request on which `when` fails is selected.
    unselected: Policy,
}

impl<'a> Obligation<'a> {
    /// For the project's policies, or for those that a replacement leaves.
    pub fn new(project: &'a Project, claim: &'a ForAll, edit: Option<&'a Replacement>) -> Self {
        let (statements, mut templates) = (&project.policies.statements, Vec::new());
        for (index, statement) in statements.iter().enumerate() {
            let takes_links = !statement.template.is_static() && project.assume.links == Links::Any;
            if takes_links && !claim.except.contains(&statement.id) {
                templates.push(edit.map_or(&statement.template, |it| it.template(project, index)));
            }
        }
        let mut policies: Vec<&Policy> = match edit {
            Some(edit) => edit.kept(project).chain(&edit.added).collect(),
            None => project.policies.all.iter().collect(),
        };
        for id in &claim.except {
            policies.retain(|it| it.id != *id && statements[it.statement].id != *id);
        }
        let (host, schema) = (project.host(), project.schema.as_deref());
        let mut host_permits = host.own_permits(policies.iter().copied(), schema);
        let is_denial = claim.outcome == Outcome::Deny;
        host_permits.extend(host.possible_permit(schema).filter(|_| is_denial));
        let links = links::widest(&templates, claim.breaking_effect());
        let unselected = Policy::invented(Effect::Permit, Expr::not(claim.when.clone()));
        Self { project, claim, policies, host_permits, templates, links, unselected }
    }

    pub fn policies(&self) -> &[&'a Policy] {
        &self.policies
    }

    pub fn templates(&self) -> &[&'a Arc<Template>] {
        &self.templates
    }

    /// Every way in which the claim could fail, those that need no further link first.
    pub fn question(&self, prover: &Prover<'_>) -> Question<'_> {
        let mut question = prover.question(self.queries());
        let could_break = |statement: &&Statement| {
            let links = links::widest(&[&statement.template], self.claim.breaking_effect());
            !prover.question([self.selected(links.iter().collect())]).subqueries.is_empty()
        };
        if self.project.assume.links == Links::Listed {
            let statements = self.project.policies.statements.iter();
            let templates = statements.filter(|it| !it.template.is_static());
            question.listed_links = Assumption::listed_links(templates.filter(could_break));
        }
        question
    }

    pub fn queries(&self) -> Vec<Query<'_>> {
        let mut queries = self.with_listed_links();
        queries.push(self.broken_by(self.links.iter().collect()));
        queries
    }

    /// The ways in which the listed policies and links could break the claim.
    pub fn with_listed_links(&self) -> Vec<Query<'_>> {
        let mut queries = Vec::new();
        if self.claim.outcome == Outcome::Allow {
            let any = self.selected(vec![Policy::always()]);
            queries.push(any.without(self.with_effect(Effect::Permit)));
        }
        queries.push(self.broken_by(self.with_effect(self.claim.breaking_effect()).collect()));
        queries
    }

    /// A selected request that one of these policies decides. A permit decides only if no forbid applies.
    fn broken_by<'q>(&'q self, policies: Vec<&'q Policy>) -> Query<'q> {
        let forbids =
            self.with_effect(Effect::Forbid).filter(|_| self.claim.outcome == Outcome::Deny);
        self.selected(policies).without(forbids).mark_initial_constraints()
    }

    /// The policies of one effect, among those under which Cedar decides as the host does.
    fn with_effect(&self, effect: Effect) -> impl Iterator<Item = &Policy> {
        let kept = self.policies.iter().copied().filter(|it| self.project.host().keeps(it));
        kept.chain(&self.host_permits).filter(move |it| it.effect == effect)
    }

    fn selected<'q>(&'q self, wanted: Vec<&'q Policy>) -> Query<'q> {
        let query = Query::any_of(wanted).without([&self.unselected]).mark_initial_constraints();
        query.within(self.claim.selection.clone())
    }
}
