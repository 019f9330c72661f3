//! Decides queries about a project that has no schema.
//!
//! Any attribute or tag may be missing, any entity may be in any other, and there are types and
//! actions that no policy names. So there is one request environment for each named action and one
//! for all the others, and each takes principals and resources of any type.

mod translate;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use precedent_cedar::engine::expression::{any, entity, literals};
use precedent_cedar::engine::schema::{is_any_type, is_other_action};
use precedent_cedar::engine::{Project, RequestEnv, Selection, Types};
use precedent_cedar::infer::{self, AttributeTypes, Encoding};
use precedent_cedar::official::{BinaryOp, EntityType, EntityUID, Expr, Var};

use self::translate::Translator;
use crate::Solver;
use crate::conditions::Conditions;
use crate::environment::specialised;
use crate::fixed;
use crate::query::Query;
use crate::solve::Encoder;
use crate::symcc::Model;
use crate::unknowns::Unknowns;

/// What the kernel knows of a project in place of a schema.
#[derive(Debug)]
pub(crate) struct OpenSchema<'a> {
    project: &'a Project,
    /// The old version, if the project is one of two that are compared.
    old: Option<&'a Project>,
    solver: Arc<Solver>,
    /// Each has a request environment of its own, in which it has the groups that the entities list.
    actions: BTreeSet<EntityUID>,
    /// The groups whose members the entities do not list. Any action may be in one.
    open_groups: BTreeSet<EntityUID>,
    /// A witness takes its types from these, where any will do.
    tested: BTreeSet<RequestEnv>,
    types: OnceLock<AttributeTypes>,
}

impl<'a> OpenSchema<'a> {
    pub(crate) fn new(
        project: &'a Project,
        old: Option<&'a Project>,
        tested: &BTreeSet<RequestEnv>,
        solver: &Arc<Solver>,
    ) -> Self {
        let mut actions: BTreeSet<EntityUID> = tested.iter().map(|it| it.action.clone()).collect();
        let mut open_groups = BTreeSet::new();
        for version in [project].into_iter().chain(old) {
            let named = version.policies.named_entities().into_iter().filter(EntityUID::is_action);
            actions.extend(named.chain(version.store.actions().cloned()));
            open_groups.extend(infer::unlisted_groups(version));
        }
        actions.retain(|action| !is_other_action(action));
        open_groups.retain(|group| tested.iter().all(|env| env.action != *group));
        let (solver, tested) = (Arc::clone(solver), tested.clone());
        Self { project, old, solver, actions, open_groups, tested, types: OnceLock::new() }
    }

    /// The query and the project's assumptions for one environment, and the types of what they read.
    fn conditions(&self, query: &Query<'_>, env: &RequestEnv) -> (Conditions, AttributeTypes) {
        let mut conditions = Conditions::of(query);
        // A fact that fails on a request says nothing of it.
        let facts = self.project.assume.facts.iter();
        conditions.unwanted.extend(facts.map(|fact| Expr::not(fact.test.condition.clone())));
        let mut types = self.types.get_or_init(|| self.project_types()).clone();
        types.extend(conditions.iter());

        if !is_other_action(&env.action) {
            let lineage = self.project.lineage(&env.action);
            conditions = conditions.map(|condition| specialised(condition, env, &lineage));
        }
        conditions.unwanted.extend(self.unselected(&query.selection, env));
        if is_other_action(&env.action) {
            conditions.unwanted.extend(self.in_own_environments(&conditions));
        }
        conditions.unwanted.extend(fixed::excluded(self.project, &conditions, None));
        (conditions, types)
    }

    fn project_types(&self) -> AttributeTypes {
        let mut types = AttributeTypes::new(self.project);
        let old = self.old.iter().flat_map(|old| &old.policies.statements);
        types.extend(old.filter_map(|statement| statement.template.non_scope_constraints()));
        types
    }

    /// Is true of the requests that the environment's types or the selection leave out.
    fn unselected(&self, selection: &Selection, env: &RequestEnv) -> Vec<Expr> {
        let mut choices: Vec<Vec<Expr>> = Vec::new();
        for (var, own, selected) in [
            (Var::Principal, &env.principal, &selection.principals),
            (Var::Resource, &env.resource, &selection.resources),
        ] {
            let is = |name: &EntityType| Expr::is_entity_type(Expr::var(var), name.clone());
            choices.extend((!is_any_type(own)).then(|| vec![is(own)]));
            if !selected.iter().any(is_any_type) {
                choices.push(selected.iter().map(is).collect());
            }
        }
        if is_other_action(&env.action) && !selection.actions.iter().any(is_other_action) {
            let selects = |uid| {
                let op = if self.open_groups.contains(uid) { BinaryOp::In } else { BinaryOp::Eq };
                Expr::binary_app(op, Expr::var(Var::Action), entity(uid))
            };
            choices.push(selection.actions.iter().map(selects).collect());
        }
        choices.iter().filter(|it| !it.is_empty()).map(|it| Expr::not(any(it))).collect()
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

    /// Translates conditions to the open schema, and asks about them. Also gives what its names stand for.
    fn ask<T>(
        &self,
        mut conditions: Conditions,
        types: &AttributeTypes,
        ask: fn(&Unknowns<'_>, &Conditions) -> Result<T, String>,
    ) -> Result<(T, Encoding), String> {
        let mut translator = Translator::new(types);
        for condition in conditions.iter_mut() {
            *condition = translator.translate(condition)?;
        }
        conditions.unwanted.extend(translator.excluded());
        let (schema, env) = translator.names.schema()?;
        let as_written = &|uid: &EntityUID| translator.names.decoded(uid).unwrap_or(uid).clone();
        let types = Types { schema: &schema, env: &env };
        let unknowns = Unknowns { project: self.project, solver: &self.solver, types, as_written };
        Ok((ask(&unknowns, &conditions)?, translator.names))
    }
}

impl Encoder for OpenSchema<'_> {
    fn envs(&self, _: &BTreeSet<RequestEnv>) -> Vec<RequestEnv> {
        self.actions.iter().map(Some).chain([None]).map(RequestEnv::with_any_types).collect()
    }

    fn model(&self, query: &Query<'_>, env: &RequestEnv) -> Model {
        let (conditions, types) = self.conditions(query, env);
        let model_without = |unwanted: Option<Expr>| {
            let mut conditions = conditions.clone();
            conditions.unwanted.extend(unwanted);
            let (model, names) = self.ask(conditions, &types, |it, all| it.model(all))?;
            Ok::<_, String>(model.zip(Some(names)))
        };
        let Some(model) = model_without(None)? else { return Ok(None) };
        let without = |unwanted| model_without(Some(unwanted)).ok()?;
        let names = infer::Names { env, tested: &self.tested, actions: &self.actions };
        let request = infer::example(self.project, model, conditions.iter(), names, without);
        request.map(Some).ok_or("the solver's answer is incomplete".into())
    }

    fn is_unsat(&self, query: &Query<'_>, env: &RequestEnv) -> bool {
        let (conditions, types) = self.conditions(query, env);
        matches!(self.ask(conditions, &types, |it, all| Ok(it.are_unsat(all))), Ok((true, _)))
    }
}
