//! A template and its nested stacks, each with its own names.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use precedent_base::input::{Category, Code, Node, Problems, limits};

use super::conditions::Decided;
use super::{Call, Reference, Resolver, references};

/// A template's parameters, mappings, conditions or resources, by name.
pub type Section<'d> = BTreeMap<&'d str, Node<'d>>;

/// One use of a template.
#[derive(Debug)]
pub struct Stack<'d> {
    pub root: Node<'d>,
    pub(super) parameters: Section<'d>,
    pub(super) mappings: Section<'d>,
    pub(super) conditions: Section<'d>,
    pub resources: Section<'d>,
    /// What each condition came to. Nothing for one with an error.
    pub(super) decided: HashMap<&'d str, Option<Decided>>,
    /// The logical ids that lead to it, as in `Api.Auth.`.
    pub prefix: String,
    pub parent: Option<Parent<'d>>,
}

/// The resource that deploys a nested stack.
#[derive(Debug)]
pub struct Parent<'d> {
    pub stack: usize,
    pub name: &'d str,
    pub resource: Node<'d>,
}

impl<'d> Stack<'d> {
    /// A parent comes before its nested stacks.
    pub(super) fn all(
        root: Node<'d>,
        deployed_by: impl Fn(Node<'d>) -> Option<Node<'d>>,
        problems: &mut Problems,
    ) -> Vec<Self> {
        let mut stacks = vec![Self::new(root, String::new(), None, problems)];
        let mut next = 0;
        while next < stacks.len() {
            for (name, resource) in stacks[next].resources.clone() {
                let Some(root) = deployed_by(resource) else { continue };
                let prefix = format!("{}{name}.", stacks[next].prefix);
                if stacks.len() > limits::NESTED_STACKS
                    || prefix.matches('.').count() > limits::NESTED_STACK_DEPTH
                {
                    let message = format!(
                        "nested stacks deploy each other in a cycle, or pass the limit of {} \
                         stacks or {} levels",
                        limits::NESTED_STACKS,
                        limits::NESTED_STACK_DEPTH
                    );
                    problems.error(resource, Code::LimitExceeded, message);
                    stacks.truncate(1);
                    return stacks;
                }
                let parent = Parent { stack: next, name, resource };
                stacks.push(Self::new(root, prefix, Some(parent), problems));
            }
            next += 1;
        }
        stacks
    }

    fn new(
        root: Node<'d>,
        prefix: String,
        parent: Option<Parent<'d>>,
        problems: &mut Problems,
    ) -> Self {
        let section = |key, problems: &mut Problems| -> Section<'d> {
            let pairs = root.get(key).and_then(|node| problems.pairs(node, key));
            pairs.into_iter().flatten().map(|(key, value)| (key.raw_text(), value)).collect()
        };
        Self {
            root,
            parameters: section("Parameters", problems),
            mappings: section("Mappings", problems),
            conditions: section("Conditions", problems),
            // Their errors are reported when they are read.
            resources: section("Resources", &mut Problems::new(Category::Policies)),
            decided: HashMap::default(),
            prefix,
            parent,
        }
    }

    fn declares(&self, name: &str) -> bool {
        self.parameters.contains_key(name) || self.resources.contains_key(name)
    }

    /// What the parent passes for a parameter, and the parent's index.
    pub(super) fn given(&self, name: &str) -> Option<(usize, Node<'d>)> {
        let parent = self.parent.as_ref().filter(|_| self.parameters.contains_key(name))?;
        let given = parent.resource.get_merged("Properties")?.get_merged("Parameters")?;
        Some((parent.stack, given.get_merged(name)?))
    }
}

impl<'d> Resolver<'_, 'd> {
    pub fn stack(&self) -> &Stack<'d> {
        &self.stacks[self.current]
    }

    /// Does some work with the names of another stack.
    pub fn within<T>(&mut self, stack: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.current, stack);
        let result = work(self);
        self.current = outer;
        result
    }

    pub(crate) fn is_parameter(&self, name: &str) -> bool {
        self.stack().parameters.contains_key(name)
    }

    /// The stack that a resource of the current one deploys, if its template can be read.
    pub fn nested(&self, name: &str) -> Option<usize> {
        let is_it = |parent: &Parent<'_>| parent.stack == self.current && parent.name == name;
        self.stacks.iter().position(|stack| stack.parent.as_ref().is_some_and(is_it))
    }

    /// What users call a name of the current stack. It has a prefix only if an earlier stack has
    /// the same name.
    pub fn unique(&self, path: &str) -> String {
        let name = path.split('.').next().unwrap_or(path);
        if self.stacks[..self.current].iter().any(|stack| stack.declares(name)) {
            return self.qualified(path);
        }
        path.to_owned()
    }

    pub fn qualified(&self, name: &str) -> String {
        format!("{}{name}", self.stack().prefix)
    }

    /// Where a value comes from in another stack: a parameter's in the parent, and an output's in
    /// the nested stack.
    pub(super) fn source_of(&self, path: &str) -> Option<(usize, Node<'d>)> {
        let Some((name, output)) = path.split_once(".Outputs.") else {
            return self.stack().given(path);
        };
        let stack = self.nested(name)?;
        let outputs = self.stacks[stack].root.get("Outputs")?;
        Some((stack, outputs.get_merged(output)?.get_merged("Value")?))
    }

    /// The parameters and resources that a value refers to, in whichever stack they are declared.
    pub(crate) fn names_behind(&mut self, node: Node<'d>) -> BTreeSet<String> {
        let (mut names, mut seen) = (BTreeSet::new(), BTreeSet::new());
        let mut pending = vec![(self.current, node)];
        while let Some((stack, node)) = pending.pop() {
            for reference in references(node) {
                if let Reference::Value(path) = reference
                    && seen.insert((stack, path.clone()))
                {
                    let name = path.split('.').next().unwrap_or_default();
                    names.insert(self.within(stack, |resolver| resolver.unique(name)));
                    pending.extend(self.within(stack, |resolver| resolver.source_of(&path)));
                }
            }
        }
        names
    }

    /// Follows a value that is only passed on, from stack to stack, to where it is written.
    pub fn origin(&mut self, node: Node<'d>) -> Option<(usize, Node<'d>)> {
        let (mut stack, mut node) = (self.current, node);
        // A value goes up and down at most once, unless it is passed in a circle.
        for _ in 0..=2 * limits::NESTED_STACK_DEPTH {
            node = self.within(stack, |resolver| resolver.follow(node))?;
            let path = Call::of(node).and_then(Call::path);
            match self.within(stack, |resolver| resolver.source_of(&path?)) {
                Some(source) => (stack, node) = source,
                None => break,
            }
        }
        Some((stack, node))
    }
}
