//! Prints a made-up schema in Cedar's own syntax.

use precedent_cedar::official::{EntityType, EntityUID};

use super::{ACTION_GROUPS, Field, Kind, Schema, Type, USER};
use crate::generate::dice::Dice;
use crate::generate::variants::is_identifier;

/// One line of a schema, without its `;`.
#[derive(Debug)]
struct Declaration {
    namespace: Option<String>,
    line: String,
}

impl Schema {
    pub(super) fn text(&self, dice: &mut Dice<'_>) -> String {
        let mut declarations = Vec::new();
        for kind in &self.kinds {
            declarations.push(Declaration::beside(&kind.name, self.entity_line(kind)));
        }
        let mut context = self.record_text(&self.context);
        if dice.chance(40) {
            let line = format!("type Context = {context}");
            declarations.push(Declaration::beside(&self.kinds[USER].name, line));
            context = "Context".into();
        }
        for (index, action) in self.actions.iter().enumerate() {
            let line = self.action_line(index, &context);
            declarations.push(Declaration::beside(action.uid.entity_type(), line));
        }
        declarations.sort_by(|a, b| a.namespace.cmp(&b.namespace));
        declarations.chunk_by(|a, b| a.namespace == b.namespace).map(block).collect()
    }

    fn entity_line(&self, kind: &Kind) -> String {
        let mut line = format!("entity {}", kind.name.name().basename_as_ref());
        if kind.is_enum {
            let ids: Vec<String> = kind.uids.iter().map(quoted_id).collect();
            line += &format!(" enum [{}]", ids.join(", "));
        }
        if !kind.parents.is_empty() {
            line += &format!(" in [{}]", self.names(&kind.parents));
        }
        if !kind.fields.is_empty() {
            line += &format!(" {}", self.record_text(&kind.fields));
        }
        if let Some(tags) = &kind.tags {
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

    fn names(&self, kinds: &[usize]) -> String {
        let names: Vec<_> = kinds.iter().map(|kind| self.kinds[*kind].name.to_string()).collect();
        names.join(", ")
    }

    fn type_text(&self, of: &Type) -> String {
        match of {
            Type::Bool => "Bool".into(),
            Type::Long => "Long".into(),
            Type::String => "String".into(),
            Type::Extension("ip") => "ipaddr".into(),
            Type::Extension(name) => (*name).into(),
            Type::Entity(kind) => self.kinds[*kind].name.to_string(),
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

impl Declaration {
    /// A line in the namespace of this type.
    fn beside(name: &EntityType, line: String) -> Self {
        let namespace = name.to_string().rsplit_once("::").map(|(path, _)| path.to_owned());
        Self { namespace, line }
    }
}

/// The declarations of one namespace, of which there is at least one.
fn block(declarations: &[Declaration]) -> String {
    let lines = |indent: &str| -> String {
        declarations.iter().map(|it| format!("{indent}{};\n", it.line)).collect()
    };
    match &declarations[0].namespace {
        Some(name) => format!("namespace {name} {{\n{}}}\n", lines("  ")),
        None => lines(""),
    }
}

fn quoted_id(uid: &EntityUID) -> String {
    format!("\"{}\"", uid.eid().escaped())
}
