//! A query as plain conditions, and what conditions read.

use std::collections::BTreeSet;

use foldhash::HashSet;
use precedent_cedar::engine::Policy;
use precedent_cedar::official::{BinaryOp, Expr, ExprKind};
use smol_str::SmolStr;

use crate::query::Query;

/// One of `wanted` is true, one of `also` is true, and none of `unwanted` is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Conditions {
    pub(crate) wanted: Vec<Expr>,
    pub(crate) also: Option<Vec<Expr>>,
    pub(crate) unwanted: Vec<Expr>,
}

impl Conditions {
    pub(crate) fn of(query: &Query<'_>) -> Self {
        let of = |policies: &[&Policy]| policies.iter().map(|it| it.condition.clone()).collect();
        let also = query.also.as_deref().map(of);
        Self { wanted: of(&query.wanted), also, unwanted: of(&query.unwanted) }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Expr> {
        self.wanted.iter().chain(self.also.iter().flatten()).chain(&self.unwanted)
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.wanted.iter_mut().chain(self.also.iter_mut().flatten()).chain(&mut self.unwanted)
    }

    /// Their distinct subexpressions.
    pub(crate) fn parts(&self) -> Vec<&Expr> {
        let mut seen = HashSet::default();
        self.iter().flat_map(Expr::subexpressions).filter(|it| seen.insert(*it)).collect()
    }

    pub(crate) fn map(mut self, change: impl Fn(&Expr) -> Expr) -> Self {
        self.iter_mut().for_each(|condition| *condition = change(condition));
        self
    }
}

/// The ways in which some conditions look at entities and records.
#[derive(Debug, Default)]
pub(crate) struct Reads<'e> {
    pub(crate) attributes: BTreeSet<&'e SmolStr>,
    pub(crate) tag_keys: Vec<&'e Expr>,
    /// What stands after each `in`, or the members of that if it is a set that is written out.
    pub(crate) groups: Vec<&'e Expr>,
}

impl<'e> Reads<'e> {
    pub(crate) fn of(conditions: impl IntoIterator<Item = &'e Expr>) -> Self {
        let mut reads = Self::default();
        for part in conditions.into_iter().flat_map(Expr::subexpressions) {
            match part.expr_kind() {
                ExprKind::GetAttr { attr, .. } | ExprKind::HasAttr { attr, .. } => {
                    reads.attributes.insert(attr);
                }
                ExprKind::ExtHasAttr { attrs, .. } => reads.attributes.extend(attrs),
                ExprKind::BinaryApp { op, arg2, .. } => match (op, arg2.expr_kind()) {
                    (BinaryOp::HasTag | BinaryOp::GetTag, _) => reads.tag_keys.push(arg2),
                    (BinaryOp::In, ExprKind::Set(members)) => reads.groups.extend(members.iter()),
                    (BinaryOp::In, _) => reads.groups.push(arg2),
                    _ => {}
                },
                _ => {}
            }
        }
        reads
    }
}
