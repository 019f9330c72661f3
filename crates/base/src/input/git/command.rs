//! Runs `git`.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::input::{Category, Code, Diagnostic};

/// Git sets these for a hook. They would name the hook's repository, wherever the fixture is.
const HOOK_VARIABLES: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_NAMESPACE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];

pub(super) fn failed(message: String) -> Diagnostic {
    Diagnostic::new(Category::Load, Code::GitFailed, message)
}

pub(super) fn git(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).args(arguments);
    for variable in HOOK_VARIABLES {
        command.env_remove(variable);
    }
    command
}

/// What a git command prints, without the last line break.
pub(super) fn output(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned();
    match git(folder, arguments).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(text(&output.stdout)),
        Ok(output) => Err(text(&output.stderr)),
        Err(error) => Err(format!("cannot run `git`: {error}")),
    }
}
