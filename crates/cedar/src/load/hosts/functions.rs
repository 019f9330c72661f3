//! Works out CloudFormation's intrinsic functions, as far as they can be before a deployment.

mod call;
mod conditions;
mod dependencies;
mod filled;
mod stacks;
mod text;

use std::collections::BTreeMap;

use precedent_base::input::{Category, Code, Node, Problems, limits};

pub(super) use self::call::{Call, Reference, canonical, references};
use self::dependencies::Dependencies;
pub(super) use self::dependencies::{Presence, merged, opaque};
pub(super) use self::filled::Filled;
use self::stacks::Stack;
use crate::load::variables::{Variables, too_much_text};

/// Works out the values of one template and of its nested stacks.
#[derive(Debug)]
pub(super) struct Resolver<'a, 'd> {
    variables: &'a Variables,
    /// The template itself, then the nested stacks that can be read.
    pub(super) stacks: Vec<Stack<'d>>,
    /// The stack in which names are looked up.
    pub(super) current: usize,
    /// The resource that is being read.
    pub(super) owner: String,
    /// The choices made so far that another deployment could make differently.
    pub(super) choices: Vec<String>,
    /// The values that were taken from `variables` or from a `Default`.
    pub(super) settings: BTreeMap<String, String>,
    pub(super) dependencies: Dependencies,
    /// The names that only a deployment knows, and where each was met.
    pub(super) unknown_names: Vec<(Node<'d>, String)>,
    pub(super) problems: Problems,
    /// Bytes of text made so far.
    built: usize,
    /// How many conditions, and how many texts, are being worked out.
    condition_depth: usize,
    text_depth: usize,
}

impl<'a, 'd> Resolver<'a, 'd> {
    /// `deployed_by` gives the template that a resource deploys as a nested stack.
    pub(super) fn new(
        root: Node<'d>,
        deployed_by: impl Fn(Node<'d>) -> Option<Node<'d>>,
        variables: &'a Variables,
        category: Category,
    ) -> Self {
        let mut problems = Problems::new(category);
        Self {
            variables,
            stacks: Stack::all(root, deployed_by, &mut problems),
            current: 0,
            owner: String::new(),
            choices: Vec::new(),
            settings: BTreeMap::new(),
            dependencies: Dependencies::default(),
            unknown_names: Vec::new(),
            problems,
            built: 0,
            condition_depth: 0,
            text_depth: 0,
        }
    }

    /// The node itself, or what its `If` or `FindInMap` leads to.
    pub(super) fn follow(&mut self, node: Node<'d>) -> Option<Node<'d>> {
        match Call::of(node) {
            Some(call) if call.name == "If" => {
                let [condition, yes, no] = self.arguments(call)?;
                let before = self.choices.len();
                let holds = self.holds(condition)?;
                let (taken, other) = if holds { (yes, no) } else { (no, yes) };
                if self.choices.len() > before {
                    self.note_other_branch(condition, holds, other);
                }
                self.follow(taken)
            }
            Some(call) if call.name == "FindInMap" => self.find_in_map(call),
            _ => Some(node),
        }
    }

    /// Like `follow`, but gives `Some(None)` for a key that is missing or `AWS::NoValue`.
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
        let [map, first, second] = [map, first, second].map(|node| {
            let before = self.choices.len();
            let text = self.known_text(node)?;
            Some(Key { text, may_differ: self.choices.len() > before })
        });
        let keys = [map?, first?, second?];
        let fallback = arguments.get(3).and_then(|it| it.get("DefaultValue"));
        if keys.iter().any(|key| key.may_differ) {
            self.note_other_rows(call, &keys, fallback);
        }
        let [map, first, second] = keys.map(|key| key.text);
        let mapping = self.stack().mappings.get(&*map);
        if let Some(value) = mapping.and_then(|it| it.get_merged(&first)?.get_merged(&second)) {
            // A function here could lead back to this one, and CloudFormation allows none.
            if [value].into_iter().chain(value.items()).any(|it| Call::of(it).is_some()) {
                return self.problems.fail(value, Code::HostInvalid, "a mapping holds only text");
            }
            return Some(value);
        }
        match fallback {
            Some(fallback) => self.follow(fallback),
            None => {
                let message = format!("`Mappings` has no `{map}.{first}.{second}`");
                self.problems.fail(call.node, Code::HostInvalid, message)
            }
        }
    }

    /// A text that decides a choice. It is an error if only a deployment knows part of it.
    pub(super) fn known_text(&mut self, node: Node<'d>) -> Option<String> {
        match self.text_or_unknown(node)? {
            Ok(text) => Some(text),
            Err(name) => {
                let message = format!("this depends on `{name}`, which only a deployment knows");
                let help = format!("set `{name}` under the fixture's `variables`");
                self.problems.fail_with_help(node, Code::HostUnresolved, message, help)
            }
        }
    }

    /// The text, or else the first name in it that only a deployment knows.
    fn text_or_unknown(&mut self, node: Node<'d>) -> Option<Result<String, String>> {
        let before = self.unknown_names.len();
        let text = self.text(node)?;
        if !text.holes.is_empty() {
            self.choices.push(text.identity());
            self.depend_on(node);
        }
        Some(match self.unknown_names.drain(before..).next() {
            Some((_, name)) => Err(name),
            None => Ok(text.text().to_owned()),
        })
    }

    /// Drops all but the first `count` errors, after evaluating something that no policy needs.
    pub(super) fn forget_errors(&mut self, count: usize) {
        self.problems.errors.truncate(count);
        // A condition that failed must report its error again if a policy needs it.
        for stack in &mut self.stacks {
            stack.decided.retain(|_, decided| decided.is_some());
        }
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
        let help = format!("write the value out, or {USE_PROCESSED_TEMPLATE}");
        self.problems.fail_with_help(call.node, Code::HostUnresolved, message, help)
    }

    /// Counts text that is about to be made against the limit.
    fn spend(&mut self, bytes: usize, at: Node<'d>) -> Option<()> {
        let allowed = at.document.source.text.len() + limits::BUILT_TEXT_BYTES;
        // Each piece also takes a record of its place.
        self.built += bytes + 32;
        if self.built > allowed {
            if !self.problems.errors.iter().any(|error| error.code == Code::LimitExceeded) {
                self.problems.errors.push(too_much_text().at(at.place()));
            }
            return None;
        }
        Some(())
    }
}

/// The advice for anything that only CloudFormation can expand.
pub(super) const USE_PROCESSED_TEMPLATE: &str = "name the processed template, which `aws \
    cloudformation get-template --template-stage Processed` gives";

/// An argument of a `FindInMap`.
#[derive(Debug)]
struct Key {
    text: String,
    /// Whether another deployment could have another text here.
    may_differ: bool,
}
