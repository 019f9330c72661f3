//! Text that is extracted from a file, with a map back to where each piece is written.

use std::sync::Arc;

use super::source::Run;
use super::{Node, Source, Span};

/// Text under construction. Its pieces come from one file, in the order of that file.
#[derive(Clone, Debug, Default)]
pub struct Part {
    text: String,
    runs: Vec<Run>,
    /// The offsets where YAML folding joined two lines of the file.
    folds: Vec<usize>,
}

impl Part {
    /// A scalar's text, without its quotes, escapes and indentation.
    pub fn of(node: Node<'_>) -> Self {
        let (text, file) = (node.raw_text(), &node.document.source.text);
        let mut part = Self { text: text.to_owned(), ..Self::default() };
        let letters: Vec<_> = text.char_indices().filter(|(_, it)| !it.is_whitespace()).collect();
        let written = visible_letters(node);
        // The span of a block may start with its header.
        let header = written.len().saturating_sub(letters.len());
        let mut previous: Option<(usize, Span)> = None;
        for (&(offset, letter), &span) in letters.iter().zip(&written[header..]) {
            if let Some((end, before)) = previous
                && file[before.end..span.start].contains(['\n', '\r'])
                && !text[end..offset].contains(['\n', '\r'])
            {
                part.folds.push(offset);
            }
            match part.runs.last_mut() {
                Some(run) if span.start - run.written.start == offset - run.offset => {
                    run.written.end = span.end;
                }
                _ => part.runs.push(Run { offset, written: span }),
            }
            previous = Some((offset + letter.len_utf8(), span));
        }
        if part.runs.is_empty() {
            part.runs.push(Run::at(0, node.span().start));
        }
        part
    }

    /// All of a source's text.
    pub fn whole(source: &Source) -> Self {
        let run = Run { offset: 0, written: Span::new(0, source.text.len()) };
        Self { text: source.text.clone(), runs: vec![run], folds: Vec::new() }
    }

    /// Generated text, all of which maps to one offset of the file.
    pub fn generated(text: &str, written_at: usize) -> Self {
        Self { text: text.to_owned(), runs: vec![Run::at(0, written_at)], folds: Vec::new() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where an offset into the text is written.
    pub fn written_at(&self, offset: usize) -> usize {
        Run::find(&self.runs, offset)
    }

    /// Adds text that maps to one offset of the file.
    pub fn push_text(&mut self, text: &str, written_at: usize) {
        self.push_run(Run::at(self.text.len(), written_at));
        self.text += text;
    }

    /// Adds a span of another part's text.
    pub fn push_slice(&mut self, other: &Self, span: Span) {
        let moved = |start: usize, offset: usize| start + offset - span.start;
        let start = self.text.len();
        let first = other.runs.partition_point(|run| run.offset <= span.start);
        let last = other.runs.partition_point(|run| run.offset < span.end).max(first);
        let from = other.written_at(span.start);
        let end = if first == last {
            other.written_at(span.end)
        } else {
            other.written_at(other.runs[first].offset - 1)
        };
        self.push_run(Run { offset: start, written: Span::new(from, end.max(from)) });
        for run in &other.runs[first..last] {
            self.push_run(Run { offset: moved(start, run.offset), ..*run });
        }
        let folds = &other.folds[other.folds.partition_point(|fold| *fold < span.start)..];
        for fold in folds.iter().take_while(|fold| **fold < span.end) {
            self.folds.push(moved(start, *fold));
        }
        self.text += &other.text[span.start..span.end];
    }

    pub fn push(&mut self, other: &Self) {
        self.push_slice(other, Span::new(0, other.text.len()));
    }

    /// Keeps the map monotonic, even when an alias brings in text from earlier in the file.
    fn push_run(&mut self, run: Run) {
        let reached = self.written_at(run.offset);
        if run.written.start < reached {
            self.runs.push(Run::at(run.offset, reached));
        } else {
            self.runs.push(run);
        }
    }

    /// The start of a comment that swallows the file's next line, because YAML folded the two
    /// lines. A marker inside double quotes starts no comment.
    pub fn comment_that_hides_text(&self, mark: &str) -> Option<usize> {
        let mut letters = self.text.char_indices();
        let mut in_string = false;
        while let Some((offset, letter)) = letters.next() {
            if letter == '"' {
                in_string = !in_string;
            } else if in_string && letter == '\\' {
                letters.next();
            } else if !in_string && self.text[offset..].starts_with(mark) {
                let line_break = letters.find(|(_, letter)| matches!(letter, '\n' | '\r'));
                let end = line_break.map_or(self.text.len(), |(end, _)| end);
                let next_fold = self.folds.get(self.folds.partition_point(|fold| *fold <= offset));
                if next_fold.is_some_and(|fold| *fold < end) {
                    return Some(offset);
                }
            }
        }
        None
    }

    /// `owner` identifies this part within the file. It is a unique offset, such as that of its
    /// key.
    pub fn into_source(self, file: &Arc<Source>, owner: usize) -> Arc<Source> {
        Arc::new(Source::inside(file, self.text, self.runs, owner))
    }
}

impl Node<'_> {
    /// Whether YAML joined two lines of this scalar, and so made the second one part of a comment
    /// that starts with `mark` on the first.
    pub fn hides_text_behind_comment(self, mark: &str) -> bool {
        self.raw_text().contains(mark) && Part::of(self).comment_that_hides_text(mark).is_some()
    }
}

/// The span in the file of each of a scalar's non-whitespace characters.
fn visible_letters(node: Node<'_>) -> Vec<Span> {
    let (file, span) = (&node.document.source.text, node.target_span());
    let is_quoted = !node.is_plain() && !node.is_block_scalar();
    let quote = if is_quoted { file[span.start..].chars().next() } else { None };
    let margin = usize::from(is_quoted);
    let (mut at, end) = (span.start + margin, span.end.saturating_sub(margin));
    let mut letters = Vec::new();
    while let Some(rest) = file.get(at..end)
        && let Some(letter) = rest.chars().next()
    {
        let (length, is_visible) = match (quote, letter) {
            (Some('"'), '\\') => escape(rest),
            (Some('\''), '\'') => (2, true),
            _ => (letter.len_utf8(), !letter.is_whitespace()),
        };
        if is_visible {
            letters.push(Span::new(at, end.min(at + length)));
        }
        at += length;
    }
    letters
}

/// The length of the escape that a text starts with, and whether it stands for a visible letter.
fn escape(text: &str) -> (usize, bool) {
    let digits = match text.as_bytes().get(1) {
        Some(b'x') => 2,
        Some(b'u') => 4,
        Some(b'U') => 8,
        Some(letter) => return (2, !b"ntrvfN_LP \t\n\r".contains(letter)),
        None => return (1, false),
    };
    match text.get(2..2 + digits).and_then(|hex| u32::from_str_radix(hex, 16).ok()) {
        // The first half of a surrogate pair.
        Some(0xd800..0xdc00) => (12, true),
        code => (2 + digits, !code.and_then(char::from_u32).is_some_and(char::is_whitespace)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Document;

    fn document(text: &str) -> Document {
        Document::yaml(&Arc::new(Source::new("f.yaml", text.into()))).ok().unwrap()
    }

    #[test]
    fn each_word_maps_to_where_it_is_written() {
        let scalars = [
            "one\n  two  three",
            "| # note\n    one\n      two\n\n    three\n# after",
            "!Sub >-\r\n  one\r\n  two\r\n\r\n  three",
            "'it''s one\n\n  two é three'",
            "\"\\\"\\u00e9\\x20 one\\n\\\n  two   \n \\t\\U0001F600 three\"",
        ];
        for scalar in scalars {
            let file = format!("first: &it {scalar}\nsecond: *it\n");
            let document = document(&file);
            for key in ["first", "second"] {
                let part = Part::of(document.root().get(key).unwrap());
                let mut copy = Part::default();
                copy.push_slice(&part, Span::new(0, part.text.find("wo").unwrap()));
                copy.push_slice(&part, Span::new(copy.text.len(), part.text.len()));
                for word in ["one", "two", "wo", "three"] {
                    let offset = part.text.find(word).unwrap();
                    assert_eq!(Some(part.written_at(offset)), file.find(word), "{file}");
                    assert_eq!(Some(copy.written_at(offset)), file.find(word), "{file}");
                }
            }
        }
    }

    #[test]
    fn a_comment_hides_text_only_if_lines_were_joined() {
        let hides = |scalar: &str| {
            let document = document(&format!("when: {scalar}\n"));
            document.root().get("when").unwrap().hides_text_behind_comment("//")
        };
        assert!(hides(">\n  a // note\n  || b"));
        assert!(hides("a // note\n  || b"));
        assert!(hides("'a == \"\\\"\" //\n  || b'"));
        assert!(!hides("|\n  a // note\n  || b"));
        assert!(!hides(">\n  a // note\n\n  || b"));
        assert!(!hides(">\n  a\n  || b // note"));
        assert!(!hides(">\n  a == \"http://x\"\n  || b"));
        assert!(!hides("\"a // note\\n\n  || b\""));
    }

    #[test]
    fn parts_of_one_file_have_distinct_positions_in_its_order() {
        let document = document("a: &it text\nb: *it\nc: text\n");
        let position = |key| {
            let node = document.root().get(key).unwrap();
            Part::of(node).into_source(&document.source, node.span().start).position(0)
        };
        assert_eq!(position("a"), position("a"));
        assert!(position("a") < position("b") && position("b") < position("c"));
    }
}
