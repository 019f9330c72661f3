//! The results of `validate` and `lint`.

mod sarif;
mod wire;

use std::io;

use precedent_base::input::{Diagnostic, paths};
use precedent_base::model::{Language, Level};

use super::annotation::Annotation;
use super::formats::Report;
use super::json::JsonOutput;
use super::privacy::Privacy;
use super::screen::{BAD, CAUTION, GOOD, Lines, Screen, Verbosity};
use super::words::counted;
use super::{diagnostics, github};
use crate::analysis::run::distinct;
use crate::workspace::check::{Checked, CheckedFile, Depth};

/// Projects, and files that were not checked, that are listed without `--verbose`.
const MOST_LISTED: usize = 12;

impl Report for Checked {
    fn is_success(&self) -> bool {
        self.files.iter().all(|file| file.errors.is_empty() && file.lint.findings.is_empty())
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, self.warnings());
        // A lone manifest is reported as RuleGate's own program does it.
        let layout = self.single().map_or(Language::Cedar, |file| file.info.language);
        match self.single() {
            Some(file) if layout == Language::RuleGate && !file.errors.is_empty() => {
                let mut files = Vec::new();
                if self.depth == Depth::Validate {
                    files.push(("File", &*file.info.path));
                }
                let heading = "RuleGate manifest is invalid.";
                diagnostics::rulegate_errors(&mut screen.err, heading, &files, &self.errors());
            }
            _ => diagnostics::errors(&mut screen.err, self.errors()),
        }
        let mut findings = self.by_harm();
        if layout == Language::RuleGate {
            // Advice goes to stderr, so that stdout matches that of RuleGate's own program.
            let advice = findings.extract_if(.., |(_, level)| *level == Level::Advice);
            diagnostics::warnings(screen, advice.map(|(it, _)| it));
        }
        for (finding, level) in &findings {
            write_finding(&mut screen.out, finding, *level, layout);
        }
        let is_quiet = screen.verbosity == Verbosity::Quiet;
        if !is_quiet {
            write_waived(&mut screen.out, self);
        }
        write_summary(&mut screen.out, self, &findings, is_quiet);
        write_discovery(&mut screen.out, self, screen.verbosity);
        let assumptions = distinct(self.files.iter().flat_map(|file| &file.lint.assumptions));
        if !is_quiet {
            screen.out.list("What is proved assumes that:", &assumptions);
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        out.write(&wire::Document::new(self))
    }

    fn sarif(&self) -> Option<String> {
        Some(format!("{:#}\n", sarif::document(self)))
    }

    fn annotations(&self, _: Privacy) -> Vec<Annotation> {
        let findings = self.by_harm().into_iter().map(|(it, _)| {
            let message = with_example(it);
            Annotation::new(it.severity.into(), it.place.as_ref(), it.code.as_str(), message)
        });
        github::diagnostics(self.errors(), self.warnings()).chain(findings).collect()
    }
}

/// A finding as one text.
fn with_example(finding: &Diagnostic) -> String {
    match &finding.example {
        Some(example) => format!("{}\nExample: {example}", finding.summary()),
        None => finding.summary(),
    }
}

fn write_summary(
    lines: &mut Lines,
    checked: &Checked,
    findings: &[(&Diagnostic, Level)],
    is_quiet: bool,
) {
    let advice = findings.iter().filter(|(_, level)| *level == Level::Advice).count();
    match (findings.len() - advice, advice) {
        (0, 0) if is_quiet => {}
        (0, 0) => {
            for file in checked.files.iter().filter(|file| file.errors.is_empty()) {
                write_success(lines, checked, file);
            }
        }
        (count, 0) => lines.line(format!("{count} lint finding(s).")),
        (0, _) => lines.line(format!(
            "{} of advice. Advice fails only with `--strict`.",
            counted(advice, "piece")
        )),
        (count, _) => lines
            .line(format!("{count} lint finding(s), and {} of advice.", counted(advice, "piece"))),
    }
}

/// Lists the projects that were found without a fixture, and the files that were not checked.
fn write_discovery(lines: &mut Lines, checked: &Checked, verbosity: Verbosity) {
    let most = if verbosity == Verbosity::Verbose { usize::MAX } else { MOST_LISTED };
    let mut list = |heading: &str, mut items: Vec<String>| {
        if items.len() > most {
            let others = items.split_off(most).len();
            items.push(format!("… and {others} more; `--verbose` lists them"));
        }
        lines.list(heading, &items);
    };
    let found = checked.files.iter().filter_map(|file| {
        Some(format!("{} in {}", counted(file.policy_count, "policy"), file.found_in.as_ref()?))
    });
    list("There is no fixture, so these projects were found by their files:", found.collect());
    let left_out =
        checked.left_out.iter().map(|it| format!("{}: {}", paths::short(&it.path), it.reason));
    list("Not checked:", left_out.collect());
}

fn write_waived(lines: &mut Lines, checked: &Checked) {
    for (finding, reason) in checked.waived() {
        let place = finding.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
        lines.styled(CAUTION, "WAIVED", format!(" {}{place}: {reason}", finding.code));
    }
    lines.gap();
}

fn write_success(lines: &mut Lines, checked: &Checked, file: &CheckedFile) {
    let kind = match file.info.language {
        Language::Cedar if file.found_in.is_some() => "Cedar project",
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

fn write_finding(lines: &mut Lines, finding: &Diagnostic, level: Level, layout: Language) {
    let style = if level == Level::Error { BAD } else { CAUTION };
    lines.styled(style, level.name().to_uppercase(), format!(" {}", finding.code));
    match &finding.place {
        Some(place) if layout == Language::RuleGate => {
            lines.line(format!("  Path: {}", finding.path.as_deref().unwrap_or_default()));
            lines.line(format!("  Line {}: {}", place.line, finding.message));
        }
        Some(place) => lines.line(format!("  {place}: {}", finding.message)),
        None => lines.line(format!("  {}", finding.message)),
    }
    diagnostics::example_and_help(lines, finding);
    lines.gap();
}
