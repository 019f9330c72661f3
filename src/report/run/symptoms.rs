//! The failures of `test --engine` as text, grouped by their symptoms.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use precedent_conformance::symptom::Symptom;

use crate::analysis::run::Run;
use crate::report::failure;
use crate::report::screen::{BAD, STRONG, Screen, Verbosity};
use crate::report::words::counted;

/// A run with no more failures than this lists them all.
const MOST_LISTED: usize = 10;
/// How many tests of a group are named.
const EXAMPLES: usize = 3;

pub(super) fn are_grouped(run: &Run, verbosity: Verbosity) -> bool {
    run.groups_by_symptom && run.failed() > MOST_LISTED && verbosity != Verbosity::Verbose
}

/// The most common symptom comes first.
pub(super) fn write(screen: &mut Screen, run: &Run) {
    let mut groups: BTreeMap<Symptom, Vec<_>> = BTreeMap::new();
    for (suite, result) in run.failures() {
        let symptom = Symptom::of(&suite.cases[result.case], &result.answer);
        groups.entry(symptom).or_default().push((suite, result));
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, failures)| Reverse(failures.len()));

    let lines = &mut screen.out;
    for (symptom, failures) in groups {
        lines.heading(STRONG, format!("{}: {symptom}", counted(failures.len(), "test")), "");
        for (index, (suite, result)) in failures.iter().take(EXAMPLES).enumerate() {
            let title = format!(" {} ({})", suite.cases[result.case].id, suite.place(result));
            lines.styled(BAD, "FAIL", title);
            if index == 0 && screen.verbosity == Verbosity::Normal {
                failure::write_details(lines, suite, result);
            }
        }
        if failures.len() > EXAMPLES {
            lines.line(format!("and {} more", failures.len() - EXAMPLES));
        }
    }
    lines.gap();
    lines.line(
        "`--verbose` lists every failure. On a corpus, `precedent corpus triage` tells apart \
         causes that look alike, and shrinks a test of each.",
    );
}
