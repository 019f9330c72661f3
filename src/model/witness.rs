//! Requests that tell two sets of policies apart.

use std::any::Any;

use super::{Name, Outcome, RequestNames};

/// A whole request in one language's own terms. Only that language looks inside.
pub(crate) type Example = Box<dyn Any + Send + Sync>;

pub(crate) enum Search<T> {
    Found(T),
    /// Proved not to exist.
    Impossible,
    /// Not found, and why that is no proof.
    Unknown(String),
}

/// A request as people read it.
pub(crate) struct Witness {
    pub(crate) request: RequestNames,
    pub(crate) origin: Origin,
    /// The test that it is, or is a change to.
    pub(crate) test: Option<String>,
    /// The test that gives only its context.
    pub(crate) context_of: Option<String>,
    pub(crate) facts: Vec<Fact>,
    /// The request as a test that can be pasted into the fixture.
    pub(crate) as_test: Option<String>,
}

/// One thing that sets a witness apart from the user's data.
pub(crate) struct Fact {
    pub(crate) name: String,
    pub(crate) value: String,
    /// Whether the value was taken from the user's data.
    pub(crate) private: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    Test,
    Entities,
    Search,
    Solver,
}

pub(crate) struct Change {
    pub(crate) witness: Witness,
    pub(crate) before: Outcome,
    pub(crate) after: Outcome,
    /// The policies responsible.
    pub(crate) policies: Vec<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Direction {
    Gain,
    Loss,
    /// Between `deny` and `indeterminate`.
    Sideways,
}

#[derive(Default)]
pub(crate) struct Comparison {
    pub(crate) changes: Vec<Change>,
    /// Where a change may have been missed: in which direction, and why.
    pub(crate) doubts: Vec<(Direction, String)>,
    /// Whether the policies are the same but for their order, names and layout.
    pub(crate) is_unchanged: bool,
}

impl Direction {
    pub(crate) fn between(before: Outcome, after: Outcome) -> Option<Self> {
        match (before, after) {
            _ if before == after => None,
            (_, Outcome::Allow) => Some(Self::Gain),
            (Outcome::Allow, _) => Some(Self::Loss),
            _ => Some(Self::Sideways),
        }
    }
}

impl Change {
    pub(crate) fn direction(&self) -> Direction {
        Direction::between(self.before, self.after).unwrap_or(Direction::Sideways)
    }
}

impl Origin {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Entities => "entities",
            Self::Search => "search",
            Self::Solver => "solver",
        }
    }
}

impl<T> Search<T> {
    pub(crate) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Search<U> {
        match self {
            Self::Found(found) => Search::Found(convert(found)),
            Self::Impossible => Search::Impossible,
            Self::Unknown(why) => Search::Unknown(why),
        }
    }

    /// The first thing that any of several searches finds. Impossible only if all are.
    pub(crate) fn first(searches: impl IntoIterator<Item = Self>) -> Self {
        let mut result = Self::Impossible;
        for search in searches {
            match search {
                Self::Found(_) => return search,
                Self::Unknown(_) => result = search,
                Self::Impossible => {}
            }
        }
        result
    }
}
