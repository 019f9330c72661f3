//! The one integration-test binary. Everything here goes through the command line.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "that is how tests fail"
)]

mod cases;
mod corpus;
mod docs;
#[cfg(unix)]
mod engines;
mod faults;
mod files;
mod limits;
mod privacy;
#[cfg(target_os = "linux")]
mod process;
mod project;
mod properties;
mod recorded;
mod reports;
mod schemas;
mod suggestions;
