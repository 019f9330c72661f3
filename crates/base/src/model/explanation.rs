//! Why a request was decided as it was.

use super::case::Expectation;
use super::{Effect, Name, Outcome, Suspect, Truth};
use crate::input::{Place, Private};

/// Which policies an explanation covers.
#[derive(Clone, Copy, Debug)]
pub enum Focus<'a> {
    EveryPolicy,
    /// Only those that matter to the actual or the expected decision, and these suspects.
    Failure(&'a Expectation, &'a [Suspect]),
}

/// The text of some operands, each with its value.
pub type Values = Private<Vec<(String, String)>>;

/// How the policies were evaluated, in the terms of their language.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "a test's result holds it in a box")]
pub enum Explanation {
    /// In the order written.
    Policies(Vec<PolicyNote>),
    /// The requirements that were evaluated, if a policy matched.
    Requirements(Option<RequirementNote>),
}

/// How one Cedar policy was evaluated.
#[derive(Debug)]
pub struct PolicyNote {
    pub id: Name,
    pub effect: Effect,
    pub place: Place,
    pub result: Truth,
    pub determined: bool,
    /// Whether its scope covers the request's action and types of entity.
    pub is_for_request: bool,
    /// For the few policies of each effect that came closest to applying: the rank, from 0.
    pub closeness: Option<usize>,
    pub conditions: Vec<ConditionNote>,
}

/// The part of a policy that a condition stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    Scope,
    When,
    Unless,
}

/// How one condition of a Cedar policy was evaluated.
#[derive(Debug)]
pub struct ConditionNote {
    pub text: String,
    /// A few words for the id of a suggested test, such as an attribute or a role.
    pub topic: String,
    pub line: usize,
    pub clause: Clause,
    pub result: Truth,
    /// Whether this result is one that kept the policy from applying.
    pub stopped_it: bool,
    pub error: Option<String>,
    /// What to do about the error.
    pub fix: Option<&'static str>,
    /// The engine's own words for the error, which may quote a value.
    pub full_error: Option<Private<String>>,
    /// A link's value for a slot, which is policy text.
    pub slots: Vec<(String, String)>,
    pub values: Values,
}

/// How one RuleGate requirement was evaluated.
#[derive(Debug)]
pub struct RequirementNote {
    pub kind: &'static str,
    pub id: Option<Name>,
    pub place: Place,
    /// A condition in short, or the key of a group.
    pub text: String,
    /// A few words for the id of a suggested test. They may hold the request's time.
    pub topic: String,
    pub outcome: Outcome,
    pub codes: Vec<Name>,
    /// The source and name of the attribute read, and of the one that it is compared with.
    pub attributes: [Option<(&'static str, Name)>; 2],
    pub values: Values,
    pub children: Vec<RequirementNote>,
}

impl PolicyNote {
    /// Whether it is a permit that applied, and lost to a forbid.
    pub fn is_overridden(&self) -> bool {
        self.result == Truth::True && !self.determined
    }

    pub fn is_permit_for_request(&self) -> bool {
        self.effect == Effect::Permit && self.is_for_request
    }
}

impl Clause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Scope => "scope",
            Self::When => "when",
            Self::Unless => "unless",
        }
    }
}

impl RequirementNote {
    /// The conditions that its outcome rests on.
    pub fn deciding(&self) -> Vec<&Self> {
        match &self.children[..] {
            [] => vec![self],
            // A `not` has one child, with the opposite outcome.
            [only] => only.deciding(),
            children => {
                let alike = children.iter().filter(|child| child.outcome == self.outcome);
                alike.flat_map(Self::deciding).collect()
            }
        }
    }

    /// Its outcome, as the end of a sentence.
    pub fn verdict(&self) -> &'static str {
        match self.outcome {
            Outcome::Allow => "is met",
            Outcome::Deny => "is not met",
            Outcome::Indeterminate | Outcome::Valid | Outcome::Invalid => "cannot be evaluated",
        }
    }
}
