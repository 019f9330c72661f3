//! Expands files, folders and archives into files of tests, and loads them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Files, ReadError, paths};
use precedent_base::model::{Check, Language, Purpose};
use precedent_cedar::engine::Claim;
use precedent_cedar::formats::fixture;
use precedent_cedar::formats::run_tests::{FlagProject, Flags};
use precedent_cedar::load::project::{ProjectFiles, SharedProject};
use rayon::prelude::*;

use super::classify::{self, Damage, Format};
use super::load::{self, AnySuite, Loaded};
use super::{DEFAULT_FIXTURE, projects};
use crate::analysis::run::{Run, SuiteRun};

/// How tests are found and read.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) root: Option<PathBuf>,
    pub(crate) run_tests: Option<Flags>,
    /// Whether to remember which files each suite reads.
    pub(crate) watched: bool,
    /// Whether to leave out the `forAll` tests.
    pub(crate) no_proofs: bool,
}

/// The files that a run is to read.
#[derive(Default)]
pub(crate) struct Tests {
    targets: Vec<Target>,
    /// The folders and archives in which the targets were sought.
    searched: Vec<PathBuf>,
    settings: Settings,
    /// The project of the `cedar run-tests` files.
    flag_project: Option<Result<FlagProject, ErrorList>>,
    /// Whether a file has been taken for a `cedar run-tests` file.
    has_test_list: AtomicBool,
    /// Whether one file was named, or none.
    is_single: bool,
    /// Whether nothing was named, so that the default fixture is run.
    is_default: bool,
    /// Whether some of the files that were found have been dropped.
    is_partial: bool,
    errors: Vec<Diagnostic>,
}

/// A file that may hold tests.
struct Target {
    files: Arc<Files>,
    path: PathBuf,
    origin: Origin,
    /// Set once it has been looked into.
    content: OnceLock<Content>,
}

/// How a file came to be a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Named,
    /// In a folder or an archive.
    Found,
}

/// What a target turned out to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Content {
    Tests,
    /// Tests, or perhaps tests, that are left out for this reason.
    NotRun(&'static str),
    Nothing,
}

/// The projects that several fixtures name.
type SharedProjects = HashMap<ProjectFiles, Arc<SharedProject>>;

impl Tests {
    pub(crate) fn find(given: &[PathBuf], settings: &Settings) -> Self {
        let flags = settings.run_tests.as_ref();
        let mut tests = Self {
            settings: settings.clone(),
            flag_project: flags.map(|flags| FlagProject::load(&Files::disk(), flags)),
            is_single: given.len() <= 1,
            is_default: given.is_empty(),
            ..Self::default()
        };
        let mut named: Vec<PathBuf> = given.iter().map(|path| paths::absolute(path)).collect();
        if named.is_empty() {
            named.push(paths::absolute(Path::new(DEFAULT_FIXTURE)));
        }
        let mut seen = HashSet::default();
        for path in &named {
            if !tests.is_default && (path.is_dir() || paths::is_archive(path)) {
                tests.is_single = false;
                let is_new = |file: &PathBuf| !named.contains(file) && seen.insert(file.clone());
                match tests.search(path, is_new) {
                    Ok(()) if tests.searched.contains(path) => {}
                    Ok(()) => tests.searched.push(path.clone()),
                    Err(error) => tests.errors.push(error),
                }
            } else if seen.insert(path.clone()) {
                tests.targets.push(Target::new(tests.disk(), path.clone(), Origin::Named));
            }
        }
        tests
    }

    /// For the fuzzers: one named file among files in memory.
    #[cfg(fuzzing)]
    pub(crate) fn in_memory(files: Files, path: PathBuf, flags: Option<&Flags>) -> Self {
        let flag_project = flags.map(|flags| FlagProject::load(&files, flags));
        let targets = vec![Target::new(Arc::new(files), path, Origin::Named)];
        Self { targets, flag_project, is_single: true, ..Self::default() }
    }

    fn disk(&self) -> Arc<Files> {
        Arc::new(if self.settings.watched { Files::watched_disk() } else { Files::disk() })
    }

    fn search(
        &mut self,
        folder: &Path,
        mut is_new: impl FnMut(&PathBuf) -> bool,
    ) -> Result<(), Diagnostic> {
        let files = Arc::new(if folder.is_dir() { Files::disk() } else { Files::archive(folder)? });
        let mut found = files.below(folder, paths::is_searched)?;
        found.retain(|file| {
            (paths::is_yaml(file) || paths::is_json(file) || paths::is_archive(file))
                && !paths::is_litter(file)
        });
        if found.is_empty() {
            return Err(nothing_in(folder));
        }

        for file in found {
            if is_new(&file) {
                let files = if files.top().is_some() { Arc::clone(&files) } else { self.disk() };
                self.targets.push(Target::new(files, file, Origin::Found));
            }
        }
        Ok(())
    }

    pub(crate) fn count(&self) -> usize {
        self.targets.len()
    }

    /// The files that would run as YAML fixtures, and that can be rewritten.
    pub(super) fn fixtures_on_disk(&self) -> impl Iterator<Item = &Path> {
        let on_disk = self.targets.iter().filter(|target| target.files.top().is_none());
        let running = on_disk.filter(|it| it.origin == Origin::Named || it.fixture().is_some());
        running.map(|target| &*target.path)
    }

    pub(super) fn load_all(&self) -> impl ParallelIterator<Item = Loaded> {
        self.load(0..self.count())
    }

    /// The suites of these files, in order. Fixtures that name the same project share it.
    pub(super) fn load(&self, range: Range<usize>) -> impl ParallelIterator<Item = Loaded> {
        let targets = &self.targets[range];
        // Fixtures are parsed first, to learn what they share. Other formats share nothing.
        let parse = |target: &Target| {
            let format = if targets.len() == 1 { None } else { target.fixture() };
            let Some(format) = format else { return (None, None) };
            let named = match &format {
                Format::CedarFixture(document) => fixture::project_files(&target.files, document),
                _ => None,
            };
            (Some(format), named)
        };
        let parsed: Vec<(Option<Format>, Option<ProjectFiles>)> =
            targets.par_iter().map(parse).collect();
        let named = parsed.iter().map(|(_, named)| named.as_ref());
        let shared = self.shared_projects(targets.iter().zip(named));
        let pairs = targets.par_iter().zip(parsed).with_max_len(8);
        pairs.filter_map(move |(target, (format, named))| {
            let project = named.and_then(|named| shared.get(&named).cloned());
            let loaded = self.load_one(target, format, project);
            let content = match &loaded {
                Ok(_) => Content::Tests,
                Err(content) => *content,
            };
            target.content.get_or_init(|| content);
            loaded.ok()
        })
    }

    fn shared_projects<'t>(
        &self,
        named: impl Iterator<Item = (&'t Target, Option<&'t ProjectFiles>)>,
    ) -> SharedProjects {
        // `--watch` has to see what each fixture reads.
        if self.settings.watched {
            return SharedProjects::default();
        }
        let mut users: HashMap<&ProjectFiles, Vec<&Target>> = HashMap::default();
        for (target, project) in named {
            if let Some(project) = project {
                users.entry(project).or_default().push(target);
            }
        }
        let shared: Vec<_> = users.into_iter().filter(|(_, users)| users.len() > 1).collect();
        let load = |(named, users): (&ProjectFiles, Vec<&Target>)| {
            (named.clone(), Arc::new(SharedProject::load(&users[0].files, named)))
        };
        shared.into_par_iter().map(load).collect()
    }

    /// `format` is given if the file is parsed already. Fails for a file that is not to be run.
    fn load_one(
        &self,
        target: &Target,
        format: Option<Format>,
        shared: Option<Arc<SharedProject>>,
    ) -> Result<Loaded, Content> {
        let (files, path) = (&*target.files, &*target.path);
        let flag_project = if paths::is_yaml(path) { None } else { self.flag_project.as_ref() };
        let format = match format {
            Some(format) => format,
            None if target.origin == Origin::Found && !paths::is_fixture(path) => {
                found(files, path)?
            }
            None if flag_project.is_some() => classify::json_file(files, path),
            None => classify::file(files, path),
        };
        if flag_project.is_some() && !matches!(format, Format::IntegrationTest(_)) {
            self.has_test_list.store(true, Ordering::Relaxed);
        }
        let mut loaded = match format {
            Format::IntegrationTest(document) => {
                load::integration_test(files, &document, self.root_in(files).as_deref())
            }
            Format::RunTests(document) => load::test_list(files, &document, flag_project),
            Format::Other(document) if document.is_json => {
                load::test_list(files, &document, flag_project)
            }
            Format::Damaged(Damage::Unreadable(error))
                if target.origin == Origin::Found && !paths::is_fixture(path) =>
            {
                Loaded::failed(path, Language::Cedar, error.about(Category::Fixture, path))
            }
            format => {
                let options = fixture::Options { shared, ..fixture::Options::new(Purpose::Tests) };
                load::fixture(files, path, format, &options)
            }
        };
        if self.is_default
            && let Err(errors) = &loaded.suite
            && errors.first().code == Code::RgTestFileNotFound
        {
            let help = "`precedent test .` searches this folder for tests, and `precedent init` \
                        writes a first fixture";
            loaded.suite = Err(errors.first().clone().help(help).into());
        }
        if self.settings.no_proofs
            && let Ok(AnySuite::Cedar(suite)) = &mut loaded.suite
        {
            let is_proof = |check: &_| matches!(check, Check::Claim(Claim::ForAll(_)));
            loaded.info.proofs_left_out = suite.remove_tests(is_proof);
        }
        Ok(loaded)
    }

    pub(super) fn root_in(&self, files: &Files) -> Option<PathBuf> {
        let root = self.settings.root.as_ref()?;
        Some(paths::absolute(&files.top().map_or(root.clone(), |top| top.join(root))))
    }

    /// What holds the file at `path`, if that is among this range of the files.
    pub(super) fn files_of(&self, range: Range<usize>, path: &Path) -> Option<&Files> {
        let target = self.targets[range].iter().find(|it| it.path.as_os_str() == path.as_os_str());
        target.map(|target| &*target.files)
    }

    /// Adds the errors and warnings that belong to no suite. Call it after all files are loaded.
    pub(super) fn run_of(&self, suites: Vec<SuiteRun>) -> Run {
        let is_single = self.is_single && suites.len() == 1;
        let mut run = Run { is_single, suites, errors: self.errors.clone(), ..Run::default() };
        // Each folder and archive that is given must hold a test, even where another does.
        let is_run = |target: &&Target| {
            target.origin == Origin::Named || target.content.get() == Some(&Content::Tests)
        };
        for folder in &self.searched {
            let has_tests =
                self.targets.iter().filter(is_run).any(|it| it.path.starts_with(folder));
            if !has_tests && !self.is_partial {
                run.errors.push(nothing_in(folder));
            }
        }
        if run.total() > 0 && run.proofs_left_out() == run.total() {
            let message = "`--no-proofs` leaves no test to run";
            run.errors.push(Diagnostic::new(Category::Selection, Code::NoTests, message));
        }
        let has_test_list = self.has_test_list.load(Ordering::Relaxed);
        if self.flag_project.is_some() && !has_test_list && !self.is_partial {
            let message = "no test used the policies that `--policies` names";
            let help = "it is for a `cedar run-tests` file; other tests name their own policies";
            run.errors.push(Diagnostic::new(Category::Selection, Code::NotRun, message).help(help));
        }
        for target in &self.targets {
            if let Some(Content::NotRun(why)) = target.content.get() {
                let message = format!("`{}` was not run: {why}", paths::short(&target.path));
                let warning = Diagnostic::warning(Category::Load, Code::NotRun, message);
                run.warnings.push(warning.in_file(&target.path));
            }
        }
        run
    }

    /// For `--watch`: each file that may hold tests, with what was read for it.
    pub(crate) fn consulted(&self) -> impl Iterator<Item = (&Path, BTreeSet<PathBuf>)> {
        self.targets.iter().map(|target| {
            let mut read = target.files.consulted();
            read.insert(target.files.top().unwrap_or(&target.path).to_owned());
            if target.origin == Origin::Named
                && let Some(flags) = &self.settings.run_tests
            {
                read.insert(flags.policies.clone());
                read.extend(flags.schema.iter().chain(&flags.links).cloned());
            }
            (&*target.path, read)
        })
    }

    /// For `--watch`: keeps only some of the files, which need not hold any tests.
    pub(crate) fn retain(&mut self, keep: impl Fn(&Path) -> bool) {
        self.targets.retain(|target| keep(&target.path));
        self.is_partial = true;
    }
}

impl Target {
    fn new(files: Arc<Files>, path: PathBuf, origin: Origin) -> Self {
        Self { files, path, origin, content: OnceLock::new() }
    }

    /// The parsed file, if it is YAML and is to be run.
    fn fixture(&self) -> Option<Format> {
        if !paths::is_yaml(&self.path) {
            return None;
        }
        if self.origin == Origin::Named || paths::is_fixture(&self.path) {
            return Some(classify::file(&self.files, &self.path));
        }
        found(&self.files, &self.path).ok()
    }
}

/// The format of a file that a search came across, if that is one that a search runs.
fn found(files: &Files, path: &Path) -> Result<Format, Content> {
    if paths::is_archive(path) {
        return Err(Content::NotRun("an archive runs only when it is named"));
    }
    match classify::found(files, path) {
        Some(Format::RunTests(_)) => Err(Content::NotRun(
            "a `cedar run-tests` file runs only when it is named, with `--policies`",
        )),
        Some(format) if has_tests(&format) => Ok(format),
        Some(Format::Damaged(Damage::Unreadable(ReadError::NotFound))) => {
            Err(Content::NotRun("it is a broken symbolic link"))
        }
        Some(format @ (Format::IntegrationTest(_) | Format::Damaged(_))) => Ok(format),
        Some(_) => Err(Content::Nothing),
        // A fixture with a syntax error may have tests, so it is reported and not skipped.
        None => projects::cedar_project(files, path)
            .filter(|format| matches!(format, Format::Damaged(_)))
            .ok_or(Content::Nothing),
    }
}

fn has_tests(format: &Format) -> bool {
    match format {
        Format::CedarFixture(document) | Format::RuleGateFixture(document) => {
            document.root().get_merged("tests").is_some()
        }
        _ => false,
    }
}

pub(super) fn no_tests() -> Diagnostic {
    Diagnostic::new(Category::Selection, Code::NoTests, "no tests were found").help(
        "a folder is searched for fixtures and Cedar integration tests; `precedent init` \
         writes a first fixture",
    )
}

fn nothing_in(path: &Path) -> Diagnostic {
    let mut error = no_tests().in_file(path);
    error.message = format!("no tests were found in `{}`", paths::short(path));
    error
}
