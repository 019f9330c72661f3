//! Says which policies bore on a decision, and what stopped those that came close.

use super::official::{EvaluationError, Evaluator, Expr, SlotEnv};
use super::policies::{self, Instance, Policies};
use super::query::{ACTION, Lineages, Query};
use super::syntax::{Outline, token_from};
use super::trace::{self, Steps};
use crate::input::Source;
use crate::model::{ConditionNote, Detail, Effect, Expectation, PolicyNote, Truth};

/// How many policies of each effect are named as having come close.
const CLOSEST: usize = 3;

pub(super) fn explain(
    policies: &Policies,
    query: &Query,
    expect: &Expectation,
    detail: Detail,
) -> Vec<PolicyNote> {
    let lineages = query.lineages();
    let misses = |policy: &Instance| {
        policy.scope.iter().zip(&lineages).filter(|(it, lineage)| !it.admits(lineage)).count()
    };
    let is_expected = |policy: &Instance| {
        [expect.reasons.names(), expect.errors.names()]
            .into_iter()
            .flatten()
            .any(|ids| ids.contains(&policy.id))
    };
    let is_near = |policy: &Instance| {
        let types_fit = policy
            .scope
            .iter()
            .zip(&lineages)
            .all(|(it, lineage)| it.admits_type(lineage[0].entity_type(), None));
        policy.scope[ACTION].admits(&lineages[ACTION]) && types_fit
    };
    let considered: Vec<&Instance> = policies
        .instances
        .iter()
        .filter(|it| detail.every_policy || is_near(it) || is_expected(it))
        .collect();
    query.evaluate(&considered, |evaluator| {
        let all: Vec<Steps> = considered
            .iter()
            .map(|policy| trace::steps(policies, policy, &lineages, evaluator))
            .collect();
        let prevailing = policies::prevailing(
            considered.iter().copied().zip(all.iter().map(|steps| steps.result)),
        );
        let mut closeness = vec![None; all.len()];
        for effect in [Effect::Permit, Effect::Forbid] {
            let stopped = |index: &usize| {
                considered[*index].effect == effect
                    && all[*index].result == Truth::False
                    && is_near(considered[*index])
            };
            let mut ranked: Vec<usize> = (0..all.len()).filter(stopped).collect();
            let unreached = |index: usize| {
                all[index].conditions.iter().filter(|result| **result == Truth::Skipped).count()
            };
            ranked.sort_by_cached_key(|index| (misses(considered[*index]), unreached(*index)));
            ranked
                .into_iter()
                .take(CLOSEST)
                .enumerate()
                .for_each(|(rank, index)| closeness[index] = Some(rank));
        }
        let notes =
            considered.iter().zip(all).zip(closeness).filter_map(|((policy, steps), closeness)| {
                let written = &policies.written[policy.written];
                let matters = detail.every_policy
                    || steps.result != Truth::False
                    || closeness.is_some()
                    || is_expected(policy);
                let notes = Notes {
                    source: &written.source,
                    policy,
                    steps: &steps,
                    evaluator,
                    lineages: &lineages,
                    detail,
                };
                matters.then(|| PolicyNote {
                    id: policy.id.clone(),
                    effect: policy.effect,
                    place: written.source.place(written.span.start),
                    result: steps.result,
                    determined: steps.result == Truth::True && Some(policy.effect) == prevailing,
                    closeness,
                    conditions: written
                        .outline()
                        .map_or_else(Vec::new, |outline| notes.conditions(outline)),
                })
            });
        notes.collect()
    })
}

/// The condition on which a policy fails for a request, and why.
pub(super) fn first_error(policies: &Policies, policy: &Instance, query: &Query) -> Option<String> {
    let (written, lineages) = (&policies.written[policy.written], query.lineages());
    query.evaluate(&[policy], |evaluator| {
        let steps = trace::steps(policies, policy, &lineages, evaluator);
        let detail = Detail { every_policy: false, values: false };
        let notes = Notes {
            source: &written.source,
            policy,
            steps: &steps,
            evaluator,
            lineages: &lineages,
            detail,
        };
        notes
            .conditions(written.outline()?)
            .into_iter()
            .find_map(|note| Some(format!("on line {}, {}", note.line, note.error?)))
    })
}

struct Notes<'a> {
    source: &'a Source,
    policy: &'a Instance,
    steps: &'a Steps,
    evaluator: &'a Evaluator<'a>,
    lineages: &'a Lineages<'a>,
    detail: Detail,
}

impl Notes<'_> {
    fn conditions(&self, outline: &Outline) -> Vec<ConditionNote> {
        let note =
            |(index, (span, result)): (usize, (&crate::input::Span, &Truth))| ConditionNote {
                text: self.source.slice(*span).to_owned(),
                line: self.source.place(span.start).line,
                result: *result,
                stopped_it: self.steps.result != Truth::True
                    && self.steps.decisive.contains(&index),
                error: trace::operand(outline, index)
                    .filter(|_| *result == Truth::Error)
                    .map(|expr| self.error(expr)),
                values: match trace::operand(outline, index) {
                    _ if *result == Truth::Skipped => Vec::new(),
                    Some(_) if self.detail.values => self.operand_values(outline, index),
                    Some(_) => Vec::new(),
                    None => self.scope_values(outline, index),
                },
            };
        outline.conditions.iter().zip(&self.steps.conditions).enumerate().map(note).collect()
    }

    /// A link's value for a slot, which is policy text. On request, also what the entity is in.
    fn scope_values(&self, outline: &Outline, condition: usize) -> Vec<(String, String)> {
        let Some(part) =
            outline.scope.iter().position(|part| part.span == outline.conditions[condition])
        else {
            return Vec::new();
        };
        let variable = self.source.slice(outline.scope[part].variable);
        let slots =
            self.policy.policy.env().iter().map(|(slot, uid)| (slot.to_string(), uid.to_string()));
        let mut values: Vec<_> = slots.filter(|(slot, _)| slot.ends_with(variable)).collect();
        if let (true, [uid, ancestors @ ..]) = (self.detail.values, &self.lineages[part][..]) {
            let mut ancestors: Vec<String> = ancestors.iter().map(ToString::to_string).collect();
            ancestors.sort();
            let within = if ancestors.is_empty() {
                String::new()
            } else {
                format!(" (in {})", ancestors.join(", "))
            };
            values.push((variable.to_owned(), format!("{uid}{within}")));
        }
        values
    }

    fn operand_values(&self, outline: &Outline, condition: usize) -> Vec<(String, String)> {
        let mut leaves = outline.clauses.iter().flat_map(|clause| clause.body.conditions());
        let Some(leaf) = leaves.find(|leaf| leaf.span == outline.conditions[condition]) else {
            return Vec::new();
        };
        let operands = if matches!(leaf.form, super::syntax::Form::Attribute(_)) {
            std::slice::from_ref(leaf)
        } else {
            &leaf.parts
        };
        let value = |operand: &super::syntax::Syntax| {
            let text = self
                .source
                .slice(token_from(&self.source.text, operand.span.start).to(operand.span));
            let value = self.evaluator.interpret(&text.parse().ok()?, &SlotEnv::new()).ok()?;
            Some((text.to_owned(), super::render::cedar(&value)))
        };
        operands.iter().filter(|operand| !operand.is_constant()).filter_map(value).collect()
    }

    fn error(&self, expr: &Expr) -> String {
        let Err(error) = self.evaluator.interpret(expr, &SlotEnv::new()) else {
            return "the result is not a boolean".into();
        };
        let message = error.to_string();
        match error {
            _ if self.detail.values => message,
            EvaluationError::IntegerOverflow(_) => "integer overflow".into(),
            EvaluationError::FailedExtensionFunctionExecution(failure) => {
                format!(
                    "`{}` cannot take this value, or its result is out of range",
                    failure.extension_name()
                )
            }
            // A tag's key is computed, so it may be a value from the request.
            EvaluationError::EntityAttrDoesNotExist(_) => {
                match message.split_once("` does not have the tag `") {
                    Some((entity, _)) => format!("{entity}` does not have this tag"),
                    None => message,
                }
            }
            EvaluationError::EntityDoesNotExist(_)
            | EvaluationError::RecordAttrDoesNotExist(_)
            | EvaluationError::TypeError(_)
            | EvaluationError::WrongNumArguments(_)
            | EvaluationError::FailedExtensionFunctionLookup(_)
            | EvaluationError::RecursionLimit(_) => message,
            _ => "it cannot be evaluated".into(),
        }
    }
}
