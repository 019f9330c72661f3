//! Prints what was inferred as a closed schema, with a comment at each guess.

use std::collections::BTreeMap;

use super::classes::{Class, ClassId, Field, Key};
use super::environments::{ActionInfo, Environments, TypeInfo};
use super::kind::Kind;
use super::usage::{Holder, Usage};
use crate::load::names::{id_of, quoted};
use crate::official::ast::is_normalized_ident;
use crate::official::{EntityType, EntityUID};

const HEADING: &str = "\
// Inferred from the policies, entities and tests. Check each line that says \"guess\", add what
// only your application knows, and name this file under `schema:` in the fixture.
";
const INDENT: &str = "  ";
/// Policies can make a type contain itself, or repeat one exponentially often.
const MOST_NESTED_TYPES: usize = 100_000;

pub(super) fn text(environments: &Environments, usage: &Usage) -> String {
    let mut printer =
        Printer { environments, usage, namespace: String::new(), path: Vec::new(), nested: 0 };
    let mut namespaces: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (name, info) in &environments.types {
        printer.namespace = namespace_of(name);
        let declaration = printer.entity(name, info);
        namespaces.entry(printer.namespace.clone()).or_default().push(declaration);
    }
    // Actions that are declared alike share one declaration.
    let mut alike: BTreeMap<(String, String), Vec<String>> = BTreeMap::new();
    for (uid, info) in &environments.actions {
        printer.namespace = namespace_of(uid.entity_type());
        let rest = printer.action(uid, info);
        alike.entry((printer.namespace.clone(), rest)).or_default().push(quoted(id_of(uid)));
    }
    let mut actions: Vec<_> = alike.into_iter().collect();
    actions.sort_by(|a, b| a.1.cmp(&b.1));
    for ((namespace, rest), names) in actions {
        let is_long = names.iter().map(String::len).sum::<usize>() > 60;
        let names = names.join(if is_long { ",\n  " } else { ", " });
        namespaces.entry(namespace).or_default().push(format!("action {names}{rest};"));
    }
    let mut text = HEADING.to_owned();
    for (namespace, declarations) in namespaces {
        let body = declarations.join("\n\n");
        if namespace.is_empty() {
            text += &format!("\n{body}\n");
        } else {
            text += &format!("\nnamespace {namespace} {}\n", block(&body));
        }
    }
    text
}

struct Printer<'a> {
    environments: &'a Environments,
    usage: &'a Usage,
    /// That of the declaration being printed.
    namespace: String,
    /// The sets and records that are being printed, the outermost first.
    path: Vec<ClassId>,
    nested: usize,
}

impl<'a> Printer<'a> {
    fn entity(&mut self, name: &EntityType, info: &TypeInfo) -> String {
        let mut text = String::new();
        if info.is_invented {
            text += "// guess: nothing names this type\n";
        }
        let unsampled = info.parents.iter().filter(|(_, is_sampled)| !**is_sampled);
        let unsampled: Vec<String> = unsampled.map(|(name, _)| self.name(name)).collect();
        if !unsampled.is_empty() {
            text += &format!("// guess: no sample is in a {}\n", unsampled.join(" or a "));
        }
        text += &format!("entity {}", self.name(name));
        if !info.parents.is_empty() {
            text += &format!(" in {}", self.list(info.parents.keys()));
        }
        let class = self.holder(&Holder::Entity(name.clone()));
        if let Some(attributes) = class.and_then(|class| self.record(class)) {
            text += &format!(" {attributes}");
        }
        let mut guesses = Vec::new();
        if let Some(tags) = class.and_then(|class| class.fields.get(&Key::Tag)) {
            text += &format!(" tags {}", self.field_type(tags, &mut guesses));
        }
        format!("{text};{}", comment(&guesses))
    }

    /// All that follows the action's name.
    fn action(&mut self, uid: &EntityUID, info: &ActionInfo) -> String {
        let mut text = String::new();
        if !info.parents.is_empty() {
            let parents: Vec<String> = info.parents.iter().map(ToString::to_string).collect();
            text += &format!(" in [{}]", parents.join(", "));
        }
        if info.is_group {
            return text;
        }
        let mut lines = Vec::new();
        for (part, name) in ["principal", "resource"].into_iter().enumerate() {
            let guess = ["no test, `is` or `==` shows the type".to_owned()];
            let guess = comment(if info.is_guessed[part] { &guess } else { &[] });
            lines.push(format!("{name}: {},{guess}", self.list(info.types[part].iter())));
        }
        let context = self.holder(&Holder::Context(uid.clone()));
        if let Some(context) = context.and_then(|class| self.record(class)) {
            lines.push(format!("context: {context},"));
        }
        format!("{text} appliesTo {}", block(&lines.join("\n")))
    }

    fn holder(&self, holder: &Holder) -> Option<&'a Class> {
        self.usage.holders.get(holder).map(|id| &self.usage.classes[*id])
    }

    /// `None` if it has no attributes.
    fn record(&mut self, class: &Class) -> Option<String> {
        let mut lines = Vec::new();
        for (key, field) in &class.fields {
            let Key::Attribute(name) = key else { continue };
            let mut guesses = Vec::new();
            let field_type = self.field_type(field, &mut guesses);
            let is_lacking = field.samples < class.samples;
            if field.is_needed && is_lacking {
                guesses.push(
                    "optional, as a sample lacks it, but a policy reads it with no `has`".into(),
                );
            } else if field.is_needed && field.is_tested {
                guesses.push("required, as a policy reads it with no `has`".into());
            }
            let mark = if is_lacking || field.is_tested && !field.is_needed { "?" } else { "" };
            let name = if is_normalized_ident(name) { name.to_string() } else { quoted(name) };
            lines.push(format!("{name}{mark}: {field_type},{}", comment(&guesses)));
        }
        if lines.is_empty() { None } else { Some(block(&lines.join("\n"))) }
    }

    fn field_type(&mut self, field: &Field, guesses: &mut Vec<String>) -> String {
        let (id, class) = (self.usage.classes.root(field.class), &self.usage.classes[field.class]);
        let (kind, is_confirmed) = class.kind();
        let mut others = class.sample_kinds.clone();
        others.extend(class.alternatives().iter().filter(|it| !it.contains(&kind)).map(|it| it[0]));
        // With a schema, Cedar reads an extension value from a string.
        others.retain(|other| *other != kind && !(kind.is_extension() && *other == Kind::String));
        if let Some(other) = others.first() {
            guesses.push(format!("it also occurs as {}", other.noun()));
        } else if class.uses.is_empty() && !is_confirmed {
            guesses.push("nothing shows the type".into());
        } else if !is_confirmed && kind != Kind::Record {
            let choices = class.alternatives().swap_remove(0).into_iter().filter(|it| *it != kind);
            let choices: Vec<&str> = choices.map(Kind::noun).collect();
            guesses.push(format!("it could be {}", choices.join(" or ")));
        }
        match kind {
            Kind::Entity => self.entity_type(field, class, guesses),
            Kind::Set | Kind::Record => {
                self.nested += self.path.len().min(1);
                if self.path.contains(&id) || self.nested > MOST_NESTED_TYPES {
                    guesses.push("the policies give it a type that no schema can declare".into());
                    return self.built_in(Kind::String);
                }
                self.path.push(id);
                let text = match (kind, class.fields.get(&Key::Member)) {
                    (Kind::Set, Some(member)) => {
                        format!("Set<{}>", self.field_type(member, guesses))
                    }
                    (Kind::Set, None) => {
                        guesses.push("nothing shows the type of the members".into());
                        format!("Set<{}>", self.built_in(Kind::String))
                    }
                    _ => self.record(class).unwrap_or_else(|| "{}".into()),
                };
                self.path.pop();
                text
            }
            _ => self.built_in(kind),
        }
    }

    fn entity_type(&self, field: &Field, class: &Class, guesses: &mut Vec<String>) -> String {
        let is_sampled = !field.sample_types.is_empty();
        let types = if is_sampled { &field.sample_types } else { &class.entity_types };
        let names: Vec<String> = types.iter().map(|name| self.name(name)).collect();
        let Some((first, others)) = names.split_first() else { return self.built_in(Kind::String) };
        if !others.is_empty() {
            guesses.push(format!("it could be a {}", others.join(" or a ")));
        }
        first.clone()
    }

    /// An entity type may hide a built-in type of the same name.
    fn built_in(&self, kind: Kind) -> String {
        let mut types = self.environments.types.keys();
        let is_hidden = types.any(|it| it.name().basename_as_ref().as_ref() == kind.name());
        format!("{}{}", if is_hidden { "__cedar::" } else { "" }, kind.name())
    }

    fn name(&self, name: &EntityType) -> String {
        if namespace_of(name) == self.namespace {
            name.name().basename_as_ref().to_string()
        } else {
            name.to_string()
        }
    }

    fn list<'n>(&self, names: impl Iterator<Item = &'n EntityType>) -> String {
        format!("[{}]", names.map(|name| self.name(name)).collect::<Vec<_>>().join(", "))
    }
}

fn namespace_of(name: &EntityType) -> String {
    name.to_string().rsplit_once("::").map_or(String::new(), |(namespace, _)| namespace.to_owned())
}

/// The lines in braces, indented.
fn block(body: &str) -> String {
    let indent =
        |line: &str| if line.is_empty() { String::new() } else { format!("{INDENT}{line}") };
    format!("{{\n{}\n}}", body.lines().map(indent).collect::<Vec<_>>().join("\n"))
}

fn comment(guesses: &[String]) -> String {
    if guesses.is_empty() { String::new() } else { format!(" // guess: {}", guesses.join("; ")) }
}
