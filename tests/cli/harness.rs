//! Runs the `#[test]` functions and the transcripts as one list of tests.
//!
//! Rust's own harness knows only the tests that were there when it was compiled, so it would miss
//! a new transcript. Without that harness the built-in `#[test]` does nothing, so `main.rs`
//! replaces it with one that registers the function here.

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use crate::transcript;

pub fn run() -> ExitCode {
    let mut trials: Vec<Trial> = inventory::iter::<Test>().map(Test::trial).collect();
    assert!(!trials.is_empty(), "no `#[test]` function was registered");
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    trials.extend(transcript::trials());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Leaves a test to `cargo test -- --ignored`. The reason is shown before its name.
pub fn ignored(trial: Trial, reason: &str) -> Trial {
    trial.with_kind(reason).with_ignored_flag(true)
}

/// A function marked `#[test]`.
#[derive(Debug)]
pub struct Test {
    pub path: &'static str,
    pub ignored_because: &'static [&'static str],
    pub function: fn(),
}

inventory::collect!(Test);

impl Test {
    fn trial(&self) -> Trial {
        let function = self.function;
        let trial = Trial::test(self.path.trim_start_matches("cli::"), move || {
            function();
            Ok(())
        });
        match self.ignored_because.first() {
            Some(reason) => ignored(trial, reason),
            None => trial,
        }
    }
}

/// A test may have a doc comment and `#[ignore = "REASON"]`. Other attributes do not compile.
macro_rules! register_test {
    ($(#[doc = $doc:literal])* $(#[ignore = $reason:literal])? fn $name:ident() $body:block) => {
        $(#[doc = $doc])*
        fn $name() $body

        inventory::submit! {
            $crate::harness::Test {
                path: concat!(module_path!(), "::", stringify!($name)),
                ignored_because: &[$($reason)?],
                function: $name,
            }
        }
    };
}

pub(crate) use register_test;
