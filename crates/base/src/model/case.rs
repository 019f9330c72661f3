//! A test, the answer that it got, and whether the two agree.

use std::sync::Arc;

use super::search::Proof;
use super::{Name, RequestNames, Witness};
use crate::input::{Diagnostic, Place, Private};

/// One test, as reports name it, and what it expects.
#[derive(Clone, Debug)]
pub struct Case {
    pub id: String,
    pub description: Option<String>,
    /// Where the test starts in its file.
    pub offset: usize,
    pub request: Option<RequestNames>,
    pub cell: Option<Cell>,
    pub expect: Expectation,
}

/// Marks a test as one cell of a matrix.
#[derive(Clone, Debug)]
pub struct Cell {
    pub matrix: Arc<str>,
    pub setup: Arc<MatrixSetup>,
}

/// What all cells of a matrix assume.
#[derive(Debug)]
pub struct MatrixSetup {
    /// How it departs from the fixture's entities, in clauses that hold no value.
    pub changes: Vec<String>,
    /// Each key of the context, where it is set, and its value as written.
    pub context: Vec<(String, Place, Private<String>)>,
}

/// The answer to a request, or to the question whether policies validate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Outcome {
    Allow,
    Deny,
    Indeterminate,
    /// The policies validate.
    Valid,
    /// The schema rejects the policies or the request.
    Invalid,
}

/// What a test requires of its answer.
#[derive(Clone, Debug)]
pub struct Expectation {
    pub outcome: Outcome,
    pub reasons: Reasons,
    pub errors: Errors,
    /// The part of the request that the schema must reject, such as `context.mfa`.
    pub rejected_at: Option<String>,
}

/// Determining policies in Cedar, failure codes in RuleGate. Sorted and without repeats.
#[derive(Clone, Debug)]
pub enum Reasons {
    Unchecked,
    Exactly(Vec<Name>),
    Including(Vec<Name>),
}

/// The policies that fail to evaluate. Names are sorted and without repeats.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Errors {
    Named(Vec<Name>),
    Counted(usize),
}

/// A decision, or why there could be none.
pub type Answer = Result<Decision, Diagnostic>;

/// An outcome, and the grounds for it.
#[derive(Debug)]
pub struct Decision {
    pub outcome: Outcome,
    pub reasons: Vec<Name>,
    pub errors: Errors,
    /// Set where the host goes beyond Cedar's own rule.
    pub host_rule: Option<HostRule>,
    /// The one policy that a RuleGate request is routed to.
    pub policy: Option<Name>,
    /// The validation errors. For a request, each `path` names the invalid part.
    pub validation_errors: Vec<Diagnostic>,
    /// These do not fail the test.
    pub warnings: Vec<Diagnostic>,
    pub counterexample: Option<Box<Witness>>,
    /// For a claim about all requests that holds.
    pub proof: Option<Arc<dyn Proof>>,
}

/// A part of a host's rule that Cedar does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostRule {
    ErrorDenies,
    AdmittedByDefault,
    NotEnforced,
    /// The outcome is `deny`, but RBAC may still allow the request.
    LeftToRbac,
}

/// The way in which an answer fails its test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    NoAnswer,
    Outcome,
    Reasons,
    Errors,
    RejectedPart,
}

impl Expectation {
    pub fn of(outcome: Outcome) -> Self {
        Self { outcome, reasons: Reasons::Unchecked, errors: Errors::NONE, rejected_at: None }
    }

    /// The first way in which an answer differs from the expectation. This alone decides whether a
    /// test passes.
    pub fn mismatch(&self, answer: &Answer) -> Option<Mismatch> {
        let Ok(decision) = answer else { return Some(Mismatch::NoAnswer) };
        let reasons_hold = match &self.reasons {
            Reasons::Unchecked => true,
            Reasons::Exactly(names) => *names == decision.reasons,
            Reasons::Including(names) => names.iter().all(|name| decision.reasons.contains(name)),
        };
        let errors_hold = match (&self.errors, &decision.errors) {
            (Errors::Named(expected), Errors::Named(actual)) => expected == actual,
            (expected, actual) => expected.count() == actual.count(),
        };
        let part_holds = self.rejected_at.as_ref().is_none_or(|part| {
            let mut paths = decision
                .validation_errors
                .iter()
                .filter_map(|validation_error| validation_error.path.as_ref());
            paths.any(|path| {
                path.strip_prefix(part).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            })
        });
        if self.outcome != decision.outcome {
            Some(Mismatch::Outcome)
        } else if !reasons_hold {
            Some(Mismatch::Reasons)
        } else if !errors_hold {
            Some(Mismatch::Errors)
        } else if !part_holds {
            Some(Mismatch::RejectedPart)
        } else {
            None
        }
    }
}

impl Decision {
    pub fn of(outcome: Outcome) -> Self {
        Self {
            outcome,
            reasons: Vec::new(),
            errors: Errors::NONE,
            host_rule: None,
            policy: None,
            validation_errors: Vec::new(),
            warnings: Vec::new(),
            counterexample: None,
            proof: None,
        }
    }

    pub fn invalid(validation_errors: Vec<Diagnostic>) -> Self {
        Self { validation_errors, ..Self::of(Outcome::Invalid) }
    }
}

impl Reasons {
    /// Names in the form in which reasons and errors are compared: each once, in UTF-16 order.
    pub fn set<T: Into<Name>>(names: impl IntoIterator<Item = T>) -> Vec<Name> {
        let mut names: Vec<Name> = names.into_iter().map(Into::into).collect();
        names.sort_by(|a, b| a.encode_utf16().cmp(b.encode_utf16()));
        names.dedup();
        names
    }

    pub fn names(&self) -> Option<&[Name]> {
        match self {
            Self::Unchecked => None,
            Self::Exactly(names) | Self::Including(names) => Some(names),
        }
    }
}

impl Errors {
    pub const NONE: Self = Self::Named(Vec::new());

    pub fn count(&self) -> usize {
        match self {
            Self::Named(names) => names.len(),
            Self::Counted(count) => *count,
        }
    }

    pub fn names(&self) -> Option<&[Name]> {
        match self {
            Self::Named(names) => Some(names),
            Self::Counted(_) => None,
        }
    }
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
            Self::Indeterminate => "indeterminate",
            Self::Valid => "valid",
            Self::Invalid => "invalid",
        }
    }

    pub fn among(choices: &[Self], name: &str) -> Option<Self> {
        choices.iter().copied().find(|outcome| outcome.name() == name)
    }

    pub fn allow_if(holds: bool) -> Self {
        if holds { Self::Allow } else { Self::Deny }
    }
}
