//! Errors and warnings as text: in our layout, and in RuleGate's.

use std::io;
use std::path::Path;

use anstyle::Style;
use precedent_base::input::{Diagnostic, paths};

use super::annotation::Annotation;
use super::formats::Report;
use super::github;
use super::json::JsonOutput;
use super::privacy::Privacy;
use super::screen::{BAD, CAUTION, Lines, Screen, Verbosity};

/// Warnings shown without `--verbose`.
const MOST_WARNINGS: usize = 50;

pub(super) fn errors<'d>(lines: &mut Lines, errors: impl IntoIterator<Item = &'d Diagnostic>) {
    for error in errors {
        write(lines, BAD, "error", error);
    }
}

pub(super) fn warnings<'d>(
    screen: &mut Screen,
    warnings: impl IntoIterator<Item = &'d Diagnostic>,
) {
    let mut warnings = warnings.into_iter();
    let most = if screen.verbosity == Verbosity::Verbose { usize::MAX } else { MOST_WARNINGS };
    for warning in warnings.by_ref().take(most) {
        write(&mut screen.err, CAUTION, "warning", warning);
    }
    if let more @ 1.. = warnings.count() {
        screen.err.line(format!("… and {more} more warnings; `--verbose` shows them"));
    }
}

pub(super) fn location(diagnostic: &Diagnostic) -> Option<String> {
    if let Some(place) = &diagnostic.place {
        return Some(format!("{place}:{}", place.column));
    }
    let file = paths::short(diagnostic.file.as_deref()?);
    let is_in_message = diagnostic.message.contains(&format!("`{file}`"));
    if is_in_message { None } else { Some(file) }
}

fn write(lines: &mut Lines, style: Style, severity: &str, diagnostic: &Diagnostic) {
    let mut message = diagnostic.message.lines();
    lines.heading(style, severity, format!(": {}", message.next().unwrap_or_default()));
    for more in message {
        lines.line(format!("  | {more}"));
    }
    if let Some(location) = location(diagnostic) {
        lines.line(format!("  at {location}"));
    }
    if let (Some(quote), Some(place)) = (&diagnostic.quote, &diagnostic.place) {
        let before: String = quote
            .chars()
            .take(place.column - 1)
            .map(|it| if it == '\t' { it } else { ' ' })
            .collect();
        lines.line(format!("  | {quote}"));
        lines.line(format!("  | {before}^"));
    }
    example_and_help(lines, diagnostic);
}

pub(super) fn example_and_help(lines: &mut Lines, diagnostic: &Diagnostic) {
    if let Some(example) = &diagnostic.example {
        lines.line(format!("  example: {example}"));
    }
    if let Some(help) = &diagnostic.help {
        lines.line(format!("  help: {help}"));
    }
}

/// RuleGate's block of errors. `files` are the labelled paths under the heading; only commands
/// that have them show lines and a count.
pub(super) fn rulegate_errors(
    lines: &mut Lines,
    heading: &str,
    files: &[(&str, &Path)],
    errors: &[&Diagnostic],
) {
    lines.heading(BAD, heading, "");
    if !files.is_empty() {
        lines.gap();
    }
    for (label, path) in files {
        lines.line(format!("{label}: {}", path.display()));
    }
    for error in errors {
        lines.heading(BAD, error.category.name().to_uppercase(), format!(" {}", error.code));
        if let Some(path) = &error.path {
            lines.line(format!("  Path: {path}"));
        }
        match &error.place {
            Some(place) if !files.is_empty() => {
                lines.line(format!("  Line: {}", place.line));
                lines.line(format!("  Column: {}", place.column));
                lines.line(format!("  {}", error.summary()));
            }
            _ => match location(error) {
                Some(location) => lines.line(format!("  {} ({location})", error.summary())),
                None => lines.line(format!("  {}", error.summary())),
            },
        }
    }
    if !files.is_empty() {
        lines.gap();
        lines.line(format!("{} error(s) found.", errors.len()));
    }
}

/// A command that got no further than these errors.
impl Report for Vec<Diagnostic> {
    fn is_success(&self) -> bool {
        self.is_empty()
    }

    fn text(&self, screen: &mut Screen) {
        errors(&mut screen.err, self);
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        out.write_errors(self)
    }

    fn annotations(&self, _: Privacy) -> Vec<Annotation> {
        github::diagnostics(self, []).collect()
    }
}
