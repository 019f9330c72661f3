//! A policy as a list of conditions with places, and what became of them on one request.

use std::sync::Arc;

use super::Name;
use crate::input::comments::Comment;
use crate::input::{Diagnostic, Place, Position, Source, Span};

/// A policy in any language, as far as coverage and mutation need to know it.
#[derive(Clone, Debug)]
pub struct PolicyOutline {
    pub id: Name,
    pub source: Arc<Source>,
    pub span: Span,
    /// In the order written.
    pub conditions: Vec<Span>,
    /// The comments above it, then those inside it.
    pub comments: Vec<Comment>,
    /// The ids of a template's links.
    pub links: Vec<Name>,
}

/// What a Cedar policy does when it applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Permit,
    Forbid,
}

/// The result of a policy or a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    True,
    False,
    Error,
    Skipped,
}

/// The results, other than an error, that a condition can have on some request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Possible {
    pub can_be_true: bool,
    pub can_be_false: bool,
}

/// What became of one policy, and of each of its conditions, on one request.
#[derive(Debug)]
pub struct PolicyTrace {
    /// An index into the suite's policies.
    pub policy: usize,
    pub result: Truth,
    pub determined: bool,
    pub conditions: Vec<Truth>,
}

/// What `lint` objects to in one project.
#[derive(Debug, Default)]
pub struct Lint {
    /// These fail the run.
    pub findings: Vec<Diagnostic>,
    /// These fail it only with `--strict`.
    pub advice: Vec<Diagnostic>,
    /// Findings that a comment waives, each with the reason given.
    pub waived: Vec<(Diagnostic, String)>,
    /// What the proofs behind the findings, and behind their absence, rest on.
    pub assumptions: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

impl PolicyOutline {
    pub fn position(&self) -> Position {
        self.source.position(self.span.start)
    }

    pub fn place(&self) -> Place {
        self.source.place(self.span.start)
    }
}

impl Effect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Permit => "permit",
            Self::Forbid => "forbid",
        }
    }
}

impl Truth {
    pub fn name(self) -> &'static str {
        match self {
            Self::True => "true",
            Self::False => "false",
            Self::Error => "error",
            Self::Skipped => "skipped",
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::True => Self::False,
            Self::False => Self::True,
            other => other,
        }
    }
}

impl Possible {
    pub const BOTH: Self = Self { can_be_true: true, can_be_false: true };
    /// For a condition that is never reached.
    pub const NEITHER: Self = Self { can_be_true: false, can_be_false: false };

    pub fn only(result: bool) -> Self {
        Self { can_be_true: result, can_be_false: !result }
    }

    pub fn false_unless(can_be_true: bool) -> Self {
        Self { can_be_true, can_be_false: true }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            can_be_true: self.can_be_true || other.can_be_true,
            can_be_false: self.can_be_false || other.can_be_false,
        }
    }

    pub fn negated(self) -> Self {
        Self { can_be_true: self.can_be_false, can_be_false: self.can_be_true }
    }

    /// `next` is looked at only if evaluation can get there.
    pub fn and(self, next: impl FnOnce() -> Self) -> Self {
        if !self.can_be_true {
            return self;
        }
        Self { can_be_true: false, ..self }.union(next())
    }

    pub fn or(self, next: impl FnOnce() -> Self) -> Self {
        self.negated().and(|| next().negated()).negated()
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}
