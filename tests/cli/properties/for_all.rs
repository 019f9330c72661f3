//! A `forAll` claim never passes if brute force refutes it, and its counterexample is real.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{TestCaseError, TestCaseResult};
use serde_json::{Value as Json, json};

use super::cedar::{
    self, Assumptions, Condition, EDIT, Groups, Links, Oracle, Situation, VIEW, Version, generate,
};
use super::{check, check_known, one_of, seed};
use crate::project::{Project, items};

#[derive(Clone, Debug)]
struct Claim {
    action: Option<&'static str>,
    when: String,
    outcome: String,
}

#[derive(Clone, Debug)]
struct Case {
    version: Version,
    claims: Vec<Claim>,
    tests: Vec<Situation>,
}

/// Most random claims are plainly false. So the first has a policy written to make it true, which
/// leaves errors, links and the other policies to break it.
fn case(groups: impl Strategy<Value = Groups>) -> impl Strategy<Value = Case> {
    let actions = select(&[None, Some(VIEW), Some(EDIT)][..]);
    let claim = (actions, generate::condition(), one_of(&["deny", "allow"]))
        .prop_map(|(action, when, outcome)| Claim { action, when, outcome });
    (generate::version(groups), vec(claim, 1..3), vec(generate::test(), 1..4)).prop_map(
        |(mut version, claims, tests)| {
            let effect = if claims[0].outcome == "allow" { "permit" } else { "forbid" };
            let when = &claims[0].when;
            let policy = format!("{effect} (principal, action, resource) when {{ {when} }};");
            version.policies.insert("claimed".into(), policy);
            Case { version, claims, tests }
        },
    )
}

/// Whether the claims have to hold for links that no file lists.
fn covers_unlisted_links(version: &Version) -> bool {
    version.assume.links != Some(Links::Listed)
}

/// The case's own tests, and the situations that its schema and assumptions allow.
fn allowed_situations(oracle: &Oracle, case: &Case, situations: &[Situation]) -> Vec<Situation> {
    let version = &case.version;
    let mut allowed = Vec::new();
    for situation in situations {
        let mut situation = situation.clone();
        if !covers_unlisted_links(version) {
            situation.links.clear();
        }
        let fixed = version.entities.iter().filter(|(uid, _)| version.assume.fixes(uid));
        situation.entities.extend(fixed.map(|(uid, entity)| (uid.clone(), entity.clone())));
        if version.declared_actions().contains(&situation.action.as_str()) {
            allowed.push(situation);
        }
    }
    for fact in &version.assume.facts {
        let fact = Condition::new(fact);
        allowed.retain(|situation| oracle.evaluate(&fact, situation) == Some(true));
    }
    allowed.extend(case.tests.iter().map(|it| version.with_store(it)));
    allowed
}

/// Returns each claim's result.
fn check_claims(
    project: &Project,
    case: &Case,
    situations: &[Situation],
) -> Result<Vec<Json>, TestCaseError> {
    cedar::write(project, "a", &case.version, &case.tests);
    let mut fixture = project.read("a.yaml");
    for (position, claim) in case.claims.iter().enumerate() {
        let mut selection = json!({ "when": claim.when });
        if let Some(action) = claim.action {
            selection["actions"] = json!([action]);
        }
        let (id, expect) = (format!("claim{position}"), json!({ "outcome": claim.outcome }));
        fixture += &format!("  - {}\n", json!({ "id": id, "forAll": selection, "expect": expect }));
    }
    let run = project.write("a.yaml", fixture).json("test a.yaml --show-values");
    prop_assert!(run["totalTestCount"] == case.tests.len() + case.claims.len(), "{run}");
    let results = &items(&run["tests"])[case.tests.len()..];

    let oracle = Oracle::new(&case.version);
    let allowed = allowed_situations(&oracle, case, situations);
    for (claim, result) in case.claims.iter().zip(results) {
        if result["passed"] == true {
            let when = Condition::new(&claim.when);
            // A request on which `when` fails to evaluate counts as selected.
            let refutation = allowed.iter().find(|situation| {
                claim.action.is_none_or(|action| action == situation.action)
                    && oracle.outcome(situation) != claim.outcome
                    && oracle.evaluate(&when, situation) != Some(false)
            });
            prop_assert!(refutation.is_none(), "{} is refuted by {refutation:?}", result["id"]);
        } else if let Some(counterexample) = result["counterexample"].as_str() {
            check_counterexample(project, &case.version, claim, counterexample)?;
        }
    }
    Ok(results.to_vec())
}

/// Pasted into the fixture, the counterexample fails; and the claim selects it.
fn check_counterexample(
    project: &Project,
    version: &Version,
    claim: &Claim,
    counterexample: &str,
) -> TestCaseResult {
    let paste = |version: &Version| {
        cedar::write(project, "pasted", version, &[]);
        project.write("pasted.yaml", project.read("pasted.yaml") + counterexample + "\n");
        project.json("test pasted.yaml")
    };
    // A test cannot state a link.
    let may_need_a_link =
        covers_unlisted_links(version) && version.policies.contains_key(generate::TEMPLATE);
    if !may_need_a_link {
        let run = paste(version);
        let opposite = if claim.outcome == "allow" { "deny" } else { "allow" };
        prop_assert!(run["tests"][0]["actualOutcome"] == opposite, "{counterexample}\n{run}");
    }
    let action = claim.action.map(|action| format!(" == {action}")).unwrap_or_default();
    let selector =
        format!("forbid (principal, action{action}, resource) when {{ {} }};", claim.when);
    let mut selecting = version.clone();
    selecting.policies.insert("selector".into(), selector);
    let run = paste(&selecting);
    let is_selected = ["actualReasons", "actualErrors"].iter().any(|key| {
        run["tests"][0][key].as_array().is_some_and(|ids| ids.contains(&"selector".into()))
    });
    prop_assert!(is_selected, "the claim does not select {counterexample}\n{run}");
    Ok(())
}

#[test]
#[ignore = "needs cvc5"]
fn with_no_assumptions() {
    let situations = generate::many_situations(seed());
    check(10, Project::with_solver, case(generate::groups_with_a_schema()), |project, case| {
        check_claims(project, case, &situations).map(drop)
    });
}

#[test]
#[ignore = "needs cvc5"]
fn with_assumptions() {
    let situations = generate::many_situations(seed());
    let assumptions = (
        subsequence(&["Team", r#"Team::"a""#][..], 0..2),
        subsequence(generate::FACTS, 0..3),
        select(&[None, Some(Links::Any), Some(Links::Listed)][..]),
    );
    let cases = (case(Just(Groups::InSchema)), assumptions).prop_map(
        |(mut case, (fixed, facts, links))| {
            let owned = |texts: Vec<&str>| texts.into_iter().map(str::to_owned).collect();
            case.version.assume = Assumptions { fixed: owned(fixed), facts: owned(facts), links };
            case
        },
    );
    check(5, Project::with_solver, cases, |project, case| {
        check_claims(project, case, &situations).map(drop)
    });
}

#[test]
#[ignore = "needs cvc5"]
fn known_claims() {
    let policy = "permit (principal, action, resource) when { context.hour < 2 };";
    let claim = |when: &str| Claim { action: None, when: when.into(), outcome: "deny".into() };
    let case = Case {
        version: generate::plain_version(&[policy]),
        claims: vec![claim("context.hour >= 2"), claim("context.hour >= 1")],
        tests: vec![generate::plain_test()],
    };
    check_known("one true claim and one false", &Project::with_solver(), |project| {
        let results = check_claims(project, &case, &generate::many_situations(0))?;
        prop_assert!(results[0]["passed"] == true, "{}", results[0]);
        prop_assert!(results[1]["counterexample"].is_string(), "{}", results[1]);
        Ok(())
    });
}
