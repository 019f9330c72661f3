//! Reads manifests and fixtures, with RuleGate's own error codes.

pub(crate) mod check;
pub(crate) mod fixture;
pub(crate) mod leaves;
mod limits;
mod line_breaks;
pub(crate) mod manifest;
pub(crate) mod shape;
pub(crate) mod suite;
