//! Cedar implementations under test: the engine protocols, and corpora to run through them.

mod behaviours;
pub(crate) mod corpus;
mod engine;
mod file;
pub(crate) mod generate;
mod grammar;
pub(crate) mod known;
pub(crate) mod minimize;
mod operators;
pub(crate) mod protocol;
mod redact;
pub(crate) mod shrink;
pub(crate) mod stats;
pub(crate) mod symptom;
pub(crate) mod triage;

pub(crate) use engine::{Engine, NOT_ASKED};
