//! A message for one line of a pull request.

use std::path::Path;
use std::sync::Arc;

use crate::input::Place;

/// What a workflow command says, and where.
#[derive(Debug)]
pub(crate) struct Annotation {
    pub(super) level: &'static str,
    pub(super) file: Option<Arc<Path>>,
    pub(super) line: Option<usize>,
    pub(super) title: String,
    pub(super) message: String,
}

impl Annotation {
    pub(super) fn new(
        level: &'static str,
        place: Option<&Place>,
        title: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        let (file, line) = place.map(|place| (Arc::clone(&place.file), place.line)).unzip();
        Self { level, file, line, title: title.into(), message: message.into() }
    }
}
