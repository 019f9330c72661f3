//! Refuses files in which RuleGate ends a line where YAML 1.2 does not.
//!
//! RuleGate's reader also ends a line, and so a comment, at three invisible characters. What
//! follows one in a comment is live in production, while editors and reviews show a comment.

use std::sync::Arc;

use precedent_base::input::{Document, Source, SyntaxError, yaml_text};

const SEPARATORS: [char; 3] = ['\u{2028}', '\u{2029}', '\u{85}'];

/// Fails if treating each separator as a line break changes how the file reads. `ours` is `None` if
/// we cannot parse the file.
pub(super) fn check(source: &Source, ours: Option<&Document>) -> Result<(), SyntaxError> {
    let Some((offset, separator)) = likeliest_cause(&source.text) else { return Ok(()) };
    let split = Arc::new(Source::new("", source.text.replace(SEPARATORS, "\n")));
    let theirs = Document::yaml(&split).ok();
    if ours.map(content) == theirs.as_ref().map(content) {
        return Ok(());
    }
    let code = u32::from(separator);
    let message = format!(
        "RuleGate ends a line, and so a comment, at the invisible character U+{code:04X}; \
         delete it, or write it as `\\u{code:04X}` in double quotes"
    );
    Err(SyntaxError { place: source.place(offset), message, past_limit: false })
}

/// The first separator that has text after it on its line, or else the first of all.
fn likeliest_cause(text: &str) -> Option<(usize, char)> {
    let mut first = None;
    let mut first_in_line = None;
    for (offset, letter) in text.char_indices() {
        if SEPARATORS.contains(&letter) {
            first.get_or_insert((offset, letter));
            first_in_line.get_or_insert((offset, letter));
        } else if letter == '\n' || letter == '\r' {
            first_in_line = None;
        } else if first_in_line.is_some() && !letter.is_whitespace() {
            return first_in_line;
        }
    }
    first
}

/// The parts of a document that affect RuleGate: its values, and whether it has anchors or tags.
fn content(document: &Document) -> (String, bool, bool) {
    let text = yaml_text::flow(document.root());
    (text, document.first_anchor.is_some(), document.first_tag.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused_line(text: &str) -> Option<usize> {
        let source = Arc::new(Source::new("", text.into()));
        let error = check(&source, Document::yaml(&source).ok().as_ref()).err()?;
        Some(error.place.line)
    }

    #[test]
    fn a_separator_is_refused_only_where_it_changes_the_reading() {
        for separator in SEPARATORS {
            let line = |text: &str| refused_line(&text.replace('¶', &separator.to_string()));
            assert_eq!(line("- a # end¶\n- b # note¶- c\n"), Some(2));
            assert_eq!(line("- a # some¶prose\n"), Some(1));
            assert_eq!(line("- a¶\n"), Some(1));
            assert_eq!(line("- 'a ¶ b'\n"), Some(1));
            assert_eq!(line("a: 1¶b: 2\n"), Some(1));
            assert_eq!(line("- a # end¶\n"), None);
            assert_eq!(line("- a # one¶# two\n"), None);
        }
        assert_eq!(refused_line("- \"a\\u2028b\"\n"), None);
    }
}
