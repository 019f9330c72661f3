//! An engine's failures by cause: the result of `corpus triage`, and of `test --engine`.

mod page;
mod run;

use std::io;

use precedent_base::input::paths;
use precedent_conformance::corpus::{KNOWN, PAGE};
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
    is_valid: bool,
    is_success: bool,
    corpus: PathJson<'a>,
    selected_test_count: usize,
    failed_test_count: usize,
    causes: Vec<CauseJson<'a>>,
    unchecked: Vec<String>,
    errors: [(); 0],
}

#[derive(Debug, Serialize)]
struct CauseJson<'a> {
    summary: &'a str,
    count: usize,
    test: &'a str,
    expected: Option<String>,
    actual: Option<String>,
}

impl<'a> CauseJson<'a> {
    fn new(cause: &'a Cause, privacy: Privacy) -> Self {
        Self {
            summary: &cause.summary,
            count: cause.failures.len(),
            test: &cause.id,
            expected: cause.shown.as_ref().map(|(expect, _)| failure::expected(expect)),
            actual: cause.shown.as_ref().map(|(_, answer)| corpus::actual(answer, privacy)),
        }
    }
}

impl Report for Triage {
    fn is_success(&self) -> bool {
        true
    }

    fn text(&self, screen: &mut Screen) {
        let lines = &mut screen.out;
        for (number, cause) in (1..).zip(&self.causes) {
            let count = counted(cause.failures.len(), "test");
            lines.styled(BAD, format!("Cause {number}"), format!(" ({count}): {}", cause.summary));
            lines.line(format!("  Test:     {}", cause.id));
        }
        lines.gap();
        let text = format!(
            " {}: {} of {} fail, with {}. {PAGE} describes each, and {KNOWN} is for `--known`.",
            paths::short(&self.path),
            self.failed(),
            counted(self.tests, "test"),
            counted(self.causes.len(), "cause"),
        );
        lines.styled(GOOD, "Wrote", text);
        for what in unchecked(&self.unchecked) {
            lines.line(format!("Unchecked: {what}."));
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let privacy = out.privacy;
        out.write(&TriageJson {
            is_valid: true,
            is_success: true,
            corpus: PathJson(&self.path),
            selected_test_count: self.tests,
            failed_test_count: self.failed(),
            causes: self.causes.iter().map(|cause| CauseJson::new(cause, privacy)).collect(),
            unchecked: unchecked(&self.unchecked),
            errors: [],
        })
    }

    /// It holds the shrunk tests whole, so it is saved beside them and never printed.
    fn markdown(&self, privacy: Privacy) -> Option<String> {
        Some(page::page(self.tests, &self.causes, &unchecked(&self.unchecked), privacy))
    }
}
