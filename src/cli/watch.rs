//! `precedent test --watch`: reruns the suites that read a file when it is saved.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::{Event, RecursiveMode, Watcher};
use precedent_base::input::{Category, Code, Diagnostic, paths};
use walkdir::{DirEntry, WalkDir};

use super::arguments::absolute_paths;
use super::output::Output;
use super::status::Status;
use crate::analysis::run::{Run, SuiteRun};
use crate::workspace::find::{Settings, Tests};

/// Editors save in several steps.
const SETTLING_TIME: Duration = Duration::from_millis(80);

/// For each file of tests, the paths that its last run read.
type Consulted = BTreeMap<PathBuf, BTreeSet<PathBuf>>;

/// What to watch.
pub(super) struct Watch {
    pub(super) paths: Vec<PathBuf>,
    pub(super) settings: Settings,
    /// Files that each run writes, and which must not start the next.
    pub(super) reports: Vec<PathBuf>,
    /// Whether a run of only some suites would give a misleading report.
    pub(super) is_all_or_nothing: bool,
}

impl Watch {
    /// Returns only if files cannot be watched.
    pub(super) fn run(mut self, output: &Output<'_>, run_tests: impl Fn(&Tests) -> Run) -> Status {
        self.settings.watched = true;
        let Err(error) = self.forever(output, run_tests);
        let message = format!("cannot watch for changes: {error}");
        output.show(&vec![Diagnostic::new(Category::Load, Code::WatchFailed, message)])
    }

    fn forever(
        &self,
        output: &Output<'_>,
        run_tests: impl Fn(&Tests) -> Run,
    ) -> notify::Result<Infallible> {
        let (sender, events) = mpsc::channel();
        let mut watcher = notify::recommended_watcher(sender)?;
        let given = absolute_paths(&self.paths);
        let mut consulted = Consulted::new();
        let mut changed = BTreeSet::new();
        let mut runs = 0;
        loop {
            // A new folder is watched before it is read, so that no file in it can slip between.
            watch_all(&mut watcher, given.iter().chain(consulted.values().flatten()))?;
            let mut tests = Tests::find(&self.paths, &self.settings);
            let mut found: BTreeSet<PathBuf> =
                tests.consulted().map(|(path, _)| path.to_owned()).collect();
            found.retain(|path| !self.reports.contains(path));
            let affected = affected(&found, &consulted, &changed);
            let is_any_gone = consulted.keys().any(|path| !found.contains(path));
            if runs == 0 || is_any_gone || !affected.is_empty() {
                let is_everything = runs == 0 || is_any_gone || self.is_all_or_nothing;
                if !is_everything {
                    tests.retain(|path| affected.contains(path));
                }
                watch_all(&mut watcher, found.iter())?;
                let run = run_tests(&tests);
                for (path, read) in tests.consulted() {
                    consulted.insert(path.to_owned(), with_link_targets(read));
                }
                consulted.retain(|path, _| found.contains(path));
                watch_all(&mut watcher, consulted.values().flatten())?;
                let has_news = |it: &SuiteRun| !it.results.is_empty() || !it.errors.is_empty();
                if is_everything || run.suites.iter().any(has_news) {
                    runs += 1;
                    output.say(&heading(runs, &changed));
                    output.show(&run);
                    output.say("Watching for changes. Ctrl-C stops.");
                }
            }
            changed = self.next_changes(&events)?;
        }
    }

    fn next_changes(
        &self,
        events: &Receiver<notify::Result<Event>>,
    ) -> notify::Result<BTreeSet<PathBuf>> {
        let mut changed = BTreeSet::new();
        loop {
            let event = if changed.is_empty() {
                Some(events.recv()?)
            } else {
                events.recv_timeout(SETTLING_TIME).ok()
            };
            let Some(event) = event else { return Ok(changed) };
            // Our own reading is reported too.
            let paths = event
                .into_iter()
                .filter(|event| !event.kind.is_access())
                .flat_map(|event| event.paths);
            changed.extend(paths.filter(|path| !self.reports.contains(path)));
        }
    }
}

/// The files of tests that are new, or that read something that has changed.
fn affected<'f>(
    found: &'f BTreeSet<PathBuf>,
    consulted: &Consulted,
    changed: &BTreeSet<PathBuf>,
) -> BTreeSet<&'f Path> {
    let is_changed = |read: &PathBuf| changed.iter().any(|changed| affects(changed, read));
    let is_affected =
        |path: &&PathBuf| consulted.get(*path).is_none_or(|read| read.iter().any(is_changed));
    found.iter().filter(is_affected).map(PathBuf::as_path).collect()
}

/// A change matters if it is to the path that was read or to a folder around it. Inside a folder
/// that was read, only what may be a policy, a schema or a subfolder matters.
fn affects(changed: &Path, read: &Path) -> bool {
    let was_folder = !changed.exists() && changed.extension().is_none();
    let may_be_read = changed.is_dir()
        || was_folder
        || paths::ends_with(changed, &[".cedar", ".cedarschema", ".json"]);
    read.starts_with(changed) || changed.starts_with(read) && may_be_read
}

/// The line that sets a run apart from the one before.
fn heading(run: usize, changed: &BTreeSet<PathBuf>) -> String {
    // Editors' temporary files are hidden or already deleted, and are not named.
    let saved: Vec<&PathBuf> =
        changed.iter().filter(|path| path.exists() && !paths::is_hidden(path)).collect();
    let cause = match saved[..] {
        [] => String::new(),
        [only] => format!(": {} changed", paths::short(only)),
        [first, ..] => format!(": {} and {} more changed", paths::short(first), saved.len() - 1),
    };
    format!("──── Run {run}{cause} ────")
}

fn with_link_targets(mut paths: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    paths.extend(paths.iter().filter_map(|path| path.canonicalize().ok()).collect::<Vec<_>>());
    paths
}

/// Watches the folders around files, since many editors replace a file instead of writing to it.
fn watch_all<'p>(
    watcher: &mut impl Watcher,
    paths: impl Iterator<Item = &'p PathBuf>,
) -> notify::Result<()> {
    let mut folders = BTreeSet::new();
    for path in paths {
        if path.is_dir() {
            let is_searched = |entry: &DirEntry| {
                entry.file_type().is_dir()
                    && (entry.depth() == 0
                        || paths::is_searched(&entry.file_name().to_string_lossy()))
            };
            let entries = WalkDir::new(path).into_iter().filter_entry(is_searched).flatten();
            folders.extend(entries.map(DirEntry::into_path));
        } else if let Some(around) = path.ancestors().skip(1).find(|folder| folder.is_dir()) {
            // The top of the file system is only among them because a test's root is searched for.
            if around.parent().is_some() {
                folders.insert(around.to_owned());
            }
        }
    }
    for folder in folders {
        // A folder may be gone by now, and only running out of watches would hide a change.
        if let Err(error) = watcher.watch(&folder, RecursiveMode::NonRecursive)
            && matches!(error.kind, notify::ErrorKind::MaxFilesWatch)
        {
            return Err(error);
        }
    }
    Ok(())
}
