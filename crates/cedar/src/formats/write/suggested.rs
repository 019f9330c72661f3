//! The fixture that `--suggest` writes.

use std::path::{Path, PathBuf};

use precedent_base::input::yaml_text::scalar;
use precedent_base::input::{Category, Code, Diagnostic, Document, Files, Problems, paths};
use precedent_base::model::NewTest;

use super::{Writer, expectation, test_list};
use crate::engine::{PolicySet, Project, Request};
use crate::formats::fixture::project_files;
use crate::load::policy_files::{self, Naming};
use crate::syntax::notation::Notation;

/// It extends the project's own fixture, if there is one, and otherwise names the same files.
pub fn fixture(project: &Project, path: &Path, tests: &[NewTest<'_, Request>]) -> String {
    if let Some(base) = base(project) {
        let relative = |file: &Path| scalar(&paths::relative(file, paths::folder_of(path)));
        let mut header = format!("schemaVersion: 1\nextends: {}\n", relative(base));
        // `--entities` has replaced those of the fixture.
        if let [file] = &project.store.files[..]
            && entity_files(base).is_some_and(|own| own != project.store.files)
        {
            header += &format!("entities: {}\n", relative(file));
        }
        let tests = entries(&Writer::for_pasting(project), tests);
        return format!("{header}\n{}", test_list(tests.into_iter()));
    }
    let renamed = as_named_from(path, &project.policies);
    let policies = renamed.as_ref().unwrap_or(&project.policies);
    let schema =
        if project.validation_errors.is_empty() { project.schema.as_deref() } else { None };
    let writer = Writer::new(policies, schema, project.checks, &project.store);
    writer.fixture(path, entries(&writer, tests).into_iter())
}

/// A fixture names files on disk, and tells JSON from Cedar text by the name.
pub fn can_name(project: &Project) -> Result<(), Diagnostic> {
    if base(project).is_some() {
        return Ok(());
    }
    let policies = project.policies.statements.iter().map(|it| (&it.source, it.notation));
    for (source, notation) in
        policies.chain(project.schema.iter().map(|it| (&it.source, it.notation)))
    {
        let help = if !source.path.is_file() {
            "unpack the archive first"
        } else if Notation::of(&source.path) == notation {
            continue;
        } else if source.is_part() && !paths::is_json(&source.path) {
            "describe the project in a fixture instead of by flags, and the new one extends that"
        } else {
            "give JSON files, and only those, names that end in `.json`"
        };
        let file = paths::short(&source.path);
        let message = format!("`--suggest` writes a fixture, and a fixture cannot name `{file}`");
        return Err(Diagnostic::new(Category::Output, Code::NotWritten, message).help(help));
    }
    Ok(())
}

fn base(project: &Project) -> Option<&Path> {
    project.fixture.as_deref().filter(|path| path.is_file())
}

fn entity_files(fixture: &Path) -> Option<Vec<PathBuf>> {
    let files = Files::disk();
    let document = Document::yaml(&files.read(fixture).ok()?).ok()?;
    Some(project_files(&files, &document)?.entities)
}

fn entries(writer: &Writer<'_>, tests: &[NewTest<'_, Request>]) -> Vec<String> {
    let mut texts = Vec::new();
    for test in tests {
        let expect = expectation(&writer.policies.as_they_are().decide(test.request));
        texts.push(writer.test(&test.id, Some(&test.description), test.request, &expect));
    }
    texts
}

/// Policy ids depend on the test format and on the fixture's folder, so the policies are loaded
/// again.
fn as_named_from(fixture: &Path, policies: &PolicySet) -> Option<PolicySet> {
    let listed: Vec<_> = policies.files.iter().map(|it| (it.clone(), Notation::of(it))).collect();
    policy_files::load(
        &Files::disk(),
        &listed,
        policies.links_file.as_deref(),
        Naming::Fixture(paths::folder_of(fixture)),
        &mut Problems::new(Category::Policies),
    )
}
