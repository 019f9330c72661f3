//! A list of tests that an engine is known to fail.

use std::collections::BTreeMap;
use std::path::Path;

use precedent_base::input::{Category, Diagnostic, Files, Place};

/// The ids in a file, each with its place. Blank lines, and those that start with `#`, are left out.
#[derive(Debug)]
pub struct Known(pub BTreeMap<String, Place>);

impl Known {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let source = Files::disk().read(path).map_err(|error| error.about(Category::Load, path))?;
        let (mut ids, mut offset) = (BTreeMap::new(), 0);
        for line in source.text.split_inclusive(['\n', '\r']) {
            let id = line.trim();
            if !id.is_empty() && !id.starts_with('#') {
                ids.entry(id.to_owned()).or_insert(source.place(offset));
            }
            offset += line.len();
        }
        Ok(Self(ids))
    }
}
