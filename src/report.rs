//! Results as text, JSON and the other formats. Nothing else formats output.

mod check;
mod corpus;
mod coverage;
mod diagnostics;
mod diff;
mod explanation;
mod failure;
mod github;
mod html;
mod init;
mod json;
mod junit;
mod mutation;
mod run;
mod screen;
mod stats;

pub(crate) use github::{annotated, without_commands};
pub(crate) use json::{to_text as json_text, with_errors};
pub(crate) use screen::{Lines, Screen, Verbosity};

use github::Annotation;

use crate::input::Diagnostic;

/// The result of a command. The formats that a command does not offer give nothing.
pub(crate) trait Report {
    fn is_success(&self) -> bool;

    fn text(&self, screen: &mut Screen);

    fn json(&self) -> serde_json::Value;

    fn annotations(&self) -> Vec<Annotation> {
        Vec::new()
    }

    fn markdown(&self) -> Option<String> {
        None
    }

    fn junit(&self) -> Option<String> {
        None
    }

    fn lcov(&self) -> Option<String> {
        None
    }

    fn html(&self) -> Option<String> {
        None
    }
}

/// A command that got no further than these errors.
impl Report for Vec<Diagnostic> {
    fn is_success(&self) -> bool {
        self.is_empty()
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::errors(&mut screen.err, self);
    }

    fn json(&self) -> serde_json::Value {
        serde_json::json!({
            "isValid": self.is_empty(),
            "isSuccess": self.is_empty(),
            "errors": json::diagnostics(self),
        })
    }

    fn annotations(&self) -> Vec<Annotation> {
        github::diagnostics(self, []).collect()
    }
}

/// A count with its noun, as in "1 test" and "2 policies".
fn counted(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}

/// Source text on one line, and not too long to take in.
fn one_line(text: &str) -> String {
    const LONGEST: usize = 160;
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let line = lines.join(" ");
    if line.len() > LONGEST {
        format!("{}…", &line[..line.floor_char_boundary(LONGEST)])
    } else {
        line
    }
}
