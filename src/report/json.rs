//! The parts that JSON documents share, and how one is written out.

use std::fmt::Write;
use std::path::Path;

use serde_json::{Value as Json, json};

use crate::input::Diagnostic;

/// As RuleGate writes JSON: plain ASCII, and safe to put inside HTML.
pub(crate) fn to_text(document: &Json) -> String {
    let pretty = format!("{document:#}\n");
    let mut text = String::with_capacity(pretty.len());
    // Outside strings, JSON has none of these characters.
    let is_special =
        |letter: char| letter >= '\x7f' || matches!(letter, '<' | '>' | '&' | '\'' | '`');
    for piece in pretty.split_inclusive(is_special) {
        let kept = piece.strip_suffix(is_special).unwrap_or(piece).len();
        text += &piece[..kept];
        for unit in piece[kept..].encode_utf16() {
            let _ = write!(text, "\\u{unit:04X}");
        }
    }
    text
}

pub(super) fn path(path: &Path) -> Json {
    path.to_string_lossy().into()
}

pub(super) fn diagnostics<'d>(all: impl IntoIterator<Item = &'d Diagnostic>) -> Json {
    all.into_iter().map(diagnostic).collect()
}

pub(super) fn diagnostic(diagnostic: &Diagnostic) -> Json {
    let place = diagnostic.place.as_ref();
    // RuleGate leaves `line` and `column` null where it gives a path.
    let is_by_path = diagnostic.path.is_some()
        && ["MANIFEST_", "RGTEST_"].iter().any(|start| diagnostic.code.starts_with(start));
    json!({
        "category": diagnostic.category.name(),
        "code": diagnostic.code,
        "message": diagnostic.summary(),
        "path": diagnostic.path,
        "line": place.filter(|_| !is_by_path).map(|place| place.line),
        "column": place.filter(|_| !is_by_path).map(|place| place.column),
        "file": diagnostic.file.as_deref().map(path),
        "sourceLine": place.map(|place| place.line),
        "sourceColumn": place.map(|place| place.column),
    })
}

/// A command's document, failed by errors that came after it was made.
pub(crate) fn with_errors(mut document: Json, errors: &[Diagnostic]) -> Json {
    if !errors.is_empty() {
        let earlier = document["errors"].as_array().cloned().unwrap_or_default();
        let errors: Json = earlier.into_iter().chain(errors.iter().map(diagnostic)).collect();
        extend(&mut document, json!({ "isValid": false, "isSuccess": false, "errors": errors }));
    }
    document
}

/// Adds the keys of one object to another.
pub(super) fn extend(object: &mut Json, more: Json) {
    if let (Json::Object(object), Json::Object(more)) = (object, more) {
        object.extend(more);
    }
}
