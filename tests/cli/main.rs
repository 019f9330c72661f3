//! The one integration-test binary. Everything here goes through the command line.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "that is how tests fail"
)]

mod cases;
mod corpus;
mod faults;
mod project;
mod recorded;
