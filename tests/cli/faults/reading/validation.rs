//! Faults in the validator, each confined to the policies that trigger it.

use std::collections::BTreeMap;
use std::error::Error;

use cedar_policy::{
    Policy, PolicyId, PolicySet, Schema, Template, ValidationError, ValidationMode,
    ValidationWarning, Validator,
};
use serde_json::{Value as Json, json};

use super::catalogue::ReadingFault;
use super::walk::{edit_expressions, members};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub fn invalid_policies(
    faults: &[ReadingFault],
    policies: &PolicySet,
    schema: &Schema,
) -> Result<BTreeMap<String, String>> {
    let validator = Validator::new(schema.clone());
    let official = validator.validate(policies, ValidationMode::Strict);
    let ids = policies.policies().map(Policy::id).chain(policies.templates().map(Template::id));
    let mut invalid = BTreeMap::new();
    for id in ids {
        let is_link = policies.policy(id).is_some_and(|policy| !policy.is_static());
        if is_link && faults.contains(&ReadingFault::ValidatorSkipsLinks) {
            continue;
        }
        let mut errors: Vec<_> =
            official.validation_errors().filter(|error| error.policy_id() == id).cloned().collect();
        if !is_link && !faults.is_empty() {
            Subject { validator: &validator, policies, id }.misjudge(faults, &mut errors)?;
        }
        let mut messages: Vec<_> = errors.iter().map(ToString::to_string).collect();
        if faults.contains(&ReadingFault::ValidatorRefusesInapplicableScope) {
            for warning in official.validation_warnings() {
                if warning.policy_id() == id
                    && matches!(warning, ValidationWarning::InvalidActionApplication(_))
                {
                    messages.push(warning.to_string());
                }
            }
        }
        // Cedar lists errors in the order of a hash table.
        if let Some(message) = messages.into_iter().min() {
            invalid.insert(AsRef::<str>::as_ref(id).to_owned(), message);
        }
    }
    Ok(invalid)
}

/// One static policy or template of a set.
#[derive(Debug)]
struct Subject<'a> {
    validator: &'a Validator,
    policies: &'a PolicySet,
    id: &'a PolicyId,
}

impl Subject<'_> {
    /// Turns the official validator's `errors` into the faulty one's.
    fn misjudge(&self, faults: &[ReadingFault], errors: &mut Vec<ValidationError>) -> Result<()> {
        let written = match (self.policies.template(self.id), self.policies.policy(self.id)) {
            (Some(template), _) => template.to_json()?,
            (None, policy) => policy.ok_or("the policy is not in the set")?.to_json()?,
        };
        if faults.contains(&ReadingFault::ValidatorTrustsGuardInOr)
            && let Some(found) = self.errors_after(&written, join_guards_with_and)?
            && !found.iter().any(is_unguarded)
        {
            errors.retain(|error| !is_unguarded(error));
        }
        if faults.contains(&ReadingFault::ValidatorForgetsGuardBetweenClauses)
            && errors.is_empty()
            && let Some(found) = self.errors_after(&written, hide_guards_of_clauses)?
        {
            errors.extend(found.into_iter().filter(is_unguarded));
        }
        if faults.contains(&ReadingFault::ValidatorIsDoesNotNarrow)
            && errors.is_empty()
            && let Some(found) = self.errors_after(&written, hide_results_of_is)?
        {
            errors.extend(found);
        }
        errors.retain(|error| !is_overlooked(faults, error, &written));
        Ok(())
    }

    /// The errors in the policy after `edit`, unless that changes nothing.
    fn errors_after(
        &self,
        written: &Json,
        edit: fn(&mut Json),
    ) -> Result<Option<Vec<ValidationError>>> {
        let mut edited = written.clone();
        edit(&mut edited);
        if edited == *written {
            return Ok(None);
        }
        let id = Some(self.id.clone());
        let mut set = PolicySet::new();
        if self.policies.template(self.id).is_some() {
            set.add_template(Template::from_json(id, edited)?)?;
        } else {
            set.add(Policy::from_json(id, edited)?)?;
        }
        let result = self.validator.validate(&set, ValidationMode::Strict);
        Ok(Some(result.validation_errors().cloned().collect()))
    }
}

fn is_overlooked(faults: &[ReadingFault], error: &ValidationError, policy: &Json) -> bool {
    let fault = match error {
        ValidationError::EmptySetForbidden(_) => ReadingFault::ValidatorAllowsEmptySet,
        ValidationError::FunctionArgumentValidation(_) => {
            ReadingFault::ValidatorSkipsExtensionLiterals
        }
        ValidationError::UnrecognizedEntityType(_) if is_only_after_is(error, policy) => {
            ReadingFault::ValidatorSkipsTypeAfterIs
        }
        _ => return false,
    };
    faults.contains(&fault)
}

/// Whether the type that `error` names stands after `is`, and in no entity literal.
fn is_only_after_is(error: &ValidationError, policy: &Json) -> bool {
    // Only the message gives the name.
    let message = error.to_string();
    let Some(name) = message.rsplit('`').nth(1) else { return false };
    let policy = policy.to_string();
    policy.contains(&format!(r#""entity_type":"{name}""#))
        && !policy.contains(&format!(r#""type":"{name}""#))
}

fn is_unguarded(error: &ValidationError) -> bool {
    matches!(
        error,
        ValidationError::UnsafeOptionalAttributeAccess(_) | ValidationError::UnsafeTagAccess(_)
    )
}

fn join_guards_with_and(policy: &mut Json) {
    edit_expressions(policy, &mut |expression| {
        let Some(operands) = expression.get("||") else { return };
        let is_guard = |operand: &Json| operand.get("has").or(operand.get("hasTag")).is_some();
        // The other operand might be known to be false, and so cut the checking short.
        let side = |key: &str| {
            let operand = &operands[key];
            if is_guard(operand) { operand.clone() } else { any_boolean(operand) }
        };
        if is_guard(&operands["left"]) || is_guard(&operands["right"]) {
            *expression = json!({ "&&": { "left": side("left"), "right": side("right") } });
        }
    });
}

/// `!!` keeps the type of its operand but not its guards.
fn hide_guards_of_clauses(policy: &mut Json) {
    let mut clauses = members(policy.get_mut("conditions"));
    clauses.pop();
    for clause in clauses {
        clause["body"] = json!({ "!": { "arg": { "!": { "arg": clause["body"] } } } });
    }
}

fn hide_results_of_is(policy: &mut Json) {
    edit_expressions(policy, &mut |expression| {
        if expression.get("is").is_some() {
            *expression = any_boolean(expression);
        }
    });
}

/// The same test, in a form that the validator never knows to be true or false.
fn any_boolean(test: &Json) -> Json {
    json!({ "contains": { "left": { "Set": [test] }, "right": { "Value": true } } })
}
