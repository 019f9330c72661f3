//! Writes that happen whole or not at all: a draft beside the target, then a rename.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{Builder, NamedTempFile};

const DRAFT_PREFIX: &str = ".precedent-draft-";

static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Creates or replaces a file. A link is written through, and permissions are kept.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|found| !found.is_file()) {
        // A rename would take the place of a device or a pipe.
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let draft = draft(&path, bytes)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.persist(&path)?;
    Ok(())
}

/// Creates a file, and fails if one is there.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    draft(path, bytes)?.persist_noclobber(path)?;
    Ok(())
}

/// Creates or replaces a folder with the given files, whose paths are relative to it.
pub fn replace_folder(path: &Path, files: &[(String, Vec<u8>)]) -> io::Result<()> {
    let parent = parent(path)?;
    let staging = register(|| Builder::new().prefix(DRAFT_PREFIX).tempdir_in(parent))?;
    let (new, old) = (staging.path().join("new"), staging.path().join("old"));
    for (name, bytes) in files {
        let _uninterrupted = drafts();
        let file = new.join(name);
        fs::create_dir_all(file.parent().unwrap_or(&new))?;
        fs::write(file, bytes)?;
    }
    let _uninterrupted = drafts();
    let replacing = path.exists();
    if replacing {
        fs::rename(path, &old)?;
    }
    fs::rename(&new, path).inspect_err(|_| {
        if replacing && fs::rename(&old, path).is_err() {
            // The only copy of the old folder is in there.
            let _ = staging.keep();
        }
    })
}

/// No new draft is started while the result is held.
pub(super) fn discard_drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    let drafts = drafts();
    for draft in drafts.iter() {
        // Most have been renamed by now.
        let _ = fs::remove_file(draft).or_else(|_| fs::remove_dir_all(draft));
    }
    drafts
}

fn draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let parent = parent(path)?;
    // Opened like any other file, so that the umask decides who may read it.
    let open = |draft: &Path| fs::File::create_new(draft);
    let mut draft = register(|| Builder::new().prefix(DRAFT_PREFIX).make_in(parent, open))?;
    draft.as_file_mut().write_all(bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

fn register<T: AsRef<Path>>(make: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let mut drafts = drafts();
    let draft = make()?;
    drafts.push(draft.as_ref().to_owned());
    Ok(draft)
}

fn parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let parent = parent.unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    Ok(parent)
}

fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}
