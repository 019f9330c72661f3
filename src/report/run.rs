//! The result of `test`.

mod symptoms;
mod wire;

use std::io;

use foldhash::HashMap;
use precedent_base::input::{Place, paths};
use precedent_base::model::{Decision, Language, Outcome};

use super::annotation::{Annotation, Level};
use super::formats::Report;
use super::json::JsonOutput;
use super::privacy::Privacy;
use super::screen::{BAD, GOOD, Lines, STRONG, Screen, Verbosity};
use super::words::{counted, unchecked};
use super::{coverage, diagnostics, failure, github, html, junit};
use crate::analysis::coverage::Coverage;
use crate::analysis::run::{Run, SuiteRun, TestResult};

/// Failures that are explained without `--verbose`. The rest get a line each.
const MOST_EXPLAINED: usize = 50;

impl Run {
    fn wanted_coverage(&self) -> Option<&Coverage> {
        self.coverage.as_ref().filter(|coverage| coverage.is_wanted)
    }
}

impl Report for Run {
    fn is_success(&self) -> bool {
        Self::is_success(self)
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, self.all_warnings());
        let errors = self.all_errors();
        match self.single() {
            Some(suite) if suite.info.language == Language::RuleGate && !errors.is_empty() => {
                let mut files = vec![("Fixture", &*suite.info.path)];
                if let Some(manifest) = &suite.info.policies {
                    files.push(("Manifest", manifest));
                }
                let heading = "The tests cannot be run.";
                return diagnostics::rulegate_errors(&mut screen.err, heading, &files, &errors);
            }
            Some(suite) if suite.info.language == Language::RuleGate => {
                rulegate_results(screen, suite)
            }
            _ => {
                diagnostics::errors(&mut screen.err, errors.iter().copied());
                results(screen, self);
            }
        }
        if self.selected() > 0 || errors.is_empty() {
            if let Some(coverage) = self.wanted_coverage() {
                coverage::gaps(screen, coverage);
            }
            summary(&mut screen.out, self);
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        wire::write(self, out)
    }

    fn annotations(&self, privacy: Privacy) -> Vec<Annotation> {
        let mut all: Vec<_> = github::diagnostics(self.all_errors(), self.all_warnings()).collect();
        all.extend(failure_annotations(self, privacy));
        if let Some(coverage) = self.wanted_coverage() {
            all.extend(coverage::annotations(coverage));
        }
        all
    }

    fn junit(&self, privacy: Privacy) -> Option<String> {
        junit::run(self, privacy)
    }

    fn lcov(&self) -> Option<String> {
        self.coverage.as_ref().map(coverage::lcov)
    }

    fn html(&self, privacy: Privacy) -> Option<String> {
        html::page(self, None, privacy)
    }
}

fn rulegate_results(screen: &mut Screen, suite: &SuiteRun) {
    for result in &suite.results {
        let (case, Ok(decision)) = (&suite.cases[result.case], &result.answer) else { continue };
        if result.mismatch.is_some() {
            screen.out.styled(BAD, "FAIL", format!(" {}", case.id));
            match screen.verbosity {
                Verbosity::Verbose => failure::write_details(&mut screen.out, suite, result),
                Verbosity::Quiet => failure::rulegate_outcomes(&mut screen.out, case, decision),
                Verbosity::Normal => {
                    failure::rulegate_outcomes(&mut screen.out, case, decision);
                    // Stdout has to match that of RuleGate's own program exactly.
                    failure::requirements(&mut screen.err, case, result);
                }
            }
        } else if screen.verbosity > Verbosity::Quiet {
            screen.out.styled(GOOD, "PASS", format!(" {}", case.id));
            screen.out.line(format!("  Outcome: {}", decision.outcome.name()));
        }
    }
}

fn results(screen: &mut Screen, run: &Run) {
    if symptoms::are_grouped(run, screen.verbosity) {
        return symptoms::write(screen, run);
    }
    let is_verbose = screen.verbosity == Verbosity::Verbose;
    if is_verbose || run.is_single && screen.verbosity == Verbosity::Normal {
        for suite in run.suites.iter().filter(|suite| !suite.results.is_empty()) {
            if !run.is_single {
                screen.out.heading(STRONG, paths::short(&suite.info.path), "");
            }
            passes(&mut screen.out, suite, screen.verbosity);
        }
    }
    if screen.verbosity > Verbosity::Quiet {
        assumptions(&mut screen.out, run);
    }
    failures(screen, run);
}

/// A matrix gets one line, unless every cell is asked for.
fn passes(lines: &mut Lines, suite: &SuiteRun, verbosity: Verbosity) {
    let matrix = |result: &TestResult| match &suite.cases[result.case].cell {
        Some(cell) if verbosity != Verbosity::Verbose => Some(&cell.matrix),
        _ => None,
    };
    for group in suite.results.chunk_by(|a, b| matrix(a).is_some() && matrix(a) == matrix(b)) {
        match matrix(&group[0]) {
            _ if group.iter().any(|result| result.mismatch.is_some()) => {}
            Some(id) => {
                lines.styled(GOOD, "PASS", format!(" {id} ({})", counted(group.len(), "cell")))
            }
            None => lines.styled(GOOD, "PASS", format!(" {}", suite.cases[group[0].case].id)),
        }
    }
}

/// What the proofs rest on, each clause once.
fn assumptions(lines: &mut Lines, run: &Run) {
    const MOST_NAMED: usize = 3;
    let mut proved = 0;
    let mut clauses: Vec<(&str, Vec<&str>)> = Vec::new();
    for (suite, result) in run.results().filter(|(_, result)| result.mismatch.is_none()) {
        let Ok(Decision { proof: Some(proof), .. }) = &result.answer else { continue };
        proved += 1;
        let id = &*suite.cases[result.case].id;
        for clause in proof.assumptions() {
            match clauses.iter_mut().find(|(known, _)| known == clause) {
                Some((_, tests)) => tests.push(id),
                None => clauses.push((clause, vec![id])),
            }
        }
    }
    if clauses.is_empty() {
        return;
    }
    lines.gap();
    lines.line(format!("Proved {}, assuming that", counted(proved, "claim")));
    for (clause, tests) in clauses {
        lines.line(match tests.len() {
            count if count == proved => format!("  - {clause}"),
            ..=MOST_NAMED => format!("  - {clause} (for {})", tests.join(", ")),
            count => format!("  - {clause} (for {count} of them)"),
        });
    }
    lines.gap();
}

pub(super) fn failures(screen: &mut Screen, run: &Run) {
    let (mut explained, mut previous_error) = (0, None);
    for (suite, result) in run.failures() {
        let (case, error) = (&suite.cases[result.case], result.answer.as_ref().err());
        let title =
            format!(" {} ({})", suite.info.short_names.shorten(&case.id), suite.place(result));
        // One crash of an engine gives every test of a file the same error.
        let is_distinct = error.is_none() || error != previous_error;
        previous_error = error.or(previous_error);
        let has_room = screen.verbosity == Verbosity::Verbose
            || screen.verbosity == Verbosity::Normal && explained < MOST_EXPLAINED;
        if is_distinct && has_room {
            explained += 1;
            screen.out.heading(BAD, "FAIL", title);
            failure::write_details(&mut screen.out, suite, result);
        } else {
            screen.out.styled(BAD, "FAIL", format!("{title}: {}", failure::headline(case, result)));
        }
    }
}

fn summary(lines: &mut Lines, run: &Run) {
    let (selected, failed) = (run.selected(), run.failed());
    let broken = run.suites.iter().filter(|suite| !suite.errors.is_empty()).count();
    let files = if run.is_single {
        String::new()
    } else {
        format!(" in {}", counted(run.suites.len() - broken, "file"))
    };
    let trouble = match (broken, run.errors.len()) {
        (0, 0) => String::new(),
        (0, 1) => " There was 1 error.".to_owned(),
        (0, errors) => format!(" There were {errors} errors."),
        (broken, _) => format!(" {} could not be run.", counted(broken, "file")),
    };
    let counts = format!(
        " {} passed, {failed} failed, {selected} selected of {} total{files}.{trouble}",
        selected - failed,
        run.total()
    );
    lines.heading(if failed == 0 && trouble.is_empty() { GOOD } else { BAD }, "Summary:", counts);
    if let count @ 1.. = run.proofs_left_out() {
        lines.line(format!("Unchecked: `--no-proofs` left out {}.", counted(count, "claim")));
    }
    for what in unchecked(&run.unchecked()) {
        lines.line(format!("Unchecked: {what}."));
    }
    if let Some(coverage) = run.wanted_coverage() {
        coverage::summary(lines, coverage);
    }
}

/// The first failure at each place comes before the second at any. Within that order, requests
/// that are wrongly allowed come first.
fn failure_annotations(run: &Run, privacy: Privacy) -> Vec<Annotation> {
    let mut seen: HashMap<(Place, bool), usize> = HashMap::default();
    let mut ranked = Vec::new();
    for (suite, result) in run.failures() {
        let (case, place) = (&suite.cases[result.case], suite.place(result));
        let allows_too_much = case.expect.outcome != Outcome::Allow
            && result.answer.as_ref().is_ok_and(|decision| decision.outcome == Outcome::Allow);
        let details = failure::details(suite, result, privacy);
        let annotation = Annotation::new(Level::Error, Some(&place), &*case.id, details);
        let earlier = seen.entry((place, allows_too_much)).or_default();
        ranked.push(((*earlier, !allows_too_much), annotation));
        *earlier += 1;
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, annotation)| annotation).collect()
}
