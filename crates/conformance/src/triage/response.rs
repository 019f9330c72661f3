//! Describes a wrong response that no wrong condition explains.

use precedent_base::model::{Answer, Case, Name, Outcome};
use precedent_cedar::formats::reference::Parsed;
use precedent_cedar::formats::written::Test;
use precedent_cedar::official::{
    ActionConstraint, CedarPolicy, PrincipalOrResourceConstraint as Constraint,
};
use precedent_cedar::syntax::notation::Notation;

use crate::behaviours::is_suspect;
use crate::failure::Harm;
use crate::operators::{self, CLAUSES, LEAF, has_scope};

/// What is wrong with a response. It completes a sentence that starts with "the engine".
pub(super) fn mistake(case: &Case, answer: &Answer) -> &'static str {
    let (expected, Ok(decision)) = (&case.expect, answer) else { return "has no response" };
    let reasons = expected.reasons.names().unwrap_or_default();
    match Harm::of(case, answer) {
        Harm::WrongAllow => "allows a request that must be denied",
        Harm::WrongDeny => "denies a request that must be allowed",
        Harm::AcceptsInvalid => "accepts what the test expects it to refuse",
        Harm::RefusesValid => "finds a valid policy invalid",
        _ if decision.reasons.iter().any(|id| !reasons.contains(id)) => {
            "names a policy that did not determine the decision"
        }
        _ if decision.errors.count() > expected.errors.count() => {
            "reports an error in a policy that has none"
        }
        _ if decision.reasons.len() == reasons.len() => "misses an error in a policy",
        _ if decision.outcome == Outcome::Allow => "leaves out a determining permit",
        _ => "leaves out a determining forbid",
    }
}

/// The constructs in the suspected policies that an engine is likely to implement separately, the
/// most specific first. Shrinking leaves only those that a failure needs.
pub(super) fn constructs(test: &Test, parsed: &Parsed, suspects: &[Name]) -> Vec<String> {
    let mut policies: Vec<&CedarPolicy> = parsed.policies.policies().map(AsRef::as_ref).collect();
    policies.retain(|it| is_suspect(suspects, it.id().as_ref()));
    policies.sort_by_key(|policy| policy.id());
    let mut found = Vec::new();
    if test.policies.notation == Notation::Json {
        let outermost = policies.iter().find_map(|it| it.non_scope_constraints());
        found.push(match outermost.map_or(LEAF, |it| operators::written(it).0) {
            LEAF | CLAUSES => "JSON policies".to_owned(),
            operator => format!("`{operator}` in a JSON policy"),
        });
    }
    let has = |test: fn(&CedarPolicy) -> bool| policies.iter().any(|policy| test(policy));
    let reads = |variable: &str| test.policies.text.contains(variable);
    let checks = [
        (
            has(|it| has_scope(it) && it.non_scope_constraints().is_some()),
            "a scope beside a condition",
        ),
        (
            has(|it| matches!(it.action_constraint(), ActionConstraint::In(_))),
            "`action in` in a scope",
        ),
        (has(has_is_in), "`is … in` in a scope"),
        (has(|it| !it.env().is_empty()), "a template link"),
        (has(has_scope), "a policy's scope"),
        (has(has_several_clauses), "several clauses"),
        (reads("context"), "a value in the context"),
        (!parsed.scene.entities.is_empty(), "a value in the entities"),
    ];
    found.extend(checks.iter().filter(|(holds, _)| *holds).map(|(_, name)| (*name).to_owned()));
    found
}

fn has_is_in(policy: &CedarPolicy) -> bool {
    let parts = [
        policy.principal_constraint().as_inner().clone(),
        policy.resource_constraint().as_inner().clone(),
    ];
    parts.iter().any(|it| matches!(it, Constraint::IsIn(..)))
}

fn has_several_clauses(policy: &CedarPolicy) -> bool {
    policy.non_scope_constraints().is_some_and(|it| operators::written(it).0 == CLAUSES)
}
