//! `test --update`: rewrites the `allow` blocks of Cedar fixtures.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use precedent_base::input::{Diagnostic, ErrorList, Files};
use precedent_base::model::{FileInfo, Language, Outcome, Policies, Purpose, Suite};
use precedent_base::system::write;
use precedent_cedar::formats::fixture;

use super::classify::{self, Format, Syntax};
use super::find::Tests;
use super::save;

/// The files that were rewritten, and why others could not be.
#[derive(Debug, Default)]
pub(crate) struct Updated {
    pub(crate) files: Vec<UpdatedFile>,
    pub(crate) errors: Vec<Diagnostic>,
}

/// A rewritten fixture, and the cells whose expectations changed.
#[derive(Debug)]
pub(crate) struct UpdatedFile {
    pub(crate) path: PathBuf,
    pub(crate) gained: Vec<String>,
    pub(crate) lost: Vec<String>,
}

pub(crate) fn update(tests: &Tests, filter: Option<&str>) -> Updated {
    let mut updated = Updated::default();
    for path in tests.fixtures_on_disk() {
        match update_file(path, filter) {
            Ok(file) => updated.files.extend(file),
            Err(errors) => updated.errors.extend(errors),
        }
    }
    updated
}

/// Nothing if the file stays as it is. One that cannot be loaded is left for the run to report.
fn update_file(path: &Path, filter: Option<&str>) -> Result<Option<UpdatedFile>, ErrorList> {
    let files = Files::disk();
    let Format::CedarFixture(document) = classify::file(&files, path, Syntax::ByName) else {
        return Ok(None);
    };
    let options = fixture::Options::new(Purpose::Tests);
    let mut info = FileInfo::new(path, Language::Cedar);
    let Ok(loaded) = fixture::load(&files, &document, &options, &mut info) else {
        return Ok(None);
    };
    let selected = loaded.suite.select(filter);
    let Some(text) = fixture::updated(&loaded, &selected)? else {
        return Ok(None);
    };
    save::check_fixture(path, &text)?;
    write::replace(path, &document.source.encode(&text))
        .map_err(|error| Diagnostic::write_failed(path, &error))?;
    Ok(Some(changed_cells(&loaded.suite, &selected)))
}

/// A matrix is rewritten whole, even if only some of its cells are selected.
fn changed_cells<P: Policies>(suite: &Suite<P>, selected: &[usize]) -> UpdatedFile {
    let matrix_of = |case: usize| suite.cases[case].cell.as_ref().map(|cell| &*cell.matrix);
    let rewritten: HashSet<&str> = selected.iter().filter_map(|case| matrix_of(*case)).collect();
    let names = suite.policies.short_names();
    let path = suite.source.path.to_path_buf();
    let mut file = UpdatedFile { path, gained: Vec::new(), lost: Vec::new() };
    for (index, case) in suite.cases.iter().enumerate() {
        if matrix_of(index).is_some_and(|matrix| rewritten.contains(matrix))
            && let Some(request) = suite.request(index)
        {
            match suite.policies.decide(request).outcome {
                outcome if outcome == case.expect.outcome => {}
                Outcome::Allow => file.gained.push(names.shorten(&case.id)),
                _ => file.lost.push(names.shorten(&case.id)),
            }
        }
    }
    file
}
