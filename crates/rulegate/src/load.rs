//! Reads manifests and fixtures, with RuleGate's own error codes.

pub mod check;
pub mod fixture;
pub mod leaves;
mod limits;
mod line_breaks;
pub mod manifest;
pub mod shape;
pub mod suite;
