//! Questions about a manifest: mutants, lint and comparisons.

pub(crate) mod compare;
pub(crate) mod domain;
pub(crate) mod lint;
pub(crate) mod mutants;
pub(crate) mod samples;
pub(crate) mod search;
pub(crate) mod write;
