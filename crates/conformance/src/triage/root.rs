//! Traces a shrunk failure to the part of the engine that is at fault.

use precedent_cedar::formats::refusal::Part;
use precedent_cedar::syntax::notation::Notation;

use super::misreading::Misreading;
use super::response;
use crate::failure::Failure;
use crate::file::File;
use crate::operation::Operation;
use crate::symptom::suspects;
use crate::{Engine, grammar};

/// A root cause. Failures with equal ones come from one bug, whatever their symptoms.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum RootCause {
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

impl RootCause {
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
            for gap in grammar::gaps(text) {
                if let Some((_, comment)) = text[gap.start..gap.end].split_once("//") {
                    let ends_at_carriage_return = comment.contains('\r');
                    return Some(Self::Comment { part, ends_at_carriage_return });
                }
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
