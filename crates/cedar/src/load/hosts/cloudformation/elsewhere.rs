//! What may add policies to a store without the template holding them.

use std::collections::BTreeSet;

use precedent_base::input::{Code, Node};

use super::resources::{GATEWAY, Other, Template, mentions, name_of_id, refuse_macro};
use crate::load::hosts::contents::Reading;
use crate::load::hosts::functions::{Presence, merged};
use crate::load::hosts::nested::STACK_TYPES;

/// The macros of AWS that add no resource of ours.
const HARMLESS_MACROS: [&str; 4] =
    ["AWS::Serverless", "AWS::LanguageExtensions", "AWS::SecretsManager", "AWS::CodeDeploy"];

impl<'d> Template<'_, 'd> {
    /// Reports macros, custom resources and the nested stacks that cannot be read.
    pub(super) fn look_elsewhere(&mut self, stores: &BTreeSet<String>, reading: &mut Reading<'_>) {
        let mut has_store = Vec::new();
        for stack in 0..self.resolver.stacks.len() {
            let parent = self.resolver.stacks[stack].parent.as_ref();
            has_store.push(match parent.map(|parent| (parent.stack, parent.resource)) {
                Some((parent, resource)) => self.is_given_store(parent, resource, stores),
                None => true,
            });
            if has_store[stack] {
                self.resolver.current = stack;
                self.look_at_macros(reading);
            }
        }
        for other in self.others.clone() {
            self.resolver.current = other.stack;
            let (name, kind) = (other.key.raw_text(), other.type_name());
            let is_given_store = self.is_given_store(other.stack, other.node, stores);
            if kind.is_empty() {
                let makes_more = [STACK_TYPES[0], STACK_TYPES[1], GATEWAY, "Custom::"];
                let is_loop = name.starts_with("Fn::ForEach");
                if is_loop && is_given_store && mentions(other.node, &makes_more)
                    || !is_loop && has_store[other.stack]
                {
                    refuse_macro(other.key, reading.problems);
                }
            } else if !is_given_store {
                continue;
            } else if STACK_TYPES.contains(&kind) && self.resolver.nested(name).is_none() {
                let message =
                    format!("the nested stack `{name}` is given the policy store, and is not read");
                self.note_unread(other, message, reading);
                if let Some(warning) = reading.problems.warnings.last_mut() {
                    let help = "if it has policies, list its template under `policies` too";
                    warning.help = Some(help.to_owned());
                }
            } else if runs_own_code(kind) {
                let message = format!(
                    "`{name}` is given the policy store; if it adds policies, list those under \
                     `policies` too"
                );
                self.note_unread(other, message, reading);
            }
        }
        self.resolver.current = 0;
    }

    fn look_at_macros(&mut self, reading: &mut Reading<'_>) {
        let all = self.resolver.stack().root.get("Transform");
        for node in all.into_iter().flat_map(|it| [it].into_iter().chain(it.items())) {
            let name = node.get("Name").unwrap_or(node).raw_text();
            if name.is_empty() || HARMLESS_MACROS.iter().any(|it| name.starts_with(it)) {
                continue;
            }
            let message = format!(
                "the macro `{name}` may add or change policies; if it does, name the processed \
                 template"
            );
            reading.problems.warn(node, Code::HostUnresolved, message);
            let assumption = format!("the macro `{name}` adds and changes no policy");
            reading.contents.hosted.deployment.assumptions.insert(assumption);
            let label = format!("the macro {}", self.resolver.qualified(name));
            self.resolver.note_all(label, Presence::Matters, &[("Transform", node)]);
        }
    }

    fn is_given_store(
        &mut self,
        stack: usize,
        resource: Node<'d>,
        stores: &BTreeSet<String>,
    ) -> bool {
        let properties = resource.get_merged("Properties").unwrap_or(resource);
        let named = self.resolver.within(stack, |resolver| resolver.names_behind(properties));
        let is_ours =
            |name: &str| stores.contains(self.stores.get(name).map_or(name, |store| &store.name));
        // A store from outside the template may be passed on as it is written for the policies.
        let passed = properties.get_merged("Parameters").unwrap_or(properties);
        named.iter().any(|name| is_ours(name))
            || merged(passed).into_iter().any(|(_, value)| is_ours(&name_of_id(value)))
    }

    fn note_unread(&mut self, other: Other<'d>, message: String, reading: &mut Reading<'_>) {
        reading.problems.warn(other.key, Code::HostUnresolved, message);
        let name = self.resolver.unique(other.key.raw_text());
        let assumption = format!("`{name}` adds no policy that is not listed");
        reading.contents.hosted.deployment.assumptions.insert(assumption);
        let name = format!("{name}, which is given the policy store and is not read");
        self.note_resource(&name, other.stack, other.node, &other.properties());
    }
}

fn runs_own_code(kind: &str) -> bool {
    kind.starts_with("Custom::")
        || kind.ends_with("::MODULE")
        || kind == "AWS::CloudFormation::CustomResource"
}
