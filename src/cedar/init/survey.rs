//! Sorts a folder's files by what they hold.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::cedar::engine::schema::Schema;
use crate::cedar::formats::run_tests;
use crate::cedar::load::policy_text;
use crate::cedar::syntax::notation::Notation;
use crate::cedar::syntax::tokens;
use crate::input::{Category, Document, Files, Node, Source, paths};
use crate::model::Outcome;

#[derive(Default)]
pub(super) struct Survey {
    pub(super) policies: Vec<PathBuf>,
    /// Those in Cedar's own syntax first.
    pub(super) schemas: Vec<PathBuf>,
    pub(super) links: Vec<PathBuf>,
    pub(super) entities: Vec<Document>,
    /// Requests from `ALLOW` and `DENY` folders.
    pub(super) requests: Vec<(Document, Outcome)>,
    /// Other JSON files in those folders.
    pub(super) unreadable_requests: Vec<PathBuf>,
    pub(super) test_lists: Vec<Document>,
}

pub(super) fn survey(files: &Files, listed: &[PathBuf]) -> Survey {
    let mut survey = Survey::default();
    let mut json_policies = Vec::new();
    for path in listed {
        let source = files.read(path).ok();
        // A file that is named as Cedar is kept even if it is broken, so that its errors are shown.
        let named = |ending| paths::ends_with(path, &[ending]);
        if let Some(document) =
            source.as_ref().and_then(|source| Document::json(source, Category::Load).ok())
        {
            survey.add_json(document, &mut json_policies);
        } else if source.as_ref().is_some_and(holds_policies) {
            survey.policies.push(path.clone());
        } else if named(".cedarschema")
            || source.is_some_and(|it| {
                starts_like_schema(&it) && Schema::load(files, path, Notation::Cedar).is_ok()
            })
        {
            survey.schemas.push(path.clone());
        } else if named(".cedar") {
            survey.policies.push(path.clone());
        } else if outcome_by_folder(path).is_some() {
            survey.unreadable_requests.push(path.clone());
        }
    }
    // A JSON policy set beside one of the same name in Cedar text is its translation.
    let stem = |path: &Path| path.with_extension("").with_extension("");
    json_policies
        .retain(|json: &PathBuf| survey.policies.iter().all(|text| stem(text) != stem(json)));
    survey.policies.extend(json_policies);
    survey.schemas.sort_by_key(|path| paths::is_json(path));
    survey
}

fn outcome_by_folder(file: &Path) -> Option<Outcome> {
    let says = |name: &std::ffi::OsStr| {
        Outcome::among(&[Outcome::Allow, Outcome::Deny], &name.to_string_lossy().to_lowercase())
    };
    paths::folder_of(file).iter().rev().take(3).find_map(says).filter(|_| paths::is_json(file))
}

fn first_token(source: &Source) -> &str {
    tokens::tokens(&source.text, 0).next().map_or("", |(_, token)| token)
}

fn holds_policies(source: &Arc<Source>) -> bool {
    matches!(first_token(source), "@" | "permit" | "forbid")
        && policy_text::parse(source, Notation::Cedar).is_ok()
}

fn starts_like_schema(source: &Source) -> bool {
    matches!(first_token(source), "@" | "entity" | "action" | "type" | "namespace")
}

impl Survey {
    fn add_json(&mut self, document: Document, policies: &mut Vec<PathBuf>) {
        let (root, path) = (document.root(), document.source.path.to_path_buf());
        let has =
            |node: Node<'_>, keys: &[&str]| keys.iter().all(|key| node.written(key).is_some());
        let lists = |keys: &[&str]| root.items().next().is_some_and(|first| has(first, keys));
        let outcome = outcome_by_folder(&path);
        if lists(&["uid"]) {
            self.entities.push(document);
        } else if lists(&["template_id", "link_id"]) {
            self.links.push(path);
        } else if run_tests::is_test_list(&document) {
            self.test_lists.push(document);
        } else if let Some(outcome) = outcome.filter(|_| has(root, &["principal", "action"])) {
            self.requests.push((document, outcome));
        } else if paths::is_json(&path)
            && (has(root, &["staticPolicies"]) || has(root, &["effect", "conditions"]))
        {
            policies.push(path);
        } else if paths::is_json(&path)
            && root.pairs().any(|(_, namespace)| has(namespace, &["entityTypes", "actions"]))
        {
            self.schemas.push(path);
        } else if outcome.is_some() {
            self.unreadable_requests.push(path);
        }
    }
}
