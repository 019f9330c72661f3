//! What conditions can observe of a request environment.

use std::collections::BTreeSet;

use precedent_cedar::engine::expression::{self, entity, literal, literal_targets, operands};
use precedent_cedar::engine::host::placeholders::is_unknown;
use precedent_cedar::engine::scope::part_of;
use precedent_cedar::engine::{ACTION, PRINCIPAL, RESOURCE, RequestEnv, Schema, SchemaPath, Types};
use precedent_cedar::official::ExprKind::{self, BinaryApp, GetAttr, HasAttr};
use precedent_cedar::official::{BinaryOp, EntityUID, Expr, Type, Var};
use smol_str::SmolStr;

/// The expression for one action and pair of types, with the tests of those replaced by their
/// results. `lineage` is the action and its groups.
pub(crate) fn specialised(expr: &Expr, env: &RequestEnv, lineage: &[&EntityUID]) -> Expr {
    let result = match expr.expr_kind() {
        ExprKind::Var(Var::Action) => return entity(&env.action),
        BinaryApp { op, arg1, arg2 } if part_of(arg1) == Some(ACTION) => {
            let known = literal_targets(arg2).filter(|all| !all.iter().any(|it| is_unknown(it)));
            match op {
                BinaryOp::Eq => known.and(literal(arg2)).map(|uid| *uid == env.action),
                BinaryOp::In => known.map(|all| lineage.iter().any(|it| all.contains(it))),
                _ => None,
            }
        }
        ExprKind::Is { expr, entity_type } if !env.has_any_types() => match part_of(expr) {
            Some(PRINCIPAL) => Some(*entity_type == env.principal),
            Some(RESOURCE) => Some(*entity_type == env.resource),
            _ => None,
        },
        _ => None,
    };
    let unsettled = || expression::map_operands(expr, |it| specialised(it, env, lineage));
    result.map_or_else(unsettled, Expr::val)
}

/// Whether a specialised condition may still ask about the groups of some action.
pub(crate) fn asks_for_groups(condition: &Expr, types: Types<'_>) -> bool {
    let may_be_action = |member: &Expr| types.entity_type(member).is_none_or(|it| it.is_action());
    let mut parts = condition.subexpressions().map(Expr::expr_kind);
    parts.any(|it| matches!(it, BinaryApp { op: BinaryOp::In, arg1, .. } if may_be_action(arg1)))
}

/// Each use of a variable in specialised conditions: one of its attributes, or else the whole of it.
#[derive(Debug, Default)]
pub(crate) struct Uses<'e>(BTreeSet<(Var, Option<&'e SmolStr>)>);

/// All that one use depends on in an environment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Observed<'s> {
    /// The attribute's type and whether it is required, if it is declared.
    Attribute(Option<(&'s Type, bool)>),
    /// The variable's entity type, or the action whose context it is.
    Whole(Option<SchemaPath>),
}

impl<'e> Uses<'e> {
    pub(crate) fn add(&mut self, expr: &'e Expr) {
        let (owner, attribute) = match expr.expr_kind() {
            GetAttr { expr, attr } | HasAttr { expr, attr } => (&**expr, Some(attr)),
            ExprKind::ExtHasAttr { expr, attrs } => (&**expr, Some(attrs.first())),
            _ => (expr, None),
        };
        match owner.expr_kind() {
            ExprKind::Var(var) => _ = self.0.insert((*var, attribute)),
            _ => operands(expr).into_iter().for_each(|operand| self.add(operand)),
        }
    }

    /// Where this is the same for two environments, the conditions are unsat in both or in neither.
    pub(crate) fn observe<'s>(&self, schema: &'s Schema, env: &RequestEnv) -> Vec<Observed<'s>> {
        let owner = |var: &Var| Types { schema, env }.owner(&Expr::var(*var));
        let observe = |(var, attribute): &(Var, Option<&SmolStr>)| match (owner(var), attribute) {
            (Some(owner), Some(name)) => Observed::Attribute(owner.child(name).declared(schema)),
            (owner, _) => Observed::Whole(owner),
        };
        self.0.iter().map(observe).collect()
    }
}
