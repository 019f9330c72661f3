//! Translates a query for Cedar's symbolic compiler, and the solver's model back into a request.

mod unknowns;

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};

use cedar_policy_symcc::err::Error as SymbolicError;
use cedar_policy_symcc::solver::SolverError;
use cedar_policy_symcc::{CedarSymCompiler, CompiledPolicySet, CompiledSchema, Env};
use precedent_cedar::engine::{
    EntityData, PatchedStore, Policy, Project, Request, RequestEnv, Schema, Types, expression,
};
use precedent_cedar::official::{
    CedarEffect, CedarPolicy, CedarPolicySet, CedarRequest, Context, Entities, Entity, EntityUID,
    Expr, PolicyID,
};

pub(crate) use self::unknowns::Unknowns;
use crate::cvc5::Solver;
use crate::durations::without_division;
use crate::fixed::fixed_conditions;
use crate::groups::with_groups;
use crate::query::Query;

/// Asks the solver about one request environment of a project.
#[derive(Debug)]
pub(crate) struct Translator<'a> {
    pub(crate) project: &'a Project,
    pub(crate) solver: &'a Solver,
    pub(crate) types: Types<'a>,
}

/// A query as plain conditions.
#[derive(Clone, Debug)]
pub(crate) struct Conditions {
    wanted: Vec<Expr>,
    also: Option<Vec<Expr>>,
    pub(crate) unwanted: Vec<Expr>,
}

impl Conditions {
    pub(crate) fn of(query: &Query<'_>) -> Self {
        let of = |policies: &[&Policy]| policies.iter().map(|it| it.condition.clone()).collect();
        Self {
            wanted: of(&query.wanted),
            also: query.also.as_deref().map(of),
            unwanted: of(&query.unwanted),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Expr> {
        self.wanted.iter().chain(self.also.iter().flatten()).chain(&self.unwanted)
    }

    pub(crate) fn map(
        &self,
        mut change: impl FnMut(&Expr) -> Result<Expr, String>,
    ) -> Result<Self, String> {
        let mut each = |all: &[Expr]| all.iter().map(&mut change).collect::<Result<Vec<_>, _>>();
        Ok(Self {
            wanted: each(&self.wanted)?,
            also: self.also.as_deref().map(&mut each).transpose()?,
            unwanted: each(&self.unwanted)?,
        })
    }

    /// The solver's request on its own entities, or `None` if the conditions are unsat.
    pub(crate) fn model(
        self,
        solver: &Solver,
        schema: &Schema,
        env: &RequestEnv,
    ) -> Result<Option<Request>, String> {
        // The first set allows where a wanted policy applies and no unwanted one does. The second
        // denies where one of `also` applies. So a model is a request that only the first allows.
        let permits = self.wanted.into_iter().map(|it| (CedarEffect::Permit, it));
        let first =
            permits.chain(self.unwanted.into_iter().map(|it| (CedarEffect::Forbid, it))).collect();
        let second = self.also.map_or(Vec::new(), |also| {
            let forbids = also.into_iter().map(|it| (CedarEffect::Forbid, it));
            forbids.chain([(CedarEffect::Permit, Expr::val(true))]).collect()
        });
        let (first, second) = (compile(first, schema, env)?, compile(second, schema, env)?);
        let mut compiler = CedarSymCompiler::new(solver.script()).map_err(failed)?;
        // Our solver blocks instead of waiting, so the future is done when first polled.
        let future = pin!(compiler.check_implies_with_counterexample_opt(&first, &second));
        let Poll::Ready(answer) = future.poll(&mut task::Context::from_waker(Waker::noop())) else {
            return Err("the solver did not finish".into());
        };
        let Some(model) = answer.map_err(failed)? else { return Ok(None) };
        request_of(&model).map(Some).ok_or("the solver's answer is incomplete".into())
    }
}

impl Translator<'_> {
    /// A model of the query, or `None` if it is unsat. An error says why neither is known.
    pub(crate) fn check_sat(&self, query: &Query<'_>) -> Result<Option<Request>, String> {
        let Types { schema, env } = self.types;
        let rewrite = self.rewriter();
        let facts = self.project.assume.facts.iter().filter(|it| it.request_envs.contains(env));
        let mut assumed =
            facts.map(|it| rewrite(&it.test.condition)).collect::<Result<Vec<_>, _>>()?;
        let mut conditions = Conditions::of(query).map(rewrite)?;
        let all: Vec<&Expr> = conditions.iter().chain(&assumed).collect();
        let fixed = fixed_conditions(self.project, &all, self.types);
        assumed.extend(fixed);
        let assumed = expression::all(&assumed);
        for wanted in &mut conditions.wanted {
            *wanted = Expr::and(assumed.clone(), wanted.clone());
        }
        let unknowns = Unknowns { project: self.project, as_written: &EntityUID::clone };
        let Some(model) = unknowns.model(conditions, self.solver, schema, env)? else {
            return Ok(None);
        };
        // The solver's entities are laid over the project's.
        let mut store = PatchedStore::new(&self.project.store);
        for (uid, entity) in
            model.store.changes.iter().filter(|(uid, _)| !self.project.is_fixed(uid))
        {
            store.set(uid, EntityData::of(entity));
        }
        Ok(Some(Request { store, ..model }))
    }

    /// SymCC takes an action's groups from the schema. Where decisions use other groups, those are
    /// written into the conditions.
    fn rewriter(&self) -> impl Fn(&Expr) -> Result<Expr, String> {
        let has_other_groups = |action: &Arc<Entity>| {
            action.ancestors().cloned().collect::<BTreeSet<_>>()
                != self.project.groups(action.uid())
        };
        let is_needed = self.project.data_schema().is_none()
            && self.types.schema.actions.iter().any(has_other_groups);
        let (types, groups) = (self.types, self.project.groups(&self.types.env.action));
        move |condition| {
            let rewritten = if is_needed {
                with_groups(condition, types, &groups)
            } else {
                Some(condition.clone())
            };
            rewritten
                .ok_or("the schema and the entities disagree on the groups of an action".into())
        }
    }
}

fn request_of(model: &Env) -> Option<Request> {
    let (request, entities): (&CedarRequest, &Entities) =
        (model.request.as_ref(), model.entities.as_ref());
    let Context::Value(context) = request.context()? else { return None };
    let [principal, action, resource] = [request.principal(), request.action(), request.resource()]
        .map(|it| it.uid().cloned().map(Arc::new));
    let mut store = PatchedStore::default();
    for entity in entities.iter().filter(|it| !it.uid().is_action()) {
        let mut parents: Vec<_> = entity.ancestors().cloned().collect();
        parents.sort();
        store.set(entity.uid(), EntityData { parents, ..EntityData::of(entity) });
    }
    Some(Request { scope: [principal?, action?, resource?], context: Arc::clone(context), store })
}

fn compile(
    policies: Vec<(CedarEffect, Expr)>,
    schema: &Schema,
    env: &RequestEnv,
) -> Result<CompiledPolicySet, String> {
    let compile_schema = || CompiledSchema::new(&schema.declared().clone().into()).map_err(failed);
    let compiled_schema =
        schema.compiled.get_or_init(compile_schema).as_ref().map_err(String::clone)?;
    let numbered = policies.into_iter().enumerate().map(|(index, (effect, condition))| {
        CedarPolicy::from_when_clause(
            effect,
            without_division(&condition),
            PolicyID::from_string(index.to_string()),
            None,
        )
    });
    let set = CedarPolicySet::try_from_iter(numbered).map_err(|error| error.to_string())?;
    let request_env = cedar_policy::RequestEnv::new(
        env.principal.clone().into(),
        env.action.clone().into(),
        env.resource.clone().into(),
    );
    CompiledPolicySet::compile(&set.into(), &request_env, compiled_schema).map_err(failed)
}

/// The compiler's own words can quote a fixed entity's values, so only its kind of error is told.
fn failed(error: SymbolicError) -> String {
    match error {
        SymbolicError::SolverUnknown => "the solver gave up".into(),
        SymbolicError::SolverError(SolverError::Solver(cause)) => {
            format!("the solver failed: {cause}")
        }
        SymbolicError::PolicyNotWellTyped { .. } => {
            "a policy does not type-check for these requests".into()
        }
        SymbolicError::SolverError(cause) => format!("the solver failed: {cause}"),
        SymbolicError::EncodeError(_) => {
            "a string holds a character that the solver cannot take".into()
        }
        SymbolicError::CompileError(_) => {
            "a policy uses something that Cedar's symbolic compiler cannot express".into()
        }
        _ => "the solver's answer cannot be read".into(),
    }
}
