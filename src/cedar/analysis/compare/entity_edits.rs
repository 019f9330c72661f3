//! The fixed entities that differ between two versions, and the actions whose data does.

use std::collections::BTreeSet;

use precedent_base::model::{Cause, CauseKind};
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::render;
use precedent_cedar::engine::store::EntityData;
use precedent_cedar::official::{EntityUID, Value};

use super::edits::Element;
use super::schema_edits::listed;

/// An entity counts if either version says that it is fixed. An action is never sample data.
pub(super) fn list(old: &Project, new: &Project) -> Vec<(Element, Cause)> {
    if old.unread_entities.is_some() {
        return Vec::new();
    }
    let mut deployed = BTreeSet::new();
    for uid in old.store.all.iter().chain(&new.store.all).map(|entity| entity.uid()) {
        if uid.is_action() || old.assume.fixes(uid) || new.assume.fixes(uid) {
            deployed.insert(uid);
        }
    }
    let mut edits = Vec::new();
    for uid in deployed {
        let (before, after) = (compared_data(old, uid), compared_data(new, uid));
        if before == after {
            continue;
        }
        // Only an action from a schema is written in no entity file, and it has no data.
        let Some(excerpt) = new.store.excerpt(uid).or(old.store.excerpt(uid)) else { continue };
        let (before, after) = (before.as_ref(), after.as_ref());
        let cause = Cause {
            id: Cause::id_of(CauseKind::Entities, &content(uid, before), &content(uid, after)),
            kind: CauseKind::Entities,
            name: uid.to_string(),
            place: excerpt.place(),
            before: text(uid, before, after, "old"),
            after: text(uid, after, before, "new"),
        };
        edits.push((Element::Entity(uid.clone()), cause));
    }
    edits
}

/// An action's presence and its groups are an element of their own.
pub(super) fn compared_data(project: &Project, uid: &EntityUID) -> Option<EntityData> {
    let data = listed_data(project, uid);
    if uid.is_action() {
        return Some(EntityData { parents: Vec::new(), ..data.unwrap_or_default() });
    }
    data
}

pub(super) fn listed_data(project: &Project, uid: &EntityUID) -> Option<EntityData> {
    project.store.get(uid).map(|entity| EntityData::of(entity))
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
