//! The result of `replay`.
