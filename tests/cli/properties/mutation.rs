//! A mutant's status is what a plain run of `test` gives with its edit written to disk.

use proptest::collection::vec;
use rayon::prelude::*;

use super::{cedar, rulegate, samples};
use crate::project::{FIXTURE, Project, items};

/// Returns how many mutants were killed, and how many survived.
fn check(project: &Project, fixture: &str) -> [usize; 2] {
    let mutation = project.succeed(&format!("mutate {fixture} --format json")).json();
    let mutants = items(&mutation["mutants"]);
    for mutant in mutants {
        let file = mutant["file"].as_str().unwrap().strip_prefix("$DIR/").unwrap();
        let (original, [start, end]) = (
            project.read(file),
            ["start", "end"].map(|key| mutant[key].as_u64().unwrap() as usize),
        );
        project.write(
            file,
            [&original[..start], mutant["replacement"].as_str().unwrap(), &original[end..]]
                .concat(),
        );
        let run = project.json(&format!("test {fixture}"));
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
        assert_eq!(mutant["status"], status, "{mutant}\n{original}\n{}", run["errors"]);
        let killer = items(&run["tests"]).iter().find(|test| test["id"] == mutant["killedBy"]);
        assert!(killer.is_none_or(|test| test["passed"] == false), "{mutant}");
        project.write(file, original);
    }
    ["killed", "survived"]
        .map(|status| mutants.iter().filter(|mutant| mutant["status"] == status).count())
}

#[track_caller]
fn assert_both_occur(counts: Vec<[usize; 2]>) {
    assert!([0, 1].iter().all(|status| counts.iter().map(|it| it[*status]).sum::<usize>() > 20));
}

#[test]
fn in_cedar() {
    let cases = samples((vec(cedar::policy(), 2..4), vec(cedar::situation(), 8)), 10);
    assert_both_occur(
        cases
            .par_iter()
            .map(|(policies, situations)| {
                let project = Project::new();
                cedar::write(&project, "a", &policies.concat(), situations);
                check(&project, "a.yaml")
            })
            .collect(),
    );
}

#[test]
fn in_rulegate() {
    let cases = samples((rulegate::requirement(), vec(rulegate::request(), 12)), 12);
    assert_both_occur(
        cases
            .par_iter()
            .map(|(requirement, requests)| {
                let project = Project::new();
                rulegate::write(&project, "a", requirement, requests);
                check(&project, "a.yaml")
            })
            .collect(),
    );
}

/// These have links, several files, matrices and block-style YAML.
#[test]
#[ignore = "slow: runs `test` once for each mutant"]
fn in_the_examples() {
    assert_both_occur(
        ["examples/docshare", "examples/invoices"]
            .par_iter()
            .map(|example| {
                check(Project::new().copy(&crate::project::repository(example), "."), FIXTURE)
            })
            .collect(),
    );
}
