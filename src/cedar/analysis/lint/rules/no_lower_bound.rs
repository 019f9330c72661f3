//! Amounts that the caller gives, and that have a ceiling but no floor.

use precedent_base::input::Code;
use precedent_base::model::{Effect, Level, Rule};
use precedent_cedar::engine::Policy;
use precedent_cedar::official::{BinaryOp, Expr, ExprKind, Var};
use rayon::prelude::*;

use crate::cedar::analysis::condition::{Check, has_word, read_name, root, text};
use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::{Linter, requirements};

pub(super) const RULE: Rule = Rule {
    code: Code::CedarNoLowerBound,
    level: Level::Advice,
    summary: "An amount from the context has a ceiling, and may be negative",
    fix: "Also require that it is at least 0",
};

/// Words for what turns a payment around when it is negative. A score, an age or a count does not.
const AMOUNTS: [&str; 30] = [
    "amount",
    "amt",
    "bid",
    "cent",
    "charge",
    "cost",
    "credit",
    "deposit",
    "discount",
    "dollar",
    "eur",
    "fee",
    "fund",
    "gbp",
    "payment",
    "point",
    "price",
    "qty",
    "quantity",
    "refund",
    "share",
    "stake",
    "sum",
    "tip",
    "total",
    "transfer",
    "unit",
    "usd",
    "value",
    "withdrawal",
];
/// Words for a running total, which the application works out.
const TOTALS: [&str; 8] =
    ["cumulative", "daily", "max", "limit", "monthly", "session", "spent", "today"];

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    linter.subjects.par_iter().filter_map(|policy| without_floor(linter, policy)).collect()
}

fn without_floor(linter: &Linter<'_>, policy: &Policy) -> Option<Finding> {
    requirements(policy, |check| capped_amount(check).is_some()).iter().find_map(|ceiling| {
        let amount = capped_amount(&ceiling.check)?;
        let name = text(amount);
        let (negative, floor) = match ceiling.check.expr.expr_kind() {
            ExprKind::BinaryApp { .. } => (format!("{name} < 0"), format!("{name} >= 0")),
            _ => (
                format!("{name}.lessThan(decimal(\"0.0\"))"),
                format!("{name}.greaterThanOrEqual(decimal(\"0.0\"))"),
            ),
        };
        let is_negative = Check::of(&negative.parse().ok()?);
        let hole =
            linter.narrowed(policy, ceiling.beside.iter().chain([&ceiling.check, &is_negative]));
        let example = linter.allowed_example(&hole, amount)?;
        let message = format!("`{}` puts a ceiling on `{name}`, which may be negative", policy.id);
        let help = match policy.effect {
            Effect::Permit => format!("add `when {{ {floor} }}`"),
            Effect::Forbid => format!("also forbid `{negative}`"),
        };
        let finding = linter.finding(policy, message).help(help).example(example);
        Some(finding.mistake(name).wrong_where(hole))
    })
}

/// The amount on the smaller side of a comparison, alone or in a sum.
fn capped_amount(check: &Check) -> Option<&Expr> {
    let (smaller, _) = check.ordered()?;
    let terms = match smaller.expr_kind() {
        ExprKind::BinaryApp { op: BinaryOp::Add, arg1, arg2 } => vec![&**arg1, &**arg2],
        _ => vec![smaller],
    };
    terms.into_iter().find(|term| {
        root(term) == Some(Var::Context)
            && read_name(term)
                .is_some_and(|name| has_word(name, &AMOUNTS) && !has_word(name, &TOTALS))
    })
}
