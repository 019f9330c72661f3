//! Validators that overlook one kind of error.

use cedar_policy_core::validator::ValidationError;

use super::catalogue::Fault;

/// Whether policies in which the official validator finds `errors` pass validation.
pub fn accepts(errors: &[ValidationError], fault: Option<Fault>) -> bool {
    errors.iter().all(|error| {
        let overlooked_by = match error {
            ValidationError::UnsafeOptionalAttributeAccess(_) => {
                Fault::ValidatorAllowsUnguardedAttribute
            }
            ValidationError::UnsafeTagAccess(_) => Fault::ValidatorAllowsUnguardedTag,
            ValidationError::IncompatibleTypes(_) => Fault::ValidatorAllowsMixedTypes,
            _ => return false,
        };
        fault == Some(overlooked_by)
    })
}
