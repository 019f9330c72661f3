//! RuleGate 1.0: its manifests and fixtures, and our own implementation of its engine.

pub mod analysis;
pub mod engine;
mod language;
mod load;

pub use analysis::compare::Versions;
pub use analysis::lint::RULES;
pub use analysis::search::Proof;
pub use analysis::write::{starter_fixture, test_entry};
pub use load::fixture::{
    MOST_TESTS, fixture_is_not_yaml, fixture_is_unreadable, manifest_path as manifest_of,
    read_request,
};
pub use load::manifest::Manifest;
pub use load::suite::load;
