//! Cedar's operators and functions as they are written. Its syntax tree rewrites several.

use precedent_cedar::engine::expression::operands;
use precedent_cedar::official::{
    ActionConstraint, BinaryOp, CedarPolicy, Expr, ExprKind, PrincipalOrResourceConstraint, UnaryOp,
};

/// The operators that can fail even when their operands evaluate, as on a type error.
#[rustfmt::skip]
const FALLIBLE: [&str; 47] = [
    "if", "&&", "||", "!", "<", "<=", ">", ">=", "+", "-", "*", "unary -", "in", "is", "is in",
    "has", ".", "like", "contains", "containsAll", "containsAny", "isEmpty", "hasTag", "getTag",
    "decimal", "lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual", "ip", "isIpv4",
    "isIpv6", "isLoopback", "isMulticast", "isInRange", "datetime", "duration", "offset",
    "durationSince", "toDate", "toTime", "toMilliseconds", "toSeconds", "toMinutes",
    "toHours", "toDays", "unless",
];
const INFALLIBLE: [&str; 4] = ["==", "!=", "[]", "{}"];

/// The generator picks by position, so the order must stay as it is.
pub(super) const CONSTRUCTORS: [&str; 4] = ["decimal", "ip", "datetime", "duration"];

/// A pseudo-operator for the conjunction of a policy's clauses.
pub(super) const CLAUSES: &str = "clauses";
pub(super) const LEAF: &str = "leaf";

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    FALLIBLE.into_iter().chain(INFALLIBLE)
}

pub(super) fn can_fail(operator: &str) -> bool {
    !INFALLIBLE.contains(&operator)
}

pub(super) fn text(expr: &Expr) -> &str {
    expr.source_loc().and_then(|place| place.snippet()).unwrap_or_default()
}

/// A policy's three scope constraints, as expressions.
pub(super) fn scope(policy: &CedarPolicy) -> [Expr; 3] {
    [
        policy.principal_constraint().as_expr(),
        policy.action_constraint().as_expr(),
        policy.resource_constraint().as_expr(),
    ]
}

pub(super) fn has_scope(policy: &CedarPolicy) -> bool {
    let open = PrincipalOrResourceConstraint::Any;
    *policy.principal_constraint().as_inner() != open
        || *policy.action_constraint() != ActionConstraint::Any
        || *policy.resource_constraint().as_inner() != open
}

/// An expression's outermost operator, and its operands.
pub(super) fn written(expr: &Expr) -> (&'static str, Vec<&Expr>) {
    // When Cedar desugars an operator, all the resulting nodes share its source span.
    let is_rewritten =
        |inner: &Expr| !text(expr).is_empty() && text(inner).len() == text(expr).len();
    let name = match expr.expr_kind() {
        ExprKind::UnaryApp { op: UnaryOp::Not, .. } if text(expr).starts_with("unless") => "unless",
        ExprKind::UnaryApp { op: UnaryOp::Not, arg } if is_rewritten(arg) => {
            match arg.expr_kind() {
                ExprKind::BinaryApp { op: BinaryOp::Eq, .. } => return ("!=", operands(arg)),
                ExprKind::BinaryApp { op: BinaryOp::Less, .. } => return (">=", operands(arg)),
                ExprKind::BinaryApp { op: BinaryOp::LessEq, .. } => return (">", operands(arg)),
                _ => "!",
            }
        }
        ExprKind::UnaryApp { op: UnaryOp::Not, .. } => "!",
        ExprKind::And { left, right }
            if matches!(left.expr_kind(), ExprKind::Is { .. }) && is_rewritten(left) =>
        {
            return ("is in", operands(right));
        }
        ExprKind::And { .. } if text(expr).ends_with(';') => CLAUSES,
        ExprKind::And { .. } => "&&",
        ExprKind::Or { .. } => "||",
        ExprKind::If { .. } => "if",
        ExprKind::UnaryApp { op: UnaryOp::Neg, .. } => "unary -",
        ExprKind::UnaryApp { op: UnaryOp::IsEmpty, .. } => "isEmpty",
        ExprKind::BinaryApp { op, .. } => binary(*op),
        ExprKind::ExtensionFunctionApp { fn_name, .. } => {
            let name: &str = fn_name.basename_as_ref().as_ref();
            all().find(|known| *known == name).unwrap_or("unknown function")
        }
        ExprKind::GetAttr { .. } => ".",
        ExprKind::HasAttr { .. } | ExprKind::ExtHasAttr { .. } => "has",
        ExprKind::Like { .. } => "like",
        ExprKind::Is { .. } => "is",
        ExprKind::Set(_) => "[]",
        ExprKind::Record(_) => "{}",
        ExprKind::Lit(_) | ExprKind::Var(_) | ExprKind::Slot(_) | ExprKind::Unknown(_) => LEAF,
    };
    (name, operands(expr))
}

fn binary(operator: BinaryOp) -> &'static str {
    match operator {
        BinaryOp::Eq => "==",
        BinaryOp::Less => "<",
        BinaryOp::LessEq => "<=",
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::In => "in",
        BinaryOp::Contains => "contains",
        BinaryOp::ContainsAll => "containsAll",
        BinaryOp::ContainsAny => "containsAny",
        BinaryOp::GetTag => "getTag",
        BinaryOp::HasTag => "hasTag",
    }
}

/// Every operator in an expression, with repeats.
pub(super) fn occurring(expr: &Expr) -> Vec<&'static str> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    while let Some((operator, operands)) = pending.pop().map(written) {
        found.push(operator);
        pending.extend(operands);
    }
    found
}
