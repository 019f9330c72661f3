//! The result of `init`.

use std::io;

use precedent_base::input::paths;
use serde::Serialize;

use super::diagnostics;
use super::formats::Report;
use super::json::{DiagnosticJson, JsonOutput, PathJson};
use super::screen::{CAUTION, GOOD, Lines, STRONG, Screen, Verbosity};
use crate::cedar::init::LeftOut;
use crate::workspace::DEFAULT_FIXTURE;
use crate::workspace::init::Initialised;

const NEXT: [(&str, &str); 3] = [
    ("test", "runs the tests; review what they expect"),
    ("lint", "finds policies that are useless or unsafe"),
    ("mutate", "lists the mistakes that no test would notice"),
];

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct InitJson<'a> {
    is_valid: bool,
    is_success: bool,
    written: Vec<PathJson<'a>>,
    notes: Vec<String>,
    fixtures: Vec<FixtureJson<'a>>,
    left_out: Vec<LeftOutJson<'a>>,
    warnings: Vec<DiagnosticJson<'a>>,
    errors: Vec<DiagnosticJson<'a>>,
}

#[derive(Debug, Serialize)]
struct FixtureJson<'a> {
    file: PathJson<'a>,
    notes: &'a [String],
}

#[derive(Debug, Serialize)]
pub(super) struct LeftOutJson<'a> {
    file: PathJson<'a>,
    reason: &'a str,
}

impl<'a> LeftOutJson<'a> {
    pub(super) fn new(file: &'a LeftOut) -> Self {
        Self { file: PathJson(&file.path), reason: &file.reason }
    }
}

impl Report for Initialised {
    fn is_success(&self) -> bool {
        self.errors.is_empty()
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, &self.warnings);
        diagnostics::errors(&mut screen.err, &self.errors);
        let is_quiet = screen.verbosity == Verbosity::Quiet;
        for fixture in &self.fixtures {
            if !is_quiet {
                screen.out.gap();
            }
            for path in fixture.companions.iter().chain([&fixture.path]) {
                screen.out.styled(GOOD, "Wrote", format!(" {}", paths::short(path)));
            }
            if !is_quiet {
                for note in &fixture.notes {
                    screen.out.line(format!("  - {note}"));
                }
            }
        }
        if !self.left_out.is_empty() {
            screen.out.heading(CAUTION, "Left out", "");
        }
        for file in &self.left_out {
            screen.out.line(format!("  - {}: {}", paths::short(&file.path), file.reason));
        }
        if !is_quiet {
            next_steps(self, &mut screen.out);
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let mut document = InitJson {
            is_valid: self.is_success(),
            is_success: self.is_success(),
            warnings: DiagnosticJson::list(&self.warnings),
            errors: DiagnosticJson::list(&self.errors),
            ..InitJson::default()
        };
        for fixture in &self.fixtures {
            let written = fixture.companions.iter().chain([&fixture.path]);
            document.written.extend(written.map(|path| PathJson(path)));
            document.notes.extend(fixture.notes.iter().cloned());
            let file = PathJson(&fixture.path);
            document.fixtures.push(FixtureJson { file, notes: &fixture.notes });
        }
        for file in &self.left_out {
            document.notes.push(format!("left out {}: {}", paths::short(&file.path), file.reason));
            document.left_out.push(LeftOutJson::new(file));
        }
        out.write(&document)
    }
}

fn next_steps(result: &Initialised, out: &mut Lines) {
    let path = match &result.fixtures[..] {
        [] => return,
        [only] => paths::short(&only.path),
        _ => paths::short(&result.folder),
    };
    let argument = match path.as_str() {
        DEFAULT_FIXTURE => String::new(),
        path if path.starts_with('-') => format!(" {}", shell_words::quote(&format!("./{path}"))),
        path => format!(" {}", shell_words::quote(path)),
    };
    out.heading(STRONG, "Next", "");
    for (command, purpose) in NEXT {
        let padding = " ".repeat("mutate".len() - command.len());
        out.line(format!("  precedent {command}{argument}{padding}  # {purpose}"));
    }
}
