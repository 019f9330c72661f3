//! `diff --fail-on widened` fails whenever brute force finds a gain that the assumptions allow,
//! whatever was edited, and whichever causes that do not cover it are accepted.

pub mod edits;
mod files;
mod known;

use proptest::prelude::*;
use proptest::test_runner::{TestCaseError, TestCaseResult};
use serde_json::Value as Json;

use self::edits::{Edit, Side};
use super::cedar::{self, Comparison, Oracle, Situation, Version, generate};
use super::{check, check_known, seed};
use crate::project::{Project, items};

const GATE: &str = "diff new.yaml --old old.yaml --show-values --fail-on widened";

fn versions() -> impl Strategy<Value = (Version, Version)> {
    // Without a schema nothing is proved, so the gate would always fail.
    (edits::edits(), generate::version(generate::groups_with_a_schema()))
        .prop_map(|(edits, base)| edits::apply(&base, &edits))
}

/// Returns the document that `diff` printed.
fn check_gate(
    project: &Project,
    old: &Version,
    new: &Version,
    situations: &[Situation],
) -> Result<Json, TestCaseError> {
    let tests = [generate::plain_test()];
    cedar::write(project, "old", old, &tests);
    cedar::write(project, "new", new, &tests);
    let comparison = Comparison::new(old, new);
    let diff = project.json(GATE);
    comparison.check(&diff, &tests, &comparison.brute_force(&tests, situations))?;
    prop_assert!(diff["causes"].is_array(), "no causes: {diff}");
    let causes = items(&diff["causes"]);
    for cause in causes {
        let has_changed = match name(cause).strip_prefix("assume.") {
            Some(_) => old.assume != new.assume,
            None => old.clone().take(name(cause), new),
        };
        prop_assert!(has_changed, "nothing of this name changed: {cause}");
    }
    for change in items(&diff["changes"]) {
        let is_cause = |id: &Json| causes.iter().any(|cause| cause["id"] == *id);
        let ids = items(&change["causes"]);
        prop_assert!(!ids.is_empty() && ids.iter().all(is_cause), "no cause for {change}");
    }
    Ok(diff)
}

fn name(cause: &Json) -> &str {
    cause["name"].as_str().unwrap()
}

fn run_accepting(project: &Project, causes: &[&Json]) -> Json {
    let line = |cause: &&Json| format!("{} {}\n", cause["id"].as_str().unwrap(), name(cause));
    project.write("accepted", causes.iter().map(line).collect::<String>());
    project.json(&format!("{GATE} --accept accepted"))
}

/// The sets of causes to accept, the largest first, since those are the likeliest to hide a gain:
/// all, all but one, and those that the bits of `choice` pick.
fn sets_of(causes: &[Json], choice: u8) -> Vec<Vec<&Json>> {
    let keeping = |keeps: &dyn Fn(usize) -> bool| {
        causes.iter().enumerate().filter(|(at, _)| keeps(*at)).map(|(_, cause)| cause).collect()
    };
    let mut sets: Vec<Vec<&Json>> = vec![keeping(&|_| true)];
    for left_out in 0..causes.len() {
        sets.push(keeping(&|at| at != left_out));
    }
    let chosen = keeping(&|at| (choice >> (at % 8)) & 1 == 1);
    if !sets.contains(&chosen) {
        sets.push(chosen);
    }
    sets.retain(|set| !set.is_empty());
    sets
}

fn check_accepting(
    project: &Project,
    comparison: &Comparison,
    diff: &Json,
    accepted: &[&Json],
    situations: &[Situation],
) -> TestCaseResult {
    let names: Vec<&str> = accepted.iter().map(|cause| name(cause)).collect();
    let Some(gain) = comparison.accepting(&names).brute_force(&[], situations).gain else {
        return Ok(());
    };
    let rest = run_accepting(project, accepted);
    prop_assert!(rest["isSuccess"] == false, "accepting {names:?} hides {gain:?}\n{rest}");
    prop_assert!(rest["verdict"] == diff["verdict"], "accepting changes the verdict: {rest}");
    for cause in items(&rest["causes"]) {
        prop_assert!(cause["accepted"] == names.contains(&name(cause)), "{names:?}: {cause}");
    }
    Ok(())
}

#[test]
#[ignore = "needs cvc5"]
fn no_gain_passes() {
    let situations = generate::many_situations(seed());
    check(14, Project::with_solver, (versions(), any::<u8>()), |project, ((old, new), choice)| {
        let diff = check_gate(project, old, new, &situations)?;
        let comparison = Comparison::new(old, new);
        for accepted in sets_of(items(&diff["causes"]), *choice) {
            check_accepting(project, &comparison, &diff, &accepted, &situations)?;
        }
        Ok(())
    });
}

/// A gate that always failed would pass `no_gain_passes`.
#[test]
#[ignore = "needs cvc5"]
fn known_changes_get_their_verdicts_and_can_be_accepted() {
    let situations = generate::many_situations(0);
    for known in known::changes() {
        check_known(known.name, &Project::with_solver(), |project| {
            let diff = check_gate(project, &known.old, &known.new, &situations)?;
            prop_assert!(diff["verdict"] == known.verdict, "not {}: {diff}", known.verdict);
            let last = if known.verdict == "widened" {
                run_accepting(project, &Vec::from_iter(items(&diff["causes"])))
            } else {
                diff
            };
            prop_assert!(last["isSuccess"] == true, "{last}");
            Ok(())
        });
    }
}

fn verdict_by_brute_force(comparison: &Comparison, situations: &[Situation]) -> &'static str {
    let found = comparison.brute_force(&[], situations);
    match (found.gain, found.loss) {
        (Some(_), Some(_)) => "mixed",
        (Some(_), None) => "widened",
        (None, Some(_)) => "narrowed",
        (None, None) => "equivalent",
    }
}

#[test]
fn the_oracle_gives_known_changes_their_verdicts() {
    let situations = generate::many_situations(0);
    for known in known::changes() {
        let comparison = Comparison::new(&known.old, &known.new);
        assert_eq!(
            verdict_by_brute_force(&comparison, &situations),
            known.verdict,
            "{}",
            known.name
        );
    }
}

#[test]
fn the_oracle_knows_which_known_causes_cover_a_gain() {
    let base = generate::plain_version(&["permit (principal, action, resource) when { false };"]);
    let edits = [
        (Side::New, Edit::AddPiece("User.vip")),
        (Side::New, edits::when("vips", "permit", "principal has vip")),
    ];
    let (old, new) = edits::apply(&base, &edits);
    let (comparison, situations) = (Comparison::new(&old, &new), generate::many_situations(0));
    let verdict =
        |names: &[&str]| verdict_by_brute_force(&comparison.accepting(names), &situations);
    assert_eq!(verdict(&["vips"]), "widened");
    assert_eq!(verdict(&["User.vip"]), "widened");
    // The new entity file makes this user a VIP, which is an edit of its own.
    assert_eq!(verdict(&["vips", "User.vip", r#"User::"1""#]), "equivalent");
}

/// Cedar agrees that what the oracle shows each version fits that version's schema.
#[test]
fn the_oracle_keeps_to_each_schema() {
    let situations = generate::many_situations(seed());
    check(20, Project::new, (versions(), 0..situations.len()), |_, ((old, new), at)| {
        for version in [old, new] {
            let oracle = Oracle::new(version);
            prop_assert_eq!(oracle.validate(&situations[*at]), Ok(()));
            prop_assert_eq!(oracle.validate(&version.with_store(&generate::plain_test())), Ok(()));
            let validator = cedar_policy::Validator::new(version.schema().parse().unwrap());
            let result = validator.validate(&oracle.policies, cedar_policy::ValidationMode::Strict);
            prop_assert!(result.validation_passed(), "{result}");
        }
        Ok(())
    });
}
