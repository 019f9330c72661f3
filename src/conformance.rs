//! Cedar implementations under test: the engine protocol, and corpora to run through it.

pub(crate) mod corpus;
mod engine;
mod features;
pub(crate) mod generate;
pub(crate) mod minimize;
mod operators;
pub(crate) mod protocol;
mod reference;
pub(crate) mod shrink;
pub(crate) mod stats;

pub(crate) use engine::{Engine, NOT_ASKED};
