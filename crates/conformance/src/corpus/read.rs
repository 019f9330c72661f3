//! Reads the tests of a folder or an archive, with the text of their files.

use std::path::{Path, PathBuf};

use precedent_base::input::{
    Category, Code, Diagnostic, Document, ErrorList, Files, nearest, paths,
};
use precedent_base::model::{FileInfo, Language};
use precedent_cedar::formats::written::{Format, Request, Test, Text};
use precedent_cedar::formats::{integration, reading};
use precedent_cedar::load::file_kind::{FileKind, may_be_corpus_test};
use precedent_cedar::syntax::notation::Notation;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::provenance::is_generated_test;

/// A test that was read, with the path that its ids start with.
#[derive(Debug)]
pub struct Stored {
    pub name: String,
    pub test: Test,
}

/// Whether stored expectations must be those of the built-in Cedar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectations {
    MustHold,
    Unchecked,
}

/// All tests of a folder or an archive, in the order of their paths. There is at least one.
pub fn read(path: &Path, expectations: Expectations) -> Result<Vec<Stored>, ErrorList> {
    let (files, listed) = list(path)?;
    let read: Vec<_> =
        listed.par_iter().map(|file| read_test(&files, file, expectations)).collect();
    let (mut tests, mut errors) = (Vec::new(), Vec::new());
    for result in read {
        match result {
            Ok(test) => tests.extend(test),
            Err(more) => errors.extend(more),
        }
    }
    ErrorList::check(errors)?;
    if tests.is_empty() {
        let message = format!("`{}` holds no Cedar integration test", paths::short(path));
        let error = Diagnostic::new(Category::Selection, Code::NoTests, message);
        return Err(error.in_file(path).into());
    }
    Ok(tests)
}

/// The test that has this id, path or stem. No other is loaded.
pub fn read_one(path: &Path, id: &str) -> Result<Stored, ErrorList> {
    let name = id.rsplit_once('#').map_or(id, |(name, _)| name);
    let (files, listed) = list(path)?;
    for file in &listed {
        let has_stem = file.file_stem() == Some(name.as_ref());
        if (has_stem || file.ends_with(name))
            && let Some(stored) = read_test(&files, file, Expectations::Unchecked)?
            && (has_stem || stored.name == name)
        {
            return Ok(stored);
        }
    }
    let names: Vec<String> = listed.iter().map(|file| paths::relative(file, path)).collect();
    let example = nearest(name, &names).map_or("corpus-tests/NAME.json", String::as_str);
    let message = format!("no test has the id `{id}`");
    let error = Diagnostic::new(Category::Selection, Code::TestNotFound, message).in_file(path);
    Err(error.help(format!("an id is as `precedent test` prints it, such as `{example}#0`")).into())
}

/// The test in a file that has been loaded before. Nothing if the file has another format.
pub fn as_written(
    files: &Files,
    path: &Path,
    root: Option<&Path>,
) -> Result<Option<Test>, ErrorList> {
    let source = files.read(path).map_err(|error| error.about(Category::Fixture, path))?;
    match Document::json(&source, Category::Fixture) {
        Ok(document) if FileKind::of(&document).is_corpus_test() => {
            Ok(Some(stored(files, &document, root)?.test))
        }
        _ => Ok(None),
    }
}

/// Whether the generator made up every test of a folder or an archive.
pub fn is_generated(path: &Path) -> bool {
    list(path).is_ok_and(|(files, listed)| listed.iter().all(|it| is_generated_test(&files, it)))
}

fn list(path: &Path) -> Result<(Files, Vec<PathBuf>), Diagnostic> {
    let files = if path.is_dir() { Files::disk() } else { Files::archive(path)? };
    let mut listed = files.below(path, paths::is_searched)?;
    listed.retain(|file| paths::is_json(file) && !paths::is_litter(file));
    Ok((files, listed))
}

fn read_test(
    files: &Files,
    path: &Path,
    expectations: Expectations,
) -> Result<Option<Stored>, ErrorList> {
    let source = files.read(path).map_err(|error| error.about(Category::Fixture, path))?;
    if !may_be_corpus_test(files, &source) {
        return Ok(None);
    }
    let document = Document::json(&source, Category::Fixture)?;
    if !FileKind::of(&document).is_corpus_test() {
        return Ok(None);
    }
    // A test in upstream's format is always loaded, since loading checks the limits.
    let must_hold = expectations == Expectations::MustHold;
    if must_hold || FileKind::of(&document) != FileKind::ReadingTest {
        let mut info = FileInfo::new(path, Language::Cedar);
        let suite = integration::load(files, &document, None, &mut info)?;
        for (index, case) in suite.cases.iter().enumerate() {
            if must_hold && case.expect.mismatch(&integration::answer(&suite, index)).is_some() {
                let message = format!("`{}` fails on the built-in Cedar", case.id);
                let error = Diagnostic::new(Category::Fixture, Code::TestsFail, message);
                let error = error.help("`precedent test` shows why").at(source.place(case.offset));
                return Err(error.into());
            }
        }
    }
    stored(files, &document, None).map(Some)
}

fn stored(files: &Files, document: &Document, root: Option<&Path>) -> Result<Stored, ErrorList> {
    let path = &document.source.path;
    if FileKind::of(document) == FileKind::ReadingTest {
        return Ok(Stored {
            name: reading::name(path, root),
            test: reading::read(files, document)?,
        });
    }
    let layout = integration::layout(files, document, root)?;
    let text = |(path, notation): (PathBuf, Notation)| match files.read(&path) {
        Ok(source) => Ok(Text { text: source.text.as_str().into(), notation }),
        Err(error) => Err(error.about(Category::Fixture, &path)),
    };
    let requests = document.root().get("requests").map_or("", |list| list.source_text());
    let requests: Vec<Request<Json>> = serde_json::from_str(requests).map_err(|_| {
        Diagnostic::new(Category::Fixture, Code::ValueInvalid, "Cedar cannot read these requests")
            .in_file(path)
    })?;
    let with_text_context = |request: Request<Json>| {
        let context = request.context.to_string();
        request.with_context(context)
    };
    let should_validate = document.root().get("shouldValidate");
    let test = Test {
        format: Format::Upstream,
        policies: text(layout.policies)?,
        schema: Some(text(layout.schema)?),
        entities: text((layout.entities, Notation::Json))?.text,
        should_validate: should_validate.is_some_and(|it| it.raw_text() == "true"),
        requests: requests.into_iter().map(with_text_context).collect(),
        ..Test::plain()
    };
    Ok(Stored { name: paths::relative(path, &layout.root), test })
}
