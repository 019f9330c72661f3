//! Lists the files that `init` looks at.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use precedent_base::input::{Category, Code, Diagnostic, Files, paths};

/// Files larger than this are taken for something else.
const LARGEST_SURVEYED: u64 = 64 << 20;

/// The files below a folder, and the rest of the repository around it.
pub(in crate::workspace) fn list(files: &Files, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut listed = files.below(folder, is_searched)?;
    if let Some(top) = paths::repository_top(folder).filter(|top| *top != folder) {
        // What cannot be listed elsewhere is no reason to stop here.
        let around = files.below(top, is_searched).unwrap_or_default();
        listed.extend(around.into_iter().filter(|path| !path.starts_with(folder)));
    }
    let is_too_large = |path: &Path| path.metadata().is_ok_and(|it| it.len() > LARGEST_SURVEYED);
    listed.retain(|path| !paths::is_hidden(path) && !is_too_large(path));
    Ok(listed)
}

/// Policies are often kept in `.cedar`, although it is hidden.
fn is_searched(name: &str) -> bool {
    paths::is_searched(name) || name == ".cedar"
}

/// The policy files that some files and folders stand for.
pub(super) fn policy_files(files: &Files, named: &[PathBuf]) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut all = Vec::new();
    for path in named {
        let mut found = vec![path.clone()];
        if files.is_folder(path) {
            found = files.below(path, |name| !name.starts_with('.'))?;
            found.retain(|file| paths::ends_with(file, &[".cedar"]) && !paths::is_hidden(file));
        }
        if found.is_empty() {
            let message = format!("the folder `{}` holds no `*.cedar` file", paths::short(path));
            return Err(Diagnostic::new(Category::Policies, Code::NoPolicies, message));
        }
        found.retain(|file| !all.contains(file));
        all.extend(found);
    }
    Ok(all)
}

/// Takes out of the lists what the globs match, from `folder`. Each must match something.
pub(super) fn exclude(
    patterns: &[String],
    folder: &Path,
    lists: [&mut Vec<PathBuf>; 2],
) -> Result<(), Diagnostic> {
    // A folder stands for all that is below it.
    let matches = |glob: &GlobMatcher, file: &Path| {
        let mut around = file.ancestors().take_while(|path| !folder.starts_with(path));
        around.any(|path| glob.is_match(paths::relative(path, folder)))
    };
    let mut globs = Vec::new();
    for pattern in patterns {
        let refuse = |code, why: &str| {
            Diagnostic::new(Category::Load, code, format!("`--exclude {pattern}` {why}"))
        };
        let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_end_matches('/'))
            .literal_separator(true)
            .build()
            .map_err(|error| refuse(Code::ValueInvalid, &format!("is no glob: {}", error.kind())))?
            .compile_matcher();
        if !lists.iter().any(|list| list.iter().any(|file| matches(&glob, file))) {
            let help =
                "a glob starts at the folder that `init` works in; `**/` stands for any folders";
            return Err(refuse(Code::NothingFound, "matches no file").help(help));
        }
        globs.push(glob);
    }
    for list in lists {
        list.retain(|file| !globs.iter().any(|glob| matches(glob, file)));
    }
    Ok(())
}
