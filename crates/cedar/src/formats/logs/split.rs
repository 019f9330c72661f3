//! Cuts a stream into chunks that should each be one JSON object, without parsing them.
//!
//! Objects may follow each other, on one line each or on several, or be the items of an array or of
//! CloudTrail's `Records`. Outside an array, a broken chunk ends at the next line that starts anew.

use std::io::{self, BufRead};

use precedent_base::input::limits;

/// The first key of a replay report, which may be larger than a log record.
pub(crate) const REPORT_KEY: &str = "replayOf";

/// A part of a log, and where it starts.
#[derive(Debug, PartialEq, Eq)]
pub struct Chunk {
    pub line: usize,
    /// In bytes, from 1.
    pub column: usize,
    /// Only the start, if it is too long.
    pub bytes: Vec<u8>,
    pub(crate) is_too_long: bool,
}

/// Reads one chunk at a time.
#[derive(Debug)]
pub struct Splitter<R> {
    reader: R,
    within: Within,
    line: usize,
    column: usize,
}

/// The list whose items are being read, if any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Within {
    Nothing,
    Array,
    Records,
}

/// How far the scan of a chunk has got.
#[derive(Debug, Default)]
struct Scan {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    at_line_start: bool,
}

/// What a byte means for the chunk that is being read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    GoOn,
    /// It opens a list in the outermost object.
    OpensList,
    EndsWithIt,
    EndsBeforeIt,
}

impl Chunk {
    pub fn is_report(&self) -> bool {
        starts_with_key(&self.bytes, REPORT_KEY).is_some()
    }

    fn add(&mut self, bytes: &[u8]) {
        let length = self.bytes.len() + bytes.len();
        self.is_too_long |= length > limits::RECORD_BYTES
            && !(self.is_report() && length as u64 <= limits::FILE_BYTES);
        if !self.is_too_long {
            self.bytes.extend_from_slice(bytes);
        }
    }
}

impl<R: BufRead> Splitter<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, within: Within::Nothing, line: 1, column: 1 }
    }

    pub fn line(&self) -> usize {
        self.line
    }

    /// After an error, the rest of the stream cannot be read.
    pub(crate) fn next_chunk(&mut self) -> io::Result<Option<Chunk>> {
        loop {
            let first = self.skip(|byte| byte.is_ascii_whitespace() || is_separator(byte))?;
            let mut chunk = Chunk {
                line: self.line,
                column: self.column,
                bytes: Vec::new(),
                is_too_long: false,
            };
            match (self.within, first) {
                (Within::Nothing, None) => return Ok(None),
                (_, None) => return Err(io::ErrorKind::UnexpectedEof.into()),
                (Within::Nothing, Some(b'{')) => {
                    if self.read_value(&mut chunk, Scan::default())? != Step::OpensList {
                        return Ok(Some(chunk));
                    }
                    self.within = Within::Records;
                }
                (Within::Nothing, Some(b'[')) => {
                    self.advance(1)?;
                    let next = self.skip(|byte| byte == b' ' || byte == b'\t')?;
                    if !matches!(next, None | Some(b'{' | b']' | b'\n' | b'\r')) {
                        return self.skip_line(chunk).map(Some);
                    }
                    self.within = Within::Array;
                }
                (Within::Nothing, Some(_)) => return self.skip_line(chunk).map(Some),
                (within, Some(b']')) => {
                    self.advance(1)?;
                    if within == Within::Records {
                        self.read_value(&mut chunk, Scan { depth: 1, ..Scan::default() })?;
                    }
                    self.within = Within::Nothing;
                }
                (_, Some(_)) => {
                    self.read_value(&mut chunk, Scan::default())?;
                    return Ok(Some(chunk));
                }
            }
        }
    }

    /// A line that is no JSON object becomes an empty chunk.
    fn skip_line(&mut self, chunk: Chunk) -> io::Result<Chunk> {
        self.skip(|byte| byte != b'\n')?;
        Ok(chunk)
    }

    /// Returns the first byte that is not skipped.
    fn skip(&mut self, is_skipped: impl Fn(u8) -> bool) -> io::Result<Option<u8>> {
        loop {
            let bytes = self.reader.fill_buf()?;
            let count = bytes.iter().take_while(|byte| is_skipped(**byte)).count();
            let (next, is_end) = (bytes.get(count).copied(), bytes.is_empty());
            self.advance(count)?;
            if next.is_some() || is_end {
                return Ok(next);
            }
        }
    }

    /// Consumes bytes that are already in the buffer.
    fn advance(&mut self, count: usize) -> io::Result<()> {
        if count == 0 {
            return Ok(());
        }
        let bytes = &self.reader.fill_buf()?[..count];
        let breaks = bytes.iter().filter(|byte| **byte == b'\n').count();
        if breaks == 0 {
            self.column += count;
        } else {
            self.line += breaks;
            self.column = 1 + bytes.iter().rev().take_while(|byte| **byte != b'\n').count();
        }
        self.reader.consume(count);
        Ok(())
    }

    /// Reads to the end of a value or, with `OpensList`, to the start of CloudTrail's records.
    fn read_value(&mut self, chunk: &mut Chunk, mut scan: Scan) -> io::Result<Step> {
        let (within, is_in_array) = (self.within, self.within != Within::Nothing);
        loop {
            let bytes = self.reader.fill_buf()?;
            if bytes.is_empty() && is_in_array {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let mut steps = bytes.iter().map(|byte| scan.step(*byte, within)).enumerate();
            let (count, step) = match steps.find(|(_, step)| *step != Step::GoOn) {
                Some((index, Step::EndsBeforeIt)) => (index, Step::EndsBeforeIt),
                Some((index, step)) => (index + 1, step),
                None if bytes.is_empty() => (0, Step::EndsBeforeIt),
                None => (bytes.len(), Step::GoOn),
            };
            chunk.add(&bytes[..count]);
            self.advance(count)?;
            match step {
                Step::GoOn => {}
                Step::OpensList if !opens_records(&chunk.bytes) => {}
                _ if scan.in_string && is_in_array => {
                    return Err(io::Error::other("a string in the JSON array is not closed"));
                }
                _ => return Ok(step),
            }
        }
    }
}

impl Scan {
    fn step(&mut self, byte: u8, within: Within) -> Step {
        if self.in_string {
            match byte {
                b'\n' => return Step::EndsBeforeIt,
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = true,
                b'"' => self.in_string = false,
                _ => {}
            }
            return Step::GoOn;
        }
        let starts_line = std::mem::replace(&mut self.at_line_start, byte == b'\n');
        let is_top = within == Within::Nothing;
        if starts_line && is_top && !byte.is_ascii_whitespace() && !b"\"}],".contains(&byte) {
            return Step::EndsBeforeIt;
        }
        match byte {
            b'"' => self.in_string = true,
            b'{' | b'[' => {
                self.depth += 1;
                if byte == b'[' && self.depth == 2 && is_top {
                    return Step::OpensList;
                }
            }
            b',' | b']' if self.depth == 0 => return Step::EndsBeforeIt,
            b'}' | b']' if self.depth <= 1 => return Step::EndsWithIt,
            b'}' | b']' => self.depth -= 1,
            _ => {}
        }
        Step::GoOn
    }
}

/// A comma, or a byte of UTF-8's byte order mark, which joined files may hold anywhere.
fn is_separator(byte: u8) -> bool {
    b",\xef\xbb\xbf".contains(&byte)
}

fn opens_records(bytes: &[u8]) -> bool {
    starts_with_key(bytes, "Records").is_some_and(|rest| rest.trim_ascii_start() == b"[")
}

/// What follows `{"key":`.
fn starts_with_key<'b>(bytes: &'b [u8], key: &str) -> Option<&'b [u8]> {
    let rest = bytes.strip_prefix(b"{")?.trim_ascii_start().strip_prefix(b"\"")?;
    rest.strip_prefix(key.as_bytes())?.strip_prefix(b"\"")?.trim_ascii_start().strip_prefix(b":")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each chunk as `LINE:TEXT`, and `!` for an error. The size of the buffer must not matter.
    fn split(text: &str) -> Vec<String> {
        let with_buffer = |capacity| {
            let mut splitter =
                Splitter::new(io::BufReader::with_capacity(capacity, text.as_bytes()));
            let mut chunks = Vec::new();
            loop {
                match splitter.next_chunk() {
                    Ok(Some(it)) => {
                        chunks.push(format!("{}:{}", it.line, String::from_utf8_lossy(&it.bytes)));
                    }
                    Ok(None) => return chunks,
                    Err(_) => return [chunks, vec!["!".into()]].concat(),
                }
            }
        };
        assert_eq!(with_buffer(1), with_buffer(4096));
        with_buffer(3)
    }

    #[test]
    fn every_layout_gives_the_same_objects() {
        let object = r#"{"a":["}\"\\"]}"#;
        for text in [
            format!("\u{feff}{object}\r\n{object}"),
            format!("[{object},\n{object}]"),
            format!("{{ \"Records\" : [{object},\n{object}], \"more\": [1] }}\n"),
            format!("{{\"Records\":[{object}]}}\n{{\"Records\":[]}}{{\"Records\":[{object}]}}"),
        ] {
            assert_eq!(split(&text), [format!("1:{object}"), format!("2:{object}")], "{text}");
        }
        assert_eq!(split("{\n  \"a\": 1\n}\n{}"), ["1:{\n  \"a\": 1\n}", "4:{}"]);
    }

    #[test]
    fn a_broken_line_does_not_swallow_the_next() {
        assert_eq!(split("{\"a\": \"b\n{}"), ["1:{\"a\": \"b", "2:{}"]);
        assert_eq!(split("{\"a\":\n{}"), ["1:{\"a\":\n", "2:{}"]);
        assert_eq!(split("[INFO] {\n{}"), ["1:", "2:{}"]);
    }

    #[test]
    fn an_array_that_is_not_closed_is_an_error() {
        assert_eq!(split("[{}, 7, {"), ["1:{}", "1:7", "!"]);
        assert_eq!(split("{\"Records\": [{}]"), ["1:{}", "!"]);
        assert_eq!(split("[{\"a\n}]"), ["!"]);
    }
}
