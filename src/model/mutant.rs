//! One small edit to a policy's text.

use std::sync::Arc;

use super::Name;
use crate::input::{Place, Source, Span};

#[derive(Clone)]
pub(crate) struct Mutant {
    /// An index into the suite's policies.
    pub(crate) policy: usize,
    pub(crate) policy_id: Name,
    pub(crate) source: Arc<Source>,
    pub(crate) span: Span,
    pub(crate) replacement: String,
    pub(crate) operator: &'static str,
    pub(crate) shift: Shift,
    pub(crate) reach: Reach,
}

/// What an edit can do to access, or, within a policy, to how often a condition holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shift {
    Widens,
    Either,
    Narrows,
}

/// The tests whose answer an edit can change.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    /// Those on which the policy applied or failed.
    Applied,
    /// Those on which this condition of the policy was evaluated.
    Condition(usize),
}

impl Mutant {
    /// Cutting the last item of a list starts at the separator, which may be on the line before.
    pub(crate) fn place(&self) -> Place {
        let text = self.source.slice(self.span);
        let item = text.trim_start_matches(|it: char| it.is_whitespace() || ",&|".contains(it));
        self.source.place(self.span.end - item.len())
    }
}

impl Shift {
    pub(crate) fn reversed_if(self, reverse: bool) -> Self {
        match self {
            Self::Widens if reverse => Self::Narrows,
            Self::Narrows if reverse => Self::Widens,
            other => other,
        }
    }
}
