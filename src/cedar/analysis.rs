//! Questions about a project: mutants, lint, claims and comparisons.

pub(crate) mod claims;
pub(crate) mod compare;
pub(crate) mod condition;
mod declarations;
pub(crate) mod edited;
pub(crate) mod lint;
pub(crate) mod mutants;
pub(crate) mod proposals;
pub(crate) mod questions;
pub(crate) mod search;
