//! Tells what kind of tests a file holds, and hands it to that language.

use std::path::Path;
use std::sync::Arc;

use super::find::Target;
use crate::cedar::run_tests::{self, Subject};
use crate::cedar::{self, integration};
use crate::input::{Category, Diagnostic, Document, Files, Kind, ReadError, Source, paths};
use crate::model::{About, Language, Loaded, Purpose, Suite};
use crate::rulegate;

type Flagged<'a> = Option<&'a Result<Subject, Vec<Diagnostic>>>;

/// Nothing if a file that was only found holds no tests. The error is why its tests are not run.
pub(super) fn tests(
    target: &Target,
    root: Option<&Path>,
    subject: Flagged<'_>,
) -> Result<Option<Loaded>, &'static str> {
    let (files, path) = (&*target.files, &*target.path);
    if !target.is_named && paths::is_archive(path) {
        return Err("an archive runs only when it is named");
    }
    if !target.is_named && paths::is_json(path) {
        return found_json(files, path, root);
    }
    Ok(Some(load_named(files, path, root, subject)))
}

/// A file that has to hold tests, in any of the formats.
pub(crate) fn load_named(
    files: &Files,
    path: &Path,
    root: Option<&Path>,
    subject: Flagged<'_>,
) -> Loaded {
    let source = match files.read(path) {
        Ok(source) => source,
        Err(error) => {
            return failed(
                path,
                Language::RuleGate,
                rulegate::unreadable_fixture(path, Err(error)),
            );
        }
    };
    let subject = subject.filter(|_| !paths::is_yaml(path));
    // RuleGate reads JSON as the YAML that it is.
    let is_meant_as_json = subject.is_some()
        || paths::is_json(path)
            && !["schemaVersion", "\"manifest\""].iter().any(|key| source.text.contains(key));
    let json = (is_meant_as_json || source.text.trim_start().starts_with('{'))
        .then(|| Document::json(&source, Category::Fixture));
    match json {
        Some(Ok(document)) if integration::is_test(&document) => {
            integration_test(files, &document, root)
        }
        Some(Ok(document)) if is_meant_as_json => test_list(files, &document, subject),
        Some(Err(error)) if is_meant_as_json => failed(path, Language::Cedar, error),
        _ => fixture(files, &source, Purpose::Everything),
    }
}

fn found_json(
    files: &Files,
    path: &Path,
    root: Option<&Path>,
) -> Result<Option<Loaded>, &'static str> {
    let resembles_test = |source: &Source| integration::may_be_test(files, source);
    let source = match files.read(path) {
        Ok(source) => source,
        Err(ReadError::Encoding(_, source)) if !resembles_test(&source) => return Ok(None),
        Err(ReadError::TooLarge) => return Err("it is too large to look into"),
        Err(ReadError::NotFound) => return Err("it is a link that leads nowhere"),
        Err(error) => {
            return Ok(Some(failed(path, Language::Cedar, error.about(Category::Fixture, path))));
        }
    };
    let may_be_list =
        source.text.contains("\"num_errors\"") || source.text.contains("\"decision\"");
    if !may_be_list && !resembles_test(&source) {
        return Ok(None);
    }
    match Document::json(&source, Category::Fixture) {
        Ok(document) if integration::is_test(&document) => {
            Ok(Some(integration_test(files, &document, root)))
        }
        Ok(document) if run_tests::is_test_list(&document) => {
            Err("a `cedar run-tests` file runs only when it is named, with `--policies`")
        }
        Err(error) if resembles_test(&source) => Ok(Some(failed(path, Language::Cedar, error))),
        _ => Ok(None),
    }
}

fn failed(path: &Path, language: Language, error: Diagnostic) -> Loaded {
    Loaded { about: About::new(path, language), suite: Err(vec![error]) }
}

fn boxed(suite: impl Suite) -> Box<dyn Suite> {
    Box::new(suite)
}

fn integration_test(files: &Files, document: &Document, root: Option<&Path>) -> Loaded {
    let mut about = About::new(&document.source.path, Language::Cedar);
    Loaded { suite: integration::load(files, document, root, &mut about).map(boxed), about }
}

fn test_list(files: &Files, document: &Document, subject: Flagged<'_>) -> Loaded {
    let mut about = About::new(&document.source.path, Language::Cedar);
    about.test_count = document.root().items().count();
    let error = |code, message| {
        Diagnostic::new(Category::Fixture, code, message).at(document.root().place())
    };
    let suite = match (document.root().kind(), subject) {
        (Kind::List, Some(subject)) => subject
            .clone()
            .and_then(|subject| run_tests::load(files, document, &subject, &mut about).map(boxed)),
        (Kind::List, None) => {
            Err(error("POLICIES_NEEDED", "a `cedar run-tests` file does not name its policies")
                .help("add `--policies FILE`")
                .into())
        }
        _ => Err(error("NOT_A_TEST", "this JSON is not a test")
            .help(
                "an integration test is an object with `policies` and `requests`, and a `cedar \
                 run-tests` file is a list",
            )
            .into()),
    };
    Loaded { about, suite }
}

/// For the commands that do not read Cedar's own test formats.
pub(super) fn refuse_cedar_json(source: &Arc<Source>) -> Result<(), Diagnostic> {
    let document = paths::is_json(&source.path)
        .then(|| Document::json(source, Category::Fixture).ok())
        .flatten();
    if document.is_some_and(|it| integration::is_test(&it) || run_tests::is_test_list(&it)) {
        let error = Diagnostic::new(
            Category::Fixture,
            "FIXTURE_NEEDED",
            "this command takes a YAML fixture, and not Cedar's own test formats",
        );
        return Err(error
            .help("`precedent init` writes one for the project")
            .in_file(&source.path));
    }
    Ok(())
}

/// A YAML fixture of either language.
pub(crate) fn load_fixture(files: &Files, path: &Path, purpose: Purpose) -> Loaded {
    match files.read(path) {
        Ok(source) => match refuse_cedar_json(&source) {
            Ok(()) => fixture(files, &source, purpose),
            Err(error) => failed(path, Language::Cedar, error),
        },
        Err(error) => {
            failed(path, Language::RuleGate, rulegate::unreadable_fixture(path, Err(error)))
        }
    }
}

pub(super) fn fixture(files: &Files, source: &Arc<Source>, purpose: Purpose) -> Loaded {
    let path = &*source.path;
    match Document::yaml(source) {
        Err(error) => {
            failed(path, Language::RuleGate, rulegate::unreadable_fixture(path, Ok(error)))
        }
        Ok(document) if cedar::fixture::is_fixture(&document) => {
            let mut about = About::new(path, Language::Cedar);
            Loaded {
                suite: cedar::fixture::load(files, &document, purpose, &mut about).map(boxed),
                about,
            }
        }
        Ok(document) => {
            let mut about = About::new(path, Language::RuleGate);
            Loaded { suite: rulegate::load(files, &document, purpose, &mut about), about }
        }
    }
}

/// The policies that a fixture named at a git revision. If it is newer, those that it names now.
pub(crate) fn load_at_revision(path: &Path, revision: &str) -> Loaded {
    let files = match Files::git(paths::folder_of(path), revision) {
        Ok(files) => files,
        Err(error) => return failed(path, Language::Cedar, error),
    };
    let (false, Ok(source)) = (files.is_file(path), Files::disk().read(path)) else {
        return load_fixture(&files, path, Purpose::Policies);
    };
    let mut loaded = fixture(&files, &source, Purpose::Policies);
    let message = format!(
        "the fixture is not in `{revision}`, so the policy files that it names now were read from \
         there"
    );
    loaded
        .about
        .warnings
        .push(Diagnostic::new(Category::Load, "OLD_FIXTURE_MISSING", message).in_file(path));
    loaded
}
