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

#[derive(Debug)]
pub(crate) enum Explanation {
    /// In the order written.
    Policies(Vec<PolicyNote>),
    /// The requirements that were evaluated, if a policy matched.
    Requirements(Option<RequirementNote>),
}

#[derive(Debug)]
pub(crate) struct PolicyNote {
    pub(crate) id: Name,
    pub(crate) effect: Effect,
    pub(crate) place: Place,
    pub(crate) result: Truth,
    pub(crate) determined: bool,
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

#[derive(Debug)]
pub(crate) struct ConditionNote {
    pub(crate) text: String,
    pub(crate) line: usize,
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

#[derive(Debug)]
pub(crate) struct RequirementNote {
    pub(crate) kind: &'static str,
    pub(crate) id: Option<Name>,
    pub(crate) outcome: Outcome,
    pub(crate) codes: Vec<Name>,
    /// The source and name of the attribute read, and of the one that it is compared with.
    pub(crate) attributes: [Option<(&'static str, Name)>; 2],
    pub(crate) values: Values,
    pub(crate) children: Vec<RequirementNote>,
}
