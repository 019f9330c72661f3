//! The result of `replay`, in each format.

mod csv;
mod markdown;
mod page;
mod text;
mod wording;

use std::io;

use serde::Serialize;

use super::diagnostics;
use super::formats::Report;
use super::json::{DiagnosticJson, JsonOutput, PathJson};
use super::privacy::Privacy;
use super::screen::Screen;
use crate::analysis::replay::Tally;
use crate::workspace::questions::replay::Replay;
use crate::workspace::questions::tallying::Fingerprints;

/// The JSON document. Its first key tells a later run that this is a report and no record.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ReplayJson<'a> {
    replay_of: Option<&'a Fingerprints>,
    is_valid: bool,
    is_success: bool,
    #[serde(flatten)]
    tally: Option<&'a Tally>,
    notes: &'a [String],
    suggested: Option<SuggestedJson<'a>>,
    errors: Vec<DiagnosticJson<'a>>,
    warnings: Vec<DiagnosticJson<'a>>,
}

#[derive(Debug, Serialize)]
struct SuggestedJson<'a> {
    file: PathJson<'a>,
    tests: usize,
}

impl Report for Replay {
    fn is_success(&self) -> bool {
        Replay::is_success(self)
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, &self.info.warnings);
        diagnostics::errors(&mut screen.err, &self.errors);
        if let Some(replayed) = &self.replayed {
            text::write(screen, self, replayed);
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let suggested = self.suggested.as_ref();
        out.write(&ReplayJson {
            replay_of: self.replayed.as_ref().map(|it| &it.fingerprints),
            is_valid: self.errors.is_empty(),
            is_success: Replay::is_success(self),
            tally: self.replayed.as_ref().map(|it| &it.tally),
            notes: &self.notes,
            suggested: suggested
                .map(|(path, tests)| SuggestedJson { file: PathJson(path), tests: *tests }),
            errors: DiagnosticJson::list(&self.errors),
            warnings: DiagnosticJson::list(&self.info.warnings),
        })
    }

    fn markdown(&self, _: Privacy) -> Option<String> {
        Some(markdown::document(self))
    }

    fn csv(&self, _: Privacy) -> Option<String> {
        csv::table(self.replayed.as_ref()?)
    }

    fn html(&self, _: Privacy) -> Option<String> {
        page::page(self)
    }
}
