//! Which project, at which revision, a report describes.

use std::path::{Path, PathBuf};

use precedent_base::input::{Files, paths};
use precedent_base::model::FileInfo;
use precedent_cedar::engine::Project;

/// Enough of a commit's hash to find it in a large repository.
pub(crate) fn short_hash(commit: &str) -> String {
    commit.chars().take(12).collect()
}

/// A project, in words that still identify it on paper or on another machine.
#[derive(Debug)]
pub(crate) struct Provenance {
    /// The path of the fixture or the policies, from the name of their repository or folder on.
    pub(crate) project: String,
    /// `None` outside a git repository.
    pub(crate) commit: Option<String>,
    pub(crate) has_uncommitted_changes: bool,
}

impl Provenance {
    pub(crate) fn of(project: &Project, info: &FileInfo) -> Self {
        let is_fixture = info.path.is_file();
        let path =
            paths::real(info.policies.as_ref().filter(|_| !is_fixture).unwrap_or(&info.path));
        let policies = &project.policies;
        let mut inputs: Vec<&Path> = policies.files.iter().map(PathBuf::as_path).collect();
        inputs.extend(policies.links_file.as_deref());
        inputs.extend(project.schema.iter().flat_map(|it| &it.files).map(PathBuf::as_path));
        let folder = if path.is_dir() { &path } else { paths::folder_of(&path) };
        let checkout = Files::checkout(folder, &inputs);
        let top = checkout.as_ref().map_or(paths::folder_of(&path), |it| &it.top);
        Self {
            project: paths::relative(&path, top.parent().unwrap_or(top)),
            commit: checkout.as_ref().map(|it| short_hash(&it.commit)),
            has_uncommitted_changes: checkout.is_some_and(|it| it.is_modified),
        }
    }
}
