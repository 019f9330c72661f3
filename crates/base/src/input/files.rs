//! Where files come from: the disk, an archive or a git revision.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use walkdir::WalkDir;

use super::{Category, Diagnostic, ReadError, Source, archive, git, limits, paths};

/// How much of a file `Files::start` gives.
const START_BYTES: u64 = 4096;

/// A place to read files from. All paths given to it and returned by it are absolute and clean.
pub struct Files {
    origin: Origin,
    /// Every path that was asked for, if `--watch` wants to know.
    consulted: Option<Mutex<BTreeSet<PathBuf>>>,
}

/// What holds the files.
enum Origin {
    Disk,
    /// Members lie below the archive's own path, and nothing else can be reached.
    Archive {
        top: PathBuf,
        members: BTreeMap<PathBuf, Vec<u8>>,
    },
    Git(git::Revision),
}

impl Files {
    pub fn disk() -> Self {
        Self { origin: Origin::Disk, consulted: None }
    }

    pub fn watched_disk() -> Self {
        Self { origin: Origin::Disk, consulted: Some(Mutex::default()) }
    }

    pub fn archive(path: &Path) -> Result<Self, Diagnostic> {
        Ok(Self::in_memory(path, archive::read(path)?))
    }

    pub fn in_memory(top: &Path, members: BTreeMap<PathBuf, Vec<u8>>) -> Self {
        Self { origin: Origin::Archive { top: top.to_owned(), members }, consulted: None }
    }

    /// The files of the repository around `folder`, as they were at `revision`.
    pub fn git(folder: &Path, revision: &str) -> Result<Self, Diagnostic> {
        Ok(Self { origin: Origin::Git(git::Revision::open(folder, revision)?), consulted: None })
    }

    /// The state of the git repository around `folder`, and of these files in it.
    pub fn checkout(folder: &Path, inputs: &[&Path]) -> Option<git::Checkout> {
        git::checkout(folder, inputs)
    }

    /// What a path that is written in `file` refers to.
    pub fn beside(&self, file: &Path, written: &str) -> PathBuf {
        let joined = paths::folder_of(file).join(written);
        match &self.origin {
            Origin::Disk | Origin::Archive { .. } => paths::absolute(&joined),
            Origin::Git(revision) => paths::cleaned(&joined, |folder| revision.link_target(folder)),
        }
    }

    /// The hash of a git revision's commit.
    pub fn commit(&self) -> Option<&str> {
        if let Origin::Git(revision) = &self.origin { revision.commit.as_deref() } else { None }
    }

    /// How many commits a git revision has that `HEAD` lacks.
    pub fn commits_ahead_of_head(&self) -> usize {
        match &self.origin {
            Origin::Git(revision) => revision.commits_ahead,
            Origin::Disk | Origin::Archive { .. } => 0,
        }
    }

    /// The first few thousand bytes of a file of any size.
    pub fn start(&self, path: &Path) -> Result<String, ReadError> {
        let mut bytes = Vec::new();
        match &self.origin {
            Origin::Disk if !path.is_file() => return Err(ReadError::NotFound),
            Origin::Disk => {
                _ = std::fs::File::open(path)?.take(START_BYTES).read_to_end(&mut bytes)?
            }
            Origin::Archive { members, .. } => {
                bytes.extend(members.get(path).ok_or(ReadError::NotFound)?)
            }
            Origin::Git(revision) => bytes = revision.read(path)?,
        }
        bytes.truncate(START_BYTES as usize);
        Ok(Source::decode(path, &bytes).0.text)
    }

    pub fn read(&self, path: &Path) -> Result<Arc<Source>, ReadError> {
        self.note(path);
        let decode = |bytes: &[u8]| Self::decode(path, bytes);
        match &self.origin {
            Origin::Disk => decode(&Self::bytes_on_disk(path)?),
            Origin::Archive { members, .. } => {
                decode(members.get(path).ok_or(ReadError::NotFound)?)
            }
            Origin::Git(revision) => decode(&revision.read(path)?),
        }
    }

    /// Like `read`, with the error as a diagnostic.
    pub fn load(&self, path: &Path, category: Category) -> Result<Arc<Source>, Diagnostic> {
        self.read(path).map_err(|error| error.about(category, path))
    }

    /// The text of a file's bytes, wherever they came from.
    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Arc<Source>, ReadError> {
        if bytes.len() as u64 > limits::FILE_BYTES {
            return Err(ReadError::TooLarge);
        }
        match Source::decode(path, bytes) {
            (source, None) => Ok(Arc::new(source)),
            (source, Some(bad)) => Err(ReadError::Encoding(source.place(bad), Arc::new(source))),
        }
    }

    /// A file that is not text.
    pub fn bytes_on_disk(path: &Path) -> Result<Vec<u8>, ReadError> {
        let metadata = std::fs::metadata(path)?;
        if !metadata.is_file() {
            let kind = if metadata.is_dir() { "a folder" } else { "a device or a pipe" };
            return Err(ReadError::Unreadable(format!("it is {kind}")));
        }
        if metadata.len() > limits::FILE_BYTES {
            return Err(ReadError::TooLarge);
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        std::fs::File::open(path)?.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// An archive's own path.
    pub fn top(&self) -> Option<&Path> {
        if let Origin::Archive { top, .. } = &self.origin { Some(top) } else { None }
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.note(path);
        match &self.origin {
            Origin::Disk => path.is_file(),
            Origin::Archive { members, .. } => members.contains_key(path),
            Origin::Git(revision) => revision.is_file(path),
        }
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        match &self.origin {
            Origin::Disk => path.is_dir(),
            Origin::Archive { members, .. } => members_below(members, path).next().is_some(),
            Origin::Git(revision) => revision.may_be_folder(path),
        }
    }

    /// The files below a folder, sorted. `enter` says which subfolders to look in, by name.
    pub fn below(
        &self,
        folder: &Path,
        enter: impl Fn(&str) -> bool,
    ) -> Result<Vec<PathBuf>, Diagnostic> {
        self.note(folder);
        let wanted = |path: &&PathBuf| {
            let between = path.strip_prefix(folder).ok().and_then(Path::parent);
            between.is_some_and(|names| names.iter().all(|name| enter(&name.to_string_lossy())))
        };
        match &self.origin {
            Origin::Disk => walk(folder, &enter),
            Origin::Archive { members, .. } => {
                Ok(members_below(members, folder).filter(wanted).cloned().collect())
            }
            Origin::Git(revision) => revision.below(folder, &enter, git::Foreign::Refuse),
        }
    }

    /// The files below a folder in which projects are sought. A git revision holds no build
    /// output, so all its folders count, except those whose files another repository has.
    pub fn searched_below(&self, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        match &self.origin {
            Origin::Git(revision) => revision.below(folder, &|_| true, git::Foreign::Skip),
            Origin::Disk | Origin::Archive { .. } => self.below(folder, paths::is_searched),
        }
    }

    /// What the disk lacks of the files below a folder that git tracks and that are `wanted`.
    pub fn gaps_below(&self, folder: &Path, wanted: impl Fn(&Path) -> bool) -> Vec<Diagnostic> {
        match &self.origin {
            Origin::Disk => git::Gap::errors_below(folder, wanted),
            Origin::Archive { .. } | Origin::Git(_) => Vec::new(),
        }
    }

    /// All files of a git revision, by their real paths. Nothing for other origins.
    pub fn every_file(&self) -> Vec<PathBuf> {
        match &self.origin {
            Origin::Git(revision) => revision.every_file(),
            Origin::Disk | Origin::Archive { .. } => Vec::new(),
        }
    }

    /// How the disk differs from a git revision. Nothing for other origins.
    pub fn work_tree(&self) -> Result<Option<git::WorkTree>, Diagnostic> {
        match &self.origin {
            Origin::Git(revision) => revision.work_tree().map(Some),
            Origin::Disk | Origin::Archive { .. } => Ok(None),
        }
    }

    pub fn consulted(&self) -> BTreeSet<PathBuf> {
        let paths = self.consulted.iter();
        paths
            .flat_map(|paths| paths.lock().unwrap_or_else(PoisonError::into_inner).clone())
            .collect()
    }

    fn note(&self, path: &Path) {
        if let Some(paths) = &self.consulted {
            paths.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned());
        }
    }
}

/// Paths are ordered by their components, so those below a folder come right after it.
fn members_below<'m>(
    members: &'m BTreeMap<PathBuf, Vec<u8>>,
    folder: &Path,
) -> impl Iterator<Item = &'m PathBuf> {
    let later = members.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
    later.map(|(path, _)| path).take_while(move |path| path.starts_with(folder))
}

fn walk(folder: &Path, enter: &impl Fn(&str) -> bool) -> Result<Vec<PathBuf>, Diagnostic> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        entry.depth() == 0
            || !entry.file_type().is_dir()
            || enter(&entry.file_name().to_string_lossy())
    });
    let mut files = Vec::new();
    for entry in entries {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => files.push(entry.into_path()),
            // A link to an ancestor folder leads only to files that are listed anyway.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path() {
                // A broken link matters only to a caller who wants a file of that name.
                Some(path) if path.is_symlink() && !path.exists() => files.push(path.to_owned()),
                path => {
                    let path = path.unwrap_or(folder).to_owned();
                    return Err(
                        ReadError::from(io::Error::from(error)).about(Category::Load, &path)
                    );
                }
            },
        }
    }
    Ok(files)
}
