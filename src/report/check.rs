//! The results of `validate` and `lint`.

use serde_json::{Value as Json, json};

use super::github::{self, Annotation};
use super::screen::{BAD, CAUTION, GOOD, Lines, Screen, Verbosity};
use super::{Report, diagnostics, json};
use crate::analysis::run::distinct;
use crate::input::{Diagnostic, paths};
use crate::model::{Finding, Language, Severity};
use crate::workspace::check::{Checked, CheckedFile};

impl Checked {
    fn errors(&self) -> Vec<&Diagnostic> {
        distinct(self.files.iter().flat_map(|file| &file.errors))
    }

    fn warnings(&self) -> Vec<&Diagnostic> {
        distinct(self.files.iter().flat_map(|file| &file.about.warnings))
    }

    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.files.iter().flat_map(|file| &file.findings)
    }

    fn single(&self) -> Option<&CheckedFile> {
        self.files.first().filter(|_| self.is_single)
    }

    fn file_json(&self, file: &CheckedFile) -> Json {
        let (is_valid, path) = (file.errors.is_empty(), json::path(&file.about.path));
        let mut document = match self.is_lint {
            false => json!({ "isValid": is_valid, "file": path }),
            true => {
                json!({
                    "isValid": is_valid,
                    "isClean": is_valid && file.findings.is_empty(),
                    "manifest": path,
                })
            }
        };
        json::extend(
            &mut document,
            json!({ "policyCount": file.policy_count, "errors": json::diagnostics(&file.errors) }),
        );
        if self.is_lint {
            document["findings"] = file.findings.iter().map(finding_json).collect();
        }
        if file.about.language == Language::Cedar {
            document["testCount"] = file.about.test_count.into();
        }
        document["warnings"] = json::diagnostics(&file.about.warnings);
        document
    }
}

impl Report for Checked {
    fn is_success(&self) -> bool {
        Self::is_success(self)
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, self.warnings());
        let rulegate = self.single().filter(|file| file.about.language == Language::RuleGate);
        match rulegate.filter(|file| !file.errors.is_empty()) {
            Some(file) => {
                let files = if self.is_lint { &[][..] } else { &[("File", &*file.about.path)] };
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
            let kind = if file.about.language == Language::RuleGate {
                "RuleGate manifest"
            } else {
                "Cedar fixture"
            };
            let verdict = if self.is_lint { "has no lint findings" } else { "is valid" };
            if !self.is_single {
                screen.out.styled(
                    GOOD,
                    "OK",
                    format!(" {kind} {} {verdict}.", paths::short(&file.about.path)),
                );
                continue;
            }
            screen.out.styled(GOOD, format!("{kind} {verdict}."), "");
            if !self.is_lint {
                screen.out.gap();
                screen.out.line(format!("File: {}", file.about.path.display()));
            }
            screen.out.line(format!("Policies: {}", file.policy_count));
            if !self.is_lint && rulegate.is_none() {
                screen.out.line(format!("Tests: {}", file.about.test_count));
            }
        }
    }

    fn json(&self) -> Json {
        if let Some(file) = self.single() {
            return self.file_json(file);
        }
        let mut document = json!({
            "isValid": self.errors().is_empty(),
            "policyCount": self.files.iter().map(|file| file.policy_count).sum::<usize>(),
            "errors": json::diagnostics(self.errors()),
            "warnings": json::diagnostics(self.warnings()),
        });
        if self.is_lint {
            json::extend(
                &mut document,
                json!({
                    "isClean": Self::is_success(self),
                    "findings": self.findings().map(finding_json).collect::<Json>(),
                }),
            );
        }
        document["suites"] = self.files.iter().map(|file| self.file_json(file)).collect();
        document
    }

    fn annotations(&self) -> Vec<Annotation> {
        let findings = self
            .findings()
            .map(|it| Annotation::new(it.severity.name(), Some(&it.place), it.code, &*it.message));
        github::diagnostics(self.errors(), self.warnings()).chain(findings).collect()
    }
}

fn write_finding(lines: &mut Lines, finding: &Finding, rulegate_layout: bool) {
    let style = if finding.severity == Severity::Error { BAD } else { CAUTION };
    lines.styled(style, finding.severity.name().to_uppercase(), format!(" {}", finding.code));
    if rulegate_layout {
        lines.line(format!("  Path: {}", finding.path));
        lines.line(format!("  Line {}: {}", finding.place.line, finding.message));
    } else {
        lines.line(format!("  {}: {}", finding.place, finding.message));
    }
    lines.gap();
}

fn finding_json(finding: &Finding) -> Json {
    json!({
        "code": finding.code,
        "severity": finding.severity.name(),
        "path": finding.path,
        "message": finding.message,
        "policyId": finding.policy,
        "file": json::path(&finding.place.file),
        "line": finding.place.line,
    })
}
