//! The symbolic links of the templates that two versions may treat differently.

use std::collections::BTreeSet;

use precedent_cedar::engine::expression::literals;
use precedent_cedar::engine::{Policy, store};
use precedent_cedar::official::{Eid, EntityType, EntityUID, SlotEnv, SlotId};

use super::both::Both;
use super::hierarchy::{LackingParent, lacking_parents, own_edges};
use super::merged::Merged;
use super::version::Version;
use crate::links::{self, LinkKind, LinkedPair};

/// Groups tried in one slot.
const MOST_GROUPS: usize = 30;

/// One kind of link of a template, as each version has it.
#[derive(Clone, Debug)]
pub struct SymbolicLink {
    /// An index into the statement pairs.
    pub statement: usize,
    pub kind: LinkKind,
    /// The slots that hold a particular group, whatever the kind says.
    pub groups: SlotEnv,
    pub policies: Both<Option<Policy>>,
}

/// The stand-ins for each template that the versions may treat differently, and whether they cover
/// all links.
pub fn symbolic_links(versions: &Both<Version<'_>>) -> (Vec<SymbolicLink>, bool) {
    let merged = versions.old.merged;
    let groups = regrouped(versions);
    let (mut all, mut is_complete) = (Vec::new(), true);
    for (statement, pair) in merged.edits.statements.iter().enumerate() {
        let templates =
            versions.each_ref().map(|version| version.template(pair).filter(|it| !it.is_static()));
        let is_untouched = pair.cause.is_none() && merged.elements.is_empty();
        if is_untouched || templates.iter().all(Option::is_none) {
            continue;
        }
        let mut fills = vec![SlotEnv::new()];
        let slots: BTreeSet<SlotId> =
            templates.iter().flatten().flat_map(|it| links::group_slots(it)).collect();
        for slot in slots {
            is_complete &= groups.len() <= MOST_GROUPS;
            for fill in fills.clone() {
                for group in groups.iter().take(MOST_GROUPS) {
                    let mut fill = fill.clone();
                    fill.insert(slot, group.clone());
                    fills.push(fill);
                }
            }
        }
        for groups in fills {
            let Both { old, new } =
                templates.map(|template| Some(links::filled(template?, &groups)));
            for LinkedPair { kind, old, new } in links::kinds(old.as_ref(), new.as_ref()) {
                let policies = Both { old, new };
                all.push(SymbolicLink { statement, kind, groups: groups.clone(), policies });
            }
        }
    }
    (all, is_complete)
}

/// The groups that have other members on the two versions. Even a template that is the same tells the
/// versions apart when it is linked to one of them.
fn regrouped(versions: &Both<Version<'_>>) -> BTreeSet<EntityUID> {
    let mut groups = BTreeSet::new();
    for version in versions.iter() {
        groups.extend(own_edges(version).into_iter().map(|edge| edge.parent));
        for LackingParent { group, .. } in lacking_parents(version) {
            let schema = version.merged.project.schema.as_ref();
            if let Some(values) = schema.and_then(|schema| schema.enums().get(group)) {
                groups.extend(values.iter().cloned());
            } else {
                groups.insert(fresh(group, version.merged));
            }
        }
    }
    groups
}

/// An entity of which no policy, link, fact or entity file says anything, so that it can be any other.
fn fresh(name: &EntityType, merged: &Merged<'_>) -> EntityUID {
    let mut named = BTreeSet::new();
    for project in merged.edits.projects().iter() {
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
