//! Expands files, folders and archives into the files that may hold tests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;

use super::{DEFAULT_FIXTURE, load};
use crate::analysis::run::Inputs;
use crate::cedar::run_tests::{Flags, Subject};
use crate::input::{Category, Diagnostic, Files, paths};
use crate::model::Loaded;

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) root: Option<PathBuf>,
    pub(crate) run_tests: Option<Flags>,
    /// Whether to remember which files each suite reads.
    pub(crate) watched: bool,
}

pub(crate) struct Tests {
    targets: Vec<Target>,
    settings: Settings,
    subject: Option<Result<Subject, Vec<Diagnostic>>>,
    is_single: bool,
    is_default: bool,
    errors: Vec<Diagnostic>,
    not_run: Mutex<Vec<Diagnostic>>,
}

pub(super) struct Target {
    pub(super) files: Arc<Files>,
    pub(super) path: PathBuf,
    /// Whether the user named this very file, so that it has to be a test.
    pub(super) is_named: bool,
    /// The folder or archive in which it was found.
    found_in: Option<Arc<Path>>,
    is_suite: AtomicBool,
}

impl Tests {
    pub(crate) fn find(given: &[PathBuf], settings: &Settings) -> Self {
        let disk =
            || Arc::new(if settings.watched { Files::watched_disk() } else { Files::disk() });
        let mut tests = Self {
            targets: Vec::new(),
            settings: settings.clone(),
            subject: settings.run_tests.as_ref().map(|flags| Subject::load(&Files::disk(), flags)),
            is_single: given.len() <= 1,
            is_default: given.is_empty(),
            errors: Vec::new(),
            not_run: Mutex::default(),
        };
        let default = [PathBuf::from(DEFAULT_FIXTURE)];
        let given: Vec<PathBuf> = if given.is_empty() { &default } else { given }
            .iter()
            .map(|path| paths::absolute(path))
            .collect();
        let mut seen = HashSet::default();
        for path in &given {
            if tests.is_default || !path.is_dir() && !paths::is_archive(path) {
                tests.targets.extend(
                    seen.insert(path.clone()).then(|| Target::new(disk(), path.clone(), None)),
                );
                continue;
            }
            tests.is_single = false;
            let files =
                if path.is_dir() { Ok(Files::disk()) } else { Files::archive(path) }.map(Arc::new);
            match files.and_then(|files| Ok((files.below(path, paths::is_searched)?, files))) {
                Err(error) => tests.errors.push(error),
                Ok((found, files)) => {
                    let folder: Arc<Path> = path.as_path().into();
                    let wanted = |file: &PathBuf| {
                        paths::is_fixture(file) || paths::is_json(file) || paths::is_archive(file)
                    };
                    let found: Vec<_> = found
                        .into_iter()
                        .filter(wanted)
                        .filter(|file| !paths::is_litter(file))
                        .collect();
                    if found.is_empty() {
                        tests.errors.push(nothing_in(path));
                    }
                    for file in found
                        .into_iter()
                        .filter(|file| !given.contains(file) && seen.insert(file.clone()))
                    {
                        let files = if files.top().is_some() { Arc::clone(&files) } else { disk() };
                        tests.targets.push(Target::new(files, file, Some(Arc::clone(&folder))));
                    }
                }
            }
        }
        tests
    }

    /// For `--watch`: each file that may hold tests, with what was read for it.
    pub(crate) fn consulted(&self) -> impl Iterator<Item = (&Path, BTreeSet<PathBuf>)> {
        self.targets.iter().map(|target| {
            let flags = self.settings.run_tests.iter().filter(|_| target.is_named);
            let flags = flags.flat_map(|flags| {
                [&flags.policies].into_iter().chain(&flags.schema).chain(&flags.links)
            });
            let others =
                flags.cloned().chain([target.files.top().unwrap_or(&target.path).to_owned()]);
            (&*target.path, target.files.consulted().into_iter().chain(others).collect())
        })
    }

    /// For `--watch`: keeps only some of the files, which need not hold any tests.
    pub(crate) fn retain(&mut self, keep: impl Fn(&Path) -> bool) {
        self.targets.retain(|target| keep(&target.path));
        self.targets.iter_mut().for_each(|target| target.found_in = None);
    }
}

fn nothing_in(path: &Path) -> Diagnostic {
    let mut error = crate::analysis::run::no_tests().in_file(path);
    error.message = format!("no tests were found in `{}`", paths::short(path));
    error
}

impl Target {
    fn new(files: Arc<Files>, path: PathBuf, found_in: Option<Arc<Path>>) -> Self {
        Self {
            files,
            path,
            is_named: found_in.is_none(),
            found_in,
            is_suite: AtomicBool::new(false),
        }
    }
}

impl Inputs for Tests {
    fn count(&self) -> usize {
        self.targets.len()
    }

    fn load(&self, index: usize) -> Option<Loaded> {
        let target = &self.targets[index];
        let root = self.settings.root.as_ref().map(|root| {
            paths::absolute(&target.files.top().map_or(root.clone(), |top| top.join(root)))
        });
        let mut loaded = match load::tests(target, root.as_deref(), self.subject.as_ref()) {
            Ok(loaded) => loaded?,
            Err(why) => {
                let message = format!("`{}` was not run: {why}", paths::short(&target.path));
                let warning =
                    Diagnostic::new(Category::Load, "NOT_RUN", message).in_file(&target.path);
                self.not_run.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
                return None;
            }
        };
        if let (true, Err([error])) =
            (self.is_default, loaded.suite.as_mut().map_err(Vec::as_mut_slice))
            && error.code == "RGTEST_FILE_NOT_FOUND"
        {
            error.help = Some(
                "`precedent test .` searches this folder for tests, and `precedent init` writes a \
                 first fixture"
                    .into(),
            );
        }
        target.is_suite.store(true, Ordering::Relaxed);
        Some(loaded)
    }

    fn is_single(&self) -> bool {
        self.is_single
    }

    fn remarks(&self) -> [Vec<Diagnostic>; 2] {
        let mut errors = self.errors.clone();
        // Each folder and archive that is given must hold a test, even where another does.
        for found in self.targets.chunk_by(|a, b| a.found_in == b.found_in) {
            let is_empty = found.iter().all(|target| !target.is_suite.load(Ordering::Relaxed));
            let has_named = |folder: &Path| {
                self.targets.iter().any(|it| it.is_named && it.path.starts_with(folder))
            };
            errors.extend(
                found[0]
                    .found_in
                    .as_deref()
                    .filter(|folder| is_empty && !has_named(folder))
                    .map(nothing_in),
            );
        }
        let mut warnings = self.not_run.lock().unwrap_or_else(PoisonError::into_inner).clone();
        warnings.sort_by(|a, b| a.file.cmp(&b.file));
        [errors, warnings]
    }
}
