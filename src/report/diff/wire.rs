//! The JSON of `diff`. `docs/diff.md` describes the keys.

use precedent_base::model::{Change, Direction, Language, Name};
use serde::Serialize;

use super::review;
use crate::analysis::diff::{Comparison, Verdict};
use crate::analysis::run::distinct;
use crate::report::json::{DiagnosticJson, PathJson};
use crate::report::privacy::Privacy;
use crate::report::witness::{self, LinkJson};
use crate::workspace::diff::Diff;

/// The lists hold what all projects have, so that a folder reads like a file.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Document<'a> {
    is_valid: bool,
    is_success: bool,
    verdict: Option<&'static str>,
    proved: bool,
    conclusion: Option<&'static str>,
    not_proved: Vec<String>,
    assumptions: Vec<&'a str>,
    notes: Vec<&'a str>,
    causes: Vec<CauseJson<'a>>,
    changes: Vec<ChangeJson<'a>>,
    data_changes: Vec<ChangeJson<'a>>,
    projects: Vec<ProjectJson<'a>>,
    errors: Vec<DiagnosticJson<'a>>,
    warnings: Vec<DiagnosticJson<'a>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ProjectJson<'a> {
    file: PathJson<'a>,
    verdict: &'static str,
    is_success: bool,
    causes: Vec<&'a str>,
}

#[derive(Debug, Serialize)]
struct CauseJson<'a> {
    id: &'a str,
    kind: &'static str,
    name: &'a str,
    file: PathJson<'a>,
    line: usize,
    gains: Vec<&'a str>,
    losses: Vec<&'a str>,
    accepted: bool,
    fails: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ChangeJson<'a> {
    #[serde(flatten)]
    who: Who<'a>,
    action: &'a str,
    resource: &'a str,
    before: &'static str,
    after: &'static str,
    source: &'static str,
    policies: &'a [Name],
    test: Option<&'a str>,
    context_of: Option<&'a str>,
    with: Vec<String>,
    because: Vec<String>,
    links: Vec<LinkJson<'a>>,
    causes: Vec<&'a str>,
}

/// Each language has its own word for it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
enum Who<'a> {
    Principal(&'a str),
    Subject(&'a str),
}

impl<'a> Document<'a> {
    pub(super) fn new(diff: &'a Diff, privacy: Privacy) -> Self {
        let verdict = diff.verdict();
        let mut document = Self {
            is_valid: verdict.is_some(),
            is_success: diff.is_success(),
            verdict: verdict.map(Verdict::name),
            proved: verdict.is_some() && diff.comparisons().all(|(_, it)| it.is_proved()),
            conclusion: verdict.map(|verdict| review::conclusion(diff, verdict)),
            assumptions: distinct(diff.comparisons().flat_map(|(_, it)| it.assumptions())),
            errors: DiagnosticJson::list(diff.all_errors()),
            warnings: DiagnosticJson::list(diff.all_warnings()),
            ..Self::default()
        };
        for (info, comparison) in diff.comparisons() {
            document.add(info.language, comparison, privacy);
            document.projects.push(ProjectJson {
                file: PathJson(&info.path),
                verdict: comparison.verdict().name(),
                is_success: comparison.passes(diff.fail_on),
                causes: comparison.causes.iter().map(|cause| cause.id.as_str()).collect(),
            });
        }
        document
    }

    fn add(&mut self, language: Language, comparison: &'a Comparison, privacy: Privacy) {
        self.not_proved.extend(comparison.not_proved());
        self.notes.extend(comparison.notes.iter().map(String::as_str));
        for (index, (cause, changes)) in
            comparison.causes.iter().zip(comparison.changes_by_cause()).enumerate()
        {
            self.causes.push(CauseJson {
                id: &cause.id,
                kind: cause.kind.name(),
                name: &cause.name,
                file: PathJson(&cause.place.file),
                line: cause.place.line,
                gains: Change::actions(changes.iter().copied(), Direction::Gain),
                losses: Change::actions(changes.iter().copied(), Direction::Loss),
                accepted: comparison.accepted.contains(&index),
                fails: comparison.failing.contains(&index),
                reason: comparison.opaque.get(&index).map(|edit| edit.reason.as_str()),
            });
        }
        let as_json = |change| ChangeJson::new(change, language, comparison, privacy);
        self.changes.extend(comparison.changes().iter().map(as_json));
        self.data_changes.extend(comparison.data_changes.iter().map(as_json));
    }
}

impl<'a> ChangeJson<'a> {
    fn new(
        change: &'a Change,
        language: Language,
        comparison: &'a Comparison,
        privacy: Privacy,
    ) -> Self {
        let (witness, request) = (&change.witness, &change.witness.request);
        Self {
            who: match language {
                Language::Cedar => Who::Principal(&request.principal),
                Language::RuleGate => Who::Subject(&request.principal),
            },
            action: &request.action,
            resource: &request.resource,
            before: change.before.name(),
            after: change.after.name(),
            source: witness.origin.name(),
            policies: &change.policies,
            test: witness.test.as_deref(),
            context_of: witness.context_of.as_deref(),
            with: witness::changed_facts(witness, privacy),
            because: witness::deciding_facts(witness, privacy),
            links: witness.links.iter().map(LinkJson::new).collect(),
            causes: change.causes.iter().map(|it| comparison.causes[*it].id.as_str()).collect(),
        }
    }
}
