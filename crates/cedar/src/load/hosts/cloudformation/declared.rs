//! The resources from which a gateway's schema and a token's principal are made.

use precedent_base::input::{Kind, Node};
use serde_json::Value as Json;

use super::resources::{GATEWAY, Other, Resource, ResourceKind, Template, excerpt};
use crate::engine::{Declared, DeclaredKind};
use crate::load::hosts::contents::Reading;
use crate::load::hosts::functions::{Call, Presence, canonical, merged};
use crate::load::json;

const TARGET: &str = "AWS::BedrockAgentCore::GatewayTarget";

/// The properties whose functions are worked out. The policies do not depend on the others.
const NEEDED: [&str; 8] = [
    "Name",
    "ValidationMode",
    "InlinePayload",
    "UserPoolArn",
    "EntityIdPrefix",
    "PrincipalEntityType",
    "GroupEntityType",
    "GroupClaim",
];

impl<'d> Template<'_, 'd> {
    /// Adds the targets of the gateways that may use the policies, and how each policy is created.
    pub(super) fn declare_gateway(&mut self, chosen: &[Resource<'d>], reading: &mut Reading<'_>) {
        for policy in chosen.iter().filter(|it| it.kind == ResourceKind::AgentCorePolicy) {
            let properties = ["Name", "ValidationMode"].into_iter().filter_map(|key| {
                let node = policy.property(key)?;
                Some((key, self.plain_json(node, "")))
            });
            let (properties, excerpt) =
                (properties.collect(), excerpt(policy.key, policy.fields.node));
            let declared = Declared {
                kind: DeclaredKind::AgentCorePolicy,
                id: policy.name.clone(),
                properties,
                excerpt,
            };
            reading.contents.hosted.deployment.declared.push(declared);
        }
        for target in self.others.clone().into_iter().filter(|it| it.type_name() == TARGET) {
            self.resolver.current = target.stack;
            if !self.has_other_gateway(target, reading) {
                self.declare(DeclaredKind::Target, target, reading);
            }
        }
        self.resolver.current = 0;
    }

    fn has_other_gateway(&mut self, target: Other<'d>, reading: &Reading<'_>) -> bool {
        let own = &reading.contents.hosted.gateways;
        let named = target
            .property("GatewayIdentifier")
            .map(|it| self.resolver.names_behind(it))
            .unwrap_or_default();
        let is_named = |gateway: &Other<'d>| {
            let prefix = &self.resolver.stacks[gateway.stack].prefix;
            named.contains(&format!("{prefix}{}", gateway.key.raw_text()))
        };
        !own.is_empty()
            && !own.iter().any(|gateway| named.contains(&gateway.name))
            && self.others.iter().filter(|it| it.type_name() == GATEWAY).any(is_named)
    }

    /// A resource whose condition is false is only noted, for the deployments that have it.
    pub(super) fn declare(
        &mut self,
        kind: DeclaredKind,
        resource: Other<'d>,
        reading: &mut Reading<'_>,
    ) {
        let id = self.resolver.unique(resource.key.raw_text());
        self.resolver.owner.clone_from(&id);
        let (errors, unknown_names) =
            (self.resolver.problems.errors.len(), self.resolver.unknown_names.len());
        self.note_conditions(&id, resource.stack, resource.node);
        if self.false_condition(resource.stack, resource.node).flatten().is_some() {
            let values = resource.properties();
            self.resolver.note(format!("{id}, which is left out here"), Presence::Matters, &values);
        } else if let Some(properties) = resource.node.get_merged("Properties") {
            let properties = self.plain_json(properties, "");
            let declared =
                Declared { kind, id, properties, excerpt: excerpt(resource.key, resource.node) };
            reading.contents.hosted.deployment.declared.push(declared);
        }
        self.resolver.forget_errors(errors);
        self.resolver.unknown_names.truncate(unknown_names);
        self.resolver.choices.clear();
    }

    /// `key` is the one that the node stands under. A function that is not worked out gives `${…}`.
    fn plain_json(&mut self, node: Node<'d>, key: &str) -> Json {
        if Call::of(node).is_some() {
            let text = NEEDED.contains(&key).then(|| self.resolver.text(node)).flatten();
            return text
                .map_or_else(|| format!("${{{}}}", canonical(node)), |it| it.text().to_owned())
                .into();
        }
        match node.kind() {
            Kind::Null => Json::Null,
            Kind::Scalar => json::scalar(node),
            Kind::List => node.items().map(|item| self.plain_json(item, "")).collect(),
            Kind::Map => merged(node)
                .into_iter()
                .map(|(key, value)| (key, self.plain_json(value, key)))
                .collect(),
        }
    }
}
