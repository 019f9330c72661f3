//! Tells the solver what the fixed entities are like.
//!
//! Only the entities that a query names need conditions. Other entities may exist, so an unnamed fixed
//! entity can do no more than one that the solver makes up.

use std::collections::BTreeSet;

use foldhash::HashSet;
use precedent_cedar::engine::expression::literals;
use precedent_cedar::engine::{EntityData, Project, Record, Types, expression};
use precedent_cedar::official::{
    Attributes, BinaryOp, EntityUID, Expr, ExprKind, Literal, Type, Value, ValueKind,
};
use smol_str::SmolStr;

/// Conditions that hold of production. Leaving one out can cost a proof, and never gives a wrong one.
pub(crate) fn fixed_conditions(project: &Project, exprs: &[&Expr], types: Types<'_>) -> Vec<Expr> {
    if !project.assume.fixes_any() {
        return Vec::new();
    }
    let (mut attributes, mut tags, mut targets) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for part in exprs.iter().flat_map(|expr| expr.subexpressions()) {
        match part.expr_kind() {
            ExprKind::GetAttr { attr, .. } | ExprKind::HasAttr { attr, .. } => {
                attributes.insert(attr);
            }
            ExprKind::ExtHasAttr { attrs, .. } => attributes.extend(attrs),
            ExprKind::BinaryApp { op: BinaryOp::HasTag | BinaryOp::GetTag, arg2, .. } => {
                if let ExprKind::Lit(Literal::String(key)) = arg2.expr_kind() {
                    tags.insert(key);
                }
            }
            ExprKind::BinaryApp { op: BinaryOp::In, arg2, .. } => match arg2.expr_kind() {
                ExprKind::Set(members) => targets.extend(members.iter()),
                _ => targets.push(arg2),
            },
            _ => {}
        }
    }
    let mut seen_targets = HashSet::default();
    targets.retain(|target| types.is_always_there(target) && seen_targets.insert(*target));
    let mut pending: Vec<EntityUID> = exprs.iter().flat_map(|expr| literals(expr)).collect();
    let (mut conditions, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(uid) = pending.pop() {
        let listed = project.store.get(&uid).filter(|entity| project.is_fixed(entity.uid()));
        let (Some(listed), Some(declared)) = (listed, types.schema.entity_type(uid.entity_type()))
        else {
            continue;
        };
        if types.schema.check_entity(listed).is_err() || !seen.insert(uid.clone()) {
            continue;
        }
        let (data, own) = (EntityData::of(listed), expression::entity(&uid));
        let mut known =
            fields_are(&own, &data.attrs, declared.attributes(), &|name| attributes.contains(name));
        if let Some(tag_type) = declared.tag_type() {
            for key in tags.iter().copied().chain(data.tags.keys()).collect::<BTreeSet<_>>() {
                let (has, get) = (
                    Expr::has_tag(own.clone(), Expr::val(key.clone())),
                    Expr::get_tag(own.clone(), Expr::val(key.clone())),
                );
                known.push(data.tags.get(key).map_or(Expr::not(has.clone()), |value| {
                    Expr::and(has, equals(&get, value, tag_type))
                }));
            }
        }
        if !targets.is_empty() {
            known.extend(
                data.parents
                    .iter()
                    .map(|parent| Expr::is_in(own.clone(), expression::entity(parent))),
            );
            known.extend(
                targets
                    .iter()
                    .filter_map(|target| only_through_parents(&uid, &data.parents, target, types)),
            );
        }
        pending.extend(known.iter().flat_map(literals));
        conditions.extend(known);
    }
    conditions
}

/// The entity is in the target only if it is the target, or a parent is in it.
fn only_through_parents(
    uid: &EntityUID,
    parents: &[EntityUID],
    target: &Expr,
    types: Types<'_>,
) -> Option<Expr> {
    let own = expression::entity(uid);
    let target_type = types.target_types(target)?.pop()?;
    if !types.schema.may_be_in(uid.entity_type(), &target_type) {
        return None;
    }
    let mut ways = vec![Expr::not(Expr::is_in(own.clone(), target.clone()))];
    if target_type == *uid.entity_type() {
        let is_set = types.entity_type(target).is_none();
        ways.push(if is_set {
            Expr::contains(target.clone(), own)
        } else {
            Expr::is_eq(own, target.clone())
        });
    }
    ways.extend(
        parents.iter().map(|parent| Expr::is_in(expression::entity(parent), target.clone())),
    );
    Some(expression::any(&ways))
}

fn fields_are(
    owner: &Expr,
    record: &Record,
    declared: &Attributes,
    is_read: &dyn Fn(&SmolStr) -> bool,
) -> Vec<Expr> {
    let mut conditions = Vec::new();
    for (name, attribute) in declared.iter().filter(|(name, _)| is_read(name)) {
        let has = Expr::has_attr(owner.clone(), name.clone());
        conditions.push(match record.get(name) {
            Some(value) => Expr::and(
                has,
                equals(&Expr::get_attr(owner.clone(), name.clone()), value, &attribute.attr_type),
            ),
            None => Expr::not(has),
        });
    }
    conditions
}

/// Strict typing has no literal for an empty set, or for a record with optional attributes.
fn equals(read: &Expr, value: &Value, declared: &Type) -> Expr {
    match (value.value_kind(), declared) {
        (ValueKind::Record(fields), Type::Record { attrs, .. }) => {
            expression::all(&fields_are(read, fields, attrs, &|_| true))
        }
        (ValueKind::Set(members), _) if members.is_empty() => Expr::is_empty(read.clone()),
        (ValueKind::Set(members), _)
            if members
                .iter()
                .any(|it| matches!(it.value, ValueKind::Set(_) | ValueKind::Record(_))) =>
        {
            Expr::not(Expr::is_empty(read.clone()))
        }
        _ => Expr::is_eq(read.clone(), Expr::from(value.clone())),
    }
}
