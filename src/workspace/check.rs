//! `validate` and `lint`: loads manifests and Cedar fixtures, and decides no test.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files, Severity, paths};
use precedent_base::model::{FileInfo, Language, Level, Lint, Purpose, Rule};
use precedent_rulegate::{self as rulegate, Manifest};
use rayon::prelude::*;

use super::classify::{self, Format};
use super::discover::{Discovered, discover};
use super::init::no_readable_policies;
use super::load::{self, AnySuite, Loaded};
use super::project::ProjectSource;
use super::{DEFAULT_FIXTURE, DEFAULT_MANIFEST, projects};
use crate::analysis::run::distinct;
use crate::cedar;
use crate::cedar::init::LeftOut;

/// Which of the two commands is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    Validate,
    Lint,
    /// Warnings from lint's rules are findings too.
    StrictLint,
}

impl Depth {
    fn purpose(self) -> Purpose {
        if self == Self::Validate { Purpose::Checking } else { Purpose::Linting }
    }
}

/// The result of `validate` or `lint`.
#[derive(Debug)]
pub(crate) struct Checked {
    pub(crate) is_single: bool,
    pub(crate) depth: Depth,
    pub(crate) files: Vec<CheckedFile>,
    /// Where no fixture says what to check: the files of policies that were not checked.
    pub(crate) left_out: Vec<LeftOut>,
}

/// The result for one manifest, fixture or project that was found without a fixture.
#[derive(Debug)]
pub(crate) struct CheckedFile {
    pub(crate) info: FileInfo,
    pub(crate) policy_count: usize,
    pub(crate) errors: Vec<Diagnostic>,
    /// Its warnings have been moved to `info`.
    pub(crate) lint: Lint,
    /// The files of a project that was found without a fixture, in words.
    pub(crate) found_in: Option<String>,
}

/// The rules of both languages, the most harmful first.
pub(crate) fn rules() -> impl Iterator<Item = &'static Rule> {
    cedar::rules().chain(rulegate::RULES)
}

/// `flags` name a project in place of the paths, or replace the entities of each fixture.
pub(crate) fn check(given: &[PathBuf], flags: &ProjectSource, depth: Depth) -> Checked {
    let files = Files::disk();
    let mut checked = Checked { is_single: true, depth, files: Vec::new(), left_out: Vec::new() };
    if !flags.policies.is_empty() {
        checked.files.push(CheckedFile::of_fixture(flags.load(&files, depth.purpose()), depth));
        return checked;
    }
    let mut listed = if given.is_empty() { checked.add_default(&files) } else { Vec::new() };
    for path in given.iter().map(|path| paths::absolute(path)) {
        checked.is_single &= given.len() == 1 && !path.is_dir();
        if path.is_dir() {
            let found = checked.add_folder(&files, &path);
            listed.extend(found.unwrap_or_else(|| vec![Err(nothing_in(&path))]));
        } else if paths::ends_with(&path, &[".cedar"]) && path.exists() {
            checked.add_discovered(&files, &path);
        } else {
            listed.push(Ok(path));
        }
    }
    let mut seen = HashSet::default();
    listed.retain(|found| seen.insert(found.clone()));
    checked.files.par_extend(listed.into_par_iter().map(|found| match found {
        Ok(path) => check_file(&files, &path, flags, depth),
        Err(error) => CheckedFile::unreadable(error.into()),
    }));
    report_once(&mut checked.files);
    for file in &mut checked.files {
        for error in &mut file.errors {
            if given.is_empty() && error.code == Code::ManifestFileNotFound {
                error.help = Some("no Cedar policies were found below this folder either; name a file or a folder".into());
            }
        }
    }
    checked.is_single &= checked.files.len() == 1;
    checked
}

impl Checked {
    /// The result, if one file was named.
    pub(crate) fn single(&self) -> Option<&CheckedFile> {
        if self.is_single { self.files.first() } else { None }
    }

    pub(crate) fn errors(&self) -> Vec<&Diagnostic> {
        distinct(self.files.iter().flat_map(|file| &file.errors))
    }

    pub(crate) fn warnings(&self) -> Vec<&Diagnostic> {
        distinct(self.files.iter().flat_map(|file| &file.info.warnings))
    }

    pub(crate) fn waived(&self) -> Vec<&(Diagnostic, String)> {
        distinct(self.files.iter().flat_map(|file| &file.lint.waived))
    }

    /// All findings and advice. Those of one manifest stay in RuleGate's order.
    pub(crate) fn by_harm(&self) -> Vec<(&Diagnostic, Level)> {
        let mut all = Vec::new();
        for lint in self.files.iter().map(|file| &file.lint) {
            let level = |it: &Diagnostic| {
                if it.severity == Severity::Error { Level::Error } else { Level::Warning }
            };
            all.extend(lint.findings.iter().map(|it| (it, level(it))));
            all.extend(lint.advice.iter().map(|it| (it, Level::Advice)));
        }
        if self.single().is_none_or(|file| file.info.language == Language::Cedar) {
            all.sort_by_key(|(it, _)| rules().position(|rule| rule.code == it.code));
        }
        all
    }

    /// Gives the default manifest or fixture, or else what the current folder holds.
    fn add_default(&mut self, files: &Files) -> Vec<Result<PathBuf, Diagnostic>> {
        let [manifest, fixture] =
            [DEFAULT_MANIFEST, DEFAULT_FIXTURE].map(|name| paths::absolute(Path::new(name)));
        if manifest.exists() {
            return vec![Ok(manifest)];
        }
        if fixture.exists() {
            return vec![project_of(files, fixture)];
        }
        self.add_folder(files, paths::folder_of(&fixture)).unwrap_or(vec![Ok(manifest)])
    }

    /// Gives the manifests and Cedar fixtures below a folder. If none is Cedar's, this also checks
    /// the Cedar projects that it can find there. `None` if the folder has no policies at all.
    fn add_folder(
        &mut self,
        files: &Files,
        folder: &Path,
    ) -> Option<Vec<Result<PathBuf, Diagnostic>>> {
        let found = search(files, folder);
        let is_manifest = |found: &Result<PathBuf, _>| {
            found.as_ref().is_ok_and(|path| classify::is_manifest(files, path))
        };
        let before = self.files.len();
        if found.iter().all(is_manifest) {
            self.add_discovered(files, folder);
        }
        if !found.is_empty() || self.files.len() > before {
            return Some(found);
        }
        if self.left_out.is_empty() { None } else { Some(vec![Err(no_readable_policies(folder))]) }
    }

    fn add_discovered(&mut self, files: &Files, path: &Path) {
        let folder = if path.is_dir() { path } else { paths::folder_of(path) };
        let discovery = match discover(files, path, &folder.join(DEFAULT_FIXTURE)) {
            Ok(discovery) => discovery,
            Err(errors) => return self.files.push(CheckedFile::unreadable(errors)),
        };
        let depth = self.depth;
        self.is_single &= discovery.projects.is_empty() && discovery.left_out.is_empty();
        let projects = discovery.projects.into_par_iter();
        self.files.par_extend(projects.map(|it| CheckedFile::of_discovered(it, depth)));
        for file in discovery.left_out {
            // The first syntax error often causes the others.
            match file.errors.first() {
                Some(error) => self.files.push(CheckedFile::unreadable(error.clone().into())),
                None => self.left_out.push(file),
            }
        }
    }
}

/// Drops the findings that an earlier project has reported, since projects can share a policy file.
fn report_once(files: &mut [CheckedFile]) {
    let mut reported = HashSet::default();
    for file in files.iter_mut().filter(|file| file.info.language == Language::Cedar) {
        let key = |it: &Diagnostic| match it.code {
            // This is advice about the application, whichever forbid shows it.
            Code::CedarUnguardedRead | Code::CedarForbidNeedsEntity if file.found_in.is_some() => {
                (it.code.clone(), None, String::new())
            }
            _ if it.policy.is_some() => (it.code.clone(), it.place.clone(), String::new()),
            _ => (it.code.clone(), it.place.clone(), it.message.clone()),
        };
        let own: Vec<_> = file.lint.findings.iter().chain(&file.lint.advice).map(key).collect();
        file.lint.findings.retain(|it| !reported.contains(&key(it)));
        file.lint.advice.retain(|it| !reported.contains(&key(it)));
        reported.extend(own);
    }
}

fn nothing_in(folder: &Path) -> Diagnostic {
    let message =
        format!("`{}` holds no RuleGate manifest and no Cedar policies", paths::short(folder));
    Diagnostic::new(Category::Load, Code::NothingFound, message).in_file(folder)
}

/// Manifests and Cedar projects.
fn search(files: &Files, folder: &Path) -> Vec<Result<PathBuf, Diagnostic>> {
    let listed = match files.searched_below(folder) {
        Ok(listed) => listed,
        Err(error) => return vec![Err(error)],
    };
    let mut found = Vec::new();
    for path in projects::among(files, listed) {
        found.push(if paths::is_fixture(&path) { project_of(files, path) } else { Ok(path) });
    }
    found
}

/// A Cedar fixture stands for itself, and a RuleGate fixture for its manifest.
fn project_of(files: &Files, fixture: PathBuf) -> Result<PathBuf, Diagnostic> {
    let manifest = match classify::file(files, &fixture) {
        Format::CedarFixture(_) => return Ok(fixture),
        Format::RuleGateFixture(document) => rulegate::manifest_of(files, &document),
        Format::Damaged(damage) => return Err(damage.in_fixture(&fixture).1),
        _ => None,
    };
    let message = "a fixture has `tests`, and `policies` (Cedar) or `manifest` (RuleGate)";
    manifest.ok_or_else(|| {
        Diagnostic::new(Category::Fixture, Code::NotATest, message).in_file(&fixture)
    })
}

fn check_file(files: &Files, path: &Path, flags: &ProjectSource, depth: Depth) -> CheckedFile {
    match classify::file(files, path) {
        format @ (Format::CedarFixture(_) | Format::IntegrationTest(_) | Format::RunTests(_)) => {
            let options = flags.options(depth.purpose());
            CheckedFile::of_fixture(load::fixture(files, path, format, &options), depth)
        }
        // Anything else is loaded as a manifest, so that its errors are worded as RuleGate's are.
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
        let errors = errors.into_iter().collect();
        Self { info, policy_count: 0, errors, lint: Lint::default(), found_in: None }
    }

    fn unreadable(errors: ErrorList) -> Self {
        let path = errors.first().file.as_deref().unwrap_or(Path::new(""));
        Self::broken(FileInfo::new(path, Language::Cedar), errors)
    }

    fn of_discovered(project: Discovered, depth: Depth) -> Self {
        let Discovered { info, mut suite, description, invalid, schema, shares_schema, .. } =
            project;
        if let (Ok(suite), Some(schema), false) = (&mut suite, schema, invalid.is_empty()) {
            let checked = suite.policies.with_unused_schema(schema);
            let failing: HashSet<usize> =
                checked.validation_errors.iter().map(|(index, _)| *index).collect();
            // A schema that most policies break says little about the others.
            if 2 * failing.len() <= checked.policy_count() {
                suite.policies = Arc::new(checked);
            }
        }
        let mut file = Self::of_fixture(Loaded { info, suite: suite.map(AnySuite::Cedar) }, depth);
        if shares_schema {
            let is_about_all = |it: &Diagnostic| {
                matches!(it.code, Code::CedarActionNeverAllowed | Code::CedarResourceNeverAllowed)
            };
            file.lint.findings.retain(|it| !is_about_all(it));
            file.lint.advice.retain(|it| !is_about_all(it));
        }
        if !invalid.is_empty() {
            file.errors = invalid;
        }
        // Without its file, this warning is equal in all projects and is shown only once.
        for warning in file.info.warnings.iter_mut().filter(|it| it.code == Code::SolverMissing) {
            warning.file = None;
        }
        Self { found_in: Some(description), ..file }
    }

    fn of_fixture(Loaded { mut info, suite }: Loaded, depth: Depth) -> Self {
        match suite {
            Err(errors) => Self::broken(info, errors),
            Ok(AnySuite::RuleGate(suite)) => Self::of_manifest(info, &suite.policies, depth),
            Ok(AnySuite::Cedar(suite)) => {
                if let Err(error) = cedar::check_facts(&suite.policies, suite.samples()) {
                    return Self::broken(info, error.into());
                }
                let count = suite.policies.policy_count();
                if depth == Depth::Validate {
                    return Self::new(info, count, Lint::default(), depth);
                }
                // Lint reports these as type errors.
                info.warnings.retain(|it| it.code != Code::PolicyInvalid);
                let mut file = Self::new(info, count, cedar::lint(&suite), depth);
                file.errors
                    .extend(suite.policies.validation_errors.iter().map(|(_, it)| it.clone()));
                file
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
        }
        Self { info, policy_count, errors: Vec::new(), lint, found_in: None }
    }
}
