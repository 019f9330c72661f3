//! Sorts files by what they hold.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::header::Entry;
use super::nearness::words;
use super::notes::LeftOut;
use super::project_file::{EntityFile, PolicyFile, SchemaFile};
use super::request_file::{RequestFile, RequestForm, outcome_by_folder};
use crate::cedar::load::{entities, verified_permissions};
use crate::cedar::syntax::tokens::tokens;
use crate::input::{Category, Document, ErrorList, Files, Node, paths};

/// JSON that has none of these is nothing of Cedar's.
const JSON_MARKERS: [&str; 8] = [
    "\"uid\"",
    "\"identifier\"",
    "\"template_id\"",
    "\"action\"",
    "entityTypes",
    "\"staticPolicies\"",
    "permit",
    "forbid",
];

/// The files that the user named, in place of those that would be found.
#[derive(Debug, Default)]
pub(crate) struct Given {
    /// Files, and no folders.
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
    pub(super) entities: Vec<EntityFile>,
    pub(super) requests: Vec<Arc<RequestFile>>,
    pub(super) left_out: Vec<LeftOut>,
}

/// One thing that a file holds.
#[derive(Debug)]
enum Content {
    Policies(PolicyFile),
    Schema(SchemaFile),
    /// It may yet be a part of a schema.
    BrokenSchema(LeftOut),
    Links(PathBuf),
    Entities(EntityFile),
    Requests(RequestFile),
    Broken(LeftOut),
}

pub(super) fn survey(
    files: &Files,
    listed: &[PathBuf],
    given: &Given,
) -> Result<Survey, ErrorList> {
    let mut survey = Survey::default();
    let mut broken_schemas = Vec::new();
    for content in listed.par_iter().flat_map_iter(|path| read(files, path)).collect::<Vec<_>>() {
        match content {
            Content::Policies(file) => survey.policies.push(Arc::new(file)),
            Content::Schema(file) => survey.schemas.push(Arc::new(file)),
            Content::BrokenSchema(file) => broken_schemas.push(file),
            Content::Links(path) => survey.links.push(path),
            Content::Entities(file) => survey.entities.push(file),
            Content::Requests(file) => survey.requests.push(Arc::new(file)),
            Content::Broken(file) => survey.left_out.push(file),
        }
    }
    if given.schema.is_empty() {
        survey.join_schemas(files, broken_schemas);
    }
    survey.overrule(files, given)?;
    Ok(survey)
}

impl Survey {
    /// Tries the schema files of a folder together, where one of them is not whole.
    fn join_schemas(&mut self, files: &Files, mut broken: Vec<LeftOut>) {
        let mut folders: BTreeMap<(PathBuf, bool), Vec<(PathBuf, bool)>> = BTreeMap::new();
        let loaded = self.schemas.iter().filter(|file| !file.is_in_host && file.select.is_none());
        let loaded = loaded.map(|file| (file.path(), !file.schema.actions.is_empty()));
        for (path, is_whole) in loaded.chain(broken.iter().map(|file| (&*file.path, false))) {
            let key = (paths::folder_of(path).to_owned(), paths::is_json(path));
            folders.entry(key).or_default().push((path.to_owned(), is_whole));
        }
        for parts in folders.into_values() {
            if parts.len() < 2 || parts.iter().all(|(_, is_whole)| *is_whole) {
                continue;
            }
            let mut parts: Vec<PathBuf> = parts.into_iter().map(|(path, _)| path).collect();
            parts.sort();
            if let Ok(joined) = SchemaFile::load(files, parts, None) {
                broken.retain(|file| !joined.paths.contains(&file.path));
                self.schemas.retain(|file| !joined.paths.iter().any(|path| path == file.path()));
                self.schemas.push(Arc::new(joined));
            }
        }
        self.left_out.extend(broken);
    }

    fn overrule(&mut self, files: &Files, given: &Given) -> Result<(), ErrorList> {
        if !given.policies.is_empty() {
            self.policies.clear();
            self.left_out.retain(|file| file.errors.is_empty());
            for path in &given.policies {
                self.policies.push(Arc::new(PolicyFile::load(files, Entry::whole(path))?));
            }
        }
        if !given.schema.is_empty() {
            self.schemas = vec![Arc::new(SchemaFile::load(files, given.schema.clone(), None)?)];
        }
        if let Some(path) = &given.links {
            self.links = vec![path.clone()];
        }
        if let Some(path) = &given.entities {
            self.entities = vec![EntityFile::read(&entities::document(files, path)?)?];
        }
        Ok(())
    }
}

fn read(files: &Files, path: &Path) -> Vec<Content> {
    let start = files.start(path).unwrap_or_default();
    let words: Vec<&str> = tokens(&start, 0).map(|(_, word)| word).collect();
    let content = if paths::is_json(path) || matches!(words.first(), Some(&("{" | "["))) {
        read_json(files, path)
    } else if starts_like_policies(&words) {
        Some(policies(files, Entry::whole(path)))
    } else if paths::ends_with(path, &["cedarschema"]) {
        Some(schema(files, path))
    } else if matches!(words.first(), Some(&("@" | "entity" | "action" | "type" | "namespace"))) {
        // Many languages start so.
        match schema(files, path) {
            Content::BrokenSchema(_) if !paths::ends_with(path, &[".cedar", ".schema"]) => None,
            Content::BrokenSchema(_) if words[0] == "@" => {
                Some(policies(files, Entry::whole(path)))
            }
            content => Some(content),
        }
    } else if paths::ends_with(path, &[".cedar"]) {
        Some(policies(files, Entry::whole(path)))
    } else {
        None
    };
    content.into_iter().collect()
}

fn starts_like_policies(words: &[&str]) -> bool {
    matches!(words.first(), Some(&("@" | "permit" | "forbid")))
        && words.windows(3).any(|it| matches!(it, ["permit" | "forbid", "(", "principal"]))
}

fn policies(files: &Files, entry: Entry) -> Content {
    let path = entry.path.clone();
    match PolicyFile::load(files, entry) {
        Ok(file) => Content::Policies(file),
        Err(errors) => {
            let mut file = LeftOut::unreadable(&path, "policies", errors.first());
            // A Dockerfile may be named like this, and its errors would be noise.
            let start = files.start(&path).unwrap_or_default();
            if start.contains("principal") || start.is_empty() {
                file.errors = errors.to_vec();
            }
            Content::Broken(file)
        }
    }
}

fn schema(files: &Files, path: &Path) -> Content {
    match SchemaFile::load(files, vec![path.to_owned()], None) {
        Ok(file) => Content::Schema(file),
        Err(errors) => Content::BrokenSchema(LeftOut::unreadable(path, "a schema", errors.first())),
    }
}

fn read_json(files: &Files, path: &Path) -> Option<Content> {
    let is_named_so = outcome_by_folder(path).is_some()
        || words(path).iter().any(|word| word.starts_with("cedar") || word == "entities");
    let unreadable = |what, why: &_| Content::Broken(LeftOut::unreadable(path, what, why));
    let source = match files.look_into(path) {
        Ok(source) => source,
        Err(error) if is_named_so => {
            return Some(unreadable("JSON", &error.about(Category::Load, path)));
        }
        Err(_) => return None,
    };
    let has = |markers: &[&str]| markers.iter().any(|marker| source.text.contains(marker));
    if !is_named_so && !has(&JSON_MARKERS) {
        return None;
    }
    let document = match Document::json(&source, Category::Load) {
        Ok(document) => document,
        Err(error) => {
            let is_ours = has(&["\"parents\"", "\"entityTypes\"", "\"principal\"", "\"link_id\""]);
            let is_news = paths::is_json(path) && (is_named_so || is_ours);
            return if is_news { Some(unreadable("JSON", &error)) } else { None };
        }
    };
    let root = document.root();
    let holds = |node: Node<'_>, keys: &[&str]| keys.iter().all(|key| node.written(key).is_some());
    let lists = |keys: &[&str]| root.items().next().is_some_and(|first| holds(first, keys));
    let declares = |node: Node<'_>| holds(node, &["entityTypes", "actions"]);
    let is_uid = |key| root.items().next().and_then(|it| it.get(key)).is_some_and(is_record);
    if lists(&["template_id", "link_id"]) {
        Some(Content::Links(path.to_owned()))
    } else if holds(root, &["staticPolicies"]) || holds(root, &["effect", "conditions", "action"]) {
        Some(policies(files, Entry::whole(path)))
    } else if declares(root) || root.pairs().any(|(_, namespace)| declares(namespace)) {
        Some(schema(files, path))
    } else if let Some(form) = RequestForm::of(&document) {
        Some(match RequestFile::read(document, form) {
            Ok(file) => Content::Requests(file),
            Err(errors) => unreadable("requests", errors.first()),
        })
    } else if is_uid("uid")
        || lists(&["uid", "parents"])
        || is_uid("identifier")
        || has(&["\"entityList\""]) && verified_permissions::is_entities(root)
    {
        Some(match EntityFile::read(&document) {
            Ok(file) => Content::Entities(file),
            Err(errors) => unreadable("entities", errors.first()),
        })
    } else if outcome_by_folder(path).is_some() {
        Some(Content::Broken(LeftOut::new(path, "it is no request, though its folder says so")))
    } else if has(&["permit(", "permit (", "forbid(", "forbid ("]) && has(&["principal"]) {
        let reason = "it seems to hold policies in a layout of its own, which `select` can pick";
        Some(Content::Broken(LeftOut::new(path, reason)))
    } else {
        None
    }
}

fn is_record(node: Node<'_>) -> bool {
    node.pairs().next().is_some()
}
