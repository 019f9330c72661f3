//! Messages for tests that were loaded as a project.

use std::sync::Arc;

use foldhash::HashMap;
use precedent_base::model::{Check, Name, Suite};
use serde_json::{Map, Value as Json, json};

use super::batch::{Batch, Protocol};
use super::message::{self, WireRequest};
use crate::engine::{Claim, PatchedStore, PolicySet, Project, Statement, render};
use crate::formats::written::{Link, Text};
use crate::official::est;
use crate::syntax::notation::Notation;
use crate::syntax::outline::policy_spans;

/// The tests that use one store.
struct Group {
    store: PatchedStore,
    validation: Option<usize>,
    requests: Vec<usize>,
}

/// A project's policies as one file, in which their ids are their positions.
struct PolicyFile {
    text: Text,
    links: Vec<Link>,
    renamed: HashMap<Name, Name>,
}

/// One batch for each store that the tests use.
pub fn batches<'s>(
    suite: &'s Suite<Project>,
    cases: &[usize],
    protocol: Protocol,
) -> Vec<Batch<'s>> {
    let file = match protocol {
        Protocol::Prepared => None,
        Protocol::Written => Some(Arc::new(PolicyFile::new(&suite.policies.policies))),
    };
    let batch = |Group { store, validation, requests }| {
        let (cases, shared) = (requests.clone(), file.clone());
        let message = move || message(suite, shared.as_deref(), &store, &cases);
        let renamed = file.as_ref().map(|file| file.renamed.clone()).unwrap_or_default();
        Batch { validation, requests, renamed, ..Batch::new(protocol, message) }
    };
    groups(suite, cases).into_iter().map(batch).collect()
}

fn groups(suite: &Suite<Project>, cases: &[usize]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut positions = HashMap::default();
    for &case in cases {
        let store = match &suite.checks[case] {
            Check::Request(request) | Check::Unvalidated(request) | Check::Rejected(request, _) => {
                request.store.clone()
            }
            Check::Claim(Claim::Validation) => PatchedStore::new(&suite.policies.store),
            Check::Broken(_) | Check::Claim(_) => continue,
        };
        let patch = if store.changes.is_empty() { None } else { Some(Arc::as_ptr(&store.changes)) };
        let position = *positions.entry((Arc::as_ptr(&store.base), patch)).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Group { store, validation: None, requests: Vec::new() });
        }
        match &suite.checks[case] {
            Check::Claim(Claim::Validation) => groups[position].validation = Some(case),
            _ => groups[position].requests.push(case),
        }
    }
    groups
}

/// Uses protocol 2 if there is a file of policies.
fn message(
    suite: &Suite<Project>,
    file: Option<&PolicyFile>,
    store: &PatchedStore,
    cases: &[usize],
) -> String {
    let schema = suite.policies.data_schema();
    let schema =
        schema.map(|it| Text { text: it.source.text.as_str().into(), notation: it.notation });
    let entities: Vec<Json> = store.all().map(|entity| render::entity_json(entity)).collect();
    if let Some(file) = file {
        let requests = requests(suite, cases, |context| context.to_string());
        let entities = Json::Array(entities).to_string();
        return message::written(&file.text, &file.links, schema.as_ref(), &entities, requests);
    }
    let mut policies = Map::new();
    for policy in &suite.policies.policies.all {
        let statement = &suite.policies.policies.statements[policy.statement];
        let text = match statement.notation {
            Notation::Cedar => Some(statement.source.slice(statement.span)),
            Notation::Json => None,
        };
        policies.insert(policy.id.to_string(), message::policy(&policy.policy, text));
    }
    message::prepared(policies, schema.as_ref(), entities, requests(suite, cases, |it| it))
}

fn requests<C>(
    suite: &Suite<Project>,
    cases: &[usize],
    context: fn(Json) -> C,
) -> Vec<WireRequest<C>> {
    let mut requests = Vec::new();
    for &case in cases {
        let (request, validate_request) = match &suite.checks[case] {
            Check::Request(request) => (request, suite.policies.data_schema().is_some()),
            Check::Unvalidated(request) => (request, false),
            Check::Rejected(request, _) => (request, true),
            Check::Claim(_) | Check::Broken(_) => continue,
        };
        let [principal, action, resource] = request.scope.each_ref().map(|it| render::uid_json(it));
        let context = context(render::record_json(&request.context));
        requests.push(WireRequest { principal, action, resource, context, validate_request });
    }
    requests
}

impl PolicyFile {
    fn new(policies: &PolicySet) -> Self {
        let (mut links, mut renamed) = (Vec::new(), HashMap::default());
        for (position, statement) in policies.statements.iter().enumerate() {
            let template_id = format!("policy{position}");
            renamed.insert(Name::from(&template_id), statement.id.clone());
            for link in policies.of(statement).iter().filter(|it| !it.policy.env().is_empty()) {
                let new_id = format!("link{}", links.len());
                renamed.insert(Name::from(&new_id), link.id.clone());
                let values = link.policy.env().iter();
                let values = values.map(|(slot, uid)| (slot.to_string(), render::uid_json(uid)));
                links.push(Link {
                    template_id: template_id.clone(),
                    new_id,
                    values: values.collect(),
                });
            }
        }
        let is_text = policies.statements.iter().all(|it| it.notation == Notation::Cedar);
        let write = if is_text { as_text } else { as_json };
        Self { text: write(&policies.statements), links, renamed }
    }
}

/// Whole files with their comments, wherever all of a file is in use.
fn as_text(statements: &[Statement]) -> Text {
    let mut pieces = Vec::new();
    for of_file in statements.chunk_by(|a, b| Arc::ptr_eq(&a.source, &b.source)) {
        let source = &of_file[0].source;
        if policy_spans(&source.text).into_iter().eq(of_file.iter().map(|it| it.span)) {
            pieces.push(source.text.as_str());
        } else {
            pieces.extend(of_file.iter().map(|statement| source.slice(statement.span)));
        }
    }
    Text::cedar(pieces.join("\n"))
}

fn as_json(statements: &[Statement]) -> Text {
    let mut set = json!({ "staticPolicies": {}, "templates": {}, "templateLinks": [] });
    for (position, statement) in statements.iter().enumerate() {
        let has_slots = statement.template.slots().next().is_some();
        let list = if has_slots { "templates" } else { "staticPolicies" };
        set[list][format!("policy{position}")] =
            json!(est::Policy::from(statement.template.as_ref().clone()));
    }
    Text::json(set.to_string())
}
