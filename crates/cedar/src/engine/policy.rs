//! A policy that takes part in decisions, and how the results of several combine.

use std::sync::{Arc, LazyLock, OnceLock};

use precedent_base::input::{Source, Span};
use precedent_base::model::{Effect, Name, Truth};

use super::expression::{literals, read_depth, truth};
use super::scope::{Constraint, Lineages};
use crate::official::{
    ActionConstraint, Annotations, CedarEffect, CedarPolicy, EntityUID, Evaluator, Expr, ExprKind,
    PolicyID, PrincipalConstraint, ResourceConstraint, SlotEnv, SlotId, Template,
};

/// A policy that takes part in decisions: a static one, or a template with a link's values.
#[derive(Clone, Debug)]
pub struct Policy {
    pub id: Name,
    /// An index into the statements.
    pub statement: usize,
    pub policy: CedarPolicy,
    pub effect: Effect,
    /// This field and the next two are boxed, since a project can have very many links.
    pub scope: Arc<[Constraint; 3]>,
    /// The scope, narrowed by the scope-like tests at the start of the clauses.
    pub reach: Arc<[Constraint; 3]>,
    /// The test that the clauses start with, if it is one of those, with the part of the scope that it constrains.
    leading: Option<Box<(usize, Constraint)>>,
    /// The scope and all clauses, as one expression.
    pub condition: Expr,
    /// What to cut from a file of links to delete this one.
    pub link: Option<(Arc<Source>, Span)>,
    reads: OnceLock<Reads>,
}

/// How far a policy's clauses can look into the entities.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    pub literals: Vec<EntityUID>,
    /// The most attributes and tags read in a row.
    pub depth: usize,
}

impl Policy {
    pub fn new(statement: usize, policy: CedarPolicy) -> Self {
        let effect =
            if policy.effect() == CedarEffect::Permit { Effect::Permit } else { Effect::Forbid };
        let scope = Arc::new(Constraint::of(&policy));
        let (reach, leading) = Constraint::with_leading(&scope, policy.non_scope_constraints());
        Self {
            id: policy.id().clone().into_smolstr(),
            reach: reach.map_or_else(|| Arc::clone(&scope), Arc::new),
            leading: leading.map(Box::new),
            statement,
            effect,
            scope,
            condition: standalone(&policy, policy.id().clone()).condition(),
            policy,
            link: None,
            reads: OnceLock::new(),
        }
    }

    /// A policy for a question of our own, with no scope.
    pub fn invented(effect: Effect, condition: Expr) -> Self {
        let effect =
            if effect == Effect::Permit { CedarEffect::Permit } else { CedarEffect::Forbid };

        let template = Template::new(
            PolicyID::from_string(""),
            None,
            Annotations::new(),
            effect,
            PrincipalConstraint::any(),
            ActionConstraint::any(),
            ResourceConstraint::any(),
            Some(condition),
        );
        Self::new(usize::MAX, static_policy(template))
    }

    /// A permit that applies to every request.
    pub fn always() -> &'static Self {
        static ALWAYS: LazyLock<Policy> =
            LazyLock::new(|| Policy::invented(Effect::Permit, Expr::val(true)));
        &ALWAYS
    }

    /// A link of a template, with those of the values that it has slots for.
    pub fn link(template: &Arc<Template>, values: &SlotEnv) -> Option<Self> {
        let mut values = values.clone();
        values.retain(|slot, _| template.slots().any(|it| it.id == *slot));
        let link = Template::link(Arc::clone(template), template.id().clone(), values).ok()?;
        Some(Self::new(usize::MAX, link))
    }

    /// A link's values for `?principal` and `?resource`.
    pub fn slot_values(&self) -> [Option<&EntityUID>; 2] {
        [SlotId::principal(), SlotId::resource()].map(|slot| self.policy.env().get(&slot))
    }

    /// Whether both are links of one template.
    pub fn has_template_of(&self, other: &Self) -> bool {
        !self.policy.is_static() && std::ptr::eq(self.policy.template(), other.policy.template())
    }

    /// Whether two policies have the same effect and condition, or neither is there.
    pub fn act_alike(first: Option<&Self>, second: Option<&Self>) -> bool {
        match (first, second) {
            (Some(a), Some(b)) => {
                std::ptr::eq(a, b) || a.effect == b.effect && a.condition == b.condition
            }
            _ => first.is_none() && second.is_none(),
        }
    }

    /// This policy with another condition.
    pub fn with_condition(&self, condition: Expr) -> Self {
        Self {
            id: self.id.clone(),
            statement: self.statement,
            ..Self::invented(self.effect, condition)
        }
    }

    /// The policy's first test and the part of the scope that it constrains, if it is scope-like.
    pub(crate) fn first_test(&self) -> Option<(usize, &Constraint)> {
        let in_scope = self.scope.iter().enumerate().find(|(_, constraint)| !constraint.is_open());
        in_scope.or(self.leading.as_deref().map(|(part, test)| (*part, test)))
    }

    /// Whether it has neither a constraint in its scope nor a clause.
    pub fn is_unconditional(&self) -> bool {
        self.scope.iter().all(Constraint::is_open) && self.policy.non_scope_constraints().is_none()
    }

    pub fn admits(&self, lineages: &Lineages<'_>) -> bool {
        self.reach.iter().zip(lineages).all(|(constraint, lineage)| constraint.admits(lineage))
    }

    pub fn evaluate(&self, evaluator: &Evaluator<'_>) -> Truth {
        // An open scope is a run of `true &&`, which often costs more than the clauses do.
        let mut condition = &self.condition;
        while let ExprKind::And { left, right } = condition.expr_kind()
            && *left.expr_kind() == ExprKind::Lit(true.into())
        {
            condition = right;
        }
        truth(evaluator, condition)
    }

    pub fn reads(&self) -> &Reads {
        self.reads.get_or_init(|| {
            let clauses = self.policy.non_scope_constraints();
            clauses.map_or_else(Reads::default, |clauses| Reads {
                literals: literals(clauses),
                depth: read_depth(clauses),
            })
        })
    }
}

/// The policy with a link's values written into its scope.
pub(crate) fn standalone(policy: &CedarPolicy, id: PolicyID) -> CedarPolicy {
    static_policy(Template::new_shared(
        id,
        None,
        Arc::clone(policy.annotations_arc()),
        policy.effect(),
        policy.principal_constraint(),
        policy.action_constraint().clone(),
        policy.resource_constraint(),
        policy.non_scope_constraints_arc().cloned(),
    ))
}

fn static_policy(template: Template) -> CedarPolicy {
    #[expect(clippy::expect_used, reason = "callers have filled every slot")]
    Template::try_as_policy(Arc::new(template)).expect("a template without slots")
}
