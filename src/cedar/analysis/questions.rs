//! Questions without tests: who may do what, and what a change does to recorded requests.
//!
//! Both use `evaluation`, a partial evaluator: a condition that reads an unknown value is unknown.

pub(crate) mod access;
mod decider;
pub(crate) mod differences;
mod evaluation;
pub(crate) mod examples;
mod narrow;
mod possible;
pub(crate) mod question;
pub(crate) mod replay;
pub(crate) mod residual;
pub(crate) mod select;
