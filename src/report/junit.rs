//! A test run as JUnit XML.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::failure;
use super::screen::{Lines, visible};
use crate::analysis::run::Run;
use crate::input::{Diagnostic, paths};

pub(super) fn run(run: &Run) -> Option<String> {
    let mut report = Report::new("precedent");
    for suite in &run.suites {
        let name = visible(&paths::short(&suite.info.path)).into_owned();
        let mut xml = TestSuite::new(&name);
        xml.add_test_cases(suite.errors.iter().map(error));
        for result in &suite.results {
            let case = &suite.cases[result.case];
            let status = match result.mismatch {
                None => TestCaseStatus::success(),
                Some(_) => failed(
                    NonSuccessKind::Failure,
                    &failure::headline(case, result),
                    &failure::details(suite, result),
                ),
            };
            let mut test = TestCase::new(&*visible(&case.id), status);
            test.set_classname(&name);
            test.extra.insert("file".into(), (&name).into());
            test.extra.insert("line".into(), suite.place(result).line.to_string().into());
            xml.add_test_case(test);
        }
        report.add_test_suite(xml);
    }
    let mut others: Vec<TestCase> = run.errors.iter().map(error).collect();
    if let Some(message) = run.coverage.as_ref().and_then(super::coverage::shortfall) {
        others.push(TestCase::new(
            "coverage",
            failed(NonSuccessKind::Failure, &message, &Lines::default()),
        ));
    }
    if !others.is_empty() {
        let mut xml = TestSuite::new("precedent");
        xml.add_test_cases(others);
        report.add_test_suite(xml);
    }
    report.to_string().ok()
}

fn error(error: &Diagnostic) -> TestCase {
    let mut details = Lines::default();
    super::diagnostics::errors(&mut details, [error]);
    TestCase::new(error.code.as_str(), failed(NonSuccessKind::Error, &error.summary(), &details))
}

fn failed(kind: NonSuccessKind, message: &str, details: &Lines) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(&*visible(message)).set_description(details.plain());
    status
}
