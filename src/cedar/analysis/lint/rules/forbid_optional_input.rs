//! Forbids that a request escapes by leaving a value out.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};
use precedent_cedar::engine::{Policy, Types};
use precedent_cedar::official::{BinaryOp, Expr, ExprKind, Var};
use rayon::prelude::*;

use crate::cedar::analysis::condition::{Check, Condition, reads, root, text};
use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarForbidOptionalInput,
    level: Level::Advice,
    summary: "A forbid that enforces a limit or a requirement stops applying when an optional value is left out",
    fix: "Forbid the request unless the value is there and acceptable, or make the value required",
};

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    linter.forbid_subjects().flat_map_iter(|forbid| escapes(linter, forbid)).collect()
}

fn escapes(linter: &Linter<'_>, forbid: &Policy) -> Vec<Finding> {
    let condition = Condition::of_clauses(forbid);
    let (mut findings, mut tried) = (Vec::new(), Vec::new());
    for branch in condition.branches() {
        for &guard in branch.iter().filter(|check| check.holds) {
            let Some(value) = guard.guarded_read() else { continue };
            let is_about_value = |check: &&Check| reads(&check.expr).contains(&&value);
            let (about, beside): (Vec<&Check>, Vec<&Check>) =
                branch.iter().copied().partition(is_about_value);
            let Some(demand) = about.first() else { continue };
            if !about.iter().all(|check| is_demand(check, &value)) || tried.contains(&value) {
                continue;
            }
            tried.push(value.clone());
            let absent = guard.negated();
            let others = beside.into_iter().filter(|check| *check != guard);
            let hole = linter.narrowed(forbid, others.chain([&absent]));
            // A forbid that tests for the absence shows that its author has thought of it.
            let tests_absence = |other| {
                let condition = Condition::of_clauses(other);
                condition.branches().iter().any(|it| it.contains(&&absent) && !it.contains(&guard))
            };
            if !is_optional(linter, forbid, &value) || linter.forbids().any(tests_absence) {
                continue;
            }
            let Some(example) = linter.allowed_example(&hole, &value) else { continue };
            let message =
                format!("`{}` does not apply to a request without `{}`", forbid.id, text(&value));
            let (has, bad, good) = (guard.text(), demand.text(), demand.negated().text());
            let help = format!(
                "write `!({has} && {good})` in place of `{has} && {bad}`, or make the value required"
            );
            let finding = linter.finding(forbid, message).help(help).example(example);
            findings.push(finding.mistake(text(&value)).wrong_where(hole));
        }
    }
    findings
}

/// Whether a check of a forbid holds the value to a limit, or to what is acceptable. One that only
/// picks out a bad value, such as `context.force`, is rightly false when there is no value.
fn is_demand(check: &Check, value: &Expr) -> bool {
    // An optional record or entity is usually one of several kinds of input, and not a value to hold back.
    if reads(&check.expr).iter().any(|read| *read != value && reads(read).contains(&value)) {
        return false;
    }
    match root(value) {
        // A resource without a limit or a label is usually meant to be unrestricted.
        Some(Var::Resource) => {
            let is_equality =
                matches!(check.expr.expr_kind(), ExprKind::BinaryApp { op: BinaryOp::Eq, .. });
            is_equality && !check.holds && check.mentions(Var::Principal)
        }
        Some(_) => !check.is_guard() && (!check.holds || check.ordered().is_some()),
        None => false,
    }
}

/// Whether a request in the forbid's scope may have the value or not. A `has` can also tell types apart.
fn is_optional(linter: &Linter<'_>, forbid: &Policy, value: &Expr) -> bool {
    let Some(schema) = linter.schema else { return true };
    schema.envs().iter().any(|env| {
        let path = Types { schema, env }.path(value);
        linter.project.may_apply(env)(forbid)
            && matches!(path.and_then(|path| path.declared(schema)), Some((_, false)))
    })
}
