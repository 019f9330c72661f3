//! RuleGate 1.0: its manifests and fixtures, and our own implementation of its engine.

mod analysis;
mod engine;
mod language;
mod load;

pub(crate) use analysis::compare::Versions;
pub(crate) use analysis::write::{starter_fixture, test_entry};
pub(crate) use load::fixture::{
    fixture_is_not_yaml, fixture_is_unreadable, manifest_path as manifest_of, read_request,
};
pub(crate) use load::manifest::Manifest;
pub(crate) use load::suite::load;
