//! Proves that a change to a project gives nobody access, or takes it from nobody.
//!
//! `edits` lists what changed. `merged` is one project in which the requests of both versions can be
//! written. `rewrite` makes each version's policies decide there as they do in their own project.
//! `check` then compares the two sets of policies in each request environment.

mod check;
mod data_reads;
mod edits;
mod elements;
mod enum_reads;
mod env_policies;
mod matching;
mod membership;
mod merged;
mod rewrite;
mod symbolic_links;
mod union_schema;
mod version;

pub use check::{Comparison, Open};
pub use data_reads::{ChangedData, edited_in_files};
pub use edits::{Edit, Edits, Rule, StatementPair};
pub use elements::{Element, ValueEdit, compared_data, direct_groups};
pub use env_policies::EnvPolicies;
pub use merged::Merged;
pub use version::Version;
