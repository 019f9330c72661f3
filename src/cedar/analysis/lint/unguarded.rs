//! Without a schema, any value may be missing, and a forbid that reads a missing value is skipped.
//! This finds the forbids for which that is more than a possibility.

use std::sync::Arc;

use precedent_base::model::{Effect, Origin, Truth};
use precedent_cedar::engine::expression::{self, has_by_steps, operands};
use precedent_cedar::engine::{Constraint, PRINCIPAL, Policy, RESOURCE};
use precedent_cedar::official::{EntityType, EntityUID, Evaluator, Expr, ExprKind, UnaryOp};
use precedent_proof::Query;
use rayon::prelude::*;

use super::finding::Finding;
use super::linter::{Linter, Unguarded, scope_of};
use crate::cedar::analysis::condition::{Check, Condition, guard, guards, text};
use crate::cedar::analysis::search::finder::Start;
use crate::cedar::analysis::search::location::{Location, Root};

/// Pairs of the user's entities that are tried for each request environment.
const MOST_PAIRS: usize = 2_000;
/// Values of one forbid for which a request is sought.
const MOST_SEARCHES: usize = 8;

impl Unguarded<'_> {
    /// The reads, without those that only lead to another.
    pub(super) fn values(&self) -> impl Iterator<Item = &Expr> {
        self.reads.iter().filter(|read| !self.reads.iter().any(|it| it != *read && needs(it, read)))
    }

    /// Is true where the forbid's values are all there, apart from one that is `missing`.
    pub(super) fn with_values(&self, missing: Option<&Expr>) -> Expr {
        let mut parts = vec![scope_of(self.policy)];
        let is_there = |read: &&Expr| missing.is_none_or(|missing| !needs(read, missing));
        parts.extend(self.reads.iter().filter(is_there).flat_map(guards));
        if let Some(missing) = missing {
            let mut guards = guards(missing);
            let own = guards.pop();
            parts.extend(guards.into_iter().chain(own.map(Expr::not)));
        }
        expression::all(&parts)
    }
}

impl<'a> Linter<'a> {
    /// Empty with a schema. A forbid with a type error is left to that finding.
    pub(super) fn unguarded_forbids(&self) -> &[Unguarded<'a>] {
        self.unguarded.get_or_init(|| {
            let is_candidate = |it: &&Policy| self.schema.is_none() && !self.has_type_error(it);
            let judge = |policy: &'a Policy| {
                let mut forbid = Unguarded { policy, reads: Vec::new(), finding: None };
                collect(&policy.condition, &[], &mut forbid.reads);
                if forbid.reads.is_empty() {
                    return None;
                }
                forbid.finding = self.in_samples(&forbid).or_else(|| self.by_omission(&forbid));
                Some(forbid)
            };
            self.forbid_subjects().filter(is_candidate).filter_map(judge).collect()
        })
    }

    /// A test or a pair of entities on which the forbid fails, although its entities are loaded.
    fn in_samples(&self, forbid: &Unguarded<'_>) -> Option<Finding> {
        let (finder, policy) = (self.finder, forbid.policy);
        let subqueries = finder.subqueries(&[Query::of(policy)]);
        let tests = (0..finder.samples.len()).map(|test| finder.found_in_test(test));
        let pairs = subqueries.iter().flat_map(|(_, env)| finder.pairs(&[policy], env, MOST_PAIRS));
        // The entities may have principals and no resources, or the other way round.
        let singles = subqueries.iter().flat_map(|(_, env)| {
            let plain = finder.plain_request(env);
            let listed = |(part, name): (usize, &EntityType)| {
                let uids = finder.entities.get(name).into_iter().flatten().take(MOST_PAIRS);
                let with = |uid: &EntityUID| {
                    let mut found = plain.clone();
                    found.request.scope[part] = Arc::new(uid.clone());
                    found
                };
                uids.map(with).collect::<Vec<_>>()
            };
            [(PRINCIPAL, &env.principal), (RESOURCE, &env.resource)].map(listed).concat()
        });
        tests.chain(pairs).chain(singles).find_map(|found| {
            let request = &found.request;
            if !policy.admits(&request.lineages()) || request.result(policy) != Truth::Error {
                return None;
            }
            let (read, location) = request.evaluate(&[policy], |evaluator| {
                let read = failing_part(evaluator, &policy.condition);
                Some((read.clone(), Location::of(evaluator, read)?))
            })?;
            let is_test = found.origin == Origin::Test;
            let lacking = match (&location.root, found.start) {
                (Root::Attrs(uid) | Root::Tags(uid), _) if !is_test => {
                    request.store.base.get(uid).map(|_| format!("your `{uid}`"))?
                }
                (Root::Attrs(uid) | Root::Tags(uid), _) if request.store.get(uid).is_none() => {
                    return None;
                }
                (_, Start::Test(test)) if is_test => {
                    format!("the test `{}`", finder.samples[test].id)
                }
                _ => return None,
            };
            if !forbid.reads.contains(&read) || location.get(request).is_some() {
                return None;
            }
            let example = format!("skips it for {}", request.names());
            Some(self.skipped(policy, &read, &format!("and {lacking} lacks it")).example(example))
        })
    }

    /// A request that is allowed because it leaves out a value that is known to be optional, or on
    /// which the rest of the forbid does not depend.
    fn by_omission(&self, forbid: &Unguarded<'_>) -> Option<Finding> {
        let policy = forbid.policy;
        let is_false = Policy::invented(Effect::Permit, Expr::not(policy.condition.clone()));
        let clauses = Condition::of_clauses(policy);
        let mut suspects = Vec::new();
        for read in &forbid.reads {
            let without_it = forbid.with_values(Some(read));
            if let Some(rest) = without(&clauses, read) {
                let reason = "even where its other conditions are enough".to_owned();
                suspects.push((read, reason, Expr::and(without_it.clone(), rest)));
            }
            if let Some(other) = self.policies.all.iter().find(|it| tests_for(it, read, policy)) {
                let reason = format!("and the `has` in {} says that it can be", self.cite(other));
                suspects.push((read, reason, without_it));
            }
        }
        suspects.into_iter().take(MOST_SEARCHES).find_map(|(read, reason, condition)| {
            let hole = policy.with_condition(condition);
            let mut query = self.allowed(&hole).without([&is_false]);
            // The permits may be kept somewhere else.
            query.also.take_if(|permits| permits.is_empty());
            let example = self.example(&query)?;
            Some(self.skipped(policy, read, &reason).example(example).wrong_where(hole.clone()))
        })
    }

    fn skipped(&self, forbid: &Policy, read: &Expr, reason: &str) -> Finding {
        let value = text(read);
        let message = format!("Cedar skips `{}` when `{value}` is missing, {reason}", forbid.id);
        let guard = guard(read).as_ref().map(text).unwrap_or_default();
        let help = format!("test `{guard}` before reading it, or adopt a schema that requires it");
        self.finding(forbid, message).help(help).mistake(value)
    }
}

/// Adds the reads that neither `known` nor a `has` makes safe. Returns the reads that are safe after
/// the expression was true, and after it was false.
fn collect(expr: &Expr, known: &[Expr], found: &mut Vec<Expr>) -> [Vec<Expr>; 2] {
    let common = |mut first: Vec<Expr>, second: Vec<Expr>| {
        first.retain(|read| second.contains(read));
        first
    };
    match expr.expr_kind() {
        ExprKind::And { left, right } => {
            let [if_true, if_false] = collect(left, known, found);
            let [both, only_left] = collect(right, &if_true, found);
            [both, common(if_false, only_left)]
        }
        ExprKind::Or { left, right } => {
            let [if_true, if_false] = collect(left, known, found);
            let [only_right, neither] = collect(right, &if_false, found);
            [common(if_true, only_right), neither]
        }
        ExprKind::UnaryApp { op: UnaryOp::Not, arg } => {
            let [if_true, if_false] = collect(arg, known, found);
            [if_false, if_true]
        }
        ExprKind::If { test_expr, then_expr, else_expr } => {
            let [if_true, if_false] = collect(test_expr, known, found);
            let [then_true, then_false] = collect(then_expr, &if_true, found);
            let [else_true, else_false] = collect(else_expr, &if_false, found);
            [common(then_true, else_true), common(then_false, else_false)]
        }
        ExprKind::ExtHasAttr { .. } => collect(&has_by_steps(expr), known, found),
        _ => {
            for operand in operands(expr) {
                collect(operand, known, found);
            }
            if guard(expr).is_some() && !known.contains(expr) && !found.contains(expr) {
                found.push(expr.clone());
            }
            let if_true = known.iter().cloned().chain(Check::of(expr).guarded_read()).collect();
            [if_true, known.to_vec()]
        }
    }
}

/// The innermost part of a failing expression that fails.
fn failing_part<'e>(evaluator: &Evaluator<'_>, expr: &'e Expr) -> &'e Expr {
    let mut evaluated = operands(expr);
    if let ExprKind::If { test_expr, .. } = expr.expr_kind()
        && expression::truth(evaluator, test_expr) == Truth::False
    {
        evaluated.remove(1);
    }
    match evaluated.into_iter().find(|it| expression::value(evaluator, it).is_none()) {
        Some(operand) => failing_part(evaluator, operand),
        None => expr,
    }
}

/// The ways in which a condition is true without the checks that need a value, if there are any.
fn without(condition: &Condition, read: &Expr) -> Option<Expr> {
    match condition {
        Condition::Check(check) if needs(&check.expr, read) => None,
        // That the value is missing is no reason of its own, since the forbid then reads it.
        Condition::Check(check) if check.guarded_read().as_ref() == Some(read) => None,
        Condition::Check(check) => Some(check.to_expr()),
        Condition::All(parts) => {
            let parts: Option<Vec<Expr>> = parts.iter().map(|part| without(part, read)).collect();
            Some(expression::all(&parts?))
        }
        Condition::Any(parts) => {
            let parts: Vec<Expr> = parts.iter().filter_map(|part| without(part, read)).collect();
            if parts.is_empty() { None } else { Some(expression::any(&parts)) }
        }
    }
}

fn needs(expr: &Expr, read: &Expr) -> bool {
    expr.subexpressions().any(|part| part == read)
}

/// Whether a policy has a `has` for a value, and is about requests that the forbid is about too.
fn tests_for(policy: &Policy, read: &Expr, forbid: &Policy) -> bool {
    let overlap = |(own, other): (&Constraint, &Constraint)| {
        let types = own.entity_type.as_ref().zip(other.entity_type.as_ref());
        let targets = own.targets.as_ref().zip(other.targets.as_ref());
        types.is_none_or(|(own, other)| own == other)
            && targets.is_none_or(|(own, other)| own.iter().any(|uid| other.contains(uid)))
    };
    let is_test = |check: &&Check| check.guarded_read().as_ref() == Some(read);
    policy.reach.iter().zip(forbid.reach.iter()).all(overlap)
        && Condition::of_clauses(policy).checks().iter().any(is_test)
}
