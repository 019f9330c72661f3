//! Puts a query to the solver, through Cedar's symbolic compiler.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};

use cedar_policy_symcc::err::Error as SymbolicError;
use cedar_policy_symcc::solver::SolverError;
use cedar_policy_symcc::{CedarSymCompiler, CompiledPolicySet, CompiledSchema, Env};
use precedent_base::model::{Attempt, Origin, Truth};
use precedent_cedar::engine::expression;
use precedent_cedar::engine::expression::literal_targets;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::request::Request;
use precedent_cedar::engine::schema::{RequestEnv, Schema};
use precedent_cedar::engine::scope::{ACTION, part_of};
use precedent_cedar::engine::store::{EntityData, PatchedStore};
use precedent_cedar::engine::types::Types;
use precedent_cedar::official::{
    BinaryOp, CedarEffect, CedarPolicy, CedarPolicySet, CedarRequest, Context, Entities, Entity,
    EntityUID, Expr, ExprKind, PolicyID,
};

use super::cvc5::Cvc5;
use super::durations::without_division;
use super::finder::Finder;
use super::links::LinkKind;
use super::query::{Found, Query, Start};

/// Wanted policies in one question.
const WANTED_AT_ONCE: usize = 48;
/// With more unwanted policies than this, each is added only once an answer meets it.
const FEW_UNWANTED: usize = 12;
const MOST_ROUNDS: usize = 6;

impl Finder<'_> {
    /// The solver's answer, replayed on the evaluator. `query` is narrowed to `env`.
    pub(crate) fn solve(&self, query: &Query<'_>, env: &RequestEnv) -> Attempt<Found> {
        let Some(schema) = self.schema else { return Attempt::GaveUp("there is no schema".into()) };
        if !schema.applies(&env.principal, &env.action, &env.resource) {
            return Attempt::GaveUp(format!(
                "your tests or entities have {env}, and the schema does not"
            ));
        }
        let types = Types { schema, env };
        let is_same_template = |a: &&Policy, b: &&Policy| {
            !a.policy.is_static() && std::ptr::eq(a.policy.template(), b.policy.template())
        };
        let mut wanted = Vec::new();
        for links in query.wanted.chunk_by(is_same_template) {
            // What no link at all could do, none of a template's many links does.
            let widest = if links.len() > WANTED_AT_ONCE {
                LinkKind::WIDEST.policy(links[0].policy.template())
            } else {
                None
            };
            if widest.is_none_or(|widest| {
                !matches!(self.solve_lazily(&[&widest], query, types), Attempt::Nothing)
            }) {
                wanted.extend(links);
            }
        }
        let attempts =
            wanted.chunks(WANTED_AT_ONCE).map(|wanted| self.solve_lazily(wanted, query, types));
        Attempt::first(attempts).map(|request| Found {
            request,
            origin: Origin::Solver,
            start: Start::Entities,
        })
    }

    /// Leaving out an unwanted policy only admits more requests, so a proof without it still holds.
    fn solve_lazily(
        &self,
        wanted: &[&Policy],
        query: &Query<'_>,
        types: Types<'_>,
    ) -> Attempt<Request> {
        let is_small = query.unwanted.len() <= FEW_UNWANTED;
        let start = if is_small { query.unwanted.len() } else { query.likely.min(WANTED_AT_ONCE) };
        let (mut included, mut left) =
            (query.unwanted[..start].to_vec(), query.unwanted[start..].to_vec());
        let mut rounds = 0;
        loop {
            // Many permits that could go with a forbid are a burden, and rarely the reason for a proof.
            let also = query.also.as_ref().filter(|also| also.len() <= FEW_UNWANTED || rounds > 0);
            let asked = Query {
                wanted: wanted.to_vec(),
                also: also.cloned(),
                unwanted: included.clone(),
                likely: 0,
            };
            let request = match self.ask(&asked, types) {
                Ok(Some(request)) if self.accepts(&asked, &request) => request,
                Ok(Some(_)) => {
                    return Attempt::GaveUp(
                        "the solver's answer does not hold when it is replayed".into(),
                    );
                }
                Ok(None) => return Attempt::Nothing,
                Err(why) => return Attempt::GaveUp(why),
            };
            let lineages = request.lineages();
            let applies =
                |policy: &Policy| policy.admits(&lineages) && request.result(policy) == Truth::True;
            let before = included.len();
            included.extend(left.extract_if(.., |policy| applies(policy)));
            if included.len() == before
                && query.also.as_ref().is_none_or(|also| also.iter().any(|it| applies(it)))
            {
                return Attempt::Found(request);
            }
            rounds += 1;
            if rounds == MOST_ROUNDS {
                included.append(&mut left);
            }
        }
    }

    /// Nothing if no request meets the query, and an error if that is not known.
    fn ask(&self, query: &Query<'_>, types: Types<'_>) -> Result<Option<Request>, String> {
        let Types { schema, env } = types;
        let conditions = |policies: &[&Policy]| -> Result<Vec<Expr>, String> {
            policies
                .iter()
                .map(|policy| self.with_stored_groups(&policy.condition, types))
                .collect()
        };
        let facts = self.project.assume.facts.iter().filter(|fact| fact.request_envs.contains(env));
        let mut assumed = conditions(&facts.map(|fact| &fact.test).collect::<Vec<_>>())?;
        let (wanted, unwanted) = (conditions(&query.wanted)?, conditions(&query.unwanted)?);
        let also = query.also.as_deref().map(conditions).transpose()?;
        let all: Vec<&Expr> =
            wanted.iter().chain(also.iter().flatten()).chain(&unwanted).chain(&assumed).collect();
        let fixed = self.fixed_conditions(&all, types);
        assumed.extend(fixed);
        let assumed = expression::all(&assumed);
        // The question is whether the first set allows a request that the second does not.
        let permits =
            wanted.into_iter().map(|it| (CedarEffect::Permit, Expr::and(assumed.clone(), it)));
        let first =
            permits.chain(unwanted.into_iter().map(|it| (CedarEffect::Forbid, it))).collect();
        let second = also.map_or(Vec::new(), |also| {
            let forbids = also.into_iter().map(|it| (CedarEffect::Forbid, it));
            forbids.chain([(CedarEffect::Permit, Expr::val(true))]).collect()
        });
        let (first, second) = (compile(first, schema, env)?, compile(second, schema, env)?);
        let mut compiler = CedarSymCompiler::new(Cvc5::default()).map_err(failed)?;
        // `Cvc5` blocks instead of waiting, so the future is done when first polled.
        let future = pin!(compiler.check_implies_with_counterexample_opt(&first, &second));
        let Poll::Ready(answer) = future.poll(&mut task::Context::from_waker(Waker::noop())) else {
            return Err("the solver did not finish".into());
        };
        let Some(model) = answer.map_err(failed)? else { return Ok(None) };
        self.request_of(&model).map(Some).ok_or("the solver's answer is incomplete".into())
    }

    /// The solver takes an action's groups from the schema, and decisions take them from the entities.
    fn with_stored_groups(&self, expr: &Expr, types: Types<'_>) -> Result<Expr, String> {
        let groups = |action: Option<&Arc<Entity>>| {
            action.into_iter().flat_map(|it| it.ancestors()).cloned().collect::<BTreeSet<_>>()
        };
        let is_disputed = |action: &Arc<Entity>| {
            groups(Some(action)) != groups(self.project.store.get(action.uid()))
        };
        if self.project.data_schema().is_some() || !types.schema.actions.iter().any(is_disputed) {
            return Ok(expr.clone());
        }
        let action = &types.env.action;
        with_groups(expr, types, &groups(self.project.store.get(action)))
            .ok_or_else(|| "the schema and the entities disagree on the groups of an action".into())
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
        for entity in entities.iter().filter(|it| !it.uid().is_action() && !self.is_fixed(it.uid()))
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

/// Works out each `action in` for an action that is in these groups. Nothing if another action's
/// groups are asked about, or if the groups are not spelt out.
pub(crate) fn with_groups(
    expr: &Expr,
    types: Types<'_>,
    groups: &BTreeSet<EntityUID>,
) -> Option<Expr> {
    if let ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } = expr.expr_kind() {
        if let (Some(ACTION), Some(targets)) = (part_of(arg1), literal_targets(arg2)) {
            return Some(Expr::val(
                targets.iter().any(|it| **it == types.env.action || groups.contains(it)),
            ));
        }
        if types.entity_type(arg1).is_none_or(|name| name.is_action()) {
            return None;
        }
    }
    let mut is_known = true;
    let changed = expression::map_operands(expr, |operand| {
        with_groups(operand, types, groups).unwrap_or_else(|| {
            is_known = false;
            operand.clone()
        })
    });
    if is_known { Some(changed) } else { None }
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
