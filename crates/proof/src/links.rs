//! Symbolic links: a few policies that between them act as every link of a template could.
//!
//! A slot occurs only in the scope, so all that a link does to one request follows from how each
//! slot's entity is related to the request's. There are three ways, and so nine kinds of link.

use std::sync::Arc;

use precedent_base::model::{Both, Effect};
use precedent_cedar::engine::types::parent_types;
use precedent_cedar::engine::{Policy, RequestEnv, Schema};
use precedent_cedar::official::EntityReference::{EUID, Slot};
use precedent_cedar::official::PrincipalOrResourceConstraint::{
    self as Scope, Any, Eq, In, Is, IsIn,
};
use precedent_cedar::official::{EntityUID, PrincipalConstraint, ResourceConstraint, Template};

/// What the entity in a slot is to the request's principal or resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relation {
    Itself,
    Ancestor,
    Stranger,
    /// A particular group, whatever the request's entity is to it.
    Group(Arc<EntityUID>),
}

/// A kind of link.
#[derive(Clone, Debug)]
pub struct LinkKind {
    pub principal: Relation,
    pub resource: Relation,
}

/// A kind of link, as it acts in two versions of a template. Nothing where it never applies.
#[derive(Debug)]
pub struct SymbolicLink {
    pub kind: LinkKind,
    pub policies: Both<Option<Policy>>,
}

impl LinkKind {
    /// The link that applies wherever any does.
    pub const WIDEST: Self = Self { principal: Relation::Itself, resource: Relation::Itself };

    /// What a link of this kind does to a request, as a policy without slots.
    pub fn policy(&self, template: &Template) -> Option<Policy> {
        let principal = self.principal.fill(template.principal_constraint().as_inner())?;
        let resource = self.resource.fill(template.resource_constraint().as_inner())?;
        let linked = Template::new_shared(
            template.id().clone(),
            None,
            Arc::clone(template.annotations_arc()),
            template.effect(),
            PrincipalConstraint::new(principal),
            template.action_constraint().clone(),
            ResourceConstraint::new(resource),
            template.non_scope_constraints_arc().cloned(),
        );
        Some(Policy::new(usize::MAX, Template::try_as_policy(Arc::new(linked)).ok()?))
    }

    /// Whether a request of this environment can have such a link.
    pub(crate) fn suits(&self, env: &RequestEnv, schema: Option<&Schema>) -> bool {
        let has_parents = |name| schema.is_none_or(|it| !parent_types(it, name).is_empty());
        (self.principal != Relation::Ancestor || has_parents(&env.principal))
            && (self.resource != Relation::Ancestor || has_parents(&env.resource))
    }
}

impl Relation {
    fn fill(&self, scope: &Scope) -> Option<Scope> {
        Some(match (scope, self) {
            (Eq(Slot(_)), Self::Group(uid)) => Eq(EUID(uid.clone())),
            (In(Slot(_)), Self::Group(uid)) => In(EUID(uid.clone())),
            (IsIn(name, Slot(_)), Self::Group(uid)) => IsIn(name.clone(), EUID(uid.clone())),
            (Eq(Slot(_)), Self::Itself) | (In(Slot(_)), Self::Itself | Self::Ancestor) => Any,
            (IsIn(name, Slot(_)), Self::Itself | Self::Ancestor) => Is(name.clone()),
            (Eq(Slot(_)) | In(Slot(_)) | IsIn(_, Slot(_)), _) => return None,
            _ => scope.clone(),
        })
    }
}

impl SymbolicLink {
    /// Each kind of link that does something of its own in either version of a template, the
    /// plainest first. Each of `groups` is also tried in each slot that stands after `in`.
    pub(crate) fn all(templates: Both<Option<&Template>>, groups: &[EntityUID]) -> Vec<Self> {
        let [principals, resources] = group_slots(templates).map(|takes_groups| {
            let groups = groups.iter().filter(|_| takes_groups).cloned().map(Arc::new);
            let plain = [Relation::Itself, Relation::Ancestor, Relation::Stranger];
            Vec::from_iter(plain.into_iter().chain(groups.map(Relation::Group)))
        });
        let mut links: Vec<Self> = Vec::new();
        for principal in &principals {
            for resource in &resources {
                let kind = LinkKind { principal: principal.clone(), resource: resource.clone() };
                let link = Self { policies: templates.map(|it| kind.policy(it?)), kind };
                let applies = link.policies.iter().any(Option::is_some);
                if applies && !links.iter().any(|other| other.covers(&link)) {
                    links.push(link);
                }
            }
        }
        links
    }

    pub(crate) fn versions(&self) -> Both<Option<&Policy>> {
        self.policies.each_ref().map(Option::as_ref)
    }

    /// Not every entity can have an ancestor, so a kind that needs one does not cover a kind that does not.
    fn covers(&self, other: &Self) -> bool {
        let needs_no_more = |own: &_, other: &_| *own != Relation::Ancestor || own == other;
        needs_no_more(&self.kind.principal, &other.kind.principal)
            && needs_no_more(&self.kind.resource, &other.kind.resource)
            && self.versions().zip(other.versions()).iter().all(|(a, b)| Policy::act_alike(*a, *b))
    }
}

/// Whether `?principal`, and whether `?resource`, stands after `in` in either version.
pub(crate) fn group_slots(templates: Both<Option<&Template>>) -> [bool; 2] {
    let is_group = |it: &Scope| matches!(it, In(Slot(_)) | IsIn(_, Slot(_)));
    [
        templates.iter().flatten().any(|it| is_group(it.principal_constraint().as_inner())),
        templates.iter().flatten().any(|it| is_group(it.resource_constraint().as_inner())),
    ]
}

/// The widest link of each template that has this effect.
pub(crate) fn widest(templates: &[&Arc<Template>], effect: Effect) -> Vec<Policy> {
    let links = templates.iter().filter_map(|it| LinkKind::WIDEST.policy(it));
    links.filter(|it| it.effect == effect).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use precedent_cedar::official::parser::parse_policy_or_template;

    fn differing(old: &str, new: &str) -> Vec<(Relation, Relation)> {
        let templates = Both { old, new }
            .map(|scope| parse_policy_or_template(None, &format!("permit ({scope});")).unwrap());
        let mut links = SymbolicLink::all(templates.each_ref().map(Some), &[]);
        links.retain(|it| !Policy::act_alike(it.versions().old, it.versions().new));
        links.into_iter().map(|it| (it.kind.principal, it.kind.resource)).collect()
    }

    #[test]
    fn equals_and_in_differ_only_for_an_ancestor() {
        let found = differing(
            "principal == ?principal, action, resource",
            "principal in ?principal, action, resource",
        );
        assert_eq!(found, [(Relation::Ancestor, Relation::Itself)]);
    }

    #[test]
    fn a_dropped_slot_shows_for_a_stranger() {
        let found = differing(
            "principal in ?principal, action, resource in ?resource",
            "principal in ?principal, action, resource",
        );
        assert_eq!(found, [(Relation::Itself, Relation::Stranger)]);
    }
}
