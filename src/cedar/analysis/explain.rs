//! Says which policies bore on a decision, and what stopped those that came close.

use foldhash::HashSet;

use crate::cedar::engine::policies::PolicySet;
use crate::cedar::engine::policy::{Policy, prevailing};
use crate::cedar::engine::project::Project;
use crate::cedar::engine::render;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::scope::{ACTION, Lineages};
use crate::cedar::engine::trace::{self, Steps};
use crate::cedar::official::{EntityType, EvaluationError, Evaluator, SlotEnv};
use crate::cedar::syntax::outline::{Form, Outline, Syntax, token_from};
use crate::input::{Private, Source, Span};
use crate::model::{ConditionNote, Effect, Focus, PolicyNote, ShortNames, Truth};

/// How many policies of each effect are named as having come close.
const CLOSEST: usize = 3;

pub(crate) fn explain(
    policies: &PolicySet,
    request: &Request,
    focus: Focus<'_>,
) -> Vec<PolicyNote> {
    let lineages = request.lineages();
    let misses = |policy: &Policy| {
        policy.scope.iter().zip(&lineages).filter(|(it, lineage)| !it.admits(lineage)).count()
    };
    let is_expected = |policy: &Policy| {
        let Focus::Failure(expect) = focus else { return true };
        [expect.reasons.names(), expect.errors.names()]
            .into_iter()
            .flatten()
            .any(|ids| ids.contains(&policy.id))
    };
    let is_near = |policy: &Policy| {
        let types_fit = policy
            .scope
            .iter()
            .zip(&lineages)
            .all(|(it, lineage)| it.admits_type(lineage[0].entity_type(), None));
        policy.scope[ACTION].admits(&lineages[ACTION]) && types_fit
    };
    let considered: Vec<&Policy> =
        policies.all.iter().filter(|it| is_near(it) || is_expected(it)).collect();
    request.evaluate(&considered, |evaluator| {
        let all: Vec<Steps> = considered
            .iter()
            .map(|policy| trace::steps(policies, policy, &lineages, evaluator))
            .collect();
        let prevailing =
            prevailing(considered.iter().copied().zip(all.iter().map(|steps| steps.result)));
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
                let written = &policies.statements[policy.statement];
                let matters =
                    steps.result != Truth::False || closeness.is_some() || is_expected(policy);
                let notes = Notes {
                    source: &written.source,
                    policy,
                    steps: &steps,
                    evaluator,
                    lineages: &lineages,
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

/// Goes by the schema's types or, without one, by those of the entities and the policies.
pub(crate) fn short_names(project: &Project) -> ShortNames {
    let mut types: HashSet<&EntityType> = HashSet::default();
    let named;
    if let Some(schema) = project.data_schema() {
        types.extend(schema.declared().entity_type_names());
        types.extend(schema.actions.iter().map(|action| action.uid().entity_type()));
    } else {
        named = project.policies.named_entities();
        types.extend(named.iter().map(|uid| uid.entity_type()));
        types.extend(project.store.all.iter().map(|entity| entity.uid().entity_type()));
    }
    ShortNames::new(types.into_iter().map(ToString::to_string).collect())
}

/// The condition on which a policy fails for a request, and why.
pub(crate) fn first_error(
    policies: &PolicySet,
    policy: &Policy,
    request: &Request,
) -> Option<String> {
    let (written, lineages) = (&policies.statements[policy.statement], request.lineages());
    request.evaluate(&[policy], |evaluator| {
        let steps = trace::steps(policies, policy, &lineages, evaluator);
        let notes = Notes {
            source: &written.source,
            policy,
            steps: &steps,
            evaluator,
            lineages: &lineages,
        };
        notes
            .conditions(written.outline()?)
            .into_iter()
            .find_map(|note| Some(format!("on line {}, {}", note.line, note.error?)))
    })
}

struct Notes<'a> {
    source: &'a Source,
    policy: &'a Policy,
    steps: &'a Steps,
    evaluator: &'a Evaluator<'a>,
    lineages: &'a Lineages<'a>,
}

impl Notes<'_> {
    fn conditions(&self, outline: &Outline) -> Vec<ConditionNote> {
        let note = |(index, (span, result)): (usize, (&Span, &Truth))| ConditionNote {
            text: self.source.slice(*span).to_owned(),
            line: self.source.place(span.start).line,
            result: *result,
            stopped_it: self.steps.result != Truth::True && self.steps.decisive.contains(&index),
            error: self.error(outline, index).map(|error| describe(error.as_ref())),
            full_error: self
                .error(outline, index)
                .flatten()
                .map(|error| Private::new(error.to_string())),
            slots: if *result == Truth::Skipped {
                Vec::new()
            } else {
                self.slot_values(outline, index)
            },
            values: Private::new(match trace::operand(outline, index) {
                _ if *result == Truth::Skipped => Vec::new(),
                Some(_) => self.operand_values(outline, index),
                None => self.scope_values(outline, index),
            }),
        };
        outline.conditions.iter().zip(&self.steps.conditions).enumerate().map(note).collect()
    }

    /// A link's value for the slot in a condition of the scope.
    fn slot_values(&self, outline: &Outline, condition: usize) -> Vec<(String, String)> {
        let Some(part) =
            outline.scope.iter().find(|part| part.span == outline.conditions[condition])
        else {
            return Vec::new();
        };
        let slots =
            self.policy.policy.env().iter().map(|(slot, uid)| (slot.to_string(), uid.to_string()));
        slots.filter(|(slot, _)| slot.ends_with(self.source.slice(part.variable))).collect()
    }

    /// The entity that a condition of the scope is about, and what it is in.
    fn scope_values(&self, outline: &Outline, condition: usize) -> Vec<(String, String)> {
        let Some(part) =
            outline.scope.iter().position(|part| part.span == outline.conditions[condition])
        else {
            return Vec::new();
        };
        let mut ancestors: Vec<String> =
            self.lineages[part][1..].iter().map(ToString::to_string).collect();
        ancestors.sort();
        let within = if ancestors.is_empty() {
            String::new()
        } else {
            format!(" (in {})", ancestors.join(", "))
        };
        let variable = self.source.slice(outline.scope[part].variable);
        vec![(variable.to_owned(), format!("{}{within}", self.lineages[part][0]))]
    }

    fn operand_values(&self, outline: &Outline, condition: usize) -> Vec<(String, String)> {
        let mut leaves = outline.clauses.iter().flat_map(|clause| clause.body.conditions());
        let Some(leaf) = leaves.find(|leaf| leaf.span == outline.conditions[condition]) else {
            return Vec::new();
        };
        let operands = if matches!(leaf.form, Form::Attribute(_)) {
            std::slice::from_ref(leaf)
        } else {
            &leaf.parts
        };
        let value = |operand: &Syntax| {
            let text = self
                .source
                .slice(token_from(&self.source.text, operand.span.start).to(operand.span));
            let value = self.evaluator.interpret(&text.parse().ok()?, &SlotEnv::new()).ok()?;
            Some((text.to_owned(), render::cedar(&value)))
        };
        operands.iter().filter(|operand| !operand.is_constant()).filter_map(value).collect()
    }

    /// For a condition that failed: the engine's error, or none if the result is only not a boolean.
    fn error(&self, outline: &Outline, condition: usize) -> Option<Option<EvaluationError>> {
        if self.steps.conditions[condition] != Truth::Error {
            return None;
        }
        Some(self.evaluator.interpret(trace::operand(outline, condition)?, &SlotEnv::new()).err())
    }
}

/// An error in words that hold no value.
fn describe(error: Option<&EvaluationError>) -> String {
    let Some(error) = error else { return "the result is not a boolean".into() };
    match error {
        EvaluationError::IntegerOverflow(_) => "integer overflow".into(),
        EvaluationError::FailedExtensionFunctionExecution(failure) => {
            format!(
                "`{}` cannot take this value, or its result is out of range",
                failure.extension_name()
            )
        }
        // A tag's key is computed, so it may be a value from the request. Only the text tells it from an attribute.
        EvaluationError::EntityAttrDoesNotExist(_) => {
            match error.to_string().split_once("` does not have the tag `") {
                Some((entity, _)) => format!("{entity}` does not have this tag"),
                None => error.to_string(),
            }
        }
        EvaluationError::EntityDoesNotExist(_)
        | EvaluationError::RecordAttrDoesNotExist(_)
        | EvaluationError::TypeError(_)
        | EvaluationError::WrongNumArguments(_)
        | EvaluationError::FailedExtensionFunctionLookup(_)
        | EvaluationError::RecursionLimit(_) => error.to_string(),
        _ => "it cannot be evaluated".into(),
    }
}
