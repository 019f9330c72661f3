//! Whether a condition can read what changed in the entities and the action groups. This needs no schema.

use std::collections::{BTreeMap, BTreeSet};

use precedent_cedar::engine::expression::literal_targets;
use precedent_cedar::official::{BinaryOp, EntityUID, Expr, ExprKind};
use smol_str::SmolStr;

use super::edits::Edits;
use super::elements::{Element, compared_data, direct_groups};

/// What differs in the entities and the action groups.
#[derive(Debug, Default)]
pub(super) struct ChangedData {
    /// The groups of the edited actions, in either version.
    groups: BTreeSet<EntityUID>,
    parents: bool,
    attributes: BTreeSet<SmolStr>,
    tags: bool,
}

impl ChangedData {
    pub(super) fn new(edits: &Edits<'_>, elements: &BTreeMap<Element, usize>) -> Self {
        let (versions, mut changed) = ([edits.old, edits.new], Self::default());
        let mut is_regrouped = false;
        for element in elements.keys() {
            match element {
                Element::Action(action) => {
                    is_regrouped |=
                        direct_groups(edits.old, action) != direct_groups(edits.new, action);
                }
                Element::Entity(uid) => {
                    let [old, new] = versions.map(|it| compared_data(it, uid).unwrap_or_default());
                    let keys = old.attrs.keys().chain(new.attrs.keys());
                    let differing = keys.filter(|key| old.attrs.get(*key) != new.attrs.get(*key));
                    changed.attributes.extend(differing.cloned());
                    changed.tags |= old.tags != new.tags;
                    changed.parents |= old.parents != new.parents;
                }
                Element::Binding | Element::Type(_) | Element::Parents(_) | Element::Value(_) => {}
            }
        }
        // An edit that is already accepted may change what a group is in, so its groups count too.
        for element in edits.elements.keys() {
            if is_regrouped && let Element::Action(action) = element {
                changed.groups.extend(versions.iter().flat_map(|it| it.groups(action)));
            }
        }
        changed
    }

    pub(super) fn is_read_by(&self, condition: &Expr) -> bool {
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
