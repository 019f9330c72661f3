//! What both languages have in common, and the traits that each implements.

mod case;
mod comparison;
mod explanation;
mod mutant;
mod policies;
mod policy;
mod search;
mod short_names;
mod suite;
pub(crate) mod waivers;
mod witness;

pub(crate) use case::{
    Answer, Case, Cell, Decision, Errors, Expectation, Mismatch, Outcome, Reasons,
};
pub(crate) use comparison::{Cause, CauseKind, Change, Comparer, Differences, Direction};
pub(crate) use explanation::{
    Clause, ConditionNote, Explanation, Focus, PolicyNote, RequirementNote,
};
pub(crate) use mutant::{Mutant, Operator, Reach, Shift};
pub(crate) use policies::{Mutate, NewTest, Policies, Prove, Sample, Wanted};
pub(crate) use policy::{Effect, Lint, PolicyOutline, PolicyTrace, Possible, Truth};
pub(crate) use search::{Attempt, Ending, Proof, Search};
pub(crate) use short_names::ShortNames;
pub(crate) use suite::{Answers, Check, FileInfo, Language, Purpose, Suite};
pub(crate) use witness::{AssumedLink, Fact, FactValue, Origin, RequestNames, Witness};

/// A policy id or a failure code.
pub(crate) type Name = smol_str::SmolStr;
