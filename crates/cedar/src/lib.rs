//! Loads Cedar projects and their tests, and decides requests with the official engine.

pub mod engine;
pub mod explain;
pub mod formats;
pub mod infer;
mod language;
pub mod load;
pub mod official;
mod possible;
pub mod syntax;
