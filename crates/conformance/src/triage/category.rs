//! Sorts Cedar's errors by the check that an engine lacks if it overlooks them.

use precedent_cedar::formats::refusal::{Part, Refusal};
use precedent_cedar::formats::written::Test;

use crate::behaviours;
use crate::grammar::is_word;
use crate::symptom::gist;

/// The errors of reading a value. Entities and contexts have one reader.
#[rustfmt::skip]
const OF_VALUES: [&str; 7] = [
    "Serde", "ParseEscape", "ExpectedLiteralEntityRef", "IncorrectNumOfArguments",
    "FailedExtensionFunctionLookup", "ExprTag", "Null",
];
/// The ways in which Cedar's JSON readers start a message about the same fault.
const SYNONYMS: [&[&str]; 3] = [
    &["unknown field", "unexpected field"],
    &["duplicate field", "the key", "invalid entry"],
    &[
        "invalid id",
        "invalid namespace",
        "invalid entity type",
        "invalid extension type",
        "The name",
    ],
];

/// Errors that one missing check would let through.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Category {
    input: &'static str,
    fault: String,
}

impl Category {
    /// `is_in_link` says that the validator's error is in a link, and not in a policy's own text.
    pub(super) fn of(refusal: &Refusal, test: &Test, is_in_link: bool) -> Self {
        let input = match refusal.part {
            Part::Entities | Part::Request if OF_VALUES.contains(&refusal.kind) => "values",
            // An engine that validates links at all does so with the code for policies.
            Part::Validation if is_in_link => return Self { input: "links", fault: String::new() },
            part => part.name(),
        };
        // Cedar's error kind identifies the fault, except in syntax and in the shape of JSON.
        let fault = if refusal.is_of_syntax() {
            of_syntax(behaviours::around(test, refusal))
        } else if refusal.kind == "Serde" || refusal.kind.starts_with("Json") {
            of_json(&essence(&refusal.message))
        } else {
            refusal.kind.to_owned()
        };
        Self { input, fault }
    }
}

/// From the classes of the unexpected token and of the one before it.
fn of_syntax(tokens: [&str; 2]) -> String {
    // These have no place in Cedar, whatever is around them.
    match tokens.into_iter().find(|token| ["/", "%", "stray"].contains(token)) {
        Some(foreign) => foreign.to_owned(),
        None => tokens.map(|token| if is_word(token) { "word" } else { token }).join(" "),
    }
}

fn of_json(message: &str) -> String {
    match SYNONYMS.iter().find(|starts| starts.iter().any(|start| message.starts_with(start))) {
        Some(starts) => starts[0].to_owned(),
        None => gist(message.split(['`', ',']).next().unwrap_or(message)),
    }
}

/// A message of Cedar's on one line, without the stages that failed, the policy's id and the place.
pub(super) fn essence(message: &str) -> String {
    let mut rest = message.rsplit_once(" at line ").map_or(message, |(before, _)| before);
    while let Some((stage, after)) = rest.split_once(": ")
        && stage.starts_with("error ")
    {
        rest = after;
    }
    if let Some((_, after)) = rest.strip_prefix("for policy `").and_then(|it| it.split_once('`')) {
        rest = after.trim_start_matches([',', ':']);
    }
    rest.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}
