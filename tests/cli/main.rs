//! The one integration-test binary. Everything here goes through the command line.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "that is how tests fail")]

mod cases;
mod project;
mod recorded;
