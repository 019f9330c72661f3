//! Reads the statement, link or schema of one resource.

use std::collections::HashMap;
use std::sync::Arc;

use precedent_base::input::{Code, Fields, Node};
use precedent_base::model::{Cause, Name, OpaqueInput};

use super::resources::{Resource, ResourceKind, Template, excerpt};
use crate::engine::host::deployment::Varying;
use crate::load::hosts::contents::{Link, Reading, Role};
use crate::load::hosts::functions::{Call, Filled, Presence, merged};
use crate::official::SlotId;

impl<'d> Template<'_, 'd> {
    /// `None` if the resource is not deployed, or has an error.
    pub(super) fn read(
        &mut self,
        resource: &Resource<'d>,
        reading: &mut Reading<'_>,
    ) -> Option<()> {
        (self.resolver.current, self.resolver.owner) = (resource.stack, resource.name.clone());
        self.resolver.choices.clone_from(&resource.store.choices);
        let result = self.read_if_deployed(resource, reading);
        if result.is_some() {
            let retention = self.retention(resource);
            reading.contents.hosted.deployment.resources.insert(resource.name.clone(), retention);
        } else if !self.resolver.choices.is_empty() {
            self.note_left_out(resource);
        }
        self.resolver.choices.clear();
        self.resolver.current = 0;
        result
    }

    fn read_if_deployed(
        &mut self,
        resource: &Resource<'d>,
        reading: &mut Reading<'_>,
    ) -> Option<()> {
        if let Some(condition) = self.false_condition(resource.stack, resource.fields.node)? {
            let message = format!(
                "`{}` is left out, because its condition `{}` is false",
                resource.name,
                condition.raw_text()
            );
            reading.problems.warn(condition, Code::PolicyPassedOver, message);
            return None;
        }
        let properties = self.mapping(&resource.fields, "Properties")?;
        let (owner, key, role) = match resource.kind {
            ResourceKind::Store | ResourceKind::AgentCoreEngine => {
                let schema = self.resolver.optional(properties.get("Schema"))??;
                (self.fields(schema, "Schema")?, "CedarJson", Role::Any)
            }
            ResourceKind::Template => (properties, "Statement", Role::Template),
            ResourceKind::Policy => {
                match self.definition(&properties, ["Static", "TemplateLinked"])? {
                    ("Static", body) => (body, "Statement", Role::StaticPolicy),
                    (_, body) => return self.link(resource, &body, reading),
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
                (body, "Statement", Role::StaticPolicy)
            }
        };
        let node = self.resolver.problems.required(&owner, key)?;
        let mut names = vec![Name::from(&resource.name)];
        names.extend(resource.property("Name").and_then(Node::text).map(Name::from));
        self.add_text(resource.key, node, names, role, reading)
    }

    /// Notes a resource that another deployment could have among the policies.
    pub(super) fn note_left_out(&mut self, resource: &Resource<'d>) {
        self.resolver.dependencies.has_other_policies = true;
        let name = format!("{}, which is left out here", resource.name);
        let mut values = resource.fields.get("Properties").map(merged).unwrap_or_default();
        values.retain(|(key, _)| *key != "Description");
        self.note_resource(&name, resource.stack, resource.fields.node, &values);
    }

    /// Notes some of a resource's values, what they refer to, and when the resource is deployed.
    pub(super) fn note_resource(
        &mut self,
        name: &str,
        stack: usize,
        resource: Node<'d>,
        values: &[(&str, Node<'d>)],
    ) {
        self.resolver.within(stack, |it| it.note_all(name.to_owned(), Presence::Matters, values));
        self.note_conditions(name, stack, resource);
    }

    /// Notes under which conditions a resource is deployed.
    pub(super) fn note_conditions(&mut self, name: &str, stack: usize, resource: Node<'d>) {
        for (stack, resource) in self.with_parents(stack, resource) {
            let Some(condition) = resource.get_merged("Condition") else { continue };
            self.resolver.within(stack, |resolver| {
                resolver.note(name.to_owned(), Presence::Matters, &[("Condition", condition)]);
                resolver.depend_on_condition(condition.raw_text());
            });
        }
    }

    /// What keeps a resource in the account after it has left the template.
    fn retention(&self, resource: &Resource<'d>) -> Option<OpaqueInput> {
        let chain = self.with_parents(resource.stack, resource.fields.node).into_iter();
        let mut policies = chain.filter_map(|(_, node)| node.get_merged("DeletionPolicy"));
        let policy = policies.find(|policy| policy.raw_text() != "Delete")?;
        Some(OpaqueInput {
            name: format!("{}, which stays deployed after it leaves the template", resource.name),
            meaning: String::new(),
            text: format!("DeletionPolicy: {}", policy.source_text()),
            place: policy.place(),
        })
    }

    pub(super) fn add_text(
        &mut self,
        owner: Node<'d>,
        node: Node<'d>,
        names: Vec<Name>,
        role: Role,
        reading: &mut Reading<'_>,
    ) -> Option<()> {
        let node = self.resolver.follow(node)?;
        let text = self.resolver.text(node)?;
        let varying = self.varying(&text);
        let source = reading.add(owner, text.part, names, role);
        self.texts.push((Arc::clone(&source), text.holes.iter().map(|hole| hole.span).collect()));
        reading.contents.hosted.deployment.statements.extend(varying.map(|it| (source, it)));
        Some(())
    }

    /// `None` for a text that is the same in every deployment.
    fn varying(&self, text: &Filled) -> Option<Varying> {
        let choices = &self.resolver.choices;
        if text.holes.is_empty() && choices.is_empty() {
            return None;
        }
        let condition = if choices.is_empty() { None } else { Some(Cause::digest(choices).into()) };
        Some(Varying { text: text.text().to_owned(), holes: text.holes.clone(), condition })
    }

    fn fields(&mut self, node: Node<'d>, key: &str) -> Option<Fields<'d>> {
        let node = self.resolver.follow(node)?;
        if let Some(call) = Call::of(node) {
            return self.resolver.unsupported(call);
        }
        self.plain_fields(node, &format!("`{key}`"))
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

    fn link(
        &mut self,
        resource: &Resource<'d>,
        body: &Fields<'d>,
        reading: &mut Reading<'_>,
    ) -> Option<()> {
        let template = self.resolver.problems.required(body, "PolicyTemplateId")?;
        let template = self.template_named_by(template)?.into();
        let (mut values, mut ids) = (HashMap::new(), Vec::new());
        for (key, slot) in [("Principal", SlotId::principal()), ("Resource", SlotId::resource())] {
            let Some(node) = self.resolver.optional(body.get(key))? else { continue };
            let fields = self.fields(node, key)?;
            let [entity_type, id] =
                ["EntityType", "EntityId"].map(|key| self.resolver.problems.required(&fields, key));
            let entity_type = self.resolver.known_text(entity_type?)?;
            let id = self.resolver.text(id?)?;
            values.insert(slot, reading.uid(node, &entity_type, id.text())?);
            ids.push((slot, id));
        }
        let id = Name::from(&resource.name);
        for (slot, text) in ids {
            let varying = self.varying(&text).map(|text| (id.clone(), slot, text));
            reading.contents.hosted.deployment.links.extend(varying);
        }
        let excerpt = excerpt(resource.key, resource.fields.node);
        reading.contents.links.push(Link { id, template, values, excerpt });
        Some(())
    }

    /// The logical id of a template, or else the text of its id.
    fn template_named_by(&mut self, node: Node<'d>) -> Option<String> {
        let (stack, node) = self.resolver.origin(node)?;
        self.resolver.within(stack, |resolver| {
            let (stack, inner) = resolver.origin(split_at_bar(node).unwrap_or(node))?;
            let resource = resolver.within(stack, |resolver| {
                let name = Call::of(inner)?.target().filter(|name| !resolver.is_parameter(name))?;
                Some(resolver.unique(name))
            });
            resource.or_else(|| resolver.known_text(node))
        })
    }
}

/// The `X` of `!Select [1, !Split ["|", X]]`. A template's `Ref` is its store's id, a bar and its own.
fn split_at_bar(node: Node<'_>) -> Option<Node<'_>> {
    second_argument(second_argument(node, "Select", "1")?, "Split", "|")
}

fn second_argument<'d>(node: Node<'d>, function: &str, first: &str) -> Option<Node<'d>> {
    let mut arguments = Call::of(node).filter(|call| call.name == function)?.argument.items();
    if arguments.next()?.raw_text() == first { arguments.next() } else { None }
}
