//! Deliberately wrong readers and validators of Cedar's files.
//!
//! Each function is the official one, but for the `faults` that are on: any number, in any order.
//! An `Err` is the engine's refusal, worded alike for the same cause. The faults come from Cedar's
//! grammars and errors, and know nothing of how corpora are generated.

mod catalogue;
mod data;
mod examples;
mod links;
mod policy_json;
mod policy_text;
mod schema_json;
mod schema_text;
#[cfg(test)]
mod tests;
mod tokens;
mod validation;
mod walk;

use std::collections::{BTreeMap, HashMap};
use std::error::Error;

use cedar_policy::{Context, Entities, EntityUid, PolicyId, PolicySet, Request, Schema, SlotId};

pub use catalogue::ReadingFault;

/// The whole text of a file, in one of Cedar's two syntaxes.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    Cedar(&'a str),
    Json(&'a str),
}

/// A policy to be made from a template.
#[derive(Clone, Debug)]
pub struct Link {
    pub template_id: PolicyId,
    pub new_id: PolicyId,
    pub values: HashMap<SlotId, EntityUid>,
}

/// A request whose context is still JSON text.
#[derive(Clone, Debug)]
pub struct RequestParts<'a> {
    pub principal: EntityUid,
    pub action: EntityUid,
    pub resource: EntityUid,
    pub context: &'a str,
}

/// Whether a request is checked against the schema, if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestValidation {
    On,
    Off,
}

/// Reads a policy set and adds `links` to it.
///
/// Policies in Cedar text are named `policy0`, `policy1` and so on. JSON is Cedar's policy set:
/// `staticPolicies`, `templates` and `templateLinks`.
pub fn policies(
    faults: &[ReadingFault],
    source: Source<'_>,
    links: &[Link],
) -> Result<PolicySet, String> {
    let mut set: PolicySet = match source {
        Source::Cedar(text) => policy_text::rewrite(faults, text)?.parse().map_err(message)?,
        Source::Json(text) => {
            PolicySet::from_json_str(policy_json::rewrite(faults, text)).map_err(message)?
        }
    };
    for link in links {
        let values = links::values(faults, set.template(&link.template_id), &link.values);
        set.link(link.template_id.clone(), link.new_id.clone(), values).map_err(message)?;
    }
    Ok(set)
}

/// Reads a schema.
pub fn schema(faults: &[ReadingFault], source: Source<'_>) -> Result<Schema, String> {
    match source {
        Source::Cedar(text) => {
            let text = schema_text::rewrite(faults, text)?;
            match schema_json::rewrite_translation(faults, &text)? {
                Some(json) => Schema::from_json_value(json).map_err(message),
                None => Ok(Schema::from_cedarschema_str(&text).map_err(message)?.0),
            }
        }
        Source::Json(text) => {
            Schema::from_json_str(&schema_json::rewrite(faults, text)?).map_err(message)
        }
    }
}

/// Reads a JSON list of entities. A schema guides the reading, checks them and adds its actions.
pub fn entities(
    faults: &[ReadingFault],
    json: &str,
    schema: Option<&Schema>,
) -> Result<Entities, String> {
    let Some(schema) = schema else {
        return Entities::from_json_str(json, None).map_err(message);
    };
    let json = data::rewrite_entities(faults, json, schema);
    let entities = Entities::from_json_str(&json, Some(schema)).map_err(message)?;
    data::check_entities(faults, &json, &entities)?;
    Ok(entities)
}

/// Reads a request. A schema guides the reading of the context even when `validation` is off.
pub fn request(
    faults: &[ReadingFault],
    parts: &RequestParts<'_>,
    schema: Option<&Schema>,
    validation: RequestValidation,
) -> Result<Request, String> {
    let RequestParts { principal, action, resource, context } = parts;
    let context =
        Context::from_json_str(context, schema.map(|schema| (schema, action))).map_err(message)?;
    let build = |schema| {
        Request::new(principal.clone(), action.clone(), resource.clone(), context.clone(), schema)
            .map_err(Box::new)
    };
    let unchecked = build(None).map_err(message)?;
    if let Some(schema) = schema
        && validation == RequestValidation::On
        && let Err(error) = build(Some(schema))
        && !data::overlooks(faults, &error, &unchecked, schema)
    {
        return Err(message(error));
    }
    Ok(unchecked)
}

/// Validates strictly, and gives one message for each invalid policy, template or link, by its id.
///
/// As in Cedar, an error in a template is listed under the template and not under its links. `Err`
/// means that the validator itself failed.
pub fn invalid_policies(
    faults: &[ReadingFault],
    policies: &PolicySet,
    schema: &Schema,
) -> Result<BTreeMap<String, String>, String> {
    validation::invalid_policies(faults, policies, schema).map_err(|error| message(&*error))
}

/// Cedar's outermost error often names only the stage, so its causes are added.
fn message(error: impl Error) -> String {
    let mut text = error.to_string();
    let mut next = error.source();
    while let Some(cause) = next {
        let detail = cause.to_string();
        if !text.contains(&detail) {
            text = format!("{text}: {detail}");
        }
        next = cause.source();
    }
    text
}
