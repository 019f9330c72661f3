//! Finds a request to which some policies apply and others do not, or proves that there is none.
//!
//! Every question about all requests is put as such a `Query`. The user's tests are tried first,
//! then pairs of their entities, then small changes to those, and only then the solver.
//!
//! `Finder` does the searching, and `steps` has its entry points. Here and in `compare`, a variable
//! named `env` is a `RequestEnv`.

pub(crate) mod assumptions;
pub(crate) mod contrast;
mod cvc5;
mod durations;
pub(crate) mod edits;
pub(crate) mod finder;
mod fixed;
mod guided;
pub(crate) mod links;
pub(crate) mod location;
pub(crate) mod ordinary;
pub(crate) mod query;
mod samples;
pub(crate) mod solver;
pub(crate) mod steps;
mod tidy;
pub(crate) mod witness;
