//! Answers a question about all requests of a project, one request environment at a time.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::model::{Effect, Search};
use precedent_cedar::engine::{Policy, Project, Request, RequestEnv, Schema, Types};
use precedent_cedar::official::Expr;

use crate::cvc5::Solver;
use crate::open::OpenSchema;
use crate::proof::{Assumption, Proof};
use crate::query::{Query, Subquery};
use crate::solve::solve;
use crate::symcc::Translator;

/// Makes proofs about one project.
#[derive(Debug)]
pub struct Prover<'a> {
    project: &'a Project,
    solver: Arc<Solver>,
    /// The schema's request environments, then those that only the tests and the entities have.
    envs: Vec<RequestEnv>,
    /// Takes the place of the schema, if the project has none.
    open: Option<OpenSchema<'a>>,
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
        Self::comparing(project, None, solver, tested)
    }

    /// For queries that also have policies of an `old` version.
    pub fn comparing(
        project: &'a Project,
        old: Option<&'a Project>,
        solver: &Arc<Solver>,
        tested: BTreeSet<RequestEnv>,
    ) -> Self {
        let open = project.schema.is_none().then(|| OpenSchema::new(project, old, &tested));
        let mut envs = project.schema.as_deref().map(Schema::request_envs).unwrap_or_default();
        if let Some(open) = &open {
            envs = open.envs();
        } else if project.data_schema().is_none() {
            let mut others = &tested | &undeclared_actions(project, &envs);
            others.retain(|env| envs.binary_search(env).is_err());
            envs.extend(others);
        }
        Self { project, solver: Arc::clone(solver), envs, open, tested, readiness: OnceLock::new() }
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
        let possible =
            self.open.as_ref().map(|open| query.restricted(|it| open.may_apply(it, env)));
        match (possible, self.can_prove()) {
            (Some(None), _) => Search::Impossible(()),
            (possible, Ok(())) => self.ask(possible.flatten().as_ref().unwrap_or(query), env),
            (_, Err(why)) => Search::Unknown(why.summary()),
        }
    }

    fn ask(&self, query: &Query<'_>, env: &RequestEnv) -> Search<Request> {
        let (project, solver) = (self.project, &*self.solver);
        if let Some(open) = &self.open {
            return solve(project, &|query| open.check_sat(solver, query, env), query);
        }
        let declared = project.schema.as_deref();
        let Some(schema) =
            declared.filter(|it| it.applies(&env.principal, &env.action, &env.resource))
        else {
            return Search::Unknown(format!(
                "your tests or entities have {env}, and the schema does not"
            ));
        };
        let translator = Translator { project, solver, types: Types { schema, env } };
        solve(project, &|query| translator.check_sat(query), query)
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
        let facts = &self.project.assume.facts;
        let anything = Policy::invented(Effect::Permit, Expr::val(true));
        for env in self.envs.iter().filter(|env| facts.iter().any(|fact| fact.is_about(env))) {
            let message = match self.ask(&Query::of(&anything), env) {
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
                .help("correct the facts; to limit a fact to some requests, write `!(condition) || fact`");
            if let Some(fact) = facts.iter().rfind(|fact| fact.is_about(env)) {
                error = error.at(fact.place.clone());
            }
            return Err(error);
        }
        Ok(())
    }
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
