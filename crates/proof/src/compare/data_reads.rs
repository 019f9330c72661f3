//! Whether a condition can read what changed in the entities and the action groups. This needs no schema.

use std::collections::{BTreeMap, BTreeSet};

use precedent_cedar::engine::Project;
use precedent_cedar::engine::expression::literal;
use precedent_cedar::official::{EntityUID, Expr};
use smol_str::SmolStr;

use super::elements::{Element, Elements, compared_data, direct_groups};
use crate::conditions::Reads;

/// The entities whose edit in an entity file some policy can read. Production may load that file,
/// unless both versions declare it to be samples.
pub fn edited_in_files(old: &Project, new: &Project) -> BTreeSet<EntityUID> {
    let (mut edited, mut is_read) = (BTreeSet::new(), BTreeMap::new());
    if old.assume.entities_are_samples && new.assume.entities_are_samples {
        return edited;
    }
    let statements = old.policies.statements.iter().chain(&new.policies.statements);
    let conditions: Vec<Expr> = statements.map(|it| it.template.condition()).collect();
    for (project, other) in [(old, new), (new, old)] {
        for entity in project.store.all.iter().filter(|it| !it.uid().is_action()) {
            let uid = entity.uid();
            let is_same = other.store.get(uid).is_some_and(|it| it.deep_eq(entity));
            if !is_same && project.is_in_file(uid) {
                let mut changed = ChangedData::default();
                changed.add_entity([old, new], uid);
                let read = |data: &ChangedData| conditions.iter().any(|it| data.is_read_by(it));
                if *is_read.entry(changed).or_insert_with_key(read) {
                    edited.insert(uid.clone());
                }
            }
        }
    }
    edited
}

/// What differs in the entities and the action groups.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChangedData {
    /// The groups of the edited actions, in either version.
    pub groups: BTreeSet<EntityUID>,
    pub parents: bool,
    pub attributes: BTreeSet<SmolStr>,
    pub tags: bool,
}

impl ChangedData {
    /// `compared` are those of `all` the edited elements that are not yet accepted.
    pub(super) fn new(versions: [&Project; 2], all: &Elements, compared: &Elements) -> Self {
        let ([old, new], mut changed) = (versions, Self::default());
        for uid in compared.keys().filter_map(Element::entity) {
            changed.add_entity(versions, uid);
        }
        let mut actions = compared.keys().filter_map(Element::action);
        if actions.any(|action| direct_groups(old, action) != direct_groups(new, action)) {
            // An edit that is already accepted may change what a group is in, so its groups count too.
            for action in all.keys().filter_map(Element::action) {
                changed.groups.extend(versions.iter().flat_map(|it| it.groups(action)));
            }
        }
        changed
    }

    pub fn add_entity(&mut self, versions: [&Project; 2], uid: &EntityUID) {
        let [old, new] = versions.map(|it| compared_data(it, uid).unwrap_or_default());
        let keys = old.attrs.keys().chain(new.attrs.keys());
        let edited = keys.filter(|key| old.attrs.get(*key) != new.attrs.get(*key));
        self.attributes.extend(edited.cloned());
        self.tags |= old.tags != new.tags;
        self.parents |= old.parents != new.parents;
    }

    pub fn is_read_by(&self, condition: &Expr) -> bool {
        let reads = Reads::of([condition]);
        let may_be_regrouped = |group: &&Expr| {
            self.groups.iter().any(|uid| literal(group).is_none_or(|named| named == uid))
        };
        reads.attributes.iter().any(|name| self.attributes.contains(*name))
            || self.tags && !reads.tag_keys.is_empty()
            || reads.groups.iter().any(|group| self.parents || may_be_regrouped(group))
    }
}
