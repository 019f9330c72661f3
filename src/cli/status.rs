//! How a command ends.

use std::io::Write;

use precedent_base::system::interrupt;

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub(super) enum Status {
    Success = 0,
    /// Bad input, a failed test, a finding or a missed threshold.
    Failure = 1,
    BadArguments = 2,
    InternalError = 3,
    Cancelled = interrupt::EXIT_STATUS,
}

/// Arguments that clap cannot rule out by itself.
#[derive(Debug)]
pub(super) struct Usage(pub(super) String);

pub(super) fn complain(message: &str) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(std::io::stderr(), "error: {message}");
}
