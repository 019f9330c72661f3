//! Why a file could not be read.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::{Category, Code, Diagnostic, Place, Source, limits, paths};

/// Why a file gave no text.
pub enum ReadError {
    NotFound,
    Unreadable(String),
    TooLarge,
    /// Where the first bad byte is, and the text as far as it can be made out.
    Encoding(Place, Arc<Source>),
}

impl ReadError {
    pub fn about(self, category: Category, path: &Path) -> Diagnostic {
        let error = |code, message: String| Diagnostic::new(category, code, message).in_file(path);
        match self {
            Self::NotFound => {
                error(Code::FileNotFound, format!("`{}` does not exist", paths::short(path)))
            }
            Self::Unreadable(why) => {
                error(Code::FileReadFailed, format!("cannot read `{}`: {why}", paths::short(path)))
            }
            Self::TooLarge => error(
                Code::LimitExceeded,
                format!("the file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20),
            ),
            Self::Encoding(place, _) => {
                error(Code::EncodingInvalid, "the file's encoding is not UTF-8".to_owned())
                    .help("save it as UTF-8")
                    .at(place)
            }
        }
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::NotFound,
            _ => Self::Unreadable(error.to_string()),
        }
    }
}
