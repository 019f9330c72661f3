//! What both languages have in common, and the trait that each implements.

mod case;
mod explanation;
mod mutant;
mod policy;
mod suite;
mod witness;

pub(crate) use case::{
    Answer, Case, Cell, Decision, Errors, Expectation, Mismatch, Outcome, Reasons, RequestNames,
};
pub(crate) use explanation::{ConditionNote, Detail, Explanation, PolicyNote, RequirementNote};
pub(crate) use mutant::{Mutant, Reach, Shift};
pub(crate) use policy::{Effect, Finding, Policy, PolicyTrace, Severity, Truth};
pub(crate) use suite::{About, Batch, Edited, Language, Lint, Loaded, NewTest, Purpose, Suite};
pub(crate) use witness::{Change, Comparison, Direction, Example, Fact, Origin, Search, Witness};

/// A policy id or a failure code.
pub(crate) type Name = smol_str::SmolStr;
