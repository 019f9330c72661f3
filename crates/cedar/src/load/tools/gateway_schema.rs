//! Writes the Cedar schema that an AgentCore gateway makes from its tools.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::input::Diagnostic;

use super::definitions::invalid;
use crate::engine::service::target_of;
use crate::engine::{ACTION, PolicySet, Property, Shape, Tool};
use crate::load::calls::agentcore::{RESERVED_ACTIONS, gateways};
use crate::load::dogwood;
use crate::load::names::{id_of, quoted, sha256_hex};
use crate::official::ast::is_normalized_ident;

const PRINCIPALS: &str = "[OAuthUser, IamEntity, UnauthenticatedUser]";
const LONGEST_TYPE_NAME: usize = 480;

/// Collects the declarations of one schema.
struct Writer {
    /// The gateway's ARN, which is part of the name of each entity type that a tool needs.
    gateway: String,
    /// The types of that kind that the policies name.
    named_types: BTreeSet<String>,
    /// By name, each with what follows the name in its declaration.
    entity_types: BTreeMap<String, String>,
    /// The first of those names that two different types would have.
    clash: Option<String>,
}

/// The policies give the gateway's ARN, and the conditions that only the service can decide.
pub fn text(tools: &BTreeMap<String, Tool>, policies: &PolicySet) -> Result<String, Diagnostic> {
    let named = policies.named_entities();
    let types = named.iter().map(|uid| uid.entity_type().name().basename().to_string());
    let mut writer = Writer {
        gateway: gateways(policies).first().map_or("", |uid| id_of(uid)).to_owned(),
        named_types: types.filter(|name| name.starts_with("ID_")).collect(),
        entity_types: BTreeMap::new(),
        clash: None,
    };
    let clauses = clauses_by_action(policies);
    let context = |action: &str, own: String| {
        let names: BTreeSet<&String> =
            [None, Some(action)].iter().filter_map(|it| clauses.get(it)).flatten().collect();
        let clauses: String = names.into_iter().map(|name| format!(", {name}?: Bool")).collect();
        format!(
            "appliesTo {{\n    principal: {PRINCIPALS},\n    resource: Gateway,\n    context: {{\n      \
             {own},\n      system: {{ now: datetime }}, sessionId: String, isOutput: Bool{clauses}\n    }}\n  }};\n"
        )
    };
    let mut actions = "  action Mcp;\n  action CallTool in [Mcp];\n".to_owned();
    actions += "  // Stands for any tool that is added later.\n";
    actions += &format!(
        "  action UnknownTool in [CallTool] {}",
        context("UnknownTool", "output?: {}".to_owned())
    );
    let targets: BTreeSet<&str> = tools.keys().filter_map(|name| target_of(name)).collect();
    for target in &targets {
        actions += &format!("  action {} in [Mcp];\n", quoted(target));
    }
    for (name, tool) in tools {
        let target = target_of(name);
        if targets.contains(&**name) || RESERVED_ACTIONS.contains(&target.unwrap_or(name)) {
            let message = format!("`{name}` clashes with the name of a group of actions");
            return Err(invalid(message, &tool.definition));
        }
        let input = writer.type_of(&tool.input, &format!("{name}_Input"), "");
        let output =
            tool.output.as_ref().map(|shape| writer.type_of(shape, &format!("{name}_Output"), ""));
        if let Some(clash) = writer.clash.take() {
            let message = format!("two arguments of `{name}` would both have the type `{clash}`");
            return Err(invalid(message, &tool.definition));
        }
        let own = format!("input: {input},\n      output?: {}", output.as_deref().unwrap_or("{}"));
        let group = target.map(|target| format!(", {}", quoted(target))).unwrap_or_default();
        actions +=
            &format!("  action {} in [CallTool{group}] {}", quoted(name), context(name, own));
    }
    let types = writer.entity_types.iter().map(|(name, rest)| format!("  entity {name}{rest};\n"));
    Ok(format!(
        "namespace AgentCore {{\n  entity OAuthUser {{ id: String }} tags String;\n  \
         entity IamEntity {{ id: String }};\n  entity UnauthenticatedUser;\n  entity Gateway;\n{}\n{actions}}}\n",
        types.collect::<String>()
    ))
}

/// `None` has those of the policies that are not about exactly one action.
fn clauses_by_action(policies: &PolicySet) -> BTreeMap<Option<&str>, Vec<String>> {
    let mut clauses: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for policy in &policies.all {
        let scope = &policy.scope[ACTION];
        let action = scope.targets.as_ref().and_then(|it| it.first()).filter(|_| scope.exact);
        clauses.entry(action.map(id_of)).or_default().extend(dogwood::clauses(&policy.condition));
    }
    clauses
}

impl Writer {
    /// `path` leads to the value from its tool, and `last` is its last step.
    fn type_of(&mut self, shape: &Shape, path: &str, last: &str) -> String {
        let numbered = |shapes: &[Shape], prefix: &str, is_required| -> Vec<Property> {
            let property = |(index, shape): (usize, &Shape)| Property {
                name: format!("{prefix}{index}"),
                shape: shape.clone(),
                is_required,
            };
            shapes.iter().enumerate().map(property).collect()
        };
        match shape {
            Shape::Bool => "Bool".to_owned(),
            Shape::Long => "Long".to_owned(),
            Shape::Decimal => "decimal".to_owned(),
            Shape::String => "String".to_owned(),
            Shape::Formatted(name) => (*name).to_owned(),
            Shape::Null => self.declare("Null".to_owned(), String::new()),
            Shape::Unknown => self.declare("Unknown".to_owned(), String::new()),
            Shape::Enum(values) => {
                let values: Vec<String> = values.iter().map(|value| quoted(value)).collect();
                self.declare(self.type_name(path), format!(" enum [{}]", values.join(", ")))
            }
            Shape::Set(element) => format!("Set<{}>", self.type_of(element, path, last)),
            Shape::Tuple(shapes) => self.record(&numbered(shapes, "proj", true), path, capitalised),
            Shape::Union(shapes) => {
                self.record(&numbered(shapes, "typeChoice", false), path, capitalised)
            }
            Shape::Object(properties, None) => self.record(properties, path, str::to_owned),
            Shape::Object(properties, Some(others)) => {
                let attributes = self.record(properties, path, str::to_owned);
                let step = format!("{last}Tag");
                let tags = self.type_of(others, &format!("{path}_{step}"), &step);
                self.declare(self.type_name(path), format!(" {attributes} tags {tags}"))
            }
        }
    }

    /// `step` says how a property is spelled in the names of the types below it.
    fn record(&mut self, properties: &[Property], path: &str, step: fn(&str) -> String) -> String {
        let mut attributes = Vec::new();
        for Property { name, shape, is_required } in properties {
            let step = step(name);
            let own = self.type_of(shape, &format!("{path}_{step}"), &step);
            let name = if is_normalized_ident(name) { name.clone() } else { quoted(name) };
            attributes.push(format!("{name}{}: {own}", if *is_required { "" } else { "?" }));
        }
        if attributes.is_empty() {
            "{}".to_owned()
        } else {
            format!("{{ {} }}", attributes.join(", "))
        }
    }

    fn declare(&mut self, name: String, rest: String) -> String {
        if *self.entity_types.entry(name.clone()).or_insert_with(|| rest.clone()) != rest {
            self.clash = Some(name.clone());
        }
        name
    }

    /// The name holds a hash of the deployed ARN. Without the ARN, the policies' spelling is used.
    fn type_name(&self, path: &str) -> String {
        let is_deployed = self.gateway.starts_with("arn:aws") && !self.gateway.contains("${");
        let ending = identifier(&format!("___{path}"));
        if !is_deployed
            && let Some(named) = self.named_types.iter().find(|it| it.ends_with(&ending))
        {
            return named.clone();
        }
        let raw = format!("{}___{path}", self.gateway);
        let digits = sha256_hex(&raw);
        let name = format!("ID_{}_{}", &digits[..10], identifier(&raw));
        if name.len() <= LONGEST_TYPE_NAME {
            return name;
        }
        let start = format!("{}_{digits}_", &name[..100]);
        format!("{start}{}", &name[name.len() - (LONGEST_TYPE_NAME - start.len())..])
    }
}

fn identifier(text: &str) -> String {
    text.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').collect()
}

fn capitalised(name: &str) -> String {
    name[..1].to_ascii_uppercase() + &name[1..]
}
