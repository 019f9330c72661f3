//! Why a request was decided as it was.

use super::case::Expectation;
use super::{Effect, Name, Outcome, Truth};
use crate::input::{Place, Private};

/// Which policies an explanation covers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Focus<'a> {
    EveryPolicy,
    /// Those that bear on the decision, or on this expectation of it.
    Failure(&'a Expectation),
}

/// The text of some operands, each with its value.
pub(crate) type Values = Private<Vec<(String, String)>>;

/// What became of the policies, in the terms of their language.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "a test's result holds it in a box")]
pub(crate) enum Explanation {
    /// In the order written.
    Policies(Vec<PolicyNote>),
    /// The requirements that were evaluated, if a policy matched.
    Requirements(Option<RequirementNote>),
}

/// What became of one Cedar policy.
#[derive(Debug)]
pub(crate) struct PolicyNote {
    pub(crate) id: Name,
    pub(crate) effect: Effect,
    pub(crate) place: Place,
    pub(crate) result: Truth,
    pub(crate) determined: bool,
    /// Whether its scope covers the request's action and types of entity.
    pub(crate) is_for_request: bool,
    /// For the few policies of each effect that came closest to applying: the rank, from 0.
    pub(crate) closeness: Option<usize>,
    pub(crate) conditions: Vec<ConditionNote>,
}

/// The part of a policy that a condition stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clause {
    Scope,
    When,
    Unless,
}

/// What became of one condition of a Cedar policy.
#[derive(Debug)]
pub(crate) struct ConditionNote {
    pub(crate) text: String,
    /// A few words for the id of a suggested test, such as an attribute or a role.
    pub(crate) topic: String,
    pub(crate) line: usize,
    pub(crate) clause: Clause,
    pub(crate) result: Truth,
    /// Whether this result is one that kept the policy from applying.
    pub(crate) stopped_it: bool,
    pub(crate) error: Option<String>,
    /// The engine's own words for the error, which may quote a value.
    pub(crate) full_error: Option<Private<String>>,
    /// A link's value for a slot, which is policy text.
    pub(crate) slots: Vec<(String, String)>,
    pub(crate) values: Values,
}

/// What became of one RuleGate requirement.
#[derive(Debug)]
pub(crate) struct RequirementNote {
    pub(crate) kind: &'static str,
    pub(crate) id: Option<Name>,
    pub(crate) place: Place,
    /// A condition in short, or the key of a group.
    pub(crate) text: String,
    /// A few words for the id of a suggested test. They may hold the request's time.
    pub(crate) topic: String,
    pub(crate) outcome: Outcome,
    pub(crate) codes: Vec<Name>,
    /// The source and name of the attribute read, and of the one that it is compared with.
    pub(crate) attributes: [Option<(&'static str, Name)>; 2],
    pub(crate) values: Values,
    pub(crate) children: Vec<RequirementNote>,
}

impl PolicyNote {
    /// Whether it is a permit that applied, and lost to a forbid.
    pub(crate) fn is_overridden(&self) -> bool {
        self.result == Truth::True && !self.determined
    }

    pub(crate) fn is_permit_for_request(&self) -> bool {
        self.effect == Effect::Permit && self.is_for_request
    }
}

impl Clause {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Scope => "scope",
            Self::When => "when",
            Self::Unless => "unless",
        }
    }
}

impl RequirementNote {
    /// The conditions that its outcome rests on.
    pub(crate) fn deciding(&self) -> Vec<&Self> {
        match &self.children[..] {
            [] => vec![self],
            // That of `not` has the other outcome.
            [only] => only.deciding(),
            children => {
                let alike = children.iter().filter(|child| child.outcome == self.outcome);
                alike.flat_map(Self::deciding).collect()
            }
        }
    }

    /// Its outcome, as the end of a sentence.
    pub(crate) fn verdict(&self) -> &'static str {
        match self.outcome {
            Outcome::Allow => "is met",
            Outcome::Deny => "is not met",
            Outcome::Indeterminate | Outcome::Valid | Outcome::Invalid => "cannot be evaluated",
        }
    }
}
