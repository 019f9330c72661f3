//! Logs of requests, read as a stream: JSON lines, JSON arrays and CloudTrail files.

pub mod records;
pub mod split;
mod stream;

use std::io::{self, BufRead};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, Files, ReadError, paths};

use self::split::{Chunk, Splitter};

/// Stands for standard input.
pub const STDIN: &str = "-";

const BATCH_BYTES: usize = 256 << 10;
const BATCH_CHUNKS: usize = 1_024;

/// The next chunks of one log.
#[derive(Debug, Default)]
pub struct Batch {
    /// The log's name, for people.
    pub log: String,
    pub chunks: Vec<Chunk>,
    /// Why the rest of the log cannot be read, and from which line.
    pub damage: Option<(usize, String)>,
    /// Whether the whole log holds nothing.
    pub is_empty_log: bool,
}

/// Reads logs one after the other, and holds one batch at a time.
pub struct Logs {
    waiting: std::vec::IntoIter<PathBuf>,
    current: Option<(String, Splitter<Box<dyn BufRead + Send>>)>,
}

impl Logs {
    /// A folder stands for all files below it that are not hidden.
    pub fn open(given: &[PathBuf]) -> Result<Self, Diagnostic> {
        let (disk, mut files) = (Files::disk(), Vec::new());
        for path in given {
            if path == Path::new(STDIN) {
                files.push(path.clone());
                continue;
            }
            let path = paths::absolute(path);
            let about = |error: io::Error| ReadError::from(error).about(Category::Load, &path);
            if path.metadata().map_err(about)?.is_dir() {
                let mut below = disk.below(&path, |name| !name.starts_with('.'))?;
                below.retain(|file| !paths::is_hidden(file) && !paths::is_litter(file));
                if below.is_empty() {
                    let message = format!("the folder `{}` holds no log", paths::short(&path));
                    return Err(
                        Diagnostic::new(Category::Load, Code::LogEmpty, message).in_file(&path)
                    );
                }
                files.extend(below);
            } else {
                files.push(path);
            }
        }
        // A file that is named twice must not count twice.
        let mut seen = HashSet::default();
        files.retain(|file| seen.insert(paths::real(file)));
        Ok(Self { waiting: files.into_iter(), current: None })
    }
}

impl Iterator for Logs {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        let is_first = self.current.is_none();
        let (log, mut splitter) = match self.current.take() {
            Some(current) => current,
            None => {
                let path = self.waiting.next()?;
                let is_stdin = path == Path::new(STDIN);
                let log = if is_stdin { "(stdin)".to_owned() } else { paths::short(&path) };
                let opened = if is_stdin {
                    stream::decoded(io::stdin())
                } else {
                    std::fs::File::open(&path).and_then(stream::decoded)
                };
                match opened {
                    Ok(reader) => (log, Splitter::new(reader)),
                    Err(error) => {
                        let damage = Some((1, describe(&error)));
                        return Some(Batch { log, damage, ..Batch::default() });
                    }
                }
            }
        };
        let mut batch = Batch { log, ..Batch::default() };
        let mut bytes = 0;
        while bytes < BATCH_BYTES && batch.chunks.len() < BATCH_CHUNKS {
            match splitter.next_chunk() {
                Ok(Some(chunk)) => {
                    bytes += chunk.bytes.len();
                    batch.chunks.push(chunk);
                }
                Ok(None) => {
                    batch.is_empty_log = is_first && batch.chunks.is_empty();
                    return Some(batch);
                }
                Err(error) => {
                    batch.damage = Some((splitter.line(), describe(&error)));
                    return Some(batch);
                }
            }
        }
        self.current = Some((batch.log.clone(), splitter));
        Some(batch)
    }
}

fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => "the log is truncated".into(),
        io::ErrorKind::InvalidInput => "the gzip data is damaged".into(),
        _ => error.to_string(),
    }
}
