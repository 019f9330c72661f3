//! The JSON document of `mutate`.

use serde::Serialize;

use crate::analysis::mutation::{Mutation, Status, Trial};
use crate::report::json::{DiagnosticJson, PathJson};

/// The whole document.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct MutationJson<'a> {
    is_valid: bool,
    is_success: bool,
    score: Option<f64>,
    minimum: Option<f64>,
    errors: Vec<DiagnosticJson<'a>>,
    warnings: Vec<DiagnosticJson<'a>>,
    failing_tests: Vec<&'a str>,
    exemptions: Vec<ExemptionJson<'a>>,
    suggestions: Option<SuggestionsJson<'a>>,
    assumptions: &'a [String],
    mutants: Vec<MutantJson<'a>>,
}

/// A policy or clause that is not mutated.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ExemptionJson<'a> {
    policy_id: &'a str,
    file: PathJson<'a>,
    line: usize,
    reason: &'a str,
}

/// The file that `--suggest` wrote.
#[derive(Debug, Serialize)]
struct SuggestionsJson<'a> {
    file: PathJson<'a>,
    tests: usize,
    kills: usize,
}

/// A mutant, and what became of it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct MutantJson<'a> {
    policy_id: &'a str,
    file: PathJson<'a>,
    line: usize,
    operator: &'static str,
    start: usize,
    end: usize,
    original: &'a str,
    replacement: &'a str,
    can_widen: bool,
    status: Option<&'static str>,
    killed_by: Option<&'a str>,
}

pub(super) fn status_name(status: Status) -> &'static str {
    match status {
        Status::Listed => "untried",
        Status::Killed => "killed",
        Status::Invalid => "invalid",
        Status::Equivalent => "equivalent",
        Status::Survived => "survived",
    }
}

impl<'a> MutationJson<'a> {
    pub(super) fn new(mutation: &'a Mutation) -> Self {
        let mut failing_tests = Vec::new();
        for (suite, result) in mutation.baseline.failures() {
            failing_tests.push(&*suite.cases[result.case].id);
        }
        let exemptions = mutation.exemptions.iter().map(|exemption| ExemptionJson {
            policy_id: &exemption.policy,
            file: PathJson(&exemption.place.file),
            line: exemption.place.line,
            reason: &exemption.reason,
        });
        let suggested = mutation.suggestions.as_ref().filter(|it| it.tests > 0);
        Self {
            is_valid: mutation.all_errors().is_empty(),
            is_success: mutation.is_success(),
            score: mutation.score().map(|score| score.0),
            minimum: mutation.options.min_score.map(|minimum| minimum.0),
            errors: DiagnosticJson::list(mutation.all_errors()),
            warnings: DiagnosticJson::list(mutation.all_warnings()),
            failing_tests,
            exemptions: exemptions.collect(),
            suggestions: suggested.map(|it| SuggestionsJson {
                file: PathJson(&it.path),
                tests: it.tests,
                kills: it.kills,
            }),
            assumptions: &mutation.assumptions,
            mutants: mutation.trials.iter().map(MutantJson::new).collect(),
        }
    }
}

impl<'a> MutantJson<'a> {
    fn new(trial: &'a Trial) -> Self {
        let (mutant, source) = (&trial.mutant, &trial.mutant.source);
        Self {
            policy_id: &mutant.policy_id,
            file: PathJson(&source.path),
            line: mutant.place().line,
            operator: mutant.operator.name(),
            start: source.file_offset(mutant.span.start),
            end: source.file_offset(mutant.span.end),
            original: source.slice(mutant.span),
            replacement: &mutant.replacement,
            can_widen: mutant.can_widen(),
            status: (trial.status != Status::Listed).then(|| status_name(trial.status)),
            killed_by: trial.killed_by.as_deref(),
        }
    }
}
