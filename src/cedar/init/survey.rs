//! Sorts files by what they hold.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{Category, ErrorList, Files, Problems, paths};
use precedent_cedar::load::{entities, schema};
use rayon::prelude::*;

use super::content::{self, Content, GrantFile};
use super::header::Entry;
use super::nearness::nearness;
use super::notes::LeftOut;
use super::project_file::{EntityFile, Fixture, Layout, PolicyFile, SchemaFile};
use super::request_file::RequestFile;
use super::{placeholders, terraform};

/// The files that the user named, in place of those that would be found.
#[derive(Debug, Default)]
pub(crate) struct Given {
    /// Folders have to be expanded to their files before [`super::find`] is called.
    pub(crate) policies: Vec<PathBuf>,
    pub(crate) schema: Vec<PathBuf>,
    pub(crate) links: Option<PathBuf>,
    pub(crate) entities: Option<PathBuf>,
}

/// All that is Cedar's among some files.
#[derive(Debug, Default)]
pub(super) struct Survey {
    pub(super) policies: Vec<Arc<PolicyFile>>,
    pub(super) schemas: Vec<Arc<SchemaFile>>,
    pub(super) links: Vec<PathBuf>,
    pub(super) grants: Vec<Arc<GrantFile>>,
    pub(super) entities: Vec<EntityFile>,
    pub(super) requests: Vec<Arc<RequestFile>>,
    pub(super) fixtures: Vec<Fixture>,
    pub(super) left_out: Vec<LeftOut>,
}

pub(super) fn survey(
    files: &Files,
    listed: &[PathBuf],
    given: &Given,
) -> Result<Survey, ErrorList> {
    let mut survey = Survey::default();
    let mut broken_schemas = Vec::new();
    let contents = listed.par_iter().flat_map_iter(|path| content::read(files, path));
    for content in terraform::with_configurations(files, listed, contents.collect()) {
        match content {
            Content::Policies(file) => survey.policies.push(Arc::new(file)),
            Content::Schema(file) => survey.schemas.push(Arc::new(file)),
            Content::BrokenSchema(file) => broken_schemas.push(file),
            Content::Links(path) => survey.links.push(path),
            Content::Grants(file) => survey.grants.push(Arc::new(file)),
            Content::Entities(file) => survey.entities.push(file),
            Content::Requests(file) => survey.requests.push(Arc::new(file)),
            Content::Fixture(file) => survey.fixtures.push(file),
            Content::Broken(file) => survey.left_out.push(file),
        }
    }
    if given.schema.is_empty() {
        survey.join_schemas(files, broken_schemas);
    }
    survey.use_given(files, given)?;
    survey.name_namespaces(files);
    Ok(survey)
}

impl Survey {
    /// If a schema file does not load alone, tries it together with the others in its folder.
    fn join_schemas(&mut self, files: &Files, mut broken: Vec<LeftOut>) {
        let mut folders: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        let mut whole = Vec::new();
        let mut add = |path: &Path| {
            folders.entry(paths::folder_of(path).to_owned()).or_default().push(path.to_owned());
        };
        for file in
            self.schemas.iter().filter(|it| !it.is_in_host && it.entries[0].select.is_none())
        {
            add(file.path());
            if !file.schema.actions.is_empty() {
                whole.push(file.path().to_owned());
            }
        }
        for file in &broken {
            add(&file.path);
        }
        for mut all in folders.into_values() {
            all.sort();
            // The JSON files may be translations of the others.
            let (json, text) = all.iter().cloned().partition(|path| paths::is_json(path));
            for parts in [all, text, json] {
                if parts.len() < 2 || parts.iter().all(|path| whole.contains(path)) {
                    continue;
                }
                let entries = parts.iter().map(|path| Entry::whole(path)).collect();
                if let Ok(joined) = SchemaFile::load(files, entries) {
                    broken.retain(|file| !parts.contains(&file.path));
                    self.schemas.retain(|file| !parts.iter().any(|path| path == file.path()));
                    self.schemas.push(Arc::new(joined));
                    break;
                }
            }
        }
        self.left_out.extend(broken);
    }

    /// Replaces what was found with what the user named.
    fn use_given(&mut self, files: &Files, given: &Given) -> Result<(), ErrorList> {
        if !given.policies.is_empty() {
            let found = std::mem::take(&mut self.policies);
            self.left_out.retain(|file| file.errors.is_empty());
            for path in &given.policies {
                let own: Vec<_> = found.iter().filter(|file| file.path() == path).collect();
                // A file with several stores must fail, so that the loader's error is reported.
                self.policies.push(match own[..] {
                    [only] => Arc::clone(only),
                    _ => {
                        Arc::new(PolicyFile::load(files, vec![Entry::whole(path)], Layout::Cedar)?)
                    }
                });
            }
        }
        if !given.schema.is_empty() {
            let (mut entries, mut problems) = (Vec::new(), Problems::new(Category::Schema));
            for path in &given.schema {
                let mut found = self.schemas.iter().filter(|file| file.path() == path);
                if let (Some(only), None) = (found.next(), found.next()) {
                    entries.extend(only.entries.iter().cloned());
                } else {
                    let below = schema::expand(files, path, &mut problems);
                    entries.extend(below.iter().map(|file| Entry::whole(file)));
                }
            }
            let entries = problems.finish(Some(entries))?;
            self.schemas = vec![Arc::new(SchemaFile::load(files, entries)?)];
        }
        if let Some(path) = &given.links {
            self.links = vec![path.clone()];
        }
        if let Some(path) = &given.entities {
            self.entities = vec![EntityFile::read(&entities::document(files, path)?)?];
        }
        Ok(())
    }

    /// If a variable is used as the namespace in policies, sets it to that of the nearest schema.
    fn name_namespaces(&mut self, files: &Files) {
        for file in self.policies.iter_mut().filter(|file| !file.variables.is_empty()) {
            let nearest = self.schemas.iter().max_by_key(|schema| {
                (schema.path() == file.path(), nearness(schema.path(), file.path()))
            });
            let Some(namespace) = nearest.and_then(|it| it.vocabulary.only_namespace()) else {
                continue;
            };
            let variables = placeholders::with_namespace(&file.variables, namespace);
            let (entries, layout) = (file.entries.clone(), file.layout.clone());
            if let Ok(renamed) = PolicyFile::load_with(files, entries, layout, variables) {
                *file = Arc::new(renamed);
            }
        }
    }
}
