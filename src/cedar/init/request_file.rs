//! Files of requests, in any form.

use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{
    Category, Document, ErrorList, Kind, Node, Problems, Source, Span, paths,
};
use precedent_base::model::Outcome;
use precedent_cedar::load::file_kind::FileKind;
use precedent_cedar::load::requests::{self, Parts};
use serde::de::IgnoredAny;

use super::notes::LeftOut;
use super::vocabulary::Vocabulary;

/// A file with more requests than this is treated as a log, unless it marks them as tests.
const MOST_CARRIED: usize = 500;

/// A file that holds one request or more.
#[derive(Debug)]
pub(super) struct RequestFile {
    /// One, or one for each line of a log.
    pub(super) documents: Vec<Document>,
    pub(super) form: RequestForm,
    /// The outcome that its `ALLOW` or `DENY` folder implies.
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
        let kind = FileKind::of(document);
        let has_own_entities = document.root().items().any(|it| it.get("num_errors").is_some());
        if kind == FileKind::RunTests && has_own_entities {
            Some(Self::TestList)
        } else if !items(document).into_iter().any(is_request) {
            None
        } else if kind.is_corpus_test() {
            Some(Self::IntegrationTest)
        } else {
            Some(Self::Requests)
        }
    }
}

impl RequestFile {
    /// Fails if none of its requests can be read.
    pub(super) fn read(documents: Vec<Document>, form: RequestForm) -> Result<Self, LeftOut> {
        let path = &documents[0].source.path;
        let all: Vec<_> = documents.iter().flat_map(request_parts).collect();
        if form == RequestForm::Requests && all.len() > MOST_CARRIED {
            let reason = format!(
                "it is a log of over {MOST_CARRIED} requests, which `precedent replay --log` reads"
            );
            return Err(LeftOut::new(path, reason));
        }
        let (mut uids, mut first_errors) = (Vec::new(), None);
        for parts in all {
            match parts {
                Ok(parts) => uids.extend(parts.scope.into_iter().flatten().map(|(_, uid)| uid)),
                Err(errors) => first_errors = first_errors.or(Some(errors)),
            }
        }
        if let (Some(errors), []) = (first_errors, &uids[..]) {
            return Err(LeftOut::unreadable(path, "requests", errors.first()));
        }
        let outcome = outcome_by_folder(path);
        Ok(Self { documents, form, outcome, vocabulary: Vocabulary::of_entities(&uids) })
    }

    pub(super) fn path(&self) -> &Path {
        &self.documents[0].source.path
    }
}

/// Reads JSON lines, unless they are something else than requests.
pub(super) fn log(source: &Arc<Source>) -> Option<Result<RequestFile, LeftOut>> {
    let mut values = serde_json::Deserializer::from_str(&source.text).into_iter::<IgnoredAny>();
    let (mut documents, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        value.ok()?;
        let span = Span::new(start, values.byte_offset());
        start = span.end;
        let document = Document::json_item(source, span, Category::Load).ok()?;
        if RequestForm::of(&document) != Some(RequestForm::Requests) {
            return None;
        }
        documents.push(document);
        if documents.len() > MOST_CARRIED {
            break;
        }
    }
    if documents.is_empty() {
        None
    } else {
        Some(RequestFile::read(documents, RequestForm::Requests))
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
