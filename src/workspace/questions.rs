//! Questions without tests: `explain --request`, `access` and `replay`.

pub(crate) mod access;
mod project;
pub(crate) mod replay;
pub(crate) mod request;
mod tallying;
