//! The mistakes that people make in a manifest, each as an edit to its text.

mod conditions;

use std::sync::Arc;

use crate::input::{ErrorList, Node, Source, Span, yaml_text};
use crate::model::Shift::{self, Either, Narrows, Widens};
use crate::model::{Mutant, Operator as Mistake, Reach};
use crate::rulegate::engine::requirement::{
    HOLDERS, Kind, Leaf, Operand, Operator, Policy, Requirement, spelling,
};
use crate::rulegate::load::manifest::Manifest;

pub(crate) fn list(manifest: &Manifest) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    let spans: Vec<Span> = manifest.policies.iter().map(|policy| policy.span).collect();
    for (index, (policy, node)) in manifest.policies.iter().zip(manifest.policy_nodes()).enumerate()
    {
        let mut edits = Edits {
            policy,
            index,
            manifest,
            negated: false,
            condition: 0,
            leaf: None,
            mutants: &mut mutants,
        };
        edits.drop_item(
            manifest.document.root(),
            "policies",
            (&spans, index),
            Mistake::DeletePolicy,
            Narrows,
        );
        if let Some(root) = node.get("requirement") {
            edits.requirement(&policy.requirement, root, "");
        }
    }
    mutants
}

/// The policy as it reads after the edit, or nothing if the edit deletes it.
pub(crate) fn apply(policy: &Policy, mutant: &Mutant) -> Result<Option<Policy>, ErrorList> {
    if mutant.operator == Mistake::DeletePolicy {
        return Ok(None);
    }
    let indent = " ".repeat(mutant.source.place(policy.span.start).column.max(2) - 1);
    let edited = mutant.source.edited(policy.span, mutant.span, &mutant.replacement);
    let text = format!(
        "schemaVersion: 1\napplication: {{ id: a, name: a }}\npolicies:\n-\n{indent}{edited}\n"
    );
    Ok(Manifest::parse(&Arc::new(Source::new("", text)))?.policies.pop())
}

/// The mutants of one policy, as they are listed.
#[derive(Debug)]
struct Edits<'a> {
    manifest: &'a Manifest,
    policy: &'a Policy,
    index: usize,
    /// Whether an odd number of `not`s lies above.
    negated: bool,
    /// The next condition in the policy.
    condition: usize,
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
            shift: shift.reversed_if(self.negated),
            reach: Reach::Condition(self.condition),
        });
    }

    /// Sets or removes a key. Only a value on one line can be replaced where it stands.
    fn set(
        &mut self,
        map: Node<'_>,
        key: &str,
        value: Option<String>,
        operator: Mistake,
        shift: Shift,
    ) {
        match (map.get(key), value) {
            (Some(old), Some(new))
                if old.is_flow() || old.text().is_some() && !old.is_block_scalar() =>
            {
                self.push(old.span(), new, operator, shift);
            }
            (None, Some(new)) if map.written(key).is_none() => {
                let first = map.pairs().next().map_or(map.span(), |(name, _)| name.span()).start;
                let source = &self.manifest.document.source;
                let newline = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
                let indent = " ".repeat(source.place(first).column - 1);
                let separator =
                    if map.is_flow() { ", ".into() } else { format!("{newline}{indent}") };
                self.push(
                    Span::new(first, first),
                    format!("{key}: {new}{separator}"),
                    operator,
                    shift,
                );
            }
            (_, value) => {
                let others = map.pairs().filter(|(name, _)| name.raw_text() != key);
                let others = others.map(|(name, value)| (name.raw_text(), yaml_text::flow(value)));
                let rewritten = yaml_text::mapping(others.chain(value.map(|value| (key, value))));
                self.push(map.span(), rewritten, operator, shift);
            }
        }
    }

    fn drop_item(
        &mut self,
        map: Node<'_>,
        key: &str,
        item: (&[Span], usize),
        operator: Mistake,
        shift: Shift,
    ) {
        let Some((name, list)) = map.pairs().find(|(name, _)| name.raw_text() == key) else {
            return;
        };
        match item {
            ([_], _) => self.push(
                Span::new(name.span().end, list.span().end),
                ": []".into(),
                operator,
                shift,
            ),
            (items, index) => {
                self.push(Span::of_item(items, index), String::new(), operator, shift)
            }
        }
    }

    fn drop_each(&mut self, map: Node<'_>, key: &str, operator: Mistake, shift: Shift) {
        let Some(list) = map.get(key) else { return };
        let items: Vec<Span> = list.items().map(Node::span).collect();
        for index in 0..items.len() {
            if list.items().any(Node::is_block_scalar) {
                let kept = list.items().enumerate().filter(|(other, _)| *other != index);
                self.set(
                    map,
                    key,
                    Some(yaml_text::list(kept.map(|(_, it)| yaml_text::flow(it)))),
                    operator,
                    shift,
                );
            } else {
                self.drop_item(map, key, (&items, index), operator, shift);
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
                    self.push(
                        node.span(),
                        format!("{{ not: {} }}", yaml_text::flow(node)),
                        Mistake::Negate,
                        Either,
                    );
                }
                self.leaf(leaf, node, requirement.key, body);
                self.leaf = None;
                self.condition += 1;
            }
            Kind::Not(child) => {
                self.push(node.span(), yaml_text::flow(body), Mistake::DropNot, Either);
                self.negated ^= true;
                self.requirement(child, body, requirement.key);
                self.negated ^= true;
            }
            Kind::All(children) | Kind::Any(children) => {
                let (other, shift) =
                    if requirement.key == "all" { ("any", Widens) } else { ("all", Narrows) };
                if children.len() > 1 {
                    let swapped = key.source_text().replace(requirement.key, other);
                    self.push(key.span(), swapped, Mistake::SwapAllAny, shift);
                    self.drop_each(node, requirement.key, Mistake::DropRequirement, shift);
                }
                if requirement.key == "all" && !self.negated {
                    self.guards(children, node, body);
                }
                for (child, node) in children.iter().zip(body.items()) {
                    self.requirement(child, node, requirement.key);
                }
            }
        }
    }

    /// For each `exists` in an `all`: the requirements that read its attribute pass without it.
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
                } else if child.leaves().iter().any(reads_it) {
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
            self.set(group, "all", Some(yaml_text::list(items)), Mistake::FailOpen, Widens);
        }
    }
}
