//! `precedent test --watch`: reruns the suites that read a file when it is saved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::{Event, RecursiveMode, Watcher};

use super::output::Output;
use super::status::Status;
use crate::analysis::run::Run;
use crate::input::{Category, Code, Diagnostic, paths};
use crate::workspace::find::{Settings, Tests};

/// Editors save in several steps.
const SETTLING_TIME: Duration = Duration::from_millis(80);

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
        output.show(&vec![Diagnostic::new(
            Category::Load,
            Code::WatchFailed,
            format!("cannot watch for changes: {error}"),
        )])
    }

    fn forever(
        &self,
        output: &Output<'_>,
        run_tests: impl Fn(&Tests) -> Run,
    ) -> notify::Result<std::convert::Infallible> {
        let (sender, events) = mpsc::channel();
        let mut watcher = notify::recommended_watcher(sender)?;
        let given: Vec<PathBuf> = self.paths.iter().map(|path| paths::absolute(path)).collect();
        let mut consulted: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
        let mut changed: Option<BTreeSet<PathBuf>> = None;
        loop {
            let mut tests = Tests::find(&self.paths, &self.settings);
            let found: BTreeSet<PathBuf> = tests
                .consulted()
                .map(|(path, _)| path.to_owned())
                .filter(|it| !self.reports.contains(it))
                .collect();
            let touches = |read: &BTreeSet<PathBuf>| {
                changed.as_ref().is_none_or(|it| {
                    it.iter().any(|changed| read.iter().any(|read| affects(changed, read)))
                })
            };
            let affected: BTreeSet<&PathBuf> =
                found.iter().filter(|path| consulted.get(*path).is_none_or(touches)).collect();
            let is_everything = changed.is_none()
                || self.is_all_or_nothing
                || consulted.keys().any(|path| !found.contains(path));
            if changed.is_none() || !affected.is_empty() || consulted.len() != found.len() {
                if !is_everything {
                    tests.retain(|path| affected.iter().any(|it| *it == path));
                }
                watch_all(&mut watcher, given.iter().chain(&found))?;
                let run = run_tests(&tests);
                consulted.retain(|path, _| found.contains(path));
                consulted.extend(
                    tests
                        .consulted()
                        .filter(|(path, _)| found.contains(*path))
                        .map(|(path, read)| (path.to_owned(), with_link_targets(read))),
                );
                watch_all(&mut watcher, consulted.values().flatten())?;
                let is_nothing_to_show = !is_everything
                    && run
                        .suites
                        .iter()
                        .all(|suite| suite.results.is_empty() && suite.errors.is_empty());
                if !is_nothing_to_show {
                    output.show(&run);
                    output.say("Watching for changes. Ctrl-C stops.");
                }
            }
            changed = Some(self.next_changes(&events)?);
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

/// A folder is read for its policy files, and a file may go with the folder that it is in.
fn affects(changed: &Path, read: &Path) -> bool {
    read.starts_with(changed)
        || changed.starts_with(read) && (changed.is_dir() || paths::ends_with(changed, &[".cedar"]))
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
            let entered = |entry: &walkdir::DirEntry| {
                entry.file_type().is_dir()
                    && (entry.depth() == 0
                        || paths::is_searched(&entry.file_name().to_string_lossy()))
            };
            folders.extend(
                walkdir::WalkDir::new(path)
                    .into_iter()
                    .filter_entry(entered)
                    .flatten()
                    .map(walkdir::DirEntry::into_path),
            );
        } else {
            // The top of the file system is only among them because a test's root is searched for.
            folders.extend(
                path.ancestors()
                    .skip(1)
                    .find(|it| it.is_dir())
                    .filter(|it| it.parent().is_some())
                    .map(Path::to_owned),
            );
        }
    }
    let mut results =
        folders.iter().map(|folder| watcher.watch(folder, RecursiveMode::NonRecursive));
    results
        .find(|result| {
            result
                .as_ref()
                .is_err_and(|error| matches!(error.kind, notify::ErrorKind::MaxFilesWatch))
        })
        .unwrap_or(Ok(()))
}
