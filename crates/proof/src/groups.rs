//! Replaces `action in …` by its result, for an action whose groups are not those in the schema.

use std::collections::BTreeSet;

use precedent_cedar::engine::expression::{self, literal_targets};
use precedent_cedar::engine::scope::part_of;
use precedent_cedar::engine::{ACTION, Types};
use precedent_cedar::official::{BinaryOp, EntityUID, Expr, ExprKind};

/// The expression, for an action that is in `groups`. `None` if it may ask about the groups of
/// another action, or about groups that are not literals.
pub(crate) fn with_groups(
    expr: &Expr,
    types: Types<'_>,
    groups: &BTreeSet<EntityUID>,
) -> Option<Expr> {
    if let ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } = expr.expr_kind() {
        if let (Some(ACTION), Some(targets)) = (part_of(arg1), literal_targets(arg2)) {
            let is_in = targets.iter().any(|it| **it == types.env.action || groups.contains(it));
            return Some(Expr::val(is_in));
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
