//! Explains errors in a JSON schema that Cedar's reader reports vaguely.

use precedent_base::input::{Category, Code, Diagnostic, Kind, Node, nearest};

use crate::syntax::errors::json_error;

const NAMESPACE_KEYS: [&str; 3] = ["entityTypes", "actions", "commonTypes"];

pub(super) fn explain(root: Node<'_>, error: &serde_json::Error) -> Diagnostic {
    let source = &root.document.source;
    let at = |key: Node<'_>, message: String| {
        Diagnostic::new(Category::Schema, Code::SchemaInvalid, message).over(source, key.span())
    };
    for (key, value) in root.pairs() {
        let name = key.raw_text();
        if NAMESPACE_KEYS.contains(&name) && value.get("entityTypes").is_none() {
            return at(key, format!("`{name}` stands where a namespace is expected")).help(
                "put the declarations under a namespace, or under \"\" for none: \
                 `{\"\": {\"entityTypes\": …, \"actions\": …}}`",
            );
        }
        if value.kind() != Kind::Map {
            return at(key, format!("`{name}` is not a namespace"))
                .help("each key at the top of a JSON schema is a namespace, so remove this one");
        }
    }
    let mut plain = json_error(Category::Schema, Code::SchemaInvalid, error, source);
    let Some(rest) = plain.message.strip_prefix("unknown field `") else { return plain };
    let mut quoted = rest.split('`').step_by(2);
    let stray = quoted.next().unwrap_or_default();
    let help = match nearest(stray, quoted) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "remove it; a note can go under `annotations`".to_owned(),
    };
    // The error comes at the key, or at the end of an object around it.
    let mut keys = Vec::new();
    find_keys(root, stray, &mut keys);
    if let Some(key) = keys.into_iter().rfind(|key| Some(key.place()) <= plain.place) {
        plain = at(key, plain.message.clone());
    }
    plain.help(help)
}

fn find_keys<'d>(node: Node<'d>, name: &str, found: &mut Vec<Node<'d>>) {
    for (key, value) in node.pairs() {
        if key.raw_text() == name {
            found.push(key);
        }
        find_keys(value, name, found);
    }
    for item in node.items() {
        find_keys(item, name, found);
    }
}
