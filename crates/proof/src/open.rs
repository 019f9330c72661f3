//! Decides queries about a project that has no schema.
//!
//! Any attribute or tag may be missing, any entity may be in any other, and there are types and
//! actions that no policy names. So there is one request environment for each named action and one
//! for all the others, and each takes principals and resources of any type.

mod fixed;
mod translate;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use precedent_base::model::{Effect, Truth};
use precedent_cedar::engine::expression::{self, entity, literal, literal_targets, literals};
use precedent_cedar::engine::schema::{is_any_type, is_other_action, known_name};
use precedent_cedar::engine::scope::part_of;
use precedent_cedar::engine::{ACTION, Policy, Project, Request, RequestEnv};
use precedent_cedar::infer::{self, AttributeTypes};
use precedent_cedar::official::{BinaryOp, EntityUID, Expr, ExprKind, Var};

use self::translate::Translator;
use crate::cvc5::Solver;
use crate::query::{Query, Selection};
use crate::symcc::{Conditions, Unknowns};

/// What the kernel knows of a project in place of a schema.
#[derive(Debug)]
pub(crate) struct OpenSchema<'a> {
    project: &'a Project,
    /// The old version, if the project is one of two that are compared.
    old: Option<&'a Project>,
    /// Each has a request environment of its own, in which it has the groups that the entities list.
    actions: BTreeSet<EntityUID>,
    /// The groups whose members the entities do not list. Any action may be in one.
    open_groups: BTreeSet<EntityUID>,
    /// Names for a witness, where any will do.
    usual: Vec<RequestEnv>,
    types: OnceLock<AttributeTypes>,
}

impl<'a> OpenSchema<'a> {
    pub(crate) fn new(
        project: &'a Project,
        old: Option<&'a Project>,
        tested: &BTreeSet<RequestEnv>,
    ) -> Self {
        let mut actions: BTreeSet<EntityUID> = tested.iter().map(|it| it.action.clone()).collect();
        let mut open_groups = BTreeSet::new();
        for version in [project].into_iter().chain(old) {
            let named = version.policies.named_entities().into_iter();
            actions
                .extend(named.filter(EntityUID::is_action).chain(version.store.actions().cloned()));
            open_groups.extend(infer::unlisted_groups(version));
        }
        actions.retain(|action| !is_other_action(action));
        open_groups.retain(|group| tested.iter().all(|env| env.action != *group));
        let usual = tested.iter().cloned().collect();
        Self { project, old, actions, open_groups, usual, types: OnceLock::new() }
    }

    pub(crate) fn envs(&self) -> Vec<RequestEnv> {
        self.actions.iter().map(Some).chain([None]).map(RequestEnv::with_any_types).collect()
    }

    /// Whether a policy's scope can match in an environment, as far as only this schema can tell.
    pub(crate) fn may_apply(&self, policy: &Policy, env: &RequestEnv) -> bool {
        let scope = &policy.reach[ACTION];
        let is_named =
            |targets: &Vec<EntityUID>| targets.iter().all(|it| self.actions.contains(it));
        let is_elsewhere = scope.exact && scope.targets.as_ref().is_some_and(is_named);
        !(is_other_action(&env.action) && is_elsewhere && self.open_groups.is_empty())
    }

    /// A request that meets the query, or `None` if it is unsat. An error says why neither is known.
    pub(crate) fn check_sat(
        &self,
        solver: &Solver,
        query: &Query<'_>,
        env: &RequestEnv,
    ) -> Result<Option<Request>, String> {
        let mut conditions = Conditions::of(query);
        // A fact that fails on a request says nothing of it.
        let facts = self.project.assume.facts.iter();
        conditions.unwanted.extend(facts.map(|fact| Expr::not(fact.test.condition.clone())));
        let mut types = self.types.get_or_init(|| self.project_types()).clone();
        types.extend(conditions.iter());

        conditions.unwanted.extend(self.unselected(&query.selection, env));
        if is_other_action(&env.action) {
            let named = self.in_own_environments(&conditions);
            conditions.unwanted.extend(named);
        } else {
            let lineage = self.project.lineage(&env.action);
            conditions = conditions.map(|condition| Ok(for_action(condition, &lineage)))?;
        }
        let fixed = fixed::excluded(self.project, &conditions.iter().collect::<Vec<_>>());
        conditions.unwanted.extend(fixed);

        let ask = |conditions: &Conditions| self.ask(solver, conditions, &types, env);
        let Some(request) = ask(&conditions)? else { return Ok(None) };
        let odd = Policy::invented(Effect::Permit, infer::is_odd(conditions.iter()));
        if request.result(&odd) != Truth::True {
            return Ok(Some(request));
        }
        conditions.unwanted.push(odd.condition);
        Ok(Some(ask(&conditions).ok().flatten().unwrap_or(request)))
    }

    fn project_types(&self) -> AttributeTypes {
        let mut types = AttributeTypes::new(self.project);
        let old = self.old.iter().flat_map(|old| &old.policies.statements);
        types.extend(old.filter_map(|statement| statement.template.non_scope_constraints()));
        types
    }

    /// Is true of the requests that the environment's types or the selection leave out.
    fn unselected(&self, selection: &Selection, env: &RequestEnv) -> Vec<Expr> {
        let mut excluded = Vec::new();
        for (var, own, selected) in [
            (Var::Principal, &env.principal, &selection.principals),
            (Var::Resource, &env.resource, &selection.resources),
        ] {
            for types in [std::slice::from_ref(own), selected] {
                if !types.is_empty() && !types.iter().any(is_any_type) {
                    let tests =
                        types.iter().map(|it| Expr::is_entity_type(Expr::var(var), it.clone()));
                    excluded.push(Expr::not(expression::any(&tests.collect::<Vec<_>>())));
                }
            }
        }
        let actions = &selection.actions;
        if is_other_action(&env.action)
            && !actions.is_empty()
            && !actions.iter().any(is_other_action)
        {
            let selects = |uid| {
                let op = if self.open_groups.contains(uid) { BinaryOp::In } else { BinaryOp::Eq };
                Expr::binary_app(op, Expr::var(Var::Action), entity(uid))
            };
            excluded
                .push(Expr::not(expression::any(&actions.iter().map(selects).collect::<Vec<_>>())));
        }
        excluded
    }

    /// Is true of the requests that have a named action, in none of the open groups.
    fn in_own_environments(&self, conditions: &Conditions) -> Vec<Expr> {
        let mentioned: BTreeSet<EntityUID> = conditions.iter().flat_map(literals).collect();
        let is_in = |groups: Vec<&EntityUID>| {
            Expr::is_in(Expr::var(Var::Action), Expr::set(groups.into_iter().map(entity)))
        };
        let in_open_group = is_in(self.open_groups.intersection(&mentioned).collect());
        let mut excluded = Vec::new();
        for action in self.actions.intersection(&mentioned) {
            let lineage = self.project.lineage(action);
            let mut others: Vec<&EntityUID> = self.actions.intersection(&mentioned).collect();
            others.retain(|it| !self.open_groups.contains(it) && !lineage.contains(it));
            let mut is_excluded = Expr::is_eq(Expr::var(Var::Action), entity(action));
            if !self.open_groups.is_disjoint(&mentioned) {
                let is_unlike = Expr::or(Expr::not(in_open_group.clone()), is_in(others));
                is_excluded = Expr::and(is_excluded, is_unlike);
            }
            excluded.push(is_excluded);
        }
        excluded
    }

    fn ask(
        &self,
        solver: &Solver,
        conditions: &Conditions,
        types: &AttributeTypes,
        env: &RequestEnv,
    ) -> Result<Option<Request>, String> {
        let mut translator = Translator::new(types);
        let mut rewritten = conditions.map(|condition| translator.translate(condition))?;
        rewritten.unwanted.extend(translator.excluded());
        let (schema, only) = translator.names.schema()?;
        let as_written = |uid: &EntityUID| translator.names.decoded(uid).unwrap_or(uid).clone();
        let unknowns = Unknowns { project: self.project, as_written: &as_written };
        let Some(model) = unknowns.model(rewritten, solver, &schema, &only)? else {
            return Ok(None);
        };

        let usual = self.usual.iter().find(|it| it.action == env.action).or(self.usual.first());
        let mut names = env.clone();
        if env.has_any_types() {
            names.principal = usual.map_or(known_name("User"), |it| it.principal.clone());
            names.resource = usual.map_or(known_name("Resource"), |it| it.resource.clone());
        }
        if is_other_action(&env.action) {
            let named =
                self.actions.iter().cloned().chain(translator.names.entities.clone()).collect();
            names.action = infer::unnamed_action(&named);
        }
        let depth = conditions.iter().map(expression::read_depth).max().unwrap_or(0);
        let request = infer::decode(self.project, &translator.names, &model, &names, depth + 1);
        request.map(Some).ok_or("the solver's answer is incomplete".into())
    }
}

/// The expression for one action. `lineage` is that action and then its groups.
fn for_action(expr: &Expr, lineage: &[&EntityUID]) -> Expr {
    if let ExprKind::BinaryApp { op, arg1, arg2 } = expr.expr_kind()
        && part_of(arg1) == Some(ACTION)
    {
        match (op, literal(arg2), literal_targets(arg2)) {
            (BinaryOp::Eq, Some(uid), _) => return Expr::val(uid == lineage[0]),
            (BinaryOp::In, _, Some(groups)) => {
                return Expr::val(groups.iter().any(|group| lineage.contains(group)));
            }
            _ => {}
        }
    }
    if part_of(expr) == Some(ACTION) {
        return entity(lineage[0]);
    }
    expression::map_operands(expr, |operand| for_action(operand, lineage))
}
