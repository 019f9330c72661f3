//! What a test can say about the policies beyond one request.

use super::schema::RequestType;
use crate::cedar::official::Expr;
use crate::input::Place;
use crate::model::Outcome;

/// A test that is not one request.
#[derive(Debug)]
pub(crate) enum Claim {
    /// The policies validate, or do not.
    Validation,
    ForAll(Box<ForAll>),
}

/// One outcome for every request that is selected.
#[derive(Debug)]
pub(crate) struct ForAll {
    pub(crate) request_types: Vec<RequestType>,
    pub(crate) when: Expr,
    pub(crate) outcome: Outcome,
    pub(crate) place: Place,
}
