//! The result of `schema`, as text and JSON.

use std::io;

use serde::Serialize;

use super::diagnostics;
use super::formats::Report;
use super::json::{JsonOutput, errors_of};
use super::screen::Screen;
use crate::workspace::questions::schema::{SchemaInUse, SchemaSource};

#[derive(Debug, Serialize)]
struct SchemaJson<'a> {
    source: Option<&'static str>,
    schema: Option<&'a str>,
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
        let body = SchemaJson {
            source: schema.map(|(source, _)| match source {
                SchemaSource::Declared => "declared",
                SchemaSource::Tools => "tools",
                SchemaSource::Inferred => "inferred",
            }),
            schema: schema.map(|(_, text)| text.as_str()),
        };
        out.write_result(body, errors_of(&self.result), &self.info.warnings)
    }
}
