//! Works out CloudFormation's intrinsic functions, as far as they can be before a deployment.

mod conditions;
mod text;

use std::collections::BTreeSet;

use foldhash::HashMap;
use precedent_base::input::{Category, Code, Kind, Node, Part, Problems, limits};

use crate::load::variables::{Variables, placeholders, too_much_text};

/// Works out the values of one template.
#[derive(Debug)]
pub(super) struct Resolver<'a, 'd> {
    variables: &'a Variables,
    parameters: Section<'d>,
    mappings: Section<'d>,
    conditions: Section<'d>,
    /// What each condition came to.
    decided: HashMap<&'d str, Option<ConditionValue>>,
    /// The names that only a deployment knows, and where each was met.
    pub(super) stand_ins: Vec<(Node<'d>, String)>,
    pub(super) problems: Problems,
    /// Bytes of text made so far.
    built: usize,
    /// Conditions that are being worked out.
    depth: usize,
}

/// A template's parameters, mappings or conditions, by name.
type Section<'d> = HashMap<&'d str, Node<'d>>;

/// The value of a condition.
#[derive(Clone, Debug, PartialEq, Eq)]
enum ConditionValue {
    Known(bool),
    /// It hangs on this name.
    Unknown(String),
}

/// The use of a function, as `!Name argument` or as `Fn::Name: argument`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call<'d> {
    pub(super) name: &'d str,
    pub(super) argument: Node<'d>,
    node: Node<'d>,
}

impl<'d> Call<'d> {
    pub(super) fn of(node: Node<'d>) -> Option<Self> {
        match node.tag() {
            Some(name) => Some(Self { name, argument: node, node }),
            None => Self::long_form(node),
        }
    }

    /// A macro that stands among other keys.
    pub(super) fn transform(argument: Node<'d>) -> Self {
        Self { name: "Transform", argument, node: argument }
    }

    fn long_form(node: Node<'d>) -> Option<Self> {
        let mut pairs = node.pairs();
        let (Some((key, argument)), None) = (pairs.next(), pairs.next()) else { return None };
        let name = match key.raw_text() {
            name @ ("Ref" | "Condition") => name,
            other => other.strip_prefix("Fn::")?,
        };
        Some(Self { name, argument, node })
    }

    /// The resource or parameter that a `Ref` or a `GetAtt` is about.
    pub(super) fn target(self) -> Option<&'d str> {
        match (self.name, self.argument.kind()) {
            ("Ref", _) => self.argument.text(),
            ("GetAtt", Kind::List) => self.argument.items().next()?.text(),
            ("GetAtt", _) => self.argument.text()?.split('.').next(),
            ("Sub", _) => {
                let name = self.argument.text()?.strip_prefix("${")?.strip_suffix('}')?;
                if name.contains('}') { None } else { name.split('.').next() }
            }
            _ => None,
        }
    }
}

/// The logical ids that a value names, through any function.
pub(super) fn references(node: Node<'_>) -> BTreeSet<&str> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![node]);
    while let Some(node) = pending.pop() {
        if let Some(call) = Call::of(node) {
            found.extend(call.target());
            if call.name == "Sub" {
                let text = call.argument.items().next().unwrap_or(call.argument).raw_text();
                let names = placeholders(text).into_iter();
                found.extend(names.filter_map(|(_, name)| name.trim().split('.').next()));
            }
        }
        pending.extend(node.items().chain(node.pairs().map(|(_, value)| value)));
    }
    found
}

impl<'a, 'd> Resolver<'a, 'd> {
    pub(super) fn new(root: Node<'d>, variables: &'a Variables, category: Category) -> Self {
        let mut problems = Problems::new(category);
        let mut section = |key| -> Section<'d> {
            let pairs = root.get(key).and_then(|node| problems.pairs(node, key));
            pairs.into_iter().flatten().map(|(key, value)| (key.raw_text(), value)).collect()
        };
        Self {
            variables,
            parameters: section("Parameters"),
            mappings: section("Mappings"),
            conditions: section("Conditions"),
            decided: HashMap::default(),
            stand_ins: Vec::new(),
            problems,
            built: 0,
            depth: 0,
        }
    }

    /// The node itself, or what its `If` or `FindInMap` leads to.
    pub(super) fn follow(&mut self, node: Node<'d>) -> Option<Node<'d>> {
        match Call::of(node) {
            Some(call) if call.name == "If" => {
                let [condition, yes, no] = self.arguments(call)?;
                let branch = if self.holds(condition)? { yes } else { no };
                self.follow(branch)
            }
            Some(call) if call.name == "FindInMap" => self.find_in_map(call),
            _ => Some(node),
        }
    }

    /// Like `follow`, with nothing inside for a key that is missing or `AWS::NoValue`.
    pub(super) fn optional(&mut self, node: Option<Node<'d>>) -> Option<Option<Node<'d>>> {
        let Some(node) = node else { return Some(None) };
        let node = self.follow(node)?;
        let is_no_value = Call::of(node).and_then(Call::target) == Some("AWS::NoValue");
        Some(if is_no_value { None } else { Some(node) })
    }

    fn find_in_map(&mut self, call: Call<'d>) -> Option<Node<'d>> {
        let arguments: Vec<Node<'d>> = call.argument.items().collect();
        let ([map, first, second] | [map, first, second, _]) = arguments[..] else {
            return self.misused(call);
        };
        let [map, first, second] = [map, first, second].map(|node| self.known_text(node));
        let (map, first, second) = (map?, first?, second?);
        let written =
            self.mappings.get(&*map).and_then(|it| it.get_merged(&first)?.get_merged(&second));
        if let Some(value) = written {
            // A function here could lead back to this one, and CloudFormation allows none.
            if [value].into_iter().chain(value.items()).any(|it| Call::of(it).is_some()) {
                return self.problems.fail(value, Code::HostInvalid, "a mapping holds only text");
            }
            return Some(value);
        }
        match arguments.get(3).and_then(|it| it.get("DefaultValue")) {
            Some(default) => self.follow(default),
            None => {
                let message = format!("`Mappings` has no `{map}.{first}.{second}`");
                self.problems.fail(call.node, Code::HostInvalid, message)
            }
        }
    }

    /// A text on which a choice hangs, so that a stand-in will not do.
    pub(super) fn known_text(&mut self, node: Node<'d>) -> Option<String> {
        match self.text_or_unknown(node)? {
            Ok(text) => Some(text),
            Err(name) => {
                let message = format!("this hangs on `{name}`, which only a deployment knows");
                self.problems.error(node, Code::HostUnresolved, message);
                self.problems.help(format!("set `{name}` under the fixture's `variables`"));
                None
            }
        }
    }

    /// The text, or else the first name in it that only a deployment knows.
    fn text_or_unknown(&mut self, node: Node<'d>) -> Option<Result<String, String>> {
        let before = self.stand_ins.len();
        let text = self.text(node)?;
        Some(match self.stand_ins.drain(before..).next() {
            Some((_, name)) => Err(name),
            None => Ok(text.text().to_owned()),
        })
    }

    fn arguments<const N: usize>(&mut self, call: Call<'d>) -> Option<[Node<'d>; N]> {
        let arguments: Vec<Node<'d>> = call.argument.items().collect();
        arguments.try_into().ok().or_else(|| self.misused(call))
    }

    fn misused<T>(&mut self, call: Call<'d>) -> Option<T> {
        let message = format!("`{}` does not take these arguments", call.name);
        self.problems.fail(call.node, Code::HostInvalid, message)
    }

    pub(super) fn unsupported<T>(&mut self, call: Call<'d>) -> Option<T> {
        let message = format!("`{}` cannot be worked out here without a deployment", call.name);
        self.problems.error(call.node, Code::HostUnresolved, message);
        self.problems.help(
            "write the value out, or name the processed template, which `aws cloudformation \
             get-template --template-stage Processed` gives",
        );
        None
    }

    /// Counts text that is about to be made against the limit.
    fn spend(&mut self, bytes: usize, at: Node<'d>) -> Option<()> {
        let allowed = at.document.source.text.len() + limits::BUILT_TEXT_BYTES;
        if self.built > allowed {
            return None;
        }
        // Each piece also takes a record of its place.
        self.built += bytes + 32;
        if self.built > allowed {
            self.problems.errors.push(too_much_text().at(at.place()));
            return None;
        }
        Some(())
    }

    fn invented(&mut self, text: &str, at: Node<'d>) -> Option<Part> {
        self.spend(text.len(), at)?;
        let mut part = Part::default();
        part.push_text(text, at.span().start);
        Some(part)
    }
}
