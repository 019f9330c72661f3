//! `test --update`: rewrites the `allow` blocks of Cedar fixtures.

use super::classify::{self, Format, Syntax};
use super::find::Tests;
use super::save;
use crate::cedar::formats::fixture;
use crate::input::{Diagnostic, ErrorList, Files};
use crate::model::{FileInfo, Language, Purpose};
use crate::system::write;
use std::path::Path;
use std::path::PathBuf;

/// The files that were rewritten, and why others could not be.
#[derive(Debug, Default)]
pub(crate) struct Updated {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) errors: Vec<Diagnostic>,
}

pub(crate) fn update(tests: &Tests, filter: Option<&str>) -> Updated {
    let mut updated = Updated::default();
    for path in tests.fixtures_on_disk() {
        match update_file(path, filter) {
            Ok(true) => updated.files.push(path.to_owned()),
            Ok(false) => {}
            Err(errors) => updated.errors.extend(errors),
        }
    }
    updated
}

/// Whether the file changed. One that cannot be loaded is left for the run to report.
fn update_file(path: &Path, filter: Option<&str>) -> Result<bool, ErrorList> {
    let files = Files::disk();
    let Format::CedarFixture(document) = classify::file(&files, path, Syntax::ByName) else {
        return Ok(false);
    };
    let (options, mut info) =
        (fixture::Options::new(Purpose::Tests), FileInfo::new(path, Language::Cedar));
    let Ok(loaded) = fixture::load(&files, &document, &options, &mut info) else {
        return Ok(false);
    };
    let Some(text) = fixture::updated(&loaded, &loaded.suite.select(filter))? else {
        return Ok(false);
    };
    save::check_fixture(path, &text)?;
    write::replace(path, &document.source.encode(&text))
        .map_err(|error| Diagnostic::write_failed(path, &error))?;
    Ok(true)
}
