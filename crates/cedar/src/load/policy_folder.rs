//! Finds the policy files that a path stands for.

use std::path::{Path, PathBuf};

use precedent_base::input::{Category, Code, Diagnostic, Files, Problems, ReadError, paths};

use super::file_kind::Guess;

/// The file itself, or every `*.cedar` below a folder that is not hidden.
pub fn expand(files: &Files, path: &Path, problems: &mut Problems) -> Vec<PathBuf> {
    if !files.is_folder(path) {
        return vec![path.to_owned()];
    }
    let Some(below) = problems.keep(files.below(path, |name| !name.starts_with('.'))) else {
        return Vec::new();
    };
    problems.errors.extend(files.gaps_below(path, |file| paths::ends_with(file, &[".cedar"])));
    let mut found = Vec::new();
    for file in below.into_iter().filter(|file| !paths::is_hidden(file)) {
        if paths::ends_with(&file, &[".cedar"]) {
            found.push(file);
            continue;
        }
        match files.start(&file) {
            Ok(start) if Guess::PolicyFile.fits(&start) => {
                let message = format!(
                    "`{}` looks like policies, but only the `*.cedar` files of a folder are read",
                    paths::short(&file)
                );
                let warning =
                    Diagnostic::warning(Category::Policies, Code::PolicyPassedOver, message);
                problems
                    .warnings
                    .push(warning.help("to use it, name it under `policies`").in_file(&file));
            }
            // A broken link may point to a folder of policies, such as one in a submodule that is
            // not checked out.
            Err(ReadError::NotFound) if file.extension().is_none() => {
                let message = format!(
                    "`{}` is a broken symbolic link, so policies may be missing",
                    paths::short(&file)
                );
                problems.errors.push(
                    Diagnostic::new(Category::Policies, Code::FileNotFound, message).in_file(&file),
                );
            }
            Ok(_) | Err(_) => {}
        }
    }
    if found.is_empty() {
        let message = format!("the folder `{}` holds no `*.cedar` file", paths::short(path));
        problems
            .errors
            .push(Diagnostic::new(Category::Policies, Code::NoPolicies, message).in_file(path));
    }
    found
}
