//! Forbids that can fail to evaluate, which makes Cedar skip them.

use std::collections::BTreeSet;

use precedent_base::input::Code;
use precedent_base::model::{Effect, FactValue, Level, Rule, Search, Truth, Witness};
use precedent_cedar::engine::{Policy, Selection, Types, expression};
use precedent_cedar::explain;
use precedent_cedar::official::{BorrowedRestrictedExpr, Expr, ExprKind, Type};
use precedent_proof::{Query, Subquery};
use rayon::prelude::*;

use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::{Linter, scope_of};
use crate::cedar::analysis::search::assumptions::MOST_PAIRS;
use crate::cedar::analysis::search::finder::Found;
use crate::cedar::analysis::search::witness::Purpose;
use crate::language::Wanted;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarForbidCanError,
    level: Level::Error,
    summary: "A forbid fails to evaluate on some request, as on an overflow or a missing attribute, and Cedar then skips it",
    fix: "Add a `has`, or assume the fact that the finding offers",
};

/// Bounds that real values keep, and within which no ordinary sum or product overflows.
const LARGEST_NUMBER: i64 = 1_000_000_000;
const DATES: [&str; 2] = ["datetime(\"2000-01-01\")", "datetime(\"2100-01-01\")"];
const DURATIONS: [&str; 2] = ["duration(\"-36500d\")", "duration(\"36500d\")"];

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    if !linter.skips_errors() {
        return Vec::new();
    }
    // The first call works in parallel itself, and so could deadlock inside the loop.
    let unguarded = linter.unguarded_forbids();
    let mut findings: Vec<Finding> =
        linter.forbid_subjects().filter_map(|it| linter.failing_forbid(it)).collect();
    findings.extend(unguarded.iter().filter_map(|it| it.finding.clone()));
    findings
}

impl Linter<'_> {
    fn failing_forbid(&self, policy: &Policy) -> Option<Finding> {
        let can_overflow = policy.condition.subexpressions().any(is_computation);
        // Without a schema, missing values and wrong types have findings of their own.
        if self.schema.is_none() && (!can_overflow || self.has_type_error(policy)) {
            return None;
        }
        let unguarded = self.unguarded_forbids().iter().find(|it| std::ptr::eq(it.policy, policy));
        let in_scope = unguarded.map_or_else(|| scope_of(policy), |it| it.with_values(None));
        let in_scope = Policy::invented(Effect::Permit, in_scope);
        let is_false = Policy::invented(Effect::Permit, Expr::not(policy.condition.clone()));
        let mut subqueries =
            self.finder.subqueries(&[Query::of(&in_scope).without([policy, &is_false])]);
        subqueries.retain(|(_, env)| self.project.may_apply(env)(policy));
        // Once a policy validates, only a missing entity or a computation can make it fail.
        let search = if can_overflow {
            self.finder.find(&subqueries, Wanted::Readable)
        } else {
            let mut found = self.finder.in_tests(&subqueries);
            if found.is_none() && self.finder.flaws().exist() {
                found = self.finder.in_pairs(&subqueries, MOST_PAIRS);
            }
            found.map_or(Search::Impossible(()), Search::Found)
        };
        let found = match search {
            Search::Found(found) => found,
            Search::Unknown(why) if self.finder.can_prove().is_ok() => {
                let finding = self.finding(policy, format!("`{}` can fail to evaluate", policy.id));
                return Some(finding.unproved(Some(&why)));
            }
            Search::Unknown(_) | Search::Impossible(_) => return None,
        };
        let mut finding = self.finding(policy, self.describe_failure(policy, &found));
        if let Some(fact) = self.remedy(policy, &subqueries, &found) {
            finding = finding.help(format!(
                "if real values are never that large, add this under `assume.facts`: {fact}"
            ));
        }
        Some(finding)
    }

    fn describe_failure(&self, policy: &Policy, found: &Found) -> String {
        let purpose = Purpose {
            policies: &[policy],
            holds: &|request| request.result(policy) == Truth::Error,
            ..Purpose::NONE
        };
        let Witness { request, facts, .. } = self.finder.witness(found, &purpose);
        let mut values = Vec::new();
        for fact in facts.iter().filter(|fact| fact.is_changed && fact.matters) {
            match &fact.value {
                FactValue::Absent => values.push(format!("no {}", fact.name)),
                FactValue::Open(value) => values.push(format!("{} = {value}", fact.name)),
                FactValue::FromData(_) => {}
            }
        }
        let with =
            if values.is_empty() { String::new() } else { format!(" with {}", values.join(", ")) };
        let cause = explain::first_error(self.policies, policy, &found.request).unwrap_or_default();
        format!(
            "`{}` can fail to evaluate, and Cedar then skips it, as for `{}` `{}` `{}`{with}: {cause}",
            policy.id, request.principal, request.action, request.resource
        )
    }

    /// Bounds on the values that a policy computes with, if they are proved to keep it from failing.
    fn remedy(
        &self,
        policy: &Policy,
        subqueries: &[Subquery<'_>],
        found: &Found,
    ) -> Option<String> {
        let env = found.request.request_env();
        let types = Types { schema: self.finder.shapes()?, env: &env };
        let computations = policy.condition.subexpressions().filter(|it| is_computation(it));
        let operands = computations.flat_map(expression::operands);
        let bounds: BTreeSet<String> = operands.filter_map(|it| bound(it, types)).collect();
        let text = Vec::from_iter(bounds).join(" && ");
        let breaks_it = Policy::invented(Effect::Permit, Expr::not(text.parse().ok()?));
        let (query, _) = subqueries.iter().find(|(_, it)| *it == env)?;
        let bounded = query.clone().without([&breaks_it]).within(Selection::of_env(&env));
        if self.prove(bounded).is_impossible() { Some(text) } else { None }
    }
}

/// Once a policy validates, a constructor such as `ip` has a literal that it accepts.
fn is_computation(expr: &Expr) -> bool {
    expression::can_fail(expr) && BorrowedRestrictedExpr::new(expr).is_err()
}

/// A fact that keeps a value of the request within ordinary bounds, wherever it is there.
fn bound(read: &Expr, types: Types<'_>) -> Option<String> {
    let [least, most] = match types.declared(read)? {
        Type::Long => [-LARGEST_NUMBER, LARGEST_NUMBER].map(|it| it.to_string()),
        Type::ExtensionType { name } if name.to_string() == "datetime" => DATES.map(String::from),
        Type::ExtensionType { name } if name.to_string() == "duration" => {
            DURATIONS.map(String::from)
        }
        _ => return None,
    };
    let (mut guards, mut part) = (Vec::new(), read);
    while let ExprKind::GetAttr { expr: owner, attr } = part.expr_kind() {
        if !matches!(types.path(part)?.declared(types.schema), Some((_, true))) {
            guards.insert(0, Expr::has_attr(Expr::clone(owner), attr.clone()).to_string());
        }
        part = owner;
    }
    let within = format!("{read} >= {least} && {read} <= {most}");
    if guards.is_empty() {
        return Some(within);
    }
    Some(format!("(!({}) || {within})", guards.join(" && ")))
}
