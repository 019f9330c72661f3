//! What is attached to a policy store and decides how its policies are enforced: its schema, its
//! identity sources, its aliases and its gateways.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::Node;

use super::resources::{ALIAS, GATEWAY, Other, Resource, Template};
use crate::engine::{DeclaredKind, Host};
use crate::load::hosts::contents::Reading;
use crate::load::hosts::functions::{Call, Presence, Reference, merged, opaque, references};
use crate::load::hosts::hosted::Gateway;

const IDENTITY_SOURCE: &str = "AWS::VerifiedPermissions::IdentitySource";

impl<'d> Template<'_, 'd> {
    /// `stores` are those of the `chosen` resources.
    pub(super) fn read_attached(
        &mut self,
        chosen: &[Resource<'d>],
        stores: &BTreeSet<String>,
        reading: &mut Reading<'_>,
    ) {
        for store in chosen {
            if let Some(schema) = store.property("Schema") {
                self.resolver.current = store.stack;
                self.note_schema(schema, reading);
            }
        }
        for other in self.others.clone() {
            self.resolver.current = other.stack;
            let name = self.resolver.unique(other.key.raw_text());
            self.resolver.owner.clone_from(&name);
            match other.type_name() {
                ALIAS | IDENTITY_SOURCE
                    if self.may_use(other.property("PolicyStoreId"), stores) =>
                {
                    let name = format!("{name}, which is attached to the policy store");
                    self.note_resource(&name, other.stack, other.node, &other.properties());
                    if other.type_name() == IDENTITY_SOURCE {
                        self.declare(DeclaredKind::IdentitySource, other, reading);
                    }
                }
                GATEWAY if reading.contents.hosted.host != Some(Host::VerifiedPermissions) => {
                    self.read_gateway(&name, other, stores, reading);
                }
                _ => {}
            }
        }
        self.resolver.current = 0;
    }

    /// The service decides with the store's own schema, whichever one the fixture names.
    fn note_schema(&mut self, schema: Node<'d>, reading: &mut Reading<'_>) {
        let (name, values) = ("the schema of the policy store".to_owned(), [("Schema", schema)]);
        self.resolver.depend_on(schema);
        if references(schema).iter().any(|it| !matches!(it, Reference::Value(_))) {
            // Only one of its forms is read.
            return self.resolver.note(name, Presence::Matters, &values);
        }
        let file = Arc::clone(&schema.document.source.path);
        let schemas = &mut reading.contents.hosted.deployment.schemas;
        schemas.extend(opaque(name, &values).map(|input| (file, input)));
    }

    /// Whether a value may name one of these stores. It does not if it names only other resources.
    fn may_use(&mut self, node: Option<Node<'d>>, stores: &BTreeSet<String>) -> bool {
        let Some(node) = node else { return false };
        let named = self.resolver.names_behind(node);
        let known: Vec<_> = named.iter().filter_map(|name| self.stores.get(name)).collect();
        known.is_empty() || known.iter().any(|store| stores.contains(&store.name))
    }

    fn read_gateway(
        &mut self,
        name: &str,
        gateway: Other<'d>,
        stores: &BTreeSet<String>,
        reading: &mut Reading<'_>,
    ) -> Option<()> {
        let configuration = gateway.property("PolicyEngineConfiguration")?;
        if !self.may_use(Some(configuration), stores) {
            return None;
        }
        let mut values = merged(configuration);
        // A mode that is written out is compared as a part of the host's rule.
        values.retain(|(key, value)| *key != "Mode" || Call::of(*value).is_some());
        if Call::of(configuration).is_some() {
            values = vec![("PolicyEngineConfiguration", configuration)];
        }
        for key in ["AuthorizerType", "AuthorizerConfiguration"] {
            values.extend(gateway.property(key).map(|value| (key, value)));
        }
        self.note_resource(&format!("the gateway {name}"), gateway.stack, gateway.node, &values);

        // If its mode cannot be worked out, the policies are tested as they are when enforced.
        let errors = self.resolver.problems.errors.len();
        let mode = self.mode_of(gateway, configuration);
        self.resolver.forget_errors(errors);
        let hosted = &mut reading.contents.hosted;
        hosted.deployment.may_enforce |= !std::mem::take(&mut self.resolver.choices).is_empty();
        match mode {
            Some(Some((node, mode))) => hosted.gateways.extend(Gateway::new(name, node, &mode)),
            Some(None) => {}
            None => {
                hosted.gateways.extend(Gateway::new(name, configuration, "ENFORCE"));
                hosted.deployment.assumptions.insert(format!("`{name}` enforces the policies"));
            }
        }
        Some(())
    }

    /// `Some(None)` for a gateway that is not deployed, or has no engine.
    fn mode_of(
        &mut self,
        gateway: Other<'d>,
        configuration: Node<'d>,
    ) -> Option<Option<(Node<'d>, String)>> {
        if self.false_condition(gateway.stack, gateway.node)?.is_some() {
            return Some(None);
        }
        let Some(configuration) = self.resolver.optional(Some(configuration))? else {
            return Some(None);
        };
        let mode = configuration.get_merged("Mode")?;
        Some(Some((mode, self.resolver.known_text(mode)?)))
    }
}
