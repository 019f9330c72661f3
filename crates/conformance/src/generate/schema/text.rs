//! Prints a made-up schema in Cedar's own syntax.

use std::collections::BTreeMap;

use precedent_cedar::official::{EntityType, EntityUID};

use super::{ACTION_GROUPS, DeclaredType, Field, Schema, Type, USER};
use crate::generate::rng::Rng;
use crate::generate::variants::is_identifier;

impl Schema {
    pub(super) fn text(&self, rng: &mut Rng<'_>) -> String {
        // The lines of each namespace, without their `;`.
        let mut namespaces: BTreeMap<Option<String>, Vec<String>> = BTreeMap::new();
        let mut declare = |beside: &EntityType, line: String| {
            let namespace = beside.to_string().rsplit_once("::").map(|(path, _)| path.to_owned());
            namespaces.entry(namespace).or_default().push(line);
        };
        for entity_type in &self.entity_types {
            declare(&entity_type.name, self.entity_line(entity_type));
        }
        let mut context = self.record_text(&self.context);
        if rng.chance(40) {
            declare(&self.entity_types[USER].name, format!("type Context = {context}"));
            context = "Context".into();
        }
        for (index, action) in self.actions.iter().enumerate() {
            declare(action.uid.entity_type(), self.action_line(index, &context));
        }
        namespaces.iter().map(|(name, lines)| block(name.as_deref(), lines)).collect()
    }

    fn entity_line(&self, entity_type: &DeclaredType) -> String {
        let mut line = format!("entity {}", entity_type.name.name().basename_as_ref());
        if entity_type.is_enum {
            let ids: Vec<String> = entity_type.uids.iter().map(quoted_id).collect();
            line += &format!(" enum [{}]", ids.join(", "));
        }
        if !entity_type.parents.is_empty() {
            line += &format!(" in [{}]", self.names(&entity_type.parents));
        }
        if !entity_type.fields.is_empty() {
            line += &format!(" {}", self.record_text(&entity_type.fields));
        }
        if let Some(tags) = &entity_type.tags {
            line += &format!(" tags {}", self.type_text(tags));
        }
        line
    }

    fn action_line(&self, index: usize, context: &str) -> String {
        let action = &self.actions[index];
        let mut line = format!("action {}", quoted_id(&action.uid));
        if let Some(group) = action.group {
            line += &format!(" in [{}]", quoted_id(&self.actions[group].uid));
        }
        if index >= ACTION_GROUPS {
            let (principals, resources) =
                (self.names(&self.principals), self.names(&self.resources));
            line += &format!(
                " appliesTo {{ principal: [{principals}], resource: [{resources}], context: \
                 {context} }}"
            );
        }
        line
    }

    fn names(&self, entity_types: &[usize]) -> String {
        let name = |index: &usize| self.entity_types[*index].name.to_string();
        let names: Vec<_> = entity_types.iter().map(name).collect();
        names.join(", ")
    }

    fn type_text(&self, of: &Type) -> String {
        match of {
            Type::Bool => "Bool".into(),
            Type::Long => "Long".into(),
            Type::String => "String".into(),
            Type::Extension("ip") => "ipaddr".into(),
            Type::Extension(name) => (*name).into(),
            Type::Entity(entity_type) => self.entity_types[*entity_type].name.to_string(),
            Type::Set(member) => format!("Set<{}>", self.type_text(member)),
            Type::Record(fields) => self.record_text(fields),
        }
    }

    fn record_text(&self, fields: &[Field]) -> String {
        let mut attributes = Vec::new();
        for Field { name, of, is_required } in fields {
            let quote = if is_identifier(name) { "" } else { "\"" };
            let mark = if *is_required { "" } else { "?" };
            attributes.push(format!("{quote}{name}{quote}{mark}: {}", self.type_text(of)));
        }
        format!("{{{}}}", attributes.join(", "))
    }
}

fn block(namespace: Option<&str>, declarations: &[String]) -> String {
    let lines = |indent: &str| -> String {
        declarations.iter().map(|line| format!("{indent}{line};\n")).collect()
    };
    match namespace {
        Some(name) => format!("namespace {name} {{\n{}}}\n", lines("  ")),
        None => lines(""),
    }
}

fn quoted_id(uid: &EntityUID) -> String {
    format!("\"{}\"", uid.eid().escaped())
}
