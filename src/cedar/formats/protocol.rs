//! Cedar tests as messages of the engine protocol.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::{Value as Json, json};

use crate::cedar::engine::claim::Claim;
use crate::cedar::engine::policies::PolicySet;
use crate::cedar::engine::policy::{Policy, standalone};
use crate::cedar::engine::project::Project;
use crate::cedar::engine::render;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::store::PatchedStore;
use crate::cedar::official::{PolicyID, est};
use crate::cedar::syntax::notation::Notation;
use crate::cedar::syntax::tokens;
use crate::model::{Check, Suite};

/// One line for an engine, and the tests that its reply answers.
pub(crate) struct Batch<'s> {
    /// Made when it is sent, since each can hold a whole store.
    pub(crate) message: Box<dyn Fn() -> String + Send + Sync + 's>,
    /// The test that asks whether the policies validate.
    pub(crate) validation: Option<usize>,
    /// The test behind each request, in order.
    pub(crate) requests: Vec<usize>,
}

/// One batch for each store that the tests use.
pub(crate) fn batches<'s>(suite: &'s Suite<Project>, cases: &[usize]) -> Vec<Batch<'s>> {
    let mut groups: Vec<(PatchedStore, Option<usize>, Vec<usize>)> = Vec::new();
    let mut positions = HashMap::default();
    for &case in cases {
        let store = match &suite.checks[case] {
            Check::Request(query) | Check::Unvalidated(query) | Check::Rejected(query, _) => {
                query.store.clone()
            }
            Check::Claim(Claim::Validation) => PatchedStore::new(&suite.policies.store),
            Check::Broken(_) | Check::Claim(Claim::ForAll(_) | Claim::Answered(_)) => continue,
        };
        let identity = (
            Arc::as_ptr(&store.base),
            (!store.changes.is_empty()).then_some(Arc::as_ptr(&store.changes)),
        );
        let position = *positions.entry(identity).or_insert_with(|| {
            groups.push((store, None, Vec::new()));
            groups.len() - 1
        });
        match &suite.checks[case] {
            Check::Claim(Claim::Validation) => groups[position].1 = Some(case),
            _ => groups[position].2.push(case),
        }
    }
    let batch = |(store, validation, requests): (PatchedStore, Option<usize>, Vec<usize>)| {
        let cases = requests.clone();
        Batch { message: Box::new(move || message(suite, &store, &cases)), validation, requests }
    };
    groups.into_iter().map(batch).collect()
}

fn message(suite: &Suite<Project>, store: &PatchedStore, cases: &[usize]) -> String {
    let policies = &suite.policies.policies;
    let schema = suite.policies.data_schema();
    let requests = cases.iter().filter_map(|case| match &suite.checks[*case] {
        Check::Request(query) => Some(request(query, schema.is_some())),
        Check::Unvalidated(query) => Some(request(query, false)),
        Check::Rejected(query, _) => Some(request(query, true)),
        _ => None,
    });
    let by_id = policies.all.iter().map(|it| (it.id.to_string(), policy(policies, it)));
    let message = json!({
        "protocol": 1,
        "policies": by_id.collect::<Json>(),
        "schema": schema.map(|schema| match schema.notation {
            Notation::Cedar => Json::from(&*schema.source.text),
            Notation::Json => serde_json::from_str(&schema.source.text).unwrap_or_default(),
        }),
        "entities": store.all().map(|entity| render::entity_json(entity)).collect::<Json>(),
        "requests": requests.collect::<Json>(),
    });
    message.to_string()
}

fn request(query: &Request, validated: bool) -> Json {
    let [principal, action, resource] = query.scope.each_ref().map(|uid| render::uid_json(uid));
    let context = render::record_json(&query.context);
    json!({
        "principal": principal,
        "action": action,
        "resource": resource,
        "context": context,
        "validateRequest": validated,
    })
}

/// The policy as its author wrote it, so that the engine's parser is tested too.
fn policy(policies: &PolicySet, instance: &Policy) -> Json {
    let written = &policies.statements[instance.statement];
    if written.notation == Notation::Json {
        let policy = standalone(&instance.policy, PolicyID::from_smolstr(instance.id.clone()));
        return serde_json::to_value(est::Policy::from(policy)).unwrap_or_default();
    }
    let text = written.source.slice(written.span);
    let mut filled = text.to_owned();
    let slots: Vec<_> = tokens::tokens(text, 0).filter(|(_, token)| *token == "?").collect();
    for (span, _) in slots.into_iter().rev() {
        let mut values = instance.policy.env().iter().map(|(slot, uid)| (slot.to_string(), uid));
        if let Some((slot, uid)) = values.find(|(slot, _)| text[span.start..].starts_with(slot)) {
            filled.replace_range(span.start..span.start + slot.len(), &uid.to_string());
        }
    }
    filled.into()
}
