//! The result of `init`.

use serde_json::{Value as Json, json};
use std::io;

use super::diagnostics;
use super::formats::Report;
use super::json::{self, JsonOutput};
use super::screen::{GOOD, Screen, Verbosity};
use crate::input::paths;
use crate::workspace::DEFAULT_FIXTURE;
use crate::workspace::init::Initialised;

impl Report for Initialised {
    fn is_success(&self) -> bool {
        self.errors.is_empty()
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::errors(&mut screen.err, &self.errors);
        self.written
            .iter()
            .for_each(|path| screen.out.styled(GOOD, "Wrote", format!(" {}", paths::short(path))));
        if let Some(fixture) = self
            .written
            .last()
            .map(|path| paths::short(path))
            .filter(|_| screen.verbosity > Verbosity::Quiet)
        {
            self.notes.iter().for_each(|note| screen.out.line(format!("  - {note}")));
            let argument = match shell_words::quote(&fixture) {
                _ if fixture == DEFAULT_FIXTURE => String::new(),
                quoted => format!(" {quoted}"),
            };
            screen.out.line(format!("Run it with `precedent test{argument}`."));
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        out.write(&json!({
            "isValid": self.errors.is_empty(),
            "isSuccess": self.errors.is_empty(),
            "written": self.written.iter().map(|path| json::path(path)).collect::<Json>(),
            "notes": self.notes,
        "warnings": [],
            "errors": json::diagnostics(&self.errors),
        }))
    }
}
