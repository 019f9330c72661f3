//! The result of `schema`, as text and JSON.

use std::io;

use serde::Serialize;

use super::diagnostics;
use super::formats::Report;
use super::json::{DiagnosticJson, JsonOutput};
use super::screen::Screen;
use crate::workspace::questions::schema::{SchemaInUse, SchemaSource};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct SchemaJson<'a> {
    is_valid: bool,
    is_success: bool,
    source: Option<&'static str>,
    schema: Option<&'a str>,
    errors: Vec<DiagnosticJson<'a>>,
    warnings: Vec<DiagnosticJson<'a>>,
}

impl Report for SchemaInUse {
    fn is_success(&self) -> bool {
        self.result.is_ok()
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, &self.info.warnings);
        match &self.result {
            Ok((_, text)) => text.lines().for_each(|it| screen.out.line(it)),
            Err(errors) => diagnostics::errors(&mut screen.err, errors.iter()),
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let schema = self.result.as_ref().ok();
        out.write(&SchemaJson {
            is_valid: self.is_success(),
            is_success: self.is_success(),
            source: schema.map(|(source, _)| match source {
                SchemaSource::Declared => "declared",
                SchemaSource::Tools => "tools",
                SchemaSource::Inferred => "inferred",
            }),
            schema: schema.map(|(_, text)| text.as_str()),
            errors: DiagnosticJson::list(
                self.result.as_ref().err().into_iter().flat_map(|it| it.iter()),
            ),
            warnings: DiagnosticJson::list(&self.info.warnings),
        })
    }
}
