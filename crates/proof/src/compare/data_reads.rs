//! Whether a condition can read what changed in the entities and the action groups. This needs no schema.

use std::collections::{BTreeMap, BTreeSet};

use precedent_cedar::engine::Project;
use precedent_cedar::engine::expression::literal_targets;
use precedent_cedar::official::{BinaryOp, EntityUID, Expr, ExprKind};
use smol_str::SmolStr;

use super::elements::{Element, compared_data, direct_groups};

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
        for entity in &project.store.all {
            let uid = entity.uid();
            if other.store.get(uid).is_some_and(|it| it.deep_eq(entity)) || !project.is_in_file(uid)
            {
                continue;
            }
            let mut changed = ChangedData::default();
            changed.add_entity([old, new], uid);
            let read = |changed: &ChangedData| conditions.iter().any(|it| changed.is_read_by(it));
            if !uid.is_action() && *is_read.entry(changed).or_insert_with_key(read) {
                edited.insert(uid.clone());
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
    /// `elements` are those of `all` that are compared.
    pub(super) fn new(
        versions: [&Project; 2],
        all: &BTreeMap<Element, usize>,
        elements: &BTreeMap<Element, usize>,
    ) -> Self {
        let ([old, new], mut changed) = (versions, Self::default());
        let mut is_regrouped = false;
        for element in elements.keys() {
            match element {
                Element::Action(action) => {
                    is_regrouped |= direct_groups(old, action) != direct_groups(new, action);
                }
                Element::Entity(uid) => changed.add_entity(versions, uid),
                Element::Binding | Element::Type(_) | Element::Parents(_) | Element::Value(_) => {}
            }
        }
        // An edit that is already accepted may change what a group is in, so its groups count too.
        for element in all.keys() {
            if is_regrouped && let Element::Action(action) = element {
                changed.groups.extend(versions.iter().flat_map(|it| it.groups(action)));
            }
        }
        changed
    }

    pub fn add_entity(&mut self, versions: [&Project; 2], uid: &EntityUID) {
        let [old, new] = versions.map(|it| compared_data(it, uid).unwrap_or_default());
        let keys = old.attrs.keys().chain(new.attrs.keys());
        self.attributes
            .extend(keys.filter(|key| old.attrs.get(*key) != new.attrs.get(*key)).cloned());
        self.tags |= old.tags != new.tags;
        self.parents |= old.parents != new.parents;
    }

    pub fn is_read_by(&self, condition: &Expr) -> bool {
        condition.subexpressions().any(|expr| match expr.expr_kind() {
            ExprKind::BinaryApp { op: BinaryOp::In, arg2, .. } => match literal_targets(arg2) {
                _ if self.parents => true,
                Some(targets) => targets.iter().any(|target| self.groups.contains(target)),
                None => !self.groups.is_empty(),
            },
            ExprKind::BinaryApp { op: BinaryOp::GetTag | BinaryOp::HasTag, .. } => self.tags,
            ExprKind::GetAttr { attr, .. } | ExprKind::HasAttr { attr, .. } => {
                self.attributes.contains(attr)
            }
            ExprKind::ExtHasAttr { attrs, .. } => {
                attrs.iter().any(|it| self.attributes.contains(it))
            }
            _ => false,
        })
    }
}
