//! Makes tests of real requests.

use std::sync::Arc;

use precedent_cedar::engine::types::entity_type;
use precedent_cedar::engine::{
    ACTION, EntityData, PatchedStore, Project, Record, Request, Schema, extension,
};
use precedent_cedar::formats::write::{Writer, expectation};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{Attributes, Eid, EntityUID, Type, Value};

use super::question::Question;

/// As in `bob-view-plan`.
pub(crate) fn test_id(request: &Request) -> String {
    const LONGEST_PART: usize = 40;
    let mut words = Vec::new();
    for id in request.scope.iter().map(|uid| id_of(uid)) {
        let id = &id[..id.floor_char_boundary(LONGEST_PART)];
        words
            .extend(id.split(|letter: char| !letter.is_alphanumeric()).filter(|it| !it.is_empty()));
    }
    if words.is_empty() { "request".into() } else { words.join("-") }
}

/// An entry for the `tests` of the fixture that describes `target`. It expects today's decision.
pub(crate) fn as_test(id: &str, request: &Request, target: &Project) -> String {
    let expect = expectation(&target.policies.as_they_are().decide(request));
    let mut request = request.clone();
    if !Arc::ptr_eq(&request.store.base, &target.store) {
        request.store = readable_part(&request, target);
    }
    Writer::for_pasting(target).test(id, None, &request, &expect)
}

/// The project's entities, overlaid with those of the request's entities that the policies can
/// read.
fn readable_part(request: &Request, project: &Project) -> PatchedStore {
    let policies = &project.policies.all;
    let depth = policies.iter().map(|policy| policy.reads().depth).max().unwrap_or(0);
    let mut part = PatchedStore::new(&project.store);
    for entity in request.store.slice(request.roots(&Vec::from_iter(policies)), depth).iter() {
        for uid in entity.ancestors().chain([entity.uid()]) {
            if let Some(entity) = request.store.get(uid) {
                part.set(uid, EntityData::of(entity));
            } else if let Some(listed) = project.store.get(uid) {
                // The request does not have it, so its parents must not count.
                part.set(uid, EntityData { parents: Vec::new(), ..EntityData::of(listed) });
            }
        }
    }
    part
}

/// The request, with made-up values for the context that the schema requires and the log lacks.
pub(crate) fn completed(question: &Question, project: &Project) -> Request {
    let mut request = question.request.clone();
    if let Some(schema) = project.data_schema()
        && let Some(declared) = schema.context(&request.scope[ACTION])
        && !question.has_whole_context()
    {
        request.context = Arc::new(made_up_record(declared, schema));
    }
    request
}

fn made_up_record(declared: &Attributes, schema: &Schema) -> Record {
    let required = declared.iter().filter(|(_, attribute)| attribute.is_required);
    required.filter_map(|(key, it)| Some((key.clone(), made_up(&it.attr_type, schema)?))).collect()
}

fn made_up(declared: &Type, schema: &Schema) -> Option<Value> {
    match declared {
        Type::Bool(_) => Some(false.into()),
        Type::Long => Some(0_i64.into()),
        Type::String => Some("".into()),
        Type::Set { .. } => Some(Value::empty_set(None)),
        Type::Record { attrs, .. } => Some(Value::record(made_up_record(attrs, schema), None)),
        Type::Entity(kind) => {
            let name = entity_type(kind)?;
            let listed = schema.enums().get(name).and_then(|values| values.first()).cloned();
            let invented = || EntityUID::from_components(name.clone(), Eid::new("example"), None);
            Some(listed.unwrap_or_else(invented).into())
        }
        Type::ExtensionType { name } => {
            let name = name.to_string();
            let constructor = extension::constructor_of(&name);
            extension::construct(constructor, extension::example(constructor))
        }
        Type::Never => None,
    }
}
