//! The one integration-test binary. Everything here goes through the command line.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "that is how tests fail"
)]

// This replaces the built-in `#[test]` in every module: see `harness`.
#[macro_use]
extern crate test_attribute;

mod architecture;
mod claims;
mod corpus;
mod docs;
#[cfg(unix)]
mod engines;
mod faults;
mod files;
mod harness;
mod hosts;
mod limits;
mod privacy;
#[cfg(target_os = "linux")]
mod process;
mod project;
mod properties;
mod questions;
mod recorded;
mod reports;
mod schemas;
mod suggestions;
mod terraform;
mod transcript;
#[cfg(unix)]
mod triage;

fn main() -> std::process::ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let Some(faults) = arguments.strip_prefix(&[faults::engine::FLAG.to_owned()]) {
        faults::engine::serve(faults);
        return std::process::ExitCode::SUCCESS;
    }
    if let [flag, manner, seed] = &arguments[..]
        && flag == faults::erratic::FLAG
    {
        faults::erratic::serve(manner, seed);
        return std::process::ExitCode::SUCCESS;
    }
    harness::run()
}
