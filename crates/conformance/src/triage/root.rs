//! Traces a shrunk failure to the part of the engine that is at fault.

use precedent_cedar::formats::refusal::Part;
use precedent_cedar::syntax::notation::Notation;
use precedent_cedar::syntax::tokens::tokens;

use super::misreading::Misreading;
use super::response;
use crate::Engine;
use crate::failure::Failure;
use crate::file::File;
use crate::operation::Operation;
use crate::symptom::suspects;

/// Failures with equal roots have one cause, however they show.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Root {
    Operation(Operation),
    /// Shrinking could not cut a comment out of this file.
    Comment {
        part: Part,
        ends_at_carriage_return: bool,
    },
    Schema(Misreading),
    /// A wrong response that needs this construct.
    Construct(String),
    /// A wrong response that needs no construct, so the rule that combines policies is wrong.
    Combination {
        mistake: &'static str,
    },
    /// The same for a single policy.
    Policy,
}

impl Root {
    /// Nothing for most files that are wrongly refused or accepted, and for most crashes.
    pub(super) fn of(failure: &Failure, engine: &Engine) -> Option<Self> {
        let is_of_evaluation = failure.harm().is_of_evaluation();
        let operation = if is_of_evaluation {
            Operation::behind(failure, engine)
        } else {
            Operation::literal_behind(failure, engine)
        };
        operation
            .map(Self::Operation)
            .or_else(|| Self::comment(failure))
            .or_else(|| Misreading::behind(failure, engine).map(Self::Schema))
            .or_else(|| if is_of_evaluation { Self::of_response(failure) } else { None })
    }

    fn comment(failure: &Failure) -> Option<Self> {
        for (file, part) in [(File::Policies, Part::Policies), (File::Schema, Part::Schema)] {
            let Some((text, Notation::Cedar)) = file.text(&failure.test) else { continue };
            let mut end = 0;
            let spans = tokens(text, 0).map(|(span, _)| (span.start, span.end));
            for (start, next_end) in spans.chain([(text.len(), text.len())]) {
                if let Some((_, comment)) = text[end..start].split_once("//") {
                    return Some(Self::Comment {
                        part,
                        ends_at_carriage_return: comment.contains('\r'),
                    });
                }
                end = next_end;
            }
        }
        None
    }

    fn of_response(failure: &Failure) -> Option<Self> {
        let Failure { test, case, answer, verdict, .. } = failure;
        let parsed = verdict.as_ref().ok()?;
        let construct =
            response::constructs(test, parsed, &suspects(case, answer)).into_iter().next();
        Some(match construct {
            Some(construct) => Self::Construct(construct),
            None if parsed.policies.num_of_policies() > 1 => {
                Self::Combination { mistake: response::mistake(case, answer) }
            }
            None => Self::Policy,
        })
    }
}
