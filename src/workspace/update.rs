//! `test --update` and `--update-all`: rewrite what the tests of Cedar fixtures expect.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use precedent_base::input::{Diagnostic, ErrorList, Files};
use precedent_base::model::{FileInfo, Language, Outcome, Policies, Purpose, Suite};
use precedent_base::system::write;
use precedent_cedar::formats::fixture;

use super::classify::{self, Format};
use super::find::Tests;
use super::save;

/// Which tests are rewritten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rewrite {
    Matrices,
    /// Single requests too.
    All,
}

/// The files that were rewritten, and why others could not be.
#[derive(Debug, Default)]
pub(crate) struct Updated {
    pub(crate) files: Vec<UpdatedFile>,
    pub(crate) errors: Vec<Diagnostic>,
    /// The failing single requests that [`Rewrite::All`] would have rewritten.
    pub(crate) singles_left: usize,
}

/// A rewritten fixture, and the tests whose expectations changed.
#[derive(Debug)]
pub(crate) struct UpdatedFile {
    pub(crate) path: PathBuf,
    pub(crate) gained: Vec<String>,
    pub(crate) lost: Vec<String>,
    /// Those that keep their outcome, and expect other reasons or errors.
    pub(crate) explained: Vec<String>,
}

pub(crate) fn update(tests: &Tests, filter: Option<&str>, rewrite: Rewrite) -> Updated {
    let mut updated = Updated::default();
    for path in tests.fixtures_on_disk() {
        match update_file(path, filter, rewrite, &mut updated.singles_left) {
            Ok(file) => updated.files.extend(file),
            Err(errors) => updated.errors.extend(errors),
        }
    }
    updated
}

/// `None` if the file stays as it is. One that cannot be loaded is left for the run to report.
fn update_file(
    path: &Path,
    filter: Option<&str>,
    rewrite: Rewrite,
    singles_left: &mut usize,
) -> Result<Option<UpdatedFile>, ErrorList> {
    let files = Files::disk();
    let Format::CedarFixture(document) = classify::file(&files, path) else {
        return Ok(None);
    };
    let options = fixture::Options::new(Purpose::Tests);
    let mut info = FileInfo::new(path, Language::Cedar);
    let Ok(loaded) = fixture::load(&files, &document, &options, &mut info) else {
        return Ok(None);
    };
    let suite = &loaded.suite;
    let (mut selected, mut singles): (Vec<usize>, Vec<usize>) =
        suite.select(filter).into_iter().partition(|case| suite.cases[*case].cell.is_some());
    singles.retain(|case| new_outcome(suite, *case).is_some());
    match rewrite {
        Rewrite::Matrices => *singles_left += singles.len(),
        Rewrite::All => selected.extend(singles),
    }
    let Some(text) = fixture::updated(&loaded, &document, &selected)? else {
        return Ok(None);
    };
    save::check_fixture(path, &text)?;
    write::replace(path, &document.source.encode(&text))
        .map_err(|error| Diagnostic::write_failed(path, &error))?;
    Ok(Some(changed_tests(suite, &selected)))
}

/// Today's outcome for a request whose test fails. A test of the schema is never rewritten.
fn new_outcome<P: Policies>(suite: &Suite<P>, case: usize) -> Option<Outcome> {
    let expect = &suite.cases[case].expect;
    let decision = suite.policies.decide(suite.request(case)?);
    let outcome = decision.outcome;
    let is_stale = expect.outcome != Outcome::Invalid && expect.mismatch(&Ok(decision)).is_some();
    is_stale.then_some(outcome)
}

/// A matrix is rewritten whole, even if only some of its cells are selected.
fn changed_tests<P: Policies>(suite: &Suite<P>, selected: &[usize]) -> UpdatedFile {
    let test_of = |case: usize| suite.cases[case].offset;
    let rewritten: HashSet<usize> = selected.iter().map(|case| test_of(*case)).collect();
    let names = suite.policies.short_names();
    let (mut gained, mut lost, mut explained) = (Vec::new(), Vec::new(), Vec::new());
    for index in (0..suite.cases.len()).filter(|case| rewritten.contains(&test_of(*case))) {
        let case = &suite.cases[index];
        let list = match new_outcome(suite, index) {
            None => continue,
            Some(outcome) if outcome == case.expect.outcome => &mut explained,
            Some(Outcome::Allow) => &mut gained,
            Some(_) => &mut lost,
        };
        // A cell's id already names its request.
        list.push(names.shorten(&match (&case.cell, &case.request) {
            (None, Some(request)) => format!("{}: {request}", case.id),
            _ => case.id.clone(),
        }));
    }
    UpdatedFile { path: suite.source.path.to_path_buf(), gained, lost, explained }
}
