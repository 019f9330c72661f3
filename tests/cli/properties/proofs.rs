//! Brute force never refutes what `mutate --prove` calls equivalent or `lint` calls dead, and
//! finds no failing forbid that `lint` misses.

use proptest::prelude::*;
use proptest::test_runner::{TestCaseError, TestCaseResult};
use serde_json::Value as Json;

use super::cedar::{self, Format, Groups, Oracle, Situation, Version, generate};
use super::{check, check_known, seed};
use crate::project::{Project, items};

/// The edit of a JSON policy is to its Cedar text, so it cannot be made in the file.
fn versions() -> impl Strategy<Value = Version> {
    generate::version(Just(Groups::InSchema))
        .prop_map(|version| Version { format: Format::Cedar, ..version })
}

fn first_difference<'s>(
    first: &Version,
    second: &Version,
    situations: &'s [Situation],
) -> Option<&'s Situation> {
    let (first, second) = (Oracle::new(first), Oracle::new(second));
    situations.iter().find(|it| first.outcome(it) != second.outcome(it))
}

/// The version without a policy, a link, or a template and its links.
fn without(version: &Version, id: &str) -> Version {
    let mut rest = version.clone();
    rest.policies.remove(id);
    rest.links.retain(|name, link| name != id && link.template != id);
    rest
}

fn mutated(project: &Project, version: &Version, mutant: &Json) -> Version {
    let id = mutant["policyId"].as_str().unwrap();
    if mutant["operator"] == "delete-policy" || mutant["operator"] == "delete-link" {
        return without(version, id);
    }
    let file = project.read("a.cedar");
    let [start, end] = ["start", "end"].map(|key| mutant[key].as_u64().unwrap() as usize);
    let edited = [&file[..start], mutant["replacement"].as_str().unwrap(), &file[end..]].concat();
    let (_, rest) = edited.split_once(&format!("@id(\"{id}\")")).unwrap();
    let mut version = version.clone();
    version.policies.insert(id.into(), rest.split_inclusive(';').next().unwrap().into());
    version
}

/// Returns how many mutants were called equivalent.
fn check_mutants(
    project: &Project,
    version: &Version,
    situations: &[Situation],
) -> Result<usize, TestCaseError> {
    cedar::write(project, "a", version, &[generate::plain_test()]);
    let mutation = project.json("mutate a.yaml --prove");
    prop_assert!(mutation["isSuccess"] == true, "{mutation}");
    let mut count = 0;
    for mutant in items(&mutation["mutants"]).iter().filter(|it| it["status"] == "equivalent") {
        let found = first_difference(version, &mutated(project, version, mutant), situations);
        prop_assert!(found.is_none(), "{mutant} is told apart by {found:?}");
        count += 1;
    }
    Ok(count)
}

/// Returns the codes of the findings.
fn check_lint(
    project: &Project,
    version: &Version,
    situations: &[Situation],
) -> Result<Vec<String>, TestCaseError> {
    cedar::write(project, "a", version, &[generate::plain_test()]);
    let lint = project.json("lint a.yaml");
    prop_assert!(lint["isValid"] == true, "{lint}");
    let findings = items(&lint["findings"]);
    // All that is called dead can be taken out together.
    let mut rest = version.clone();
    for finding in findings {
        let dead = ["CEDAR_NEVER_MATCHES", "CEDAR_ALWAYS_OVERRIDDEN", "CEDAR_REDUNDANT"];
        if dead.iter().any(|code| finding["code"] == *code) {
            rest = without(&rest, finding["policyId"].as_str().unwrap());
        }
    }
    let found = first_difference(version, &rest, situations);
    prop_assert!(found.is_none(), "what is called dead decides {found:?}\n{lint}");
    check_failing_forbids(version, findings, situations)?;
    Ok(findings.iter().map(|it| it["code"].as_str().unwrap().to_owned()).collect())
}

fn check_failing_forbids(
    version: &Version,
    findings: &[Json],
    situations: &[Situation],
) -> TestCaseResult {
    let oracle = Oracle::new(version);
    for situation in situations {
        for id in oracle.answer(situation).errors {
            // Any other id is that of a link.
            let id = if version.policies.contains_key(&id) { &id } else { generate::TEMPLATE };
            let is_reported = findings.iter().any(|finding| {
                let codes = ["CEDAR_FORBID_CAN_ERROR", "CEDAR_DUPLICATE"];
                finding["policyId"] == id && codes.iter().any(|code| finding["code"] == *code)
            });
            let is_forbid = version.policies[id].starts_with("forbid");
            prop_assert!(is_reported || !is_forbid, "`{id}` fails on {situation:?}: {findings:?}");
        }
    }
    Ok(())
}

/// Those with an action that the schema has.
fn situations(seed: u64) -> Vec<Situation> {
    let mut situations = generate::many_situations(seed);
    situations.retain(|situation| situation.action != cedar::EXPORT);
    situations
}

#[test]
#[ignore = "needs cvc5"]
fn no_equivalent_mutant_changes_a_decision() {
    let situations = situations(seed());
    check(3, Project::with_solver, versions(), |project, version| {
        check_mutants(project, version, &situations).map(drop)
    });
}

#[test]
#[ignore = "needs cvc5"]
fn lint_agrees_with_brute_force() {
    let situations = situations(seed());
    check(10, Project::with_solver, versions(), |project, version| {
        check_lint(project, version, &situations).map(drop)
    });
}

#[test]
#[ignore = "needs cvc5"]
fn known_findings_and_equivalent_mutants() {
    let mut version = generate::plain_version(&[
        "permit (principal, action, resource) when { context.mfa };",
        "permit (principal, action, resource) when { context.mfa && context.hour < 2 };",
    ]);
    let overflows = "forbid (principal == ?principal, action, resource == ?resource) \
                     when { principal.level * 4611686018427387904 < 0 };";
    version.policies.insert(generate::TEMPLATE.into(), overflows.into());
    check_known("a needless permit and a failing template", &Project::with_solver(), |project| {
        let codes = check_lint(project, &version, &situations(0))?;
        for code in ["CEDAR_REDUNDANT", "CEDAR_FORBID_CAN_ERROR"] {
            prop_assert!(codes.iter().any(|it| it == code), "{codes:?}");
        }
        prop_assert!(check_mutants(project, &version, &situations(0))? > 0);
        Ok(())
    });
}
