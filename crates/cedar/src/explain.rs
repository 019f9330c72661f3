//! Says which policies affected a decision, and what stopped those that came close.

mod closeness;
pub mod suspects;

use foldhash::HashSet;
use precedent_base::input::{Private, Source, Span};
use precedent_base::model::{
    Clause, ConditionNote, Focus, HostRule, PolicyNote, ShortNames, Truth,
};

use crate::engine::{
    ACTION, Lineages, Policy, PolicySet, Project, Request, Results, Steps, expression, render,
    trace,
};
use crate::official::{EntityType, EvaluationError, Evaluator, SlotEnv};
use crate::syntax::hints;
use crate::syntax::outline::{Form, Outline, ScopePart, Syntax, token_from};

pub fn explain(policies: &PolicySet, request: &Request, focus: Focus<'_>) -> Vec<PolicyNote> {
    let lineages = request.lineages();
    let is_wanted = |policy: &Policy| {
        let Focus::Failure(expect, suspects) = focus else { return true };
        let lists = [expect.reasons.names(), expect.errors.names()];
        lists.into_iter().flatten().any(|ids| ids.contains(&policy.id))
            || suspects.iter().any(|suspect| *suspect.deciding_id() == policy.id)
    };
    let may_matter = |policy: &&Policy| {
        is_wanted(policy)
            || closeness::is_for_request(policy, &lineages)
            || closeness::is_for_other_action(policy, &lineages)
    };
    let considered: Vec<&Policy> = policies.all.iter().filter(may_matter).collect();
    request.evaluate(&considered, |evaluator| {
        let steps_of = |policy: &&Policy| trace::steps(policies, policy, &lineages, evaluator);
        let all: Vec<Steps> = considered.iter().map(steps_of).collect();
        let results =
            Results::of(considered.iter().zip(&all).map(|(it, steps)| (it.effect, steps.result)));
        let determining = policies.host.determining(&request.scope[ACTION], results);
        let rule = policies.host.rule_used(&request.scope[ACTION], results);
        let ranks = closeness::ranks(&considered, &all, &lineages, evaluator);
        let mut notes = Vec::new();
        for ((policy, steps), closeness) in considered.iter().zip(&all).zip(ranks) {
            if steps.result == Truth::False && closeness.is_none() && !is_wanted(policy) {
                continue;
            }
            let statement = &policies.statements[policy.statement];
            let source = &statement.source;
            let evaluated = Evaluated { source, policy, steps, evaluator, lineages: &lineages };
            notes.push(PolicyNote {
                id: policy.id.clone(),
                effect: policy.effect,
                place: statement.place(),
                result: steps.result,
                determined: steps.result == Truth::True && policy.effect == determining
                    || steps.result == Truth::Error && rule == Some(HostRule::ErrorDenies),
                is_for_request: closeness::is_for_request(policy, &lineages),
                closeness,
                conditions: statement
                    .outline()
                    .map_or_else(Vec::new, |it| evaluated.conditions(it)),
            });
        }
        notes
    })
}

/// Shortens the names of the schema's types or, without a schema, of the types in use.
pub fn short_names(project: &Project) -> ShortNames {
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
pub fn first_error(policies: &PolicySet, policy: &Policy, request: &Request) -> Option<String> {
    let (statement, lineages) = (&policies.statements[policy.statement], request.lineages());
    request.evaluate(&[policy], |evaluator| {
        let steps = trace::steps(policies, policy, &lineages, evaluator);
        let notes = Evaluated {
            source: &statement.source,
            policy,
            steps: &steps,
            evaluator,
            lineages: &lineages,
        };
        notes
            .conditions(statement.outline()?)
            .into_iter()
            .find_map(|note| Some(format!("on line {}, {}", note.line, note.error?)))
    })
}

/// One policy as it was evaluated, from which the notes on its conditions are made.
struct Evaluated<'a> {
    source: &'a Source,
    policy: &'a Policy,
    steps: &'a Steps,
    evaluator: &'a Evaluator<'a>,
    lineages: &'a Lineages<'a>,
}

impl Evaluated<'_> {
    fn conditions(&self, outline: &Outline) -> Vec<ConditionNote> {
        let mut notes = Vec::new();
        for (position, part) in outline.scope.iter().enumerate() {
            if !part.is_constrained() {
                continue;
            }
            let mut note = self.note(outline, notes.len(), Clause::Scope);
            note.topic = self.scope_topic(position, part, note.result);
            if note.result != Truth::Skipped {
                note.slots = self.slot_values(part);
                note.values = Private::new(vec![self.scope_value(position, part)]);
            }
            notes.push(note);
        }
        for clause in &outline.clauses {
            let kind = if clause.unless { Clause::Unless } else { Clause::When };
            for leaf in clause.body.conditions() {
                let mut note = self.note(outline, notes.len(), kind);
                note.topic = self.topic(leaf);
                if note.result != Truth::Skipped {
                    note.values = Private::new(self.operand_values(leaf));
                }
                notes.push(note);
            }
        }
        notes
    }

    /// The note on one condition, without its topic, slots and values.
    fn note(&self, outline: &Outline, index: usize, clause: Clause) -> ConditionNote {
        let (span, result) = (outline.conditions[index], self.steps.conditions[index]);
        let mut note = ConditionNote {
            text: self.source.slice(span).to_owned(),
            topic: String::new(),
            line: self.source.place(span.start).line,
            clause,
            result,
            stopped_it: self.steps.result != Truth::True && self.steps.decisive.contains(&index),
            error: None,
            fix: None,
            full_error: None,
            slots: Vec::new(),
            values: Private::default(),
        };
        if result == Truth::Error
            && let Some(operand) = trace::operand(outline, index)
        {
            if let Err(error) = self.evaluator.interpret(operand, &SlotEnv::new()) {
                note.error = Some(describe(&error));
                note.fix = Some(fix(&error, &note.text));
                note.full_error = Some(Private::new(error.to_string()));
            } else {
                note.error = Some("the result is not a boolean".into());
                note.fix = Some("compare the value with something");
            }
        }
        note
    }

    /// The request's action, or what its principal or resource is or is not.
    fn scope_topic(&self, position: usize, part: &ScopePart, result: Truth) -> String {
        if position == ACTION {
            return last_name(&self.lineages[ACTION][0].to_string()).to_owned();
        }
        let name = match (&part.relation, part.entity_type) {
            (Some((_, target)), _) if target.form != Form::Slot => self.topic(target),
            (None, Some(entity_type)) => last_name(self.source.slice(entity_type)).to_owned(),
            _ => format!("linked {}", self.source.slice(part.variable)),
        };
        if result == Truth::False { format!("not {name}") } else { name }
    }

    /// The outermost attribute, entity or type that an expression names.
    fn topic(&self, syntax: &Syntax) -> String {
        for part in syntax.all() {
            let after_operand = || {
                let end = part.parts.first().map_or(part.span.start, |operand| operand.span.end);
                self.source.slice(Span::new(end, part.span.end))
            };
            match part.form {
                Form::Attribute(name) => return self.source.slice(name).to_owned(),
                Form::Has => return after_operand().to_owned(),
                Form::Is if part.parts.len() == 1 => return last_name(after_operand()).to_owned(),
                Form::Entity => return last_name(self.source.slice(part.span)).to_owned(),
                _ => {}
            }
        }
        String::new()
    }

    /// A link's value for the slot in a condition of the scope.
    fn slot_values(&self, part: &ScopePart) -> Vec<(String, String)> {
        let slots =
            self.policy.policy.env().iter().map(|(slot, uid)| (slot.to_string(), uid.to_string()));
        slots.filter(|(slot, _)| slot.ends_with(self.source.slice(part.variable))).collect()
    }

    /// The entity that a condition of the scope is about, and what it is in.
    fn scope_value(&self, position: usize, part: &ScopePart) -> (String, String) {
        let lineage = &self.lineages[position];
        let mut ancestors: Vec<String> = lineage[1..].iter().map(ToString::to_string).collect();
        ancestors.sort();
        let mut value = lineage[0].to_string();
        if !ancestors.is_empty() {
            value += &format!(" (in {})", ancestors.join(", "));
        }
        (self.source.slice(part.variable).to_owned(), value)
    }

    fn operand_values(&self, leaf: &Syntax) -> Vec<(String, String)> {
        let operands = if matches!(leaf.form, Form::Attribute(_)) {
            std::slice::from_ref(leaf)
        } else {
            &leaf.parts
        };
        let value = |operand: &Syntax| {
            let text = self
                .source
                .slice(token_from(&self.source.text, operand.span.start).to(operand.span));
            let value = expression::value(self.evaluator, &text.parse().ok()?)?;
            Some((text.to_owned(), render::cedar(&value)))
        };
        operands.iter().filter(|operand| !operand.is_constant()).filter_map(value).collect()
    }
}

/// Advice on an error in a condition. `has` helps only with a missing attribute.
fn fix(error: &EvaluationError, condition: &str) -> &'static str {
    match error {
        EvaluationError::EntityAttrDoesNotExist(_) | EvaluationError::RecordAttrDoesNotExist(_) => {
            "give the request what the failing policy reads, or guard it with `has`"
        }
        EvaluationError::EntityDoesNotExist(_) => "add the entity that the failing policy reads",
        EvaluationError::TypeError(_) => {
            let message = error.to_string();
            if message.contains("expected set, got string") && condition.contains(".contains") {
                hints::CONTAINS_IS_FOR_SETS
            } else if message.contains("entity") && condition.contains(" in ") {
                hints::IN_IS_FOR_ENTITIES
            } else {
                "the value does not have the type that the policy expects; correct the value or the policy"
            }
        }
        EvaluationError::IntegerOverflow(_) => "check the operands' range before the arithmetic",
        _ => "correct the value, or the condition that fails on it",
    }
}

/// The id of an entity, or the name of a type without its namespace.
fn last_name(text: &str) -> &str {
    match text.split_once("::\"") {
        Some((_, id)) => id,
        None => text.rsplit([':', ' ']).next().unwrap_or(text),
    }
}

/// Describes an error without quoting a value from the request.
fn describe(error: &EvaluationError) -> String {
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
