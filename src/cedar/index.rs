//! Finds the policies whose scope a request may meet. A scope never errors, so skipping the rest
//! changes no response.

use cedar_policy_core::ast::Policy;
use foldhash::HashMap;

use super::official::{
    ActionConstraint, EntityReference, EntityType, EntityUID, PrincipalOrResourceConstraint,
};
use super::query::{ACTION, Lineages, PRINCIPAL, RESOURCE};
use super::schema::{RequestType, Schema};

/// What a policy asks of the principal, the action or the resource.
#[derive(Clone, Default)]
pub(super) struct Constraint {
    pub(super) entity_type: Option<EntityType>,
    /// The entity must be, or be in, one of these.
    pub(super) targets: Option<Vec<EntityUID>>,
    /// Whether being in a target is not enough.
    exact: bool,
}

impl Constraint {
    pub(super) fn of(policy: &Policy) -> [Self; 3] {
        let action = policy.action_constraint();
        let targets =
            (*action != ActionConstraint::Any).then(|| action.iter_euids().cloned().collect());
        [
            Self::of_entity(policy.principal_constraint().as_inner()),
            Self { entity_type: None, targets, exact: matches!(action, ActionConstraint::Eq(_)) },
            Self::of_entity(policy.resource_constraint().as_inner()),
        ]
    }

    fn of_entity(constraint: &PrincipalOrResourceConstraint) -> Self {
        use PrincipalOrResourceConstraint::{Any, Eq, In, Is, IsIn};
        let (entity_type, target) = match constraint {
            Any => (None, None),
            In(target) | Eq(target) => (None, Some(target)),
            Is(entity_type) => (Some(entity_type), None),
            IsIn(entity_type, target) => (Some(entity_type), Some(target)),
        };
        let targets = target.and_then(|target| match target {
            EntityReference::EUID(uid) => Some(vec![EntityUID::clone(uid)]),
            EntityReference::Slot(_) => None,
        });
        Self {
            entity_type: entity_type.map(|it| EntityType::clone(it)),
            targets,
            exact: matches!(constraint, Eq(_)),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.entity_type.is_none() && self.targets.is_none()
    }

    /// `lineage` is an entity and then its ancestors.
    pub(super) fn admits(&self, lineage: &[&EntityUID]) -> bool {
        let lineage = if self.exact { &lineage[..1] } else { lineage };
        // Ids differ far more often than types, and are quicker to compare.
        let listed = |target: &EntityUID| {
            lineage.iter().any(|uid| uid.eid() == target.eid() && *uid == target)
        };
        self.targets.as_ref().is_none_or(|targets| targets.iter().any(listed))
            && self.entity_type.as_ref().is_none_or(|wanted| lineage[0].entity_type() == wanted)
    }

    /// Whether some entity of this type could be admitted.
    pub(super) fn admits_type(&self, entity_type: &EntityType, schema: Option<&Schema>) -> bool {
        let reaches = |target: &EntityUID| {
            target.entity_type() == entity_type
                || !self.exact
                    && schema.is_none_or(|it| it.may_be_in(entity_type, target.entity_type()))
        };
        self.entity_type.as_ref().is_none_or(|wanted| wanted == entity_type)
            && self.targets.as_ref().is_none_or(|targets| targets.iter().any(reaches))
    }
}

/// Whether a request of this type could meet a scope. `groups` are the action's ancestors.
pub(super) fn may_apply(
    scope: &[Constraint; 3],
    kind: &RequestType,
    groups: &[&EntityUID],
    schema: Option<&Schema>,
) -> bool {
    scope[ACTION].admits(&[&[&kind.action], groups].concat())
        && scope[PRINCIPAL].admits_type(&kind.principal, schema)
        && scope[RESOURCE].admits_type(&kind.resource, schema)
}

#[derive(Default)]
pub(super) struct Index {
    by_target: [HashMap<EntityUID, Vec<usize>>; 3],
    everywhere: Vec<usize>,
}

impl Index {
    /// Files each policy under the part of its scope that is likely to rule out the most.
    pub(super) fn for_deciding<'p>(scopes: impl Iterator<Item = &'p [Constraint; 3]>) -> Self {
        Self::new(scopes, |scope| {
            [PRINCIPAL, RESOURCE, ACTION].into_iter().find(|part| scope[*part].targets.is_some())
        })
    }

    /// Files each policy under its first constraint, so that this is what a skipped one fails.
    pub(super) fn for_tracing<'p>(scopes: impl Iterator<Item = &'p [Constraint; 3]>) -> Self {
        Self::new(scopes, |scope| scope.iter().position(|constraint| !constraint.is_open()))
    }

    fn new<'p>(
        scopes: impl Iterator<Item = &'p [Constraint; 3]>,
        choose: impl Fn(&[Constraint; 3]) -> Option<usize>,
    ) -> Self {
        let mut index = Self::default();
        for (policy, scope) in scopes.enumerate() {
            match choose(scope).and_then(|part| Some((part, scope[part].targets.as_ref()?))) {
                Some((part, targets)) => {
                    targets.iter().for_each(|uid| {
                        index.by_target[part].entry(uid.clone()).or_default().push(policy)
                    });
                }
                None => index.everywhere.push(policy),
            }
        }
        index
    }

    /// In policy order.
    pub(super) fn candidates(&self, lineages: &Lineages<'_>) -> Vec<usize> {
        let mut found = self.everywhere.clone();
        for (by_target, lineage) in self.by_target.iter().zip(lineages) {
            found.extend(lineage.iter().filter_map(|uid| by_target.get(*uid)).flatten());
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
