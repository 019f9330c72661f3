//! Tests for Cedar and RuleGate authorization policies, with no application running.
//!
//! This is the library behind the `precedent` command. It lets a Rust project run its fixtures
//! from `cargo test`:
//!
//! ```
//! precedent::test(["examples/docshare/authorization.tests.yaml"]).assert_success();
//! ```

mod analysis;
mod cedar;
mod cli;
#[cfg(fuzzing)]
pub mod fuzzing;
mod language;
mod report;
mod rulegate;
mod workspace;

use std::fmt;
use std::path::Path;

use report::{Report as _, Screen};
use workspace::find::{Settings, Tests};
use workspace::test::Options;

/// Runs the tests in these files, folders and archives, as `precedent test` does.
///
/// Bad input, and finding no test, give a report that is not a success. With no path, it reads
/// `authorization.tests.yaml`.
pub fn test(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Report {
    let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
    let report = || {
        let run =
            workspace::test::run(&Tests::find(&paths, &Settings::default()), &Options::default());
        let mut screen = Screen::default();
        run.text(&mut screen);
        let text = screen.err.plain() + &screen.out.plain();
        Report {
            is_success: run.is_success(),
            passed: run.selected() - run.failed(),
            failed: run.failed(),
            text,
        }
    };
    match precedent_base::system::threads::pool(None) {
        Ok(pool) => pool.install(report),
        Err(error) => Report {
            is_success: false,
            passed: 0,
            failed: 0,
            text: format!("cannot start: {error}"),
        },
    }
}

/// The result of [`test`]. It displays as the text that the command prints.
#[derive(Clone, Debug)]
#[must_use = "a report fails nothing until it is checked"]
pub struct Report {
    is_success: bool,
    passed: usize,
    failed: usize,
    text: String,
}

impl Report {
    /// Whether every file could be read, some test ran, and all passed.
    pub fn is_success(&self) -> bool {
        self.is_success
    }

    /// How many tests passed.
    pub fn passed(&self) -> usize {
        self.passed
    }

    /// How many tests failed.
    pub fn failed(&self) -> usize {
        self.failed
    }

    /// Fails the calling test with the report's text, unless it is a success.
    ///
    /// # Panics
    ///
    /// If [`is_success`](Self::is_success) is false.
    #[track_caller]
    pub fn assert_success(&self) {
        assert!(self.is_success, "the policy tests did not pass:\n\n{self}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The entry point of the `precedent` binary, and not for other use.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    cli::main(std::env::args_os())
}
