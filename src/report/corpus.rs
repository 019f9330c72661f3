//! The results of the commands that write a corpus.

use std::io;

use precedent_base::input::paths;
use precedent_base::model::Answer;
use precedent_conformance::corpus::Saved;
use precedent_conformance::shrink::Shrunk;
use serde::Serialize;

use super::failure;
use super::formats::Report;
use super::json::{JsonOutput, PathJson};
use super::privacy::Privacy;
use super::screen::{GOOD, Screen};
use super::words::counted;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct SavedJson<'a> {
    corpus: PathJson<'a>,
    tests: usize,
    requests: usize,
    reading_tests: usize,
    behaviours: usize,
    tried: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ShrunkJson<'a> {
    corpus: PathJson<'a>,
    test_id: &'a str,
    expected: String,
    actual: String,
    bytes_before: usize,
    bytes_after: usize,
    policies: Option<&'a str>,
    context_keys: &'a [String],
    context: Option<&'a str>,
}

impl Report for Saved {
    fn is_success(&self) -> bool {
        true
    }

    fn text(&self, screen: &mut Screen) {
        let (tests, requests) = (counted(self.tests, "test"), counted(self.requests, "request"));
        let reading = counted(self.reading_tests, "reading test");
        let (path, behaviours) = (paths::short(&self.path), counted(self.behaviours, "behaviour"));
        let mut text = format!(
            " {path}: {tests} with {requests}, {reading} and {behaviours}, after trying {}.",
            self.considered
        );
        if self.was_cancelled {
            text += " It was stopped early; `--from` continues from it.";
        }
        screen.out.styled(GOOD, "Wrote", text);
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let body = SavedJson {
            corpus: PathJson(&self.path),
            tests: self.tests,
            requests: self.requests,
            reading_tests: self.reading_tests,
            behaviours: self.behaviours,
            tried: self.considered,
        };
        out.write_saved(body, self.was_cancelled)
    }
}

/// What an engine answered, or why it did not.
pub(super) fn actual(answer: &Answer, privacy: Privacy) -> String {
    answer.as_ref().map_or_else(|error| privacy.summary(error), failure::actual)
}

impl Report for Shrunk {
    fn is_success(&self) -> bool {
        true
    }

    fn text(&self, screen: &mut Screen) {
        let (lines, [before, after]) = (&mut screen.out, self.sizes);
        let (path, privacy) = (paths::short(&self.path), lines.privacy);
        lines.styled(
            GOOD,
            "Wrote",
            format!(" {path}: one test, cut from {before} bytes to {after}."),
        );
        if self.was_cancelled {
            lines.line("It was stopped early, so the test may not be the smallest.");
        }
        lines.line(format!("  Test:     {}", self.case.id));
        lines.line(format!("  Expected: {}", failure::expected(&self.case.expect)));
        lines.line(format!(
            "  Actual:   {}",
            actual(&self.answer, privacy).lines().next().unwrap_or_default()
        ));
        if let Some((keys, text)) = &self.context {
            let by_keys = format!("has `{}`; `--show-values` prints it", keys.join("`, `"));
            lines.line(format!("  Context:  {}", privacy.open(text).unwrap_or(&by_keys)));
        }
        for line in privacy.open(&self.policies).into_iter().flat_map(|text| text.lines()) {
            lines.line(format!("  | {line}"));
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let (context, privacy) = (self.context.as_ref(), out.privacy);
        let body = ShrunkJson {
            corpus: PathJson(&self.path),
            test_id: &self.case.id,
            expected: failure::expected(&self.case.expect),
            actual: actual(&self.answer, privacy),
            bytes_before: self.sizes[0],
            bytes_after: self.sizes[1],
            policies: privacy.open(&self.policies).map(|text| &**text),
            context_keys: context.map_or(&[], |(keys, _)| keys),
            context: context.and_then(|(_, text)| privacy.open(text)).map(String::as_str),
        };
        out.write_saved(body, self.was_cancelled)
    }
}
