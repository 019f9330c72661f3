//! What a test can say about the policies beyond one request.

use precedent_base::input::{Diagnostic, Place};
use precedent_base::model::{Decision, Errors, Name, Outcome};

use super::schema::RequestEnv;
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
    /// The types, and the actions and groups, as they are written. An empty list selects all.
    pub principals: Vec<EntityType>,
    pub actions: Vec<EntityUID>,
    pub resources: Vec<EntityType>,
    pub when: Expr,
    /// The ids of the policies, templates and links that the claim leaves out.
    pub except: Vec<Name>,
    pub outcome: Outcome,
    pub place: Place,
}
