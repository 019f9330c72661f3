//! Messages for tests whose files are kept as unparsed text.

use serde_json::{Map, Value as Json, json};

use super::batch::{Batch, Protocol};
use super::message::{self, WireRequest};
use crate::engine::{ACTION, PRINCIPAL, RESOURCE, SCOPE_NAMES, render};
use crate::formats::reference::{self, Parsed};
use crate::formats::written::{Format, Request, Step, Test, UNSPECIFIED};
use crate::official::{CedarPolicy, Context};
use crate::syntax::notation::Notation;

/// The batch for those of the cases that the protocol can carry, if there are any. `parsed` is
/// what Cedar makes of the test, unless it refuses a file.
pub fn batch_of(
    test: &Test,
    parsed: Option<&Parsed>,
    cases: &[usize],
    protocol: Protocol,
) -> Option<Batch<'static>> {
    let steps = test.steps();
    let steps: Vec<_> = cases.iter().filter_map(|case| Some((*case, *steps.get(*case)?))).collect();
    let batch = match protocol {
        Protocol::Prepared => prepared(test, parsed?, &steps),
        Protocol::Written => written(test, parsed, &steps),
    };
    if batch.cases().next().is_some() { Some(batch) } else { None }
}

fn written(test: &Test, parsed: Option<&Parsed>, steps: &[(usize, Step)]) -> Batch<'static> {
    let mut batch = Batch::new(Protocol::Written, String::new);
    let mut requests = Vec::new();
    for &(case, step) in steps {
        match step {
            Step::Reading => batch.reading = Some(case),
            Step::Validation => batch.validation = Some(case),
            Step::Request(index) => {
                let request = &test.requests[index];
                batch.requests.push(case);
                requests.push(on_the_wire(test, request, request.context.clone()));
            }
        }
    }
    let found = parsed.map(Parsed::invalid_policies).unwrap_or_default();
    let kind = |id: &String| found.get(id).map_or("an error", |errors| errors[0].kind);
    let invalid: Option<Vec<&String>> = match test.format {
        Format::Reading => Some(test.invalid_policies.iter().collect()),
        Format::Upstream if parsed.is_some() && found.is_empty() == test.should_validate => {
            Some(found.keys().collect())
        }
        Format::Upstream => None,
    };
    batch.invalid = invalid.map(|ids| ids.into_iter().map(|id| (id.clone(), kind(id))).collect());
    let (policies, schema) = (reference::policy_set(test), test.schema.as_ref());
    let message = message::written(&policies, &test.links, schema, &test.entities, requests);
    batch.message = Box::new(move || message.clone());
    batch
}

fn prepared(test: &Test, parsed: &Parsed, steps: &[(usize, Step)]) -> Batch<'static> {
    let mut batch = Batch::new(Protocol::Prepared, String::new);
    let mut requests = Vec::new();
    for &(case, step) in steps {
        match step {
            // A template and its links may not get the same validation result.
            Step::Validation if parsed.policies.templates().next().is_none() => {
                batch.validation = Some(case);
            }
            Step::Reading | Step::Validation => {}
            Step::Request(index) => {
                let request = &test.requests[index];
                if let Some(context) = explicit_context(request, parsed) {
                    batch.requests.push(case);
                    requests.push(on_the_wire(test, request, context));
                }
            }
        }
    }
    let mut policies: Vec<&CedarPolicy> = parsed.policies.policies().map(AsRef::as_ref).collect();
    policies.sort_by_key(|policy| (policy.id().as_ref().len(), policy.id()));
    let mut by_id = Map::new();
    for policy in policies {
        let text = match test.policies.notation {
            Notation::Cedar => policy.loc().and_then(|place| place.snippet()),
            Notation::Json => None,
        };
        by_id.insert(policy.id().as_ref().to_owned(), message::policy(policy, text));
    }
    let mut entities: Vec<_> = parsed.scene.entities.as_ref().iter().collect();
    entities.sort_by_key(|entity| entity.uid());
    let entities = entities.into_iter().map(render::entity_json).collect();
    let message = message::prepared(by_id, test.schema.as_ref(), entities, requests);
    batch.message = Box::new(move || message.clone());
    batch
}

/// `None` for a request that is refused before schema validation.
fn explicit_context(request: &Request, parsed: &Parsed) -> Option<Json> {
    let unchecked = Request { validate_request: Some(false), ..request.clone() };
    let request = reference::read_request(&unchecked, parsed.scene.schema()).ok()?;
    match request.context()?.as_ref() {
        Context::Value(record) => Some(render::record_json(record)),
        Context::RestrictedResidual(_) => None,
    }
}

fn on_the_wire<C>(test: &Test, request: &Request, context: C) -> WireRequest<C> {
    let scope = request.scope();
    let [principal, action, resource] =
        [PRINCIPAL, ACTION, RESOURCE].map(|position| match scope[position] {
            Json::Null => json!({ "type": UNSPECIFIED, "id": SCOPE_NAMES[position] }),
            uid => uid.get("__entity").unwrap_or(uid).clone(),
        });
    let validate_request = test.schema.is_some()
        && request.validate_request != Some(false)
        && !scope.iter().any(|uid| uid.is_null());
    WireRequest { principal, action, resource, context, validate_request }
}
