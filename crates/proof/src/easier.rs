//! Spares the solver what it finds very hard: the division in `d.toHours() < 9`, and long sets.

use precedent_cedar::engine::expression::{any, long_list, map_operands};
use precedent_cedar::official::{BinaryOp, Expr, ExprKind, Literal};

/// The functions that round a duration towards zero, each with its unit in milliseconds.
const UNITS: [(&str, i64); 4] =
    [("toSeconds", 1_000), ("toMinutes", 60_000), ("toHours", 3_600_000), ("toDays", 86_400_000)];

/// An expression with the same result.
pub(crate) fn easier(expr: &Expr) -> Expr {
    lookup(expr).or_else(|| comparison(expr)).unwrap_or_else(|| map_operands(expr, easier))
}

/// Looks in a long list with one test for each member.
fn lookup(expr: &Expr) -> Option<Expr> {
    let ExprKind::BinaryApp { op, arg1, arg2 } = expr.expr_kind() else { return None };
    let (list, sought, test): (_, _, fn(Expr, Expr) -> Expr) = match (op, long_list(arg1)) {
        (BinaryOp::Contains, Some(list)) => (list, easier(arg2), Expr::is_eq),
        (BinaryOp::ContainsAny, Some(list)) => (list, easier(arg2), Expr::contains),
        (BinaryOp::ContainsAny, None) => (long_list(arg2)?, easier(arg1), Expr::contains),
        _ => return None,
    };
    Some(any(&Vec::from_iter(list.iter().map(|member| test(sought.clone(), member.clone())))))
}

/// Compares whole units and a number in milliseconds.
fn comparison(expr: &Expr) -> Option<Expr> {
    let ExprKind::BinaryApp { op, arg1, arg2 } = expr.expr_kind() else { return None };
    let (rounded, number, is_number_first) = match (arg1.expr_kind(), arg2.expr_kind()) {
        (_, ExprKind::Lit(Literal::Long(number))) => (arg1, *number, false),
        (ExprKind::Lit(Literal::Long(number)), _) => (arg2, *number, true),
        _ => return None,
    };
    let (below, at_most) = (is_below(rounded, number)?, is_below(rounded, number.checked_add(1)?)?);
    match op {
        BinaryOp::Less if is_number_first => Some(Expr::not(at_most)),
        BinaryOp::LessEq if is_number_first => Some(Expr::not(below)),
        BinaryOp::Less => Some(below),
        BinaryOp::LessEq => Some(at_most),
        BinaryOp::Eq => Some(Expr::and(at_most, Expr::not(below))),
        _ => None,
    }
}

/// `None` unless the expression rounds a duration, and the bound in milliseconds does not overflow.
fn is_below(rounded: &Expr, number: i64) -> Option<Expr> {
    let ExprKind::ExtensionFunctionApp { fn_name, args } = rounded.expr_kind() else { return None };
    let (_, unit) = UNITS.iter().find(|(name, _)| *name == fn_name.basename_as_ref().as_ref())?;
    let bound = match number {
        1.. => number.checked_mul(*unit)?,
        _ => number.checked_sub(1)?.checked_mul(*unit)? + 1,
    };
    let milliseconds = Expr::call_extension_fn("toMilliseconds".parse().ok()?, args.to_vec());
    Some(Expr::less(milliseconds, Expr::val(bound)))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use precedent_base::model::Effect;
    use precedent_cedar::engine::policy::Policy;
    use precedent_cedar::engine::request::Request;

    #[test]
    fn comparisons_keep_their_results_around_each_boundary() {
        let scope = ["A::\"a\""; 3].map(|uid| Arc::new(uid.parse().unwrap()));
        let request = Request { scope, context: Arc::default(), store: Default::default() };
        let result = |expr: &Expr| request.result(&Policy::invented(Effect::Permit, expr.clone()));
        for milliseconds in [-2001, -2000, -1999, -1000, -999, 0, 999, 1000, 1999, 2000, 2001] {
            for number in -2..=2 {
                for sign in ["<", "<=", "==", ">"] {
                    let seconds = format!("duration(\"{milliseconds}ms\").toSeconds()");
                    for text in
                        [format!("{seconds} {sign} {number}"), format!("{number} {sign} {seconds}")]
                    {
                        let written: Expr = text.parse().unwrap();
                        let rewritten = easier(&written);
                        assert!(!rewritten.to_string().contains("toSeconds"), "{text}");
                        assert_eq!(result(&rewritten), result(&written), "{text}");
                    }
                }
            }
        }
    }
}
