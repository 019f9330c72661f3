//! Small changes to a request that could give one condition another result.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_cedar::engine::scope::part_of;
use precedent_cedar::engine::store::uid_of;
use precedent_cedar::engine::{PRINCIPAL, RESOURCE, Request, example, expression};
use precedent_cedar::infer::{AttributeTypes, Key, Kind, ValueType};
use precedent_cedar::official::{
    BinaryOp, EntityUID, Evaluator, Expr, ExprKind, Type, Value, ValueKind,
};

use super::finder::Finder;
use super::location::{Location, Root, parents_of, readable_uids, with_entity, without_parent};
use super::ordinary;

const MOST_VALUES: usize = 12;
/// Parts of one condition that are looked at.
const MOST_PARTS: usize = 200;

/// One change to a request.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RequestEdit {
    /// `None` takes the value out.
    Set(Location, Option<Value>),
    AddParent(EntityUID, EntityUID),
    RemoveParent(EntityUID, EntityUID),
    /// Another principal or resource.
    Scope(usize, EntityUID),
}

impl Finder<'_> {
    pub(crate) fn edits(
        &self,
        evaluator: &Evaluator<'_>,
        condition: &Expr,
        request: &Request,
    ) -> Vec<RequestEdit> {
        let parts = parts_of(condition);
        let nearby = nearby_values(evaluator, condition, &parts);
        let (mut edits, mut last) = (Vec::new(), Vec::new());
        for part in &parts {
            if let ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } = part.expr_kind()
                && let (Some(member), Some(groups)) =
                    (expression::value(evaluator, arg1), expression::value(evaluator, arg2))
            {
                edits.extend(membership_edits(request, &member, &groups));
            }
            if let Some(location) = Location::of_field(evaluator, part) {
                for value in self.values_for(&location, request, &nearby, condition) {
                    edits.push(RequestEdit::Set(location.clone(), value));
                }
            }
            if let Some(index @ (PRINCIPAL | RESOURCE)) = part_of(part) {
                let current = &*request.scope[index];
                let fits = |uid: &&EntityUID| {
                    uid.entity_type() == current.entity_type() && *uid != current
                };
                for uid in nearby.iter().filter_map(uid_of).filter(fits).take(MOST_VALUES) {
                    edits.push(RequestEdit::Scope(index, uid.clone()));
                }
                for uid in self.others(current, request) {
                    last.push(RequestEdit::Scope(index, uid));
                }
            }
        }
        edits.append(&mut last);
        edits
    }

    /// A few entities of the same type, and one that does not exist yet.
    fn others(&self, uid: &EntityUID, request: &Request) -> Vec<EntityUID> {
        let existing = self.entities_of(uid.entity_type()).iter();
        let mut others: Vec<_> = existing.filter(|other| *other != uid).take(2).cloned().collect();
        if !self.is_enumerated(uid.entity_type()) {
            others.push(ordinary::unused(uid.entity_type(), request));
        }
        others
    }

    /// Other values for a location, where `None` takes it out.
    pub(super) fn values_for(
        &self,
        location: &Location,
        request: &Request,
        nearby: &[Value],
        condition: &Expr,
    ) -> Vec<Option<Value>> {
        let declared = self.shapes().and_then(|schema| location.declared(schema, request));
        let current = location.get(request);
        let model = current.clone().or_else(|| Some(example::value(declared?.0, &self.entities)));
        let mut values: Vec<Value> = match model.as_ref().map(|model| (model, model.value_kind())) {
            None if self.schema.is_none() => examples(location, condition, nearby),
            None => Vec::new(),
            Some((_, ValueKind::Set(members))) => {
                let members: Vec<Value> = members.iter().cloned().collect();
                let example = match declared {
                    Some((Type::Set { element_type: Some(member) }, _)) => {
                        Some(example::value(member, &self.entities))
                    }
                    _ => members.first().cloned(),
                };
                other_sets(&members, example, nearby)
            }
            Some((model, ValueKind::Record(_))) => vec![model.clone()],
            Some((model, _)) => {
                let typed = nearby.iter().filter(|it| ordinary::same_type(it, model)).cloned();
                let others = uid_of(model).map(|uid| self.others(uid, request)).unwrap_or_default();
                let plain = ordinary::like(model).into_iter().take(3);
                let others = others.into_iter().map(Value::from);
                typed.take(MOST_VALUES).chain(others).chain(plain).chain([model.clone()]).collect()
            }
        };
        let mut seen = BTreeSet::from_iter(current.clone());
        values.retain(|value| seen.insert(value.clone()));
        let mut values: Vec<Option<Value>> = values.into_iter().map(Some).collect();
        let is_optional =
            self.schema.or(self.guide).is_none() || matches!(declared, Some((_, false)));
        if current.is_some() && is_optional {
            values.push(None);
        }
        values
    }

    /// The changed request, if the schema still accepts it.
    pub(crate) fn apply(&self, request: &Request, edit: &RequestEdit) -> Option<Request> {
        let mut introduced = Vec::new();
        let (mut changed, touched) = match edit {
            RequestEdit::Set(location, value) => {
                introduced = readable_uids(value);
                let touched = match &location.root {
                    Root::Attrs(uid) | Root::Tags(uid) => Some(uid),
                    Root::Context => None,
                };
                (location.set(request, value.clone()), touched)
            }
            RequestEdit::AddParent(child, parent) => {
                let (member, group) = (child.entity_type(), parent.entity_type());
                if self.schema.or(self.guide).is_some_and(|it| !it.may_be_in(member, group))
                    && !self.flaws().memberships.contains(&(member.clone(), group.clone()))
                {
                    return None;
                }
                (with_entity(request, child, |data| data.parents.push(parent.clone())), Some(child))
            }
            RequestEdit::RemoveParent(child, parent) => {
                (without_parent(request, child, parent), Some(child))
            }
            RequestEdit::Scope(part, uid) => {
                let mut changed = request.clone();
                changed.scope[*part] = Arc::new(uid.clone());
                introduced.push(uid);
                (changed, None)
            }
        };
        self.make_up(&mut changed, introduced.into_iter().cloned().collect());
        let fits = match (self.project.data_schema(), touched) {
            (_, Some(uid)) if uid.is_action() || self.project.is_fixed(uid) => false,
            (Some(schema), Some(uid)) => schema.check_entity(changed.store.get(uid)?).is_ok(),
            (Some(schema), None) => changed.fits(schema),
            (None, _) => true,
        };
        if fits && changed.store.cycle().is_none() { Some(changed) } else { None }
    }
}

/// A condition and its subexpressions, with only a few members from each end of a long list.
pub(super) fn parts_of(condition: &Expr) -> Vec<&Expr> {
    let (mut parts, mut pending) = (Vec::new(), vec![condition]);
    while let Some(part) = pending.pop().filter(|_| parts.len() < MOST_PARTS) {
        parts.push(part);
        match expression::long_list(part) {
            Some(list) => pending.extend(list[..3].iter().chain(&list[list.len() - 3..])),
            None => pending.extend(expression::operands(part)),
        }
    }
    parts
}

/// Values for something that the draft lacks, because only an old version or a claim reads it.
fn examples(location: &Location, condition: &Expr, nearby: &[Value]) -> Vec<Value> {
    let key = match (&location.root, &location.path[..]) {
        (Root::Tags(_), [_]) | (_, []) => Key::Tag,
        (_, [.., name]) => Key::Attribute(name.clone()),
    };
    let ValueType { kinds, members } = AttributeTypes::in_condition(condition).of(&key);
    let of = |kind: &Kind| {
        let near = nearby.iter().filter(|value| Kind::of(value) == *kind).take(MOST_VALUES);
        near.cloned().chain(kind.example()).collect::<Vec<Value>>()
    };
    let mut values: Vec<Value> = kinds.iter().flat_map(of).collect();
    if kinds.contains(&Kind::Set) {
        values.insert(0, Value::set(members.iter().flat_map(of), None));
    }
    values
}

/// A set with one member more, one fewer, none, and all that could be added.
fn other_sets(members: &[Value], example: Option<Value>, nearby: &[Value]) -> Vec<Value> {
    let suits = |value: &&Value| example.as_ref().is_none_or(|it| ordinary::same_type(value, it));
    let addable: Vec<Value> =
        nearby.iter().filter(suits).take(MOST_VALUES).cloned().chain(example.clone()).collect();
    let added = addable.iter().map(|new| Value::set(members.iter().chain([new]).cloned(), None));
    let without = |old| Value::set(members.iter().filter(|it| *it != old).cloned(), None);
    let removed = members.iter().take(MOST_VALUES).map(without);
    let extremes = [Value::empty_set(None), Value::set(addable.clone(), None)];
    added.chain(removed).chain(extremes).collect()
}

/// The scalars that a condition works with on this request, and their neighbours.
pub(super) fn nearby_values(
    evaluator: &Evaluator<'_>,
    condition: &Expr,
    parts: &[&Expr],
) -> Vec<Value> {
    let mut values = ordinary::spelt_out(condition);
    // Constants come first, since they reveal no private data and mark the boundaries.
    let (constants, others): (Vec<&Expr>, Vec<&Expr>) =
        parts.iter().skip(1).partition(|part| !ordinary::spelt_out(part).is_empty());
    // Skip the expressions that are only evaluated to read an attribute from them.
    let owners: Vec<&Expr> = parts
        .iter()
        .filter_map(|part| match part.expr_kind() {
            ExprKind::GetAttr { expr, .. } | ExprKind::HasAttr { expr, .. } => Some(&**expr),
            _ => None,
        })
        .collect();
    let operands =
        others.into_iter().filter(|part| !owners.iter().any(|owner| std::ptr::eq(*owner, *part)));
    for part in constants.into_iter().chain(operands) {
        let Some(found) = expression::value(evaluator, part) else { continue };
        match found.value_kind() {
            ValueKind::Set(members) => values.extend(members.iter().take(MOST_VALUES).cloned()),
            ValueKind::Record(_) => {}
            _ => values.extend(ordinary::with_neighbours(found)),
        }
    }
    let mut seen = BTreeSet::new();
    values.retain(|value| seen.insert(value.clone()));
    // Arithmetic may overflow, and a forbid that fails is skipped.
    let is_arithmetic = |part: &&Expr| {
        matches!(part.expr_kind(), ExprKind::BinaryApp { .. }) && expression::can_fail(part)
    };
    if parts.iter().any(is_arithmetic) {
        values.truncate(MOST_VALUES - 2);
        values.extend([i64::MAX, i64::MIN].map(Value::from));
    }
    values
}

fn membership_edits(request: &Request, member: &Value, groups: &Value) -> Vec<RequestEdit> {
    let Some(member) = uid_of(member) else { return Vec::new() };
    let groups: Vec<&EntityUID> = match groups.value_kind() {
        ValueKind::Set(members) => members.iter().filter_map(uid_of).collect(),
        _ => uid_of(groups).into_iter().collect(),
    };
    let ancestors = request.store.ancestors(member);
    let mut edits = Vec::new();
    let is_new = |group: &&EntityUID| *group != member && !ancestors.contains(group);
    for group in groups.iter().copied().filter(is_new).take(MOST_VALUES) {
        edits.push(RequestEdit::AddParent(member.clone(), group.clone()));
    }
    for parent in parents_of(request.store.get(member)) {
        let above = request.store.ancestors(&parent);
        if groups.iter().any(|group| **group == parent || above.contains(group)) {
            edits.push(RequestEdit::RemoveParent(member.clone(), parent));
        }
    }
    edits
}
