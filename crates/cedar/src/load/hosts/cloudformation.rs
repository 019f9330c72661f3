//! The policy stores, policies and templates among a CloudFormation template's resources.

mod elsewhere;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use precedent_base::input::{Category, Code, Excerpt, Fields, Node, Problems, limits, yaml_text};
use precedent_base::model::Name;

use super::contents::{Link, PolicyGroup, Reading, Role, Wanted};
use super::functions::{Call, Resolver, references};
use super::picked;
use super::select::{self, Pick, Step};
use crate::load::variables::Variables;
use crate::official::{EntityUID, SlotId};

const ALIAS: &str = "AWS::VerifiedPermissions::PolicyStoreAlias";

/// A resource that has to do with Cedar.
#[derive(Debug)]
struct Resource<'d> {
    key: Node<'d>,
    fields: Fields<'d>,
    kind: ResourceKind,
}

/// What a resource's `Type` makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ResourceKind {
    Store,
    Template,
    Policy,
    AgentCoreEngine,
    AgentCorePolicy,
}

/// Reads one template.
#[derive(Debug)]
struct Stack<'a, 'd> {
    root: Node<'d>,
    resolver: Resolver<'a, 'd>,
    /// The key and the value of each resource that is not a [`Resource`].
    others: Vec<(Node<'d>, Node<'d>)>,
    /// The logical id of the store that each store, alias and alias name stands for.
    stores: HashMap<&'d str, &'d str>,
}

pub(super) fn is_template(root: Node<'_>) -> bool {
    root.get("Resources").is_some_and(|resources| {
        root.get("AWSTemplateFormatVersion").is_some() || mentions(resources, &["AWS::"])
    })
}

/// CloudFormation takes a logical id twice, which matters here only if policies may hang on it.
fn declared<'d>(resources: Node<'d>, problems: &mut Problems) -> Option<Vec<(Node<'d>, Node<'d>)>> {
    let ours = ["AWS::VerifiedPermissions::", "AWS::BedrockAgentCore::Policy"];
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

fn is_like_a_policy(resource: Node<'_>) -> bool {
    let has_any = |keys: [&str; 2]| {
        let properties = resource.get_merged("Properties");
        properties.is_some_and(|it| keys.iter().any(|key| it.get_merged(key).is_some()))
    };
    has_any(["PolicyStoreId", "PolicyEngineId"]) && has_any(["Definition", "Statement"])
}

fn mentions(node: Node<'_>, starts: &[&str]) -> bool {
    starts.iter().any(|start| node.raw_text().starts_with(start))
        || node.items().any(|item| mentions(item, starts))
        || node.pairs().any(|(_, value)| mentions(value, starts))
}

pub(super) fn groups(root: Node<'_>, variables: &Variables) -> Vec<PolicyGroup> {
    let mut stack = Stack::new(root, variables, Category::Policies);
    let mut groups = BTreeMap::new();
    for resource in stack.resources() {
        let store = stack.store_of(&resource);
        let group = groups.entry(store.clone()).or_insert_with(|| PolicyGroup {
            select: Some(stack.path_to(&store, &resource)),
            name: store,
            has_policies: false,
            has_schema: false,
        });
        group.has_policies |= !resource.is_store();
        group.has_schema |= resource.is_store() && resource.property("Schema").is_some();
    }
    groups.into_values().filter(|group| group.has_policies || group.has_schema).collect()
}

/// To pick a store, or the parameter that names one, is to pick all that it holds.
pub(super) fn read<'d>(root: Node<'d>, picks: Option<&[Pick<'d>]>, reading: &mut Reading<'_>) {
    let mut stack = Stack::new(root, reading.variables, reading.wanted.category());
    let mut resources = stack.resources();
    if let Some(picks) = picks {
        let chosen = stack.choose(picks, &resources, reading);
        resources.retain(|it| chosen.contains(it.name()) || chosen.contains(&*stack.store_of(it)));
        if resources.is_empty() && reading.contents.is_empty() && !picks.is_empty() {
            let message = "`select` picks this, which is no policy store and no policy";
            reading.problems.error(picks[0].node, Code::SelectEmpty, message);
        }
    }
    let mut stores = BTreeSet::new();
    for resource in &resources {
        let is_wanted = match reading.wanted {
            Wanted::Policies => !resource.is_store(),
            Wanted::Schema => resource.is_store() && resource.property("Schema").is_some(),
        };
        if is_wanted && stack.read(resource, reading).is_some() {
            let is_new = stores.insert(stack.store_of(resource));
            if is_new && stores.len() == 2 {
                let message = "this belongs to a second policy store, and a project is only one";
                reading.problems.error(resource.key, Code::HostInvalid, message);
            }
        }
    }
    if reading.wanted == Wanted::Policies {
        stores.extend(resources.iter().filter(|it| it.is_store()).map(|it| it.name().to_owned()));
        elsewhere::look(root, &stack.others, &stores, reading);
    }
    stack.finish(reading);
}

impl<'d> Resource<'d> {
    fn name(&self) -> &'d str {
        self.key.raw_text()
    }

    fn is_store(&self) -> bool {
        matches!(self.kind, ResourceKind::Store | ResourceKind::AgentCoreEngine)
    }

    fn property(&self, key: &str) -> Option<Node<'d>> {
        self.fields.get("Properties")?.get_merged(key)
    }

    fn store_key(&self) -> &'static str {
        if self.kind == ResourceKind::AgentCorePolicy { "PolicyEngineId" } else { "PolicyStoreId" }
    }
}

impl<'a, 'd> Stack<'a, 'd> {
    fn new(root: Node<'d>, variables: &'a Variables, category: Category) -> Self {
        let resolver = Resolver::new(root, variables, category);
        Self { root, resolver, others: Vec::new(), stores: HashMap::new() }
    }

    fn resources(&mut self) -> Vec<Resource<'d>> {
        let top = self.plain_fields(self.root, "a template");
        let all = top.and_then(|top| declared(top.get("Resources")?, &mut self.resolver.problems));
        let mut resources = Vec::new();
        for (key, node) in all.unwrap_or_default() {
            let (name, problems) = (key.raw_text(), &mut self.resolver.problems);
            let ours = ["AWS::VerifiedPermissions::Policy", "AWS::BedrockAgentCore::Policy"];
            let kind = match node.get_merged("Type").map_or("", Node::raw_text) {
                "AWS::VerifiedPermissions::PolicyStore" => ResourceKind::Store,
                "AWS::VerifiedPermissions::PolicyTemplate" => ResourceKind::Template,
                "AWS::VerifiedPermissions::Policy" => ResourceKind::Policy,
                "AWS::BedrockAgentCore::PolicyEngine" => ResourceKind::AgentCoreEngine,
                "AWS::BedrockAgentCore::Policy" => ResourceKind::AgentCorePolicy,
                "" if !name.starts_with("Fn::ForEach") || mentions(node, &ours) => {
                    let message =
                        format!("`{name}` has no `Type` of its own, and may stand for policies");
                    problems.error(key, Code::HostUnresolved, message);
                    problems.help(
                        "if a macro makes resources of it, name the processed template, which \
                         `aws cloudformation get-template --template-stage Processed` gives",
                    );
                    continue;
                }
                unknown if is_like_a_policy(node) && !unknown.starts_with("Custom::") => {
                    let message = format!("`{name}` looks like a policy, but its type is unknown");
                    problems.error(key, Code::HostUnresolved, message);
                    problems.suggest(unknown, ours);
                    continue;
                }
                _ => {
                    self.others.push((key, node));
                    continue;
                }
            };
            let fields = self.plain_fields(node, "a resource");
            resources.extend(fields.map(|fields| Resource { key, fields, kind }));
        }
        self.learn_stores(&resources);
        resources
    }

    fn learn_stores(&mut self, resources: &[Resource<'d>]) {
        let own = resources.iter().filter(|resource| resource.is_store());
        self.stores.extend(own.map(|store| (store.name(), store.name())));
        for (key, node) in &self.others {
            let property = |key| node.get_merged("Properties")?.get_merged(key);
            if node.get_merged("Type").is_some_and(|it| it.raw_text() == ALIAS)
                && let Some(store) = property("PolicyStoreId").and_then(Call::of)
                && let Some(store) = store.target()
            {
                self.stores.insert(key.raw_text(), store);
                self.stores.extend(property("AliasName").map(|name| (name.raw_text(), store)));
            }
        }
    }

    /// The logical id of the store or of its parameter, or else how the store's id is written.
    fn store_of(&mut self, resource: &Resource<'d>) -> String {
        if resource.is_store() {
            return resource.name().to_owned();
        }
        let Some(node) = resource.property(resource.store_key()) else {
            let message = format!("`{}` is missing", resource.store_key());
            self.resolver.problems.error(resource.key, Code::MissingKey, message);
            return String::new();
        };
        let node = self.resolver.follow(node).unwrap_or(node);
        let named = references(node).into_iter().chain(node.text());
        let known: BTreeSet<&&str> = named.filter_map(|name| self.stores.get(name)).collect();
        if let (Some(store), 1) = (known.first(), known.len()) {
            return store.to_string();
        }
        match (Call::of(node).and_then(Call::target), node.text()) {
            (Some(name), _) | (_, Some(name)) => name.to_owned(),
            (None, None) => yaml_text::flow(node),
        }
    }

    /// A `select` for the store that a resource belongs to.
    fn path_to(&self, store: &str, resource: &Resource<'d>) -> String {
        for section in ["Resources", "Parameters"] {
            if self.root.get(section).and_then(|it| it.get(store)).is_some() {
                return format!("$.{section}{}", select::step(store));
            }
        }
        let id = format!(".Properties.{}", resource.store_key());
        format!("$.Resources[?@{id} == $.Resources{}{id}]", select::step(resource.name()))
    }

    /// The logical ids that are picked. Text that lies in no resource of ours is added as it is.
    fn choose(
        &mut self,
        picks: &[Pick<'d>],
        resources: &[Resource<'d>],
        reading: &mut Reading<'_>,
    ) -> BTreeSet<&'d str> {
        let ours: BTreeSet<&str> = resources.iter().map(Resource::name).collect();
        let mut chosen = BTreeSet::new();
        for pick in picks {
            match pick.way[..] {
                [(_, Step::Key("Resources" | "Parameters")), (_, Step::Key(name))] => {
                    chosen.insert(name);
                }
                [(_, Step::Key("Resources")), (_, Step::Key(name)), ..] if ours.contains(name) => {
                    chosen.insert(name);
                }
                _ => {
                    if let Some(text) = self.resolver.text(pick.node) {
                        reading.add(pick.node, text, picked::names(pick), Role::Any);
                    }
                }
            }
        }
        chosen
    }

    /// Nothing if the resource is not deployed, or has an error.
    fn read(&mut self, resource: &Resource<'d>, reading: &mut Reading<'_>) -> Option<()> {
        if let Some(condition) = resource.fields.get("Condition")
            && !self.resolver.holds(condition)?
        {
            let message = format!(
                "`{}` is left out, because its condition `{}` is false",
                resource.name(),
                condition.raw_text()
            );
            reading.problems.warn(condition, Code::PolicyPassedOver, message);
            return None;
        }
        let properties = self.mapping(&resource.fields, "Properties")?;
        match resource.kind {
            ResourceKind::Store | ResourceKind::AgentCoreEngine => {
                let schema = self.resolver.optional(properties.get("Schema"))??;
                let schema = self.fields(schema, "Schema")?;
                self.text(resource, &schema, "CedarJson", Role::Any, reading)
            }
            ResourceKind::Template => {
                self.text(resource, &properties, "Statement", Role::Template, reading)
            }
            ResourceKind::Policy => {
                match self.definition(&properties, ["Static", "TemplateLinked"])? {
                    ("Static", body) => {
                        self.text(resource, &body, "Statement", Role::StaticPolicy, reading)
                    }
                    (_, body) => self.link(resource, &body, reading),
                }
            }
            ResourceKind::AgentCorePolicy => {
                if let Some(mode) = self.resolver.optional(properties.get("EnforcementMode"))?
                    && self.resolver.known_text(mode)? == "LOG_ONLY"
                {
                    reading.pass_over_log_only(mode);
                    return None;
                }
                let (_, body) = self.definition(&properties, ["Cedar", "Policy"])?;
                self.text(resource, &body, "Statement", Role::StaticPolicy, reading)
            }
        }
    }

    fn fields(&mut self, node: Node<'d>, key: &str) -> Option<Fields<'d>> {
        let node = self.resolver.follow(node)?;
        if let Some(call) = Call::of(node) {
            return self.resolver.unsupported(call);
        }
        self.plain_fields(node, &format!("`{key}`"))
    }

    /// Refuses a macro among the keys, since it may add to them.
    fn plain_fields(&mut self, node: Node<'d>, what: &str) -> Option<Fields<'d>> {
        let fields = self.resolver.problems.fields_but(node, what, &[], |_| true)?;
        match fields.get("Fn::Transform") {
            Some(node) => self.resolver.unsupported(Call::transform(node)),
            None => Some(fields),
        }
    }

    fn mapping(&mut self, owner: &Fields<'d>, key: &str) -> Option<Fields<'d>> {
        let node = self.resolver.problems.required(owner, key)?;
        self.fields(node, key)
    }

    fn definition(
        &mut self,
        properties: &Fields<'d>,
        keys: [&'static str; 2],
    ) -> Option<(&'static str, Fields<'d>)> {
        let definition = self.mapping(properties, "Definition")?;
        let [first, second] = keys.map(|key| self.resolver.optional(definition.get(key)));
        match (first?, second?) {
            (Some(body), None) => Some((keys[0], self.fields(body, keys[0])?)),
            (None, Some(body)) => Some((keys[1], self.fields(body, keys[1])?)),
            _ => {
                let message =
                    format!("`Definition` must have either `{}` or `{}`", keys[0], keys[1]);
                self.resolver.problems.fail(definition.node, Code::HostInvalid, message)
            }
        }
    }

    fn text(
        &mut self,
        resource: &Resource<'d>,
        owner: &Fields<'d>,
        key: &str,
        role: Role,
        reading: &mut Reading<'_>,
    ) -> Option<()> {
        let node = self.resolver.problems.required(owner, key)?;
        let text = self.resolver.text(node)?;
        let mut names = vec![Name::from(resource.name())];
        names.extend(resource.property("Name").and_then(Node::text).map(Name::from));
        reading.add(resource.key, text, names, role);
        Some(())
    }

    fn link(
        &mut self,
        resource: &Resource<'d>,
        body: &Fields<'d>,
        reading: &mut Reading<'_>,
    ) -> Option<()> {
        let named = self.resolver.problems.required(body, "PolicyTemplateId")?;
        let named = self.resolver.follow(named)?;
        let is_parameter =
            |name: &&str| self.root.get("Parameters").and_then(|it| it.get(name)).is_some();
        let template = match Call::of(named).and_then(Call::target) {
            Some(name) if !is_parameter(&name) => name.into(),
            _ => self.resolver.known_text(named)?.into(),
        };
        let mut values = HashMap::new();
        for (key, slot) in [("Principal", SlotId::principal()), ("Resource", SlotId::resource())] {
            if let Some(node) = self.resolver.optional(body.get(key))? {
                values.insert(slot, self.uid(node, key, reading)?);
            }
        }
        let source = Arc::clone(&self.root.document.source);
        let excerpt = Excerpt { source, span: resource.key.span().to(resource.fields.node.span()) };
        reading.contents.links.push(Link { id: resource.name().into(), template, values, excerpt });
        Some(())
    }

    fn uid(&mut self, node: Node<'d>, key: &str, reading: &mut Reading<'_>) -> Option<EntityUID> {
        let fields = self.fields(node, key)?;
        let [entity_type, id] =
            ["EntityType", "EntityId"].map(|key| self.resolver.problems.required(&fields, key));
        let (entity_type, id) = (self.resolver.known_text(entity_type?)?, self.resolver.text(id?)?);
        reading.uid(node, &entity_type, id.text())
    }

    fn finish(self, reading: &mut Reading<'_>) {
        let mut problems = self.resolver.problems;
        let mut seen = BTreeSet::new();
        for (node, name) in &self.resolver.stand_ins {
            if seen.len() < limits::UNKNOWN_NAMES && seen.insert(name) {
                let message = format!(
                    "only a deployment knows `{name}`, so it stays as `${{{name}}}`; set it under \
                     the fixture's `variables`"
                );
                problems.warn(*node, Code::HostUnresolved, message);
            }
        }
        reading.problems.absorb(problems);
    }
}
