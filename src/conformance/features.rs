//! What behaviour a test shows. A behaviour counts only where getting it wrong would change the
//! test's decision, reasons, errors or validity.

mod classes;
mod relations;
mod spelling;

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};
use std::mem::discriminant;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use super::operators::{self, CLAUSES, LEAF};
use super::reference::Parsed;
use crate::cedar::official::{
    CedarEffect, CedarPolicy, Entities, EvaluationError, Evaluator, Expr, ExprKind, SlotEnv, Value,
};
use classes::{class, kind};

/// The hash of a behaviour's description. It only ever tells behaviours apart.
pub(super) type Feature = u64;

#[derive(Default)]
pub(super) struct Observed {
    pub(super) features: HashSet<Feature>,
    /// Each operator that was evaluated on sound operands, and whether it succeeded.
    pub(super) outcomes: BTreeSet<(&'static str, bool)>,
}

type Evaluated = Result<Value, Box<EvaluationError>>;

impl Observed {
    pub(super) fn of(test: &Parsed) -> Self {
        let mut observed = Self::default();
        let mut policies: Vec<&CedarPolicy> = test.policies.policies().map(AsRef::as_ref).collect();
        policies.sort_by_key(|policy| (policy.id().as_ref().len(), policy.id()));
        observed.validation(test, &policies);
        let parts: Vec<Vec<Expr>> = policies.iter().map(|policy| parts(policy)).collect();
        for request in test.scene.requests.iter().flatten() {
            let evaluator = test.scene.evaluator(request);
            let mut walk = Walk {
                evaluator: &evaluator,
                entities: test.scene.entities.as_ref(),
                observed: &mut observed,
                in_scope: false,
                needs_boolean: true,
            };
            walk.policies(&policies, &parts);
        }
        observed
    }

    fn note(&mut self, description: impl Hash) {
        self.features.insert(FixedState::with_seed(0).hash_one(description));
    }

    /// One error hides a second, and any error hides that the rest is accepted.
    fn validation(&mut self, test: &Parsed, policies: &[&CedarPolicy]) {
        let errors: Vec<_> = test.validation.validation_errors().collect();
        let places: BTreeSet<_> = errors.iter().map(|error| spelling::place_of(error)).collect();
        if places.len() == 1 {
            errors.iter().for_each(|error| {
                self.note((discriminant(*error), spelling::gist(&error.to_string())))
            });
        }
        if errors.is_empty() {
            test.validation
                .validation_warnings()
                .for_each(|warning| self.note(("warning", discriminant(warning))));
            let clauses = policies.iter().filter_map(|policy| policy.non_scope_constraints());
            for (operator, operands) in
                clauses.flat_map(Expr::subexpressions).map(operators::written)
            {
                self.note((
                    "validates",
                    operator,
                    operands.first().map(|first| operators::written(first).0),
                ));
            }
        }
    }
}

/// A policy's three scope constraints, then its clauses.
fn parts(policy: &CedarPolicy) -> Vec<Expr> {
    let scope = [
        policy.principal_constraint().as_expr(),
        policy.action_constraint().as_expr(),
        policy.resource_constraint().as_expr(),
    ];
    scope.into_iter().chain(policy.non_scope_constraints().cloned()).collect()
}

fn truth(result: &Evaluated) -> Option<bool> {
    result.as_ref().ok().and_then(classes::truth)
}

struct Walk<'a> {
    evaluator: &'a Evaluator<'a>,
    entities: &'a Entities,
    observed: &'a mut Observed,
    in_scope: bool,
    /// Whether what takes the value in hand would fail on a non-boolean anyway.
    needs_boolean: bool,
}

impl Walk<'_> {
    fn evaluate(&self, expr: &Expr) -> Evaluated {
        self.evaluator.interpret(expr, &SlotEnv::new()).map_err(Box::new)
    }

    fn policies(&mut self, policies: &[&CedarPolicy], parts: &[Vec<Expr>]) {
        let evaluated: Vec<Vec<Evaluated>> =
            parts.iter().map(|parts| parts.iter().map(|it| self.evaluate(it)).collect()).collect();
        let result = |parts: &Vec<Evaluated>| {
            parts.iter().map(truth).find(|it| *it != Some(true)).unwrap_or(Some(true))
        };
        let results: Vec<_> = policies
            .iter()
            .map(|it| it.effect() == CedarEffect::Forbid)
            .zip(evaluated.iter().map(result))
            .collect();
        self.combination(&results);
        let is_forbidden = results.contains(&(true, Some(true)));
        for ((parts, evaluated), (is_forbid, _)) in parts.iter().zip(&evaluated).zip(&results) {
            let failing: Vec<usize> =
                (0..parts.len()).filter(|part| truth(&evaluated[*part]) != Some(true)).collect();
            for (index, part) in
                parts.iter().enumerate().take(failing.first().map_or(usize::MAX, |first| first + 1))
            {
                let is_shown =
                    (*is_forbid || !is_forbidden) && failing.iter().all(|other| *other == index);
                (self.in_scope, self.needs_boolean) = (index < 3, true);
                self.visit(part, &evaluated[index], is_shown);
            }
            self.observed.note((
                "parts",
                is_forbid,
                evaluated.iter().map(truth).collect::<Vec<_>>(),
            ));
        }
    }

    /// Each result is whether the policy is a forbid, and whether it holds.
    fn combination(&mut self, results: &[(bool, Option<bool>)]) {
        let count = |is_forbid, result| {
            results.iter().filter(|it| **it == (is_forbid, result)).count().min(2)
        };
        let counts =
            [false, true].map(|is_forbid| [count(is_forbid, Some(true)), count(is_forbid, None)]);
        let mut telling = results.iter().filter(|(_, result)| *result != Some(false));
        self.observed.note((
            "combination",
            counts,
            telling.next(),
            telling.next_back(),
            results.len() > 10,
        ));
    }

    /// `is_shown` says whether another value here would change the response. An error always does.
    fn visit(&mut self, expr: &Expr, result: &Evaluated, is_shown: bool) {
        let (operator, operands) = operators::written(expr);
        if operator == LEAF {
            let escapes =
                spelling::of_literal(operators::text(expr)).into_iter().filter(|_| is_shown);
            return escapes.for_each(|form| {
                self.observed.note(("literal", form, result.as_ref().ok().map(kind)))
            });
        }
        let values: Vec<Evaluated> =
            operands.iter().map(|operand| self.evaluate(operand)).collect();
        let reached = reached(operator, &values);
        let failed_operand = reached.iter().find(|index| values[**index].is_err());
        if failed_operand.is_none() {
            self.observed.outcomes.insert((operator, result.is_ok()));
        }
        let sound: Option<Vec<&Value>> = values.iter().map(|value| value.as_ref().ok()).collect();
        if is_shown || result.is_err() {
            match sound {
                _ if is_lazy(operator) => {
                    let seen = values.iter().map(|value| (value.is_ok(), truth(value)));
                    self.observed.note((operator, seen.collect::<Vec<_>>(), self.needs_boolean));
                }
                Some(values) => self.application(expr, operator, &operands, &values, result),
                None => self.observed.note((
                    operator,
                    "passes on an error",
                    failed_operand.map(|it| it.min(&2)),
                )),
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
        operator: &str,
        operands: &[&Expr],
        values: &[&Value],
        result: &Evaluated,
    ) {
        let outcome = match result {
            Ok(value) => Ok(class(value, self.entities)),
            Err(error) => Err(discriminant(&**error)),
        };
        let kinds: Vec<_> = values.iter().take(2).map(|value| kind(value)).collect();
        let is_mistyped = matches!(
            result.as_ref().err().map(Box::as_ref),
            Some(EvaluationError::TypeError(_) | EvaluationError::WrongNumArguments(_))
        );
        let compares_kinds = matches!(operator, "==" | "!=") && kinds.first() != kinds.last();
        if is_mistyped || compares_kinds || matches!(operator, "[]" | "{}") {
            // All pairs of kinds would make most of a corpus ill-typed.
            let mixed = values.iter().any(|value| classes::is_mixed_set(value));
            let pair = (kinds.first() == kinds.last(), values.len().min(3), mixed);
            return kinds
                .iter()
                .enumerate()
                .for_each(|one| self.observed.note((operator, one, pair, outcome.is_ok())));
        }
        let classes: Vec<_> = values.iter().map(|value| class(value, self.entities)).collect();
        let verdict = (result.is_ok(), truth(result));
        self.observed.note((operator, self.in_scope, &classes, verdict));
        self.observed.note((operator, outcome));
        let mut details = relations::of(expr, operator, values, self.entities);
        if let ([argument], ExprKind::ExtensionFunctionApp { .. }) = (values, expr.expr_kind()) {
            details.extend(classes::text(argument).map(spelling::of_argument).unwrap_or_default());
        }
        for detail in details {
            self.observed.note((operator, self.in_scope, &kinds, detail, verdict));
        }
        let forms: Vec<_> = operands.iter().map(|operand| spelling::of_operand(operand)).collect();
        forms
            .iter()
            .enumerate()
            .for_each(|form| self.observed.note((operator, form, kinds.first(), verdict)));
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
        _ => (0..values.iter().position(Result::is_err).map_or(values.len(), |failed| failed + 1))
            .collect(),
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
        // A test of an address has no other way to show how the address was read.
        ("isInRange" | "isLoopback" | "isMulticast" | "in", _) => result == Some(true),
        _ => result.is_none(),
    }
}
