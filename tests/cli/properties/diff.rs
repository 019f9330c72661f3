//! `diff` never rules out a kind of change that random requests show, and each that it lists is real.

use proptest::collection::vec;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::cedar::{self, Situation};
use super::{rulegate, samples};
use crate::project::{Project, items};

/// `outcomes` are those of random requests, before and after.
#[track_caller]
fn check_verdict<'o>(diff: &Json, outcomes: impl Iterator<Item = [&'o str; 2]>) {
    let verdict = diff["verdict"].as_str().unwrap_or_else(|| panic!("{diff}"));
    for [before, after] in outcomes.filter(|[before, after]| before != after) {
        let is_ruled_out =
            verdict == "narrowed" && after == "allow" || verdict == "widened" && before == "allow";
        assert!(
            verdict != "equivalent" && !(is_ruled_out && diff["proved"] == true),
            "{before} to {after}: {diff}"
        );
    }
}

fn facts(change: &Json) -> impl Iterator<Item = (String, String)> {
    let facts =
        items(&change["with"]).iter().map(|fact| fact.as_str().unwrap().split_once(" = ").unwrap());
    facts.map(|(name, value)| (name.to_owned(), value.to_owned()))
}

/// The request that a change describes.
fn described(change: &Json, tests: &[Situation]) -> Situation {
    let named = |key: &str| change[key].as_str().map(|id| &tests[id.parse::<usize>().unwrap()]);
    let mut situation = named("test").unwrap_or(&tests[0]).clone();
    let context = named("contextOf").into_iter().flat_map(|test| test.facts.clone());
    situation.facts.extend(context.filter(|(name, _)| name.starts_with("context")));
    situation.scope =
        ["principal", "action", "resource"].map(|key| change[key].as_str().unwrap().to_owned());
    situation.facts.extend(facts(change));
    situation
}

/// Returns the verdicts.
fn check_cedar(project: fn() -> Project) -> Vec<Json> {
    let cases =
        samples((vec(cedar::policy(), 2..4), cedar::policy(), vec(cedar::situation(), 40)), 24);
    let check = |(index, (policies, other, situations)): (
        usize,
        &(Vec<String>, String, Vec<Situation>),
    )| {
        let (project, old, tests) = (project(), policies.concat(), &situations[..2]);
        let new = match index % 3 {
            0 => old.replace("{ ", "{ !!(").replace(" }", ") }"),
            1 => format!("{old}{other}"),
            _ => format!("{other}{}", policies[1..].concat()),
        };
        cedar::write(&project, "old", &old, tests);
        cedar::write(&project, "new", &new, tests);
        let diff = project.json("diff new.yaml --old old.yaml --show-values");
        check_verdict(&diff, situations.iter().map(|it| [it.outcome(&old), it.outcome(&new)]));
        for change in items(&diff["changes"]) {
            let situation = described(change, tests);
            assert_eq!(
                [&change["before"], &change["after"]],
                [situation.outcome(&old), situation.outcome(&new)],
                "{change}\n{old}\n{new}"
            );
            assert_ne!(change["before"], change["after"]);
        }
        diff["verdict"].clone()
    };
    cases.par_iter().enumerate().map(check).collect()
}

#[test]
#[ignore = "slow: searches to the end without the solver"]
fn in_cedar_by_search_alone() {
    let verdicts = check_cedar(Project::new);
    assert!(["undecided", "widened", "narrowed"].iter().all(|it| verdicts.contains(&(*it).into())));
}

#[test]
#[ignore = "needs cvc5"]
fn in_cedar_with_the_solver() {
    let verdicts = check_cedar(Project::with_solver);
    assert!(verdicts.contains(&"equivalent".into()) && !verdicts.contains(&"undecided".into()));
}

#[test]
fn in_rulegate() {
    let cases = samples(
        (rulegate::requirement(), rulegate::requirement(), vec(rulegate::request(), 150)),
        48,
    );
    let check =
        |(index, (old, other, requests)): (usize, &(String, String, Vec<rulegate::Request>))| {
            let new = match index % 4 {
                0 => format!("{{ all: [{old}, {old}] }}"),
                1 => format!("{{ any: [{old}, {{ all: [{old}, {other}] }}] }}"),
                2 => format!("{{ all: [{other}, {old}] }}"),
                _ => other.clone(),
            };
            let project = Project::new();
            let [before, after] = [("old", old), ("new", &new)]
                .map(|(name, it)| rulegate::write(&project, name, it, requests));
            rulegate::write(&project, "new", &new, &requests[..1]);
            let diff = project.json("diff new.yaml --old old.yaml --show-values");
            check_verdict(
                &diff,
                before.iter().zip(&after).map(|(a, b)| [a, b].map(|it| it.as_str().unwrap())),
            );
            for change in items(&diff["changes"]) {
                let mut request = requests[0].clone();
                request.extend(facts(change));
                let replayed = [old, &new].map(|it| {
                    rulegate::write(&project, "replay", it, std::slice::from_ref(&request))
                        .remove(0)
                });
                assert!(
                    replayed[0] != replayed[1]
                        && replayed == [change["before"].clone(), change["after"].clone()],
                    "{change}\n{old}\n{new}\n{request:?}"
                );
            }
            diff["verdict"].clone()
        };
    let verdicts: Vec<Json> = cases.par_iter().enumerate().map(check).collect();
    assert!(["equivalent", "narrowed", "mixed"].iter().all(|it| verdicts.contains(&(*it).into())));
}
