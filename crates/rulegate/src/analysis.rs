//! Questions about a manifest: mutants, lint and comparisons.

mod canonical;
pub mod compare;
mod domain;
mod facts;
mod formula;
pub mod lint;
mod local;
pub mod mutants;
pub mod pair;
mod request_edit;
mod samples;
pub(crate) mod search;
pub mod write;
