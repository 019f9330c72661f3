//! Finds the requests that two versions decide differently, or proves that there are none.

use std::borrow::Cow;

use precedent_base::model::{Attempt, Differences, Direction, Effect, Ending};
use precedent_base::system::progress;
use precedent_cedar::engine::assume::Links;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::schema::RequestEnv;
use rayon::prelude::*;

use super::both::Both;
use super::edits::Element;
use super::example::Examples;
use super::kind::{EnvPolicies, PolicyVersions};
use super::kind_search::{EnvResult, EnvSearch};
use super::merged::Merged;
use super::version::Version;
use super::{any_link, influence};
use crate::cedar::analysis::search::assumptions::{MOST_PAIRS, assumed_links};
use crate::cedar::analysis::search::links;

/// Pairs of the user's entities tried as examples in all, and for one type of request at least.
const PAIRS_IN_ALL: usize = 200_000;
const FEWEST_PAIRS: usize = 500;

pub(super) fn find(merged: &Merged<'_>) -> Differences {
    let (versions, finder) = (Version::both(merged), merged.finder());
    let (symbolic_links, covers_all_links) = any_link::symbolic_links(&versions);
    let edited = merged
        .edits
        .rules
        .iter()
        .filter(|rule| merged.edits.causes_of(rule).any(|cause| !merged.made[cause]));
    let edited: Vec<PolicyVersions<'_>> =
        edited.map(|rule| versions.each_ref().map(|version| version.policy(rule))).collect();
    let in_links = symbolic_links.iter().map(|it| it.policies.each_ref().map(Option::as_ref));
    let all: Vec<Both<Option<&Policy>>> =
        edited.iter().map(|both| both.each_ref().map(Option::as_deref)).chain(in_links).collect();
    let is_possible = |direction| {
        influence::allows(merged.edits, &merged.elements, direction)
            || all.iter().any(|both| is_suspect(*both, direction))
    };
    let directions: Vec<Direction> =
        [Direction::Gain, Direction::Loss].into_iter().filter(|it| is_possible(*it)).collect();

    let focus: Vec<&Policy> = all.iter().flat_map(Both::iter).flatten().copied().collect();
    let envs = if directions.is_empty() { Cow::default() } else { finder.request_envs(&focus) };
    let bar = progress::bar(envs.len(), "kinds of request");
    let most_pairs = (PAIRS_IN_ALL / envs.len().max(1)).clamp(FEWEST_PAIRS, MOST_PAIRS);
    let search_kind = |env: &RequestEnv| {
        let policies = EnvPolicies::new(&versions, &symbolic_links, &finder, env);
        let search = |direction: &Direction| {
            let examples = Examples::new(&finder, &versions, *direction);
            EnvSearch { finder: &finder, env, policies: &policies, examples, most_pairs }.run()
        };
        let results: Vec<EnvResult> = directions.par_iter().map(search).collect();
        bar.inc(1);
        results
    };
    let results: Vec<EnvResult> = envs.par_iter().flat_map(search_kind).collect();

    let ending = |direction: Direction| {
        let mut attempts: Vec<Attempt<()>> =
            open_questions(merged, direction).into_iter().map(Attempt::GaveUp).collect();
        if !directions.contains(&direction) {
            return Ending::of(attempts, Vec::from_iter(listed_only(merged)));
        }
        attempts.push(finder.by_solver(&[]).map(drop));
        if !covers_all_links && merged.project.assume.links != Links::Listed {
            attempts.push(Attempt::GaveUp(
                "too many groups have other members to try a link to each".into(),
            ));
        }
        let own = results.iter().filter(|result| result.direction == direction);
        attempts
            .extend(own.flat_map(|result| &result.open_questions).cloned().map(Attempt::GaveUp));
        let read = [merged.edits.old, merged.edits.new]
            .into_iter()
            .flat_map(|project| &project.policies.all)
            .chain(focus.iter().copied());
        Ending::of(
            attempts,
            finder.assumptions(read).into_iter().chain(listed_only(merged)).collect(),
        )
    };
    Differences {
        gains: ending(Direction::Gain),
        losses: ending(Direction::Loss),
        sideways: Ending::of([], Vec::new()),
        changes: results.into_iter().flat_map(|result| result.changes).collect(),
    }
}

/// Only a permit on the allowing version, or a forbid on the other, can cause a change.
fn is_suspect(both: Both<Option<&Policy>>, direction: Direction) -> bool {
    let has = |policy: &Option<&Policy>, effect| policy.is_some_and(|it| it.effect == effect);
    links::meaning(both.old) != links::meaning(both.new)
        && (has(both.allowing(direction), Effect::Permit)
            || has(both.denying(direction), Effect::Forbid))
}

/// The assumption about links, unless no edit is left for it to bear on.
fn listed_only(merged: &Merged<'_>) -> Option<String> {
    if merged.made.contains(&false) { assumed_links(&merged.project) } else { None }
}

/// What stands in the way of a proof, whatever the policies say.
fn open_questions(merged: &Merged<'_>, direction: Direction) -> Vec<String> {
    let (old, new) = (merged.edits.old, merged.edits.new);
    let mut open_questions = Vec::new();
    let has_deployed_entities =
        old.assume.fixes_any() || new.assume.fixes_any() || old.data_schema().is_none();
    if old.unread_entities.is_some() && has_deployed_entities {
        open_questions.push("the old version's entities cannot be read, so its fixed entities and action groups are not known".into());
    }
    let strictness =
        |project: &Project| (project.schema.is_some(), project.data_schema().is_some());
    let projects = merged.edits.projects();
    let (allowing, denying) = (*projects.allowing(direction), *projects.denying(direction));
    if merged.elements.contains_key(&Element::Binding) && strictness(allowing) < strictness(denying)
    {
        open_questions.push("only one version holds requests to the schema, so the other may allow some that it does not describe".into());
    }
    open_questions
}
