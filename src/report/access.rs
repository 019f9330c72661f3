//! The result of `access`.
