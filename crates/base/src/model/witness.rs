//! Requests that tell two sets of policies apart.

use std::fmt;

use super::Name;
use crate::input::{Place, Private};

/// A request as people read it.
#[derive(Debug)]
pub struct Witness {
    pub request: RequestNames,
    pub origin: Origin,
    /// The test that it was taken from, with or without changes.
    pub test: Option<String>,
    /// The test that gives only its context.
    pub context_of: Option<String>,
    /// Whether a policy reads something of that context.
    pub reads_context: bool,
    pub facts: Vec<Fact>,
    /// Links that the project does not list, and that the application would have to make.
    pub links: Vec<AssumedLink>,
    /// The request as a test that can be pasted into the fixture.
    pub as_test: Option<String>,
    /// For a claim that it refutes: every policy that breaks the claim, on this request or another.
    pub breakers: Vec<(Name, Place)>,
}

impl Witness {
    /// The test that gives its context, if a reader needs to know that.
    pub fn relevant_context(&self) -> Option<&str> {
        self.context_of.as_deref().filter(|_| self.reads_context)
    }
}

/// A request's three parts, as text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RequestNames {
    pub principal: String,
    pub action: String,
    pub resource: String,
}

/// One value, or one entity's parents, in a witness.
#[derive(Debug)]
pub struct Fact {
    pub name: String,
    pub value: FactValue,
    /// Whether it sets the witness apart from the user's data.
    pub is_changed: bool,
    /// Whether the decisions depend on it.
    pub matters: bool,
}

/// A fact's value, as text.
#[derive(Debug)]
pub enum FactValue {
    Absent,
    /// One that we made up, or that a policy spells out.
    Open(String),
    FromData(Private<String>),
}

/// A template, and the entities in its slots.
#[derive(Debug)]
pub struct AssumedLink {
    pub template: Name,
    pub principal: Option<String>,
    pub resource: Option<String>,
}

/// Where a witness was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Test,
    Entities,
    Search,
    Solver,
}

impl fmt::Display for RequestNames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.principal, self.action, self.resource)
    }
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Entities => "entities",
            Self::Search => "search",
            Self::Solver => "solver",
        }
    }
}
