//! The question whether replacing one policy, template or link changes any decision.

use precedent_base::model::{Both, Direction, Effect};
use precedent_cedar::engine::{Links, Policy, Project, Replacement};

use crate::contrast::Contrast;
use crate::links::{self, SymbolicLink};
use crate::proof::Assumption;
use crate::prover::{Prover, Question};

/// A project's policies before and after a replacement.
#[derive(Debug)]
pub struct Equivalence<'a> {
    project: &'a Project,
    edit: &'a Replacement,
    /// Whether production has only the listed links.
    links: Links,
    host_permits: Both<Vec<Policy>>,
    /// The permits that each version may have besides.
    possible: Both<Vec<Policy>>,
    /// Those that the replacement changes, if it edits a template.
    symbolic_links: Vec<SymbolicLink>,
}

impl<'a> Equivalence<'a> {
    pub fn new(project: &'a Project, edit: &'a Replacement, links: Links) -> Self {
        let (host, schema) = (project.host(), project.schema.as_deref());
        let own = Both { old: edit.removed(project), new: &edit.added[..] };
        let host_permits = own.map(|own| host.own_permits(edit.kept(project).chain(own), schema));
        let mut possible = own.map(|_| Vec::from_iter(host.possible_permit(schema)));
        let mut symbolic_links = Vec::new();
        for (index, statement) in project.policies.statements.iter().enumerate() {
            if links == Links::Any && !statement.template.is_static() {
                let both = Both { old: &statement.template, new: edit.template(project, index) };
                possible.old.extend(links::widest(&[both.old], Effect::Permit));
                possible.new.extend(links::widest(&[both.new], Effect::Permit));
                if index == edit.statement {
                    symbolic_links = SymbolicLink::all(both.map(|it| Some(&**it)), &[]);
                }
            }
        }
        symbolic_links.retain(|it| !Policy::act_alike(it.versions().old, it.versions().new));
        Self { project, edit, links, host_permits, possible, symbolic_links }
    }

    /// Whether a decision changes in one of these directions.
    pub fn question(&self, prover: &Prover<'_>, directions: &[Direction]) -> Question<'_> {
        let (project, edit) = (self.project, self.edit);
        let is_kept = |it: &&Policy| project.host().keeps(it);
        let own = Both { old: edit.removed(project), new: &edit.added[..] }
            .zip(self.host_permits.each_ref());
        let contrast = Contrast {
            own: own.map(|(own, host)| own.iter().filter(is_kept).chain(host).collect()),
            shared: edit.kept(project).filter(is_kept).collect(),
            possible: self.possible.each_ref().map(Vec::from_iter),
        };
        let mut question = prover.question(directions.iter().flat_map(|it| contrast.queries(*it)));
        for link in &self.symbolic_links {
            let queries = directions.iter().flat_map(|it| contrast.with_link(*it, link.versions()));
            let mut more = prover.question(queries);
            more.subqueries.retain(|(_, env)| link.kind.suits(env, project.schema.as_deref()));
            question.queries.append(&mut more.queries);
            question.subqueries.append(&mut more.subqueries);
        }
        if self.links == Links::Listed {
            question.listed_links = Assumption::listed_links(&project.policies.statements);
        }
        question
    }
}
