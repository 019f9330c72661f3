//! The result of `explain --as-test`.

use std::io;

use serde::Serialize;

use super::diagnostics;
use super::formats::Report;
use super::json::{DiagnosticJson, JsonOutput, errors_of};
use super::screen::Screen;
use crate::workspace::questions::request::PrintedTest;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct PrintedTestJson<'a> {
    is_valid: bool,
    test: Option<&'a str>,
    errors: Vec<DiagnosticJson<'a>>,
    warnings: Vec<DiagnosticJson<'a>>,
}

impl Report for PrintedTest {
    fn is_success(&self) -> bool {
        self.result.is_ok()
    }

    /// Indented like the entries of `tests`, so that it can be appended to a fixture.
    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, &self.info.warnings);
        match &self.result {
            Ok(test) => {
                for line in test.lines() {
                    screen.out.line(format!("  {line}"));
                }
            }
            Err(errors) => diagnostics::errors(&mut screen.err, errors.iter()),
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        out.write(&PrintedTestJson {
            is_valid: self.result.is_ok(),
            test: self.result.as_deref().ok(),
            errors: DiagnosticJson::list(errors_of(&self.result)),
            warnings: DiagnosticJson::list(&self.info.warnings),
        })
    }
}
