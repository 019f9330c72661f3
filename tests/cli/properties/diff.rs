//! For edits of policies, `diff` never rules out a kind of change that brute force finds, and each
//! change that it lists is real. `gate` edits all else that is deployed.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{TestCaseError, TestCaseResult};
use serde_json::Value as Json;

use super::cedar::{self, Comparison, Groups, Situation, Version, generate};
use super::rulegate::{self, Request};
use super::{check, check_known, seed};
use crate::project::{Project, items};

const DIFF: &str = "diff new.yaml --old old.yaml --show-values --fail-on widened";

#[derive(Clone, Debug)]
enum Edit {
    /// Negates each condition twice.
    Rewrite,
    Add(String),
    Replace(String),
    Remove,
}

fn edit() -> impl Strategy<Value = Edit> {
    prop_oneof![
        Just(Edit::Rewrite),
        Just(Edit::Remove),
        generate::policy().prop_map(Edit::Add),
        generate::policy().prop_map(Edit::Replace),
    ]
}

/// Returns the document that `diff` printed.
fn check_cedar(
    project: &Project,
    (old, edit, tests): &(Version, Edit, Vec<Situation>),
    situations: &[Situation],
) -> Result<Json, TestCaseError> {
    let mut new = old.clone();
    match edit {
        Edit::Rewrite => {
            for text in new.policies.values_mut() {
                *text = text.replace("{ ", "{ !!(").replace(" }", ") }");
            }
        }
        Edit::Add(text) => _ = new.policies.insert("added".into(), text.clone()),
        Edit::Remove if old.policies.len() > 1 => _ = new.policies.remove("p0"),
        Edit::Remove => {}
        Edit::Replace(text) => _ = new.policies.insert("p0".into(), text.clone()),
    }
    cedar::write(project, "old", old, tests);
    cedar::write(project, "new", &new, tests);
    let comparison = Comparison::new(old, &new);
    let diff = project.json(DIFF);
    comparison.check(&diff, tests, &comparison.brute_force(tests, situations))?;
    Ok(diff)
}

#[test]
#[ignore = "slow: searches to the end without the solver"]
fn in_cedar_by_search_alone() {
    let situations = generate::many_situations(seed());
    let cases = (generate::version(generate::groups()), edit(), vec(generate::test(), 1..3));
    check(2, Project::new, cases, |project, case| {
        check_cedar(project, case, &situations).map(drop)
    });
}

#[test]
#[ignore = "needs cvc5"]
fn in_cedar_with_the_solver() {
    let situations = generate::many_situations(seed());
    let groups = generate::groups_with_a_schema();
    let cases = (generate::version(groups), edit(), vec(generate::test(), 1..3));
    check(8, Project::with_solver, cases, |project, case| {
        let diff = check_cedar(project, case, &situations)?;
        let can_prove = case.0.groups == Groups::InSchema;
        prop_assert!(!can_prove || diff["verdict"] != "undecided", "{diff}");
        Ok(())
    });
}

#[test]
#[ignore = "slow: searches to the end without the solver"]
fn known_edits_in_cedar_by_search_alone() {
    let old = generate::plain_version(&[
        "permit (principal, action, resource) when { principal.level > 2 };",
    ]);
    let added = |effect| Edit::Add(format!("{effect} (principal, action, resource);"));
    let edits =
        [(added("permit"), "widened"), (added("forbid"), "narrowed"), (Edit::Rewrite, "undecided")];
    let situations = generate::many_situations(0);
    for (edit, verdict) in edits {
        let case = (old.clone(), edit, vec![generate::plain_test()]);
        check_known(verdict, &Project::new(), |project| {
            prop_assert_eq!(&check_cedar(project, &case, &situations)?["verdict"], verdict);
            Ok(())
        });
    }
}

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
