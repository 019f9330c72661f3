//! Rewrites `in` for a version whose hierarchy is not the merged project's.
//!
//! The merged project gives an edited fixed entity only the parents that both versions give it. A version's
//! further parents are spelt out as further ways to be in a group.

use precedent_cedar::engine::expression::{self, literal_targets};
use precedent_cedar::official::{EntityType, EntityUID, Expr};

use super::hierarchy::Edge;
use super::rewrite::Rewriter;

/// Ways into a group that are followed for one `in`.
const MOST_WAYS: usize = 200;

impl Rewriter<'_> {
    pub(super) fn membership(&self, member: &Expr, group: &Expr) -> Expr {
        let (left, right) = (self.expr(member), self.expr(group));
        let plain = Expr::is_in(left.clone(), right.clone());
        let group_type = self.types.target_types(group).and_then(|all| all.into_iter().next());
        let (Some(member_type), Some(group_type)) = (self.types.entity_type(member), group_type)
        else {
            let of_types = self.lacking_parents.iter().map(|lacking| lacking.cause);
            for cause in self.edges.iter().map(|edge| edge.cause).chain(of_types) {
                self.give_up(
                    cause,
                    "changed, and a policy uses `in` in a way that the proof cannot follow",
                );
            }
            return plain;
        };
        if self.version.lacks_parent(&member_type, &group_type) {
            for lacking in self.lacking_parents.iter().filter(|it| *it.member == member_type) {
                self.give_up_unless_binding(lacking.cause);
            }
            return if member_type != group_type {
                Expr::and(plain, Expr::val(false))
            } else if self.types.entity_type(group).is_some() {
                Expr::is_eq(left, right)
            } else {
                Expr::contains(right, left)
            };
        }
        for lacking in &self.lacking_parents {
            if self.type_leads_to(&member_type, lacking.member)
                && self.type_leads_to(lacking.group, &group_type)
            {
                let why = format!(
                    "is another way for a `{member_type}` to be in a `{group_type}`, which a \
                     policy asks"
                );
                self.give_up(lacking.cause, &why);
            }
        }
        for edge in &self.edges {
            if !self.types.schema.may_be_in(edge.child.entity_type(), edge.parent.entity_type()) {
                self.give_up(edge.cause, "has a parent that the schema does not allow");
            }
        }
        let ends_in_group = |parent: &EntityUID| match literal_targets(group) {
            Some(targets) => targets.iter().any(|target| self.may_lead_to(parent, target)),
            None => self.type_leads_to(parent.entity_type(), &group_type),
        };
        let mut tests = Vec::new();
        for way in self.ways_from(&member_type) {
            if way.last().is_some_and(|edge| ends_in_group(&edge.parent)) {
                tests.push(self.along(&way, &left, &right));
            }
        }
        if tests.is_empty() { plain } else { Expr::or(plain, expression::any(&tests)) }
    }

    /// The ways up the hierarchy for a member of this type, each as the side's own edges that it takes.
    fn ways_from(&self, member: &EntityType) -> Vec<Vec<&Edge<'_>>> {
        let mut ways: Vec<Vec<&Edge<'_>>> = Vec::new();
        for edge in &self.edges {
            if self.type_leads_to(member, edge.child.entity_type()) {
                ways.push(vec![edge]);
            }
        }
        let mut next = 0;
        while let Some(way) = ways.get(next).cloned() {
            let last = way[way.len() - 1];
            if next == MOST_WAYS + self.edges.len() {
                self.give_up(last.cause, "changed along with too many other entities");
                ways.truncate(next);
                break;
            }
            for edge in &self.edges {
                let is_taken = way.iter().any(|taken| taken.child == edge.child);
                if !is_taken && self.may_lead_to(&last.parent, edge.child) {
                    ways.push([&way[..], &[edge]].concat());
                }
            }
            next += 1;
        }
        ways
    }

    fn along(&self, way: &[&Edge<'_>], member: &Expr, group: &Expr) -> Expr {
        let (mut steps, mut from) = (Vec::new(), member.clone());
        for edge in way {
            if !self.version.merged.project.assume.fixes(edge.child) {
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

    /// Whether one entity could be in another in the merged project. One that is not fixed may be in anything.
    fn may_lead_to(&self, member: &EntityUID, group: &EntityUID) -> bool {
        let project = &self.version.merged.project;
        let ancestors = project.store.get(member).into_iter().flat_map(|entity| entity.ancestors());
        [member].into_iter().chain(ancestors).any(|uid| {
            let is_fixed = project.assume.fixes(uid) && project.store.get(uid).is_some();
            uid == group
                || !is_fixed && self.types.schema.may_be_in(uid.entity_type(), group.entity_type())
        })
    }
}
