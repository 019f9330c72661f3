//! The symbolic links of the templates that two versions may treat differently.

use std::collections::BTreeSet;

use precedent_base::model::Both;
use precedent_cedar::engine::expression::literals;
use precedent_cedar::engine::store;
use precedent_cedar::official::{Eid, EntityType, EntityUID};

use super::edits::Edits;
use super::merged::Merged;
use super::version::{Edge, Version};
use crate::links::{SymbolicLink, group_slots};

/// Groups tried in one slot.
const MOST_GROUPS: usize = 30;

/// What stands for every link that the application could make.
#[derive(Debug)]
pub(super) struct SymbolicLinks {
    /// Each with its template, as an index into the statement pairs.
    pub(super) all: Vec<(usize, SymbolicLink)>,
    /// Whether they cover all links.
    pub(super) is_complete: bool,
}

impl SymbolicLinks {
    pub(super) fn new(versions: &Both<Version<'_>>) -> Self {
        let merged = versions.old.merged;
        let regrouped = BTreeSet::from_iter(versions.iter().flat_map(regrouped));
        let groups = Vec::from_iter(regrouped.iter().take(MOST_GROUPS).cloned());
        let has_all = groups.len() == regrouped.len();
        let (mut all, mut is_complete) = (Vec::new(), true);
        for (statement, pair) in merged.edits.statements.iter().enumerate() {
            if pair.cause.is_some() || !merged.elements.is_empty() {
                let templates = versions.each_ref().map(|it| it.template(pair).map(|it| &**it));
                is_complete &= has_all || !group_slots(templates).contains(&true);
                let links = SymbolicLink::all(templates, &groups);
                all.extend(links.into_iter().map(|link| (statement, link)));
            }
        }
        Self { all, is_complete }
    }
}

/// The groups that have other members in this version. Even a template that is the same tells the
/// versions apart when it is linked to one of them.
fn regrouped(version: &Version<'_>) -> Vec<EntityUID> {
    let mut groups = Vec::from_iter(version.own_edges().into_iter().map(|edge| edge.parent));
    let Merged { edits, project, .. } = version.merged;
    for Edge { parent, .. } in version.lacking_parents() {
        let values = project.schema.as_ref().and_then(|it| it.enums().get(parent));
        groups.extend(values.cloned().unwrap_or_else(|| vec![fresh(parent, edits)]));
    }
    groups
}

/// An entity of which no policy, link, fact or entity file says anything, so that it can be any other.
fn fresh(name: &EntityType, edits: &Edits<'_>) -> EntityUID {
    let mut named = BTreeSet::new();
    for project in [edits.old, edits.new] {
        named.extend(project.policies.named_entities());
        named.extend(project.assume.facts.iter().flat_map(|fact| literals(&fact.test.condition)));
        for entity in &project.store.all {
            let mut uids: Vec<&EntityUID> = entity.parents().chain([entity.uid()]).collect();
            store::values(entity).for_each(|value| store::all_uids(value, &mut uids));
            named.extend(uids.into_iter().filter(|uid| uid.entity_type() == name).cloned());
        }
    }
    let mut id = String::from("linked");
    loop {
        let uid = EntityUID::from_components(name.clone(), Eid::new(&*id), None);
        if !named.contains(&uid) {
            return uid;
        }
        id.push('_');
    }
}
