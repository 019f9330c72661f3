//! Suggested tests pass, and with them no mutant survives.

use crate::project::{FIXTURE, Project, repository};

fn check(project: &Project, folder: &str) {
    project.copy(&repository(folder), ".");
    let before = project.json("mutate --prove --suggest more.tests.yaml");
    assert!(before["score"].as_f64().unwrap() < 100.0, "{}", before["errors"]);
    assert_eq!(project.succeed("test more.tests.yaml").stderr, "");
    project.succeed(&format!("mutate {FIXTURE} more.tests.yaml --prove --min-score 100"));
}

#[test]
fn for_rulegate() {
    check(&Project::new(), "examples/invoices");
}

#[test]
#[ignore = "needs cvc5"]
fn for_cedar() {
    check(&Project::with_solver(), "examples/docshare");
}

#[test]
#[ignore = "slow"]
fn only_the_tests_that_fit_in_a_rulegate_fixture_are_counted() {
    let roles: String = (0..10).map(|n| format!("{{ role: r{n} }}, ")).collect();
    let policy = |n| {
        format!(
            "  - {{ id: p{n}, resourceType: t{n}, action: read, requirement: {{ any: [{roles}] }} }}\n"
        )
    };
    let policies: String = (0..920).map(policy).collect();
    let fixture = "schemaVersion: 1
manifest: rulegate.yaml
tests:
  - id: t
    request:
      subject: { id: a, roles: [r0] }
      resource: { type: t0 }
      action: read
      context: { evaluationTime: '2026-03-04T10:00:00Z' }
    expect: { outcome: allow }
";
    let header = "schemaVersion: 1\napplication: { id: a, name: A }\npolicies:\n";
    let project = Project::new();
    project.write(FIXTURE, fixture).write("rulegate.yaml", format!("{header}{policies}"));
    let mutation = project.json("mutate --suggest more.tests.yaml");
    assert_eq!(mutation["suggestions"]["tests"], 10_000);
    assert_eq!(project.read("more.tests.yaml").matches("\n  - id").count(), 10_000);
    assert_eq!(mutation["warnings"][0]["code"], "SUGGESTIONS_PARTIAL");
}
