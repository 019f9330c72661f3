//! Tells the solver what the fixed entities are like, in a project without a schema.

use std::collections::BTreeSet;

use precedent_cedar::engine::expression::{self, literals};
use precedent_cedar::engine::{EntityData, Project};
use precedent_cedar::official::{BinaryOp, EntityUID, Expr, ExprKind, Literal};

/// Conditions that are true of no request on the fixed entities that `conditions` can get to.
pub(super) fn excluded(project: &Project, conditions: &[&Expr]) -> Vec<Expr> {
    if !project.assume.fixes_any() {
        return Vec::new();
    }
    let (mut attributes, mut tags, mut groups) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for part in conditions.iter().flat_map(|it| it.subexpressions()) {
        match part.expr_kind() {
            ExprKind::GetAttr { attr, .. } | ExprKind::HasAttr { attr, .. } => {
                attributes.extend([attr])
            }
            ExprKind::ExtHasAttr { attrs, .. } => attributes.extend(attrs),
            ExprKind::BinaryApp { op: BinaryOp::HasTag | BinaryOp::GetTag, arg2, .. } => {
                if let ExprKind::Lit(Literal::String(key)) = arg2.expr_kind() {
                    tags.insert(key);
                }
            }
            ExprKind::BinaryApp { op: BinaryOp::In, arg2, .. } if !groups.contains(&&**arg2) => {
                groups.push(&**arg2);
            }
            _ => {}
        }
    }
    let mut pending: Vec<EntityUID> = conditions.iter().flat_map(|it| literals(it)).collect();
    let (mut excluded, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(uid) = pending.pop() {
        let listed = project.store.get(&uid).filter(|_| project.is_fixed(&uid));
        let Some(listed) = listed.filter(|_| seen.insert(uid.clone())) else { continue };
        let (data, own, start) = (EntityData::of(listed), expression::entity(&uid), excluded.len());
        let attributes = attributes.iter().map(|name| {
            let has = Expr::has_attr(own.clone(), (*name).clone());
            (has, Expr::get_attr(own.clone(), (*name).clone()), data.attrs.get(*name))
        });
        let tags = tags.iter().map(|key| {
            let has = Expr::has_tag(own.clone(), Expr::val((*key).clone()));
            (has, Expr::get_tag(own.clone(), Expr::val((*key).clone())), data.tags.get(*key))
        });
        for (has, read, value) in attributes.chain(tags) {
            excluded.push(match value {
                Some(value) => {
                    Expr::not(Expr::and(has, Expr::is_eq(read, Expr::from(value.clone()))))
                }
                None => has,
            });
        }
        let parents: Vec<Expr> = data.parents.iter().map(expression::entity).collect();
        if !groups.is_empty() {
            excluded
                .extend(parents.iter().map(|it| Expr::not(Expr::is_in(own.clone(), it.clone()))));
        }
        // It is in a group only as that group or through a parent. `group in group` fails on a
        // set, and `contains` fails on an entity, so each condition is about one of the two.
        for &group in &groups {
            let is_in = |member: &Expr| Expr::is_in(member.clone(), group.clone());
            let has_no_reason =
                Expr::not(expression::any(&parents.iter().map(is_in).collect::<Vec<_>>()));
            let is_other =
                Expr::and(is_in(group), Expr::not(Expr::is_eq(own.clone(), group.clone())));
            let is_unlisted = Expr::not(Expr::contains(group.clone(), own.clone()));
            for is_apart in [is_other, is_unlisted] {
                excluded.push(expression::all(&[is_apart, is_in(&own), has_no_reason.clone()]));
            }
        }
        pending.extend(excluded[start..].iter().flat_map(literals));
    }
    excluded
}
