//! A policy as a list of conditions with places, and what became of them on one request.

use std::sync::Arc;

use super::Name;
use crate::input::{Place, Source, Span};

#[derive(Clone)]
pub(crate) struct Policy {
    pub(crate) id: Name,
    pub(crate) source: Arc<Source>,
    pub(crate) span: Span,
    /// In the order written.
    pub(crate) conditions: Vec<Span>,
    /// How often every request is tried against this policy: once, or once for each link of a
    /// template. Each try that a trace leaves out found the first condition false.
    pub(crate) tries: usize,
    /// What starts a comment in the policy's file.
    pub(crate) comment_mark: &'static str,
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

pub(crate) struct PolicyTrace {
    /// An index into the suite's policies.
    pub(crate) policy: usize,
    pub(crate) result: Truth,
    pub(crate) determined: bool,
    pub(crate) conditions: Vec<Truth>,
}

/// Something that `lint` objects to.
pub(crate) struct Finding {
    pub(crate) code: &'static str,
    pub(crate) severity: Severity,
    pub(crate) path: String,
    pub(crate) message: String,
    pub(crate) policy: Option<Name>,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Severity {
    Warning,
    Error,
}

impl Policy {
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

impl Severity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}
