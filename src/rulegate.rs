//! RuleGate 1.0: its manifests and fixtures, and our own implementation of its engine.

mod check;
mod compare;
mod domain;
mod evaluate;
mod fixture;
mod leaves;
mod lint;
mod manifest;
mod mutants;
mod requirement;
mod samples;
mod search;
mod shape;
mod suite;
mod time;
mod value;
mod write;

pub(crate) use fixture::{manifest_path as manifest_of, unreadable as unreadable_fixture};
pub(crate) use manifest::Manifest;
pub(crate) use suite::load;
pub(crate) use write::starter_fixture;
