//! A test run as JUnit XML.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use precedent_base::input::{Diagnostic, paths};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::privacy::Privacy;
use super::screen::{Lines, visible};
use super::{coverage, diagnostics, failure};
use crate::analysis::run::{Run, SuiteRun};

/// Readers require a `time`. We read no clock, so that the same run gives the same file.
const TIME: Duration = Duration::ZERO;

/// A suite whose cases have distinct names, since readers merge those that share one.
#[derive(Debug)]
struct Suite {
    name: String,
    xml: TestSuite,
    names: Names,
}

/// The names that are taken, and how often each was asked for.
#[derive(Debug, Default)]
struct Names {
    taken: HashSet<String>,
    uses: HashMap<String, usize>,
}

pub(super) fn run(run: &Run, privacy: Privacy) -> Option<String> {
    let mut report = Report::new("precedent");
    report.set_time(TIME);
    report.add_test_suites(run.suites.iter().map(|suite| file(suite, privacy)));
    let mut others = Suite::new("precedent");
    for error in &run.errors {
        others.add_error(error);
    }
    if let Some(message) = run.coverage.as_ref().and_then(coverage::shortfall) {
        let case = others.case("coverage", failed(NonSuccessKind::Failure, &message, ""));
        others.xml.add_test_case(case);
    }
    if !others.xml.test_cases.is_empty() {
        report.add_test_suite(others.xml);
    }
    report.to_string().ok()
}

fn file(run: &SuiteRun, privacy: Privacy) -> TestSuite {
    let mut suite = Suite::new(&paths::short(&run.info.path));
    for error in &run.errors {
        suite.add_error(error);
    }
    for result in &run.results {
        let case = &run.cases[result.case];
        let status = match result.mismatch {
            None => TestCaseStatus::success(),
            Some(_) => failed(
                NonSuccessKind::Failure,
                &failure::headline(case, result),
                &failure::details(run, result, privacy),
            ),
        };
        let mut test = suite.case(&case.id, status);
        test.extra.insert("file".into(), (&suite.name).into());
        test.extra.insert("line".into(), run.place(result).line.to_string().into());
        suite.xml.add_test_case(test);
    }
    suite.xml
}

impl Suite {
    fn new(name: &str) -> Self {
        let name = visible(name).into_owned();
        let mut xml = TestSuite::new(&name);
        xml.set_time(TIME);
        Self { name, xml, names: Names::default() }
    }

    fn case(&mut self, name: &str, status: TestCaseStatus) -> TestCase {
        let mut case = TestCase::new(self.names.distinct(&visible(name)), status);
        case.set_classname(&self.name).set_time(TIME);
        case
    }

    fn add_error(&mut self, error: &Diagnostic) {
        let mut details = Lines::default();
        diagnostics::errors(&mut details, [error]);
        let name = match diagnostics::location(error) {
            Some(place) => format!("{} at {place}", error.code),
            None => error.code.to_string(),
        };
        let case =
            self.case(&name, failed(NonSuccessKind::Error, &error.summary(), &details.plain()));
        self.xml.add_test_case(case);
    }
}

impl Names {
    fn distinct(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.taken.insert(name.clone()) {
            let uses = self.uses.entry(wanted.to_owned()).or_insert(1);
            *uses += 1;
            name = format!("{wanted} ({uses})");
        }
        name
    }
}

fn failed(kind: NonSuccessKind, message: &str, details: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(&*visible(message)).set_description(details);
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numbered_name_is_not_given_twice() {
        let mut names = Names::default();
        let given = ["a", "a (2)", "a", "a"].map(|name| names.distinct(name));
        assert_eq!(given, ["a", "a (2)", "a (3)", "a (4)"]);
    }
}
