//! Saves fixtures that we wrote, never over another file.

use std::path::Path;

use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files, paths};
use precedent_base::model::Purpose;
use precedent_base::system::write;
use precedent_cedar::formats::fixture;

use super::load;

pub(crate) fn refuse_existing(path: &Path) -> Result<(), Diagnostic> {
    if path.symlink_metadata().is_ok() {
        let message = format!("`{}` already exists, and is never overwritten", paths::short(path));
        return Err(Diagnostic::new(Category::Output, Code::FileExists, message).in_file(path));
    }
    Ok(())
}

/// Creates a fixture that we wrote, after making sure that it loads.
pub(crate) fn save_fixture(path: &Path, text: &str) -> Result<(), ErrorList> {
    check_fixture(path, text)?;
    Ok(create(path, text)?)
}

pub(super) fn create(path: &Path, text: &str) -> Result<(), Diagnostic> {
    write::create(path, text.as_bytes()).map_err(|error| Diagnostic::write_failed(path, &error))
}

pub(super) fn check_fixture(path: &Path, text: &str) -> Result<(), ErrorList> {
    const MOST_SHOWN: usize = 5;
    let options = fixture::Options::new(Purpose::Tests);
    let loaded = load::fixture_text(&Files::disk(), path, text, &options);
    let Err(errors) = loaded.suite else { return Ok(()) };
    let message = "the fixture was not written, because it would have these errors";
    let heading = Diagnostic::new(Category::Output, Code::NotWritten, message).in_file(path);
    Err(ErrorList::new(heading, errors.into_iter().take(MOST_SHOWN)))
}
