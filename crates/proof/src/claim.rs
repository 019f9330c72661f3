//! The question whether some request breaks a `forAll`.

use std::sync::Arc;

use precedent_base::model::{Effect, Outcome};
use precedent_cedar::engine::{ForAll, Links, Policy, Project, Statement};
use precedent_cedar::official::{Expr, Template};

use crate::links;
use crate::proof::Assumption;
use crate::prover::{Prover, Question};
use crate::query::{Query, Selection};
use crate::replacement::Replacement;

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
    anything: Policy,
    /// Applies where `when` is false. A request on which `when` fails is selected.
    unselected: Policy,
}

impl<'a> Obligation<'a> {
    /// For the project's policies, or for those that a replacement leaves.
    pub fn new(project: &'a Project, claim: &'a ForAll, edit: Option<&'a Replacement>) -> Self {
        let mut templates = Vec::new();
        for (index, statement) in project.policies.statements.iter().enumerate() {
            if takes_any_link(project, statement) && !claim.except.contains(&statement.id) {
                templates.push(edit.map_or(&statement.template, |it| it.template(project, index)));
            }
        }
        let mut policies: Vec<&Policy> = match edit {
            Some(edit) => edit.kept(project).chain(&edit.added).collect(),
            None => project.policies.all.iter().collect(),
        };
        policies.retain(|policy| {
            let statement = project.policies.statements.get(policy.statement);
            !claim
                .except
                .iter()
                .any(|id| *id == policy.id || statement.is_some_and(|it| it.id == *id))
        });
        let (host, schema) = (project.host(), project.schema.as_deref());
        let mut host_permits = host.own_permits(policies.iter().copied(), schema);
        host_permits
            .extend(host.possible_permit(schema).filter(|_| claim.outcome == Outcome::Deny));
        Self {
            project,
            claim,
            host_permits,
            policies,
            links: links::widest(templates.iter().copied(), breaking_effect(claim)),
            templates,
            anything: Policy::invented(Effect::Permit, Expr::val(true)),
            unselected: Policy::invented(Effect::Permit, Expr::not(claim.when.clone())),
        }
    }

    pub fn policies(&self) -> &[&'a Policy] {
        &self.policies
    }

    /// The templates that may have any link.
    pub fn templates(&self) -> &[&'a Arc<Template>] {
        &self.templates
    }

    pub fn selection(&self) -> Selection {
        let ForAll { principals, actions, resources, .. } = self.claim;
        Selection {
            principals: principals.clone(),
            actions: actions.clone(),
            resources: resources.clone(),
        }
    }

    /// Every way in which the claim could fail, those that need no further link first.
    pub fn question(&self, prover: &Prover<'_>) -> Question<'_> {
        let mut queries = self.with_listed_links();
        queries.push(self.broken_by(self.links.iter().collect()));
        let mut question = prover.question(queries);
        let could_break = |statement: &&Statement| {
            let links = links::widest([&statement.template], breaking_effect(self.claim));
            let applies = Query::any_of(links.iter().collect()).within(self.selection());
            !takes_any_link(self.project, statement)
                && !prover.question([applies]).subqueries().is_empty()
        };
        let statements = self.project.policies.statements.iter();
        question.listed_links = Assumption::listed_links(statements.filter(could_break));
        question
    }

    /// The ways in which the listed policies and links could break the claim.
    pub fn with_listed_links(&self) -> Vec<Query<'_>> {
        let mut queries = Vec::new();
        if self.claim.outcome == Outcome::Allow {
            let no_permit = self.selected(vec![&self.anything]).mark_initial_constraints();
            queries.push(no_permit.without(self.with_effect(Effect::Permit)));
        }
        queries.push(self.broken_by(self.with_effect(breaking_effect(self.claim)).collect()));
        queries
    }

    /// A selected request that one of these policies decides. A permit decides only if no forbid applies.
    fn broken_by<'q>(&'q self, policies: Vec<&'q Policy>) -> Query<'q> {
        let query = self.selected(policies);
        if self.claim.outcome == Outcome::Allow {
            return query;
        }
        query.without(self.with_effect(Effect::Forbid)).mark_initial_constraints()
    }

    /// The policies of one effect, among those under which Cedar decides as the host does.
    fn with_effect(&self, effect: Effect) -> impl Iterator<Item = &Policy> {
        let kept = self.policies.iter().copied().filter(|it| self.project.host().keeps(it));
        kept.chain(&self.host_permits).filter(move |it| it.effect == effect)
    }

    fn selected<'q>(&'q self, wanted: Vec<&'q Policy>) -> Query<'q> {
        Query::any_of(wanted).without([&self.unselected]).within(self.selection())
    }
}

/// The effect of the policies that could break a claim.
pub fn breaking_effect(claim: &ForAll) -> Effect {
    if claim.outcome == Outcome::Allow { Effect::Forbid } else { Effect::Permit }
}

/// Whether a claim has to hold for links of this template that the project does not list.
fn takes_any_link(project: &Project, statement: &Statement) -> bool {
    !statement.template.is_static() && project.assume.links == Links::Any
}
