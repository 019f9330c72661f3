//! What a test can say about the policies beyond one request.

use precedent_base::input::{Diagnostic, Place};
use precedent_base::model::{Decision, Effect, Errors, Name, Outcome};

use super::project::Project;
use super::schema::{RequestEnv, is_any_type, is_other_action};
use crate::official::{EntityType, EntityUID, Expr};

/// A test that is not one request.
#[derive(Debug)]
pub enum Claim {
    /// The policies validate, or do not.
    Validation,
    ForAll(Box<ForAll>),
    /// A test of files that may not load as a project. It is answered while they are read.
    Answered(Answered),
}

/// What the official crates said.
#[derive(Debug)]
pub struct Answered {
    pub outcome: Outcome,
    pub reasons: Vec<Name>,
    pub errors: Vec<Name>,
    pub validation_errors: Vec<Diagnostic>,
}

impl Answered {
    pub fn decision(&self) -> Decision {
        Decision {
            reasons: self.reasons.clone(),
            errors: Errors::Named(self.errors.clone()),
            validation_errors: self.validation_errors.clone(),
            ..Decision::of(self.outcome)
        }
    }
}

/// One outcome for every request that is selected.
#[derive(Clone, Debug)]
pub struct ForAll {
    /// Those that the schema permits.
    pub request_envs: Vec<RequestEnv>,
    pub selection: Selection,
    pub when: Expr,
    /// The ids of the policies, templates and links that the claim leaves out.
    pub except: Vec<Name>,
    pub outcome: Outcome,
    pub place: Place,
}

/// The requests that a claim is about. An empty list selects all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub principals: Vec<EntityType>,
    /// Actions, or groups of them.
    pub actions: Vec<EntityUID>,
    pub resources: Vec<EntityType>,
}

impl ForAll {
    /// The effect of the policies that could break it.
    pub fn breaking_effect(&self) -> Effect {
        if self.outcome == Outcome::Allow { Effect::Forbid } else { Effect::Permit }
    }
}

impl Selection {
    pub fn of_action(action: &EntityUID) -> Self {
        Self { actions: vec![action.clone()], ..Self::default() }
    }

    pub fn of_env(env: &RequestEnv) -> Self {
        let (principals, resources) = (vec![env.principal.clone()], vec![env.resource.clone()]);
        Self { principals, resources, ..Self::of_action(&env.action) }
    }

    pub fn admits(&self, project: &Project, env: &RequestEnv) -> bool {
        self.admits_with(project, env, || project.lineage(&env.action))
    }

    /// A group selects an action if either `lineage` or the schema puts the action in it.
    pub fn admits_with<'l>(
        &self,
        project: &Project,
        env: &RequestEnv,
        lineage: impl FnOnce() -> Vec<&'l EntityUID>,
    ) -> bool {
        let has_type = |types: &[EntityType], own| {
            types.is_empty()
                || is_any_type(own)
                || types.iter().any(|it| it == own || is_any_type(it))
        };
        if !has_type(&self.principals, &env.principal) || !has_type(&self.resources, &env.resource)
        {
            return false;
        }
        if self.actions.is_empty() || is_other_action(&env.action) {
            return true;
        }
        let has_action =
            |lineage: Vec<&EntityUID>| lineage.iter().any(|it| self.actions.contains(it));
        has_action(lineage()) || project.schema.iter().any(|it| has_action(it.lineage(&env.action)))
    }
}
