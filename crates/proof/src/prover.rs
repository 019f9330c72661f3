//! Answers a question about all requests of a project, one request environment at a time.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::model::{Effect, Search};
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::request::Request;
use precedent_cedar::engine::schema::{RequestEnv, Schema};
use precedent_cedar::official::Expr;

use crate::cvc5::Solver;
use crate::proof::{Assumption, Proof};
use crate::query::{Query, Subquery};
use crate::solve;

/// Makes proofs about one project.
#[derive(Debug)]
pub struct Prover<'a> {
    project: &'a Project,
    solver: Arc<Solver>,
    /// The schema's request environments, then those that only the tests and the entities have.
    envs: Vec<RequestEnv>,
    tested: BTreeSet<RequestEnv>,
    readiness: OnceLock<Result<(), Diagnostic>>,
}

/// Asks whether any request meets one of some queries. Callers can read its subqueries, to look for
/// a witness in their own way, but cannot remove one.
#[derive(Debug)]
pub struct Question<'q> {
    queries: Vec<Query<'q>>,
    subqueries: Vec<Subquery<'q>>,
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

    /// Adds queries that can be met only in the request environments that `is_possible` accepts.
    pub(crate) fn add(
        &mut self,
        prover: &Prover<'_>,
        queries: impl IntoIterator<Item = Query<'q>>,
        is_possible: impl Fn(&RequestEnv) -> bool,
    ) {
        for query in queries.into_iter().filter(|query| !query.is_empty()) {
            for env in prover.envs.iter().filter(|env| is_possible(env)) {
                self.subqueries
                    .extend(query.narrow(prover.project, env).map(|it| (it, env.clone())));
            }
            self.queries.push(query);
        }
    }
}

impl<'a> Prover<'a> {
    /// `tested` has the request environments of the user's tests. It can only add to the schema's.
    pub fn new(project: &'a Project, solver: &Arc<Solver>, tested: BTreeSet<RequestEnv>) -> Self {
        let mut envs = project.schema.as_deref().map(Schema::request_envs).unwrap_or_default();
        if project.data_schema().is_none() {
            let mut others = &tested | &undeclared_actions(project, &envs);
            others.retain(|env| envs.binary_search(env).is_err());
            envs.extend(others);
        }
        Self { project, solver: Arc::clone(solver), envs, tested, readiness: OnceLock::new() }
    }

    pub fn project(&self) -> &'a Project {
        self.project
    }

    pub fn envs(&self) -> &[RequestEnv] {
        &self.envs
    }

    pub fn question<'q>(&self, queries: impl IntoIterator<Item = Query<'q>>) -> Question<'q> {
        let mut question =
            Question { queries: Vec::new(), subqueries: Vec::new(), listed_links: None };
        question.add(self, queries, |_| true);
        question
    }

    /// A witness, a proof that there is none, or why neither was found.
    pub fn answer(&self, question: &Question<'_>) -> Search<Request, Proof> {
        let mut assumptions = Vec::new();
        if !question.queries.is_empty() {
            if self.project.schema.is_none() {
                return Search::Unknown(no_schema().summary());
            }
            match Search::first(question.subqueries.iter().map(|(it, env)| self.solve(it, env))) {
                Search::Found(request) => return Search::Found(request),
                Search::Unknown(why) => return Search::Unknown(why),
                Search::Impossible(()) => {}
            }
            let policies = question.subqueries.iter().flat_map(|(query, _)| query.policies());
            assumptions = Assumption::all(self.project, policies);
        }
        assumptions.extend(question.listed_links.clone());
        Search::Impossible(Proof::new(assumptions))
    }

    /// Puts one subquery to the solver. This is for finding examples, so it gives no `Proof`.
    pub fn solve(&self, query: &Query<'_>, env: &RequestEnv) -> Search<Request> {
        match self.can_prove() {
            Ok(()) => solve::solve(self.project, &self.solver, query, env),
            Err(why) => Search::Unknown(why.summary()),
        }
    }

    /// Fails, saying what is missing, if the solver cannot be used on this project.
    pub fn can_prove(&self) -> Result<(), Diagnostic> {
        let check = || {
            if self.project.schema.is_none() || !self.project.objections.is_empty() {
                return Err(no_schema());
            }
            self.solver.check_installed()?;
            self.check_facts()
        };
        self.readiness.get_or_init(check).clone()
    }

    /// Fails if the assumed facts contradict each other, since anything could be proved from them.
    fn check_facts(&self) -> Result<(), Diagnostic> {
        let facts = &self.project.assume.facts;
        let anything = Policy::invented(Effect::Permit, Expr::val(true));
        for env in facts.iter().flat_map(|fact| &fact.request_envs).collect::<BTreeSet<_>>() {
            let message = match solve::solve(self.project, &self.solver, &Query::of(&anything), env)
            {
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
            let mut error = Diagnostic::new(Category::Fixture, Code::AssumptionInvalid, message)
                .help("correct them; a fact about some requests only reads `!(…) || …`");
            if let Some(fact) = facts.iter().rfind(|fact| fact.request_envs.contains(env)) {
                error = error.at(fact.place.clone());
            }
            return Err(error);
        }
        Ok(())
    }
}

pub(crate) fn no_schema() -> Diagnostic {
    let message = "a proof needs a schema under which the policies validate";
    Diagnostic::new(Category::Analysis, Code::SchemaNeeded, message)
        .help("add `schema:` to the fixture")
}

/// Each action that only the entities have, with every pair of types that some declared action takes.
fn undeclared_actions(project: &Project, declared: &[RequestEnv]) -> BTreeSet<RequestEnv> {
    let mut envs = BTreeSet::new();
    let Some(schema) = &project.schema else { return envs };
    for action in project.store.actions().filter(|action| schema.action(action).is_none()) {
        envs.extend(
            declared.iter().map(|env| RequestEnv { action: action.clone(), ..env.clone() }),
        );
    }
    envs
}
