//! Changes a request step by step towards a query, always going on from the one that is nearest.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use foldhash::HashSet;
use precedent_base::model::{Origin, Truth};
use precedent_cedar::engine::expression::literal_targets;
use precedent_cedar::engine::scope::part_of;
use precedent_cedar::engine::{ACTION, Policy, Request, RequestEnv, expression};
use precedent_cedar::official::{Evaluator, Expr, ExprKind, UnaryOp};
use precedent_proof::Query;

use super::edits::RequestEdit;
use super::finder::{Finder, Found};

/// Tests and pairs of entities that are measured, to start from the nearest few.
const MOST_MEASURED: usize = 24;
const MOST_STARTS: usize = 3;
/// Wanted policies that are measured. Those in whose scope a request lies come first.
const MOST_POLICIES: usize = 16;
/// Up to this many unwanted policies are all measured from the start.
const FEW_UNWANTED: usize = 32;
/// The distance of a condition whose result no change to the request can alter.
const HOPELESS: usize = 1_000;

/// How far a request is from a query.
#[derive(Debug, Default)]
struct Distance<'e> {
    /// Roughly, how many changes it needs.
    steps: usize,
    /// The conditions that have the wrong result.
    wrong: Vec<&'e Expr>,
}

impl Finder<'_> {
    /// `query` is narrowed to `env`. At most `tries` requests are made.
    pub(crate) fn guided(
        &self,
        query: &Query<'_>,
        env: &RequestEnv,
        mut tries: usize,
    ) -> Option<Found> {
        if query.unwanted.len() <= FEW_UNWANTED {
            return self.approach(query, env, &mut tries);
        }
        // Measuring every policy at each step is slow, so each counts only once it is in the way.
        let mut measured =
            Query { also: query.also.clone(), ..Query::any_of(query.wanted.clone()) };
        loop {
            let found = self.approach(&measured, env, &mut tries)?;
            let in_the_way = found.request.with_result(&query.unwanted, Truth::True);
            if in_the_way.is_empty() {
                return Some(found);
            }
            tries = tries.checked_sub(1)?;
            measured.unwanted.extend(in_the_way);
        }
    }

    fn approach(&self, query: &Query<'_>, env: &RequestEnv, tries: &mut usize) -> Option<Found> {
        let tested = self.tests(env).filter(|(_, request)| {
            let lineages = request.lineages();
            query.wanted.iter().any(|policy| policy.admits(&lineages))
        });
        let tested = tested.take(MOST_MEASURED).chain(self.tests(env).take(2));
        let tested = tested.map(|(test, _)| self.found_in_test(test));
        let starts =
            tested.chain(self.pairs(&query.wanted, env, 4)).chain([self.plain_request(env)]);
        let mut reached: Vec<(Distance<'_>, Found)> =
            starts.map(|found| (self.distance(query, env, &found.request), found)).collect();
        reached.sort_by_key(|(distance, _)| distance.steps);
        reached.truncate(MOST_STARTS);
        if let Some((_, found)) = reached.first().filter(|(distance, _)| distance.steps == 0) {
            return Some(found.clone());
        }
        // The nearest first, then the one with the fewest changes, then the earliest.
        let mut queue = BinaryHeap::new();
        for (index, (distance, _)) in reached.iter().enumerate() {
            queue.push(Reverse((distance.steps, 0, index)));
        }
        let mut seen = HashSet::default();
        while let Some(Reverse((steps @ ..HOPELESS, changes, index))) = queue.pop() {
            let from = reached[index].1.clone();
            for edit in self.edits_for(query, &reached[index].0.wrong, &from.request) {
                *tries = tries.checked_sub(1)?;
                let Some(request) = self.apply(&from.request, &edit) else { continue };
                let distance = self.distance(query, env, &request);
                let found = Found { request, origin: Origin::Search, start: from.start };
                if distance.steps == 0 {
                    return Some(found);
                }
                let is_nearer = distance.steps < steps;
                // Building on a change that leaves the same conditions wrong would only repeat the search.
                let wrong: Vec<_> =
                    distance.wrong.iter().copied().map(std::ptr::from_ref).collect();
                if seen.insert((distance.steps, wrong)) {
                    queue.push(Reverse((distance.steps, changes + 1, reached.len())));
                    reached.push((distance, found));
                    if is_nearer {
                        // This one's other changes can wait.
                        queue.push(Reverse((steps, changes, index)));
                        break;
                    }
                }
            }
        }
        None
    }

    /// Gives the policies that fail on a request what they read, as far as the query allows.
    pub(super) fn mend_errors(&self, query: &Query<'_>, mut found: Found) -> Found {
        const MOST_CHANGES: usize = 24;
        let all: Vec<&Policy> =
            self.project.policies.all.iter().chain(query.wanted.iter().copied()).collect();
        for _ in 0..MOST_CHANGES {
            let before = failures(&all, &found.request);
            let edits = self.edits_for(&Query::any_of(all.clone()), &before.wrong, &found.request);
            let changed = edits.iter().filter(|edit| matches!(edit, RequestEdit::Set(..)));
            let mut changed = changed.filter_map(|edit| self.apply(&found.request, edit));
            let is_better =
                |it: &Request| failures(&all, it).steps < before.steps && self.accepts(query, it);
            let Some(request) = changed.find(is_better) else { break };
            // The change may copy a value from the user's data, so the witness no longer counts as
            // the solver's.
            found = Found { request, origin: Origin::Search, start: found.start };
        }
        found
    }

    fn edits_for(&self, query: &Query<'_>, wrong: &[&Expr], request: &Request) -> Vec<RequestEdit> {
        if wrong.is_empty() {
            return Vec::new();
        }
        let lineages = request.lineages();
        let facts = self.project.assume.facts.iter().map(|fact| &fact.test);
        let admitted = query.policies().filter(|policy| policy.admits(&lineages));
        let policies: Vec<&Policy> =
            query.wanted.iter().copied().take(MOST_POLICIES).chain(admitted).chain(facts).collect();
        let mut edits: Vec<RequestEdit> = request.evaluate(&policies, |evaluator| {
            let each = wrong.iter().map(|condition| self.edits(evaluator, condition, request));
            each.filter(|edits| !edits.is_empty()).take(MOST_POLICIES).flatten().collect()
        });
        let mut seen = BTreeSet::new();
        edits.retain(|edit| seen.insert(edit.clone()));
        edits
    }

    fn distance<'e>(
        &'e self,
        query: &Query<'e>,
        env: &RequestEnv,
        request: &Request,
    ) -> Distance<'e> {
        let lineages = request.lineages();
        let nearest = |policies: &[&'e Policy]| -> Vec<&'e Policy> {
            let admitted = policies.iter().filter(|policy| policy.admits(&lineages));
            let others = policies.iter().filter(|policy| !policy.admits(&lineages));
            admitted.chain(others).take(MOST_POLICIES).copied().collect()
        };
        let mut required = vec![nearest(&query.wanted)];
        required.extend(query.also.as_deref().map(nearest));
        let facts = self.project.assume.facts.iter().filter(|fact| fact.request_envs.contains(env));
        required.extend(facts.map(|fact| vec![&fact.test]));
        let unwanted: Vec<&Policy> =
            query.unwanted.iter().copied().filter(|policy| policy.admits(&lineages)).collect();
        let all = [&required.concat()[..], &unwanted].concat();
        request.evaluate(&all, |evaluator| {
            let mut total = Distance::default();
            for alternatives in &required {
                let each = alternatives.iter().map(|policy| Distance::of_policy(evaluator, policy));
                let nearest = each.reduce(Distance::either).unwrap_or_else(Distance::hopeless);
                total = total.plus(nearest);
            }
            for policy in unwanted.iter().filter(|it| it.evaluate(evaluator) == Truth::True) {
                let mut distance = Distance::of(evaluator, &policy.condition, Truth::False);
                distance.steps = distance.steps.max(1);
                total = total.plus(distance);
            }
            total
        })
    }
}

/// How far the policies that fail on a request are from having a result.
fn failures<'e>(policies: &[&'e Policy], request: &Request) -> Distance<'e> {
    let failing = request.with_result(policies, Truth::Error);
    request.evaluate(&failing, |evaluator| {
        let each = failing.iter().map(|policy| Distance::of_failures(evaluator, &policy.condition));
        each.fold(Distance::default(), Distance::plus)
    })
}

impl<'e> Distance<'e> {
    fn of_policy(evaluator: &Evaluator<'_>, policy: &'e Policy) -> Self {
        if policy.evaluate(evaluator) == Truth::True {
            return Self::default();
        }
        let distance = Self::of(evaluator, &policy.condition, Truth::True);
        // A branch that would hold is no use if one before it fails.
        if distance.steps == 0 { Self::of_failures(evaluator, &policy.condition) } else { distance }
    }

    fn of_failures(evaluator: &Evaluator<'_>, expr: &'e Expr) -> Self {
        let mut wrong = expression::conditions(expr);
        wrong.retain(|condition| expression::truth(evaluator, condition) == Truth::Error);
        let steps: usize = wrong.iter().map(|it| 1 + missing_reads(evaluator, it)).sum();
        Self { steps: steps.max(1), wrong }
    }

    fn of(evaluator: &Evaluator<'_>, expr: &'e Expr, wanted: Truth) -> Self {
        let of = |expr: &'e Expr, wanted| Self::of(evaluator, expr, wanted);
        match (expr.expr_kind(), wanted) {
            (ExprKind::And { left, right }, Truth::True)
            | (ExprKind::Or { left, right }, Truth::False) => {
                of(left, wanted).plus(of(right, wanted))
            }
            (ExprKind::And { left, right } | ExprKind::Or { left, right }, _) => {
                Self::either(of(left, wanted), of(right, wanted))
            }
            (ExprKind::UnaryApp { op: UnaryOp::Not, arg }, _) => of(arg, wanted.negated()),
            (ExprKind::If { test_expr, then_expr, else_expr }, _) => Self::either(
                of(test_expr, Truth::True).plus(of(then_expr, wanted)),
                of(test_expr, Truth::False).plus(of(else_expr, wanted)),
            ),
            _ => match expression::truth(evaluator, expr) {
                result if result == wanted => Self::default(),
                _ if is_settled_by_type(expr) => Self::hopeless(),
                Truth::Error => {
                    Self { steps: 2 + missing_reads(evaluator, expr), wrong: vec![expr] }
                }
                _ => Self { steps: 1, wrong: vec![expr] },
            },
        }
    }

    fn plus(mut self, other: Self) -> Self {
        self.steps += other.steps;
        self.wrong.extend(other.wrong);
        self
    }

    /// The nearer of two ways. The other's conditions stay as a second choice.
    fn either(first: Self, second: Self) -> Self {
        let (mut nearer, further) =
            if first.steps <= second.steps { (first, second) } else { (second, first) };
        if nearer.steps > 0 && further.steps < HOPELESS {
            nearer.wrong.extend(further.wrong);
        }
        nearer
    }

    fn hopeless() -> Self {
        Self { steps: HOPELESS, wrong: Vec::new() }
    }
}

/// Whether a condition has the same result for all requests of one type.
fn is_settled_by_type(expr: &Expr) -> bool {
    match expr.expr_kind() {
        ExprKind::Lit(_) => true,
        ExprKind::Is { expr, .. } => part_of(expr).is_some(),
        ExprKind::BinaryApp { arg1, arg2, .. } => {
            part_of(arg1) == Some(ACTION) && literal_targets(arg2).is_some()
        }
        _ => false,
    }
}

fn missing_reads(evaluator: &Evaluator<'_>, condition: &Expr) -> usize {
    let reads = condition.subexpressions().filter(|part| expression::is_get(part));
    reads.filter(|read| expression::value(evaluator, read).is_none()).count()
}
