//! How a command ends.

use std::io::Write;

/// What becomes the exit status.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Status {
    Success,
    /// Bad input, a failed test, a finding or a missed threshold.
    Failure,
    BadArguments,
    InternalError,
    Cancelled,
}

/// Arguments that clap cannot rule out by itself.
#[derive(Debug)]
pub(super) struct Usage(pub(super) String);

pub(super) fn complain(message: &str) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(std::io::stderr(), "error: {message}");
}
