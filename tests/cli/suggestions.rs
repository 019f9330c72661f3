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
