//! Has Cedar's symbolic compiler put conditions to the solver.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use cedar_policy_symcc::err::Error;
use cedar_policy_symcc::solver::SolverError;
use cedar_policy_symcc::{CedarSymCompiler, CompiledPolicySet, CompiledSchema};
use precedent_cedar::engine::{Request, RequestEnv, Types};
use precedent_cedar::official::CedarEffect::{self, Forbid, Permit};
use precedent_cedar::official::{CedarPolicy, CedarPolicySet, Expr, PolicyID};

use crate::Solver;
use crate::conditions::Conditions;
use crate::easier::easier;
use crate::script::Script;

/// A request that meets some conditions, or `None` if they are unsat. An error says why neither is known.
pub(crate) type Model = Result<Option<Request>, String>;

/// The request has only the solver's own entities.
pub(crate) fn model(solver: &Solver, conditions: &Conditions, types: Types<'_>) -> Model {
    // The first set allows where a wanted condition is true and no unwanted one is. The second
    // denies where one of `also` is. So a model is a request that only the first allows.
    let first = compile(&[(Permit, &conditions.wanted), (Forbid, &conditions.unwanted)], types)?;
    let second = match &conditions.also {
        Some(also) => compile(&[(Forbid, also), (Permit, &[Expr::val(true)])], types)?,
        None => compile(&[], types)?,
    };
    let script = Script { solver, text: Vec::new() };
    let mut compiler = CedarSymCompiler::new(script).map_err(failed)?;
    // Our solver blocks instead of waiting, so the future is done when first polled.
    let future = pin!(compiler.check_implies_with_counterexample_opt(&first, &second));
    let Poll::Ready(answer) = future.poll(&mut Context::from_waker(Waker::noop())) else {
        return Err("the solver did not finish".into());
    };
    let Some(model) = answer.map_err(failed)? else { return Ok(None) };
    let request = Request::from_official(model.request.as_ref(), model.entities.as_ref());
    request.map(Some).ok_or("the solver's answer is incomplete".into())
}

fn compile(
    policies: &[(CedarEffect, &[Expr])],
    Types { schema, env }: Types<'_>,
) -> Result<CompiledPolicySet, String> {
    let compile_schema = || CompiledSchema::new(&schema.declared().clone().into()).map_err(failed);
    let compiled = schema.compiled.get_or_init(compile_schema).as_ref().map_err(String::clone)?;
    let all = policies.iter().flat_map(|(effect, all)| all.iter().map(|it| (*effect, it)));
    let mut set = CedarPolicySet::new();
    for (index, (effect, condition)) in all.enumerate() {
        let id = PolicyID::from_string(index.to_string());
        let policy = CedarPolicy::from_when_clause(effect, easier(condition), id, None);
        set.add(policy).map_err(|error| error.to_string())?;
    }
    let RequestEnv { principal, action, resource } = env.clone();
    let env = cedar_policy::RequestEnv::new(principal.into(), action.into(), resource.into());
    CompiledPolicySet::compile(&set.into(), &env, compiled).map_err(failed)
}

/// The compiler's own words can quote a fixed entity's values, so only its kind of error is told.
fn failed(error: Error) -> String {
    let why = match error {
        Error::SolverError(SolverError::Solver(cause)) => &format!("the solver failed: {cause}"),
        Error::SolverError(cause) => &format!("the solver failed: {cause}"),
        Error::SolverUnknown => "the solver gave up",
        Error::PolicyNotWellTyped { .. } => "a policy does not type-check for these requests",
        Error::EncodeError(_) => "a string holds a character that the solver cannot take",
        Error::CompileError(_) => {
            "a policy uses something that Cedar's symbolic compiler cannot express"
        }
        _ => "the solver's answer cannot be read",
    };
    why.to_owned()
}
