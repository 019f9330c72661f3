//! Questions about a manifest: mutants, lint and comparisons.

mod canonical;
pub(crate) mod compare;
mod domain;
mod facts;
mod formula;
pub(crate) mod lint;
mod local;
pub(crate) mod mutants;
pub(crate) mod pair;
mod request_edit;
mod samples;
mod search;
pub(crate) mod write;
