//! Questions without tests: `explain --request`, `access` and `replay`.

pub(crate) mod access;
mod findings;
mod project;
pub(crate) mod replay;
pub(crate) mod request;
mod suggest;
pub(crate) mod tallying;
