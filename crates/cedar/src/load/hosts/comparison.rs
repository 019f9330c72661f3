//! What `diff` compares of two versions of a host's files, beyond their policies.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::{Category, Document};
use precedent_base::model::OpaqueInput;

use super::functions::canonical;
use crate::engine::Project;
use crate::load::entities;

/// The inputs of the old and of the new version. Any difference between the lists needs review.
pub fn compared_inputs(old: &Project, new: &Project) -> [Vec<OpaqueInput>; 2] {
    let [mut before, after] = [(old, new), (new, old)].map(|(own, other)| {
        let mut inputs = own.policies.host_inputs.clone();
        let others = &other.policies.deployment.definitions;
        let shared: BTreeSet<&str> = others.iter().map(|it| &*it.name).collect();
        let definitions = own.policies.deployment.definitions.iter();
        inputs.extend(definitions.filter(|it| shared.contains(&*it.name)).cloned());
        inputs.extend(hidden_entities(own, other));
        // Equal names are joined, and the order in which they were met is no edit.
        inputs.sort_by(|a, b| (&a.name, &a.meaning).cmp(&(&b.name, &b.meaning)));
        inputs
    });
    for (name, retention) in &old.policies.deployment.resources {
        if !new.policies.deployment.resources.contains_key(name) {
            before.extend(retention.clone());
        }
    }
    [before, after]
}

/// The host's own entities whose edits the comparison of the two stores would not review.
fn hidden_entities(own: &Project, other: &Project) -> Vec<OpaqueInput> {
    let are_all_hidden = Arc::ptr_eq(&own.store, &other.store)
        || own.assume.entities_are_samples && other.assume.entities_are_samples;
    let mut inputs = Vec::new();
    for source in &own.policies.deployment.entities {
        // Loading has reported any error.
        let Ok(document) = Document::json(source, Category::Entities) else { continue };
        for (node, entity) in entities::read_cedar_json(document.root(), None).unwrap_or_default() {
            let is_replaced = |project: &Project| {
                project.store.get(entity.uid()).is_some()
                    && !project.store.hosted.contains(entity.uid())
            };
            if are_all_hidden || is_replaced(own) || is_replaced(other) {
                let name = format!("the host's entity {}", entity.uid());
                let (meaning, text) = (canonical(node), String::new());
                inputs.push(OpaqueInput { name, meaning, text, place: node.place() });
            }
        }
    }
    inputs
}
