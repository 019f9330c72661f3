//! What a test can say about the policies beyond one request.

use super::schema::RequestType;
use crate::cedar::official::{EntityType, EntityUID, Expr};
use crate::input::{Diagnostic, Place};
use crate::model::{Decision, Errors, Name, Outcome};

/// A test that is not one request.
#[derive(Debug)]
pub(crate) enum Claim {
    /// The policies validate, or do not.
    Validation,
    ForAll(Box<ForAll>),
    /// A question about files that may not load as a project, and so is answered as they are read.
    Answered(Answered),
}

/// What the official crates said.
#[derive(Debug)]
pub(crate) struct Answered {
    pub(crate) outcome: Outcome,
    pub(crate) reasons: Vec<Name>,
    pub(crate) errors: Vec<Name>,
    pub(crate) objections: Vec<Diagnostic>,
}

impl Answered {
    pub(crate) fn decision(&self) -> Decision {
        Decision {
            reasons: self.reasons.clone(),
            errors: Errors::Named(self.errors.clone()),
            objections: self.objections.clone(),
            ..Decision::of(self.outcome)
        }
    }
}

/// One outcome for every request that is selected.
#[derive(Debug)]
pub(crate) struct ForAll {
    /// Those that the schema permits.
    pub(crate) request_types: Vec<RequestType>,
    /// The types, and the actions and groups, as they are written. An empty list selects all.
    pub(crate) principals: Vec<EntityType>,
    pub(crate) actions: Vec<EntityUID>,
    pub(crate) resources: Vec<EntityType>,
    pub(crate) when: Expr,
    pub(crate) outcome: Outcome,
    pub(crate) place: Place,
}
