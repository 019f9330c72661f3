//! Cedar text as its author wrote it: tokens, the outline of a policy, and limits.

pub(crate) mod errors;
pub(crate) mod hints;
pub(crate) mod limits;
pub(crate) mod notation;
pub(crate) mod outline;
pub(crate) mod tokens;
