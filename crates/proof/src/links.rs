//! Symbolic links: a few policies that between them act as every link of a template could.
//!
//! A slot occurs only in the scope, so all that a link does to one request follows from how each
//! slot's entity is related to the request's. There are three ways, and so nine kinds of link.

use std::sync::Arc;

use PrincipalOrResourceConstraint::{Any, Eq, In, Is, IsIn};
use precedent_base::model::Effect;
use precedent_cedar::engine::types::parent_types;
use precedent_cedar::engine::{Policy, RequestEnv, Schema};
use precedent_cedar::official::{
    EntityReference, EntityType, EntityUID, Expr, PrincipalConstraint,
    PrincipalOrResourceConstraint, ResourceConstraint, SlotEnv, SlotId, Template,
};

/// What the entity in a slot is to the request's principal or resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Itself,
    Ancestor,
    Stranger,
}

/// A kind of link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkKind {
    pub principal: Relation,
    pub resource: Relation,
}

/// A kind of link, as it acts in two versions of a template. Nothing where it never applies.
#[derive(Debug)]
pub struct LinkedPair {
    pub kind: LinkKind,
    pub old: Option<Policy>,
    pub new: Option<Policy>,
}

impl LinkKind {
    /// The link that applies wherever any does.
    pub const WIDEST: Self = Self { principal: Relation::Itself, resource: Relation::Itself };

    /// What a link of this kind does to a request, as a policy without slots.
    pub fn policy(self, template: &Template) -> Option<Policy> {
        let principal = self.principal.fill(template.principal_constraint().as_inner())?;
        let resource = self.resource.fill(template.resource_constraint().as_inner())?;
        let linked = with_scope(template, principal, resource);
        Some(Policy::new(usize::MAX, Template::try_as_policy(Arc::new(linked)).ok()?))
    }

    /// Whether a request of this environment can have such a link.
    pub fn suits(self, env: &RequestEnv, schema: Option<&Schema>) -> bool {
        let suits = |relation, name| {
            relation != Relation::Ancestor
                || schema.is_none_or(|it| parent_type(it, name).is_some())
        };
        suits(self.principal, &env.principal) && suits(self.resource, &env.resource)
    }
}

impl Relation {
    const ALL: [Self; 3] = [Self::Itself, Self::Ancestor, Self::Stranger];

    fn fill(
        self,
        constraint: &PrincipalOrResourceConstraint,
    ) -> Option<PrincipalOrResourceConstraint> {
        match (constraint, self) {
            (Eq(EntityReference::Slot(_)), Self::Itself)
            | (In(EntityReference::Slot(_)), Self::Itself | Self::Ancestor) => Some(Any),
            (IsIn(name, EntityReference::Slot(_)), Self::Itself | Self::Ancestor) => {
                Some(Is(Arc::clone(name)))
            }
            (
                Eq(EntityReference::Slot(_))
                | In(EntityReference::Slot(_))
                | IsIn(_, EntityReference::Slot(_)),
                _,
            ) => None,
            _ => Some(constraint.clone()),
        }
    }
}

fn with_scope(
    template: &Template,
    principal: PrincipalOrResourceConstraint,
    resource: PrincipalOrResourceConstraint,
) -> Template {
    Template::new_shared(
        template.id().clone(),
        None,
        Arc::clone(template.annotations_arc()),
        template.effect(),
        PrincipalConstraint::new(principal),
        template.action_constraint().clone(),
        ResourceConstraint::new(resource),
        template.non_scope_constraints_arc().cloned(),
    )
}

/// A template with some of its slots filled.
pub fn filled(template: &Template, values: &SlotEnv) -> Template {
    let fill = |constraint: &PrincipalOrResourceConstraint, slot| match (
        constraint,
        values.get(&slot).cloned().map(Arc::new),
    ) {
        (Eq(EntityReference::Slot(_)), Some(uid)) => Eq(EntityReference::EUID(uid)),
        (In(EntityReference::Slot(_)), Some(uid)) => In(EntityReference::EUID(uid)),
        (IsIn(name, EntityReference::Slot(_)), Some(uid)) => {
            IsIn(Arc::clone(name), EntityReference::EUID(uid))
        }
        _ => constraint.clone(),
    };
    let principal = fill(template.principal_constraint().as_inner(), SlotId::principal());
    with_scope(
        template,
        principal,
        fill(template.resource_constraint().as_inner(), SlotId::resource()),
    )
}

/// The slots that stand for a group.
pub(crate) fn group_slots(template: &Template) -> Vec<SlotId> {
    let scope = [
        (template.principal_constraint().as_inner(), SlotId::principal()),
        (template.resource_constraint().as_inner(), SlotId::resource()),
    ];
    let is_group = |it: &PrincipalOrResourceConstraint| {
        matches!(it, In(EntityReference::Slot(_)) | IsIn(_, EntityReference::Slot(_)))
    };
    scope.into_iter().filter(|(constraint, _)| is_group(constraint)).map(|(_, slot)| slot).collect()
}

pub fn parent_type<'s>(schema: &'s Schema, member: &EntityType) -> Option<&'s EntityType> {
    parent_types(schema, member).pop_first()
}

/// Each kind of link that acts differently in two versions of a template, the plainest first.
pub fn pairs(old: Option<&Template>, new: Option<&Template>) -> Vec<LinkedPair> {
    let mut pairs = kinds(old, new);
    pairs.retain(|pair| meaning(pair.old.as_ref()) != meaning(pair.new.as_ref()));
    pairs
}

/// All that a policy does, or nothing for one that is not there.
pub fn meaning(policy: Option<&Policy>) -> Option<(Effect, &Expr)> {
    policy.map(|it| (it.effect, &it.condition))
}

/// Each kind of link that does something of its own in either version of a template.
pub fn kinds(old: Option<&Template>, new: Option<&Template>) -> Vec<LinkedPair> {
    let mut pairs: Vec<LinkedPair> = Vec::new();
    for principal in Relation::ALL {
        for resource in Relation::ALL {
            let kind = LinkKind { principal, resource };
            let pair = LinkedPair {
                kind,
                old: old.and_then(|it| kind.policy(it)),
                new: new.and_then(|it| kind.policy(it)),
            };
            // Not every entity can have an ancestor, so a kind that needs one does not cover a kind that does not.
            let is_covered_by = |other: &LinkedPair| {
                let needs_no_more =
                    |theirs, ours| theirs != Relation::Ancestor || ours == Relation::Ancestor;
                needs_no_more(other.kind.principal, principal)
                    && needs_no_more(other.kind.resource, resource)
                    && meaning(other.old.as_ref()) == meaning(pair.old.as_ref())
                    && meaning(other.new.as_ref()) == meaning(pair.new.as_ref())
            };
            if (pair.old.is_some() || pair.new.is_some()) && !pairs.iter().any(is_covered_by) {
                pairs.push(pair);
            }
        }
    }
    pairs
}

/// The widest link of each template that has this effect.
pub fn widest<'t>(
    templates: impl IntoIterator<Item = &'t Arc<Template>>,
    effect: Effect,
) -> Vec<Policy> {
    let templates = templates.into_iter().filter(|template| !template.is_static());
    templates
        .filter_map(|it| LinkKind::WIDEST.policy(it))
        .filter(|policy| policy.effect == effect)
        .collect()
}

/// A real link of a template, with those of the values that it has slots for.
pub fn link(template: &Arc<Template>, values: &SlotEnv) -> Option<Policy> {
    let mut values = values.clone();
    values.retain(|slot, _| template.slots().any(|it| it.id == *slot));
    Some(Policy::new(
        usize::MAX,
        Template::link(Arc::clone(template), template.id().clone(), values).ok()?,
    ))
}

/// A link's values for `?principal` and `?resource`.
pub fn slot_values(link: &Policy) -> [Option<&EntityUID>; 2] {
    [SlotId::principal(), SlotId::resource()].map(|slot| link.policy.env().get(&slot))
}

#[cfg(test)]
mod tests {
    use super::*;
    use precedent_cedar::official::parser::parse_policy_or_template;

    fn differing(old: &str, new: &str) -> Vec<(Relation, Relation)> {
        let [old, new] = [old, new]
            .map(|scope| parse_policy_or_template(None, &format!("permit ({scope});")).unwrap());
        pairs(Some(&old), Some(&new))
            .iter()
            .map(|it| (it.kind.principal, it.kind.resource))
            .collect()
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
