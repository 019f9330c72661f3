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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Permit,
    Forbid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Truth {
    True,
    False,
    Error,
    Skipped,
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

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}
