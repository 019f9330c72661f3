//! What Terraform's policies depend on: gateways, targets, identity sources and input variables.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::{Code, Excerpt, limits, paths};
use precedent_base::model::OpaqueInput;
use serde_json::{Value as Json, json};

use super::reader::{Reader, schema_of};
use super::resources::{Kind, Resource, at, text_at};
use crate::engine::{Declared, DeclaredKind, GatewayMode};
use crate::load::hosts::hosted::Gateway;
use crate::load::terraform::configuration::excerpt;
use crate::load::terraform::state::{Inputs, name_of};
use crate::load::terraform::value::{
    Cause, Value, settable_name, with_placeholders, without_layout, written,
};

/// A reviewer is shown this much of a block.
const MOST_SHOWN: usize = 400;

/// `meaning` is only compared, since it may hold the values of variables.
fn opaque(name: String, meaning: String, at: &Excerpt) -> OpaqueInput {
    let text = written(at);
    let text = text[..text.floor_char_boundary(MOST_SHOWN)].to_owned();
    OpaqueInput { name, meaning, text, place: at.place() }
}

impl<'c> Reader<'_, 'c> {
    pub fn note(&mut self, name: String, meaning: String, at: &Excerpt) {
        self.reading.contents.hosted.inputs.push(opaque(name, meaning, at));
    }

    pub(crate) fn note_block(&mut self, name: String, at: &Excerpt) {
        self.note(name, without_layout(at), at);
    }

    /// A value that was a variable's and is now written out gives the same policy here, but not in
    /// a deployment that sets the variable.
    pub(crate) fn note_variables_of(&mut self, resource: &Resource<'c>, inputs: Inputs) {
        let name = format!("the variables that {} depends on", resource.id(&self.evaluator));
        let meaning = Vec::from_iter(inputs.iter().map(|input| &**input)).join("\n");
        let names = Vec::from_iter(variables(&inputs)).join(", ");
        let definition =
            OpaqueInput { name, meaning, text: names, place: resource.excerpt().place() };
        self.reading.contents.hosted.deployment.definitions.push(definition);
        self.inputs.extend(inputs);
    }

    pub fn declare(&mut self, kind: DeclaredKind, resource: &Resource<'c>, arguments: &Value) {
        let leaf = |part: &Value| match part.to_text() {
            Ok(text) => Ok(Json::from(with_placeholders(&text.text))),
            Err(_) => Ok(Json::from(format!("${{{}}}", part.describe()))),
        };
        let properties = arguments.to_json_with(&leaf).unwrap_or_default();
        let declared = Declared {
            kind,
            id: resource.id(&self.evaluator),
            properties,
            excerpt: resource.excerpt(),
        };
        self.reading.contents.hosted.deployment.declared.push(declared);
    }

    /// Notes the store's schema, in case the fixture names another, and its identity source.
    pub(crate) fn read_attached(&mut self, resource: &Resource<'c>) {
        if let Some(schema) =
            schema_of(resource, &mut self.evaluator).unwrap_or_else(|it| Some(Value::Failed(it)))
        {
            let input = opaque(
                "the schema of the policy store".to_owned(),
                schema.describe(),
                &resource.excerpt(),
            );
            let folder = Arc::from(&*self.evaluator.configuration.root);
            self.reading.contents.hosted.deployment.schemas.push((folder, input));
        }
        if resource.kind == Kind::IdentitySource {
            let wanted = ["principal_entity_type", "configuration"];
            let (arguments, inputs) = self.evaluator.tracking(|it| resource.arguments(&wanted, it));
            let name = format!("the identity source {}", resource.id(&self.evaluator));
            self.note(name, format!("{} {inputs:?}", arguments.describe()), &resource.excerpt());
            self.inputs.extend(inputs);
            self.declare(DeclaredKind::IdentitySource, resource, &arguments);
        }
    }

    /// Reads the gateways that may use an engine, and their targets.
    pub(crate) fn read_gateways(&mut self, engine: Option<&str>) {
        let found = self.found;
        let of_kind = |kind| found.resources.iter().filter(move |it| it.kind == kind);
        let (mut others, mut has_own) = (Vec::new(), false);
        for gateway in of_kind(Kind::Gateway) {
            let key = "policy_engine_configuration";
            let (arguments, inputs) = self.evaluator.tracking(|it| gateway.arguments(&[key], it));
            let arn =
                text_at(&arguments, &[key, "arn"]).unwrap_or_else(|_| Some(arguments.describe()));
            let is_other = |it: &Resource<'_>| {
                Some(&*it.instance.address) != engine
                    && arn.as_ref().is_some_and(|arn| it.is_named_by(arn))
            };
            match &arn {
                Some(arn) if engine.is_some() && !of_kind(Kind::AgentCoreEngine).any(is_other) => {
                    self.read_gateway(gateway, (&arguments, arn), inputs);
                    has_own = true;
                }
                _ => others.push(gateway),
            }
        }
        for target in of_kind(Kind::Target) {
            let identifier =
                target.arguments(&["gateway_identifier"], &mut self.evaluator).describe();
            if !has_own || !others.iter().any(|gateway| gateway.is_named_by(&identifier)) {
                let wanted = ["name", "target_configuration"];
                let (arguments, inputs) =
                    self.evaluator.tracking(|it| target.arguments(&wanted, it));
                self.inputs.extend(inputs.into_iter().chain(target.inputs.iter().cloned()));
                self.declare(DeclaredKind::Target, target, &arguments);
            }
        }
        // Targets that cannot be worked out are like one whose tools no file lists.
        for (_, declaration, failure) in
            found.failed.iter().filter(|(kind, ..)| *kind == Some(Kind::Target))
        {
            let (id, excerpt) = (name_of(*declaration), declaration.excerpt());
            let needed = match &failure.cause {
                Cause::Unknown(name) => settable_name(name),
                _ => failure.within.as_deref().unwrap_or(&id),
            };
            let properties = json!({ "name": format!("${{{needed}}}"), "declaration": without_layout(&excerpt) });
            let declared = Declared { kind: DeclaredKind::Target, id, properties, excerpt };
            self.reading.contents.hosted.deployment.declared.push(declared);
        }
    }

    fn read_gateway(
        &mut self,
        gateway: &Resource<'c>,
        (arguments, arn): (&Value, &str),
        inputs: Inputs,
    ) {
        let (name, at_gateway) = (gateway.id(&self.evaluator), gateway.excerpt());
        let written_mode = at(arguments, &["policy_engine_configuration", "mode"]).ok().flatten();
        let known_mode = written_mode.and_then(|mode| mode.known_text().ok());
        let mode = if known_mode.as_deref() == Some("LOG_ONLY") {
            GatewayMode::LogOnly
        } else {
            GatewayMode::Enforce
        };
        let authorizer = gateway
            .arguments(&["authorizer_type", "authorizer_configuration"], &mut self.evaluator);
        // A mode that is written out is compared as a part of the host's rule.
        let varying_mode = if inputs.is_empty() && known_mode.is_some() {
            String::new()
        } else {
            format!("{} {inputs:?}", arguments.describe())
        };
        self.note(
            format!("the gateway {name}"),
            format!("{arn} {} {varying_mode}", authorizer.describe()),
            &at_gateway,
        );
        let hosted = &mut self.reading.contents.hosted;
        hosted.deployment.may_enforce |= !inputs.is_empty();
        if known_mode.is_none() {
            hosted.deployment.assumptions.insert(format!("`{name}` enforces the policies"));
        }
        let written =
            opaque(format!("the mode of the gateway {name}"), format!("{mode:?}"), &at_gateway);
        hosted.gateways.push(Gateway { name, mode, written });
        self.inputs.extend(inputs);
    }

    pub(crate) fn note_choices(&mut self) {
        for (name, choice) in std::mem::take(&mut self.evaluator.choices) {
            let unused =
                Vec::from_iter(choice.unused.iter().filter(|(_, content)| content.is_some()));
            self.note(
                format!("what `{name}` chooses between"),
                format!("{:?} {unused:?}", choice.inputs),
                &choice.at,
            );
            self.inputs.extend(choice.inputs);
        }
    }

    /// Notes what another deployment could have in place of what was read.
    pub fn finish(&mut self) {
        self.note_choices();
        for (name, declaration) in &self.found.unread {
            let message = format!("`{name}` may create policies, which are not read");
            self.warn(Code::HostUnresolved, message, &declaration.excerpt());
            self.note_block(format!("{name}, which may create policies"), &declaration.excerpt());
            let assumption = format!("`{name}` creates no policy");
            self.reading.contents.hosted.deployment.assumptions.insert(assumption);
        }
        self.note_unknown_names();
        self.note_variables();
        let configuration = self.evaluator.configuration;
        let files = &mut self.reading.contents.hosted.nested_files;
        for module in configuration.modules.values() {
            files.extend((module.folder != configuration.root).then(|| module.folder.clone()));
            files.extend(module.files.iter().map(|file| file.source.path.to_path_buf()));
        }
        files.extend(std::mem::take(&mut self.evaluator.read_files));
    }

    fn note_unknown_names(&mut self) {
        let mut reported = BTreeSet::new();
        for (name, used) in std::mem::take(&mut self.unknown) {
            let settable = settable_name(&name).to_owned();
            let mut sources = self.evaluator.sources.iter();
            if let Some((_, block)) =
                sources.find(|(address, _)| name.starts_with(&format!("{address}.")))
            {
                let definition =
                    opaque(format!("the source of {settable}"), without_layout(block), block);
                self.reading.contents.hosted.deployment.definitions.push(definition);
            }
            if reported.len() < limits::UNKNOWN_NAMES && reported.insert(settable.clone()) {
                let message = format!(
                    "only a deployment knows `{settable}`, so it stays as `${{{name}}}`; set it under the fixture's `variables`"
                );
                self.warn(Code::HostUnresolved, message, &used);
            }
        }
    }

    fn note_variables(&mut self) {
        let (configuration, inputs) =
            (self.evaluator.configuration, std::mem::take(&mut self.inputs));
        let mut with_values = Vec::new();
        for variable in variables(&inputs) {
            for file in &configuration.other_values {
                let Some(value) = file.body.get_attribute(&variable["var.".len()..]) else {
                    continue;
                };
                let at = excerpt(&file.source, &value.value);
                let name = format!(
                    "{variable} in {}",
                    paths::relative(&file.source.path, &configuration.root)
                );
                let input =
                    OpaqueInput { text: String::new(), ..opaque(name, without_layout(&at), &at) };
                self.reading.contents.hosted.inputs.push(input);
            }
            if !matches!(self.evaluator.named(0, variable), Ok(Value::Unknown(_))) {
                with_values.push(format!("`{variable}`"));
            }
        }
        if !with_values.is_empty() {
            let clause = format!("no deployment overrides {}", with_values.join(", "));
            self.reading.contents.hosted.deployment.assumptions.insert(clause);
        }
    }
}

/// The variables among inputs, without the definitions that lead to them.
fn variables(inputs: &Inputs) -> impl Iterator<Item = &str> {
    inputs.iter().map(|input| &**input).filter(|input| !input.contains(' '))
}
