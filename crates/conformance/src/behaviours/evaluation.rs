//! What the evaluation of a request shows. A behaviour counts only where getting it wrong would
//! change the decision, the reasons or the errors.

use std::mem::discriminant;

use precedent_cedar::formats::reference::Parsed;
use precedent_cedar::official::{
    CedarEffect, CedarPolicy, Entities, EvaluationError, Evaluator, Expr, ExprKind, SlotEnv, Value,
};

use super::classes::{self, class, kind};
use super::observed::{Focus, Observed};
use super::{relations, spelling};
use crate::operators::{self, CLAUSES, LEAF};

type Evaluated = Result<Value, Box<EvaluationError>>;

impl Observed {
    pub(super) fn evaluation(
        &mut self,
        parsed: &Parsed,
        requests: &[&cedar_policy::Request],
        focus: Focus<'_>,
    ) {
        let mut policies: Vec<&CedarPolicy> =
            parsed.policies.policies().map(AsRef::as_ref).collect();
        policies.sort_by_key(|policy| (policy.id().as_ref().len(), policy.id()));
        let parts: Vec<Vec<Expr>> = policies.iter().map(|policy| parts(policy)).collect();
        for request in requests {
            let mut walk = Walk {
                evaluator: &parsed.scene.evaluator(request),
                entities: parsed.scene.entities.as_ref(),
                observed: self,
                focus,
                in_scope: false,
                needs_boolean: true,
            };
            walk.policies(&policies, &parts);
        }
    }
}

/// A policy's three scope constraints, then its clauses.
fn parts(policy: &CedarPolicy) -> Vec<Expr> {
    operators::scope(policy).into_iter().chain(policy.non_scope_constraints().cloned()).collect()
}

fn truth(result: &Evaluated) -> Option<bool> {
    result.as_ref().ok().and_then(classes::truth)
}

/// The result of one policy on a request.
#[derive(Debug, Hash)]
struct PolicyResult {
    is_forbid: bool,
    /// Nothing if it fails to evaluate.
    holds: Option<bool>,
}

/// A visit to each operator that one request reaches.
struct Walk<'a> {
    evaluator: &'a Evaluator<'a>,
    entities: &'a Entities,
    observed: &'a mut Observed,
    focus: Focus<'a>,
    in_scope: bool,
    /// Whether the enclosing operator would fail on a non-boolean anyway.
    needs_boolean: bool,
}

impl Walk<'_> {
    fn evaluate(&self, expr: &Expr) -> Evaluated {
        self.evaluator.interpret(expr, &SlotEnv::new()).map_err(Box::new)
    }

    fn policies(&mut self, policies: &[&CedarPolicy], parts: &[Vec<Expr>]) {
        let evaluated: Vec<Vec<Evaluated>> =
            parts.iter().map(|parts| parts.iter().map(|it| self.evaluate(it)).collect()).collect();
        let mut results = Vec::new();
        for (policy, parts) in policies.iter().zip(&evaluated) {
            let holds = parts.iter().map(truth).find(|it| *it != Some(true)).unwrap_or(Some(true));
            results.push(PolicyResult { is_forbid: policy.effect() == CedarEffect::Forbid, holds });
        }
        self.combination(&results);
        let is_forbidden = results.iter().any(|it| it.is_forbid && it.holds == Some(true));
        for (position, policy) in policies.iter().enumerate() {
            if !self.focus.includes(policy.id().as_ref()) {
                continue;
            }
            let (parts, evaluated) = (&parts[position], &evaluated[position]);
            let is_forbid = results[position].is_forbid;
            let failing: Vec<usize> =
                (0..parts.len()).filter(|part| truth(&evaluated[*part]) != Some(true)).collect();
            let reached = failing.first().map_or(parts.len(), |first| first + 1);
            for (index, part) in parts[..reached].iter().enumerate() {
                let is_shown =
                    (is_forbid || !is_forbidden) && failing.iter().all(|other| *other == index);
                self.in_scope = index < 3;
                self.needs_boolean = true;
                self.visit(part, &evaluated[index], is_shown);
            }
            let truths: Vec<_> = evaluated.iter().map(truth).collect();
            self.observed.note((CLAUSES, ""), (is_forbid, truths));
        }
    }

    fn combination(&mut self, results: &[PolicyResult]) {
        let count = |is_forbid, holds| {
            let matching =
                results.iter().filter(|it| it.is_forbid == is_forbid && it.holds == holds);
            matching.count().min(2)
        };
        let counts =
            [false, true].map(|is_forbid| [count(is_forbid, Some(true)), count(is_forbid, None)]);
        let [[permits, _], [forbids, failing_forbids]] = counts;
        let mut not_false = results.iter().filter(|it| it.holds != Some(false));
        let first = not_false.next();
        let last = not_false.next_back();
        let topic = ("several policies", "");
        self.observed.note(topic, (counts, first, last, results.len() > 10));
        self.observed.note(topic, (permits, forbids));
        self.observed.note(topic, ([forbids > 0, failing_forbids > 0], permits > 0));
    }

    /// `is_shown` says whether another value here would change the response. An error always does.
    fn visit(&mut self, expr: &Expr, result: &Evaluated, is_shown: bool) {
        let is_shown = is_shown || matches!(self.focus, Focus::Suspects(_));
        let (operator, operands) = operators::written(expr);
        if operator == LEAF {
            if is_shown {
                let kind = result.as_ref().map_or("", kind);
                for form in spelling::of_literal(operators::text(expr)) {
                    self.observed.note(("literal", kind), (form, kind));
                }
            }
            return;
        }
        let values: Vec<Evaluated> =
            operands.iter().map(|operand| self.evaluate(operand)).collect();
        let reached = reached(operator, &values);
        let failed_operand = reached.iter().find(|index| values[**index].is_err());
        if failed_operand.is_none() {
            self.observed.outcomes.insert((operator, result.is_ok()));
        }
        let all_ok: Option<Vec<&Value>> = values.iter().map(|value| value.as_ref().ok()).collect();
        if is_shown || result.is_err() {
            match all_ok {
                _ if is_lazy(operator) => {
                    let seen = values.iter().map(|value| (value.is_ok(), truth(value)));
                    self.observed
                        .note((operator, ""), (seen.collect::<Vec<_>>(), self.needs_boolean));
                }
                Some(values) => self.application(expr, operator, &operands, &values, result),
                None => {
                    let position = failed_operand.map(|it| it.min(&2));
                    self.observed.note((operator, ""), ("passes on an error", position));
                }
            }
        }
        for index in reached {
            let shows_operand = is_shown
                && result.is_ok()
                && shows_operand(operator, index, &values, truth(result));
            self.needs_boolean = is_lazy(operator) || matches!(operator, "!" | "unless");
            self.visit(operands[index], &values[index], shows_operand);
        }
    }

    fn application(
        &mut self,
        expr: &Expr,
        operator: &'static str,
        operands: &[&Expr],
        values: &[&Value],
        result: &Evaluated,
    ) {
        let outcome = match result {
            Ok(value) => Ok(class(value, self.entities)),
            Err(error) => Err(discriminant(&**error)),
        };
        let kinds: Vec<_> = values.iter().take(2).map(|value| kind(value)).collect();
        let topic = (operator, kinds.first().copied().unwrap_or_default());
        let verdict = (result.is_ok(), truth(result));
        self.observed.note(topic, (topic.1, "fails", outcome.err()));
        self.observed.note(topic, (topic.1, self.in_scope, verdict));
        let is_mistyped = matches!(
            result.as_ref().err().map(Box::as_ref),
            Some(EvaluationError::TypeError(_) | EvaluationError::WrongNumArguments(_))
        );
        let compares_kinds = matches!(operator, "==" | "!=") && kinds.first() != kinds.last();
        if is_mistyped || compares_kinds || matches!(operator, "[]" | "{}") {
            // Counting every pair of types would make most of a corpus ill-typed.
            let mixed = values.iter().any(|value| classes::is_mixed_set(value));
            let pair = (kinds.first() == kinds.last(), values.len().min(3), mixed);
            let topic = (operator, "mixed types");
            self.observed.note(topic, (pair, outcome.is_ok()));
            for operand in kinds.iter().enumerate() {
                self.observed.note(topic, (operand, pair, outcome.is_ok()));
            }
            return;
        }
        let classes: Vec<_> = values.iter().map(|value| class(value, self.entities)).collect();
        self.observed.note(topic, (self.in_scope, &classes, verdict));
        self.observed.note(topic, outcome);
        let mut details = relations::of(expr, operator, values, self.entities);
        if let ([argument], ExprKind::ExtensionFunctionApp { .. }) = (values, expr.expr_kind()) {
            details.extend(classes::text(argument).map(spelling::of_argument).unwrap_or_default());
        }
        for detail in details {
            self.observed.note(topic, (self.in_scope, &kinds, detail, verdict));
        }
        for (position, operand) in operands.iter().enumerate() {
            let form = spelling::of_operand(operand);
            self.observed.note(topic, (position, form, kinds.first(), verdict));
        }
    }
}

fn is_lazy(operator: &str) -> bool {
    matches!(operator, "&&" | "||" | "if" | CLAUSES)
}

/// The operands that the engine evaluates.
fn reached(operator: &str, values: &[Evaluated]) -> Vec<usize> {
    match (operator, values.first().and_then(truth)) {
        ("&&" | CLAUSES | "if", Some(true)) | ("||", Some(false)) => vec![0, 1],
        ("if", Some(false)) => vec![0, 2],
        _ if is_lazy(operator) => vec![0],
        _ => {
            let failed = values.iter().position(Result::is_err);
            (0..failed.map_or(values.len(), |index| index + 1)).collect()
        }
    }
}

/// Whether a slightly different operand would give another result.
fn shows_operand(operator: &str, index: usize, values: &[Evaluated], result: Option<bool>) -> bool {
    let second = values.get(1).and_then(truth);
    match (operator, index) {
        ("&&" | CLAUSES, 0) => second != Some(false),
        ("||", 0) => second != Some(true),
        ("if", 0) => values[1].as_ref().ok() != values[2].as_ref().ok(),
        ("&&" | "||" | "if" | "!" | "unless" | CLAUSES, _) => true,
        ("==", _) => result == Some(true) || second.is_some(),
        ("!=", _) => result == Some(false) || second.is_some(),
        // These predicates are the only way to observe how an address was parsed.
        ("isInRange" | "isLoopback" | "isMulticast" | "in", _) => result == Some(true),
        _ => result.is_none(),
    }
}
