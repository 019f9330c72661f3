//! Says in one sentence what an engine gets wrong.

use precedent_cedar::formats::refusal::Part;
use precedent_cedar::formats::written::{Step, Test, Text};
use precedent_cedar::syntax::notation::Notation;

use super::category::essence;
use super::example::{Example, State};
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
    let quote = |message: &str| match (detail, main_line(message)) {
        (Detail::WithoutValues, _) | (_, "") => None,
        (_, line) if line.len() <= LONGEST_QUOTE => Some(line.to_owned()),
        (_, line) => Some(format!("{}…", &line[..line.floor_char_boundary(LONGEST_QUOTE)])),
    };
    let sentence = match (&example.operation, failure.refusal(), &failure.answer) {
        (Some(operation), ..) if failure.harm().is_of_evaluation() => {
            of_operation(operation, detail)
        }
        (_, Some(refusal), _) if failure.harm() == Harm::AcceptsInvalid => {
            let message = quote(&essence(&refusal.message));
            let subject = invalid_input(refusal.part, &failure.test);
            format!("accepts {subject}: {}", message.as_deref().unwrap_or(refusal.kind))
        }
        (.., Err(error)) => match quote(split_words(&error.message).1) {
            Some(words) => format!("{}: {words}", of_error(failure)),
            None => of_error(failure) + &circumstance(example),
        },
        (.., Ok(_)) => of_response(failure).to_owned() + &circumstance(example),
    };
    let doubt =
        if example.state == State::NotRepeated { " (but not when asked again)" } else { "" };
    format!("The engine {sentence}{doubt}")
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

fn of_response(failure: &Failure) -> &'static str {
    let (expected, decision) = (&failure.case.expect, failure.answer.as_ref().ok());
    let errors = decision.map_or(0, |it| it.errors.count());
    match failure.harm() {
        Harm::WrongAllow => "allows a request that must be denied",
        Harm::WrongDeny => "denies a request that must be allowed",
        Harm::AcceptsInvalid => "accepts what the test expects it to refuse",
        _ if !matches!(failure.step, Step::Request(_)) => "finds a valid policy invalid",
        _ if errors > expected.errors.count() => "reports an error in a policy that has none",
        _ if errors < expected.errors.count() => "misses an error in a policy",
        _ => "names the wrong policies in its response",
    }
}

/// What the failure seems to depend on, for a heading that would otherwise be like others.
fn circumstance(example: &Example) -> String {
    let Some((first, second)) = example.sign.map(|sign| sign.topic) else { return String::new() };
    let what = match (first, second) {
        ("several policies", _) => "several policies".to_owned(),
        (operators::CLAUSES, _) => "a policy's scope and clauses".to_owned(),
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
