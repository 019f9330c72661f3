//! Rewrites `in` for a version whose hierarchy is not the merged project's.
//!
//! The merged project gives an edited fixed entity only the parents that both versions give it. A version's
//! further parents are spelt out as further ways to be in a group.

use precedent_cedar::engine::expression::{all, any, entity, literal_targets};
use precedent_cedar::official::{EntityType, EntityUID, Expr};

use super::rewrite::{Rewriter, TOO_MANY};
use super::version::Edge;

/// Ways into a group that are followed for one `in`.
const MOST_WAYS: usize = 200;

impl Rewriter<'_> {
    pub(super) fn membership(&self, member: &Expr, group: &Expr) -> Expr {
        let (left, right) = (self.expr(member), self.expr(group));
        let plain = Expr::is_in(left.clone(), right.clone());
        let group_type = self.types.target_types(group).and_then(|all| all.into_iter().next());
        let Some((member_type, group_type)) = self.types.entity_type(member).zip(group_type) else {
            let causes = self.edges.iter().map(|it| it.cause);
            let causes = causes.chain(self.lacking_parents.iter().map(|it| it.cause));
            causes.for_each(|cause| self.cannot_follow(cause, "uses `in`"));
            return plain;
        };
        let mut lacking = self.lacking_parents.iter().filter(|it| *it.child == member_type);
        if let Some(edge) = lacking.find(|it| *it.parent == group_type) {
            self.give_up_unless_binding(edge.cause);
            return match self.types.entity_type(group) {
                _ if member_type != group_type => Expr::and(plain, Expr::val(false)),
                Some(_) => Expr::is_eq(left, right),
                None => Expr::contains(right, left),
            };
        }
        for Edge { child, parent, cause } in &self.lacking_parents {
            if self.type_leads_to(&member_type, child) && self.type_leads_to(parent, &group_type) {
                let way = format!("a `{member_type}` to be in a `{group_type}`");
                self.give_up(*cause, &format!("is another way for {way}, which a policy asks"));
            }
        }
        for Edge { child, parent, cause } in &self.edges {
            if !self.types.schema.may_be_in(child.entity_type(), parent.entity_type()) {
                self.give_up(*cause, "has a parent that the schema does not allow");
            }
        }
        let is_in_group = |parent: &EntityUID| match literal_targets(group) {
            Some(targets) => targets.iter().any(|target| self.may_lead_to(parent, target)),
            None => self.type_leads_to(parent.entity_type(), &group_type),
        };
        let mut ways = self.ways_from(&member_type);
        ways.retain(|way| way.last().is_some_and(|edge| is_in_group(&edge.parent)));
        let tests = ways.iter().map(|way| self.along(way, &left, &right));
        any(&Vec::from_iter([plain].into_iter().chain(tests)))
    }

    /// The ways up the hierarchy for a member of this type, each as the version's own edges that it takes.
    fn ways_from(&self, member: &EntityType) -> Vec<Vec<&Edge<EntityUID>>> {
        let first =
            self.edges.iter().filter(|it| self.type_leads_to(member, it.child.entity_type()));
        let (mut ways, mut next) = (Vec::from_iter(first.map(|edge| vec![edge])), 0);
        while let Some(way) = ways.get(next).cloned() {
            let last = way[way.len() - 1];
            if next == MOST_WAYS + self.edges.len() {
                self.give_up(last.cause, TOO_MANY);
                ways.truncate(next);
                break;
            }
            for edge in &self.edges {
                let is_taken = way.iter().any(|it| it.child == edge.child);
                if !is_taken && self.may_lead_to(&last.parent, &edge.child) {
                    ways.push([&way[..], &[edge]].concat());
                }
            }
            next += 1;
        }
        ways
    }

    fn along(&self, way: &[&Edge<EntityUID>], member: &Expr, group: &Expr) -> Expr {
        let (mut steps, mut from) = (Vec::new(), member.clone());
        for edge in way {
            self.give_up_unless_fixed(edge.cause, &edge.child);
            steps.push(Expr::is_in(from, entity(&edge.child)));
            from = entity(&edge.parent);
        }
        steps.push(Expr::is_in(from, group.clone()));
        all(&steps)
    }

    fn type_leads_to(&self, member: &EntityType, group: &EntityType) -> bool {
        member == group || self.types.schema.may_be_in(member, group)
    }

    /// Whether one entity could be in another in the merged project. One that is not fixed may be in anything.
    fn may_lead_to(&self, member: &EntityUID, group: &EntityUID) -> bool {
        let (project, schema) = (&self.version.merged.project, self.types.schema);
        let ancestors = project.store.get(member).into_iter().flat_map(|entity| entity.ancestors());
        let has_type = |uid: &EntityUID| schema.may_be_in(uid.entity_type(), group.entity_type());
        let mut lineage = [member].into_iter().chain(ancestors);
        lineage.any(|it| it == group || !project.is_fixed(it) && has_type(it))
    }
}
