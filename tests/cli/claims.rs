//! The claims that are proposed, with no other test, notice most mistakes that widen access.

use crate::project::{Project, items, repository};

fn check(folder: &str) {
    let project = Project::with_solver();
    project.copy(&repository(folder), ".");
    let claims = items(&project.json("claims --write claims.tests.yaml")["claims"]).len();
    assert!(claims as u64 <= project.json("validate")["policyCount"].as_u64().unwrap());
    let result = project.json("mutate claims.tests.yaml");
    let widening = items(&result["mutants"]).iter().filter(|mutant| mutant["canWiden"] == true);
    let count = |status: &str| widening.clone().filter(|mutant| mutant["status"] == status).count();
    let (killed, survived) = (count("killed"), count("survived"));
    assert!(killed > 100 && killed * 10 >= (killed + survived) * 9, "{killed} and {survived}");
}

#[test]
#[ignore = "needs cvc5"]
fn for_docshare() {
    check("examples/docshare");
}

#[test]
#[ignore = "needs cvc5"]
fn for_the_clinic() {
    check("bench/project");
}
