//! The notes in which `init` reports its guesses, and the files that it left out.

use std::path::{Path, PathBuf};

use precedent_base::input::{Diagnostic, paths};

/// Names listed in one note.
const MOST_NAMED: usize = 12;

/// A file that looks like Cedar's, and that no fixture uses.
#[derive(Clone, Debug, Default)]
pub(crate) struct LeftOut {
    pub(crate) path: PathBuf,
    pub(crate) reason: String,
    /// Whether it has policies that no project has.
    pub(crate) holds_policies: bool,
    /// What is wrong with a file of policies that cannot be read.
    pub(crate) errors: Vec<Diagnostic>,
}

impl LeftOut {
    pub(crate) fn new(path: &Path, reason: impl Into<String>) -> Self {
        Self { path: path.to_owned(), reason: reason.into(), ..Self::default() }
    }

    pub(super) fn policies(path: &Path, reason: impl Into<String>) -> Self {
        Self { holds_policies: true, ..Self::new(path, reason) }
    }

    /// `what` says what it was taken for, as in "a schema".
    pub(crate) fn unreadable(path: &Path, what: &str, why: &Diagnostic) -> Self {
        Self::new(path, format!("it cannot be read as {what} ({})", describe(why, path)))
    }
}

/// A diagnostic on one line, as part of a note about `subject`.
pub(super) fn describe(diagnostic: &Diagnostic, subject: &Path) -> String {
    let message = diagnostic.message.lines().next().unwrap_or_default();
    match &diagnostic.place {
        Some(place) if *place.file == *subject => format!("line {}: {message}", place.line),
        // A draft fixture is not on disk yet, so its line numbers would mean nothing.
        Some(place) if !paths::is_fixture(&place.file) => format!("{place}: {message}"),
        _ => message.to_owned(),
    }
}

/// The notes on one fixture.
#[derive(Debug, Default)]
pub(super) struct Notes(pub(super) Vec<String>);

impl Notes {
    pub(super) fn add(&mut self, note: impl Into<String>) {
        self.0.push(note.into());
    }

    /// Adds nothing if there are no names.
    pub(super) fn list(&mut self, heading: &str, names: &[String]) {
        let shown = names[..names.len().min(MOST_NAMED)].join(", ");
        match names.len() {
            0 => {}
            1..=MOST_NAMED => self.add(format!("{heading}: {shown}")),
            count => self.add(format!("{heading}: {shown} and {} more", count - MOST_NAMED)),
        }
    }
}
