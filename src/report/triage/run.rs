//! The result of `test --engine`. Only its text differs from that of any other run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use precedent_conformance::symptom::Symptom;

use crate::analysis::run::{SuiteRun, TestResult};
use crate::report::annotation::Annotation;
use crate::report::formats::Report;
use crate::report::json::JsonOutput;
use crate::report::privacy::Privacy;
use crate::report::screen::{BAD, STRONG, Screen, Verbosity};
use crate::report::words::counted;
use crate::report::{coverage, diagnostics, failure, run};
use crate::workspace::test::EngineRun;

/// A run with no more failures than this lists them all.
const MOST_LISTED: usize = 10;
/// How many tests of a group are named.
const EXAMPLES: usize = 3;

type Failures<'r> = Vec<(&'r SuiteRun, &'r TestResult)>;

impl EngineRun {
    /// The most common first.
    fn groups(&self) -> Vec<(Symptom, Failures<'_>)> {
        let mut groups: BTreeMap<Symptom, Failures<'_>> = BTreeMap::new();
        for (suite, result) in self.0.results().filter(|(_, result)| result.mismatch.is_some()) {
            let symptom = Symptom::of(&suite.cases[result.case], &result.answer);
            groups.entry(symptom).or_default().push((suite, result));
        }
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|(_, failures)| Reverse(failures.len()));
        groups
    }
}

impl Report for EngineRun {
    fn is_success(&self) -> bool {
        self.0.is_success()
    }

    fn text(&self, screen: &mut Screen) {
        let run = &self.0;
        if run.failed() <= MOST_LISTED || screen.verbosity == Verbosity::Verbose {
            return run.text(screen);
        }
        diagnostics::warnings(screen, run.all_warnings());
        diagnostics::errors(&mut screen.err, run.all_errors());
        for (symptom, failures) in self.groups() {
            screen.out.gap();
            screen.out.styled(
                STRONG,
                format!("{}: {symptom}", counted(failures.len(), "test")),
                "",
            );
            for (index, (suite, result)) in failures.iter().take(EXAMPLES).enumerate() {
                let title = format!(" {} ({})", suite.cases[result.case].id, suite.place(result));
                screen.out.styled(BAD, "FAIL", title);
                if index == 0 && screen.verbosity == Verbosity::Normal {
                    failure::write_details(&mut screen.out, suite, result);
                }
            }
            if failures.len() > EXAMPLES {
                screen.out.line(format!("and {} more", failures.len() - EXAMPLES));
            }
        }
        screen.out.gap();
        screen.out.line(
            "`--verbose` lists every failure. On a corpus, `precedent corpus triage` tells apart \
             causes that look alike, and shrinks a test of each.",
        );
        if let Some(measured) = run.wanted_coverage() {
            coverage::gaps(screen, measured);
        }
        run::summary(&mut screen.out, run);
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        self.0.json(out)
    }

    fn annotations(&self, privacy: Privacy) -> Vec<Annotation> {
        self.0.annotations(privacy)
    }

    fn junit(&self, privacy: Privacy) -> Option<String> {
        self.0.junit(privacy)
    }

    fn lcov(&self) -> Option<String> {
        self.0.lcov()
    }

    fn html(&self, privacy: Privacy) -> Option<String> {
        self.0.html(privacy)
    }
}
