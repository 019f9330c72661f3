//! Why a request was decided as it was.

use super::{Effect, Name, Outcome, Truth};
use crate::input::Place;

#[derive(Clone, Copy)]
pub(crate) struct Detail {
    /// Whether to include policies that had no bearing on the decision or the expectation.
    pub(crate) every_policy: bool,
    pub(crate) values: bool,
}

pub(crate) enum Explanation {
    /// In the order written.
    Policies(Vec<PolicyNote>),
    /// The requirements that were evaluated, if a policy matched.
    Requirements(Option<RequirementNote>),
}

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

pub(crate) struct ConditionNote {
    pub(crate) text: String,
    pub(crate) line: usize,
    pub(crate) result: Truth,
    /// Whether this result is one that kept the policy from applying.
    pub(crate) stopped_it: bool,
    pub(crate) error: Option<String>,
    /// Each operand's text and value, on request.
    pub(crate) values: Vec<(String, String)>,
}

pub(crate) struct RequirementNote {
    pub(crate) kind: &'static str,
    pub(crate) id: Option<Name>,
    pub(crate) outcome: Outcome,
    pub(crate) codes: Vec<Name>,
    /// The source and name of the attribute read, and of the one that it is compared with.
    pub(crate) attributes: [Option<(&'static str, Name)>; 2],
    pub(crate) values: Vec<(String, String)>,
    pub(crate) children: Vec<RequirementNote>,
}
