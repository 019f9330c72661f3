//! Decides queries about a project that has a schema.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use precedent_cedar::engine::{Project, RequestEnv, Schema, Types, expression};
use precedent_cedar::official::{Entity, EntityUID, Expr};

use crate::Solver;
use crate::conditions::Conditions;
use crate::environment::{Observed, Uses, asks_for_groups, specialised};
use crate::fixed;
use crate::query::Query;
use crate::solve::Encoder;
use crate::symcc::Model;
use crate::unknowns::Unknowns;

/// A project's schema, and what is known to be unsat under it.
#[derive(Debug)]
pub(crate) struct DeclaredSchema<'a> {
    project: &'a Project,
    schema: &'a Schema,
    solver: Arc<Solver>,
    /// SymCC takes an action's groups from the schema, and decisions may use other ones.
    has_other_groups: bool,
    /// Whether conditions are unsat, by what they observe of an environment.
    answers: Mutex<HashMap<(Conditions, Vec<Observed<'a>>), bool>>,
}

impl<'a> DeclaredSchema<'a> {
    pub(crate) fn new(project: &'a Project, schema: &'a Schema, solver: &Arc<Solver>) -> Self {
        let groups = |it: &Entity| BTreeSet::from_iter(it.ancestors().cloned());
        let mut actions = schema.actions.iter();
        let has_other_groups = actions.any(|it| groups(it) != project.groups(it.uid()));
        let (solver, answers) = (Arc::clone(solver), Mutex::default());
        Self { project, schema, solver, has_other_groups, answers }
    }

    /// The query and the project's assumptions, for one environment.
    fn conditions(&self, query: &Query<'_>, env: &RequestEnv) -> Result<Conditions, String> {
        let Self { project, schema, .. } = *self;
        if !schema.declares(env) {
            return Err(format!("your tests or entities have {env}, and the schema does not"));
        }
        let facts = project.assume.facts.iter().filter(|it| it.request_envs.contains(env));
        let facts = expression::all(&Vec::from_iter(facts.map(|it| it.test.condition.clone())));
        let mut conditions = Conditions::of(query);
        for wanted in &mut conditions.wanted {
            *wanted = Expr::and(facts.clone(), wanted.clone());
        }
        let (lineage, types) = (project.lineage(&env.action), Types { schema, env });
        conditions = conditions.map(|it| specialised(it, env, &lineage));
        if self.has_other_groups && conditions.iter().any(|it| asks_for_groups(it, types)) {
            return Err("the schema and the entities disagree on the groups of an action".into());
        }
        conditions.unwanted.extend(fixed::excluded(project, &conditions, Some(types)));
        Ok(conditions)
    }

    fn unknowns<'u>(&'u self, env: &'u RequestEnv) -> Unknowns<'u> {
        let (project, solver, schema) = (self.project, &*self.solver, self.schema);
        Unknowns { project, solver, types: Types { schema, env }, as_written: &EntityUID::clone }
    }
}

impl Encoder for DeclaredSchema<'_> {
    /// If the schema does not bind requests, there are also those of the tests, and each action that
    /// only the entities have, with every pair of types that some declared action takes.
    fn envs(&self, tested: &BTreeSet<RequestEnv>) -> Vec<RequestEnv> {
        let (declared, mut others) = (self.schema.envs(), BTreeSet::new());
        if self.project.data_schema().is_none() {
            others.extend(tested.iter().filter(|env| !self.schema.declares(env)).cloned());
            let stored = self.project.store.actions().filter(|it| self.schema.action(it).is_none());
            others.extend(stored.flat_map(|uid| declared.iter().map(|it| it.with_action(uid))));
        }
        declared.iter().cloned().chain(others).collect()
    }

    /// Asks once for all the environments that the conditions cannot tell apart. It always asks in
    /// the first of them, so that no answer depends on the order of the questions.
    fn is_unsat(&self, query: &Query<'_>, env: &RequestEnv) -> bool {
        let Ok(conditions) = self.conditions(query, env) else { return false };
        let mut uses = Uses::default();
        conditions.iter().for_each(|condition| uses.add(condition));
        let key = (conditions.clone(), uses.observe(self.schema, env));
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(is_unsat) = answers().get(&key) {
            return *is_unsat;
        }
        let first = self.schema.envs().iter().find(|it| uses.observe(self.schema, it) == key.1);
        let is_unsat = self.unknowns(first.unwrap_or(env)).are_unsat(&conditions);
        answers().insert(key, is_unsat);
        is_unsat
    }

    fn model(&self, query: &Query<'_>, env: &RequestEnv) -> Model {
        let model = self.unknowns(env).model(&self.conditions(query, env)?)?;
        Ok(model.map(|model| self.project.complete(model)))
    }
}
