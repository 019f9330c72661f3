//! Which way an edit to the schema or the entities could move a decision, seen from the policies'
//! text alone. What is ruled out here needs neither a schema nor the solver.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::model::Direction;
use precedent_cedar::engine::expression;
use precedent_cedar::engine::scope::{ACTION, part_of};
use precedent_cedar::official::{BinaryOp, CedarEffect, EntityUID, Expr, ExprKind, UnaryOp};
use smol_str::SmolStr;

use super::edits::{Edits, Element, groups};
use super::entity_edits::compared_data;

/// Whether a condition could come to hold where it did not, or cease to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Influence {
    more: bool,
    less: bool,
}

impl Influence {
    const EITHER: Self = Self { more: true, less: true };

    pub(super) fn is_any(self) -> bool {
        self.more || self.less
    }

    fn add(&mut self, other: Self) {
        self.more |= other.more;
        self.less |= other.less;
    }

    fn reversed(self) -> Self {
        Self { more: self.less, less: self.more }
    }

    fn of_parents(old: &BTreeSet<EntityUID>, new: &BTreeSet<EntityUID>) -> Self {
        Self { more: !new.is_subset(old), less: !old.is_subset(new) }
    }
}

/// What the compared entities and action groups change.
#[derive(Debug, Default)]
struct Changed {
    groups: Influence,
    parents: Influence,
    attributes: BTreeSet<SmolStr>,
    tags: bool,
}

/// Whether the elements that are compared could cause a change in this direction.
pub(super) fn allows(
    edits: &Edits<'_>,
    elements: &BTreeMap<Element, usize>,
    direction: Direction,
) -> bool {
    let has_schema = edits.old.schema.is_some() || edits.new.schema.is_some();
    if elements.keys().any(|element| has_schema && !matches!(element, Element::Entity(_))) {
        return true;
    }
    if elements.is_empty() {
        return false;
    }
    let changed = Changed::in_project(edits, elements);
    let (old, new) = (&edits.old.policies, &edits.new.policies);
    old.statements.iter().chain(&new.statements).any(|statement| {
        let influence = changed.on(&statement.template.condition());
        let is_permit = statement.template.effect() == CedarEffect::Permit;
        if is_permit == (direction == Direction::Gain) { influence.more } else { influence.less }
    })
}

/// The influence of the compared entities and action groups on one condition.
pub(super) fn of_entities(
    edits: &Edits<'_>,
    elements: &BTreeMap<Element, usize>,
    condition: &Expr,
) -> Influence {
    Changed::in_project(edits, elements).on(condition)
}

impl Changed {
    fn in_project(edits: &Edits<'_>, elements: &BTreeMap<Element, usize>) -> Self {
        let (versions, mut changed) = ([edits.old, edits.new], Self::default());
        for element in elements.keys() {
            match element {
                Element::Action(action) => {
                    let [old, new] = versions.map(|project| groups(project, action));
                    changed.groups.add(Influence::of_parents(&old, &new));
                }
                Element::Entity(uid) => {
                    let [old, new] =
                        versions.map(|project| compared_data(project, uid).unwrap_or_default());
                    let keys = old.attrs.keys().chain(new.attrs.keys());
                    changed.attributes.extend(
                        keys.filter(|key| old.attrs.get(*key) != new.attrs.get(*key)).cloned(),
                    );
                    changed.tags |= old.tags != new.tags;
                    changed.parents.add(Influence::of_parents(
                        &old.parents.into_iter().collect(),
                        &new.parents.into_iter().collect(),
                    ));
                }
                Element::Binding | Element::Type(_) | Element::Parents(_) | Element::Value(_) => {}
            }
        }
        changed
    }

    /// Deeper than a chain of `&&`, a test can also decide whether an error is reached.
    fn on(&self, condition: &Expr) -> Influence {
        match condition.expr_kind() {
            ExprKind::And { left, right } => {
                let mut influence = self.on(left);
                influence.add(self.on(right));
                influence
            }
            ExprKind::UnaryApp { op: UnaryOp::Not, arg } if !self.is_read_below(arg) => {
                self.on_test(arg).reversed()
            }
            _ if self.is_read_below(condition) => Influence::EITHER,
            _ => self.on_test(condition),
        }
    }

    fn is_read_below(&self, expr: &Expr) -> bool {
        expression::operands(expr)
            .into_iter()
            .flat_map(Expr::subexpressions)
            .any(|part| self.on_test(part).is_any())
    }

    fn on_test(&self, expr: &Expr) -> Influence {
        let either = |is_read: bool| Influence { more: is_read, less: is_read };
        match expr.expr_kind() {
            ExprKind::BinaryApp { op: BinaryOp::In, arg1, .. } => match part_of(arg1) {
                Some(ACTION) => self.groups,
                Some(_) => self.parents,
                None => Influence {
                    more: self.groups.more || self.parents.more,
                    less: self.groups.less || self.parents.less,
                },
            },
            ExprKind::BinaryApp { op: BinaryOp::GetTag | BinaryOp::HasTag, .. } => {
                either(self.tags)
            }
            ExprKind::GetAttr { attr, .. } | ExprKind::HasAttr { attr, .. } => {
                either(self.attributes.contains(attr))
            }
            ExprKind::ExtHasAttr { attrs, .. } => {
                either(attrs.iter().any(|attr| self.attributes.contains(attr)))
            }
            _ => Influence::default(),
        }
    }
}
