//! The results of the commands that write a corpus.

use serde_json::json;
use std::io;

use super::formats::Report;
use super::json::{self, JsonOutput};
use super::screen::{GOOD, Screen};
use super::words::counted;
use super::{failure, privacy};
use crate::conformance::corpus::Saved;
use crate::conformance::shrink::Shrunk;
use crate::input::paths;

impl Report for Saved {
    fn is_success(&self) -> bool {
        true
    }

    fn text(&self, screen: &mut Screen) {
        let (tests, requests) = (counted(self.tests, "test"), counted(self.requests, "request"));
        let stopped = if self.was_cancelled {
            " It was stopped early; `--from` goes on from it."
        } else {
            ""
        };
        let (path, behaviours) = (paths::short(&self.path), counted(self.behaviours, "behaviour"));
        screen.out.styled(
            GOOD,
            "Wrote",
            format!(
                " {path}: {tests} with {requests} and {behaviours}, after trying {}.{stopped}",
                self.considered
            ),
        );
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        out.write(&json!({
            "isValid": true,
            "isSuccess": !self.was_cancelled,
            "corpus": json::path(&self.path),
            "tests": self.tests,
            "requests": self.requests,
            "behaviours": self.behaviours,
            "tried": self.considered,
            "errors": [],
        }))
    }
}

impl Shrunk {
    fn actual(&self) -> String {
        self.failure.answer.as_ref().map_or_else(privacy::summary, failure::actual)
    }

    /// Shrinking writes values from the entities and the context into the policies.
    fn policies(&self) -> Option<&str> {
        privacy::open(&self.policies).map(|text| &**text)
    }
}

impl Report for Shrunk {
    fn is_success(&self) -> bool {
        true
    }

    fn text(&self, screen: &mut Screen) {
        let (lines, [before, after]) = (&mut screen.out, self.sizes);
        lines.styled(
            GOOD,
            "Wrote",
            format!(" {}: one test, cut from {before} bytes to {after}.", paths::short(&self.path)),
        );
        lines.line(format!("  Test:     {}", self.failure.id));
        lines.line(format!("  Expected: {}", failure::expected(&self.failure.expect)));
        lines.line(format!("  Actual:   {}", self.actual().lines().next().unwrap_or_default()));
        self.policies()
            .into_iter()
            .flat_map(str::lines)
            .for_each(|line| lines.line(format!("  | {line}")));
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        out.write(&json!({
            "isValid": true,
            "isSuccess": true,
            "corpus": json::path(&self.path),
            "testId": self.failure.id,
            "expected": failure::expected(&self.failure.expect),
            "actual": self.actual(),
            "bytesBefore": self.sizes[0],
            "bytesAfter": self.sizes[1],
            "policies": self.policies(),
            "errors": [],
        }))
    }
}
