//! Exceptions to a forbid that no permit takes up. An `unless` only lifts the forbid, and allows nothing.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};
use precedent_cedar::engine::Policy;
use precedent_cedar::official::{BinaryOp, Expr, ExprKind, Var};
use precedent_proof::Query;
use rayon::prelude::*;

use crate::cedar::analysis::condition::Check;
use crate::cedar::analysis::lint::finding::{Finding, abridged};
use crate::cedar::analysis::lint::linter::{Linter, requirements};

pub(super) const RULE: Rule = Rule {
    code: Code::CedarDeadException,
    level: Level::Advice,
    summary: "A forbid spares something that no permit allows",
    fix: "Add a permit for it, or delete the exception",
};

/// Exceptions that are tried for one forbid.
const MOST_EXCEPTIONS: usize = 40;

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    if linter.finder.can_prove().is_err()
        || linter.permits().is_empty()
        || linter.permits().iter().any(|it| linter.has_type_error(it))
    {
        return Vec::new();
    }
    linter.forbid_subjects().filter_map(|forbid| dead_exceptions(linter, forbid)).collect()
}

fn dead_exceptions(linter: &Linter<'_>, forbid: &Policy) -> Option<Finding> {
    let is_exception =
        |check: &Check| check.holds && check.ordered().is_none() && !check.is_guard();
    let exceptions = requirements(forbid, is_exception);
    if exceptions.is_empty() || linter.has_type_error(forbid) || linter.is_disputed(forbid) {
        return None;
    }
    let (mut texts, mut example, mut wrong) = (Vec::new(), None, Vec::new());
    let each =
        exceptions.iter().flat_map(|it| members(&it.check).into_iter().map(move |one| (it, one)));
    for (exception, check) in each.take(MOST_EXCEPTIONS) {
        let spared = linter.narrowed(forbid, exception.beside.iter().chain([&check]));
        if !linter.search(linter.permitted(&spared).without([forbid])).is_impossible() {
            continue;
        }
        // An action that no permit includes has its own finding, if a schema declares it.
        let actions = exception.beside.iter().filter(|it| it.holds && it.mentions(Var::Action));
        let in_scope = linter.narrowed(forbid, actions);
        if linter.schema.is_some() && !linter.search(linter.permitted(&in_scope)).is_found() {
            continue;
        }
        if let Some(denied) = linter.example(&Query::of(&spared).without([forbid])) {
            texts.push(format!("`{}`", check.text()));
            example.get_or_insert(denied);
            wrong.push(spared);
        }
    }
    let message = format!("`{}` spares {}, but no permit allows that", forbid.id, abridged(&texts));
    let help = format!(
        "an exception to a forbid allows nothing; add a permit with `when {{ {} }}`, or delete the exception",
        texts.first()?.trim_matches('`')
    );
    let finding =
        linter.finding(forbid, message).help(help).example(example).mistake(texts.concat());
    Some(wrong.into_iter().fold(finding, Finding::wrong_where))
}

/// One check for each member of a set that is written out, or else the check itself.
fn members(check: &Check) -> Vec<Check> {
    let (value, op, set) = match check.expr.expr_kind() {
        ExprKind::BinaryApp { op: BinaryOp::Contains, arg1, arg2 } => (arg2, BinaryOp::Eq, arg1),
        ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } => (arg1, BinaryOp::In, arg2),
        _ => return vec![check.clone()],
    };
    let ExprKind::Set(members) = set.expr_kind() else { return vec![check.clone()] };
    let compare = |member: &Expr| Expr::binary_app(op, Expr::clone(value), member.clone());
    members.iter().map(|member| Check::of(&compare(member))).collect()
}
