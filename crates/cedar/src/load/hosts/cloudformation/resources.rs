//! Sorts the resources of a template and its nested stacks, and finds the store of each policy.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use precedent_base::input::{Category, Code, Excerpt, Fields, Node, Problems, Source, Span};

use crate::load::hosts::contents::Wanted;
use crate::load::hosts::functions::{Call, Resolver, USE_PROCESSED_TEMPLATE, canonical, merged};
use crate::load::hosts::nested::{NestedTemplates, STACK_TYPES};
use crate::load::variables::Variables;

pub(super) const ALIAS: &str = "AWS::VerifiedPermissions::PolicyStoreAlias";
pub(super) const GATEWAY: &str = "AWS::BedrockAgentCore::Gateway";
const POLICY_TYPES: [&str; 2] =
    ["AWS::VerifiedPermissions::Policy", "AWS::BedrockAgentCore::Policy"];

/// A template that is being read, with its nested stacks.
#[derive(Debug)]
pub(super) struct Template<'a, 'd> {
    pub(super) resolver: Resolver<'a, 'd>,
    /// The resources that are not a [`Resource`].
    pub(super) others: Vec<Other<'d>>,
    /// The store that each store, alias and alias name stands for.
    pub(super) stores: HashMap<String, Store<'d>>,
    /// The texts that were read, each with its holes.
    pub(super) texts: Vec<(Arc<Source>, Vec<Span>)>,
}

/// A policy, a template of policies, or a store of them.
#[derive(Debug)]
pub(super) struct Resource<'d> {
    pub(super) stack: usize,
    /// Its logical id, made unique among the stacks.
    pub(super) name: String,
    pub(super) key: Node<'d>,
    pub(super) fields: Fields<'d>,
    pub(super) kind: ResourceKind,
    pub(super) store: Store<'d>,
}

/// What a resource's `Type` makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ResourceKind {
    Store,
    Template,
    Policy,
    AgentCoreEngine,
    AgentCorePolicy,
}

/// Any other resource.
#[derive(Clone, Copy, Debug)]
pub(super) struct Other<'d> {
    pub(super) stack: usize,
    pub(super) key: Node<'d>,
    pub(super) node: Node<'d>,
}

/// A policy store or a policy engine.
#[derive(Clone, Debug)]
pub(super) struct Store<'d> {
    /// The logical id of the store or of its parameter, or else how its id is written.
    pub(super) name: String,
    /// Whether it is a resource of one of the stacks.
    pub(super) is_declared: bool,
    /// Where that logical id or that id is written.
    pub(super) stack: usize,
    pub(super) node: Node<'d>,
    /// The choices that led to it.
    pub(super) choices: Vec<String>,
}

impl ResourceKind {
    fn of(type_name: &str) -> Option<Self> {
        match type_name {
            "AWS::VerifiedPermissions::PolicyStore" => Some(Self::Store),
            "AWS::VerifiedPermissions::PolicyTemplate" => Some(Self::Template),
            "AWS::VerifiedPermissions::Policy" => Some(Self::Policy),
            "AWS::BedrockAgentCore::PolicyEngine" => Some(Self::AgentCoreEngine),
            "AWS::BedrockAgentCore::Policy" => Some(Self::AgentCorePolicy),
            _ => None,
        }
    }

    fn is_store(self) -> bool {
        matches!(self, Self::Store | Self::AgentCoreEngine)
    }

    pub(super) fn store_key(self) -> &'static str {
        if self == Self::AgentCorePolicy { "PolicyEngineId" } else { "PolicyStoreId" }
    }
}

impl<'d> Resource<'d> {
    pub(super) fn property(&self, key: &str) -> Option<Node<'d>> {
        self.fields.get("Properties")?.get_merged(key)
    }

    pub(super) fn holds(&self, wanted: Wanted) -> bool {
        match wanted {
            Wanted::Policies => !self.kind.is_store(),
            Wanted::Schema => self.kind.is_store() && self.property("Schema").is_some(),
        }
    }
}

impl<'d> Other<'d> {
    pub(super) fn type_name(self) -> &'d str {
        self.node.get_merged("Type").map_or("", Node::raw_text)
    }

    pub(super) fn properties(self) -> Vec<(&'d str, Node<'d>)> {
        self.node.get_merged("Properties").map(merged).unwrap_or_default()
    }

    pub(super) fn property(self, key: &str) -> Option<Node<'d>> {
        self.node.get_merged("Properties")?.get_merged(key)
    }
}

impl<'a, 'd> Template<'a, 'd> {
    pub(super) fn new(
        root: Node<'d>,
        nested: &'d NestedTemplates,
        variables: &'a Variables,
        category: Category,
    ) -> Self {
        let resolver = Resolver::new(root, |it| nested.deployed_by(it), variables, category);
        Self { resolver, others: Vec::new(), stores: HashMap::new(), texts: Vec::new() }
    }

    /// Also fills `others` and `stores`.
    pub(super) fn resources(&mut self) -> Vec<Resource<'d>> {
        let mut resources = Vec::new();
        for stack in 0..self.resolver.stacks.len() {
            self.resolver.current = stack;
            resources.extend(self.resources_of_stack());
        }
        self.learn_aliases();
        for resource in resources.iter_mut().filter(|resource| !resource.kind.is_store()) {
            (self.resolver.current, self.resolver.owner) = (resource.stack, resource.name.clone());
            match resource.property(resource.kind.store_key()) {
                Some(node) => resource.store = self.store_named_by(node),
                None => {
                    let message = format!("`{}` is missing", resource.kind.store_key());
                    self.resolver.problems.error(resource.key, Code::MissingKey, message);
                    resource.store.name.clear();
                }
            }
        }
        self.resolver.current = 0;
        resources
    }

    /// Each resource's `store` is the resource itself, until `resources` looks up the real one.
    fn resources_of_stack(&mut self) -> Vec<Resource<'d>> {
        let (stack, root) = (self.resolver.current, self.resolver.stack().root);
        let top = self.plain_fields(root, "a template");
        let all = top.and_then(|top| declared(top.get("Resources")?, &mut self.resolver.problems));
        let mut resources = Vec::new();
        for (key, node) in all.unwrap_or_default() {
            let other = Other { stack, key, node };
            let Some(kind) = ResourceKind::of(other.type_name()) else {
                if !self.refuse_if_it_hides_policies(other) {
                    self.others.push(other);
                }
                continue;
            };
            let Some(fields) = self.plain_fields(node, "a resource") else { continue };
            let name = self.resolver.unique(key.raw_text());
            let (is_declared, choices) = (kind.is_store(), Vec::new());
            let store = Store { name: name.clone(), is_declared, stack, node: key, choices };
            if is_declared {
                self.stores.insert(name.clone(), store.clone());
            }
            resources.push(Resource { stack, name, key, fields, kind, store });
        }
        resources
    }

    fn refuse_if_it_hides_policies(&mut self, other: Other<'d>) -> bool {
        let (name, type_name) = (other.key.raw_text(), other.type_name());
        let problems = &mut self.resolver.problems;
        let may_be_policies = if name.starts_with("Fn::ForEach") {
            mentions(other.node, &POLICY_TYPES)
        } else {
            // In a nested stack it is left to `look_elsewhere`, which knows who has the store.
            other.stack == 0
        };
        if type_name.is_empty() && may_be_policies {
            refuse_macro(other.key, problems);
            return true;
        }
        if is_like_a_policy(other) && !type_name.starts_with("Custom::") {
            let message = format!("`{name}` looks like a policy, but its type is unknown");
            problems.error(other.key, Code::HostUnresolved, message);
            problems.suggest(type_name, POLICY_TYPES);
            return true;
        }
        false
    }

    fn learn_aliases(&mut self) {
        for alias in self.others.clone().into_iter().filter(|other| other.type_name() == ALIAS) {
            let Some(id) = alias.property("PolicyStoreId") else { continue };
            self.resolver.current = alias.stack;
            self.resolver.owner = self.resolver.unique(alias.key.raw_text());
            let name = self.resolver.owner.clone();
            let store = self.store_named_by(id);
            if let Some(name) = alias.property("AliasName").and_then(Node::text) {
                self.stores.insert(name.to_owned(), store.clone());
            }
            self.stores.insert(name, store);
        }
    }

    /// The store that a value of the current stack names: by its id, its ARN or an alias.
    pub(super) fn store_named_by(&mut self, node: Node<'d>) -> Store<'d> {
        let before = self.resolver.choices.len();
        let (stack, node) = self.resolver.origin(node).unwrap_or((self.resolver.current, node));
        let choices = self.resolver.choices.split_off(before);
        let (named, target) = self.resolver.within(stack, |resolver| {
            let target = Call::of(node).and_then(Call::target).map(|it| resolver.unique(it));
            (resolver.names_behind(node), target)
        });
        let literal = node.text().filter(|_| node.tag().is_none());
        let named = named.iter().map(String::as_str).chain(literal);
        let known: Vec<&Store<'d>> = named.filter_map(|name| self.stores.get(name)).collect();
        if let [first, rest @ ..] = &known[..]
            && rest.iter().all(|other| other.name == first.name)
        {
            return Store { choices, ..(*first).clone() };
        }
        let name = target.unwrap_or_else(|| name_of_id(node));
        Store { name, is_declared: false, stack, node, choices }
    }

    /// Refuses a macro among the keys, since it may add to them.
    pub(super) fn plain_fields(&mut self, node: Node<'d>, what: &str) -> Option<Fields<'d>> {
        let fields = self.resolver.problems.fields_but(node, what, &[], |_| true)?;
        match fields.get("Fn::Transform") {
            Some(node) => self.resolver.unsupported(Call::transform(node)),
            None => Some(fields),
        }
    }

    /// The resource itself, then the nested stacks that deploy it, each with the stack it is in.
    pub(super) fn with_parents(&self, stack: usize, resource: Node<'d>) -> Vec<(usize, Node<'d>)> {
        let mut chain = vec![(stack, resource)];
        let mut parent = &self.resolver.stacks[stack].parent;
        while let Some(it) = parent {
            chain.push((it.stack, it.resource));
            parent = &self.resolver.stacks[it.stack].parent;
        }
        chain
    }

    /// The condition that keeps a resource from being deployed, if there is one.
    pub(super) fn false_condition(
        &mut self,
        stack: usize,
        resource: Node<'d>,
    ) -> Option<Option<Node<'d>>> {
        for (stack, resource) in self.with_parents(stack, resource).into_iter().rev() {
            if let Some(condition) = resource.get_merged("Condition")
                && !self.resolver.within(stack, |resolver| resolver.holds(condition))?
            {
                return Some(Some(condition));
            }
        }
        Some(None)
    }
}

/// A resource's logical id and all that is written under it.
pub(super) fn excerpt(key: Node<'_>, value: Node<'_>) -> Excerpt {
    Excerpt { span: key.span().to(value.span()), ..key.excerpt() }
}

/// A name for a store whose id comes from neither a resource nor a parameter.
pub(super) fn name_of_id(id: Node<'_>) -> String {
    let text = match Call::of(id) {
        None => id.text(),
        Some(call) if call.name == "ImportValue" && call.inner().is_none() => call.argument.text(),
        Some(_) => None,
    };
    text.map_or_else(|| canonical(id), str::to_owned)
}

pub(super) fn refuse_macro(key: Node<'_>, problems: &mut Problems) {
    let message =
        format!("`{}` has no `Type` of its own, and may stand for policies", key.raw_text());
    problems.error(key, Code::HostUnresolved, message);
    problems.help(format!("if a macro makes resources of it, {USE_PROCESSED_TEMPLATE}"));
}

/// The entries of `Resources`. CloudFormation accepts a duplicate logical id, so that is an error
/// only if policies may depend on the resource.
fn declared<'d>(resources: Node<'d>, problems: &mut Problems) -> Option<Vec<(Node<'d>, Node<'d>)>> {
    let ours = ["AWS::VerifiedPermissions::", POLICY_TYPES[1], GATEWAY, STACK_TYPES[0]];
    let earlier = std::mem::take(&mut problems.errors);
    let pairs = problems.pairs(resources, "`Resources`");
    let mut found = std::mem::replace(&mut problems.errors, earlier);
    if !found.is_empty() {
        let bearing = resources.pairs().filter(|(_, resource)| mentions(*resource, &ours));
        let bearing: BTreeSet<&str> = bearing.map(|(key, _)| key.raw_text()).collect();
        let others = resources.pairs().filter(|(key, _)| !bearing.contains(key.raw_text()));
        let others: BTreeSet<_> = others.map(|(key, _)| Some(key.place())).collect();
        found.retain(|error| error.code != Code::DuplicateKey || !others.contains(&error.place));
    }
    problems.errors.extend(found);
    pairs
}

fn is_like_a_policy(resource: Other<'_>) -> bool {
    let has_any = |keys: [&str; 2]| keys.iter().any(|key| resource.property(key).is_some());
    has_any(["PolicyStoreId", "PolicyEngineId"]) && has_any(["Definition", "Statement"])
}

/// Whether some text in a value starts with one of these.
pub(super) fn mentions(node: Node<'_>, starts: &[&str]) -> bool {
    starts.iter().any(|start| node.raw_text().starts_with(start))
        || node.items().any(|item| mentions(item, starts))
        || node.pairs().any(|(_, value)| mentions(value, starts))
}
