//! A message for one line of a pull request.

use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{Place, Severity};

/// What a workflow command says, and where.
#[derive(Debug)]
pub(crate) struct Annotation {
    pub(super) level: Level,
    pub(super) file: Option<Arc<Path>>,
    pub(super) line: Option<usize>,
    pub(super) title: String,
    pub(super) message: String,
}

/// The severity of an annotation, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Error,
    Warning,
    Notice,
}

impl Level {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Notice => "notice",
        }
    }
}

impl From<Severity> for Level {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Error => Self::Error,
            Severity::Warning => Self::Warning,
        }
    }
}

impl Annotation {
    pub(super) fn new(
        level: Level,
        place: Option<&Place>,
        title: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        let (file, line) = place.map(|place| (Arc::clone(&place.file), place.line)).unzip();
        Self { level, file, line, title: title.into(), message: message.into() }
    }
}
