//! Decisions that change because sample entities were edited. They do not count in the verdict.

use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::model::{Both, Change};
use precedent_cedar::engine::{PatchedStore, Request, RequestEnv};
use precedent_cedar::official::{EntityType, EntityUID};
use precedent_proof::compare::{Edits, Element, Merged, Version};
use rayon::prelude::*;

use super::decide::{Decider, RuleIndex};
use super::example::deciding_policies;
use crate::cedar::analysis::questions::differences::changed_entities;
use crate::cedar::analysis::search::finder::{Finder, Found};
use crate::cedar::analysis::search::witness::Purpose;

/// Requests tried in all, and changes listed for one type of request.
const MOST_TRIED: usize = 200_000;
const MOST_LISTED: usize = 100;

/// The changes, and a note if not all requests were tried.
pub(super) fn changes(
    merged: &Merged<'_>,
    finder: &Finder<'_>,
    index: &RuleIndex,
    edited: &HashSet<&EntityUID>,
) -> (Vec<Change>, Option<String>) {
    let (edits, versions) = (merged.edits, index.deciders(Version::both(merged)));
    let envs = finder.request_envs(&[]);
    let most = MOST_TRIED / envs.len().max(1);
    let of_env = |env: &RequestEnv| {
        let (mut pairs, contexts) = (pairs(edits, edited, env), finder.contexts(env));
        let mut changes = Vec::new();
        for (principal, resource) in pairs.by_ref().take(most / contexts.len() + 1) {
            let scope = [principal, &env.action, resource].map(|uid| Arc::new(uid.clone()));
            let mut requests =
                contexts.iter().map(|it| finder.found_in_entities(scope.clone(), it));
            changes.extend(requests.find_map(|found| change(finder, &versions, &found)));
            if changes.len() == MOST_LISTED {
                break;
            }
        }
        (changes, pairs.next().is_some())
    };
    let (changes, cut_short): (Vec<Vec<Change>>, Vec<bool>) = envs.par_iter().map(of_env).unzip();
    let mut changes: Vec<Change> = changes.into_iter().flatten().collect();
    changes.sort_by_key(Change::direction);
    if !cut_short.contains(&true) {
        return (changes, None);
    }
    let note = "Sample entities changed, and there are too many to try every pair of them.";
    (changes, Some(note.to_owned()))
}

/// The sample entities that the versions have in different forms, or that only one has.
pub(super) fn edited_entities<'a>(edits: &Edits<'a>) -> HashSet<&'a EntityUID> {
    let (old, new) = (&edits.old.store, &edits.new.store);
    if Arc::ptr_eq(old, new) || edits.old.unread_entities.is_some() {
        return HashSet::default();
    }
    let mut edited = changed_entities(old, new);
    edited.retain(|uid| {
        !uid.is_action() && !edits.elements.contains_key(&Element::Entity((*uid).clone()))
    });
    edited
}

/// Pairs of entities that both versions have, those with an edited one first.
fn pairs<'a>(
    edits: &Edits<'a>,
    edited: &HashSet<&EntityUID>,
    env: &RequestEnv,
) -> impl Iterator<Item = (&'a EntityUID, &'a EntityUID)> + use<'a> {
    let split = |name: &EntityType| -> (Vec<&'a EntityUID>, Vec<&'a EntityUID>) {
        let enumerated = edits.new.schema.as_ref().and_then(|schema| schema.enums().get(name));
        let listed = edits.new.store.by_type().get(name).into_iter().flatten();
        let stored = listed.filter(|uid| edits.old.store.get(uid).is_some());
        match enumerated {
            Some(values) => (Vec::new(), values.iter().collect()),
            None => stored.partition(|uid| edited.contains(uid)),
        }
    };
    let ((edited_principals, principals), (edited_resources, resources)) =
        (split(&env.principal), split(&env.resource));
    let blocks = [
        (edited_principals, [&edited_resources[..], &resources[..]].concat()),
        (principals.clone(), edited_resources),
        (principals, resources),
    ];
    blocks.into_iter().flat_map(|(principals, resources)| {
        (0..principals.len() * resources.len())
            .map(move |at| (principals[at / resources.len()], resources[at % resources.len()]))
    })
}

/// A change of decision that the new entities cause under the old policies, and that remains under
/// the new ones.
fn change(finder: &Finder<'_>, versions: &Both<Decider<'_>>, found: &Found) -> Option<Change> {
    let (old, request) = (versions.old.version.merged.edits.old, &found.request);
    if versions.iter().any(|it| it.version.refuses(&request.request_env())) {
        return None;
    }
    let between = versions.old.decide(request, &[])?;
    let on_old_entities = Request { store: PatchedStore::new(&old.store), ..between.view };
    let before = old.policies.as_they_are().decide(&on_old_entities);
    if before.outcome == between.decision.outcome {
        return None;
    }
    let after = versions.new.decide(request, &[])?.decision;
    if before.outcome == after.outcome {
        return None;
    }
    let policies = deciding_policies(Both { old: &before, new: &after });
    let witness = finder.witness(found, &Purpose::NONE);
    let (before, after) = (before.outcome, after.outcome);
    Some(Change { witness, before, after, policies, causes: Vec::new() })
}
