//! A policy as a list of conditions with places, and what became of them on one request.

use std::sync::Arc;

use super::Name;
use crate::input::comments::Comment;
use crate::input::{Diagnostic, Place, Position, Source, Span};

/// A policy in any language, as far as coverage and mutation need to know it.
#[derive(Clone, Debug)]
pub(crate) struct PolicyOutline {
    pub(crate) id: Name,
    pub(crate) source: Arc<Source>,
    pub(crate) span: Span,
    /// In the order written.
    pub(crate) conditions: Vec<Span>,
    /// Those above it, then those inside it.
    pub(crate) comments: Vec<Comment>,
    /// The ids of a template's links.
    pub(crate) links: Vec<Name>,
}

/// What a Cedar policy does when it applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Permit,
    Forbid,
}

/// The result of a policy or a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Truth {
    True,
    False,
    Error,
    Skipped,
}

/// The results, other than an error, that a condition can have on some request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Possible {
    pub(crate) can_be_true: bool,
    pub(crate) can_be_false: bool,
}

/// What became of one policy, and of each of its conditions, on one request.
#[derive(Debug)]
pub(crate) struct PolicyTrace {
    /// An index into the suite's policies.
    pub(crate) policy: usize,
    pub(crate) result: Truth,
    pub(crate) determined: bool,
    pub(crate) conditions: Vec<Truth>,
}

/// What `lint` objects to in one project.
#[derive(Debug, Default)]
pub(crate) struct Lint {
    /// These fail the run.
    pub(crate) findings: Vec<Diagnostic>,
    /// These fail it only with `--strict`.
    pub(crate) advice: Vec<Diagnostic>,
    /// Findings that a comment waives, each with the reason given.
    pub(crate) waived: Vec<(Diagnostic, String)>,
    /// What the proofs behind the findings, and behind their absence, rest on.
    pub(crate) assumptions: Vec<String>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl PolicyOutline {
    pub(crate) fn position(&self) -> Position {
        self.source.position(self.span.start)
    }

    pub(crate) fn place(&self) -> Place {
        self.source.place(self.span.start)
    }
}

impl Effect {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Permit => "permit",
            Self::Forbid => "forbid",
        }
    }
}

impl Truth {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::True => "true",
            Self::False => "false",
            Self::Error => "error",
            Self::Skipped => "skipped",
        }
    }

    pub(crate) fn negated(self) -> Self {
        match self {
            Self::True => Self::False,
            Self::False => Self::True,
            other => other,
        }
    }
}

impl Possible {
    pub(crate) const BOTH: Self = Self { can_be_true: true, can_be_false: true };
    /// For a condition that is never reached.
    pub(crate) const NEITHER: Self = Self { can_be_true: false, can_be_false: false };

    pub(crate) fn only(result: bool) -> Self {
        Self { can_be_true: result, can_be_false: !result }
    }

    pub(crate) fn false_unless(can_be_true: bool) -> Self {
        Self { can_be_true, can_be_false: true }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            can_be_true: self.can_be_true || other.can_be_true,
            can_be_false: self.can_be_false || other.can_be_false,
        }
    }

    pub(crate) fn negated(self) -> Self {
        Self { can_be_true: self.can_be_false, can_be_false: self.can_be_true }
    }

    /// `next` is looked at only if evaluation can get there.
    pub(crate) fn and(self, next: impl FnOnce() -> Self) -> Self {
        if !self.can_be_true {
            return self;
        }
        Self { can_be_true: false, ..self }.union(next())
    }

    pub(crate) fn or(self, next: impl FnOnce() -> Self) -> Self {
        self.negated().and(|| next().negated()).negated()
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}
