//! Breaks the example projects with their own mutants, and checks who is blamed.

use serde_json::Value as Json;

use crate::project::{FIXTURE, Project, items, repository};

/// The suspects of each failed test, by id.
fn suspects(project: &Project, arguments: &str) -> Vec<Vec<Json>> {
    let run = project.json(arguments);
    let failed = items(&run["tests"]).iter().filter(|test| test["passed"] == false);
    failed
        .map(|test| items(&test["suspects"]).iter().map(|it| it["policyId"].clone()).collect())
        .collect()
}

fn check_blame(project: &Project, example: &str, fixture: &str) {
    project.copy(&repository("examples").join(example), ".").commit();
    let (mut broken, mut first) = (0, 0);
    for mutant in items(&project.json(&format!("mutate {fixture} --list"))["mutants"]) {
        let file = mutant["file"].as_str().unwrap().strip_prefix("$DIR/").unwrap();
        let original = project.read(file);
        let [start, end] = ["start", "end"].map(|key| mutant[key].as_u64().unwrap() as usize);
        let replacement = mutant["replacement"].as_str().unwrap();
        project.write(file, [&original[..start], replacement, &original[end..]].concat());
        let edited = &mutant["policyId"];
        let with_base = suspects(project, &format!("test {fixture} --base HEAD"));
        assert!(with_base.iter().all(|ids| ids.first() == Some(edited)), "{mutant}\n{with_base:?}");
        // Only a base knows of a policy that is gone.
        if !with_base.is_empty() && !mutant["operator"].as_str().unwrap().starts_with("delete") {
            let without = suspects(project, &format!("test {fixture}"));
            assert!(without.iter().all(|ids| ids.contains(edited)), "{mutant}\n{without:?}");
            broken += 1;
            first += usize::from(without.iter().all(|ids| ids[0] == *edited));
        }
        project.write(file, original);
    }
    println!("{example}: first for every failed test of {first} of {broken} mutants");
    assert!(broken >= 10 && first * 4 >= broken * 3, "first for {first} of {broken} mutants");
}

#[test]
#[ignore = "slow"]
fn the_edited_policy_is_blamed_in_docshare() {
    check_blame(&Project::new(), "docshare", FIXTURE);
}

#[test]
#[ignore = "slow"]
fn the_edited_policy_is_blamed_in_a_stack() {
    check_blame(&Project::new(), "verified-permissions", FIXTURE);
}

#[test]
#[ignore = "needs cvc5"]
fn a_weakened_forbid_is_blamed_for_a_broken_claim() {
    let project = Project::with_solver();
    project.copy(&repository("examples/docshare"), ".").commit();
    let guard = "{ principal.tenant == resource.tenant }";
    project.edit(
        "policies/guardrails.cedar",
        guard,
        "{ principal is User || principal.tenant == resource.tenant }",
    );
    let without = suspects(&project, "test proofs.yaml --filter tenants");
    assert!(
        !without.is_empty() && without.iter().all(|ids| ids.contains(&"tenant-isolation".into()))
    );
    assert!(
        suspects(&project, "test proofs.yaml --filter tenants --base HEAD")
            .iter()
            .all(|ids| ids[0] == "tenant-isolation")
    );
}
