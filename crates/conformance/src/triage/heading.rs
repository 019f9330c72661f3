//! Says in one sentence what an engine gets wrong.

use precedent_cedar::formats::refusal::Part;
use precedent_cedar::formats::written::{Test, Text};
use precedent_cedar::syntax::notation::Notation;

use super::category::essence;
use super::example::{Example, State};
use super::response;
use super::root::RootCause;
use crate::failure::{Failure, Harm};
use crate::operation::{Difference, Operation};
use crate::operators;
use crate::protocol::split_words;
use crate::symptom::main_line;

/// A longer expression is named by its operator, and a longer message is cut.
const LONGEST_QUOTE: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    Full,
    /// Expressions and messages are left out, since they may hold values from the user's data.
    WithoutValues,
}

pub(super) fn heading(example: &Example, detail: Detail) -> String {
    let failure = &example.failure;
    let sentence = match (&example.root, failure.refusal(), &failure.answer) {
        (Some(RootCause::Operation(operation)), ..) if failure.harm().is_of_evaluation() => {
            of_operation(operation, detail)
        }
        (_, Some(refusal), _) if failure.harm() == Harm::AcceptsInvalid => {
            // Policies and schemas are not private.
            let is_of_source = matches!(refusal.part, Part::Policies | Part::Schema);
            let detail = if is_of_source { Detail::Full } else { detail };
            let message = quote(&essence(&refusal.message), detail);
            let subject = invalid_input(refusal.part, &failure.test);
            format!("accepts {subject}: {}", message.as_deref().unwrap_or(refusal.kind))
        }
        (.., Err(error)) => match quote(split_words(&error.message).1, detail) {
            Some(words) => format!("{}: {words}", of_error(failure)),
            None => of_error(failure) + &circumstance(example),
        },
        (.., Ok(_)) => response::mistake(&failure.case, &failure.answer).to_owned(),
    };
    let doubt =
        if example.state == State::NotRepeated { " (but not when asked again)" } else { "" };
    match &example.root {
        Some(RootCause::Comment { part, .. }) => {
            format!("The engine misreads a comment in the {}, and so {sentence}", part.name())
        }
        Some(RootCause::Schema(_)) => format!("The engine misreads a schema, and so {sentence}"),
        Some(RootCause::Construct(construct)) => {
            format!("The engine gets {construct} wrong, and so {sentence}")
        }
        Some(RootCause::Combination { .. }) => {
            format!("The engine combines policies wrongly, and so {sentence}")
        }
        _ => format!("The engine {sentence}{doubt}"),
    }
}

fn quote(message: &str, detail: Detail) -> Option<String> {
    match (detail, main_line(message)) {
        (Detail::WithoutValues, _) | (_, "") => None,
        (_, line) if line.len() <= LONGEST_QUOTE => Some(line.to_owned()),
        (_, line) => Some(format!("{}…", &line[..line.floor_char_boundary(LONGEST_QUOTE)])),
    }
}

fn of_operation(operation: &Operation, detail: Detail) -> String {
    let Operation { expression, operator, value, mistake, .. } = operation;
    let is_quotable = detail == Detail::Full
        && expression.len() <= LONGEST_QUOTE
        && !expression.contains(['`', '\n']);
    let subject = match *operator {
        _ if is_quotable => format!("`{expression}`"),
        operators::LEAF => "a literal".to_owned(),
        "." => "an attribute".to_owned(),
        _ => format!("a use of `{operator}`"),
    };
    match (mistake.difference, value.as_deref()) {
        (Difference::DoesNotFail, _) => format!("evaluates {subject}, which must be an error"),
        (Difference::Fails, _) => format!("fails to evaluate {subject}"),
        (_, Some("true")) => format!("evaluates {subject} to false instead of true"),
        (_, Some("false")) => format!("evaluates {subject} to true instead of false"),
        _ => format!("gets the wrong value for {subject}"),
    }
}

fn invalid_input(part: Part, test: &Test) -> &'static str {
    let is_json = |text: &Text| text.notation == Notation::Json;
    match part {
        Part::Policies if is_json(&test.policies) => "invalid JSON policies",
        Part::Policies => "invalid policies",
        Part::Schema if test.schema.iter().any(is_json) => "an invalid JSON schema",
        Part::Schema => "an invalid schema",
        Part::Entities => "invalid entities",
        Part::Request => "an invalid request",
        Part::Validation => "a policy that fails validation",
    }
}

fn of_error(failure: &Failure) -> String {
    let symptom = failure.symptom();
    match symptom.heading.trim_start_matches("the engine ") {
        "refuses the policies" => "refuses valid policies".to_owned(),
        "refuses the schema" => "refuses a valid schema".to_owned(),
        "refuses the entities" => "refuses valid entities".to_owned(),
        "refuses the request" => "refuses a valid request".to_owned(),
        other => other
            .replacen("exited", "exits", 1)
            .replacen("timed", "times", 1)
            .replacen("answered", "answers", 1),
    }
}

/// What the failure seems to depend on, for an engine that gives no message.
fn circumstance(example: &Example) -> String {
    let Some((first, second)) = example.sign.filter(|it| it.is_trusted).map(|it| it.topic) else {
        return String::new();
    };
    let what = match (first, second) {
        ("several policies" | operators::CLAUSES, _) => return String::new(),
        ("literal", _) => "a literal".to_owned(),
        ("policies", "template") => "a template".to_owned(),
        ("policies", "JSON") => "JSON policies".to_owned(),
        ("schema", "JSON") => "a JSON schema".to_owned(),
        ("policies" | "schema", "space") => format!("a comment or white space in the {first}"),
        ("policies" | "schema", _) => format!("the syntax of the {first}"),
        ("entities" | "request", _) => format!("a value in the {first}"),
        ("validation", _) => format!("`{second}`"),
        _ => format!("`{first}`"),
    };
    format!(" (it depends on {what})")
}
