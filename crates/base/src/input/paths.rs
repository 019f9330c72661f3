//! Paths in their absolute and relative forms, and what a file's name says about it.

use std::path::{Component, Path, PathBuf};

/// The absolute form of a path on disk, without `.` and `..`.
pub fn absolute(path: &Path) -> PathBuf {
    cleaned(path, |folder| if folder.is_symlink() { folder.canonicalize().ok() } else { None })
}

/// Removes `.` and `..`. Links are kept, except before `..`, where `target` resolves them.
pub(super) fn cleaned(path: &Path, target: impl Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => {
                clean = target(&clean).unwrap_or(clean);
                clean.pop();
            }
            other => clean.push(other),
        }
    }
    clean
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// The relative path from `folder` to `path`, both absolute, with `/` on every system.
pub fn relative(path: &Path, folder: &Path) -> String {
    let shared = path.iter().zip(folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".into());
    let down = path.iter().skip(shared).map(|part| part.to_string_lossy());
    let parts: Vec<_> = up.chain(down).collect();
    if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
}

/// A path for messages: relative to the working folder, if it is inside that.
pub fn short(path: &Path) -> String {
    match std::env::current_dir() {
        Ok(here) if path.starts_with(&here) => relative(path, &here),
        _ => path.display().to_string(),
    }
}

pub fn ends_with(path: &Path, endings: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    endings.iter().any(|ending| name.ends_with(ending))
}

pub fn is_json(path: &Path) -> bool {
    ends_with(path, &[".json"])
}

pub fn is_yaml(path: &Path) -> bool {
    ends_with(path, &[".yaml", ".yml"])
}

pub fn is_fixture(path: &Path) -> bool {
    ends_with(path, &[".tests.yaml", ".tests.yml"])
}

pub fn is_archive(path: &Path) -> bool {
    ends_with(path, &[".tar.gz", ".tgz"])
}

/// Whether a search looks into a folder of this name.
pub fn is_searched(name: &str) -> bool {
    !name.starts_with('.') && name != "node_modules" && name != "target"
}

/// Whether this is a metadata or lock file that macOS or an editor leaves beside a real one.
pub fn is_litter(file: &Path) -> bool {
    file.file_name().is_some_and(|name| {
        ["._", ".#"].iter().any(|start| name.to_string_lossy().starts_with(start))
    })
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'))
}

/// The top of the git work tree that a path lies in.
pub fn repository_top(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The path with every link followed, also if its last parts do not exist yet.
pub fn real(path: &Path) -> PathBuf {
    let path = absolute(path);
    for existing in path.ancestors() {
        if let (Ok(real), Ok(rest)) = (existing.canonicalize(), path.strip_prefix(existing)) {
            return real.components().chain(rest.components()).collect();
        }
    }
    path
}
