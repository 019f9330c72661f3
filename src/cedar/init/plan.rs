//! The files that were found to make up one project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_cedar::engine::{Host, Schema};
use precedent_cedar::load::tools::definitions::Target;

use super::content::GrantFile;
use super::header::Header;
use super::nearness::{common_folder, nearness};
use super::project_file::{Layout, PolicyFile, SchemaFile};
use super::request_file::RequestFile;
use super::vocabulary::Vocabulary;

/// The files that one fixture is to be made from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    pub(super) policies: Vec<Arc<PolicyFile>>,
    pub(super) schema: Option<Arc<SchemaFile>>,
    pub(super) tools: Vec<(PathBuf, Target)>,
    /// The host that the policies are for, where their files do not imply it.
    pub(super) host: Option<Host>,
    pub(crate) links: Option<PathBuf>,
    /// Links in other layouts, for a project that has no file of links.
    pub(super) grants: Vec<Arc<GrantFile>>,
    /// The largest first.
    pub(super) entities: Vec<PathBuf>,
    /// Whether the user named the entities, so that they may not be left out.
    pub(super) needs_entities: bool,
    pub(super) requests: Vec<Arc<RequestFile>>,
    /// A fixture that it has already.
    pub(crate) fixture: Option<PathBuf>,
    /// The file that sets this project apart from another one that is nearly the same.
    pub(super) variant: Option<PathBuf>,
}

impl Plan {
    /// The folder that holds all its policies.
    pub(crate) fn policy_folder(&self) -> PathBuf {
        // A Terraform configuration is a folder itself.
        let files = Vec::from_iter(
            self.policy_paths().map(|it| if it.is_dir() { it.join("*") } else { it.to_owned() }),
        );
        common_folder(files.iter().map(PathBuf::as_path))
    }

    /// The folders that hold its policies together with each of its other files.
    pub(crate) fn folders(&self) -> Vec<PathBuf> {
        let schema = self.schema.iter().flat_map(|schema| schema.paths());
        let requests = self.requests.iter().map(|file| file.path());
        let others = schema.chain(self.entities.iter().map(PathBuf::as_path)).chain(requests);
        let policies = self.policy_folder().join("policies");
        others.map(|file| common_folder([&*policies, file])).collect()
    }

    /// Its only policy file, or the folder of them all.
    pub(crate) fn policy_root(&self) -> PathBuf {
        match &self.policies[..] {
            [only] => only.path().to_owned(),
            _ => self.policy_folder(),
        }
    }

    /// The schema that was found, even if the policies do not validate under it.
    pub(crate) fn found_schema(&self) -> Option<Arc<Schema>> {
        self.schema.as_ref().map(|file| Arc::clone(&file.schema))
    }

    pub(crate) fn has_schema_of(&self, other: &Self) -> bool {
        self.schema.as_ref().zip(other.schema.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(a, b))
    }

    pub(crate) fn is_variant(&self) -> bool {
        self.variant.is_some()
    }

    /// The policy file to name the project after.
    pub(crate) fn main_file(&self) -> &Path {
        self.variant.as_deref().or(self.policy_paths().next()).unwrap_or(Path::new(""))
    }

    /// The name of its policy store, if its file has several.
    pub(crate) fn store_name(&self) -> Option<&str> {
        let file = self.policies.first().filter(|file| file.entries[0].select.is_some())?;
        match &file.layout {
            Layout::Store(name) | Layout::PartOfStore(name) => Some(name),
            Layout::Cedar | Layout::GuessedList | Layout::GuessedText => None,
        }
    }

    pub(super) fn has_templates(&self) -> bool {
        self.policies.iter().any(|file| file.has_templates())
    }

    pub(super) fn policy_paths(&self) -> impl Iterator<Item = &Path> {
        self.policies.iter().map(|file| file.path())
    }

    pub(super) fn nearness(&self, file: &Path) -> usize {
        self.policy_paths().map(|path| nearness(path, file)).max().unwrap_or_default()
    }

    pub(super) fn policy_vocabulary(&self) -> Vocabulary {
        let mut all = Vocabulary::default();
        for file in &self.policies {
            all.extend(&file.vocabulary);
        }
        all
    }

    /// The policies and their links.
    pub(super) fn header(&self, target: &Path) -> Header {
        let (target, links) = (target.to_owned(), self.links.clone());
        let mut header = Header { target, links, host: self.host, ..Header::default() };
        for file in &self.policies {
            header.policies.extend(file.entries.iter().cloned());
            header.variables.extend(file.variables.clone());
        }
        header
    }
}
