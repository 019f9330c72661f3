//! The two ways to write policies and schemas.

use std::path::Path;

use crate::input::paths;

/// Whether a file of policies or a schema is in Cedar's own syntax or in JSON.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub(crate) enum Notation {
    Cedar,
    Json,
}

impl Notation {
    pub(crate) fn of(path: &Path) -> Self {
        if paths::is_json(path) { Self::Json } else { Self::Cedar }
    }
}
