//! Notes what the policies depend on in a template beyond the values that were worked out, so that
//! `diff` can list an edit to it.

use std::collections::BTreeSet;

use precedent_base::input::Node;
use precedent_base::model::OpaqueInput;

use super::{Call, Key, Reference, Resolver, canonical, references};

/// What has been noted so far.
#[derive(Debug, Default)]
pub struct Dependencies {
    pub inputs: Vec<OpaqueInput>,
    pub definitions: Vec<OpaqueInput>,
    /// Whether another deployment may have policies that were not read.
    pub has_other_policies: bool,
    noted: BTreeSet<(String, String)>,
    followed: BTreeSet<(usize, Reference)>,
}

/// Whether `diff` reports an input that only one of the two versions has.
#[derive(Clone, Copy, Debug)]
pub enum Presence {
    Matters,
    /// The edit that starts or stops using it is reviewed instead.
    Irrelevant,
}

/// Keys of a parameter that have no effect on its value.
const REMARKS: [&str; 3] = ["Description", "ConstraintDescription", "NoEcho"];

impl<'d> Resolver<'_, 'd> {
    /// Notes some values under one name. An edit to what they refer to is not noted.
    pub fn note(&mut self, name: String, presence: Presence, values: &[(&str, Node<'d>)]) {
        let Some(input) = opaque(name, values) else { return };
        let all = &mut self.dependencies;
        if all.noted.insert((input.name.clone(), input.meaning.clone())) {
            match presence {
                Presence::Matters => all.inputs.push(input),
                Presence::Irrelevant => all.definitions.push(input),
            }
        }
    }

    /// Notes some values, and all that they refer to.
    pub(crate) fn note_all(
        &mut self,
        name: String,
        presence: Presence,
        values: &[(&str, Node<'d>)],
    ) {
        self.note(name, presence, values);
        for (_, node) in values {
            self.depend_on(*node);
        }
    }

    pub(super) fn note_other_branch(&mut self, condition: Node<'d>, holds: bool, other: Node<'d>) {
        let name = format!("a branch of {} that is not taken", self.owner);
        let label = format!("if {} is {}", condition.raw_text(), !holds);
        let presence = self.presence_of_alternative();
        self.note_all(name, presence, &[(&label, other)]);
    }

    /// Notes the values that a `FindInMap` could give in another deployment.
    pub(super) fn note_other_rows(
        &mut self,
        call: Call<'d>,
        keys: &[Key; 3],
        fallback: Option<Node<'d>>,
    ) {
        let could_be = |key: &Key, name: &str| key.may_differ || key.text == name;
        let mut cells = Vec::new();
        for (map, rows) in self.stack().mappings.iter().filter(|it| could_be(&keys[0], it.0)) {
            for (first, row) in merged(*rows).into_iter().filter(|it| could_be(&keys[1], it.0)) {
                for (second, cell) in merged(row).into_iter().filter(|it| could_be(&keys[2], it.0))
                {
                    if [*map, first, second] != keys.each_ref().map(|key| &*key.text) {
                        cells.push((format!("{map}.{first}.{second}"), cell));
                    }
                }
            }
        }
        let mut values: Vec<_> = cells.iter().map(|(label, cell)| (&**label, *cell)).collect();
        values.extend(fallback.map(|node| ("DefaultValue", node)));
        // With this there is something to compare even if the mapping has no other row yet.
        values.push(("read by", call.node));
        let name = format!("the rows of {} that {} does not read", keys[0].text, self.owner);
        let presence = self.presence_of_alternative();
        self.note(name, presence, &values);
        if let Some(fallback) = fallback {
            self.depend_on(fallback);
        }
    }

    /// A choice inside a text is a hole, which proofs cover. Any other can hide a whole policy.
    fn presence_of_alternative(&mut self) -> Presence {
        if self.text_depth > 0 {
            return Presence::Irrelevant;
        }
        self.dependencies.has_other_policies = true;
        Presence::Matters
    }

    /// Notes a parameter whose `Default` is filled in, so that an edit to that is worked out.
    pub(super) fn note_parameter(&mut self, name: &str) {
        let Some(&definition) = self.stack().parameters.get(name) else { return };
        let mut values = merged(definition);
        values.retain(|(key, _)| *key != "Default" && !REMARKS.contains(key));
        self.note(format!("the parameter {}", self.qualified(name)), Presence::Irrelevant, &values);
    }

    /// Notes the definition of everything that a value refers to, at any depth.
    pub(crate) fn depend_on(&mut self, node: Node<'d>) {
        self.follow_references(references(node));
    }

    pub(crate) fn depend_on_condition(&mut self, name: &str) {
        self.follow_references([Reference::Condition(name.into())]);
    }

    pub(super) fn depend_on_value(&mut self, path: &str) {
        self.follow_references([Reference::Value(path.into())]);
    }

    fn follow_references(&mut self, start: impl IntoIterator<Item = Reference>) {
        let mut pending: Vec<_> = start.into_iter().map(|it| (self.current, it)).collect();
        while let Some((stack, reference)) = pending.pop() {
            if self.dependencies.followed.insert((stack, reference.clone())) {
                let (stack, nodes) = self.within(stack, |it| it.note_definition(&reference));
                pending.extend(nodes.into_iter().flat_map(references).map(|it| (stack, it)));
            }
        }
    }

    /// Returns the values that define it, with the stack whose names they use.
    fn note_definition(&mut self, reference: &Reference) -> (usize, Vec<Node<'d>>) {
        let mut stack = self.current;
        let (name, values): (String, Vec<(&str, Node<'d>)>) = match reference {
            Reference::Condition(name) => {
                let definition = self.stack().conditions.get_key_value(&**name);
                let values = definition.map(|(name, node)| (*name, *node)).into_iter().collect();
                (format!("the condition {}", self.qualified(name)), values)
            }
            Reference::Mapping(name) => {
                let all = self.stack().mappings.iter().map(|(name, node)| (*name, *node));
                let values = all.filter(|it| name.as_deref().is_none_or(|name| name == it.0));
                let name = name.as_deref().unwrap_or("*");
                (format!("the mapping {}", self.qualified(name)), values.collect())
            }
            Reference::Value(path) => {
                self.note_parameter(path);
                let values = match (self.source_of(path), self.stack().parameters.get(&**path)) {
                    (Some((source, node)), _) => {
                        stack = source;
                        vec![("Value", node)]
                    }
                    (None, Some(parameter)) => match parameter.get_merged("Default") {
                        Some(default) => vec![("Default", default)],
                        None => Vec::from_iter(parameter.get_merged("Type").map(|it| ("Type", it))),
                    },
                    (None, None) => self.naming_properties(path),
                };
                (format!("the source of {}", self.qualified(path)), values)
            }
        };
        self.note(name, Presence::Irrelevant, &values);
        (stack, values.into_iter().map(|(_, node)| node).collect())
    }

    /// The parts of a resource that can decide what `Ref` or `GetAtt` gives for it.
    fn naming_properties(&self, path: &str) -> Vec<(&'d str, Node<'d>)> {
        let (name, attribute) = path.split_once('.').unwrap_or((path, ""));
        let resource = self.stack().resources.get(name);
        let Some((resource, kind)) = resource.and_then(|it| Some((it, it.get_merged("Type")?)))
        else {
            return Vec::new();
        };
        let mut values = resource.get_merged("Properties").map(merged).unwrap_or_default();
        let runs_own_code = !kind.raw_text().starts_with("AWS::")
            || kind.raw_text().starts_with("AWS::CloudFormation::")
            || kind.raw_text() == "AWS::Serverless::Application";
        if !runs_own_code {
            let endings = ["Name", "name", "Id", "Identifier", "Path"];
            values
                .retain(|(key, _)| *key == attribute || endings.iter().any(|it| key.ends_with(it)));
        }
        values.push(("Type", kind));
        values
    }
}

/// Some labelled values as one input. `None` if there are none.
pub fn opaque(name: String, values: &[(&str, Node<'_>)]) -> Option<OpaqueInput> {
    let place = values.first()?.1.place();
    let (mut meaning, mut text) = (Vec::new(), Vec::new());
    for (label, node) in values {
        meaning.push(format!("{label:?}:{}", canonical(*node)));
        text.push(format!("{label}: {}", as_written(*node)));
    }
    meaning.sort();
    Some(OpaqueInput { name, meaning: meaning.join(","), text: text.join("\n"), place })
}

/// A mapping's entries, with those that YAML's `<<` brings in.
pub fn merged(node: Node<'_>) -> Vec<(&str, Node<'_>)> {
    node.merged_pairs().into_iter().map(|(key, value)| (key.raw_text(), value)).collect()
}

/// A node's span leaves out its tag, and an alias would not show what changed.
fn as_written(node: Node<'_>) -> String {
    let text = node.source_text().trim();
    match node.tag() {
        _ if node.is_alias() => canonical(node),
        Some(tag) if !text.starts_with('!') => format!("!{tag} {text}"),
        _ => text.to_owned(),
    }
}
