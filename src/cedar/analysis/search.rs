//! Looks for a request that meets a query. All of this is heuristics, and only proposes witnesses:
//! that there is none is said by the kernel alone.
//!
//! The user's tests are tried first, then pairs of their entities, then small changes to those, and
//! only then the solver. `steps` has the entry points.

pub(crate) mod assumptions;
pub(crate) mod edits;
pub(crate) mod finder;
mod guided;
pub(crate) mod links;
pub(crate) mod location;
pub(crate) mod ordinary;
mod samples;
mod steps;
mod tidy;
pub(crate) mod unassumed;
pub(crate) mod witness;
