//! The JSON document of `test`. Its tests are made one by one while they are written.

use std::io;
use std::num::NonZeroUsize;

use precedent_base::input::Diagnostic;
use precedent_base::model::{Decision, Language, Name, Revised, Suspect, Witness};
use serde::Serialize;

use crate::analysis::run::{Run, SuiteRun, TestResult};
use crate::report::coverage::CoverageJson;
use crate::report::explanation::PolicyJson;
use crate::report::failure;
use crate::report::json::{DiagnosticJson, JsonOutput, PathJson, Streamed};
use crate::report::privacy::Privacy;
use crate::report::witness::LinkJson;
use crate::report::words::unchecked;

/// A run, or one file of it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a, R> {
    is_valid: bool,
    is_success: bool,
    #[serde(flatten)]
    files: Option<Files<'a>>,
    filter: Option<&'a str>,
    total_test_count: usize,
    selected_test_count: usize,
    passed_test_count: usize,
    failed_test_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    left_out_proof_count: Option<NonZeroUsize>,
    errors: Vec<DiagnosticJson<'a>>,
    #[serde(flatten)]
    results: R,
    warnings: Vec<DiagnosticJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unchecked: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<CoverageJson<'a>>,
}

/// What one file of tests names.
#[derive(Debug, Serialize)]
struct Files<'a> {
    fixture: PathJson<'a>,
    manifest: Option<PathJson<'a>>,
}

/// The tests of one file, or the documents of several files.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
enum Results<T> {
    Tests(T),
    Suites(T),
}

/// One test, with RuleGate's keys first.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Test<'a> {
    id: &'a str,
    description: Option<&'a str>,
    passed: bool,
    expected_outcome: &'static str,
    actual_outcome: &'static str,
    expected_failure_codes: Option<&'a [Name]>,
    actual_failure_codes: &'a [Name],
    policy_id: Option<&'a str>,
    #[serde(flatten)]
    cedar: Option<CedarTest<'a>>,
}

/// The keys that a Cedar test adds.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct CedarTest<'a> {
    principal: Option<&'a str>,
    action: Option<&'a str>,
    resource: Option<&'a str>,
    expected_reasons: Option<&'a [Name]>,
    actual_reasons: &'a [Name],
    expected_errors: Option<&'a [Name]>,
    actual_errors: Option<&'a [Name]>,
    expected_error_count: usize,
    actual_error_count: usize,
    line: usize,
    #[serde(flatten)]
    failure: Option<Failure<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    policies: Option<Vec<PolicyJson<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    assumptions: Option<&'a [String]>,
}

/// The keys that a failed Cedar test adds.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Failure<'a> {
    message: String,
    errors: Vec<DiagnosticJson<'a>>,
    counterexample: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refuted_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    assumed_links: Vec<LinkJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    broken_by: Vec<&'a str>,
    suspects: Vec<SuspectJson<'a>>,
}

/// A policy that may be at fault.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct SuspectJson<'a> {
    policy_id: &'a str,
    file: PathJson<'a>,
    line: usize,
    rank: usize,
    effect: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    link_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<&'static str>,
}

impl<'a> SuspectJson<'a> {
    fn new(suspect: &'a Suspect) -> Self {
        Self {
            policy_id: &suspect.id,
            file: PathJson(&suspect.place.file),
            line: suspect.place.line,
            rank: suspect.rank,
            effect: suspect.effect.name(),
            link_id: suspect.link.as_deref(),
            change: suspect.revised.map(Revised::name),
        }
    }
}

pub(super) fn write(run: &Run, out: JsonOutput<'_>) -> io::Result<()> {
    let privacy = out.privacy;
    if let Some(suite) = run.single() {
        return out.write(&whole(run, Some(files(suite)), tests(suite, privacy)));
    }
    let suites = Streamed(run.suites.iter().map(|suite| part(run, suite, privacy)));
    out.write(&whole(run, None, Results::Suites(suites)))
}

fn whole<'a>(run: &'a Run, files: Option<Files<'a>>, results: impl Serialize) -> impl Serialize {
    let (errors, selected, failed) = (run.all_errors(), run.selected(), run.failed());
    Document {
        is_valid: errors.is_empty(),
        is_success: run.is_success(),
        files,
        filter: run.filter.as_deref(),
        total_test_count: run.total(),
        selected_test_count: selected,
        passed_test_count: selected - failed,
        failed_test_count: failed,
        left_out_proof_count: NonZeroUsize::new(run.proofs_left_out()),
        errors: DiagnosticJson::list(errors),
        results,
        warnings: DiagnosticJson::list(run.all_warnings()),
        unchecked: unchecked(&run.unchecked()),
        coverage: run.coverage.as_ref().map(CoverageJson::new),
    }
}

fn part<'a>(run: &'a Run, suite: &'a SuiteRun, privacy: Privacy) -> impl Serialize {
    let (selected, failed) = (suite.results.len(), suite.failed());
    Document {
        is_valid: suite.errors.is_empty(),
        is_success: suite.errors.is_empty() && failed == 0,
        files: Some(files(suite)),
        filter: run.filter.as_deref(),
        total_test_count: suite.info.test_count,
        selected_test_count: selected,
        passed_test_count: selected - failed,
        failed_test_count: failed,
        left_out_proof_count: NonZeroUsize::new(suite.info.proofs_left_out),
        errors: DiagnosticJson::list(&suite.errors),
        results: tests(suite, privacy),
        warnings: DiagnosticJson::list(&suite.info.warnings),
        unchecked: Vec::new(),
        coverage: None,
    }
}

fn files(suite: &SuiteRun) -> Files<'_> {
    Files {
        fixture: PathJson(&suite.info.path),
        manifest: suite.info.policies.as_deref().map(PathJson),
    }
}

fn tests(suite: &SuiteRun, privacy: Privacy) -> impl Serialize {
    Results::Tests(Streamed(suite.results.iter().map(move |result| test(suite, result, privacy))))
}

fn test<'a>(suite: &'a SuiteRun, result: &'a TestResult, privacy: Privacy) -> Test<'a> {
    let (case, decision) = (&suite.cases[result.case], result.answer.as_ref().ok());
    let mut test = Test {
        id: &case.id,
        description: case.description.as_deref(),
        passed: result.mismatch.is_none(),
        expected_outcome: case.expect.outcome.name(),
        actual_outcome: decision.map_or("error", |decision| decision.outcome.name()),
        expected_failure_codes: None,
        actual_failure_codes: &[],
        policy_id: decision.and_then(|decision| decision.policy.as_deref()),
        cedar: None,
    };
    match suite.info.language {
        Language::Cedar => test.cedar = Some(cedar_test(suite, result, privacy)),
        Language::RuleGate => {
            test.expected_failure_codes = case.expect.reasons.names();
            test.actual_failure_codes = decision.map_or(&[], |decision| &decision.reasons);
        }
    }
    test
}

fn cedar_test<'a>(suite: &'a SuiteRun, result: &'a TestResult, privacy: Privacy) -> CedarTest<'a> {
    let (case, decision) = (&suite.cases[result.case], result.answer.as_ref().ok());
    let counterexample = decision.and_then(|decision| decision.counterexample.as_deref());
    let request = case.request.as_ref().or(counterexample.map(|witness| &witness.request));
    let policies = result.policy_notes().map(|notes| PolicyJson::list(notes, privacy));
    CedarTest {
        principal: request.map(|request| &*request.principal),
        action: request.map(|request| &*request.action),
        resource: request.map(|request| &*request.resource),
        expected_reasons: case.expect.reasons.names(),
        actual_reasons: decision.map_or(&[], |decision| &decision.reasons),
        expected_errors: case.expect.errors.names(),
        actual_errors: decision.map_or(Some(&[]), |decision| decision.errors.names()),
        expected_error_count: case.expect.errors.count(),
        actual_error_count: decision.map_or(0, |decision| decision.errors.count()),
        line: suite.place(result).line,
        failure: result.mismatch.map(|_| failure_of(suite, result, counterexample, privacy)),
        policies,
        assumptions: decision.and_then(assumptions),
    }
}

fn failure_of<'a>(
    suite: &SuiteRun,
    result: &'a TestResult,
    counterexample: Option<&'a Witness>,
    privacy: Privacy,
) -> Failure<'a> {
    let links = counterexample.iter().flat_map(|witness| &witness.links).map(LinkJson::new);
    Failure {
        message: failure::details(suite, result, privacy).trim_end().to_owned(),
        errors: errors(result).iter().map(|it| DiagnosticJson::of_test(it, privacy)).collect(),
        counterexample: counterexample.and_then(|witness| witness.as_test.as_deref()),
        refuted_by: counterexample.and_then(failure::refuting_test),
        assumed_links: links.collect(),
        broken_by: counterexample.iter().flat_map(|it| &it.breakers).map(|(id, _)| &**id).collect(),
        suspects: result.suspects.iter().map(SuspectJson::new).collect(),
    }
}

fn errors(result: &TestResult) -> &[Diagnostic] {
    match &result.answer {
        Ok(decision) => &decision.validation_errors,
        Err(why) => std::slice::from_ref(why),
    }
}

/// Only a claim has this key. It is empty for a claim that is refuted.
fn assumptions(decision: &Decision) -> Option<&[String]> {
    match (&decision.proof, &decision.counterexample) {
        (Some(proof), _) => Some(proof.assumptions()),
        (None, Some(_)) => Some(&[]),
        (None, None) => None,
    }
}
