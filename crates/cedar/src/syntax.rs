//! Cedar text as its author wrote it: tokens, the outline of a policy, and limits.

pub mod errors;
pub mod hints;
pub mod limits;
pub mod notation;
pub mod outline;
pub mod tokens;
