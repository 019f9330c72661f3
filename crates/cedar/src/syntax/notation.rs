//! The two ways to write policies and schemas.

use std::path::Path;

use precedent_base::input::paths;

/// Whether a file of policies or a schema is in Cedar's own syntax or in JSON.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Notation {
    Cedar,
    Json,
}

impl Notation {
    pub fn of(path: &Path) -> Self {
        if paths::is_json(path) { Self::Json } else { Self::Cedar }
    }
}
