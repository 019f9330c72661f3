//! The JSON document of `explain`. It starts with RuleGate's keys, in either language.

use precedent_base::model::{
    ConditionNote, Explanation, Language, Name, PolicyNote, RequirementNote,
};
use serde::Serialize;

use crate::analysis::explain::Explained;
use crate::report::failure::notes;
use crate::report::json::{DiagnosticJson, PathJson, errors_of};
use crate::report::privacy::Privacy;

/// The whole document.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ExplainedJson<'a> {
    is_valid: bool,
    fixture: Option<PathJson<'a>>,
    manifest: Option<PathJson<'a>>,
    test_id: Option<&'a str>,
    outcome: Option<&'static str>,
    policy_id: Option<&'a str>,
    failure_codes: &'a [Name],
    sensitive_values_redacted: bool,
    errors: Vec<DiagnosticJson<'a>>,
    requirements: Vec<RequirementJson<'a>>,
    warnings: Vec<DiagnosticJson<'a>>,
    #[serde(flatten)]
    cedar: Option<CedarJson<'a>>,
}

/// The keys that Cedar adds.
#[derive(Debug, Default, Serialize)]
struct CedarJson<'a> {
    principal: Option<&'a str>,
    action: Option<&'a str>,
    resource: Option<&'a str>,
    reasons: &'a [Name],
    policies: Vec<PolicyJson<'a>>,
    objections: Vec<DiagnosticJson<'a>>,
    assumptions: &'a [String],
}

/// A Cedar policy, and what became of each of its conditions.
#[derive(Debug, Serialize)]
pub(in crate::report) struct PolicyJson<'a> {
    id: &'a str,
    effect: &'static str,
    file: PathJson<'a>,
    line: usize,
    result: &'static str,
    determined: bool,
    closeness: Option<usize>,
    conditions: Vec<ConditionJson<'a>>,
}

/// What became of one condition of a Cedar policy.
#[derive(Debug, Serialize)]
struct ConditionJson<'a> {
    text: &'a str,
    line: usize,
    clause: &'static str,
    result: &'static str,
    decisive: bool,
    error: Option<&'a String>,
    values: Vec<ValueJson<'a>>,
}

/// What became of a RuleGate requirement and those below it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct RequirementJson<'a> {
    kind: &'static str,
    outcome: &'static str,
    requirement_id: Option<&'a str>,
    failure_codes: &'a [Name],
    attribute_source: Option<&'static str>,
    attribute_name: Option<&'a str>,
    compared_attribute_source: Option<&'static str>,
    compared_attribute_name: Option<&'a str>,
    children: Vec<RequirementJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    values: Vec<ValueJson<'a>>,
}

/// An operand and its value.
#[derive(Debug, Serialize)]
struct ValueJson<'a> {
    text: &'a str,
    value: &'a str,
}

/// A file of unknown language is reported as RuleGate would.
pub(super) fn is_rulegate(explained: &Explained) -> bool {
    explained.info.as_ref().is_none_or(|info| info.language == Language::RuleGate)
}

impl<'a> ExplainedJson<'a> {
    pub(super) fn new(explained: &'a Explained, privacy: Privacy) -> Self {
        let info = explained.info.as_ref();
        let test = explained.result.as_ref().ok();
        let mut document = Self {
            is_valid: test.is_some(),
            fixture: info.map(|info| PathJson(&info.path)),
            test_id: explained.id.as_deref(),
            outcome: test.map(|test| test.decision.outcome.name()),
            policy_id: test.and_then(|test| test.decision.policy.as_deref()),
            sensitive_values_redacted: privacy == Privacy::Redact,
            errors: DiagnosticJson::list(errors_of(&explained.result)),
            warnings: DiagnosticJson::list(info.into_iter().flat_map(|info| &info.warnings)),
            ..Self::default()
        };
        if !is_rulegate(explained) {
            document.cedar = Some(CedarJson::new(explained, privacy));
            return document;
        }
        document.manifest = info.and_then(|info| info.policies.as_deref()).map(PathJson);
        if let Some(test) = test {
            document.failure_codes = &test.decision.reasons;
            if let Some(Explanation::Requirements(Some(root))) = &test.explanation {
                document.requirements.push(RequirementJson::new(root, privacy));
            }
        }
        document
    }
}

impl<'a> CedarJson<'a> {
    fn new(explained: &'a Explained, privacy: Privacy) -> Self {
        let Ok(test) = &explained.result else { return Self::default() };
        let request = test.request.as_ref();
        Self {
            principal: request.map(|it| &*it.principal),
            action: request.map(|it| &*it.action),
            resource: request.map(|it| &*it.resource),
            reasons: &test.decision.reasons,
            policies: match &test.explanation {
                Some(Explanation::Policies(all)) => PolicyJson::list(all, privacy),
                _ => Vec::new(),
            },
            objections: DiagnosticJson::list(&test.decision.validation_errors),
            assumptions: test.decision.proof.as_ref().map_or(&[], |proof| proof.assumptions()),
        }
    }
}

impl<'a> PolicyJson<'a> {
    pub(in crate::report) fn list(notes: &'a [PolicyNote], privacy: Privacy) -> Vec<Self> {
        notes.iter().map(|note| Self::new(note, privacy)).collect()
    }

    fn new(note: &'a PolicyNote, privacy: Privacy) -> Self {
        Self {
            id: &note.id,
            effect: note.effect.name(),
            file: PathJson(&note.place.file),
            line: note.place.line,
            result: note.result.name(),
            determined: note.determined,
            closeness: note.closeness,
            conditions: note.conditions.iter().map(|it| ConditionJson::new(it, privacy)).collect(),
        }
    }
}

impl<'a> ConditionJson<'a> {
    fn new(note: &'a ConditionNote, privacy: Privacy) -> Self {
        Self {
            text: &note.text,
            line: note.line,
            clause: note.clause.name(),
            result: note.result.name(),
            decisive: note.stopped_it,
            error: notes::error_of(note, privacy),
            values: notes::values_of(note, privacy).into_iter().map(ValueJson::new).collect(),
        }
    }
}

impl<'a> RequirementJson<'a> {
    fn new(note: &'a RequirementNote, privacy: Privacy) -> Self {
        let [own, compared] = note.attributes.each_ref().map(Option::as_ref);
        Self {
            kind: note.kind,
            outcome: note.outcome.name(),
            requirement_id: note.id.as_deref(),
            failure_codes: &note.codes,
            attribute_source: own.map(|(source, _)| *source),
            attribute_name: own.map(|(_, name)| name.as_str()),
            compared_attribute_source: compared.map(|(source, _)| *source),
            compared_attribute_name: compared.map(|(_, name)| name.as_str()),
            children: note.children.iter().map(|child| Self::new(child, privacy)).collect(),
            values: privacy.items(&note.values).iter().map(ValueJson::new).collect(),
        }
    }
}

impl<'a> ValueJson<'a> {
    fn new((text, value): &'a (String, String)) -> Self {
        Self { text, value }
    }
}
