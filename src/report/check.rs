//! The results of `validate` and `lint`.

use serde_json::{Value as Json, json};
use std::io;

use super::annotation::Annotation;
use super::formats::Report;
use super::json::{self, JsonOutput};
use super::screen::{BAD, CAUTION, GOOD, Lines, Screen, Verbosity};
use super::{diagnostics, github};
use crate::analysis::run::distinct;
use crate::input::{Diagnostic, Severity, paths};
use crate::model::Language;
use crate::workspace::check::{Checked, CheckedFile, Depth};

impl Checked {
    fn is_lint(&self) -> bool {
        self.depth != Depth::Validate
    }

    fn errors(&self) -> Vec<&Diagnostic> {
        distinct(self.files.iter().flat_map(|file| &file.errors))
    }

    fn warnings(&self) -> Vec<&Diagnostic> {
        distinct(self.files.iter().flat_map(|file| &file.info.warnings))
    }

    fn findings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.files.iter().flat_map(|file| &file.lint.findings)
    }

    fn single(&self) -> Option<&CheckedFile> {
        if self.is_single { self.files.first() } else { None }
    }

    fn file_json(&self, file: &CheckedFile) -> Json {
        let (is_valid, path) = (file.errors.is_empty(), json::path(&file.info.path));
        let mut document = match self.is_lint() {
            false => json!({ "isValid": is_valid, "file": path }),
            true => {
                json!({
                    "isValid": is_valid,
                    "isClean": is_valid && file.lint.findings.is_empty(),
                    "manifest": path,
                })
            }
        };
        json::extend(
            &mut document,
            json!({ "policyCount": file.policy_count, "errors": json::diagnostics(&file.errors) }),
        );
        if self.is_lint() {
            document["findings"] = file.lint.findings.iter().map(finding_json).collect();
        }
        if file.info.language == Language::Cedar {
            document["testCount"] = file.info.test_count.into();
        }
        document["warnings"] = json::diagnostics(&file.info.warnings);
        document
    }
}

impl Report for Checked {
    fn is_success(&self) -> bool {
        Self::is_success(self)
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, self.warnings());
        let rulegate = self.single().filter(|file| file.info.language == Language::RuleGate);
        match rulegate.filter(|file| !file.errors.is_empty()) {
            Some(file) => {
                let files = if self.is_lint() { &[][..] } else { &[("File", &*file.info.path)] };
                diagnostics::rulegate_errors(
                    &mut screen.err,
                    "RuleGate manifest is invalid.",
                    files,
                    &self.errors(),
                );
            }
            None => diagnostics::errors(&mut screen.err, self.errors()),
        }
        self.findings()
            .for_each(|finding| write_finding(&mut screen.out, finding, rulegate.is_some()));
        if let count @ 1.. = self.findings().count() {
            return screen.out.line(format!("{count} lint finding(s)."));
        }
        for file in self
            .files
            .iter()
            .filter(|file| file.errors.is_empty() && screen.verbosity > Verbosity::Quiet)
        {
            let kind = if file.info.language == Language::RuleGate {
                "RuleGate manifest"
            } else {
                "Cedar fixture"
            };
            let verdict = if self.is_lint() { "has no lint findings" } else { "is valid" };
            if !self.is_single {
                screen.out.styled(
                    GOOD,
                    "OK",
                    format!(" {kind} {} {verdict}.", paths::short(&file.info.path)),
                );
                continue;
            }
            screen.out.styled(GOOD, format!("{kind} {verdict}."), "");
            if !self.is_lint() {
                screen.out.gap();
                screen.out.line(format!("File: {}", file.info.path.display()));
            }
            screen.out.line(format!("Policies: {}", file.policy_count));
            if !self.is_lint() && rulegate.is_none() {
                screen.out.line(format!("Tests: {}", file.info.test_count));
            }
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        if let Some(file) = self.single() {
            return out.write(&self.file_json(file));
        }
        let mut document = json!({
            "isValid": self.errors().is_empty(),
            "policyCount": self.files.iter().map(|file| file.policy_count).sum::<usize>(),
            "errors": json::diagnostics(self.errors()),
            "warnings": json::diagnostics(self.warnings()),
        });
        if self.is_lint() {
            json::extend(
                &mut document,
                json!({
                    "isClean": Self::is_success(self),
                    "findings": self.findings().map(finding_json).collect::<Json>(),
                }),
            );
        }
        document["suites"] = self.files.iter().map(|file| self.file_json(file)).collect();
        out.write(&document)
    }

    fn annotations(&self) -> Vec<Annotation> {
        let findings = self.findings().map(|it| {
            Annotation::new(it.severity.name(), it.place.as_ref(), it.code.as_str(), it.summary())
        });
        github::diagnostics(self.errors(), self.warnings()).chain(findings).collect()
    }
}

fn write_finding(lines: &mut Lines, finding: &Diagnostic, rulegate_layout: bool) {
    let style = if finding.severity == Severity::Error { BAD } else { CAUTION };
    lines.styled(style, finding.severity.name().to_uppercase(), format!(" {}", finding.code));
    match &finding.place {
        Some(place) if rulegate_layout => {
            lines.line(format!("  Path: {}", finding.path.as_deref().unwrap_or_default()));
            lines.line(format!("  Line {}: {}", place.line, finding.message));
        }
        Some(place) => lines.line(format!("  {place}: {}", finding.message)),
        None => lines.line(format!("  {}", finding.message)),
    }
    if let Some(help) = &finding.help {
        lines.line(format!("  help: {help}"));
    }
    lines.gap();
}

fn finding_json(finding: &Diagnostic) -> Json {
    json!({
        "code": finding.code.as_str(),
        "severity": finding.severity.name(),
        "path": finding.path,
        "message": finding.summary(),
        "policyId": finding.policy,
        "file": finding.file.as_deref().map(json::path),
    "line": finding.place.as_ref().map(|place| place.line),
    })
}
