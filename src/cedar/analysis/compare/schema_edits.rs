//! The elements in which two versions' schemas differ, and their action groups wherever written.

use std::collections::BTreeSet;

use precedent_base::input::{Excerpt, Place};
use precedent_base::model::{Cause, CauseKind};
use precedent_cedar::engine::project::{Project, SchemaChecks};
use precedent_cedar::engine::schema::Schema;
use precedent_cedar::engine::types::{Holder, SchemaPath, parent_types};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{Attributes, EntityType, EntityUID, Type};

use super::both::Both;
use super::edits::{Element, direct_groups};
use crate::cedar::analysis::declarations::Declaration;

/// What became of an attribute, a context key or a type's tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ValueEdit {
    Added,
    Removed,
    Retyped,
    NowRequired,
    NowOptional,
}

impl ValueEdit {
    /// The fields of a record that both versions have are elements of their own.
    pub(super) fn of(path: &SchemaPath, old: &Schema, new: &Schema) -> Option<Self> {
        match (path.declared(old), path.declared(new)) {
            (None, None) => None,
            (None, Some(_)) => Some(Self::Added),
            (Some(_), None) => Some(Self::Removed),
            (Some((old, _)), Some((new, _)))
                if old != new && (fields(old).is_none() || fields(new).is_none()) =>
            {
                Some(Self::Retyped)
            }
            (Some((_, false)), Some((_, true))) => Some(Self::NowRequired),
            (Some((_, true)), Some((_, false))) => Some(Self::NowOptional),
            (Some(_), Some(_)) => None,
        }
    }
}

pub(super) fn fields(declared: &Type) -> Option<&Attributes> {
    match declared {
        Type::Record { attrs, .. } => Some(attrs),
        _ => None,
    }
}

pub(super) fn list(old: &Project, new: &Project) -> Vec<(Element, Cause)> {
    let mut edits = Vec::new();
    if let Some(schema) = new.schema.as_ref().or(old.schema.as_ref()) {
        edits.extend(edit(
            Element::Binding,
            "the schema".into(),
            Both { old, new }.map(binding),
            || schema.source.place(0),
        ));
    }
    if let (Some(old), Some(new)) = (&old.schema, &new.schema) {
        let names: BTreeSet<&EntityType> =
            [old, new].into_iter().flat_map(|it| it.declared().entity_type_names()).collect();
        for name in names {
            add_type_edits(&mut edits, name, old, new);
        }
    }
    for action in &actions(old) | &actions(new) {
        add_action_edits(&mut edits, &action, old, new);
    }
    edits
}

/// Nothing if the two texts are the same.
fn edit(
    element: Element,
    name: String,
    Both { old: before, new: after }: Both<String>,
    place: impl FnOnce() -> Place,
) -> Option<(Element, Cause)> {
    if before == after {
        return None;
    }
    let id = Cause::id_of(CauseKind::Schema, &format!("{name:?} {before}"), &after);
    Some((element, Cause { id, kind: CauseKind::Schema, name, place: place(), before, after }))
}

fn binding(project: &Project) -> String {
    match (&project.schema, project.checks) {
        (None, _) => String::new(),
        (Some(_), SchemaChecks::All) => {
            "policies, entities and requests are held to a schema".into()
        }
        (Some(_), SchemaChecks::Policies) => "policies are held to a schema".into(),
    }
}

fn add_type_edits(
    edits: &mut Vec<(Element, Cause)>,
    name: &EntityType,
    old: &Schema,
    new: &Schema,
) {
    let place = || {
        Declaration::of_type(if new.entity_type(name).is_some() { new } else { old }, name).place()
    };
    let (Some(before), Some(after)) = (old.entity_type(name), new.entity_type(name)) else {
        edits.extend(edit(
            Element::Type(name.clone()),
            name.to_string(),
            Both { old, new }.map(|it| whole_type(it, name)),
            place,
        ));
        return;
    };
    let heads =
        Both { old, new }.map(|schema| format!("entity {name}{}", enum_values(schema, name)));
    edits.extend(edit(Element::Type(name.clone()), name.to_string(), heads, place));

    let parents = Both { old, new }.map(|schema| parent_types(schema, name));
    let title = format!("{name} in {}", listed(parents.old.symmetric_difference(&parents.new)));
    let texts = parents.map(|types| format!("entity {name} in [{}]", listed(types)));
    edits.extend(edit(Element::Parents(name.clone()), title, texts, place));

    let root = SchemaPath::of(Holder::Entity(name.clone()));
    for key in before.attributes().keys().chain(after.attributes().keys()).collect::<BTreeSet<_>>()
    {
        add_value_edits(edits, &root.child(key), old, new);
    }
    add_value_edits(edits, &SchemaPath::of(Holder::Tag(name.clone())), old, new);
}

fn add_value_edits(
    edits: &mut Vec<(Element, Cause)>,
    path: &SchemaPath,
    old: &Schema,
    new: &Schema,
) {
    let declared = Both { old, new }.map(|schema| path.declared(schema));
    if ValueEdit::of(path, old, new).is_some() {
        let text = |(declared, is_required): (&Type, bool)| match path.steps.last() {
            Some(key) => format!("{key}{}: {declared}", if is_required { "" } else { "?" }),
            None => format!("tags {declared}"),
        };
        let place =
            || Declaration::of_value(if declared.new.is_some() { new } else { old }, path).place();
        edits.extend(edit(
            Element::Value(path.clone()),
            path.to_string(),
            declared.map(|it| it.map(text).unwrap_or_default()),
            place,
        ));
    }
    if let Both { old: Some(before), new: Some(after) } = declared.map(|it| fields(it?.0)) {
        for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            add_value_edits(edits, &path.child(key), old, new);
        }
    }
}

fn add_action_edits(
    edits: &mut Vec<(Element, Cause)>,
    action: &EntityUID,
    old: &Project,
    new: &Project,
) {
    let schemas = old.schema.as_deref().zip(new.schema.as_deref());
    let mut texts = Both { old, new }.map(|project| {
        let groups = direct_groups(project, action);
        if groups.is_empty() { String::new() } else { format!(" in [{}]", listed(groups)) }
    });
    // Its groups are then not known.
    if old.unread_entities.is_some() && old.data_schema().is_none() {
        texts.old = texts.new.clone();
    }
    if let Some((before, after)) = schemas {
        texts.old += &declared_action(old, action, after);
        texts.new += &declared_action(new, action, before);
        if before.action(action).is_some() && after.action(action).is_some() {
            add_value_edits(edits, &SchemaPath::of(Holder::Context(action.clone())), before, after);
        }
    }
    let texts =
        texts.map(|text| if text.is_empty() { text } else { format!("action {action}{text}") });
    let place_in = |project: &Project| {
        let declared = project.schema.as_deref().filter(|schema| schema.action(action).is_some());
        let in_schema = declared.map(|schema| Declaration::of_action(schema, action).place());
        let in_entities = project.store.excerpt(action).map(Excerpt::place);
        if project.data_schema().is_some() {
            in_schema.or(in_entities)
        } else {
            in_entities.or(in_schema)
        }
    };
    if texts.old != texts.new
        && let Some(place) = place_in(new).or_else(|| place_in(old))
    {
        edits.extend(edit(Element::Action(action.clone()), action.to_string(), texts, || place));
    }
}

fn actions(project: &Project) -> BTreeSet<EntityUID> {
    let stored = project.store.all.iter().map(|entity| entity.uid()).filter(|uid| uid.is_action());
    let declared =
        project.schema.iter().flat_map(|schema| &schema.actions).map(|action| action.uid());
    stored.chain(declared).cloned().collect()
}

/// The lines of an action's declaration, apart from the groups that decisions use.
fn declared_action(project: &Project, action: &EntityUID, other: &Schema) -> String {
    let Some(schema) = project.schema.as_deref() else { return String::new() };
    let (Some(declared), Some(entity)) =
        (schema.declared().get_action_id(action), schema.action(action))
    else {
        return String::new();
    };
    let principals = listed(declared.principals().collect::<BTreeSet<_>>());
    let resources = listed(declared.resources().collect::<BTreeSet<_>>());
    let mut text = format!("\n  principal: [{principals}], resource: [{resources}]");
    let is_in_both = other.action(action).is_some();
    // Otherwise each key of the context is an element of its own.
    if !is_in_both
        && let Some(context) = declared.context()
        && fields(context).is_some_and(|it| it.keys().next().is_some())
    {
        text +=
            &format!(", context: {}", context.to_string().replace(",}", "}").replace(',', ", "));
    }
    if project.data_schema().is_none() && entity.ancestors().next().is_some() {
        text +=
            &format!("\n  declared in [{}]", listed(entity.ancestors().collect::<BTreeSet<_>>()));
    }
    text
}

fn whole_type(schema: &Schema, name: &EntityType) -> String {
    let Some(declared) = schema.entity_type(name) else { return String::new() };
    let mut text = format!("entity {name}{}", enum_values(schema, name));
    let parents = parent_types(schema, name);
    if !parents.is_empty() {
        text += &format!(" in [{}]", listed(parents));
    }
    for (key, attribute) in declared.attributes().iter() {
        text += &format!(
            "\n  {key}{}: {}",
            if attribute.is_required { "" } else { "?" },
            attribute.attr_type
        );
    }
    if let Some(tags) = declared.tag_type() {
        text += &format!("\n  tags {tags}");
    }
    text
}

fn enum_values(schema: &Schema, name: &EntityType) -> String {
    let Some(values) = schema.enums().get(name) else { return String::new() };
    format!(
        " enum [{}]",
        listed(values.iter().map(|uid| format!("{:?}", id_of(uid))).collect::<BTreeSet<_>>())
    )
}

pub(super) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
