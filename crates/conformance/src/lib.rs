//! Cedar implementations under test: the engine protocols, and corpora to run through them.

mod behaviours;
pub mod corpus;
mod engine;
pub mod failure;
mod feature;
mod file;
pub mod generate;
mod grammar;
pub mod known;
pub mod minimize;
mod operation;
mod operators;
pub mod protocol;
pub mod shrink;
pub mod stats;
pub mod symptom;
pub mod triage;

pub use engine::{Engine, NOT_ASKED};
pub use feature::Feature;
