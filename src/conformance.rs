//! Cedar implementations under test: the engine protocol, and corpora to run through it.

mod engine;
mod protocol;

pub(crate) use engine::Engine;
