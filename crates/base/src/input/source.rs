//! The text of one file or of a part of one, and positions in it.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use super::paths;

/// Bounds the work of finding a column in a file that is one long line.
const MARK_EVERY: usize = 512;

/// The text of a file, or text that was taken out of one. Offsets are those of `text`; places and
/// positions are those of the file.
#[derive(Debug)]
pub struct Source {
    pub path: Arc<Path>,
    pub text: String,
    /// Of the file, in bytes.
    pub size: usize,
    /// The encoding that the file's byte order mark names, if it has one.
    bom: Option<&'static Encoding>,
    marks: OnceLock<Vec<Mark>>,
    outer: Option<Box<Outer>>,
}

/// The source that another one was taken out of.
#[derive(Debug)]
struct Outer {
    source: Arc<Source>,
    runs: Vec<Run>,
    /// Distinguishes two uses of one alias, and one text under two sets of variables.
    identity: (usize, u64),
}

/// Says where a part's text from `offset` on is written in the source around it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub(super) offset: usize,
    pub(super) written: Span,
}

impl Run {
    /// A run of generated text, all of which maps to one offset.
    pub(super) fn at(offset: usize, written: usize) -> Self {
        Self { offset, written: Span::new(written, written) }
    }

    pub(super) fn find(runs: &[Self], offset: usize) -> usize {
        let index = runs.partition_point(|run| run.offset <= offset).saturating_sub(1);
        let Some(run) = runs.get(index) else { return 0 };
        run.written.end.min(run.written.start + offset.saturating_sub(run.offset))
    }
}

/// Byte offsets into a `Source`'s text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

/// A file, and a line and column in it, both from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: usize,
    pub column: usize,
}

/// Identifies an offset in a source, whichever fixture loaded it. It sorts by file, then as written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    file: Arc<Path>,
    offset: usize,
    /// For a part of a file: which one, and the offset in it.
    part: Option<((usize, u64), usize)>,
}

/// A span together with its source.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Excerpt {
    pub fn place(&self) -> Place {
        self.source.place(self.span.start)
    }
}

/// An offset whose line and column are known.
#[derive(Debug)]
struct Mark {
    offset: u32,
    line: u32,
    column: u32,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: String) -> Self {
        let path = path.into().into();
        Self { path, size: text.len(), text, bom: None, marks: OnceLock::new(), outer: None }
    }

    pub(super) fn inside(outer: &Arc<Self>, text: String, runs: Vec<Run>, owner: usize) -> Self {
        let outer_identity = outer.outer.as_ref().map(|it| it.identity);
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((&text, outer_identity));
        let link = Outer { source: Arc::clone(outer), runs, identity: (owner, hash) };
        Self { outer: Some(Box::new(link)), ..Self::new(&*outer.path, text) }
    }

    /// Whether the text was extracted from a file or has variables filled in.
    pub fn is_part(&self) -> bool {
        self.outer.is_some()
    }

    /// The file's own text, and where an offset lies in that.
    pub fn in_file(&self, offset: usize) -> (&Self, usize) {
        match &self.outer {
            Some(outer) => outer.source.in_file(Run::find(&outer.runs, offset)),
            None => (self, self.text.floor_char_boundary(offset)),
        }
    }

    /// Reads UTF-8, or UTF-16 with a byte order mark. Also gives the offset of the first bad byte.
    pub fn decode(path: &Path, bytes: &[u8]) -> (Self, Option<usize>) {
        let (text, _, malformed) = UTF_8.decode(bytes);
        let bom = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        let first_bad = if malformed {
            Some(text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0))
        } else {
            None
        };
        (Self { bom, size: bytes.len(), ..Self::new(path, text.into_owned()) }, first_bad)
    }

    pub fn position(&self, offset: usize) -> Position {
        let part = self.outer.as_ref().map(|outer| (outer.identity, offset));
        Position { file: Arc::clone(&self.path), offset: self.in_file(offset).1, part }
    }

    pub fn has_byte_order_mark(&self) -> bool {
        self.bom.is_some()
    }

    pub fn is_utf8(&self) -> bool {
        self.bom.is_none_or(|encoding| encoding == UTF_8)
    }

    /// The bytes of `text` when saved the way this file was.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let marked = || format!("\u{feff}{text}");
        match self.bom {
            None => text.into(),
            Some(encoding) if encoding == UTF_8 => marked().into(),
            Some(encoding) if encoding == UTF_16BE => {
                marked().encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Some(_) => marked().encode_utf16().flat_map(u16::to_le_bytes).collect(),
        }
    }

    /// Where an offset into the text lies among the file's own bytes.
    pub fn file_offset(&self, offset: usize) -> usize {
        let (file, offset) = self.in_file(offset);
        if file.is_utf8() {
            offset + file.encode("").len()
        } else {
            file.encode(file.slice(Span::new(0, offset))).len()
        }
    }

    /// The offset at which `serde_json` gave up on the text.
    pub fn offset_of(&self, error: &serde_json::Error) -> usize {
        let lines_before = self.text.split_inclusive('\n').take(error.line().saturating_sub(1));
        lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1)
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.start..span.end).unwrap_or_default()
    }

    pub fn place(&self, offset: usize) -> Place {
        let (file, offset) = self.in_file(offset);
        file.place_in_text(offset)
    }

    fn place_in_text(&self, offset: usize) -> Place {
        let offset = self.text.floor_char_boundary(offset);
        let marks = self.marks();
        let mark = &marks[marks.partition_point(|mark| mark.offset as usize <= offset) - 1];
        let past_mark = self.slice(Span::new(mark.offset as usize, offset)).chars().count();
        Place {
            file: Arc::clone(&self.path),
            line: mark.line as usize,
            column: mark.column as usize + past_mark,
        }
    }

    /// The whole lines of `text` that a span touches, without the last line break.
    pub fn lines_of(&self, span: Span) -> Span {
        let start_of = |line: usize| {
            let marks = self.marks();
            marks
                .get(marks.partition_point(|mark| (mark.line as usize) < line))
                .map(|it| it.offset as usize)
        };
        let [first, last] =
            [span.start, span.end.max(span.start)].map(|it| self.place_in_text(it).line);
        let end = start_of(last + 1).map_or(self.text.len(), |next| {
            next - if self.text[..next].ends_with("\r\n") { 2 } else { 1 }
        });
        Span::new(start_of(first).unwrap_or(0), end)
    }

    fn marks(&self) -> &[Mark] {
        self.marks.get_or_init(|| marks(&self.text))
    }

    /// The text of `within`, with `span` replaced.
    pub fn edited(&self, within: Span, span: Span, replacement: &str) -> String {
        let before = self.slice(Span::new(within.start, span.start));
        let after = self.slice(Span::new(span.end, within.end));
        [before, replacement, after].concat()
    }
}

fn marks(text: &str) -> Vec<Mark> {
    let mut marks = vec![Mark { offset: 0, line: 1, column: 1 }];
    let (mut line, mut column) = (1, 1);
    for (offset, letter) in text.char_indices() {
        let next = offset + letter.len_utf8();
        column += 1;
        if letter == '\n' || letter == '\r' && !text[next..].starts_with('\n') {
            (line, column) = (line + 1, 1);
        }
        if column as usize % MARK_EVERY == 1 {
            marks.push(Mark { offset: next as u32, line, column });
        }
    }
    marks
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn to(self, last: Self) -> Self {
        Self::new(self.start, last.end)
    }

    pub fn contains(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    /// What to cut to take one item out of a list, with the separator that goes with it.
    pub fn of_item(items: &[Self], index: usize) -> Self {
        let item = items[index];
        match (items.get(index + 1), index.checked_sub(1)) {
            (Some(next), _) => Self::new(item.start, next.start),
            (None, Some(previous)) => Self::new(items[previous].end, item.end),
            (None, None) => item,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", paths::short(&self.file), self.line)
    }
}
