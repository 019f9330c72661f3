//! Questions about an expression in the form that Cedar evaluates.

use std::sync::Arc;

use precedent_base::model::Truth;

use crate::official::{
    BinaryOp, EntityUID, Evaluator, Expr, ExprKind, Literal, SlotEnv, UnaryOp, Value, ValueKind,
};

pub fn truth(evaluator: &Evaluator<'_>, condition: &Expr) -> Truth {
    match evaluator.interpret(condition, &SlotEnv::new()).map(|value| value.value) {
        Ok(ValueKind::Lit(Literal::Bool(holds))) => holds.into(),
        _ => Truth::Error,
    }
}

pub fn literals(expr: &Expr) -> Vec<EntityUID> {
    expr.subexpressions().filter_map(literal).cloned().collect()
}

pub fn literal(expr: &Expr) -> Option<&EntityUID> {
    match expr.expr_kind() {
        ExprKind::Lit(Literal::EntityUID(uid)) => Some(uid),
        _ => None,
    }
}

/// The entities after an `in`, if they are all spelt out.
pub fn literal_targets(expr: &Expr) -> Option<Vec<&EntityUID>> {
    match expr.expr_kind() {
        ExprKind::Set(members) => members.iter().map(literal).collect(),
        _ => Some(vec![literal(expr)?]),
    }
}

/// The members of a set that is written out as many literals, such as a list of allowed names.
pub fn long_list(expr: &Expr) -> Option<&[Expr]> {
    const SHORT: usize = 20;
    let ExprKind::Set(members) = expr.expr_kind() else { return None };
    let is_literal = |member: &Expr| matches!(member.expr_kind(), ExprKind::Lit(_));
    (members.len() > SHORT && members.iter().all(is_literal)).then_some(members)
}

pub fn entity(uid: &EntityUID) -> Expr {
    Expr::val(Arc::new(uid.clone()))
}

/// `&&` over any number of operands, as a shallow tree.
pub fn all(operands: &[Expr]) -> Expr {
    match operands {
        [] => Expr::val(true),
        [only] => only.clone(),
        _ => {
            let (left, right) = operands.split_at(operands.len() / 2);
            Expr::and(all(left), all(right))
        }
    }
}

/// `||` over any number of operands, as a shallow tree.
pub fn any(operands: &[Expr]) -> Expr {
    match operands {
        [] => Expr::val(false),
        [only] => only.clone(),
        _ => {
            let (left, right) = operands.split_at(operands.len() / 2);
            Expr::or(any(left), any(right))
        }
    }
}

/// The same operator on other operands.
pub fn map_operands(expr: &Expr, mut change: impl FnMut(&Expr) -> Expr) -> Expr {
    match expr.expr_kind() {
        ExprKind::If { test_expr, then_expr, else_expr } => {
            Expr::ite(change(test_expr), change(then_expr), change(else_expr))
        }
        ExprKind::And { left, right } => Expr::and(change(left), change(right)),
        ExprKind::Or { left, right } => Expr::or(change(left), change(right)),
        ExprKind::BinaryApp { op, arg1, arg2 } => Expr::binary_app(*op, change(arg1), change(arg2)),
        ExprKind::UnaryApp { op, arg } => Expr::unary_app(*op, change(arg)),
        ExprKind::GetAttr { expr, attr } => Expr::get_attr(change(expr), attr.clone()),
        ExprKind::HasAttr { expr, attr } => Expr::has_attr(change(expr), attr.clone()),
        ExprKind::ExtHasAttr { expr, attrs } => {
            Expr::extended_has_attr(change(expr), attrs.clone())
        }
        ExprKind::Like { expr, pattern } => Expr::like(change(expr), pattern.clone()),
        ExprKind::Is { expr, entity_type } => {
            Expr::is_entity_type(change(expr), entity_type.clone())
        }
        ExprKind::ExtensionFunctionApp { fn_name, args } => {
            Expr::call_extension_fn(fn_name.clone(), args.iter().map(change).collect())
        }
        ExprKind::Set(members) => Expr::set(members.iter().map(change)),
        ExprKind::Record(fields) => Expr::record_arc(Arc::new(
            fields.iter().map(|(key, it)| (key.clone(), change(it))).collect(),
        )),
        ExprKind::Lit(_) | ExprKind::Var(_) | ExprKind::Slot(_) | ExprKind::Unknown(_) => {
            expr.clone()
        }
    }
}

/// `e has a.b` as `e has a && e.a has b`. Any other expression stays as it is.
pub fn has_by_steps(expr: &Expr) -> Expr {
    let ExprKind::ExtHasAttr { expr: owner, attrs } = expr.expr_kind() else { return expr.clone() };
    let (mut owner, mut tests) = (Expr::clone(owner), Vec::new());
    for attr in attrs {
        tests.push(Expr::has_attr(owner.clone(), attr.clone()));
        owner = Expr::get_attr(owner, attr.clone());
    }
    all(&tests)
}

/// The parts of an expression below its `&&`, `||`, `!` and `if`.
pub fn conditions(expr: &Expr) -> Vec<&Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        match expr.expr_kind() {
            ExprKind::And { .. }
            | ExprKind::Or { .. }
            | ExprKind::If { .. }
            | ExprKind::UnaryApp { op: UnaryOp::Not, .. } => {
                pending.extend(operands(expr).into_iter().rev());
            }
            ExprKind::Lit(_) => {}
            _ => found.push(expr),
        }
    }
    found
}

pub fn value(evaluator: &Evaluator<'_>, expr: &Expr) -> Option<Value> {
    evaluator.interpret(expr, &SlotEnv::new()).ok()
}

pub fn operands(expr: &Expr) -> Vec<&Expr> {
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
pub fn read_depth(expr: &Expr) -> usize {
    let own = match expr.expr_kind() {
        ExprKind::ExtHasAttr { attrs, .. } => attrs.len(),
        _ => usize::from(is_get(expr)),
    };
    own + operands(expr).into_iter().map(read_depth).max().unwrap_or(0)
}

/// What an expression takes an attribute or a tag from, or tests for one.
pub fn owner_of(expr: &Expr) -> Option<&Expr> {
    match expr.expr_kind() {
        ExprKind::GetAttr { expr, .. }
        | ExprKind::HasAttr { expr, .. }
        | ExprKind::ExtHasAttr { expr, .. } => Some(expr),
        ExprKind::BinaryApp { op: BinaryOp::GetTag | BinaryOp::HasTag, arg1, .. } => Some(arg1),
        _ => None,
    }
}

/// Whether an expression takes the value of an attribute or a tag.
pub fn is_get(expr: &Expr) -> bool {
    matches!(
        expr.expr_kind(),
        ExprKind::GetAttr { .. } | ExprKind::BinaryApp { op: BinaryOp::GetTag, .. }
    )
}

/// A condition that type-checks and always fails, by an overflow.
pub fn failure() -> Expr {
    Expr::is_eq(Expr::add(Expr::val(i64::MAX), Expr::val(1)), Expr::val(0))
}

/// Whether an operator can fail on operands of the right types, given that what it reads is there.
pub fn can_fail(expr: &Expr) -> bool {
    const FUNCTIONS: [&str; 7] =
        ["datetime", "decimal", "duration", "ip", "durationSince", "offset", "toDate"];
    match expr.expr_kind() {
        ExprKind::UnaryApp { op, .. } => *op == UnaryOp::Neg,
        ExprKind::BinaryApp { op, .. } => {
            matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)
        }
        ExprKind::ExtensionFunctionApp { fn_name, .. } => {
            FUNCTIONS.contains(&fn_name.basename_as_ref().as_ref())
        }
        _ => false,
    }
}

/// An expression that is true wherever a condition evaluates without an error, and fails elsewhere.
pub fn succeeds(condition: &Expr) -> Expr {
    Expr::or(Expr::not(condition.clone()), condition.clone())
}
