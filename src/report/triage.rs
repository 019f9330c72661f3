//! An engine's failures by cause: the result of `corpus triage`.

mod page;

use std::io;

use precedent_base::input::paths;
use precedent_conformance::corpus::{KNOWN, PAGE};
use precedent_conformance::failure::Harm;
use precedent_conformance::triage::{Cause, Triage};
use serde::Serialize;

use super::formats::Report;
use super::json::{JsonOutput, PathJson};
use super::privacy::Privacy;
use super::screen::{BAD, GOOD, Screen};
use super::words::{counted, unchecked};
use super::{corpus, failure};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct TriageJson<'a> {
    corpus: PathJson<'a>,
    selected_test_count: usize,
    failed_test_count: usize,
    causes: Vec<CauseJson<'a>>,
    unchecked: Vec<String>,
}

#[derive(Debug, Serialize)]
struct CauseJson<'a> {
    summary: &'a str,
    harm: &'static str,
    count: usize,
    test: String,
    expected: String,
    actual: String,
}

impl<'a> CauseJson<'a> {
    fn new(cause: &'a Cause, privacy: Privacy) -> Self {
        let example = &cause.example;
        Self {
            summary: summary(cause, privacy),
            harm: harm_name(example.harm()),
            count: cause.failures.len(),
            test: example.id(),
            expected: failure::expected(&example.case.expect),
            actual: corpus::actual(&cause.answer, privacy),
        }
    }
}

fn summary(cause: &Cause, privacy: Privacy) -> &str {
    privacy.open(&cause.heading).unwrap_or(&cause.summary)
}

fn harm_name(harm: Harm) -> &'static str {
    match harm {
        Harm::WrongAllow => "wrong allow",
        Harm::WrongDeny => "wrong deny",
        Harm::WrongReasons => "wrong reasons or errors",
        Harm::Crash => "crash",
        Harm::RefusesValid => "valid input refused",
        Harm::AcceptsInvalid => "invalid input accepted",
    }
}

impl Report for Triage {
    fn is_success(&self) -> bool {
        true
    }

    fn text(&self, screen: &mut Screen) {
        let lines = &mut screen.out;
        let privacy = lines.privacy;
        for (number, cause) in (1..).zip(&self.causes) {
            lines.styled(BAD, format!("{number}."), format!(" {}", summary(cause, privacy)));
            let (harm, count) =
                (harm_name(cause.example.harm()), counted(cause.failures.len(), "test"));
            lines.line(format!("   {harm}; {count}; {}", cause.example.id()));
        }
        let text = format!(
            " {}: the engine fails {} of {}, with {}. {PAGE} describes each, and {KNOWN} is for `--known`.",
            paths::short(&self.path),
            self.failed(),
            counted(self.tests, "test"),
            counted(self.causes.len(), "cause"),
        );
        lines.heading(GOOD, "Wrote", text);
        if self.was_cancelled {
            lines
                .line("It was stopped early, so causes may be missing and tests not fully shrunk.");
        }
        for what in unchecked(&self.unchecked) {
            lines.line(format!("Unchecked: {what}."));
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let privacy = out.privacy;
        let body = TriageJson {
            corpus: PathJson(&self.path),
            selected_test_count: self.tests,
            failed_test_count: self.failed(),
            causes: self.causes.iter().map(|cause| CauseJson::new(cause, privacy)).collect(),
            unchecked: unchecked(&self.unchecked),
        };
        out.write_saved(body, self.was_cancelled)
    }

    /// It holds the shrunk tests whole, so it is saved beside them and never printed.
    fn markdown(&self, _: Privacy) -> Option<String> {
        Some(page::page(self))
    }
}
