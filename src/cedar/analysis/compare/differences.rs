//! Asks the kernel what is ruled out, and lists examples of the changes that are not.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::model::{Affected, Cause, Change, Differences, Direction, Ending};
use precedent_cedar::engine::schema::is_other_action;
use precedent_cedar::engine::{Policy, RequestEnv};
use precedent_proof::Solver;
use precedent_proof::compare::{Comparison, Merged, Version};
use rayon::prelude::*;

use super::census;
use super::decide::RuleIndex;
use super::env_search::EnvSearch;
use super::example::Examples;
use crate::cedar::analysis::search::assumptions::MOST_PAIRS;
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::unassumed::Unassumed;

/// Pairs of the user's entities tried as examples in all, and for one request environment at least.
const PAIRS_IN_ALL: usize = 200_000;
const FEWEST_PAIRS: usize = 500;

/// What the search for examples found in one request environment and one direction.
struct Searched {
    direction: Direction,
    changes: Vec<Change>,
    affected: Affected,
    /// Why a change may have been missed.
    reasons: BTreeSet<String>,
}

pub(super) fn find(
    merged: &Merged<'_>,
    finder: &Finder<'_>,
    index: &RuleIndex,
    causes: &[Cause],
    solver: &Arc<Solver>,
    counts_affected: bool,
) -> Differences {
    let comparison = Comparison::new(merged, solver);
    let deciders = index.deciders(Version::both(merged));
    let results = comparison.check(&|subquery| finder.plain_witness(subquery).is_some());
    let kernel_envs: HashSet<&RequestEnv> = finder.prover.envs().iter().collect();
    // The kernel's environment that has the requests of one of ours.
    let kernel_env = |env: &RequestEnv| match RequestEnv::with_any_types(Some(&env.action)) {
        _ if finder.schema.is_some() => env.clone(),
        own if kernel_envs.contains(&own) => own,
        _ => RequestEnv::with_any_types(None),
    };
    let focus: Vec<&Policy> =
        comparison.edited().flat_map(|it| [it.old, it.new]).flatten().collect();
    let mut envs = Vec::new();
    if merged.made.contains(&false) {
        envs.extend(finder.request_envs(&focus).iter().cloned());
        envs.extend(finder.undeclared_envs(&focus));
    }
    let most_pairs = (PAIRS_IN_ALL / envs.len().max(1)).clamp(FEWEST_PAIRS, MOST_PAIRS);
    let unassumed = Unassumed::of(finder);
    let unassumed = unassumed.as_ref().map(|it| (it, it.finder()));
    let search = |env: &RequestEnv, direction: Direction| {
        let mut examples = Examples::new(finder, &deciders, direction);
        // The user's own tests count, whatever the kernel says.
        examples.add_tests(env);
        let is_open = results[&direction]
            .as_ref()
            .is_err_and(|open| open.envs.contains(env) || open.envs.contains(&kernel_env(env)));
        let mut reasons = BTreeSet::new();
        // A proof says nothing of data that breaks its assumptions, so such data is searched too.
        if is_open || finder.flaws().exist() || !kernel_envs.contains(&kernel_env(env)) {
            let (policies, is_known) = (&comparison.policies(env), kernel_envs.contains(env));
            let search = EnvSearch { finder, env, policies, causes, most_pairs, is_known };
            reasons = search.run(&mut examples, is_open);
        }
        // An edit to the schema or the entities can reach any pair.
        let focus = if merged.elements.is_empty() { &focus[..] } else { &[] };
        let mut affected = Affected::default();
        if counts_affected && !examples.is_empty() {
            affected = census::affected(finder, &examples, focus, env, PAIRS_IN_ALL / envs.len());
        }
        let mut changes = examples.changes;
        if let Some((unassumed, finder)) = &unassumed {
            let mut examples = Examples::new(finder, &deciders, direction);
            examples.add_pairs(unassumed.requests(finder, focus, env, most_pairs));
            changes.extend(examples.changes);
        }
        Searched { direction, changes, affected, reasons }
    };
    let mut searched: Vec<Searched> = envs
        .par_iter()
        .flat_map(|env| Direction::BOTH.par_iter().map(|it| search(env, *it)))
        .collect();
    // Without a schema, a change may need types or action groups that no guessed environment has.
    for direction in Direction::BOTH {
        let Err(open) = &results[&direction] else { continue };
        for env in open.envs.iter().filter(|it| it.has_any_types() && !is_other_action(&it.action))
        {
            let action = env.action.to_string();
            let mut changes =
                searched.iter().filter(|it| it.direction == direction).flat_map(|it| &it.changes);
            if !changes.any(|change| change.witness.request.action == action) {
                searched.push(search(env, direction));
            }
        }
        let other = RequestEnv::with_any_types(None);
        if open.envs.contains(&other)
            && searched.iter().all(|it| it.direction != direction || it.changes.is_empty())
        {
            searched.push(search(&other, direction));
        }
    }
    let affected = counts_affected.then(|| Affected {
        is_sampled: searched.iter().any(|it| it.affected.is_sampled),
        requests: searched.iter_mut().flat_map(|it| it.affected.requests.drain(..)).collect(),
    });
    let ending = |direction: Direction| match &results[&direction] {
        Ok(proof) => Ending::RuledOut(Arc::new(finder.with_remarks(proof.clone()))),
        Err(open) => {
            let own = searched.iter().filter(|it| it.direction == direction);
            let obstacles = open.obstacles.iter().map(ToString::to_string);
            Ending::without_proof(obstacles.chain(own.flat_map(|it| it.reasons.clone())))
        }
    };
    Differences {
        gains: ending(Direction::Gain),
        losses: ending(Direction::Loss),
        sideways: None,
        affected,
        changes: searched.into_iter().flat_map(|it| it.changes).collect(),
    }
}

/// The differences that there are if production loads the entity files or if it does not. A change
/// is ruled out only if it is in both cases.
pub(super) fn either(if_not: Differences, if_loaded: Differences) -> Differences {
    // Examples on each version's own entity files are preferred. The others are kept only for
    // causes that would have no example.
    let mut shown = BTreeSet::new();
    for change in &if_loaded.changes {
        shown.extend(change.causes.iter().map(|cause| (change.direction(), *cause)));
    }
    let mut more = if_not.changes;
    more.retain(|change| {
        let is_new = |cause: &usize| !shown.contains(&(change.direction(), *cause));
        !if_loaded.found(change.direction()) || change.causes.iter().any(is_new)
    });
    let ending = |first: Ending, second: Ending| match (first, second) {
        (Ending::RuledOut(proof), Ending::RuledOut(_)) => Ending::RuledOut(proof),
        (Ending::CutShort(a), Ending::CutShort(b)) => Ending::without_proof([a, b].concat()),
        (Ending::CutShort(why), _) | (_, Ending::CutShort(why)) => Ending::without_proof(why),
        _ => Ending::Listed,
    };
    Differences {
        gains: ending(if_not.gains, if_loaded.gains),
        losses: ending(if_not.losses, if_loaded.losses),
        sideways: None,
        affected: if_loaded.affected,
        changes: if_loaded.changes.into_iter().chain(more).collect(),
    }
}
