//! Finds where a schema declares an entity type, an action or an attribute.

use std::sync::Arc;

use precedent_base::input::{Place, Source, Span};
use precedent_cedar::engine::service::target_of;
use precedent_cedar::engine::{Holder, Schema, SchemaPath};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{EntityType, EntityUID, parser};
use precedent_cedar::syntax::tokens::tokens;

/// The offset of a declaration, in the file that holds it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Declaration<'s> {
    pub(crate) source: &'s Arc<Source>,
    pub(crate) offset: usize,
}

impl<'s> Declaration<'s> {
    pub(crate) fn of_type(schema: &'s Schema, name: &EntityType) -> Self {
        let location = schema.entity_type(name).and_then(|it| it.loc.as_ref());
        Self::find(schema, location, name.name().basename().as_ref(), "entityTypes")
    }

    pub(crate) fn of_action(schema: &'s Schema, action: &EntityUID) -> Self {
        let (id, tools) = (id_of(action), &schema.tools);
        let in_target =
            || tools.iter().find(|(name, _)| target_of(name) == Some(id)).map(|(_, it)| it);
        if let Some(tool) = tools.get(id).or_else(in_target) {
            return Self { source: &tool.source, offset: tool.span.start };
        }
        let location = schema.declared().get_action_id(action).and_then(|it| it.loc());
        Self::find(schema, location, id, "actions")
    }

    /// An attribute may lie in a common type, and so before the declaration that it belongs to.
    pub(crate) fn of_value(schema: &'s Schema, path: &SchemaPath) -> Self {
        let mut found = match &path.holder {
            Holder::Entity(name) | Holder::Tag(name) => Self::of_type(schema, name),
            Holder::Context(action) => Self::of_action(schema, action),
        };
        for step in &path.steps {
            let text = &found.source.text;
            found.offset = key(text, found.offset, step)
                .or_else(|| key(text, 0, step))
                .unwrap_or(found.offset);
        }
        found
    }

    pub(crate) fn place(self) -> Place {
        self.source.place(self.offset)
    }

    /// From the keyword to the semicolon. Nothing in a JSON schema.
    pub(crate) fn statement(self) -> Option<Span> {
        let mut start = None;
        for (span, token) in tokens(&self.source.text, 0) {
            match token {
                "entity" | "action" => start = start.or(Some(span.start)),
                ";" if span.start >= self.offset => return Some(Span::new(start?, span.end)),
                ";" => start = None,
                _ => {}
            }
        }
        None
    }

    /// The parser keeps locations only for Cedar's own syntax. In JSON, the name is looked for
    /// after the key `section`.
    fn find(schema: &'s Schema, location: Option<&parser::Loc>, name: &str, section: &str) -> Self {
        let source = &schema.source;
        if let Some(location) = location.filter(|it| *it.src == *source.text) {
            return Self { source, offset: location.start() };
        }
        let section = key(&source.text, 0, section).unwrap_or(0);
        Self { source, offset: key(&source.text, section, name).unwrap_or(0) }
    }
}

/// The first place from an offset on where a name stands before a colon.
fn key(text: &str, from: usize, name: &str) -> Option<usize> {
    let pairs = tokens(text, from).zip(tokens(text, from).skip(1));
    let mut keys = pairs.filter(|(_, (_, next))| matches!(*next, ":" | "?"));
    keys.find(|((_, token), _)| token.trim_matches('"') == name).map(|((span, _), _)| span.start)
}
