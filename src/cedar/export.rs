//! Cedar tests as messages of the engine protocol.

use std::sync::Arc;

use cedar_policy_core::est;
use foldhash::HashMap;
use serde_json::{Value as Json, json};

use super::official::PolicyID;
use super::policies::{Instance, Policies, standalone};
use super::query::Query;
use super::store::World;
use super::suite::{CedarSuite, Check};
use super::{Notation, render, tokens};
use crate::model::Batch;

/// One batch for each store that the tests use.
pub(super) fn batches<'s>(suite: &'s CedarSuite, cases: &[usize]) -> Vec<Batch<'s>> {
    let mut groups: Vec<(World, Option<usize>, Vec<usize>)> = Vec::new();
    let mut positions = HashMap::default();
    for &case in cases {
        let world = match &suite.checks[case] {
            Check::Request { query, .. } | Check::Rejected { query, .. } => query.world.clone(),
            Check::Validation => World::new(&suite.store),
            Check::Broken(_) | Check::ForAll(_) => continue,
        };
        let identity = (
            Arc::as_ptr(&world.base),
            (!world.changes.is_empty()).then_some(Arc::as_ptr(&world.changes)),
        );
        let position = *positions.entry(identity).or_insert_with(|| {
            groups.push((world, None, Vec::new()));
            groups.len() - 1
        });
        match &suite.checks[case] {
            Check::Validation => groups[position].1 = Some(case),
            _ => groups[position].2.push(case),
        }
    }
    let batch = |(world, validation, requests): (World, Option<usize>, Vec<usize>)| {
        let cases = requests.clone();
        Batch { message: Box::new(move || message(suite, &world, &cases)), validation, requests }
    };
    groups.into_iter().map(batch).collect()
}

fn message(suite: &CedarSuite, world: &World, cases: &[usize]) -> String {
    let policies = &suite.project.policies;
    let schema = suite.project.data_schema();
    let requests = cases.iter().filter_map(|case| match &suite.checks[*case] {
        Check::Request { query, validated } => Some(request(query, *validated && schema.is_some())),
        Check::Rejected { query, .. } => Some(request(query, true)),
        _ => None,
    });
    let by_id = policies.instances.iter().map(|it| (it.id.to_string(), policy(policies, it)));
    let message = json!({
        "protocol": 1,
        "policies": by_id.collect::<Json>(),
        "schema": schema.map(|schema| match schema.notation {
            Notation::Cedar => Json::from(&*schema.source.text),
            Notation::Json => serde_json::from_str(&schema.source.text).unwrap_or_default(),
        }),
        "entities": world.all().map(|entity| render::entity_json(entity)).collect::<Json>(),
        "requests": requests.collect::<Json>(),
    });
    message.to_string()
}

fn request(query: &Query, validated: bool) -> Json {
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
fn policy(policies: &Policies, instance: &Instance) -> Json {
    let written = &policies.written[instance.written];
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
