//! Finds policies, schemas and template links in YAML or JSON that has a custom layout.

use std::collections::BTreeSet;

use precedent_base::input::{Category, Kind, Node, Problems};
use precedent_cedar::load::file_kind::{Guess, is_namespace};
use precedent_cedar::load::verified_permissions;
use precedent_cedar::official::EntityUID;
use precedent_cedar::syntax::tokens::tokens;

use crate::cedar::analysis::condition::has_word;

/// Words in the key of a collection whose members each decide by their own policies.
const STORE_WORDS: [&str; 12] = [
    "backend",
    "cluster",
    "deployment",
    "env",
    "environment",
    "gateway",
    "preset",
    "profile",
    "server",
    "service",
    "store",
    "tenant",
];

/// What lies somewhere in a document.
#[derive(Debug, Default)]
pub(super) struct Embedded {
    /// Paths for `select`.
    pub(super) policies: BTreeSet<String>,
    /// The policies of each of several servers, presets or the like, by its name.
    pub(super) stores: Vec<(String, BTreeSet<String>)>,
    pub(super) schemas: BTreeSet<String>,
    pub(super) grants: Vec<Grant>,
}

/// What an application means to link a template to.
#[derive(Clone, Debug)]
pub(super) struct Grant {
    pub(super) id: Option<String>,
    pub(super) template: Option<String>,
    pub(super) principal: Option<EntityUID>,
    pub(super) resource: Option<EntityUID>,
}

impl Embedded {
    /// `path` is the node's own path for `select`, which is `$` for the root.
    pub(super) fn visit(&mut self, node: Node<'_>, path: &str) {
        // What an alias stands for is visited where it is written.
        if node.is_alias() {
            return;
        }
        if is_policy_text(node) {
            self.policies.insert(path.to_owned());
        } else if is_schema(node) {
            self.schemas.insert(path.to_owned());
        } else if let Some(grant) = grant(node, path) {
            self.grants.push(grant);
        } else if node.kind() == Kind::List {
            let path = format!("{path}[*]");
            for item in node.items() {
                self.visit(item, &path);
            }
        } else {
            let is_table =
                node.pairs().count() > 1 && node.pairs().all(|(_, value)| holds_policy(value));
            for (key, value) in node.pairs() {
                if has_word(key.raw_text(), &STORE_WORDS)
                    && self.visit_stores(value, &format!("{path}{}", step(key.raw_text())))
                {
                    continue;
                }
                let step = if is_table { ".*".to_owned() } else { step(key.raw_text()) };
                self.visit(value, &format!("{path}{step}"));
            }
        }
    }

    /// Takes each member of a list or mapping for a policy store of its own, if several have policies.
    fn visit_stores(&mut self, node: Node<'_>, path: &str) -> bool {
        let mut members = Vec::new();
        for (index, item) in node.items().enumerate() {
            let name =
                item.get("name").and_then(Node::text).map_or(index.to_string(), str::to_owned);
            members.push((name, format!("{path}[{index}]"), item));
        }
        for (key, value) in node.pairs() {
            let name = key.raw_text();
            members.push((name.to_owned(), format!("{path}{}", step(name)), value));
        }
        let mut found = Vec::new();
        for (name, path, member) in members {
            let mut inner = Self::default();
            inner.visit(member, &path);
            found.push((name, inner));
        }
        if path.contains('*') || found.iter().filter(|(_, it)| !it.policies.is_empty()).count() < 2
        {
            return false;
        }
        for (name, inner) in found {
            self.stores.extend(inner.stores);
            self.schemas.extend(inner.schemas);
            self.grants.extend(inner.grants);
            if !inner.policies.is_empty() {
                self.stores.push((name, inner.policies));
            }
        }
        true
    }
}

fn step(key: &str) -> String {
    let is_plain = key.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_plain { format!(".{key}") } else { format!("[{}]", serde_json::Value::from(key)) }
}

fn is_policy_text(node: Node<'_>) -> bool {
    node.text().is_some_and(|text| text.contains(';') && Guess::PolicyText.fits(text))
}

fn holds_policy(node: Node<'_>) -> bool {
    is_policy_text(node) || node.pairs().any(|(_, value)| is_policy_text(value))
}

fn is_schema(node: Node<'_>) -> bool {
    match node.text() {
        Some(text) => text.trim_start().starts_with('{') && text.contains("\"entityTypes\""),
        None => node.pairs().any(|(_, namespace)| is_namespace(namespace)),
    }
}

/// Recognises a template link: a principal or a resource, with no action, under a key that mentions
/// a template.
fn grant(node: Node<'_>, path: &str) -> Option<Grant> {
    let [principal, resource] = ["principal", "resource"].map(|key| uid(node.get(key)?));
    if principal.is_none() && resource.is_none() || node.written("action").is_some() {
        return None;
    }
    let speaks_of_template = |text: &str| text.to_ascii_lowercase().contains("template");
    let template = node.pairs().find(|(key, _)| speaks_of_template(key.raw_text()));
    if template.is_none() && !speaks_of_template(path) {
        return None;
    }
    Some(Grant {
        id: node.get("id").or(node.get("name")).and_then(Node::text).map(str::to_owned),
        template: template.and_then(|(_, value)| value.text()).map(str::to_owned),
        principal,
        resource,
    })
}

fn uid(node: Node<'_>) -> Option<EntityUID> {
    if verified_permissions::is_uid(node) {
        return verified_permissions::uid(node, "", &mut Problems::new(Category::Policies));
    }
    let text = node.text()?;
    // Cedar's parser takes any expression, however deep.
    let is_flat = tokens(text, 0).all(|(_, word)| !["(", "[", "{", "if"].contains(&word));
    if is_flat && text.contains("::\"") { text.parse().ok() } else { None }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use precedent_base::input::{Document, Source};

    fn paths(yaml: &str) -> Vec<String> {
        let text = yaml.replace("POLICY", "'permit (principal, action, resource);'");
        let document = Document::yaml(&Arc::new(Source::new("a.yaml", text))).unwrap();
        let mut found = Embedded::default();
        found.visit(document.root(), "$");
        found.policies.into_iter().collect()
    }

    #[test]
    fn a_path_also_picks_the_policies_that_are_added_later() {
        assert_eq!(paths("rules: [{ text: POLICY }]"), ["$.rules[*].text"]);
        assert_eq!(paths("a: POLICY\nb: POLICY"), ["$.*"]);
        assert_eq!(paths("a: { text: POLICY }\nb: { text: POLICY }"), ["$.*.text"]);
    }

    #[test]
    fn other_text_is_not_picked() {
        assert_eq!(paths("a.cedar: POLICY\nnote: permit it;"), ["$[\"a.cedar\"]"]);
    }
}
