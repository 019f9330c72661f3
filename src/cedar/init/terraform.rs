//! Finds the Terraform configurations that deploy policies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use precedent_base::input::{Files, paths};
use precedent_cedar::load::hosts::terraform::{self, Sought};
use precedent_cedar::load::hosts::{HostFormat, Survey};
use rayon::prelude::*;

use super::content::{self, Content};
use super::notes::LeftOut;

/// The root modules that declare what is sought. A module that another one calls is read with that.
pub(super) fn roots<'l>(files: &Files, listed: &'l [PathBuf], sought: Sought) -> Vec<&'l Path> {
    let configurations =
        Vec::from_iter(listed.iter().filter(|path| paths::ends_with(path, &[".tf"])));
    if !configurations.par_iter().any(|path| terraform::mentions_cedar(files, path)) {
        return Vec::new();
    }
    let folders: BTreeSet<&Path> =
        configurations.into_iter().map(|path| paths::folder_of(path)).collect();
    let mut roots: Vec<&Path> =
        folders.into_par_iter().filter_map(|it| terraform::module_at(files, it, sought)).collect();
    let called: BTreeSet<PathBuf> =
        roots.iter().flat_map(|root| terraform::called_folders(files, root)).collect();
    roots.retain(|root| !called.contains(*root));
    roots
}

/// What the configurations hold, followed by the `others` that they do not read themselves.
pub(super) fn with_configurations(
    files: &Files,
    listed: &[PathBuf],
    mut others: Vec<Content>,
) -> Vec<Content> {
    let read = |root: &Path| match terraform::groups(files, root) {
        Ok(groups) => content::in_host(files, root, Survey { host: HostFormat::Terraform, groups }),
        Err(error) => {
            let mut file = LeftOut::unreadable(root, "policies", &error);
            (file.holds_policies, file.errors) = (true, vec![error]);
            vec![Content::Broken(file)]
        }
    };
    let mut contents: Vec<Content> =
        roots(files, listed, Sought::Policies).into_par_iter().flat_map_iter(read).collect();
    let mut used = BTreeSet::new();
    for content in &mut contents {
        match content {
            Content::Policies(file) => used.extend(file.policies.files.iter().cloned()),
            Content::Broken(file) if file.reason == content::NO_POLICY => {
                let reason = "its variables' defaults deploy no policy; name it in a fixture that sets `variables`";
                *file = LeftOut::policies(&file.path, reason);
            }
            _ => {}
        }
    }
    others.retain(|content| match content {
        Content::Policies(file) => !used.contains(file.path()),
        Content::Schema(file) => !used.contains(file.path()),
        Content::Broken(file) | Content::BrokenSchema(file) => !used.contains(&file.path),
        _ => true,
    });
    contents.extend(others);
    contents
}
