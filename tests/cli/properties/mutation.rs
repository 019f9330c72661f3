//! A mutant's status is what a plain run of `test` gives with its edit written to disk.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{TestCaseError, TestCaseResult};
use serde_json::Value as Json;

use super::cedar::{self, Format, Oracle, Situation, Version, generate};
use super::{check, check_known, rulegate};
use crate::project::{FIXTURE, Project, items, repository};

fn mutants(project: &Project, fixture: &str) -> Result<Vec<Json>, TestCaseError> {
    let mutation = project.json(&format!("mutate {fixture}"));
    prop_assert!(mutation["isSuccess"] == true, "{mutation}");
    prop_assert!(!items(&mutation["mutants"]).is_empty(), "{mutation}");
    Ok(items(&mutation["mutants"]).to_vec())
}

fn check_on_disk(project: &Project, fixture: &str, mutants: &[Json]) -> TestCaseResult {
    for mutant in mutants {
        let file = mutant["file"].as_str().unwrap().strip_prefix("$DIR/").unwrap();
        let original = project.read(file);
        let [start, end] = ["start", "end"].map(|key| mutant[key].as_u64().unwrap() as usize);
        let replacement = mutant["replacement"].as_str().unwrap();
        project.write(file, [&original[..start], replacement, &original[end..]].concat());
        let run = project.json(&format!("test {fixture}"));
        project.write(file, original);
        // A test that names a deleted policy fails before it is run.
        let is_invalid =
            items(&run["errors"]).iter().any(|error| error["code"] != "UNKNOWN_POLICY");
        let status = if is_invalid {
            "invalid"
        } else if run["isSuccess"] == true {
            "survived"
        } else {
            "killed"
        };
        prop_assert!(mutant["status"] == status, "not {status}: {mutant}\n{}", run["errors"]);
        let killer = items(&run["tests"]).iter().find(|test| test["id"] == mutant["killedBy"]);
        prop_assert!(killer.is_none_or(|test| test["passed"] == false), "{mutant}");
    }
    Ok(())
}

#[test]
fn in_cedar() {
    // The edit of a JSON policy is to its Cedar text, so it cannot be written to the file.
    let versions = generate::version(generate::groups())
        .prop_map(|version| Version { format: Format::Cedar, ..version });
    check(3, Project::new, (versions, vec(generate::test(), 2..7)), |project, (version, tests)| {
        cedar::write(project, "a", version, tests);
        check_on_disk(project, "a.yaml", &mutants(project, "a.yaml")?)
    });
}

/// Whether a test that `cedar::write` wrote for one version fails on another.
fn is_noticed(version: &Version, edited: &Version, tests: &[Situation]) -> bool {
    let (original, edited) = (Oracle::new(version), Oracle::new(edited));
    tests.iter().enumerate().any(|(position, test)| {
        let situation = version.with_store(test);
        let (before, after) = (original.answer(&situation), edited.answer(&situation));
        before.is_allowed != after.is_allowed
            || before.errors != after.errors
            || (position.is_multiple_of(2) && before.reasons != after.reasons)
    })
}

#[test]
fn each_policy_and_template_is_flipped_in_either_format() {
    let cases = (generate::version(generate::groups()), vec(generate::test(), 1..5));
    check(10, Project::new, cases, |project, (version, tests)| {
        cedar::write(project, "a", version, tests);
        let mutants = mutants(project, "a.yaml")?;
        for (id, text) in &version.policies {
            let (effect, rest) = text.split_once(' ').unwrap();
            let opposite = if effect == "permit" { "forbid" } else { "permit" };
            let mut flipped = version.clone();
            flipped.policies.insert(id.clone(), format!("{opposite} {rest}"));
            let status = if is_noticed(version, &flipped, tests) { "killed" } else { "survived" };
            let is_flip = |it: &&Json| it["policyId"] == *id && it["operator"] == "flip-effect";
            let flip = mutants.iter().find(is_flip);
            prop_assert!(flip.is_some_and(|it| it["status"] == status), "{id}: {flip:?}");
        }
        Ok(())
    });
}

#[test]
fn in_rulegate() {
    let cases = (rulegate::requirement(), vec(rulegate::request(), 4..12));
    check(6, Project::new, cases, |project, (requirement, requests)| {
        let outcomes = rulegate::decide(project, &[requirement], requests);
        rulegate::write(project, "a", requirement, requests, &outcomes[0]);
        check_on_disk(project, "a.yaml", &mutants(project, "a.yaml")?)
    });
}

/// These have links, several files, matrices and block-style YAML.
#[test]
#[ignore = "slow: runs `test` once for each mutant"]
fn in_the_known_examples() {
    for example in ["examples/docshare", "examples/invoices"] {
        check_known(example, Project::new().copy(&repository(example), "."), |project| {
            let mutants = mutants(project, FIXTURE)?;
            for status in ["killed", "survived"] {
                prop_assert!(mutants.iter().any(|it| it["status"] == status), "none {status}");
            }
            check_on_disk(project, FIXTURE, &mutants)
        });
    }
}
