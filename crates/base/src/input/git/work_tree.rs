//! What git knows of the files on disk: which it tracks, which changed, and which are missing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::command::output;
use crate::input::{Category, Code, Diagnostic, paths};

/// A work tree, compared with one revision. It holds real paths, and takes any path.
#[derive(Debug)]
pub struct WorkTree {
    top: PathBuf,
    index: BTreeMap<PathBuf, Entry>,
    /// The untracked files, and the tracked ones that may differ from the revision.
    changed: BTreeSet<PathBuf>,
}

/// A row of git's index.
#[derive(Debug)]
struct Entry {
    kind: Kind,
    object: String,
    /// Whether a sparse checkout leaves it out.
    is_skipped: bool,
}

/// What a row of the index stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    File,
    Link,
    Submodule,
}

/// How the disk lacks something that git tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Sparse,
    Submodule,
    /// With `core.symlinks` off, a link is checked out as a file that holds its target.
    LinkAsText,
}

impl WorkTree {
    pub(super) fn read(top: &Path, tree: &str) -> Result<Self, String> {
        let edited =
            ["diff-index", "--name-only", "-z", "--ignore-submodules=untracked", tree, "--"];
        let untracked = ["ls-files", "-z", "--others", "--exclude-standard"];
        let mut changed = BTreeSet::new();
        for listing in [output(top, &edited)?, output(top, &untracked)?] {
            changed.extend(listing.split_terminator('\0').map(|name| top.join(name)));
        }
        Ok(Self { top: top.to_owned(), index: index(top, top)?, changed })
    }

    /// Whether the file, or a link on the way to it, may differ from the revision's.
    pub fn has_changed(&self, path: &Path) -> bool {
        self.changed.contains(&paths::real(path))
            || path.ancestors().any(|way| way.is_symlink() && self.changed.contains(&own_path(way)))
    }

    /// Whether git ignores a file, so that no revision has its text.
    pub fn ignores(&self, path: &Path) -> bool {
        let real = paths::real(path);
        real.starts_with(&self.top)
            && !self.changed.contains(&real)
            && !real.ancestors().any(|way| self.index.contains_key(way))
    }

    pub fn is_in_submodule(&self, path: &Path) -> bool {
        let is_submodule = |way| self.index.get(way).is_some_and(|it| it.kind == Kind::Submodule);
        paths::real(path).ancestors().any(is_submodule)
    }

    pub fn gap(&self, path: &Path) -> Option<Gap> {
        let own = own_path(path);
        self.index.get(&own)?.gap(&own)
    }

    /// All that git tracks below a folder, as paths that start with the folder.
    pub fn tracked_below(&self, folder: &Path) -> Vec<PathBuf> {
        let real = paths::real(folder);
        let after = self.index.range(real.clone()..);
        after.map_while(|(path, _)| Some(folder.join(path.strip_prefix(&real).ok()?))).collect()
    }

    /// The commit that git has recorded for a submodule.
    pub fn submodule_commit(&self, path: &Path) -> Option<&str> {
        let entry = self.index.get(&own_path(path))?;
        if entry.kind == Kind::Submodule { Some(&entry.object) } else { None }
    }
}

impl Entry {
    fn gap(&self, path: &Path) -> Option<Gap> {
        match self.kind {
            _ if self.is_skipped && path.symlink_metadata().is_err() => Some(Gap::Sparse),
            Kind::Submodule if fs::read_dir(path).is_ok_and(|mut it| it.next().is_none()) => {
                Some(Gap::Submodule)
            }
            Kind::Link if path.is_file() && !path.is_symlink() => Some(Gap::LinkAsText),
            Kind::File | Kind::Link | Kind::Submodule => None,
        }
    }
}

impl Gap {
    /// An error for each gap below a folder that may hide a file with a `wanted` name.
    pub(crate) fn errors_below(folder: &Path, wanted: impl Fn(&Path) -> bool) -> Vec<Diagnostic> {
        let (mut errors, mut seen) = (Vec::new(), BTreeSet::new());
        let mut pending = vec![folder.to_owned()];
        while let Some(folder) = pending.pop() {
            let real = paths::real(&folder);
            let Some(top) = paths::repository_top(&real).filter(|top| may_have_gaps(top)) else {
                continue;
            };
            if !seen.insert(real.clone()) {
                continue;
            }
            // Where git cannot be run, as in a container without it, the disk is all there is.
            for (own, entry) in index(top, &real).unwrap_or_default() {
                let Ok(inside) = own.strip_prefix(&real) else { continue };
                if inside.iter().any(|name| paths::is_hidden(Path::new(name))) {
                    continue;
                }
                let path: PathBuf = folder.components().chain(inside.components()).collect();
                let leads_to_file = || {
                    let target = fs::read_to_string(&own).unwrap_or_default();
                    paths::folder_of(&own).join(target).is_file()
                };
                match entry.gap(&own) {
                    Some(_) if entry.kind == Kind::File && !wanted(&path) => {}
                    Some(Self::LinkAsText) if !wanted(&path) && leads_to_file() => {}
                    Some(gap) => errors.push(gap.error(&path)),
                    None if entry.kind != Kind::File && path.is_dir() => pending.push(path),
                    None => {}
                }
            }
        }
        errors
    }

    pub fn error(self, path: &Path) -> Diagnostic {
        let (what, help) = match self {
            Self::Sparse => ("is not checked out", "add it with `git sparse-checkout add`"),
            Self::Submodule => (
                "is a submodule that is not checked out",
                "run `git submodule update --init --recursive`",
            ),
            Self::LinkAsText => (
                "is a link that git checked out as a text file",
                "set git's `core.symlinks` to true, and check it out again",
            ),
        };
        let message = format!("`{}` {what}, so policies may be missing", paths::short(path));
        Diagnostic::new(Category::Load, Code::NotCheckedOut, message).help(help).in_file(path)
    }
}

/// Spares the usual repository a git process for each folder of policies.
fn may_have_gaps(top: &Path) -> bool {
    let Ok(config) = fs::read_to_string(top.join(".git/config")) else { return true };
    config.contains("symlinks")
        || top.join(".gitmodules").exists()
        || top.join(".git/info/sparse-checkout").exists()
}

/// The index's rows for a real folder and all below it.
fn index(top: &Path, folder: &Path) -> Result<BTreeMap<PathBuf, Entry>, String> {
    let wanted = paths::relative(folder, top);
    let arguments = ["--literal-pathspecs", "ls-files", "-z", "-t", "--stage", "--", &wanted];
    let mut entries = BTreeMap::new();
    for row in output(top, &arguments)?.split_terminator('\0') {
        let Some((details, name)) = row.split_once('\t') else { continue };
        let [status, mode, object, ..] = details.split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let kind = match mode {
            "120000" => Kind::Link,
            "160000" => Kind::Submodule,
            _ => Kind::File,
        };
        let entry = Entry { kind, object: object.to_owned(), is_skipped: status == "S" };
        entries.insert(top.join(name), entry);
    }
    Ok(entries)
}

/// The real path, except that a link at its end is not followed.
fn own_path(path: &Path) -> PathBuf {
    paths::real(paths::folder_of(path)).join(path.file_name().unwrap_or_default())
}
