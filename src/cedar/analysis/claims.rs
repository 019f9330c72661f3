//! Proves or refutes a `forAll`.

use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::model::{
    Answer, Attempt, Case, Decision, Effect, Fact, FactValue, Origin, Outcome, Search, Truth,
};
use precedent_base::system::progress;
use precedent_cedar::engine::assume::Links;
use precedent_cedar::engine::claim::ForAll;
use precedent_cedar::engine::policies;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::statement::Statement;
use precedent_cedar::formats::write::Writer;
use precedent_cedar::official::{EntityUID, Expr, Template};

use super::search::assumptions::only_listed_links;
use super::search::contrast::with_effect;
use super::search::finder::Finder;
use super::search::links::{self, LinkKind};
use super::search::query::{Found, Query};
use super::search::steps::Subquery;
use super::search::witness::Purpose;
use crate::language::Wanted;

/// A claim about one set of policies, ready to be searched.
pub(crate) struct ClaimSearch<'a> {
    finder: &'a Finder<'a>,
    claim: &'a ForAll,
    policies: Vec<&'a Policy>,
    /// The templates that may have any link, and the links of them that could break the claim.
    templates: Vec<&'a Arc<Template>>,
    links: Vec<Policy>,
    anything: Policy,
    /// Applies where `when` is false. A request on which it fails is selected.
    unselected: Policy,
}

/// Whether a claim has to hold for links of this template that the project does not list.
pub(crate) fn takes_any_link(project: &Project, statement: &Statement) -> bool {
    !statement.template.is_static()
        && match project.assume.links {
            Links::Any => true,
            Links::Unstated => statement.policies.is_empty(),
            Links::Listed => false,
        }
}

pub(crate) fn decide(finder: &Finder<'_>, claim: &ForAll, case: &Case) -> Answer {
    let project = finder.project;
    let (open, listed): (Vec<_>, Vec<_>) =
        project.policies.statements.iter().partition(|it| takes_any_link(project, it));
    let search = ClaimSearch::new(
        finder,
        claim,
        project.policies.all.iter().collect(),
        open.iter().map(|it| &it.template).collect(),
    );
    let error = |code, message: String| {
        Diagnostic::new(Category::Analysis, code, message).at(claim.place.clone())
    };
    let subqueries = search.subqueries();
    if let Some(found) = finder.in_tests(&search.without_links(&subqueries)) {
        return Ok(search.refuted(&found, case));
    }
    finder
        .can_prove()
        .map_err(|why| if why.place.is_some() { why } else { why.at(claim.place.clone()) })?;
    let bar = progress::bar(subqueries.len(), "kinds of request");
    let attempts = subqueries.iter().map(|subquery| {
        let attempt = finder.by_solver(std::slice::from_ref(subquery));
        bar.inc(1);
        attempt
    });
    let assumptions = || {
        let mut clauses =
            finder.assumptions(subqueries.iter().flat_map(|(query, _)| query.policies()));
        clauses
            .extend(only_listed_links(listed.iter().copied().filter(|it| search.could_break(it))));
        clauses
    };
    let proof = match Search::through(attempts, assumptions) {
        Search::Found(found) => {
            return Ok(search.refuted(&finder.readable(&subqueries, found), case));
        }
        Search::Unknown(why) => return Err(error(Code::NotProved, format!("not proved: {why}"))),
        Search::Impossible(proof) => proof,
    };
    let selected = Policy::invented(Effect::Permit, claim.when.clone());
    match finder
        .find(&search.for_claimed_types(finder.subqueries(&[Query::of(&selected)])), Wanted::Any)
    {
        Attempt::Found(_) => {
            Ok(Decision { proof: Some(Box::new(proof)), ..Decision::of(claim.outcome) })
        }
        Attempt::Nothing => Err(error(
            Code::Vacuous,
            "no request can satisfy `when`, so the test checks nothing".into(),
        )),
        Attempt::GaveUp(why) => Err(error(Code::NotProved, format!("not proved: {why}"))),
    }
}

impl<'a> ClaimSearch<'a> {
    pub(crate) fn new(
        finder: &'a Finder<'a>,
        claim: &'a ForAll,
        policies: Vec<&'a Policy>,
        templates: Vec<&'a Arc<Template>>,
    ) -> Self {
        Self {
            finder,
            claim,
            policies,
            links: links::widest(templates.iter().copied(), breaking_effect(claim)),
            templates,
            anything: Policy::invented(Effect::Permit, Expr::val(true)),
            unselected: Policy::invented(Effect::Permit, Expr::not(claim.when.clone())),
        }
    }

    /// Every way in which the claim could fail, those that need no link first.
    pub(crate) fn subqueries(&self) -> Vec<Subquery<'_>> {
        let selected = |wanted| Query::any_of(wanted).without([&self.unselected]);
        let (permits, forbids) = (
            with_effect(&self.policies, Effect::Permit),
            with_effect(&self.policies, Effect::Forbid),
        );
        let links = self.links.iter().collect();
        let queries = if self.claim.outcome == Outcome::Allow {
            vec![
                selected(vec![&self.anything]).mark_initial_constraints().without(permits),
                selected(forbids.collect()),
                selected(links),
            ]
        } else {
            let forbids: Vec<&Policy> = forbids.collect();
            [permits.collect(), links]
                .map(|wanted| {
                    selected(wanted).without(forbids.iter().copied()).mark_initial_constraints()
                })
                .into()
        };
        self.for_claimed_types(self.finder.subqueries(&queries))
    }

    fn without_links<'t>(&self, subqueries: &[Subquery<'t>]) -> Vec<Subquery<'t>> {
        let is_link = |policy: &Policy| self.links.iter().any(|link| std::ptr::eq(link, policy));
        subqueries.iter().filter(|(query, _)| !is_link(query.wanted[0])).cloned().collect()
    }

    /// Keeps the request types that the claim is about. The entities may have more than the schema.
    fn for_claimed_types<'t>(&self, mut subqueries: Vec<Subquery<'t>>) -> Vec<Subquery<'t>> {
        let (claim, store) = (self.claim, &self.finder.project.store);
        subqueries.retain(|(_, env)| {
            let is_in = |group: &EntityUID| {
                *group == env.action
                    || store.get(&env.action).is_some_and(|it| it.is_descendant_of(group))
            };
            claim.request_envs.binary_search(env).is_ok()
                || (claim.principals.is_empty() || claim.principals.contains(&env.principal))
                    && (claim.resources.is_empty() || claim.resources.contains(&env.resource))
                    && (claim.actions.is_empty() || claim.actions.iter().any(is_in))
        });
        subqueries
    }

    /// Whether some link of a template could bear on the claim.
    fn could_break(&self, statement: &Statement) -> bool {
        let links = links::widest([&statement.template], breaking_effect(self.claim));
        links.iter().any(|link| {
            !self.for_claimed_types(self.finder.subqueries(&[Query::of(link)])).is_empty()
        })
    }

    /// The decision on a counterexample.
    fn refuted(&self, found: &Found, case: &Case) -> Decision {
        let (finder, mut request) = (self.finder, found.request.clone());
        let mut link = None;
        // The listed policies keep the claim, so it takes a link to break it.
        if policies::decide(&self.policies, &request).outcome == self.claim.outcome {
            let values = LinkKind::WIDEST.values(&mut request, finder.schema).unwrap_or_default();
            let mut linked =
                self.templates.iter().filter_map(|template| links::link(template, &values));
            link = linked.find(|it| {
                it.effect == breaking_effect(self.claim) && request.result(it) == Truth::True
            });
        }
        let all: Vec<&Policy> = self.policies.iter().copied().chain(&link).collect();
        let mut witness = finder.witness(found, &Purpose::NONE);
        witness.links.extend(link.iter().map(links::describe));
        let is_private = |fact: &Fact| matches!(fact.value, FactValue::FromData(_));
        if found.origin == Origin::Solver && link.is_none() && !witness.facts.iter().any(is_private)
        {
            let (id, expect) = (
                format!("{}-counterexample", case.id),
                format!("{{ outcome: {} }}", self.claim.outcome.name()),
            );
            witness.as_test =
                Some(Writer::for_pasting(finder.project).test(&id, None, &request, &expect));
        }
        Decision { counterexample: Some(Box::new(witness)), ..policies::decide(&all, &request) }
    }
}

/// The effect of the links that could break a claim.
fn breaking_effect(claim: &ForAll) -> Effect {
    if claim.outcome == Outcome::Allow { Effect::Forbid } else { Effect::Permit }
}
