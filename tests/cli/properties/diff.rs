//! For RuleGate, `diff` never rules out a change that brute force finds, and each change that it
//! lists is real. `pairs` checks the same for Cedar.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{TestCaseError, TestCaseResult};
use serde_json::Value as Json;

use super::rulegate::{self, Request};
use super::{check, check_known};
use crate::project::{Project, items};

const DIFF: &str = "diff new.yaml --old old.yaml --show-values --fail-on widened";

/// Returns the verdict.
fn check_rulegate(
    project: &Project,
    old: &str,
    new: &str,
    requests: &[Request],
) -> Result<String, TestCaseError> {
    let outcomes = rulegate::decide(project, &[old, new], requests);
    rulegate::write(project, "old", old, &requests[..1], &outcomes[0]);
    rulegate::write(project, "new", new, &requests[..1], &outcomes[1]);
    let diff = project.json(DIFF);
    prop_assert!(diff["isValid"] == true, "{diff}");
    let verdict = diff["verdict"].as_str().unwrap();
    for (request, (before, after)) in requests.iter().zip(outcomes[0].iter().zip(&outcomes[1])) {
        let is_ruled_out = verdict == "equivalent"
            || (after == "allow" && diff["isSuccess"] == true)
            || (after == "allow" && verdict == "narrowed" && diff["proved"] == true)
            || (before == "allow" && verdict == "widened" && diff["proved"] == true);
        prop_assert!(before == after || !is_ruled_out, "{before} to {after}: {request:?}\n{diff}");
    }
    check_rulegate_changes(project, [old, new], &requests[0], items(&diff["changes"]))?;
    Ok(verdict.to_owned())
}

fn check_rulegate_changes(
    project: &Project,
    requirements: [&str; 2],
    test: &Request,
    changes: &[Json],
) -> TestCaseResult {
    for change in changes {
        let mut request = test.clone();
        for fact in items(&change["with"]) {
            let (name, value) = fact.as_str().unwrap().split_once(" = ").unwrap();
            let earlier = request.insert(name.to_owned(), value.to_owned());
            prop_assert!(earlier.is_some(), "no policy reads {name}: {change}");
        }
        let outcomes = rulegate::decide(project, &requirements, &[request]);
        let (before, after) = (&outcomes[0][0], &outcomes[1][0]);
        prop_assert!(
            before != after && change["before"] == *before && change["after"] == *after,
            "`test` says {before} and then {after} for {change}"
        );
    }
    Ok(())
}

#[test]
fn in_rulegate() {
    let pairs =
        (rulegate::requirement(), rulegate::requirement(), 0..4).prop_map(|(old, other, shape)| {
            let new = match shape {
                0 => other,
                1 => format!("{{ all: [{other}, {old}] }}"),
                2 => format!("{{ any: [{old}, {{ all: [{old}, {other}] }}] }}"),
                _ => format!("{{ all: [{old}, {old}] }}"),
            };
            (old, new)
        });
    let cases =
        (prop_oneof![pairs, rulegate::similar_requirements()], vec(rulegate::request(), 60));
    check(24, Project::new, cases, |project, ((old, new), requests)| {
        check_rulegate(project, old, new, requests).map(drop)
    });
}

#[test]
fn known_edits_in_rulegate() {
    let edits = [
        ("{ all: [{ role: a }, { role: a }] }", "equivalent"),
        ("{ all: [{ role: a }, { permission: p }] }", "narrowed"),
        ("{ any: [{ role: a }, { permission: p }] }", "widened"),
        ("{ permission: p }", "mixed"),
    ];
    let requests = super::samples(0, rulegate::request(), 20);
    for (new, verdict) in edits {
        check_known(new, &Project::new(), |project| {
            prop_assert_eq!(check_rulegate(project, "{ role: a }", new, &requests)?, verdict);
            Ok(())
        });
    }
}
