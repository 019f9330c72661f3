//! Files of requests, in any form.

use std::path::Path;

use super::vocabulary::Vocabulary;
use crate::cedar::formats::{integration, run_tests};
use crate::cedar::load::requests::{self, Parts};
use crate::input::{Category, Document, ErrorList, Kind, Node, Problems, paths};
use crate::model::Outcome;

/// A file that holds one request or more.
#[derive(Debug)]
pub(super) struct RequestFile {
    pub(super) document: Document,
    pub(super) form: RequestForm,
    /// What its folder says of it.
    pub(super) outcome: Option<Outcome>,
    pub(super) vocabulary: Vocabulary,
}

/// How a file holds its requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RequestForm {
    /// One request, a list or a batch.
    Requests,
    /// A file for `cedar run-tests`.
    TestList,
    IntegrationTest,
}

impl RequestForm {
    pub(super) fn of(document: &Document) -> Option<Self> {
        let has_principal = |node: Node<'_>| {
            let inner = node.get("request").or(node.get("requestParameters")).unwrap_or(node);
            ["principal", "identityToken", "accessToken"]
                .iter()
                .any(|key| inner.written(key).is_some() || document.root().written(key).is_some())
        };
        let is_request = |node: Node<'_>| requests::is_request(node) && has_principal(node);
        let has_own_entities = document.root().items().any(|it| it.get("num_errors").is_some());
        if run_tests::is_test_list(document) && has_own_entities {
            Some(Self::TestList)
        } else if !items(document).into_iter().any(is_request) {
            None
        } else if integration::is_test(document) {
            Some(Self::IntegrationTest)
        } else {
            Some(Self::Requests)
        }
    }
}

impl RequestFile {
    /// Fails if none of its requests can be read.
    pub(super) fn read(document: Document, form: RequestForm) -> Result<Self, ErrorList> {
        let (mut uids, mut first_errors) = (Vec::new(), None);
        for parts in request_parts(&document) {
            match parts {
                Ok(parts) => uids.extend(parts.scope.map(|(_, uid)| uid)),
                Err(errors) => first_errors = first_errors.or(Some(errors)),
            }
        }
        if let (Some(errors), []) = (first_errors, &uids[..]) {
            return Err(errors);
        }
        let outcome = outcome_by_folder(&document.source.path);
        Ok(Self { document, form, outcome, vocabulary: Vocabulary::of_entities(&uids) })
    }
}

/// What may be requests: the items of a list, a batch or a CloudTrail file, or else the whole.
fn items(document: &Document) -> Vec<Node<'_>> {
    let root = document.root();
    if let Some(records) = root.get("Records") {
        return records.items().filter(|record| requests::is_request(*record)).collect();
    }
    let list = root.get("requests").or(root.get("results")).unwrap_or(root);
    if list.kind() == Kind::List { list.items().collect() } else { vec![root] }
}

/// The requests of a file. Those of a batch get its entities.
pub(super) fn request_parts(document: &Document) -> Vec<Result<Parts<'_>, ErrorList>> {
    let root = document.root();
    let has_token = ["identityToken", "accessToken"].iter().any(|key| root.get(key).is_some());
    let read = |node| {
        let mut problems = Problems::new(Category::Fixture);
        let parts = Parts::read(node, &mut problems);
        let mut parts = problems.finish(parts)?;
        parts.entities = parts.entities.or(root.get("entities"));
        Ok(parts)
    };
    if has_token { vec![read(root)] } else { items(document).into_iter().map(read).collect() }
}

/// The outcome that a JSON file's `ALLOW` or `DENY` folder stands for.
pub(super) fn outcome_by_folder(file: &Path) -> Option<Outcome> {
    if !paths::is_json(file) {
        return None;
    }
    let mut names = paths::folder_of(file).iter().rev().take(3);
    names.find_map(|name| requests::outcome(&name.to_string_lossy()))
}
