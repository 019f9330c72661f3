//! Reads files from a git revision, leaving the work tree alone.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Category, Diagnostic, ReadError, paths};

pub(super) struct Revision {
    /// The work tree's top, spelt as the caller's paths are.
    top: PathBuf,
    tree: String,
}

impl Revision {
    pub(super) fn open(folder: &Path, revision: &str) -> Result<Self, Diagnostic> {
        let line = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim().to_owned();
        let up = git(folder, &["rev-parse", "--show-cdup"], "")
            .map_err(|why| failed(format!("`--base` needs a git repository: {why}")))?;
        let wanted = format!("{revision}^{{tree}}");
        let tree = git(folder, &["rev-parse", "--verify", "--end-of-options", &wanted], "")
            .map_err(|_| {
                failed(format!("git knows no revision `{revision}`"))
                    .help("in CI, fetch it first, and name it as in `origin/main`")
            })?;
        Ok(Self { top: paths::absolute(&folder.join(line(up))), tree: line(tree) })
    }

    pub(super) fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        if !path.starts_with(&self.top) {
            return Err(ReadError::Unreadable("it lies outside the git repository".into()));
        }
        match self.object(path) {
            Some((header, bytes)) if header.contains(" blob ") => Ok(bytes),
            _ => Err(ReadError::NotFound),
        }
    }

    /// Follows links to folders, as a search of the disk does. `outer` are the trees around this one.
    pub(super) fn below(&self, folder: &Path, outer: &[&str]) -> Result<Vec<PathBuf>, Diagnostic> {
        let found = self.object(folder).filter(|(header, _)| header.contains(" tree "));
        let tree = found.as_ref().and_then(|(header, _)| header.split(' ').next());
        let Some(tree) = tree.filter(|tree| !outer.contains(tree)) else { return Ok(Vec::new()) };
        let listing = git(&self.top, &["ls-tree", "-r", "-z", tree], "").map_err(failed)?;
        let mut files = Vec::new();
        for (entry, name) in
            String::from_utf8_lossy(&listing).split('\0').filter_map(|it| it.split_once('\t'))
        {
            let path = folder.join(name);
            let is_link = entry.starts_with("120000");
            let header = is_link.then(|| self.object(&path)).flatten().unwrap_or_default().0;
            // Passing over either would make its policies look new, and hide that one was removed.
            if entry.starts_with("160000") || header.starts_with("symlink") {
                let message = format!(
                    "`{}` is a submodule or a link out of the repository, so its old files are \
                     not known",
                    paths::short(&path)
                );
                return Err(failed(message)
                    .help("check the old version out, and name its fixture with `--old`"));
            }
            match header.contains(" tree ") {
                true => files.extend(self.below(&path, &[outer, &[tree]].concat())?),
                false => files.push(path),
            }
        }
        files.sort();
        Ok(files)
    }

    /// The header line and the content of what lies at `path`, following symbolic links.
    fn object(&self, path: &Path) -> Option<(String, Vec<u8>)> {
        let name = paths::relative(path, &self.top);
        let query = format!("{}:{}\n", self.tree, if name == "." { "" } else { &name });
        let reply = git(&self.top, &["cat-file", "--batch", "--follow-symlinks"], &query).ok()?;
        let end = reply.iter().position(|byte| *byte == b'\n')?;
        let content = reply.get(end + 1..reply.len() - 1)?;
        Some((String::from_utf8_lossy(&reply[..end]).into_owned(), content.to_vec()))
    }
}

fn failed(message: String) -> Diagnostic {
    Diagnostic::new(Category::Load, "GIT_FAILED", message)
}

fn git(folder: &Path, arguments: &[&str], input: &str) -> Result<Vec<u8>, String> {
    let run = || {
        let mut command = Command::new("git");
        command.current_dir(folder).args(arguments);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(input.as_bytes())?;
        }
        child.wait_with_output()
    };
    match run() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
        Err(error) => Err(format!("cannot run `git`: {error}")),
    }
}
