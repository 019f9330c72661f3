//! Describes the edits to the schema, the action groups and the fixed entities.

use std::collections::BTreeSet;

use precedent_base::input::Excerpt;
use precedent_base::model::{Both, Cause, CauseKind};
use precedent_cedar::engine::types::{fields, parent_types};
use precedent_cedar::engine::{EntityData, Project, Schema, SchemaChecks, render};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{EntityType, EntityUID, Type, Value};
use precedent_proof::compare::{Element, compared_data, direct_groups};

use crate::cedar::analysis::declarations::Declaration;

/// `None` only if neither version has the element.
pub(super) fn element_cause(element: &Element, projects: Both<&Project>) -> Option<Cause> {
    let Both { old, new } = projects;
    let schemas = || Some(Both { old: old.schema.as_deref()?, new: new.schema.as_deref()? });
    let type_place = |name| {
        let Both { old, new } = schemas()?;
        let home = if new.entity_type(name).is_some() { new } else { old };
        Some(Declaration::of_type(home, name).place())
    };
    let (name, texts, place) = match element {
        Element::Binding => {
            let schema = new.schema.as_ref().or(old.schema.as_ref())?;
            ("the schema".to_owned(), projects.map(binding), schema.source.place(0))
        }
        Element::Type(name) => {
            let is_in_both = schemas()?.iter().all(|it| it.entity_type(name).is_some());
            let head = |schema| format!("entity {name}{}", enum_values(schema, name));
            let texts =
                schemas()?.map(|it| if is_in_both { head(it) } else { whole_type(it, name) });
            (name.to_string(), texts, type_place(name)?)
        }
        Element::Parents(name) => {
            let parents = schemas()?.map(|schema| parent_types(schema, name));
            let changed = listed(parents.old.symmetric_difference(&parents.new));
            let texts = parents.map(|it| format!("entity {name} in [{}]", listed(it)));
            (format!("{name} in {changed}"), texts, type_place(name)?)
        }
        Element::Value(path) => {
            let text = |(declared, is_required): (&Type, bool)| match path.steps.last() {
                Some(key) => attribute_text(key, declared, is_required),
                None => format!("tags {declared}"),
            };
            let Both { old, new } = schemas()?;
            let home = if path.declared(new).is_some() { new } else { old };
            let texts = schemas()?.map(|it| path.declared(it).map(text).unwrap_or_default());
            (path.to_string(), texts, Declaration::of_value(home, path).place())
        }
        Element::Action(action) => {
            let place_in = |project: &Project| {
                let declared = project.schema.as_deref().filter(|it| it.action(action).is_some());
                let in_schema = declared.map(|it| Declaration::of_action(it, action).place());
                let in_entities = project.store.excerpt(action).map(Excerpt::place);
                if project.data_schema().is_some() {
                    in_schema.or(in_entities)
                } else {
                    in_entities.or(in_schema)
                }
            };
            let place = place_in(new).or_else(|| place_in(old))?;
            (action.to_string(), action_texts(action, projects), place)
        }
        Element::Entity(uid) => return entity_cause(uid, projects),
    };
    let Both { old: before, new: after } = texts;
    let id = Cause::id_of(CauseKind::Schema, &format!("{name:?} {before}"), &after);
    Some(Cause { id, kind: CauseKind::Schema, name, place, before, after })
}

fn action_texts(action: &EntityUID, projects: Both<&Project>) -> Both<String> {
    let Both { old, new } = projects;
    let mut texts = projects.map(|project| {
        let groups = direct_groups(project, action);
        if groups.is_empty() { String::new() } else { format!(" in [{}]", listed(groups)) }
    });
    // The old groups are then not known.
    if old.unread_entities.is_some() && old.data_schema().is_none() {
        texts.old = texts.new.clone();
    }
    if let (Some(before), Some(after)) = (&old.schema, &new.schema) {
        texts.old += &declared_action(old, action, after);
        texts.new += &declared_action(new, action, before);
    }
    texts.map(|text| if text.is_empty() { text } else { format!("action {action}{text}") })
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

/// The lines of an action's declaration, apart from the groups that decisions use.
fn declared_action(project: &Project, action: &EntityUID, other: &Schema) -> String {
    let Some(schema) = project.schema.as_deref() else { return String::new() };
    let Some(declared) = schema.declared().get_action_id(action) else { return String::new() };
    let Some(entity) = schema.action(action) else { return String::new() };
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
        text += "\n  ";
        text += &attribute_text(key, &attribute.attr_type, attribute.is_required);
    }
    if let Some(tags) = declared.tag_type() {
        text += &format!("\n  tags {tags}");
    }
    text
}

fn attribute_text(key: &str, declared: &Type, is_required: bool) -> String {
    format!("{key}{}: {declared}", if is_required { "" } else { "?" })
}

fn enum_values(schema: &Schema, name: &EntityType) -> String {
    let Some(values) = schema.enums().get(name) else { return String::new() };
    let ids: BTreeSet<String> = values.iter().map(|uid| format!("{:?}", id_of(uid))).collect();
    format!(" enum [{}]", listed(ids))
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn entity_cause(uid: &EntityUID, projects: Both<&Project>) -> Option<Cause> {
    let excerpt = projects.new.store.excerpt(uid).or(projects.old.store.excerpt(uid))?;
    let data = projects.map(|project| compared_data(project, uid));
    let (before, after) = (data.old.as_ref(), data.new.as_ref());
    Some(Cause {
        id: Cause::id_of(CauseKind::Entities, &content(uid, before), &content(uid, after)),
        kind: CauseKind::Entities,
        name: uid.to_string(),
        place: excerpt.place(),
        before: text(uid, before, after, "old"),
        after: text(uid, after, before, "new"),
    })
}

fn content(uid: &EntityUID, data: Option<&EntityData>) -> String {
    let Some(data) = data else { return String::new() };
    let [attrs, tags] = [&data.attrs, &data.tags].map(|record| Value::record(record.clone(), None));
    format!("{uid} [{}] {} {}", listed(&data.parents), render::cedar(&attrs), render::cedar(&tags))
}

/// Names the values that differ. The values themselves are private.
fn text(
    uid: &EntityUID,
    data: Option<&EntityData>,
    other: Option<&EntityData>,
    version: &str,
) -> String {
    let Some(data) = data else { return String::new() };
    let mut text = uid.to_string();
    if !uid.is_action() {
        text += &format!(" in [{}]", listed(&data.parents));
    }
    for (key, value) in &data.attrs {
        if other.and_then(|it| it.attrs.get(key)) != Some(value) {
            text += &format!("\n  {key}: the {version} value");
        }
    }
    if !data.tags.is_empty() && other.map(|it| &it.tags) != Some(&data.tags) {
        text += &format!("\n  tags: the {version} ones");
    }
    text
}
