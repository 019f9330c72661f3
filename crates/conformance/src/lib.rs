//! Cedar implementations under test: the engine protocols, and corpora to run through them.

mod behaviours;
pub mod corpus;
mod engine;
mod file;
pub mod generate;
mod grammar;
pub mod known;
pub mod minimize;
mod operators;
pub mod protocol;
mod redact;
pub mod shrink;
pub mod stats;
pub mod symptom;
pub mod triage;

pub use engine::{Engine, NOT_ASKED};
