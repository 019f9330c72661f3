//! Rewrites `in` for a side whose hierarchy is not the common world's.
//!
//! The world gives an edited fixed entity only the parents that both sides give it. A side's
//! further parents are spelt out as further ways to be in a group.

use super::edits::Piece;
use super::entity_edits::listed_data;
use super::rewrite::Rewriter;
use super::schema_edits::parent_types;
use super::side::Side;
use crate::cedar::engine::expression;
use crate::cedar::engine::expression::literal_targets;
use crate::cedar::official::{EntityType, EntityUID, Expr};

/// Ways into a group that are followed for one `in`.
const MOST_WAYS: usize = 200;

/// A parent that only one side gives to a fixed entity.
#[derive(Debug)]
pub(super) struct Edge<'a> {
    child: &'a EntityUID,
    pub(super) parent: EntityUID,
    cause: usize,
}

pub(super) fn own_edges<'a>(side: &Side<'a>) -> Vec<Edge<'a>> {
    let mut edges = Vec::new();
    for (child, cause) in side.world.entities() {
        let [own, common] = [side.version(Some(cause)), &side.world.project]
            .map(|it| listed_data(it, child).unwrap_or_default().parents);
        edges.extend(
            own.into_iter().filter(|parent| !common.contains(parent)).map(|parent| Edge {
                child,
                parent,
                cause,
            }),
        );
    }
    edges
}

/// The pairs of a member's type and a group's that a side lacks, each with its cause.
pub(super) fn lacking_parents<'a>(side: &Side<'a>) -> Vec<(&'a EntityType, &'a EntityType, usize)> {
    let mut pairs = Vec::new();
    for (piece, cause) in &side.world.pieces {
        if let (Piece::Parents(member), Some(schema)) = (piece, &side.world.project.schema) {
            let groups = parent_types(schema, member)
                .into_iter()
                .filter(|group| side.lacks_parent(member, group));
            pairs.extend(groups.map(|group| (member, group, *cause)));
        }
    }
    pairs
}

impl Rewriter<'_> {
    pub(super) fn membership(&self, member: &Expr, group: &Expr) -> Expr {
        let (left, right) = (self.expr(member), self.expr(group));
        let plain = Expr::is_in(left.clone(), right.clone());
        let (edges, lacking) = (&self.edges, &self.lacking_parents);
        let types = self.types.entity_type(member).zip(self.types.target_types(group));
        let Some((member_type, [group_type, ..])) =
            types.as_ref().map(|(member, groups)| (member, &groups[..]))
        else {
            for cause in
                edges.iter().map(|edge| edge.cause).chain(lacking.iter().map(|(.., cause)| *cause))
            {
                self.give_up(
                    cause,
                    "changed, and a policy uses `in` in a way that cannot be followed",
                );
            }
            return plain;
        };
        if self.side.lacks_parent(member_type, group_type) {
            return match (member_type == group_type, self.types.entity_type(group)) {
                (false, _) => Expr::and(plain, Expr::val(false)),
                (true, Some(_)) => Expr::is_eq(left, right),
                (true, None) => Expr::contains(right, left),
            };
        }
        for (child, parent, cause) in lacking {
            if self.type_leads_to(member_type, child) && self.type_leads_to(parent, group_type) {
                self.give_up(*cause, &format!("is another way for a `{member_type}` to be in a `{group_type}`, which a policy asks"));
            }
        }
        // Each way is the edges that it takes, in order.
        let starts =
            edges.iter().filter(|edge| self.type_leads_to(member_type, edge.child.entity_type()));
        let mut ways: Vec<Vec<&Edge<'_>>> = starts.map(|edge| vec![edge]).collect();
        let (mut tests, mut next) = (Vec::new(), 0);
        while let Some(way) = ways.get(next).cloned() {
            next += 1;
            let last = way[way.len() - 1];
            if next > MOST_WAYS + edges.len() {
                self.give_up(last.cause, "changed along with too many other entities");
                break;
            }
            let reaches = match literal_targets(group) {
                Some(targets) => {
                    targets.iter().any(|target| self.may_lead_to(&last.parent, target))
                }
                None => self.type_leads_to(last.parent.entity_type(), group_type),
            };
            if reaches {
                tests.push(self.along(&way, &left, &right));
            }
            for edge in edges.iter().filter(|edge| self.may_lead_to(&last.parent, edge.child)) {
                if way.iter().all(|taken| taken.child != edge.child) {
                    ways.push([&way[..], &[edge]].concat());
                }
            }
        }
        if tests.is_empty() { plain } else { Expr::or(plain, expression::any(&tests)) }
    }

    fn along(&self, way: &[&Edge<'_>], member: &Expr, group: &Expr) -> Expr {
        let (mut steps, mut from) = (Vec::new(), member.clone());
        for edge in way {
            if !self.side.world.project.assume.fixes(edge.child) {
                self.give_up(edge.cause, "changed, and only one version says that it is fixed");
            }
            steps.push(Expr::is_in(from, expression::entity(edge.child)));
            from = expression::entity(&edge.parent);
        }
        steps.push(Expr::is_in(from, group.clone()));
        expression::all(&steps)
    }

    fn type_leads_to(&self, member: &EntityType, group: &EntityType) -> bool {
        member == group || self.types.schema.may_be_in(member, group)
    }

    /// Whether one entity could be in another in the world. One that is not fixed may be in anything.
    fn may_lead_to(&self, member: &EntityUID, group: &EntityUID) -> bool {
        let project = &self.side.world.project;
        let ancestors = project.store.get(member).into_iter().flat_map(|entity| entity.ancestors());
        [member].into_iter().chain(ancestors).any(|uid| {
            let is_fixed = project.assume.fixes(uid) && project.store.get(uid).is_some();
            uid == group
                || !is_fixed && self.types.schema.may_be_in(uid.entity_type(), group.entity_type())
        })
    }
}
