//! Evaluates a policy one condition at a time, in the engine's order.

use precedent_base::model::{PolicyTrace, Truth};

use super::expression;
use super::host::Results;
use super::policies::PolicySet;
use super::policy::Policy;
use super::request::Request;
use super::scope::{ACTION, Lineages};
use crate::official::{Evaluator, Expr};
use crate::syntax::outline::{Clause, Form, Outline, Syntax};

/// What became of each condition of one policy.
#[derive(Debug)]
pub struct Steps {
    pub result: Truth,
    pub conditions: Vec<Truth>,
    /// The conditions whose results settled the policy's.
    pub decisive: Vec<usize>,
}

pub fn trace(policies: &PolicySet, request: &Request) -> Vec<PolicyTrace> {
    let lineages = request.lineages();
    let candidates = policies.tracing_index().candidates(&lineages);
    let candidates: Vec<&Policy> =
        candidates.into_iter().map(|index| &policies.all[index]).collect();
    let all: Vec<Steps> = request.evaluate(&candidates, |evaluator| {
        candidates.iter().map(|policy| steps(policies, policy, &lineages, evaluator)).collect()
    });
    let results =
        Results::of(candidates.iter().zip(&all).map(|(it, steps)| (it.effect, steps.result)));
    let determining = policies.host.determining(&request.scope[ACTION], results);
    let traces = candidates.iter().zip(all).map(|(policy, steps)| PolicyTrace {
        policy: policy.statement,
        determined: steps.result == Truth::True && policy.effect == determining,
        result: steps.result,
        conditions: steps.conditions,
    });
    traces.collect()
}

pub fn steps(
    policies: &PolicySet,
    policy: &Policy,
    lineages: &Lineages<'_>,
    evaluator: &Evaluator<'_>,
) -> Steps {
    let Some(outline) = policies.statements[policy.statement].outline() else {
        return Steps {
            result: policy.evaluate(evaluator),
            conditions: Vec::new(),
            decisive: Vec::new(),
        };
    };
    let mut walk = Walk::new(outline, evaluator);
    let constraints =
        policy.scope.iter().zip(lineages).filter(|(constraint, _)| !constraint.is_open());
    let mut result = Truth::True;
    for (index, (constraint, lineage)) in constraints.enumerate() {
        if result == Truth::True {
            walk.steps.decisive.clear();
            result = walk.record(index, constraint.admits(lineage).into());
        }
    }
    for clause in &outline.clauses {
        if result == Truth::True {
            walk.steps.decisive.clear();
            result = walk.clause(clause);
        }
    }
    Steps { result, ..walk.steps }
}

/// Whether each clause holds, even one that evaluation would not reach.
pub(crate) fn clause_results(outline: &Outline, evaluator: &Evaluator<'_>) -> Vec<Truth> {
    let mut walk = Walk::new(outline, evaluator);
    outline.clauses.iter().map(|clause| walk.clause(clause)).collect()
}

/// The expression of a condition that is not part of the scope.
pub fn operand(outline: &Outline, condition: usize) -> Option<&Expr> {
    let in_scope = outline.conditions.len() - outline.operands.len();
    outline.operands.get(condition.checked_sub(in_scope)?)
}

/// Evaluates the clauses of one policy, and records each condition that it reaches.
struct Walk<'a> {
    outline: &'a Outline,
    evaluator: &'a Evaluator<'a>,
    steps: Steps,
}

impl<'a> Walk<'a> {
    fn new(outline: &'a Outline, evaluator: &'a Evaluator<'a>) -> Self {
        let conditions = vec![Truth::Skipped; outline.conditions.len()];
        let steps = Steps { result: Truth::True, conditions, decisive: Vec::new() };
        Self { outline, evaluator, steps }
    }

    fn clause(&mut self, clause: &Clause) -> Truth {
        let body = self.evaluate(&clause.body);
        if clause.unless { body.negated() } else { body }
    }

    fn record(&mut self, condition: usize, result: Truth) -> Truth {
        self.steps.conditions[condition] = result;
        self.steps.decisive.push(condition);
        result
    }

    fn evaluate(&mut self, syntax: &Syntax) -> Truth {
        match (syntax.form, &syntax.parts[..]) {
            (Form::Brackets, [inner]) => self.evaluate(inner),
            (Form::Not, [inner]) => self.evaluate(inner).negated(),
            (Form::If, [test, then, otherwise]) => match self.evaluate(test) {
                Truth::True => self.evaluate(then),
                Truth::False => self.evaluate(otherwise),
                failed => failed,
            },
            (Form::And | Form::Or, operands) => {
                let goes_on = Truth::from(syntax.form == Form::And);
                let first = self.steps.decisive.len();
                for operand in operands {
                    let own = self.steps.decisive.len();
                    let result = self.evaluate(operand);
                    if result != goes_on {
                        self.steps.decisive.drain(first..own);
                        return result;
                    }
                }
                goes_on
            }
            _ => {
                let condition = self.outline.condition_from(syntax.span.start);
                let result = operand(self.outline, condition)
                    .map_or(Truth::Error, |it| expression::truth(self.evaluator, it));
                self.record(condition, result)
            }
        }
    }
}
