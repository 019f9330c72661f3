//! A temporary folder in which to run the binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value as Json;
use tempfile::TempDir;

pub const FIXTURE: &str = "authorization.tests.yaml";
pub const BINARY: &str = env!("CARGO_BIN_EXE_precedent");

/// When the tests are run by a git hook, these name the developer's own repository.
const GIT_HOOK_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// A path from the top of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[derive(Debug)]
pub struct Project {
    pub root: PathBuf,
    has_solver: bool,
    _folder: Option<TempDir>,
}

#[derive(Debug)]
pub struct Ran {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// Runs as if no solver were installed, so that results are the same on every machine.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("precedent-").tempdir().unwrap();
        Self {
            root: folder.path().canonicalize().unwrap(),
            has_solver: false,
            _folder: Some(folder),
        }
    }

    /// An empty folder that outlives the tests.
    pub fn in_target(name: &str) -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = fs::remove_dir_all(&root);
        fs::create_dir_all(&root).unwrap();
        Self { root: root.canonicalize().unwrap(), has_solver: false, _folder: None }
    }

    pub fn with_solver() -> Self {
        Self { has_solver: true, ..Self::new() }
    }

    /// A copy of one of the shared projects.
    pub fn of(name: &str) -> Self {
        let project = Self::new();
        project.copy(&repository("tests/cli/projects").join(name), ".");
        project
    }

    /// Replaces some text that the file must hold.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no `{old}`");
        self.write(name, text.replace(old, new))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        match fs::read_to_string(self.root.join(name)) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {name}: {error}"),
        }
    }

    /// Copies what a folder holds to a folder of the project.
    pub fn copy(&self, from: &Path, to: &str) -> &Self {
        for (name, bytes) in files_below(from) {
            self.write(&format!("{to}/{name}"), bytes);
        }
        self
    }

    pub fn commit(&self) {
        commit(&self.root);
    }

    /// `PRECEDENT_BINARY` names another build to run, such as an earlier release.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command =
            Command::new(std::env::var_os("PRECEDENT_BINARY").unwrap_or(BINARY.into()));
        command.args(shell_words::split(arguments).unwrap());
        command.current_dir(&self.root).stdin(Stdio::null());
        for variable in ["GITHUB_WORKSPACE", "NO_COLOR", "CLICOLOR_FORCE"] {
            command.env_remove(variable);
        }
        for variable in GIT_HOOK_VARIABLES {
            command.env_remove(variable);
        }
        if !self.has_solver {
            command.env("CVC5", "no-such-solver");
        }
        command
    }

    /// In the output, the project's folder reads `$DIR`.
    pub fn finish(&self, command: &mut Command) -> Ran {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            exit: output.status.code().expect("a signal ended it"),
            stdout: self.masked(&text(output.stdout)),
            stderr: self.masked(&text(output.stderr)),
        }
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.finish(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &str) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.exit, 0, "precedent {arguments}\n{}", ran.text());
        ran
    }

    /// Expects exit status 1, and these words in the output.
    #[track_caller]
    pub fn fail(&self, arguments: &str, words: &str) -> Ran {
        let ran = self.run(arguments);
        assert!(
            ran.exit == 1 && ran.text().contains(words),
            "precedent {arguments}: no `{words}` in {:.2000}",
            format!("{ran:?}")
        );
        ran
    }

    /// The document that a command prints, whatever its exit status.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Json {
        self.run(&format!("{arguments} --format json")).json()
    }

    pub fn masked(&self, text: &str) -> String {
        text.replace(self.root.to_str().unwrap(), "$DIR")
    }
}

impl Ran {
    pub fn text(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Commits all that is in a folder, which is made a repository first.
pub fn commit(folder: &Path) {
    git(folder, &["init", "-q", "-b", "main"]);
    git(folder, &["add", "-A"]);
    git(folder, &["commit", "-q", "--allow-empty", "-m", "state"]);
}

/// Commits get the same hash on every run and machine.
pub fn git(folder: &Path, arguments: &[&str]) {
    let mut git = Command::new("git");
    git.args(arguments).current_dir(folder);
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    for variable in GIT_HOOK_VARIABLES {
        git.env_remove(variable);
    }
    for role in ["AUTHOR", "COMMITTER"] {
        git.env(format!("GIT_{role}_NAME"), "test");
        git.env(format!("GIT_{role}_EMAIL"), "test@example.com");
        git.env(format!("GIT_{role}_DATE"), "2026-01-01T00:00:00Z");
    }
    let output = git.output().unwrap();
    assert!(output.status.success(), "git {arguments:?}: {output:?}");
}

/// Each file's path from the folder, and its bytes, sorted.
pub fn files_below(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file()).map(|entry| {
        let name = entry.path().strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
        (name, fs::read(entry.path()).unwrap())
    });
    files.collect()
}

#[track_caller]
pub fn items(list: &Json) -> &[Json] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}
