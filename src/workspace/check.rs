//! `validate` and `lint`: loads manifests and Cedar fixtures, and decides no test.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files, paths};
use precedent_base::model::{FileInfo, Language, Lint, Purpose};
use precedent_rulegate::{self as rulegate, Manifest};
use rayon::prelude::*;

use super::classify::{self, Damage, Format, Syntax};
use super::load::{self, AnySuite, Loaded};
use super::project::ProjectSource;
use super::{DEFAULT_FIXTURE, DEFAULT_MANIFEST, projects};
use crate::cedar;

/// Which of the two commands is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    Validate,
    Lint,
    /// Warnings from lint's rules are findings too.
    StrictLint,
}

/// The result of `validate` or `lint`.
#[derive(Debug)]
pub(crate) struct Checked {
    pub(crate) is_single: bool,
    pub(crate) depth: Depth,
    pub(crate) files: Vec<CheckedFile>,
}

/// The result for one manifest or fixture.
#[derive(Debug)]
pub(crate) struct CheckedFile {
    pub(crate) info: FileInfo,
    pub(crate) policy_count: usize,
    pub(crate) errors: Vec<Diagnostic>,
    /// Its advice and its warnings have been moved to the findings or to `info`.
    pub(crate) lint: Lint,
}

/// `flags` name a project in place of the paths, or replace the entities of each fixture.
pub(crate) fn check(given: &[PathBuf], flags: &ProjectSource, depth: Depth) -> Checked {
    let files = Files::disk();
    if !flags.policies.is_empty() {
        let file = CheckedFile::of_fixture(flags.load(&files, Purpose::Checking), depth);
        return Checked { is_single: true, depth, files: vec![file] };
    }
    let named: Vec<PathBuf> = given.iter().map(|path| paths::absolute(path)).collect();
    let is_single = named.len() <= 1 && !named.iter().any(|path| path.is_dir());
    let mut listed = if named.is_empty() { default_files(&files) } else { Vec::new() };
    for path in named {
        listed.extend(if path.is_dir() { search(&files, &path) } else { vec![Ok(path)] });
    }
    let mut seen = HashSet::default();
    listed.retain(|found| seen.insert(found.clone()));
    let check_one = |found: Result<PathBuf, Diagnostic>| match found {
        Ok(path) => check_file(&files, &path, flags, depth),
        Err(error) => {
            let info =
                FileInfo::new(error.file.as_deref().unwrap_or(Path::new("")), Language::Cedar);
            CheckedFile::broken(info, error.into())
        }
    };
    let mut checked: Vec<CheckedFile> = listed.into_par_iter().map(check_one).collect();
    // Fixtures that share a policy file would each report its findings.
    let mut reported = HashSet::default();
    for file in &mut checked {
        if file.info.language == Language::Cedar {
            file.lint.findings.retain(|finding| reported.insert(finding.clone()));
        }
        for error in &mut file.errors {
            if given.is_empty() && error.code == Code::ManifestFileNotFound {
                error.help = Some(
                    "name a file or a folder; `precedent test .` searches this one for tests"
                        .into(),
                );
            }
        }
    }
    Checked { is_single: is_single && checked.len() == 1, depth, files: checked }
}

/// The default manifest, or else what the default fixture or the fixtures below stand for.
fn default_files(files: &Files) -> Vec<Result<PathBuf, Diagnostic>> {
    let [manifest, fixture] =
        [DEFAULT_MANIFEST, DEFAULT_FIXTURE].map(|name| paths::absolute(Path::new(name)));
    if !manifest.exists() {
        if fixture.exists() {
            return vec![project_of(files, fixture)];
        }
        let below = files.below(paths::folder_of(&fixture), paths::is_searched).unwrap_or_default();
        if below.iter().any(|file| paths::is_fixture(file)) {
            return search(files, paths::folder_of(&fixture));
        }
    }
    vec![Ok(manifest)]
}

/// Manifests and Cedar projects.
fn search(files: &Files, folder: &Path) -> Vec<Result<PathBuf, Diagnostic>> {
    let below = match projects::below(files, folder) {
        Ok(below) => below,
        Err(error) => return vec![Err(error)],
    };
    let mut found = Vec::new();
    for path in below {
        found.push(if paths::is_fixture(&path) { project_of(files, path) } else { Ok(path) });
    }
    if found.is_empty() {
        let message =
            format!("`{}` holds no RuleGate manifest and no Cedar fixture", paths::short(folder));
        found.push(Err(
            Diagnostic::new(Category::Load, Code::NothingFound, message).in_file(folder)
        ));
    }
    found
}

/// A Cedar fixture stands for itself, and a RuleGate fixture for its manifest.
fn project_of(files: &Files, fixture: PathBuf) -> Result<PathBuf, Diagnostic> {
    let manifest = match classify::file(files, &fixture, Syntax::ByName) {
        Format::CedarFixture(_) => return Ok(fixture),
        Format::RuleGateFixture(document) => rulegate::manifest_of(files, &document),
        Format::Damaged(Damage::Cedar(error)) => return Err(error),
        Format::Damaged(Damage::Yaml(error)) => return Err(rulegate::fixture_is_not_yaml(error)),
        Format::Damaged(Damage::Unreadable(error)) => {
            return Err(rulegate::fixture_is_unreadable(&fixture, error));
        }
        _ => None,
    };
    let message = "a fixture has `tests`, and `policies` (Cedar) or `manifest` (RuleGate)";
    manifest.ok_or_else(|| {
        Diagnostic::new(Category::Fixture, Code::NotATest, message).in_file(&fixture)
    })
}

fn check_file(files: &Files, path: &Path, flags: &ProjectSource, depth: Depth) -> CheckedFile {
    match classify::file(files, path, Syntax::ByName) {
        format @ (Format::CedarFixture(_) | Format::IntegrationTest(_) | Format::RunTests(_)) => {
            let options = flags.options(Purpose::Checking);
            CheckedFile::of_fixture(load::fixture(files, path, format, &options), depth)
        }
        // RuleGate has its own words for whatever is wrong with a manifest.
        _ => {
            let info = FileInfo::new(path, Language::RuleGate);
            match Manifest::load(files, path) {
                Ok(manifest) => CheckedFile::of_manifest(info, &manifest, depth),
                Err(errors) => CheckedFile::broken(info, errors),
            }
        }
    }
}

impl CheckedFile {
    fn broken(info: FileInfo, errors: ErrorList) -> Self {
        Self { info, policy_count: 0, errors: errors.into_iter().collect(), lint: Lint::default() }
    }

    fn of_fixture(Loaded { info, suite }: Loaded, depth: Depth) -> Self {
        match suite {
            Err(errors) => Self::broken(info, errors),
            Ok(AnySuite::RuleGate(suite)) => Self::of_manifest(info, &suite.policies, depth),
            Ok(AnySuite::Cedar(suite)) => {
                if let Err(error) = cedar::check_facts(&suite.policies, suite.samples()) {
                    return Self::broken(info, error.into());
                }
                let lint =
                    if depth == Depth::Validate { Lint::default() } else { cedar::lint(&suite) };
                Self::new(info, suite.policies.policy_count(), lint, depth)
            }
        }
    }

    fn of_manifest(mut info: FileInfo, manifest: &Manifest, depth: Depth) -> Self {
        info.warnings.extend(manifest.warnings.iter().cloned());
        let lint = if depth == Depth::Validate { Lint::default() } else { manifest.lint() };
        Self::new(info, manifest.policy_count(), lint, depth)
    }

    fn new(mut info: FileInfo, policy_count: usize, mut lint: Lint, depth: Depth) -> Self {
        info.warnings.append(&mut lint.warnings);
        if depth == Depth::StrictLint {
            lint.findings.append(&mut lint.advice);
        } else {
            info.warnings.append(&mut lint.advice);
        }
        Self { info, policy_count, errors: Vec::new(), lint }
    }
}

impl Checked {
    /// The result, if one file was named.
    pub(crate) fn single(&self) -> Option<&CheckedFile> {
        if self.is_single { self.files.first() } else { None }
    }

    pub(crate) fn is_success(&self) -> bool {
        self.files.iter().all(|file| file.errors.is_empty() && file.lint.findings.is_empty())
    }
}
