//! Reads files from a git revision, leaving the work tree alone.

mod command;
mod work_tree;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::{Mutex, PoisonError};

use self::command::{failed, git, output};
use super::{Diagnostic, ReadError, limits, paths};

pub use work_tree::{Gap, WorkTree};

/// Linux's limit on symbolic links in one path.
const MOST_LINKS: usize = 40;

/// Has git read `.gitattributes` from a revision. An older git ignores it, and uses the work tree's.
const ATTRIBUTE_SOURCE: &str = "GIT_ATTR_SOURCE";

/// The files of a repository at one revision.
pub(super) struct Revision {
    /// The real path of the work tree's top.
    top: PathBuf,
    /// The name of the revision's tree or commit.
    tree: String,
    /// By their real paths.
    entries: BTreeMap<PathBuf, Entry>,
    /// A running `git cat-file --batch`.
    reader: Mutex<Child>,
    /// A running `git check-attr`, which says whether a file is stored through a filter.
    attributes: Mutex<Child>,
    /// How many commits the revision has that `HEAD` lacks.
    pub(super) commits_ahead: usize,
    /// Its hash. A bare tree has none.
    pub(super) commit: Option<String>,
}

/// The commit that a work tree has checked out.
#[derive(Debug)]
pub struct Checkout {
    pub top: PathBuf,
    pub commit: String,
    /// Whether a tracked file has changed since, or one of the inputs is not tracked.
    pub is_modified: bool,
}

/// What a revision has at a path. Files and links come with their object's name.
enum Entry {
    Folder,
    File(String),
    Link(String),
    Submodule,
}

/// What a listing does with a submodule, or a link out of the repository, below its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Foreign {
    Refuse,
    Skip,
}

/// Where a path leads in a revision.
enum Target {
    At(PathBuf),
    Nothing,
    /// The link leads into a submodule, out of the repository, or into a cycle.
    Unknown,
}

impl Revision {
    /// `A...B` means the merge base of `A` and `B`.
    pub(super) fn open(folder: &Path, revision: &str) -> Result<Self, Diagnostic> {
        let top = output(folder, &["rev-parse", "--show-toplevel"])
            .map_err(|why| failed(format!("`--base` needs a git repository: {why}")))?;
        let top = paths::real(Path::new(&top));
        refuse_submodule(&top)?;
        let object = |name: &str, kind: &str| {
            let wanted = format!("{}^{{{kind}}}", if name.is_empty() { "HEAD" } else { name });
            output(&top, &["rev-parse", "--verify", "--end-of-options", &wanted]).map_err(|_| {
                failed(format!("git knows no revision `{name}`"))
                    .help("in CI, fetch it first, and name it as in `origin/main`")
            })
        };
        let (tree, commits_ahead) = match revision.split_once("...") {
            // Git reads this as `HEAD`, so a clean work tree would never show a change.
            Some(("", _)) => {
                return Err(failed(format!("`{revision}` names no revision before the dots"))
                    .help("if you used a variable there, it is empty"));
            }
            Some((base, head)) => {
                let base_commit = object(base, "commit")?;
                let head_commit = object(head, "commit")?;
                if output(&top, &["merge-base", "--is-ancestor", &head_commit, "HEAD"]).is_err() {
                    let message = format!(
                        "the new version is the work tree, and `{head}` is not checked out"
                    );
                    return Err(failed(message)
                        .help(format!("check it out, and give `--base {base}...HEAD`")));
                }
                let shared =
                    output(&top, &["merge-base", &base_commit, &head_commit]).map_err(|_| {
                        failed(format!("git finds no commit that both sides of `{revision}` have"))
                            .help("in CI, fetch the whole history first")
                    })?;
                (shared, 0)
            }
            None => {
                // A tree object has no history, so it is never ahead.
                let ahead = object(revision, "commit").ok().and_then(|commit| {
                    output(&top, &["rev-list", "--count", &format!("HEAD..{commit}")])
                        .ok()?
                        .parse()
                        .ok()
                });
                (object(revision, "tree")?, ahead.unwrap_or(0))
            }
        };
        let commit = if revision.contains("...") {
            Some(tree.clone())
        } else {
            object(revision, "commit").ok()
        };
        let entries = list(&top, &tree).map_err(failed)?;
        let start = |arguments: &[&str]| {
            let child = git(&top, arguments)
                .env(ATTRIBUTE_SOURCE, &tree)
                .env("GIT_FLUSH", "1")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn();
            child.map(Mutex::new).map_err(|error| failed(format!("cannot run `git`: {error}")))
        };
        let reader = start(&["cat-file", "--batch"])?;
        let attributes = start(&["check-attr", "--stdin", "-z", "filter"])?;
        Ok(Self { top, tree, entries, reader, attributes, commits_ahead, commit })
    }

    pub(super) fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        match self.follow(path) {
            Target::At(real) => match self.entries.get(&real) {
                Some(Entry::File(object)) => self.checked_out(&real, object),
                _ => Err(ReadError::NotFound),
            },
            Target::Nothing => Err(ReadError::NotFound),
            Target::Unknown => {
                Err(ReadError::Unreadable("it lies outside the git repository".into()))
            }
        }
    }

    pub(super) fn is_file(&self, path: &Path) -> bool {
        let Target::At(real) = self.follow(path) else { return false };
        matches!(self.entries.get(&real), Some(Entry::File(_)))
    }

    /// Also true when that is unknown, so that listing the folder reports the reason.
    pub(super) fn may_be_folder(&self, path: &Path) -> bool {
        match self.follow(path) {
            Target::At(real) => matches!(self.entries.get(&real), Some(Entry::Folder)),
            Target::Nothing => false,
            Target::Unknown => true,
        }
    }

    /// The real path behind a path that has a link in it.
    pub(super) fn link_target(&self, path: &Path) -> Option<PathBuf> {
        let Target::At(real) = self.follow(path) else { return None };
        let is_link = path.parent().map(|parent| self.follow(parent)).is_some_and(
            |parent| !matches!(parent, Target::At(parent) if Some(&*parent) == real.parent()),
        );
        if is_link && (real != self.top || path.is_symlink()) { Some(real) } else { None }
    }

    /// Follows links to folders, as a search of the disk does.
    pub(super) fn below(
        &self,
        folder: &Path,
        enter: &impl Fn(&str) -> bool,
        foreign: Foreign,
    ) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut files = Vec::new();
        // Each path, with the real folders around it.
        let mut pending = vec![(folder.to_owned(), Vec::new())];
        while let Some((path, outer)) = pending.pop() {
            let is_entered =
                outer.is_empty() || enter(&path.file_name().unwrap_or_default().to_string_lossy());
            match self.follow(&path) {
                Target::At(real) if matches!(self.entries.get(&real), Some(Entry::Folder)) => {
                    if is_entered && !outer.contains(&real) {
                        let outer = [&outer[..], std::slice::from_ref(&real)].concat();
                        pending.extend(
                            self.children(&real).map(|name| (path.join(name), outer.clone())),
                        );
                    }
                }
                // Skipping it would make its policies look new, and hide any that were removed.
                Target::Unknown
                    if is_entered && (foreign == Foreign::Refuse || outer.is_empty()) =>
                {
                    let message = format!(
                        "`{}` is a submodule or a link out of the repository, so its old files \
                         are not known",
                        paths::short(&path)
                    );
                    return Err(failed(message)
                        .help("check the old version out, and name its fixture with `--old`"));
                }
                Target::Unknown => {}
                Target::At(_) | Target::Nothing if outer.is_empty() => {}
                Target::At(_) | Target::Nothing => files.push(path),
            }
        }
        files.sort();
        Ok(files)
    }

    pub(super) fn every_file(&self) -> Vec<PathBuf> {
        let files = self.entries.iter().filter(|(_, entry)| matches!(entry, Entry::File(_)));
        files.map(|(path, _)| path.clone()).collect()
    }

    pub(super) fn work_tree(&self) -> Result<WorkTree, Diagnostic> {
        WorkTree::read(&self.top, &self.tree).map_err(failed)
    }

    fn children<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        let after = self.entries.range(folder.to_owned()..).skip(1);
        let inside = after.map_while(move |(path, _)| path.strip_prefix(folder).ok());
        inside.filter(|name| name.components().count() == 1)
    }

    fn follow(&self, path: &Path) -> Target {
        let mut links_left = MOST_LINKS;
        self.follow_within(path, &mut links_left)
    }

    /// Links inside the repository are resolved at the revision. Links on the way to the repository
    /// are resolved on disk.
    fn follow_within(&self, path: &Path, links_left: &mut usize) -> Target {
        let mut real = PathBuf::new();
        for part in path.components() {
            if part == Component::ParentDir {
                real.pop();
                continue;
            }
            let is_inside = real.starts_with(&self.top);
            real.push(part);
            if !is_inside {
                real = paths::real(&real);
                continue;
            }
            match self.entries.get(&real) {
                None => return Target::Nothing,
                Some(Entry::Folder | Entry::File(_)) => {}
                Some(Entry::Submodule) => return Target::Unknown,
                Some(Entry::Link(object)) => {
                    if *links_left == 0 {
                        return Target::Unknown;
                    }
                    let Ok(target) = self.content(object) else { return Target::Unknown };
                    *links_left -= 1;
                    let target = paths::folder_of(&real).join(&*String::from_utf8_lossy(&target));
                    match self.follow_within(&target, links_left) {
                        Target::At(found) => real = found,
                        other => return other,
                    }
                }
            }
        }
        if real.starts_with(&self.top) { Target::At(real) } else { Target::Unknown }
    }

    /// A file's bytes as a checkout would write them. Git LFS and git-crypt store other bytes.
    fn checked_out(&self, real: &Path, object: &str) -> Result<Vec<u8>, ReadError> {
        let name = paths::relative(real, &self.top);
        if !self.has_filter(&name)? {
            return self.content(object);
        }
        let mut child =
            git(&self.top, &["cat-file", "--filters", &format!("--path={name}"), object])
                .env(ATTRIBUTE_SOURCE, &self.tree)
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?;
        let mut bytes = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            stdout.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
        }
        let status = child.wait()?;
        if bytes.len() as u64 > limits::FILE_BYTES {
            return Err(ReadError::TooLarge);
        }
        if !status.success() {
            return Err(ReadError::Unreadable(
                "the filter that git stores it through failed".into(),
            ));
        }
        Ok(bytes)
    }

    fn has_filter(&self, name: &str) -> io::Result<bool> {
        let child = &mut *self.attributes.lock().unwrap_or_else(PoisonError::into_inner);
        let pipes = child.stdin.as_mut().zip(child.stdout.as_mut());
        let (stdin, stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        write!(stdin, "{name}\0")?;
        // The answer is the path, the attribute's name and its value.
        let value =
            BufReader::new(stdout).split(0).nth(2).ok_or(io::ErrorKind::UnexpectedEof)??;
        Ok(value != b"unspecified" && value != b"unset")
    }

    fn content(&self, object: &str) -> Result<Vec<u8>, ReadError> {
        let reader = &mut *self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let lost = || ReadError::Unreadable("git does not have its content".into());
        let (stdin, stdout) = reader.stdin.as_mut().zip(reader.stdout.as_mut()).ok_or_else(lost)?;
        writeln!(stdin, "{object}")?;
        let mut reply = BufReader::new(stdout);
        let mut header = String::new();
        reply.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
        let size = size.ok_or_else(lost)?;
        // A line break follows the content.
        let mut content = reply.take(size + 1);
        if size > limits::FILE_BYTES {
            io::copy(&mut content, &mut io::sink())?;
            return Err(ReadError::TooLarge);
        }
        let mut bytes = vec![0; size as usize + 1];
        content.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for Revision {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        for child in [&mut self.reader, &mut self.attributes] {
            let _ = child.get_mut().unwrap_or_else(PoisonError::into_inner).wait();
        }
    }
}

/// `None` outside a repository, or before its first commit.
pub(super) fn checkout(folder: &Path, inputs: &[&Path]) -> Option<Checkout> {
    let top = paths::real(Path::new(&output(folder, &["rev-parse", "--show-toplevel"]).ok()?));
    let commit = output(&top, &["rev-parse", "--verify", "HEAD"]).ok()?;
    let status = output(&top, &["--no-optional-locks", "status", "--porcelain", "-uno"]);
    let listing = output(&top, &["ls-files", "-z"]).ok()?;
    let tracked: BTreeSet<PathBuf> = listing.split('\0').map(|name| top.join(name)).collect();
    let is_modified = !status.is_ok_and(|changes| changes.is_empty())
        || inputs.iter().any(|path| !tracked.contains(&paths::real(path)));
    Some(Checkout { top, commit, is_modified })
}

/// From outside a submodule, the user means a revision of the outer repository. The submodule's own
/// revision of that name may already contain the change.
fn refuse_submodule(top: &Path) -> Result<(), Diagnostic> {
    let outer = output(top, &["rev-parse", "--show-superproject-working-tree"]).map_err(failed)?;
    if outer.is_empty() || paths::real(Path::new(".")).starts_with(top) {
        return Ok(());
    }
    let message = format!("`{}` is a submodule, with revisions of its own", paths::short(top));
    Err(failed(message).help("run this inside it, with the commit that it was at as `--base`"))
}

fn list(top: &Path, tree: &str) -> Result<BTreeMap<PathBuf, Entry>, String> {
    let mut entries = BTreeMap::from([(top.to_owned(), Entry::Folder)]);
    let listing = output(top, &["ls-tree", "-r", "-t", "-z", "--full-tree", tree])?;
    for (details, name) in listing.split('\0').filter_map(|row| row.split_once('\t')) {
        let object = details.rsplit(' ').next().unwrap_or_default().to_owned();
        let entry = match details.get(..2) {
            Some("04") => Entry::Folder,
            Some("12") => Entry::Link(object),
            Some("16") => Entry::Submodule,
            _ => Entry::File(object),
        };
        entries.insert(top.join(name), entry);
    }
    Ok(entries)
}
