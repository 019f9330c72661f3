//! Tells the solver what the fixed entities are like.
//!
//! Only the entities that a query names need conditions. Other entities may exist, so an unnamed fixed
//! entity can do no more than one that the solver makes up.

use std::collections::BTreeSet;

use foldhash::HashSet;
use precedent_cedar::engine::expression::{all, any, entity, literals};
use precedent_cedar::engine::{EntityData, Project, Record, Types};
use precedent_cedar::official::{EntityUID, Expr, ExprKind, Literal, Type, Value, ValueKind};
use smol_str::SmolStr;

use crate::conditions::{Conditions, Reads};

/// `None` in a project without a schema.
type Typing<'a> = Option<Types<'a>>;

/// Conditions that are never true in production. Leaving one out can cost a proof, and never gives a
/// wrong one. With `types` they all type-check. Without, one that fails excludes nothing.
pub(crate) fn excluded(project: &Project, of: &Conditions, types: Typing<'_>) -> Vec<Expr> {
    if !project.assume.fixes_any() {
        return Vec::new();
    }
    let (mut reads, mut seen) = (Reads::of(of.iter()), HashSet::default());
    reads.groups.retain(|group| seen.insert(*group));
    reads.groups.retain(|group| types.is_none_or(|it| it.is_always_there(group)));
    let mut pending: Vec<EntityUID> = of.iter().flat_map(literals).collect();
    let (mut excluded, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(uid) = pending.pop() {
        let is_new = project.is_fixed(&uid) && seen.insert(uid.clone());
        let Some(listed) = project.store.get(&uid).filter(|_| is_new) else { continue };
        if types.is_some_and(|it| it.schema.check_entity(listed).is_err()) {
            continue;
        }
        let (data, start) = (EntityData::of(listed), excluded.len());
        excluded.extend(values_are(&entity(&uid), &data, &reads, types).into_iter().map(Expr::not));
        if !reads.groups.is_empty() {
            let is_apart = |parent| Expr::not(Expr::is_in(entity(&uid), entity(parent)));
            excluded.extend(data.parents.iter().map(is_apart));
        }
        // It is in a group only as that group, or through a parent.
        for &group in &reads.groups {
            let is_in = |member: &EntityUID| Expr::is_in(entity(member), group.clone());
            let has_no_reason = Expr::not(any(&Vec::from_iter(data.parents.iter().map(is_in))));
            for is_other in is_not(&uid, group, types) {
                excluded.push(all(&[is_other, is_in(&uid), has_no_reason.clone()]));
            }
        }
        pending.extend(excluded[start..].iter().flat_map(literals));
    }
    excluded
}

/// Tests that an entity is not a group, nor a member of a set of groups.
fn is_not(uid: &EntityUID, group: &Expr, types: Typing<'_>) -> Vec<Expr> {
    let is_other = Expr::not(Expr::is_eq(entity(uid), group.clone()));
    let is_unlisted = Expr::not(Expr::contains(group.clone(), entity(uid)));
    let Some(types) = types else {
        // `group in group` fails on a set, and `contains` on an entity, so each is about one of the two.
        return vec![Expr::and(Expr::is_in(group.clone(), group.clone()), is_other), is_unlisted];
    };
    match types.target_types(group).and_then(|mut all| all.pop()) {
        Some(name) if !types.schema.may_be_in(uid.entity_type(), &name) => Vec::new(),
        Some(name) if name != *uid.entity_type() => vec![Expr::val(true)],
        Some(_) if types.entity_type(group).is_some() => vec![is_other],
        Some(_) => vec![is_unlisted],
        None => Vec::new(),
    }
}

/// Conditions that are true of the attributes and tags that are read.
fn values_are(owner: &Expr, data: &EntityData, reads: &Reads<'_>, types: Typing<'_>) -> Vec<Expr> {
    let names = reads.attributes.iter().copied().collect();
    let mut conditions = fields_are(owner, names, &data.attrs, types);
    let mut keys = BTreeSet::from_iter(data.tags.keys().filter(|_| types.is_some()));
    for key in &reads.tag_keys {
        if let ExprKind::Lit(Literal::String(key)) = key.expr_kind() {
            keys.insert(key);
        }
    }
    for key in keys {
        let has = Expr::has_tag(owner.clone(), Expr::val(key.clone()));
        let read = Expr::get_tag(owner.clone(), Expr::val(key.clone()));
        conditions.extend(value_is(has, &read, data.tags.get(key), types));
    }
    conditions
}

fn fields_are(owner: &Expr, names: Vec<&SmolStr>, record: &Record, types: Typing<'_>) -> Vec<Expr> {
    let field_is = |name: &SmolStr| {
        let has = Expr::has_attr(owner.clone(), name.clone());
        value_is(has, &Expr::get_attr(owner.clone(), name.clone()), record.get(name), types)
    };
    names.into_iter().filter_map(field_is).collect()
}

/// `None` for a value that the schema does not declare.
fn value_is(has: Expr, read: &Expr, value: Option<&Value>, types: Typing<'_>) -> Option<Expr> {
    let declared = match types {
        Some(types) => Some(types.declared(read)?),
        None => None,
    };
    let Some(value) = value else { return Some(Expr::not(has)) };
    // Strict typing has no literal for an empty set, or for a record with optional attributes.
    let is_nested = |it: &Value| matches!(it.value, ValueKind::Set(_) | ValueKind::Record(_));
    let equals = match (value.value_kind(), declared) {
        (ValueKind::Record(fields), Some(Type::Record { attrs, .. })) => {
            all(&fields_are(read, attrs.keys().collect(), fields, types))
        }
        (ValueKind::Set(members), Some(_)) if members.is_empty() => Expr::is_empty(read.clone()),
        (ValueKind::Set(members), Some(_)) if members.iter().any(is_nested) => {
            Expr::not(Expr::is_empty(read.clone()))
        }
        _ => Expr::is_eq(read.clone(), Expr::from(value.clone())),
    };
    Some(Expr::and(has, equals))
}
