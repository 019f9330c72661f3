//! The scope of a policy: what it asks of the principal, the action and the resource.

use super::expression::{literal, literal_targets};
use super::schema::{RequestEnv, Schema, is_other_action};
use crate::official::{
    ActionConstraint, BinaryOp, CedarPolicy, EntityReference, EntityType, EntityUID, Expr,
    ExprKind, PrincipalOrResourceConstraint, UnaryOp, Var,
};

pub const PRINCIPAL: usize = 0;
pub const ACTION: usize = 1;
pub const RESOURCE: usize = 2;
pub const SCOPE_NAMES: [&str; 3] = ["principal", "action", "resource"];

/// For each part of the scope: the request's entity, then its ancestors.
pub type Lineages<'q> = [Vec<&'q EntityUID>; 3];

/// What a policy asks of the principal, the action or the resource.
#[derive(Clone, Debug, Default)]
pub struct Constraint {
    pub entity_type: Option<EntityType>,
    /// The entity must be, or be in, one of these.
    pub targets: Option<Vec<EntityUID>>,
    /// Whether being in a target is not enough.
    pub exact: bool,
}

impl Constraint {
    pub fn of(policy: &CedarPolicy) -> [Self; 3] {
        let action = policy.action_constraint();
        let targets = match action {
            ActionConstraint::Any => None,
            _ => Some(action.iter_euids().cloned().collect()),
        };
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

    /// The scope, narrowed by scope-like tests at the start of the clauses, if there are any. Those
    /// tests and their negations never fail with an error, so a policy that one rules out can be
    /// skipped. Also returns the test that the clauses start with, and its part of the scope.
    pub(crate) fn with_leading(
        scope: &[Self; 3],
        clauses: Option<&Expr>,
    ) -> (Option<[Self; 3]>, Option<(usize, Self)>) {
        let (mut narrowed, mut first, mut is_first) = (None, None, true);
        let mut pending = Vec::from_iter(clauses);
        while let Some(expr) = pending.pop() {
            if let ExprKind::And { left, right } = expr.expr_kind() {
                pending.extend([&**right, &**left]);
                continue;
            }
            if *expr.expr_kind() == ExprKind::Lit(true.into()) {
                continue;
            }
            if let ExprKind::UnaryApp { op: UnaryOp::Not, arg } = expr.expr_kind()
                && Self::of_test(arg).is_some()
            {
                is_first = false;
                continue;
            }
            let Some((part, test)) = Self::of_test(expr) else { break };
            if is_first {
                (first, is_first) = (Some((part, test.clone())), false);
            }
            let known = &mut narrowed.get_or_insert_with(|| scope.clone())[part];
            known.entity_type = known.entity_type.take().or(test.entity_type);
            if known.targets.is_none() {
                (known.targets, known.exact) = (test.targets, test.exact);
            }
        }
        (narrowed, first)
    }

    fn of_test(expr: &Expr) -> Option<(usize, Self)> {
        match expr.expr_kind() {
            ExprKind::Is { expr, entity_type } => Some((
                part_of(expr)?,
                Self { entity_type: Some(entity_type.clone()), ..Self::default() },
            )),
            ExprKind::BinaryApp { op: BinaryOp::Eq, arg1, arg2 } => Some((
                part_of(arg1)?,
                Self {
                    entity_type: None,
                    targets: Some(vec![literal(arg2)?.clone()]),
                    exact: true,
                },
            )),
            ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } => {
                let targets = literal_targets(arg2)?.into_iter().cloned().collect();
                Some((
                    part_of(arg1)?,
                    Self { entity_type: None, targets: Some(targets), exact: false },
                ))
            }
            _ => None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.entity_type.is_none() && self.targets.is_none()
    }

    /// `lineage` is an entity and then its ancestors.
    pub fn admits(&self, lineage: &[&EntityUID]) -> bool {
        let lineage = if self.exact { &lineage[..1] } else { lineage };
        // Ids differ far more often than types, and are quicker to compare.
        let listed = |target: &EntityUID| {
            lineage.iter().any(|uid| uid.eid() == target.eid() && *uid == target)
        };
        self.targets.as_ref().is_none_or(|targets| targets.iter().any(listed))
            && self.entity_type.as_ref().is_none_or(|wanted| lineage[0].entity_type() == wanted)
    }

    /// Whether some entity of this type could be admitted.
    pub fn admits_type(&self, entity_type: &EntityType, schema: Option<&Schema>) -> bool {
        let reaches = |target: &EntityUID| {
            target.entity_type() == entity_type
                || !self.exact
                    && schema.is_none_or(|it| it.may_be_in(entity_type, target.entity_type()))
        };
        self.entity_type.as_ref().is_none_or(|wanted| wanted == entity_type)
            && self.targets.as_ref().is_none_or(|targets| targets.iter().any(reaches))
    }
}

/// Whether a scope can match some request of this environment. `lineage` is the action and its groups.
pub fn may_match(
    scope: &[Constraint; 3],
    env: &RequestEnv,
    lineage: &[&EntityUID],
    schema: Option<&Schema>,
) -> bool {
    let has_types = || {
        scope[PRINCIPAL].admits_type(&env.principal, schema)
            && scope[RESOURCE].admits_type(&env.resource, schema)
    };
    (scope[ACTION].admits(lineage) || is_other_action(&env.action))
        && (env.has_any_types() || has_types())
}

/// The schema's request environments in which a scope can match, by the schema's own action groups.
pub fn envs_in_scope<'s>(scope: &[Constraint; 3], schema: &'s Schema) -> Vec<&'s RequestEnv> {
    let action = &scope[ACTION];
    let mut envs = match &action.targets {
        Some(targets) => schema.envs_below(targets),
        None => schema.envs().iter().collect(),
    };
    envs.retain(|env| {
        scope[RESOURCE].admits_type(&env.resource, Some(schema))
            && scope[PRINCIPAL].admits_type(&env.principal, Some(schema))
            && (!action.exact || action.admits(&[&env.action]))
    });
    envs
}

/// Which part of the scope an expression is, if it is one of the three variables.
pub fn part_of(expr: &Expr) -> Option<usize> {
    match expr.expr_kind() {
        ExprKind::Var(Var::Principal) => Some(PRINCIPAL),
        ExprKind::Var(Var::Action) => Some(ACTION),
        ExprKind::Var(Var::Resource) => Some(RESOURCE),
        _ => None,
    }
}
