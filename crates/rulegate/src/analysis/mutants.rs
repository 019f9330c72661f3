//! The mistakes that people make in a manifest, each as an edit to its text.

mod conditions;

use std::sync::Arc;

use precedent_base::input::{ErrorList, Node, Source, Span, yaml_text};
use precedent_base::model::Shift::{self, Either, Narrows, Widens};
use precedent_base::model::{Mutant, Operator as Mistake, Reach};

use crate::engine::requirement::{
    HOLDERS, Kind, Leaf, Operand, Operator, Policy, Requirement, spelling,
};
use crate::load::manifest::Manifest;

pub fn list(manifest: &Manifest) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    let spans: Vec<Span> = manifest.policies.iter().map(|policy| policy.span).collect();
    let nodes = manifest.document.root().get("policies").into_iter().flat_map(Node::items);
    for (index, (policy, node)) in manifest.policies.iter().zip(nodes).enumerate() {
        let mut edits = Edits {
            policy,
            index,
            manifest,
            is_negated: false,
            conditions_before: 0,
            leaf: None,
            mutants: &mut mutants,
        };
        if let Some((span, rest)) = cut(manifest.document.root(), "policies", &spans, index) {
            edits.push(span, rest.into(), Mistake::DeletePolicy, Narrows);
        }
        if let Some(root) = node.get("requirement") {
            edits.requirement(&policy.requirement, root, "");
        }
    }
    mutants
}

/// The policy as it reads after the edit, or nothing if the edit deletes it.
pub fn apply(policy: &Policy, mutant: &Mutant) -> Result<Option<Policy>, ErrorList> {
    if mutant.operator == Mistake::DeletePolicy {
        return Ok(None);
    }
    let indent = " ".repeat(mutant.source.place(policy.span.start).column.max(2) - 1);
    let edited = mutant.source.edited(policy.span, mutant.span, &mutant.replacement);
    // The line breaks after a block scalar can be part of its value.
    let after = &mutant.source.text[policy.span.end..];
    let blank = after.split(|it: char| !it.is_ascii_whitespace()).next().unwrap_or_default();
    let breaks = blank.trim_end_matches([' ', '\t']);
    let text = format!(
        "schemaVersion: 1\napplication: {{ id: a, name: a }}\npolicies:\n-\n{indent}{edited}{breaks}"
    );
    Ok(Manifest::parse(&Arc::new(Source::new("", text)))?.policies.pop())
}

/// Lists the mutants of one policy.
#[derive(Debug)]
struct Edits<'a> {
    manifest: &'a Manifest,
    policy: &'a Policy,
    index: usize,
    /// Whether the current requirement is inside an odd number of `not`s.
    is_negated: bool,
    /// How many of the policy's conditions have been visited.
    conditions_before: usize,
    /// The condition that is being edited.
    leaf: Option<Span>,
    mutants: &'a mut Vec<Mutant>,
}

impl Edits<'_> {
    fn push(&mut self, span: Span, replacement: String, operator: Mistake, shift: Shift) {
        self.mutants.push(Mutant {
            policy: self.index,
            policy_id: self.policy.id.clone(),
            source: Arc::clone(&self.manifest.document.source),
            span,
            replacement,
            condition: self.leaf,
            operator,
            shift: shift.reversed_if(self.is_negated),
            reach: Reach::Condition(self.conditions_before),
        });
    }

    /// Sets a key. Only a value on one line can be replaced where it stands.
    fn set(&mut self, map: Node<'_>, key: &str, value: String, operator: Mistake, shift: Shift) {
        let is_on_one_line =
            |old: &Node<'_>| old.is_flow() || old.text().is_some() && !old.is_block_scalar();
        if let Some(old) = map.get(key).filter(is_on_one_line) {
            self.push(old.span(), value, operator, shift);
        } else if map.written(key).is_some() {
            self.push(map.span(), rewritten(map, key, Some(value)), operator, shift);
        } else {
            let first = map.pairs().next().map_or(map.span(), |(name, _)| name.span()).start;
            let source = &self.manifest.document.source;
            let newline = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
            let indent = " ".repeat(source.place(first).column - 1);
            let separator = if map.is_flow() { ", ".into() } else { format!("{newline}{indent}") };
            let entry = format!("{key}: {value}{separator}");
            self.push(Span::new(first, first), entry, operator, shift);
        }
    }

    fn drop_each(&mut self, map: Node<'_>, key: &str, operator: Mistake, shift: Shift) {
        let Some(list) = map.get(key) else { return };
        let items: Vec<Span> = list.items().map(Node::span).collect();
        for index in 0..items.len() {
            if list.items().any(Node::is_block_scalar) {
                let kept = list.items().enumerate().filter(|(other, _)| *other != index);
                let kept = yaml_text::list(kept.map(|(_, item)| yaml_text::flow(item)));
                self.set(map, key, kept, operator, shift);
            } else if let Some((span, rest)) = cut(map, key, &items, index) {
                self.push(span, rest.into(), operator, shift);
            }
        }
    }

    /// `parent` is the key of the requirement above.
    fn requirement(&mut self, requirement: &Requirement, node: Node<'_>, parent: &str) {
        let Some((key, body)) = node.pairs().find(|(key, _)| key.raw_text() == requirement.key)
        else {
            return;
        };
        match &requirement.kind {
            Kind::Leaf(leaf) => {
                self.leaf = Some(requirement.span);
                if parent != "not" {
                    let negated = format!("{{ not: {} }}", yaml_text::flow(node));
                    self.push(node.span(), negated, Mistake::Negate, Either);
                }
                self.leaf(leaf, node, requirement.key, body);
                self.leaf = None;
                self.conditions_before += 1;
            }
            Kind::Not(child) => {
                self.push(node.span(), yaml_text::flow(body), Mistake::DropNot, Either);
                self.is_negated = !self.is_negated;
                self.requirement(child, body, requirement.key);
                self.is_negated = !self.is_negated;
            }
            Kind::All(children) | Kind::Any(children) => {
                let is_all = matches!(requirement.kind, Kind::All(_));
                let (other, shift) = if is_all { ("any", Widens) } else { ("all", Narrows) };
                if children.len() > 1 {
                    let swapped = key.source_text().replace(requirement.key, other);
                    self.push(key.span(), swapped, Mistake::SwapAllAny, shift);
                    self.drop_each(node, requirement.key, Mistake::DropRequirement, shift);
                }
                if is_all && !self.is_negated {
                    self.guards(children, node, body);
                }
                for (child, node) in children.iter().zip(body.items()) {
                    self.requirement(child, node, requirement.key);
                }
            }
        }
    }

    /// For each `exists` in an `all`, a mutant that skips the dependent checks when the attribute
    /// is missing.
    fn guards(&mut self, children: &[Requirement], group: Node<'_>, list: Node<'_>) {
        for (index, guard) in children.iter().enumerate() {
            let Kind::Leaf(Leaf::Compare {
                left: Operand::Attribute(attribute),
                operator: Operator::Exists,
                ..
            }) = &guard.kind
            else {
                continue;
            };
            let (mut guarded, mut items) = (Vec::new(), Vec::new());
            for (position, (child, node)) in children.iter().zip(list.items()).enumerate() {
                let reads_it =
                    |(leaf, _): &(&Leaf, Span)| leaf.attributes().contains(&Some(attribute));
                if position == index {
                    continue;
                }
                if child.leaves().iter().any(reads_it) {
                    guarded.push(yaml_text::flow(node));
                } else {
                    items.push(yaml_text::flow(node));
                }
            }
            if guarded.is_empty() {
                continue;
            }
            let (source, name) =
                (spelling(HOLDERS, attribute.holder), yaml_text::scalar(&attribute.name));
            let absent = format!(
                "{{ attribute: {{ source: {source}, name: {name}, operator: notExists }} }}"
            );
            items.push(format!("{{ any: [{absent}, {{ all: {} }}] }}", yaml_text::list(guarded)));
            self.set(group, "all", yaml_text::list(items), Mistake::FailOpen, Widens);
        }
    }
}

/// The edit that takes one of `items` out of the list under a key: a span, and its new text.
fn cut(map: Node<'_>, key: &str, items: &[Span], index: usize) -> Option<(Span, &'static str)> {
    let (name, list) = map.pairs().find(|(name, _)| name.raw_text() == key)?;
    Some(match items {
        [_] => (Span::new(name.span().end, list.span().end), ": []"),
        _ => (Span::of_item(items, index), ""),
    })
}

/// A mapping in flow style, with another value for a key or without that key.
fn rewritten(map: Node<'_>, key: &str, value: Option<String>) -> String {
    let others = map.pairs().filter(|(name, _)| name.raw_text() != key);
    let others = others.map(|(name, value)| (name.raw_text(), yaml_text::flow(value)));
    yaml_text::mapping(others.chain(value.map(|value| (key, value))))
}
