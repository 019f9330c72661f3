//! The fixed entities that differ between two versions.

use std::collections::BTreeSet;

use super::edits::Piece;
use super::schema_edits::listed;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::render;
use crate::cedar::engine::store::EntityData;
use crate::cedar::official::{EntityUID, Value};
use crate::model::{Cause, CauseKind};

/// An entity counts if either version says that it is fixed.
pub(super) fn list(old: &Project, new: &Project) -> Vec<(Piece, Cause)> {
    if old.unread_entities.is_some() || !old.assume.fixes_any() && !new.assume.fixes_any() {
        return Vec::new();
    }
    let all = old.store.all.iter().chain(&new.store.all).map(|entity| entity.uid());
    let fixed: BTreeSet<&EntityUID> = all
        .filter(|uid| !uid.is_action() && (old.assume.fixes(uid) || new.assume.fixes(uid)))
        .collect();
    let mut edits = Vec::new();
    for uid in fixed {
        let [before, after] = [old, new].map(|project| listed_data(project, uid));
        let Some(excerpt) =
            new.store.excerpt(uid).or(old.store.excerpt(uid)).filter(|_| before != after)
        else {
            continue;
        };
        let cause = Cause {
            id: Cause::id_of(
                CauseKind::Entities,
                &content(uid, before.as_ref()),
                &content(uid, after.as_ref()),
            ),
            kind: CauseKind::Entities,
            name: uid.to_string(),
            place: excerpt.place(),
            before: text(uid, before.as_ref(), after.as_ref(), "old"),
            after: text(uid, after.as_ref(), before.as_ref(), "new"),
        };
        edits.push((Piece::Entity(uid.clone()), cause));
    }
    edits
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
    let mut text = format!("{uid} in [{}]", listed(&data.parents));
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
