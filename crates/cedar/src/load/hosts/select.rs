//! Picks nodes of a document by an RFC 9535 path.

use std::collections::BTreeMap;

use foldhash::HashMap;
use precedent_base::input::{Code, Kind, Node, Problems, limits};
use serde_json::Value as Json;
use serde_json_path::JsonPath;

use crate::load::json;

/// A node that a path picks.
#[derive(Debug)]
pub(super) struct Pick<'d> {
    pub(super) node: Node<'d>,
    /// The lists and mappings that lead to it from the root, each with the step taken in it.
    pub(super) way: Vec<(Node<'d>, Step<'d>)>,
}

/// How a list or mapping leads to one of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step<'d> {
    Key(&'d str),
    Index(usize),
}

/// Finds the nodes that the values of a JSON copy come from.
#[derive(Debug, Default)]
struct Origins<'d> {
    /// Each node in the order written, with the step that leads to it.
    nodes: Vec<(Node<'d>, Step<'d>)>,
    children: HashMap<(usize, Step<'d>), usize>,
}

/// Says what is wrong with a path, if anything is.
pub fn check(path: &str) -> Result<(), String> {
    parse(path).map(drop)
}

fn parse(path: &str) -> Result<JsonPath, String> {
    // Each of these multiplies the work of parsing or of the search.
    let measures = [
        (path.len(), limits::SELECT_BYTES, "bytes"),
        (path.matches("..").count(), limits::SELECT_SEARCHES, "`..`"),
        (path.matches('?').count(), limits::SELECT_SEARCHES, "filters"),
        (path.matches(['(', ',']).count(), limits::SELECT_BRANCHES, "commas and parentheses"),
    ];
    for (count, limit, what) in measures {
        if count > limit {
            return Err(format!("`select` has more {what} than the limit of {limit}"));
        }
    }
    JsonPath::parse(path).map_err(|error| format!("`select` is not a JSON path: {error}"))
}

/// The picked nodes, each once and in the order written.
pub(super) fn picks<'d>(root: Node<'d>, path: &str, problems: &mut Problems) -> Vec<Pick<'d>> {
    let Some(path) = problems.keep_at(root, Code::ValueInvalid, parse(path)) else {
        return Vec::new();
    };
    if root.size() > limits::SELECT_NODES {
        let what = "`select` searches a document with more values";
        return problems.past_limit(root, what, limits::SELECT_NODES).unwrap_or_default();
    }
    let mut origins = Origins::default();
    let json = origins.copy(root, Step::Index(0), problems);
    let mut found = BTreeMap::new();
    for location in path.query_located(&json).locations() {
        let (mut at, mut way) = (0, Vec::new());
        for element in location.iter() {
            let by_index = Step::Index(element.as_index().unwrap_or_default());
            let child = origins.children[&(at, element.as_name().map_or(by_index, Step::Key))];
            way.push((origins.nodes[at].0, origins.nodes[child].1));
            at = child;
        }
        found.insert(at, Pick { node: origins.nodes[at].0, way });
    }
    found.into_values().collect()
}

impl<'d> Origins<'d> {
    fn copy(&mut self, node: Node<'d>, step: Step<'d>, problems: &mut Problems) -> Json {
        let own = self.nodes.len();
        self.nodes.push((node, step));
        let mut child = |node, step, problems: &mut Problems| {
            self.children.insert((own, step), self.nodes.len());
            self.copy(node, step, problems)
        };
        match node.kind() {
            Kind::Null => Json::Null,
            Kind::Scalar => json::scalar(node),
            Kind::List => {
                let items = node.items().enumerate();
                items.map(|(index, item)| child(item, Step::Index(index), problems)).collect()
            }
            Kind::Map => {
                let mut object = serde_json::Map::new();
                for (key, value) in problems.pairs(node, "a mapping").unwrap_or_default() {
                    let key = key.raw_text();
                    object.insert(key.into(), child(value, Step::Key(key), problems));
                }
                Json::Object(object)
            }
        }
    }
}

/// A JSONPath to the first text that passes the test, with `[*]` for each list on the way.
pub(super) fn leading_to(node: Node<'_>, test: fn(&str) -> bool) -> Option<String> {
    if node.text().is_some_and(test) {
        return Some(String::new());
    }
    if let Some(rest) = node.items().find_map(|item| leading_to(item, test)) {
        return Some(format!("[*]{rest}"));
    }
    let mut ways = node.pairs().filter_map(|(key, value)| Some((key, leading_to(value, test)?)));
    let (key, rest) = ways.next()?;
    if ways.any(|(_, other)| other == rest) {
        return Some(format!(".*{rest}"));
    }
    Some(format!("{}{rest}", step(key.raw_text())))
}

/// The step to a key, as a path writes it.
pub(super) fn step(key: &str) -> String {
    let is_simple = key.starts_with(|first: char| first.is_ascii_alphabetic())
        && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_simple { format!(".{key}") } else { format!("[{}]", quoted(key)) }
}

/// A string as a path writes it.
pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}
