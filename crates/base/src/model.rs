//! What both languages have in common, and the trait that each implements.

mod both;
mod case;
mod comparison;
mod explanation;
mod mutant;
mod opaque;
mod policies;
mod policy;
mod rule;
mod search;
mod short_names;
mod suite;
mod suspect;
pub mod waivers;
mod witness;

pub use both::Both;
pub use case::{
    Answer, Case, Cell, Decision, Errors, Expectation, HostRule, MatrixSetup, Mismatch, Outcome,
    Reasons,
};
pub use comparison::{
    Affected, AffectedRequest, Cause, CauseKind, Change, Comparer, Differences, Direction,
};
pub use explanation::{Clause, ConditionNote, Explanation, Focus, PolicyNote, RequirementNote};
pub use mutant::{Mutant, Operator, Reach, Shift};
pub use opaque::{OpaqueEdit, OpaqueInput};
pub use policies::{NewTest, Policies, Sample};
pub use policy::{Effect, Lint, PolicyOutline, PolicyTrace, Possible, Truth};
pub use rule::{Level, Rule};
pub use search::{Ending, Proof, Search};
pub use short_names::ShortNames;
pub use suite::{Answers, Check, FileInfo, Language, Purpose, Suite};
pub use suspect::{Revised, Suspect, TestedRequest};
pub use witness::{AssumedLink, Fact, FactValue, Origin, RequestNames, Witness};

/// A policy id or a failure code.
pub type Name = smol_str::SmolStr;
