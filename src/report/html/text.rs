//! Text on a page. It holds no markup, and its control characters are spelt out.

use serde::{Serialize, Serializer};

use crate::report::screen::visible;

/// What a piece of a page means, which gives it its look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Tone {
    #[default]
    Plain,
    Good,
    Bad,
    Caution,
    /// Of less weight than the text around it.
    Aside,
    /// A condition that tests have seen go both ways.
    Covered,
    /// A condition that lacks a test.
    Gap,
    /// A name, a command or a piece of a file, within a sentence.
    Code,
}

/// A run of text, parts of which may have a tone or be links. Any string converts to one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Text(Vec<Part>);

/// Words, their tone, and the anchor that they lead to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
struct Part(String, Tone, Option<String>);

impl Text {
    pub(crate) fn toned(tone: Tone, words: impl AsRef<str>) -> Self {
        Self(vec![Part(visible(words.as_ref()).into_owned(), tone, None)])
    }

    pub(crate) fn code(words: impl AsRef<str>) -> Self {
        Self::toned(Tone::Code, words)
    }

    /// Shows what stands between backticks as code. A backtick in a quoted string is the user's own.
    pub(crate) fn with_code(self) -> Self {
        let mut text = Self::default();
        for Part(words, tone, anchor) in self.0 {
            let mut rest = words.as_str();
            while let Some((before, code, after)) = first_code_span(rest) {
                text.add(Part(before.into(), tone, anchor.clone()));
                text.add(Part(code.into(), Tone::Code, anchor.clone()));
                rest = after;
            }
            text.add(Part(rest.into(), tone, anchor));
        }
        text
    }

    /// Leads to the group with this anchor, or with `ANCHOR:LINE` to a line of its code.
    /// Without an anchor, it is plain text.
    pub(crate) fn link(words: impl AsRef<str>, anchor: Option<String>) -> Self {
        Self(vec![Part(visible(words.as_ref()).into_owned(), Tone::Plain, anchor)])
    }

    /// Each item on a line of its own.
    pub(crate) fn lines(lines: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::joined(lines, "\n")
    }

    pub(crate) fn joined(
        items: impl IntoIterator<Item = impl Into<Self>>,
        separator: &'static str,
    ) -> Self {
        let mut text = Self::default();
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                text.add(Part(separator.into(), Tone::Plain, None));
            }
            text.push(item);
        }
        text
    }

    pub(crate) fn push(&mut self, more: impl Into<Self>) {
        for part in more.into().0 {
            self.add(part);
        }
    }

    pub(crate) fn and(mut self, more: impl Into<Self>) -> Self {
        self.push(more);
        self
    }

    /// With more on the next line, if there is more.
    pub(crate) fn above(self, more: impl Into<Self>) -> Self {
        Self::lines([self, more.into()].into_iter().filter(|text| !text.is_empty()))
    }

    /// Words that lead in, then an item on each line.
    pub(crate) fn list(lead: &str, items: &[impl AsRef<str>]) -> Self {
        Self::from(lead).above(Self::lines(items.iter().map(|it| format!("• {}", it.as_ref()))))
    }

    /// Each run of words, with whether it is code.
    pub(super) fn runs(&self) -> Vec<(&str, bool)> {
        self.0.iter().map(|Part(words, tone, _)| (words.as_str(), *tone == Tone::Code)).collect()
    }

    fn is_empty(&self) -> bool {
        self.0.iter().all(|Part(words, ..)| words.is_empty())
    }

    fn add(&mut self, part: Part) {
        match (self.0.last_mut(), part) {
            (_, Part(words, ..)) if words.is_empty() => {}
            (Some(Part(last, Tone::Plain, None)), Part(words, Tone::Plain, None)) => {
                last.push_str(&words);
            }
            (_, part) => self.0.push(part),
        }
    }
}

/// The text before, between and after the first pair of backticks outside a quoted string.
fn first_code_span(text: &str) -> Option<(&str, &str, &str)> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    for (offset, letter) in text.char_indices() {
        match letter {
            '`' if !is_quoted => {
                let (code, after) = text[offset + 1..].split_once('`')?;
                return Some((&text[..offset], code, after));
            }
            '"' if !is_escaped => is_quoted = !is_quoted,
            '\n' => is_quoted = false,
            _ => {}
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    None
}

impl<T: AsRef<str>> From<T> for Text {
    fn from(words: T) -> Self {
        Self::toned(Tone::Plain, words)
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|Part(words, ..)| f.write_str(words))
    }
}

/// Most text is plain, and a bare string keeps a large page small.
impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [Part(words, Tone::Plain, None)] => serializer.serialize_str(words),
            parts => parts.serialize(serializer),
        }
    }
}

impl Tone {
    /// The class and the sign of a heading. The sign says what colour alone would not.
    pub(super) fn look(self) -> (&'static str, &'static str) {
        match self {
            Self::Good => ("good", "✓"),
            Self::Bad => ("bad", "✗"),
            Self::Caution => ("caution", "▲"),
            Self::Plain | Self::Aside | Self::Covered | Self::Gap | Self::Code => ("plain", ""),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paired_backticks_mark_code() {
        let text = Text::from("use `a` or `b").with_code();
        assert_eq!(text.runs(), [("use ", false), ("a", true), (" or `b", false)]);
        let condition = Text::from(r#"context.line like "\"`*`""#);
        assert_eq!(condition.clone().with_code(), condition);
    }

    #[test]
    fn only_our_own_line_breaks_stay() {
        let text = Text::lines(["a\nb", "\u{202e}"]);
        assert_eq!(serde_json::to_value(text).unwrap(), "a\\nb\n\\u{202e}");
    }
}
