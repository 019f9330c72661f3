//! Questions without tests: `explain --request`, `access`, `replay` and `schema`.

pub(crate) mod access;
mod findings;
mod project;
pub(crate) mod replay;
pub(crate) mod request;
pub(crate) mod schema;
mod suggest;
pub(crate) mod tallying;
