//! Translates a query for Cedar's symbolic compiler, and the solver's model back into a request.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};

use cedar_policy_symcc::err::Error as SymbolicError;
use cedar_policy_symcc::solver::SolverError;
use cedar_policy_symcc::{CedarSymCompiler, CompiledPolicySet, CompiledSchema, Env};
use precedent_cedar::engine::expression;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::request::Request;
use precedent_cedar::engine::schema::{RequestEnv, Schema};
use precedent_cedar::engine::store::{EntityData, PatchedStore};
use precedent_cedar::engine::types::Types;
use precedent_cedar::official::{
    CedarEffect, CedarPolicy, CedarPolicySet, CedarRequest, Context, Entities, Entity, Expr,
    PolicyID,
};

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

impl Translator<'_> {
    /// A model of the query, or `None` if it is unsat. An error says why neither is known.
    pub(crate) fn check_sat(&self, query: &Query<'_>) -> Result<Option<Request>, String> {
        let Types { schema, env } = self.types;
        let facts = self.project.assume.facts.iter().filter(|it| it.request_envs.contains(env));
        let mut assumed = self.conditions(&facts.map(|fact| &fact.test).collect::<Vec<_>>())?;
        let (wanted, unwanted) =
            (self.conditions(&query.wanted)?, self.conditions(&query.unwanted)?);
        let also = query.also.as_deref().map(|it| self.conditions(it)).transpose()?;
        let all: Vec<&Expr> =
            wanted.iter().chain(also.iter().flatten()).chain(&unwanted).chain(&assumed).collect();
        let fixed = fixed_conditions(self.project, &all, self.types);
        assumed.extend(fixed);
        let assumed = expression::all(&assumed);

        // The first set allows where a wanted policy applies and no unwanted one does. The second
        // denies where one of `also` applies. So a model is a request that only the first allows.
        let permits =
            wanted.into_iter().map(|it| (CedarEffect::Permit, Expr::and(assumed.clone(), it)));
        let first =
            permits.chain(unwanted.into_iter().map(|it| (CedarEffect::Forbid, it))).collect();
        let second = also.map_or(Vec::new(), |also| {
            let forbids = also.into_iter().map(|it| (CedarEffect::Forbid, it));
            forbids.chain([(CedarEffect::Permit, Expr::val(true))]).collect()
        });
        let (first, second) = (compile(first, schema, env)?, compile(second, schema, env)?);
        let mut compiler = CedarSymCompiler::new(self.solver.script()).map_err(failed)?;
        // Our solver blocks instead of waiting, so the future is done when first polled.
        let future = pin!(compiler.check_implies_with_counterexample_opt(&first, &second));
        let Poll::Ready(answer) = future.poll(&mut task::Context::from_waker(Waker::noop())) else {
            return Err("the solver did not finish".into());
        };
        let Some(model) = answer.map_err(failed)? else { return Ok(None) };
        self.request_of(&model).map(Some).ok_or("the solver's answer is incomplete".into())
    }

    /// SymCC takes an action's groups from the schema. Where decisions use other groups, those are
    /// written into the conditions.
    fn conditions(&self, policies: &[&Policy]) -> Result<Vec<Expr>, String> {
        let conditions = policies.iter().map(|policy| &policy.condition);
        let has_other_groups = |action: &Arc<Entity>| {
            action.ancestors().cloned().collect::<BTreeSet<_>>()
                != self.project.groups(action.uid())
        };
        if self.project.data_schema().is_some()
            || !self.types.schema.actions.iter().any(has_other_groups)
        {
            return Ok(conditions.cloned().collect());
        }
        let groups = self.project.groups(&self.types.env.action);
        let rewritten: Option<Vec<Expr>> =
            conditions.map(|it| with_groups(it, self.types, &groups)).collect();
        rewritten.ok_or("the schema and the entities disagree on the groups of an action".into())
    }

    /// The solver's entities, laid over the project's.
    fn request_of(&self, model: &Env) -> Option<Request> {
        let (request, entities): (&CedarRequest, &Entities) =
            (model.request.as_ref(), model.entities.as_ref());
        let Context::Value(context) = request.context()? else { return None };
        let [principal, action, resource] =
            [request.principal(), request.action(), request.resource()]
                .map(|it| it.uid().cloned().map(Arc::new));
        let mut store = PatchedStore::new(&self.project.store);
        for entity in
            entities.iter().filter(|it| !it.uid().is_action() && !self.project.is_fixed(it.uid()))
        {
            let mut parents: Vec<_> = entity.ancestors().cloned().collect();
            parents.sort();
            store.set(entity.uid(), EntityData { parents, ..EntityData::of(entity) });
        }
        Some(Request {
            scope: [principal?, action?, resource?],
            context: Arc::clone(context),
            store,
        })
    }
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
