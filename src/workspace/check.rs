//! `validate` and `lint`: loads manifests and Cedar fixtures, and decides nothing.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;

use super::{DEFAULT_FIXTURE, DEFAULT_MANIFEST, load};
use crate::cedar;
use crate::input::{Category, Diagnostic, Document, Files, paths};
use crate::model::{About, Finding, Language, Lint, Purpose};
use crate::rulegate::{self, Manifest};

pub(crate) struct Checked {
    pub(crate) is_single: bool,
    pub(crate) is_lint: bool,
    pub(crate) files: Vec<CheckedFile>,
}

pub(crate) struct CheckedFile {
    pub(crate) about: About,
    pub(crate) policy_count: usize,
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) findings: Vec<Finding>,
}

pub(crate) fn check(given: &[PathBuf], is_lint: bool) -> Checked {
    let files = Files::disk();
    let is_cedar = |path: &Path| {
        yaml(&files, path).is_some_and(|document| cedar::fixture::is_fixture(&document))
    };
    let [manifest, fixture] =
        [DEFAULT_MANIFEST, DEFAULT_FIXTURE].map(|name| paths::absolute(Path::new(name)));
    let default = vec![if !manifest.exists() && is_cedar(&fixture) { fixture } else { manifest }];
    let named: Vec<PathBuf> = if given.is_empty() {
        default
    } else {
        given.iter().map(|path| paths::absolute(path)).collect()
    };
    let is_searched_folder = |path: &PathBuf| !given.is_empty() && path.is_dir();
    let mut seen = HashSet::default();
    let expanded = named.iter().flat_map(|path| {
        if is_searched_folder(path) { search(&files, path) } else { vec![Ok(path.clone())] }
    });
    let listed: Vec<_> = expanded
        .filter(|found| found.as_ref().map_or(true, |path| seen.insert(path.clone())))
        .collect();
    let check_one = |found: Result<PathBuf, Diagnostic>| match found {
        Ok(path) => check_file(&files, &path, is_lint),
        Err(error) => CheckedFile::new(
            About::new(&error.file.clone().unwrap_or(Path::new("").into()), Language::Cedar),
            Err(vec![error]),
        ),
    };
    let mut checked: Vec<CheckedFile> = listed.into_par_iter().map(check_one).collect();
    if let ([], [CheckedFile { errors, .. }]) = (given, &mut checked[..]) {
        let missing = errors.iter_mut().filter(|error| error.code == "MANIFEST_FILE_NOT_FOUND");
        missing.for_each(|error| {
            error.help = Some(
                "name a file or a folder; `precedent test .` searches this one for tests".into(),
            )
        });
    }
    // Fixtures that share a policy file would each report its findings.
    let mut reported = HashSet::default();
    for file in checked.iter_mut().filter(|file| file.about.language == Language::Cedar) {
        file.findings
            .retain(|finding| reported.insert((finding.place.clone(), finding.message.clone())));
    }
    Checked {
        is_single: named.len() == 1 && !named.iter().any(is_searched_folder),
        is_lint,
        files: checked,
    }
}

fn yaml(files: &Files, path: &Path) -> Option<Document> {
    Document::yaml(&files.read(path).ok()?).ok()
}

pub(super) fn is_manifest(files: &Files, path: &Path) -> bool {
    let has_keys = |document: Document| {
        ["application", "policies", "schemaVersion"]
            .iter()
            .all(|key| document.root().written(key).is_some())
    };
    paths::ends_with(path, &["rulegate.yaml", "rulegate.yml"])
        || paths::is_yaml(path)
            && !paths::is_fixture(path)
            && yaml(files, path).is_some_and(has_keys)
}

/// Manifests and Cedar fixtures. A RuleGate fixture stands for its manifest.
fn search(files: &Files, folder: &Path) -> Vec<Result<PathBuf, Diagnostic>> {
    let consider = |path: PathBuf| {
        if !paths::is_fixture(&path) {
            return is_manifest(files, &path).then_some(Ok(path));
        }
        let document =
            files.read(&path).map_err(Err).and_then(|source| Document::yaml(&source).map_err(Ok));
        Some(match document {
            Err(cause) => Err(rulegate::unreadable_fixture(&path, cause)),
            Ok(document) if cedar::fixture::is_fixture(&document) => Ok(path),
            Ok(document) => rulegate::manifest_of(&document).ok_or_else(|| {
                Diagnostic::new(
                    Category::Fixture,
                    "NOT_A_TEST",
                    "a fixture has `tests`, and `policies` (Cedar) or `manifest` (RuleGate)",
                )
                .in_file(&path)
            }),
        })
    };
    let found: Vec<_> = files.below(folder, paths::is_searched).map_or_else(
        |error| vec![Err(error)],
        |all| all.into_iter().filter_map(consider).collect(),
    );
    let nothing = || {
        Diagnostic::new(
            Category::Load,
            "NOTHING_FOUND",
            format!("`{}` holds no RuleGate manifest and no Cedar fixture", paths::short(folder)),
        )
    };
    if found.is_empty() { vec![Err(nothing().in_file(folder))] } else { found }
}

fn check_file(files: &Files, path: &Path, is_lint: bool) -> CheckedFile {
    let source = files.read(path).ok();
    if let Some(Err(error)) = source.as_ref().map(load::refuse_cedar_json) {
        return CheckedFile::new(About::new(path, Language::Cedar), Err(error.into()));
    }
    // Most manifests can be told from a fixture without parsing them twice.
    let source = source.filter(|source| source.text.contains("tests"));
    match source
        .and_then(|source| Document::yaml(&source).ok())
        .filter(|it| cedar::fixture::is_fixture(it) && it.root().written("application").is_none())
    {
        Some(document) => {
            let mut about = About::new(path, Language::Cedar);
            let suite = cedar::fixture::load(files, &document, Purpose::Everything, &mut about);
            CheckedFile::new(
                about,
                suite.map(|suite| {
                    (suite.policy_count(), if is_lint { suite.lint() } else { Lint::default() })
                }),
            )
        }
        None => {
            let examine = |manifest: Manifest| {
                let lint = if is_lint {
                    manifest.lint()
                } else {
                    Lint { findings: Vec::new(), warnings: manifest.warnings.clone() }
                };
                (manifest.policy_count(), lint)
            };
            CheckedFile::new(
                About::new(path, Language::RuleGate),
                Manifest::load(files, path).map(examine),
            )
        }
    }
}

impl CheckedFile {
    fn new(mut about: About, result: Result<(usize, Lint), Vec<Diagnostic>>) -> Self {
        let (errors, (policy_count, lint)) =
            result.map_or_else(|errors| (errors, Default::default()), |it| (Vec::new(), it));
        about.warnings.extend(lint.warnings);
        Self { about, policy_count, errors, findings: lint.findings }
    }
}

impl Checked {
    pub(crate) fn is_success(&self) -> bool {
        self.files.iter().all(|file| file.errors.is_empty() && file.findings.is_empty())
    }
}
