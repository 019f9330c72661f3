//! What the validator finds in each policy. An invalid policy shows only that one error is caught,
//! and says nothing of a second error or of the valid parts.

use std::collections::BTreeSet;
use std::mem::discriminant;

use cedar_policy::{PolicyId, ValidationError};
use precedent_cedar::formats::reference::{self, Parsed};
use precedent_cedar::formats::refusal::{Part, Refusal};
use precedent_cedar::official::{CedarPolicy, Expr};

use super::observed::{Focus, Observed};
use super::spelling;
use crate::operators;

impl Observed {
    /// Records the validator's result for each policy.
    pub(super) fn validation(&mut self, parsed: &Parsed, focus: Focus<'_>) {
        let Some(result) = &parsed.validation else { return };
        let is_wanted = |id: &PolicyId| focus.includes(&reference::name(id));
        let errors_of = |id: &PolicyId| -> Vec<&ValidationError> {
            result.validation_errors().filter(|error| error.policy_id() == id).collect()
        };
        let invalid: BTreeSet<&PolicyId> =
            result.validation_errors().map(|it| it.policy_id()).collect();
        for id in invalid.iter().filter(|id| is_wanted(id)) {
            self.errors(&errors_of(id), "in a policy");
        }
        for warning in result.validation_warnings() {
            if is_wanted(warning.policy_id()) && !invalid.contains(warning.policy_id()) {
                self.note(("validation", "warning"), discriminant(warning));
            }
        }
        for policy in parsed.policies.policies() {
            let id = policy.template_id().unwrap_or(policy.id());
            if (is_wanted(id) || is_wanted(policy.id())) && !invalid.contains(id) {
                self.valid_policy(policy.as_ref(), "in a policy");
            }
        }
    }

    /// For the engines and runners that give one verdict on all policies.
    pub(super) fn validation_as_a_whole(&mut self, parsed: &Parsed) {
        let Some(result) = &parsed.validation else { return };
        self.errors(&Vec::from_iter(result.validation_errors()), "in the test");
        if result.validation_passed() {
            for warning in result.validation_warnings() {
                self.note(("validation", "warning"), (discriminant(warning), "in the test"));
            }
            for policy in parsed.policies.policies() {
                self.valid_policy(policy.as_ref(), "in the test");
            }
        }
    }

    fn errors(&mut self, errors: &[&ValidationError], reach: &str) {
        let refusals: Vec<Refusal> =
            errors.iter().map(|error| Refusal::new(Part::Validation, *error)).collect();
        let places = errors.iter().zip(&refusals).map(|(error, it)| (error.policy_id(), it.offset));
        let is_alone = places.collect::<BTreeSet<_>>().len() == 1;
        for (error, refusal) in errors.iter().zip(refusals) {
            self.error_kinds.insert((Part::Validation, refusal.kind));
            let topic = ("validation", refusal.kind);
            self.note(topic, refusal.kind);
            if is_alone {
                self.note(topic, (reach, refusal.kind, spelling::gist(&error.to_string())));
            }
        }
    }

    fn valid_policy(&mut self, policy: &CedarPolicy, reach: &str) {
        for expression in policy.non_scope_constraints().into_iter().flat_map(Expr::subexpressions)
        {
            let (operator, operands) = operators::written(expression);
            let first = operands.first().map(|first| operators::written(first).0);
            self.note(("validation", operator), (reach, operator));
            self.note(("validation", operator), (reach, operator, first));
        }
    }
}
