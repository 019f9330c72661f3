//! One small edit to a policy's text.

use std::sync::Arc;

use super::Name;
use crate::input::{Place, Source, Span};

/// A policy with one piece of its text replaced.
#[derive(Clone, Debug)]
pub struct Mutant {
    /// An index into the suite's policies.
    pub policy: usize,
    pub policy_id: Name,
    pub source: Arc<Source>,
    pub span: Span,
    pub replacement: String,
    /// The condition that the edit stays within, if it does.
    pub condition: Option<Span>,
    pub operator: Operator,
    pub shift: Shift,
    pub reach: Reach,
}

/// What an edit can do to access, or, within a policy, to how often a condition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shift {
    Widens,
    Either,
    Narrows,
}

/// The tests whose answer an edit can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    All,
    /// Those on which the policy applied or failed.
    Applied,
    /// Those on which this condition of the policy was evaluated.
    Condition(usize),
}

impl Mutant {
    pub fn place(&self) -> Place {
        self.source.place(self.shown_offset())
    }

    /// The offset that reports show. Deleting the last item of a list starts at the separator,
    /// which may be on the line before.
    pub fn shown_offset(&self) -> usize {
        let text = self.source.slice(self.span);
        let item = text.trim_start_matches(|it: char| it.is_whitespace() || ",&|".contains(it));
        self.span.end - item.len()
    }

    pub fn can_widen(&self) -> bool {
        self.shift != Shift::Narrows
    }
}

impl Shift {
    pub fn reversed(self) -> Self {
        match self {
            Self::Widens => Self::Narrows,
            Self::Either => Self::Either,
            Self::Narrows => Self::Widens,
        }
    }

    pub fn reversed_if(self, reverse: bool) -> Self {
        if reverse { self.reversed() } else { self }
    }

    /// The effect on an enclosing expression, where `widening` is the effect that widening this
    /// part has on it.
    pub fn through(self, widening: Self) -> Self {
        match widening {
            Self::Widens => self,
            Self::Either => Self::Either,
            Self::Narrows => self.reversed(),
        }
    }
}

/// A kind of mistake. `docs/coverage-and-mutation.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    DeletePolicy,
    DeleteLink,
    FlipEffect,
    DropScope,
    WidenScope,
    DropAction,
    SwapEqualsIn,
    ChangeEntity,
    DropClause,
    SwapWhenUnless,
    DropNot,
    DropOperand,
    SwapAndOr,
    Negate,
    ForceTrue,
    ForceFalse,
    FailOpen,
    SwapPlusMinus,
    NudgeLiteral,
    DropMember,
    ChangeLiteral,
    MoveBoundary,
    ReverseComparison,
    SwapContains,
    ChangePattern,
    SwapAllAny,
    DropRequirement,
    ChangeName,
    DropDay,
    AddDay,
    MoveEdge,
    ChangeZone,
    DropEdge,
    NudgeAge,
    SwapTimestamp,
    SwapStringComparison,
    SwapOperator,
}

impl Operator {
    pub fn name(self) -> &'static str {
        match self {
            Self::DeletePolicy => "delete-policy",
            Self::DeleteLink => "delete-link",
            Self::FlipEffect => "flip-effect",
            Self::DropScope => "drop-scope",
            Self::WidenScope => "widen-scope",
            Self::DropAction => "drop-action",
            Self::SwapEqualsIn => "swap-equals-in",
            Self::ChangeEntity => "change-entity",
            Self::DropClause => "drop-clause",
            Self::SwapWhenUnless => "swap-when-unless",
            Self::DropNot => "drop-not",
            Self::DropOperand => "drop-operand",
            Self::SwapAndOr => "swap-and-or",
            Self::Negate => "negate",
            Self::ForceTrue => "force-true",
            Self::ForceFalse => "force-false",
            Self::FailOpen => "fail-open",
            Self::SwapPlusMinus => "swap-plus-minus",
            Self::NudgeLiteral => "nudge-literal",
            Self::DropMember => "drop-member",
            Self::ChangeLiteral => "change-literal",
            Self::MoveBoundary => "move-boundary",
            Self::ReverseComparison => "reverse-comparison",
            Self::SwapContains => "swap-contains",
            Self::ChangePattern => "change-pattern",
            Self::SwapAllAny => "swap-all-any",
            Self::DropRequirement => "drop-requirement",
            Self::ChangeName => "change-name",
            Self::DropDay => "drop-day",
            Self::AddDay => "add-day",
            Self::MoveEdge => "move-edge",
            Self::ChangeZone => "change-zone",
            Self::DropEdge => "drop-edge",
            Self::NudgeAge => "nudge-age",
            Self::SwapTimestamp => "swap-timestamp",
            Self::SwapStringComparison => "swap-string-comparison",
            Self::SwapOperator => "swap-operator",
        }
    }
}
