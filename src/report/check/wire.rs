//! The JSON of `validate` and `lint`. For a manifest, the first keys are RuleGate's own.

use precedent_base::input::Diagnostic;
use precedent_base::model::Language;
use serde::Serialize;

use crate::analysis::run::distinct;
use crate::report::init::LeftOutJson;
use crate::report::json::{DiagnosticJson, PathJson};
use crate::workspace::check::{Checked, CheckedFile, Depth};

/// The result for one file, or for several.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Document<'a> {
    is_valid: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_clean: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<PathJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    manifest: Option<PathJson<'a>>,
    policy_count: usize,
    errors: Vec<DiagnosticJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Vec<FindingJson<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test_count: Option<usize>,
    warnings: Vec<DiagnosticJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waived: Option<Vec<WaivedJson<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    assumptions: Option<Vec<&'a String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suites: Option<Vec<Self>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    left_out: Vec<LeftOutJson<'a>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct FindingJson<'a> {
    code: &'a str,
    severity: &'static str,
    path: Option<&'a str>,
    message: String,
    policy_id: Option<&'a str>,
    file: Option<PathJson<'a>>,
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    example: Option<&'a str>,
}

#[derive(Debug, Serialize)]
struct WaivedJson<'a> {
    #[serde(flatten)]
    finding: FindingJson<'a>,
    reason: &'a str,
}

impl<'a> Document<'a> {
    pub(super) fn new(checked: &'a Checked) -> Self {
        if let Some(file) = checked.single() {
            return Self::of_file(file, checked.depth);
        }
        let suites = checked.files.iter().map(|file| Self::of_file(file, checked.depth)).collect();
        let left_out = checked.left_out.iter().map(LeftOutJson::new).collect();
        Self { suites: Some(suites), left_out, ..Self::of_files(&checked.files, checked.depth) }
    }

    fn of_file(file: &'a CheckedFile, depth: Depth) -> Self {
        let mut document = Self::of_files(std::slice::from_ref(file), depth);
        if depth == Depth::Validate {
            document.file = Some(PathJson(&file.info.path));
        } else {
            document.manifest = Some(PathJson(&file.info.path));
        }
        if file.info.language == Language::Cedar {
            document.test_count = Some(file.info.test_count);
        }
        document
    }

    fn of_files(files: &'a [CheckedFile], depth: Depth) -> Self {
        let errors = DiagnosticJson::list(distinct(files.iter().flat_map(|file| &file.errors)));
        let mut document = Self {
            is_valid: errors.is_empty(),
            policy_count: files.iter().map(|file| file.policy_count).sum(),
            errors,
            warnings: DiagnosticJson::list(distinct(
                files.iter().flat_map(|file| file.info.warnings.iter().chain(&file.lint.advice)),
            )),
            ..Self::default()
        };
        if depth == Depth::Validate {
            return document;
        }
        let lints = || files.iter().map(|file| &file.lint);
        let findings: Vec<_> =
            lints().flat_map(|lint| &lint.findings).map(FindingJson::new).collect();
        document.is_clean = Some(document.is_valid && findings.is_empty());
        document.findings = Some(findings);
        let waived = lints().flat_map(|lint| &lint.waived);
        document.waived = Some(
            waived
                .map(|(finding, reason)| WaivedJson { finding: FindingJson::new(finding), reason })
                .collect(),
        );
        document.assumptions = Some(distinct(lints().flat_map(|lint| &lint.assumptions)));
        document
    }
}

impl<'a> FindingJson<'a> {
    fn new(finding: &'a Diagnostic) -> Self {
        Self {
            code: finding.code.as_str(),
            severity: finding.severity.name(),
            path: finding.path.as_deref(),
            message: finding.summary(),
            policy_id: finding.policy.as_deref(),
            file: finding.file.as_deref().map(PathJson),
            line: finding.place.as_ref().map(|place| place.line),
            example: finding.example.as_deref(),
        }
    }
}
