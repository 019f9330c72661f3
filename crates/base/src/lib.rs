//! What every part of `precedent` needs: input, diagnostics, the shared model and processes.

pub mod input;
pub mod model;
pub mod system;
