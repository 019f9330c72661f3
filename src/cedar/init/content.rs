//! Says what one file holds, whatever its name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{Category, Document, Files, Source, paths};
use precedent_cedar::load::file_kind::{FileKind, Guess, contains_any};
use precedent_cedar::load::hosts::{self, HostFormat};
use precedent_cedar::load::variables::placeholders;
use precedent_cedar::syntax::tokens::tokens;

use super::embedded::{Embedded, Grant};
use super::header::Entry;
use super::nearness::words;
use super::notes::{LeftOut, describe};
use super::project_file::{EntityFile, Fixture, Layout, PolicyFile, SchemaFile};
use super::request_file::{self, RequestFile, RequestForm, outcome_by_folder};

/// JSON or YAML that contains none of these is skipped without being parsed.
const MARKERS: [&str; 9] = [
    "\"uid\"",
    "\"identifier\"",
    "\"template_id\"",
    "\"action\"",
    "entityType",
    "principal",
    "resource",
    "VerifiedPermissions",
    "\"staticPolicies\"",
];

pub(super) const NO_POLICY: &str = "it holds no policy";

/// One thing that a file holds.
#[derive(Debug)]
pub(super) enum Content {
    Policies(PolicyFile),
    Schema(SchemaFile),
    /// It does not load alone, but may be one part of a schema in several files.
    BrokenSchema(LeftOut),
    Links(PathBuf),
    Grants(GrantFile),
    Entities(EntityFile),
    Requests(RequestFile),
    Fixture(Fixture),
    Broken(LeftOut),
}

/// Links in a layout that a fixture cannot name.
#[derive(Debug)]
pub(super) struct GrantFile {
    pub(super) path: PathBuf,
    pub(super) grants: Vec<Grant>,
}

/// Whether a file holds policies, links or a schema, even if they cannot be loaded.
pub(crate) fn holds_policies(files: &Files, path: &Path) -> bool {
    let looks_like_policies = || {
        files.read(path).is_ok_and(|source| {
            Guess::PolicyFile.fits(&source.text) || Guess::QuotedPolicy.fits(&source.text)
        })
    };
    if !files.is_file(path) {
        return false;
    }
    read(files, path).iter().any(|content| match content {
        Content::Policies(_) | Content::Links(_) | Content::Grants(_) => true,
        Content::Schema(_) | Content::BrokenSchema(_) => true,
        Content::Broken(file) => file.holds_policies || looks_like_policies(),
        _ => false,
    })
}

pub(super) fn read(files: &Files, path: &Path) -> Vec<Content> {
    if paths::is_fixture(path) {
        return Vec::from_iter(Fixture::load(files, path).map(Content::Fixture));
    }
    let start = files.start(path).unwrap_or_default();
    let first = tokens(&start, 0).next().map_or("", |(_, word)| word);
    let content = if Guess::PolicyText.fits(&start) {
        policy_file(files, path)
    } else if paths::is_json(path)
        || paths::is_yaml(path)
        || paths::ends_with(path, &[".template", ".jsonl", ".ndjson"])
        || matches!(first, "{" | "[")
    {
        return read_data(files, path);
    } else if paths::ends_with(path, &["cedarschema"]) {
        schema(files, Entry::whole(path))
    } else if matches!(first, "@" | "entity" | "action" | "type" | "namespace") {
        // Files in many other languages start with these words too.
        match schema(files, Entry::whole(path)) {
            Content::BrokenSchema(_) if !paths::ends_with(path, &[".cedar", ".schema"]) => {
                return Vec::new();
            }
            Content::BrokenSchema(_) if first == "@" => policy_file(files, path),
            content => content,
        }
    } else if paths::ends_with(path, &[".cedar"]) {
        policy_file(files, path)
    } else {
        return Vec::new();
    };
    vec![content]
}

fn left_out(path: &Path, reason: impl Into<String>) -> Content {
    Content::Broken(LeftOut::new(path, reason))
}

fn policy_file(files: &Files, path: &Path) -> Content {
    policies(files, vec![Entry::whole(path)], Layout::Cedar)
}

fn policies(files: &Files, entries: Vec<Entry>, layout: Layout) -> Content {
    let path = entries[0].path.clone();
    let errors = match PolicyFile::load(files, entries, layout) {
        Ok(file) if file.policies.statements.is_empty() => return left_out(&path, NO_POLICY),
        Ok(file) => return Content::Policies(file),
        Err(errors) => errors,
    };
    let text = files.read(&path).map(|source| source.text.clone()).unwrap_or_default();
    let line = errors.first().quote.as_deref().unwrap_or_default();
    if let Some((_, name)) = placeholders(line).first() {
        let reason = format!("`${{{name}}}` in it needs a value, which `variables` can give");
        return Content::Broken(LeftOut::policies(&path, reason));
    }
    let mut file = LeftOut::unreadable(&path, "policies", errors.first());
    // A Dockerfile may be named like this, and its errors would be noise.
    if text.contains("principal") || text.is_empty() {
        file.holds_policies = true;
        file.errors = errors.to_vec();
    }
    Content::Broken(file)
}

fn schema(files: &Files, entry: Entry) -> Content {
    let path = entry.path.clone();
    match SchemaFile::load(files, vec![entry]) {
        Ok(file) => Content::Schema(file),
        Err(errors) => {
            Content::BrokenSchema(LeftOut::unreadable(&path, "a schema", errors.first()))
        }
    }
}

fn read_data(files: &Files, path: &Path) -> Vec<Content> {
    let is_named_so = paths::is_json(path)
        && (outcome_by_folder(path).is_some()
            || words(path).iter().any(|word| word.starts_with("cedar") || word == "entities"));
    let unreadable = |why: &_| vec![Content::Broken(LeftOut::unreadable(path, "JSON", why))];
    let source = match files.read(path) {
        Ok(source) => source,
        Err(error) if is_named_so => return unreadable(&error.about(Category::Load, path)),
        Err(_) => return Vec::new(),
    };
    if !is_named_so && !contains_any(&source.text, &MARKERS) {
        return Vec::new();
    }
    if let Some(host) = hosts::survey(&source) {
        return in_host(files, path, host);
    }
    let is_json = paths::ends_with(path, &[".json", ".jsonl", ".ndjson"]);
    if !is_json && !source.text.trim_start().starts_with(['{', '[']) {
        return read_yaml(files, &source);
    }
    match Document::json(&source, Category::Load) {
        Ok(document) => match in_cedars_json(files, &document) {
            Some(content) => vec![content],
            None => in_other_json(files, document),
        },
        Err(error) => {
            let keys = ["\"parents\"", "\"entityTypes\"", "\"principal\"", "\"link_id\""];
            let is_ours = contains_any(&source.text, &keys);
            match request_file::log(&source) {
                Some(Ok(requests)) => vec![Content::Requests(requests)],
                Some(Err(file)) => vec![Content::Broken(file)],
                None if is_json
                    && (is_named_so || is_ours || Guess::QuotedPolicy.fits(&source.text)) =>
                {
                    unreadable(&error)
                }
                None => read_yaml(files, &source),
            }
        }
    }
}

fn read_yaml(files: &Files, source: &Arc<Source>) -> Vec<Content> {
    let (path, text) = (&source.path, &source.text);
    let is_ours =
        Guess::QuotedPolicy.fits(text) || text.contains("AWS::VerifiedPermissions::Policy");
    if !paths::is_yaml(path) || !is_ours && !text.contains("entityTypes") {
        return Vec::new();
    }
    match Document::yaml_stream(source) {
        Ok(documents) => embedded(files, path, &documents),
        Err(error) if is_ours => {
            let reason = format!("it is no YAML (line {}: {})", error.place.line, error.message);
            vec![Content::Broken(LeftOut::policies(path, reason))]
        }
        Err(_) => Vec::new(),
    }
}

pub(super) fn in_host(files: &Files, path: &Path, survey: hosts::Survey) -> Vec<Content> {
    let mut contents = Vec::new();
    for group in survey.groups {
        let entry = Entry { path: path.to_owned(), select: group.select };
        if group.has_schema {
            contents.push(match SchemaFile::load(files, vec![entry.clone()]) {
                Ok(file) => Content::Schema(SchemaFile { is_in_host: group.has_policies, ..file }),
                Err(errors) => {
                    let why = describe(errors.first(), path);
                    left_out(path, format!("a schema in it cannot be read ({why})"))
                }
            });
        }
        if group.has_policies {
            let layout = match survey.host {
                HostFormat::Kubernetes => Layout::Cedar,
                // An answer that names no store is often just a wrapper around a file of Cedar
                // text.
                HostFormat::VerifiedPermissions if group.name.is_empty() => Layout::GuessedText,
                HostFormat::VerifiedPermissions => Layout::PartOfStore(group.name),
                HostFormat::CloudFormation
                | HostFormat::Terraform
                | HostFormat::ToolHive
                | HostFormat::CedarAgent
                | HostFormat::AgentCore => Layout::Store(group.name),
            };
            contents.push(policies(files, vec![entry], layout));
        }
    }
    contents
}

/// Policies, a schema, links or entities, in a form that a fixture can name as it is.
fn in_cedars_json(files: &Files, document: &Document) -> Option<Content> {
    let path = &*document.source.path;
    match FileKind::of(document) {
        FileKind::Links => Some(Content::Links(path.to_owned())),
        FileKind::Policies => Some(policy_file(files, path)),
        FileKind::Schema => Some(schema(files, Entry::whole(path))),
        FileKind::Entities if RequestForm::of(document).is_none() => {
            Some(match EntityFile::read(document) {
                Ok(file) => Content::Entities(file),
                Err(errors) => {
                    Content::Broken(LeftOut::unreadable(path, "entities", errors.first()))
                }
            })
        }
        _ => None,
    }
}

fn in_other_json(files: &Files, document: Document) -> Vec<Content> {
    let path = Arc::clone(&document.source.path);
    if let Some(form) = RequestForm::of(&document) {
        return vec![match RequestFile::read(vec![document], form) {
            Ok(file) => Content::Requests(file),
            Err(file) => Content::Broken(file),
        }];
    }
    if outcome_by_folder(&path).is_some() {
        return vec![left_out(&path, "it is in a folder of requests, but is not a request")];
    }
    // A notebook is JSON too, and what it holds is a program.
    if !paths::is_json(&path) {
        return Vec::new();
    }
    let has_parents = document.source.text.contains("\"parents\"");
    let mut contents = embedded(files, &path, &[document]);
    if contents.is_empty() && has_parents && words(&path).contains("entities") {
        let reason = "its entities are in neither Cedar's form nor Verified Permissions'";
        contents.push(left_out(&path, reason));
    }
    contents
}

fn embedded(files: &Files, path: &Path, documents: &[Document]) -> Vec<Content> {
    let mut found = Embedded::default();
    for document in documents {
        found.visit(document.root(), "$");
    }
    let entry = |select: String| Entry { path: path.to_owned(), select: Some(select) };
    let mut contents = Vec::new();
    if !found.policies.is_empty() {
        let is_list = found.policies.len() > 1 || found.policies.iter().any(|it| it.contains('*'));
        let layout = if is_list { Layout::GuessedList } else { Layout::GuessedText };
        contents.push(policies(files, found.policies.into_iter().map(entry).collect(), layout));
    }
    for (name, selects) in found.stores {
        let entries = selects.into_iter().map(entry).collect();
        contents.push(policies(files, entries, Layout::Store(name)));
    }
    for select in found.schemas {
        contents.push(match schema(files, entry(select.clone())) {
            Content::BrokenSchema(_) if select == "$" => {
                left_out(path, "it is a schema in YAML, which Cedar cannot read")
            }
            Content::BrokenSchema(file) => Content::Broken(file),
            other => other,
        });
    }
    if !found.grants.is_empty() {
        contents.push(Content::Grants(GrantFile { path: path.to_owned(), grants: found.grants }));
    }
    contents
}
