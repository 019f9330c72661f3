//! The results of `validate` and `lint`.

mod wire;

use std::io;

use precedent_base::input::{Diagnostic, Severity, paths};
use precedent_base::model::Language;

use super::annotation::Annotation;
use super::formats::Report;
use super::json::JsonOutput;
use super::privacy::Privacy;
use super::screen::{BAD, CAUTION, GOOD, Lines, Screen, Verbosity};
use super::{diagnostics, github};
use crate::analysis::run::distinct;
use crate::workspace::check::{Checked, CheckedFile, Depth};

impl Report for Checked {
    fn is_success(&self) -> bool {
        Self::is_success(self)
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, warnings(self));
        // A lone manifest is reported as RuleGate's own program does it.
        let layout = self.single().map_or(Language::Cedar, |file| file.info.language);
        match self.single() {
            Some(file) if layout == Language::RuleGate && !file.errors.is_empty() => {
                let files = if self.depth == Depth::Validate {
                    &[("File", &*file.info.path)][..]
                } else {
                    &[]
                };
                diagnostics::rulegate_errors(
                    &mut screen.err,
                    "RuleGate manifest is invalid.",
                    files,
                    &errors(self),
                );
            }
            _ => diagnostics::errors(&mut screen.err, errors(self)),
        }
        for finding in findings(self) {
            write_finding(&mut screen.out, finding, layout);
        }
        let is_quiet = screen.verbosity == Verbosity::Quiet;
        if !is_quiet {
            write_waived(&mut screen.out, self);
        }
        if let count @ 1.. = findings(self).count() {
            screen.out.line(format!("{count} lint finding(s)."));
        } else if !is_quiet {
            for file in self.files.iter().filter(|file| file.errors.is_empty()) {
                write_success(&mut screen.out, self, file);
            }
        }
        let assumptions = distinct(self.files.iter().flat_map(|file| &file.lint.assumptions));
        if !is_quiet {
            screen.out.list("What is proved assumes that:", &assumptions);
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        out.write(&wire::Document::new(self))
    }

    fn annotations(&self, _: Privacy) -> Vec<Annotation> {
        let findings = findings(self).map(|it| {
            Annotation::new(it.severity.into(), it.place.as_ref(), it.code.as_str(), it.summary())
        });
        github::diagnostics(errors(self), warnings(self)).chain(findings).collect()
    }
}

fn errors(checked: &Checked) -> Vec<&Diagnostic> {
    distinct(checked.files.iter().flat_map(|file| &file.errors))
}

fn warnings(checked: &Checked) -> Vec<&Diagnostic> {
    distinct(checked.files.iter().flat_map(|file| &file.info.warnings))
}

fn findings(checked: &Checked) -> impl Iterator<Item = &Diagnostic> {
    checked.files.iter().flat_map(|file| &file.lint.findings)
}

fn write_waived(lines: &mut Lines, checked: &Checked) {
    for (finding, reason) in distinct(checked.files.iter().flat_map(|file| &file.lint.waived)) {
        let place = finding.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
        lines.styled(CAUTION, "WAIVED", format!(" {}{place}: {reason}", finding.code));
    }
    lines.gap();
}

fn write_success(lines: &mut Lines, checked: &Checked, file: &CheckedFile) {
    let kind = match file.info.language {
        Language::Cedar => "Cedar fixture",
        Language::RuleGate => "RuleGate manifest",
    };
    let is_validation = checked.depth == Depth::Validate;
    let verdict = if is_validation { "is valid" } else { "has no lint findings" };
    if !checked.is_single {
        return lines.styled(
            GOOD,
            "OK",
            format!(" {kind} {} {verdict}.", paths::short(&file.info.path)),
        );
    }
    lines.styled(GOOD, format!("{kind} {verdict}."), "");
    if is_validation {
        lines.gap();
        lines.line(format!("File: {}", file.info.path.display()));
    }
    lines.line(format!("Policies: {}", file.policy_count));
    if is_validation && file.info.language == Language::Cedar {
        lines.line(format!("Tests: {}", file.info.test_count));
    }
}

fn write_finding(lines: &mut Lines, finding: &Diagnostic, layout: Language) {
    let style = if finding.severity == Severity::Error { BAD } else { CAUTION };
    lines.styled(style, finding.severity.name().to_uppercase(), format!(" {}", finding.code));
    match &finding.place {
        Some(place) if layout == Language::RuleGate => {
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
