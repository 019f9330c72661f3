//! Reads manifests and fixtures, with RuleGate's own error codes.

pub(crate) mod check;
pub(crate) mod fixture;
pub(crate) mod leaves;
pub(crate) mod manifest;
pub(crate) mod shape;
pub(crate) mod suite;
