//! Finds the requests in one JSON object of a log.

use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Diagnostic, Document, ErrorList, Kind, Node, Problems, Source, limits,
};

use super::split::Chunk;
use crate::load::requests::{self, Parts};

const EVENT_SOURCE: &str = "verifiedpermissions.amazonaws.com";

/// One thing that a log holds.
pub enum Entry<'d> {
    Request(Box<Parts<'d>>),
    Unreadable(ErrorList),
    /// A CloudTrail event that is no decision.
    OtherEvent,
}

/// Positions are relative to the start of the record. An error is only a message, without a
/// position.
pub fn parse(chunk: Chunk) -> Result<Document, String> {
    if chunk.is_too_long {
        let limit = limits::RECORD_BYTES >> 20;
        return Err(format!("the record is longer than the limit of {limit} MiB"));
    }
    if !chunk.bytes.starts_with(b"{") {
        return Err("this is not a JSON object".into());
    }
    let text = String::from_utf8(chunk.bytes).map_err(|_| "the record is not UTF-8")?;
    let source = Arc::new(Source::new("", text));
    Document::json(&source, Category::Fixture)
        .map_err(|error| error.message.replace("the file", "the record"))
}

/// Calls `visit` for a request, for each of a batch, and for each of CloudTrail's `Records`.
pub fn each_entry<'d>(node: Node<'d>, visit: &mut impl FnMut(Entry<'d>)) {
    if let Some(records) = node.get("Records")
        && records.kind() == Kind::List
        && !requests::is_request(node)
    {
        for record in records.items() {
            each_entry(record, visit);
        }
        return;
    }
    if is_other_event(node) {
        return visit(Entry::OtherEvent);
    }
    let call = requests::unwrapped(node);
    let response = node.get("additionalEventData").or(node.get("result")).unwrap_or(node);
    let results = response.get("results");
    let batch = call.get("requests").or(results);
    let Some(batch) = batch.filter(|it| it.kind() == Kind::List && call.get("action").is_none())
    else {
        if node.get("eventName").is_some_and(|name| name.raw_text().ends_with("WithToken")) {
            return visit(with_token(node));
        }
        return visit(read(|problems| Parts::read(node, problems)));
    };
    let count = batch.items().count();
    if !(1..=limits::BATCH_REQUESTS).contains(&count) {
        let message = format!("a batch must hold from 1 to {} requests", limits::BATCH_REQUESTS);
        return visit(unreadable(batch, message));
    }
    let mut results = results.into_iter().flat_map(Node::items);
    for item in batch.items() {
        let result = results.next();
        if requests::has_token(call) {
            visit(with_token(item));
        } else {
            visit(read(|problems| Parts::read_in_batch(item, node, result, problems)));
        }
    }
}

/// Events of other services and other calls, calls that failed, Insights events and digest files.
fn is_other_event(node: Node<'_>) -> bool {
    if node.get("insightDetails").is_some() {
        return true;
    }
    let (Some(source), Some(name)) = (node.get("eventSource"), node.get("eventName")) else {
        return node.get("digestStartTime").is_some();
    };
    // An application's own log may have these keys too.
    if !source.raw_text().contains(".amazonaws.") {
        return false;
    }
    let has_decision =
        node.get("additionalEventData").is_some_and(|it| it.get("decision").is_some());
    let is_decision = has_decision || name.raw_text().contains("IsAuthorized");
    source.raw_text() != EVENT_SOURCE || !is_decision || node.get("errorCode").is_some()
}

fn read<'d>(parts: impl FnOnce(&mut Problems) -> Option<Parts<'d>>) -> Entry<'d> {
    let mut problems = Problems::new(Category::Fixture);
    match parts(&mut problems) {
        Some(parts) if problems.errors.is_empty() => Entry::Request(Box::new(parts)),
        _ => Entry::Unreadable(problems.into_errors()),
    }
}

fn with_token(node: Node<'_>) -> Entry<'_> {
    unreadable(node, "this request has a token in place of its principal".into())
}

fn unreadable(node: Node<'_>, message: String) -> Entry<'_> {
    let error = Diagnostic::new(Category::Fixture, Code::RecordUnreadable, message);
    Entry::Unreadable(error.at(node.place()).into())
}
