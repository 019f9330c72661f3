//! Questions about an expression in the form that Cedar evaluates.

use crate::cedar::official::{
    BinaryOp, EntityUID, Evaluator, Expr, ExprKind, Literal, SlotEnv, ValueKind,
};
use crate::model::Truth;

pub(crate) fn truth(evaluator: &Evaluator<'_>, condition: &Expr) -> Truth {
    match evaluator.interpret(condition, &SlotEnv::new()).map(|value| value.value) {
        Ok(ValueKind::Lit(Literal::Bool(holds))) => holds.into(),
        _ => Truth::Error,
    }
}

pub(crate) fn literals(expr: &Expr) -> Vec<EntityUID> {
    let uid = |part: &Expr| match part.expr_kind() {
        ExprKind::Lit(Literal::EntityUID(uid)) => Some(EntityUID::clone(uid)),
        _ => None,
    };
    expr.subexpressions().filter_map(uid).collect()
}

pub(crate) fn operands(expr: &Expr) -> Vec<&Expr> {
    match expr.expr_kind() {
        ExprKind::If { test_expr, then_expr, else_expr } => vec![test_expr, then_expr, else_expr],
        ExprKind::And { left, right } | ExprKind::Or { left, right } => vec![left, right],
        ExprKind::BinaryApp { arg1, arg2, .. } => vec![arg1, arg2],
        ExprKind::UnaryApp { arg: expr, .. }
        | ExprKind::GetAttr { expr, .. }
        | ExprKind::HasAttr { expr, .. }
        | ExprKind::ExtHasAttr { expr, .. }
        | ExprKind::Like { expr, .. }
        | ExprKind::Is { expr, .. } => vec![expr],
        ExprKind::ExtensionFunctionApp { args: items, .. } | ExprKind::Set(items) => {
            items.iter().collect()
        }
        ExprKind::Record(fields) => fields.values().collect(),
        ExprKind::Lit(_) | ExprKind::Var(_) | ExprKind::Slot(_) | ExprKind::Unknown(_) => {
            Vec::new()
        }
    }
}

/// The most attributes and tags that it reads in a row.
pub(crate) fn read_depth(expr: &Expr) -> usize {
    let own = match expr.expr_kind() {
        ExprKind::GetAttr { .. } | ExprKind::BinaryApp { op: BinaryOp::GetTag, .. } => 1,
        ExprKind::ExtHasAttr { attrs, .. } => attrs.len(),
        _ => 0,
    };
    own + operands(expr).into_iter().map(read_depth).max().unwrap_or(0)
}
