//! A policy as a list of conditions with places, and their results on one request.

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

/// The results that a condition can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Possible {
    pub can_be_true: bool,
    pub can_be_false: bool,
    /// Coverage has no goal for errors, and leaves this false.
    pub can_fail: bool,
}

/// The results of one policy, and of each of its conditions, on one request.
#[derive(Debug)]
pub struct PolicyTrace {
    /// An index into the suite's policies.
    pub policy: usize,
    pub result: Truth,
    pub determined: bool,
    pub conditions: Vec<Truth>,
}

/// The results of `lint` for one project.
#[derive(Debug, Default)]
pub struct Lint {
    /// These fail the run.
    pub findings: Vec<Diagnostic>,
    /// These fail it only with `--strict`.
    pub advice: Vec<Diagnostic>,
    /// Findings that a comment waives, each with the reason given.
    pub waived: Vec<(Diagnostic, String)>,
    /// The assumptions of the proofs that were used to report or to rule out findings.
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
    /// For a condition that is never reached.
    pub const NEITHER: Self = Self { can_be_true: false, can_be_false: false, can_fail: false };
    pub const TRUE: Self = Self { can_be_true: true, ..Self::NEITHER };
    pub const FALSE: Self = Self { can_be_false: true, ..Self::NEITHER };
    pub const ERROR: Self = Self { can_fail: true, ..Self::NEITHER };
    pub const BOTH: Self = Self { can_be_true: true, ..Self::FALSE };

    pub fn only(result: bool) -> Self {
        if result { Self::TRUE } else { Self::FALSE }
    }

    pub fn false_unless(can_be_true: bool) -> Self {
        Self { can_be_true, ..Self::FALSE }
    }

    pub fn is_certain(self) -> bool {
        [Self::TRUE, Self::FALSE, Self::ERROR].contains(&self)
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            can_be_true: self.can_be_true || other.can_be_true,
            can_be_false: self.can_be_false || other.can_be_false,
            can_fail: self.can_fail || other.can_fail,
        }
    }

    pub fn negated(self) -> Self {
        Self { can_be_true: self.can_be_false, can_be_false: self.can_be_true, ..self }
    }

    /// `if self then … else …`. A branch that cannot be reached is not evaluated.
    pub fn choose(self, then: impl FnOnce() -> Self, otherwise: impl FnOnce() -> Self) -> Self {
        let mut result = Self { can_fail: self.can_fail, ..Self::NEITHER };
        if self.can_be_true {
            result = result.union(then());
        }
        if self.can_be_false {
            result = result.union(otherwise());
        }
        result
    }

    pub fn and(self, right: impl FnOnce() -> Self) -> Self {
        self.choose(right, || Self::FALSE)
    }

    pub fn or(self, right: impl FnOnce() -> Self) -> Self {
        self.choose(|| Self::TRUE, right)
    }
}

impl From<Truth> for Possible {
    fn from(truth: Truth) -> Self {
        if truth == Truth::Error { Self::ERROR } else { Self::only(truth == Truth::True) }
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}
