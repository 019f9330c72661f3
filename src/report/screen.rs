//! Text for a terminal. Every piece passes through `visible`, so no control sequence of a user's gets out.

use std::borrow::Cow;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use precedent_base::input::yaml_text::is_hidden;

use super::privacy::Privacy;

pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const CAUTION: Style = AnsiColor::Yellow.on_default();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const PLAIN: Style = Style::new();

/// How much of a result is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) enum Verbosity {
    Quiet,
    #[default]
    Normal,
    Verbose,
}

/// What a command prints, on stdout and on stderr.
#[derive(Debug, Default)]
pub(crate) struct Screen {
    pub(crate) out: Lines,
    pub(crate) err: Lines,
    pub(crate) verbosity: Verbosity,
}

/// Text with our own colour codes, which whoever prints it may strip.
#[derive(Debug, Default)]
pub(crate) struct Lines {
    text: String,
    pub(super) privacy: Privacy,
}

impl Lines {
    pub(crate) fn new(privacy: Privacy) -> Self {
        Self { text: String::new(), privacy }
    }

    pub(crate) fn line(&mut self, text: impl AsRef<str>) {
        self.styled(PLAIN, "", text);
    }

    /// A line that starts with some styled text.
    pub(super) fn styled(&mut self, style: Style, head: impl AsRef<str>, rest: impl AsRef<str>) {
        let _ = writeln!(
            self.text,
            "{style}{}{style:#}{}",
            visible(head.as_ref()),
            visible(rest.as_ref())
        );
    }

    /// A styled line that is set apart from what came before.
    pub(super) fn heading(&mut self, style: Style, head: impl AsRef<str>, rest: impl AsRef<str>) {
        self.gap();
        self.styled(style, head, rest);
    }

    /// A heading and its items. Nothing if there are none.
    pub(super) fn list(&mut self, heading: &str, items: &[impl AsRef<str>]) {
        if !items.is_empty() {
            self.line(heading);
        }
        for item in items {
            self.line(format!("  - {}", item.as_ref()));
        }
    }

    /// Separates what follows from what came before, if anything did.
    pub(super) fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub(crate) fn coloured(&self) -> &str {
        &self.text
    }

    pub(crate) fn plain(&self) -> String {
        anstream::adapter::strip_str(&self.text).to_string()
    }
}

/// Spells out the characters that would hide or reorder text.
pub(crate) fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let spell = |letter: char| {
        if is_hidden(letter) { letter.escape_default().to_string() } else { letter.to_string() }
    };
    Cow::Owned(text.chars().map(spell).collect())
}
