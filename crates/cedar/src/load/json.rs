//! A YAML or JSON node as a plain JSON value.

use precedent_base::input::{Category, Kind, Node, Problems};
use serde_json::Value as Json;

use crate::engine::{Declared, DeclaredKind};

pub fn of(node: Node<'_>, problems: &mut Problems) -> Json {
    match node.kind() {
        Kind::Null => Json::Null,
        Kind::Scalar => scalar(node),
        Kind::List => node.items().map(|item| of(item, problems)).collect(),
        Kind::Map => {
            let pairs = problems.pairs(node, "a mapping").unwrap_or_default();
            pairs.into_iter().map(|(key, value)| (key.raw_text(), of(value, problems))).collect()
        }
    }
}

/// `None` if something is wrong with the node, such as a key that is given twice.
pub(crate) fn of_valid(node: Node<'_>) -> Option<Json> {
    let mut problems = Problems::new(Category::Load);
    let json = of(node, &mut problems);
    problems.errors.is_empty().then_some(json)
}

/// Something that a file declares with no functions of its own. Its id is its `name`.
pub fn declared(kind: DeclaredKind, node: Node<'_>) -> Declared {
    let id = node.get("name").map_or("", Node::raw_text).to_owned();
    Declared {
        kind,
        id,
        properties: of(node, &mut Problems::new(Category::Load)),
        excerpt: node.excerpt(),
    }
}

pub fn scalar(node: Node<'_>) -> Json {
    match serde_json::from_str(node.raw_text()) {
        Ok(value @ (Json::Bool(_) | Json::Number(_))) if node.is_plain() => value,
        _ => node.raw_text().into(),
    }
}

/// The value at a path of keys, in any of AWS's spellings: `toolSchema` for its API, `ToolSchema`
/// for CloudFormation and `tool_schema` for Terraform, which also gives a block as a list of one.
pub fn at<'j>(mut json: &'j Json, path: &[&str]) -> Option<&'j Json> {
    for wanted in path {
        let is_wanted = |key: &str| key.replace('_', "").eq_ignore_ascii_case(wanted);
        json = block(json).as_object()?.iter().find(|(key, _)| is_wanted(key))?.1;
    }
    let is_absent = json.is_null() || json.as_array().is_some_and(Vec::is_empty);
    if is_absent { None } else { Some(json) }
}

pub fn text_at<'j>(json: &'j Json, path: &[&str]) -> Option<&'j str> {
    at(json, path)?.as_str()
}

pub(crate) fn items_at<'j>(json: &'j Json, path: &[&str]) -> &'j [Json] {
    at(json, path).and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

pub fn block(json: &Json) -> &Json {
    match json.as_array().map(Vec::as_slice) {
        Some([only]) => only,
        _ => json,
    }
}
