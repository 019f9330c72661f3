//! The result of `test`.

use serde_json::{Value as Json, json};
use std::io;

use super::annotation::Annotation;
use super::formats::Report;
use super::json::{self, JsonOutput};
use super::screen::{BAD, GOOD, Lines, STRONG, Screen, Verbosity};
use super::words::counted;
use super::{coverage, diagnostics, explanation, failure, github, html, junit};
use crate::analysis::run::{Run, SuiteRun, TestResult};
use crate::input::{Diagnostic, paths};
use crate::model::{Explanation, Language};

/// Failures that are explained without `--verbose`. The rest get a line each.
const MOST_EXPLAINED: usize = 50;

impl Run {
    fn single(&self) -> Option<&SuiteRun> {
        self.suites.first().filter(|_| self.is_single)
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
                let info = &suite.info;
                let files: Vec<_> = [("Fixture", &*info.path)]
                    .into_iter()
                    .chain(info.policies.as_deref().map(|it| ("Manifest", it)))
                    .collect();
                return diagnostics::rulegate_errors(
                    &mut screen.err,
                    "The tests cannot be run.",
                    &files,
                    &errors,
                );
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
            self.coverage
                .iter()
                .filter(|it| it.is_wanted)
                .for_each(|it| coverage::gaps(screen, it));
            summary(&mut screen.out, self);
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let errors = self.all_errors();
        let by_itself = |it: &SuiteRun| suite_json(self, it, &Vec::from_iter(&it.errors));
        let mut document = match self.single() {
            Some(suite) => suite_json(self, suite, &errors),
            None => json!({
                "isValid": errors.is_empty(),
                "isSuccess": false,
                "filter": self.filter,
                "totalTestCount": self.total(),
                "selectedTestCount": self.selected(),
                "passedTestCount": self.selected() - self.failed(),
                "failedTestCount": self.failed(),
                "errors": json::diagnostics(errors),
                "suites": self.suites.iter().map(by_itself).collect::<Json>(),
            }),
        };
        document["isSuccess"] = Self::is_success(self).into();
        document["warnings"] = json::diagnostics(self.all_warnings());
        if let unchecked @ [_, ..] = &unchecked(self)[..] {
            document["unchecked"] = unchecked.into();
        }
        self.coverage.iter().for_each(|it| document["coverage"] = coverage::json(it));
        out.write(&document)
    }

    fn annotations(&self) -> Vec<Annotation> {
        let failures = self.results().filter(|(_, result)| result.mismatch.is_some()).map(
            |(suite, result)| {
                Annotation::new(
                    "error",
                    Some(&suite.place(result)),
                    &*suite.cases[result.case].id,
                    failure::details(suite, result).plain(),
                )
            },
        );
        let gaps = self.coverage.iter().filter(|it| it.is_wanted).flat_map(coverage::annotations);
        failures
            .chain(github::diagnostics(self.all_errors(), self.all_warnings()))
            .chain(gaps)
            .collect()
    }

    fn junit(&self) -> Option<String> {
        junit::run(self)
    }

    fn lcov(&self) -> Option<String> {
        self.coverage.as_ref().map(coverage::lcov)
    }

    fn html(&self) -> Option<String> {
        html::page(self, None)
    }
}

fn rulegate_results(screen: &mut Screen, suite: &SuiteRun) {
    for result in &suite.results {
        let (case, Ok(decision)) = (&suite.cases[result.case], &result.answer) else { continue };
        if result.mismatch.is_some() {
            screen.out.styled(BAD, "FAIL", format!(" {}", case.id));
            match screen.verbosity {
                Verbosity::Verbose => failure::write_details(&mut screen.out, suite, result),
                _ => failure::outcomes(&mut screen.out, case, decision),
            }
        } else if screen.verbosity > Verbosity::Quiet {
            screen.out.styled(GOOD, "PASS", format!(" {}", case.id));
            screen.out.line(format!("  Outcome: {}", decision.outcome.name()));
        }
    }
}

fn results(screen: &mut Screen, run: &Run) {
    let is_verbose = screen.verbosity == Verbosity::Verbose;
    if is_verbose || run.is_single && screen.verbosity == Verbosity::Normal {
        for suite in run.suites.iter().filter(|suite| !suite.results.is_empty()) {
            if !run.is_single {
                screen.out.gap();
                screen.out.styled(STRONG, paths::short(&suite.info.path), "");
            }
            passes(&mut screen.out, suite, is_verbose);
        }
    }
    failures(screen, run);
}

/// A matrix gets one line, unless every cell is asked for.
fn passes(lines: &mut Lines, suite: &SuiteRun, every_cell: bool) {
    let matrix = |result: &TestResult| {
        suite.cases[result.case].cell.as_ref().filter(|_| !every_cell).map(|cell| &cell.matrix)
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

pub(super) fn failures(screen: &mut Screen, run: &Run) {
    let (mut explained, mut previous_error) = (0, None);
    for (suite, result) in run.results().filter(|(_, result)| result.mismatch.is_some()) {
        let (case, error) = (&suite.cases[result.case], result.answer.as_ref().err());
        let title = format!(" {} ({})", case.id, suite.place(result));
        // One crash of an engine fails a whole file of tests alike.
        let is_news = error.is_none() || std::mem::replace(&mut previous_error, error) != error;
        let has_room = screen.verbosity == Verbosity::Verbose
            || screen.verbosity == Verbosity::Normal && explained < MOST_EXPLAINED;
        if is_news && has_room {
            explained += 1;
            screen.out.gap();
            screen.out.styled(BAD, "FAIL", title);
            failure::write_details(&mut screen.out, suite, result);
        } else {
            screen.out.styled(BAD, "FAIL", format!("{title}: {}", failure::headline(case, result)));
        }
    }
}

fn summary(lines: &mut Lines, run: &Run) {
    lines.gap();
    let (selected, failed) = (run.selected(), run.failed());
    let broken = run.suites.iter().filter(|suite| !suite.errors.is_empty()).count();
    let files = if run.is_single {
        String::new()
    } else {
        format!(" in {}", counted(run.suites.len() - broken, "file"))
    };
    let trouble = match (broken, run.errors.len()) {
        (0, 0) => String::new(),
        (0, errors) => format!(
            " There {} {}.",
            if errors == 1 { "was" } else { "were" },
            counted(errors, "error")
        ),
        (broken, _) => format!(" {} could not be run.", counted(broken, "file")),
    };
    let counts = format!(
        " {} passed, {failed} failed, {selected} selected of {} total{files}.{trouble}",
        selected - failed,
        run.total()
    );
    lines.styled(if failed == 0 && trouble.is_empty() { GOOD } else { BAD }, "Summary:", counts);
    unchecked(run).into_iter().for_each(|what| lines.line(format!("Unchecked: {what}.")));
    run.coverage.iter().filter(|it| it.is_wanted).for_each(|it| coverage::summary(lines, it));
}

fn unchecked(run: &Run) -> Vec<String> {
    run.unchecked()
        .iter()
        .map(|(what, count)| format!("{what} {}", counted(*count, "test")))
        .collect()
}

fn suite_json(run: &Run, suite: &SuiteRun, errors: &[&Diagnostic]) -> Json {
    let (selected, failed) = (suite.results.len(), suite.failed());
    let mut document = json!({
        "isValid": errors.is_empty(),
        "isSuccess": errors.is_empty() && failed == 0,
        "fixture": json::path(&suite.info.path),
        "manifest": suite.info.policies.as_deref().map(json::path),
        "filter": run.filter,
        "totalTestCount": suite.info.test_count,
        "selectedTestCount": selected,
        "passedTestCount": selected - failed,
        "failedTestCount": failed,
        "errors": json::diagnostics(errors.iter().copied()),
    });
    document["tests"] = suite.results.iter().map(|result| result_json(suite, result)).collect();
    document["warnings"] = json::diagnostics(&suite.info.warnings);
    document
}

fn result_json(suite: &SuiteRun, result: &TestResult) -> Json {
    let (case, decision) = (&suite.cases[result.case], result.answer.as_ref().ok());
    let (expected, actual) =
        (case.expect.reasons.names(), decision.map_or(&[][..], |decision| &decision.reasons));
    let is_cedar = suite.info.language == Language::Cedar;
    let mut test = json!({
        "id": case.id,
        "description": case.description,
        "passed": result.mismatch.is_none(),
        "expectedOutcome": case.expect.outcome.name(),
        "actualOutcome": decision.map_or("error", |decision| decision.outcome.name()),
        "expectedFailureCodes": expected.filter(|_| !is_cedar),
        "actualFailureCodes": if is_cedar { &[] } else { actual },
        "policyId": decision.and_then(|decision| decision.policy.as_ref()),
    });
    if !is_cedar {
        return test;
    }
    let counterexample = decision.and_then(|decision| decision.counterexample.as_deref());
    let request = case.request.as_ref().or(counterexample.map(|witness| &witness.request));
    let more = json!({
        "principal": request.map(|request| &request.principal),
        "action": request.map(|request| &request.action),
        "resource": request.map(|request| &request.resource),
        "expectedReasons": expected,
        "actualReasons": actual,
        "expectedErrors": case.expect.errors.names(),
        "actualErrors": decision.map_or(Some(&[][..]), |decision| decision.errors.names()),
        "expectedErrorCount": case.expect.errors.count(),
        "actualErrorCount": decision.map_or(0, |decision| decision.errors.count()),
        "line": suite.place(result).line,
    });
    json::extend(&mut test, more);
    if result.mismatch.is_some() {
        test["message"] = failure::details(suite, result).plain().trim_end().into();
        test["errors"] = json::diagnostics(
            result
                .answer
                .as_ref()
                .err()
                .into_iter()
                .chain(decision.into_iter().flat_map(|it| &it.objections)),
        );
        test["counterexample"] = counterexample.and_then(|witness| witness.as_test.clone()).into();
    }
    if let Some(Explanation::Policies(notes)) = result.explanation.as_deref() {
        test["policies"] = notes.iter().map(explanation::policy_json).collect();
    }
    test
}
