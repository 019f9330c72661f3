//! Answers a question about all requests of a project, one request environment at a time.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::model::Search;
use precedent_cedar::engine::{Policy, Project, Request, RequestEnv};

use crate::Solver;
use crate::declared::DeclaredSchema;
use crate::open::OpenSchema;
use crate::proof::{Assumption, Proof};
use crate::query::{Query, Subquery};
use crate::solve::{Encoder, Refiner};

/// Makes proofs about one project.
#[derive(Debug)]
pub struct Prover<'a> {
    project: &'a Project,
    solver: Arc<Solver>,
    encoder: Box<dyn Encoder + 'a>,
    /// The schema's request environments, then those that only the tests and the entities have.
    envs: Vec<RequestEnv>,
    tested: BTreeSet<RequestEnv>,
    readiness: OnceLock<Result<(), Diagnostic>>,
}

/// Asks whether any request meets one of some queries. Callers can read its subqueries, to look for
/// a witness in their own way, but cannot remove one.
#[derive(Debug)]
pub struct Question<'q> {
    pub(crate) queries: Vec<Query<'q>>,
    pub(crate) subqueries: Vec<Subquery<'q>>,
    /// Set if the queries leave out links that the application could make.
    pub(crate) listed_links: Option<Assumption>,
}

impl<'q> Question<'q> {
    pub fn queries(&self) -> &[Query<'q>] {
        &self.queries
    }

    pub fn subqueries(&self) -> &[Subquery<'q>] {
        &self.subqueries
    }
}

impl<'a> Prover<'a> {
    /// Queries may also have policies of an `old` version. `tested` has the request environments of
    /// the user's tests, which can only add to the schema's.
    pub fn new(
        project: &'a Project,
        old: Option<&'a Project>,
        solver: &Arc<Solver>,
        tested: BTreeSet<RequestEnv>,
    ) -> Self {
        let encoder: Box<dyn Encoder> = match &project.schema {
            Some(schema) => Box::new(DeclaredSchema::new(project, schema, solver)),
            None => Box::new(OpenSchema::new(project, old, &tested, solver)),
        };
        let (envs, solver) = (encoder.envs(&tested), Arc::clone(solver));
        Self { project, solver, encoder, envs, tested, readiness: OnceLock::new() }
    }

    pub fn envs(&self) -> &[RequestEnv] {
        &self.envs
    }

    pub fn question<'q>(&self, queries: impl IntoIterator<Item = Query<'q>>) -> Question<'q> {
        let queries: Vec<_> = queries.into_iter().filter(|query| !query.is_empty()).collect();
        let subqueries = queries.iter().flat_map(|it| it.split(self.project, &self.envs)).collect();
        Question { queries, subqueries, listed_links: None }
    }

    /// A witness, a proof that there is none, or why neither was found.
    pub fn answer(&self, question: &Question<'_>) -> Search<Request, Proof> {
        match Search::first(question.subqueries.iter().map(|(it, env)| self.solve(it, env))) {
            Search::Found(request) => return Search::Found(request),
            Search::Unknown(why) => return Search::Unknown(why),
            Search::Impossible(()) => {}
        }
        let mut assumptions = Vec::new();
        if !question.queries.is_empty() {
            let policies = question.subqueries.iter().flat_map(|(query, _)| query.policies());
            assumptions = Assumption::all(self.project, policies);
        }
        assumptions.extend(question.listed_links.clone());
        Search::Impossible(Proof::new(assumptions))
    }

    /// Puts one subquery to the solver. This is for finding examples, so it gives no `Proof`.
    pub fn solve(&self, query: &Query<'_>, env: &RequestEnv) -> Search<Request> {
        match self.can_prove() {
            Ok(()) => self.refiner(env).solve(query),
            Err(why) => Search::Unknown(why.summary()),
        }
    }

    /// Whether a subquery is unsat with its initial constraints alone, which is quick to find out.
    pub fn is_plainly_unsat(&self, query: &Query<'_>, env: &RequestEnv) -> bool {
        self.can_prove().is_ok() && self.refiner(env).is_plainly_unsat(query)
    }

    fn refiner<'r>(&'r self, env: &'r RequestEnv) -> Refiner<'r> {
        Refiner { project: self.project, encoder: &*self.encoder, env }
    }

    /// Fails, saying what is missing, if the solver cannot be used on this project.
    pub fn can_prove(&self) -> Result<(), Diagnostic> {
        let check = || {
            self.project.policies.deployment.check_stand_ins()?;
            self.solver.check_installed()?;
            self.check_facts()
        };
        self.readiness.get_or_init(check).clone()
    }

    /// Fails if the assumed facts contradict each other, since anything could be proved from them.
    fn check_facts(&self) -> Result<(), Diagnostic> {
        const HELP: &str =
            "correct the facts; to limit a fact to some requests, write `!(condition) || fact`";
        let facts = &self.project.assume.facts;
        for env in &self.envs {
            let Some(fact) = facts.iter().rfind(|fact| fact.is_about(env)) else { continue };
            let message = match self.refiner(env).solve(&Query::of(Policy::always())) {
                Search::Found(_) => continue,
                // A test is weaker evidence, since it may lack an entity that a proof takes to be there.
                Search::Unknown(_) if self.tested.contains(env) => continue,
                Search::Impossible(()) => format!(
                    "no request {env} can meet the assumed facts, so anything could be proved of it"
                ),
                Search::Unknown(why) => format!(
                    "it is not known whether any request {env} can meet the assumed facts: {why}"
                ),
            };
            let error = Diagnostic::new(Category::Fixture, Code::AssumptionInvalid, message);
            return Err(error.help(HELP).at(fact.place.clone()));
        }
        Ok(())
    }
}
