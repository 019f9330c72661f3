//! The policies that may be at fault in a failed test.

use super::{Effect, Expectation, Name};
use crate::input::Place;

/// A request, and what its test expects.
#[derive(Debug)]
pub struct TestedRequest<'a, R> {
    pub request: &'a R,
    pub expect: &'a Expectation,
}

/// A policy or template that decided a failed test, or nearly did.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub id: Name,
    /// For a template, the link through which it bears on the request.
    pub link: Option<Name>,
    pub effect: Effect,
    /// For a removed policy, its place in the old version.
    pub place: Place,
    /// From 1. Suspects that the tests cannot tell apart have the same rank.
    pub rank: usize,
    pub revised: Option<Revised>,
}

/// How a suspect differs from the version that `test --base` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revised {
    /// It was edited or added.
    Edited,
    Removed,
}

impl Suspect {
    /// Reports explain this many suspects of a test, and only name the rest.
    pub const MOST_EXPLAINED: usize = 3;

    /// The id by which decisions and explanations know it.
    pub fn deciding_id(&self) -> &Name {
        self.link.as_ref().unwrap_or(&self.id)
    }
}

impl Revised {
    pub fn name(self) -> &'static str {
        match self {
            Self::Edited => "edited",
            Self::Removed => "removed",
        }
    }
}
