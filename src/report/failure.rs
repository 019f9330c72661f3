//! What a failed test expected, what happened, and why.

pub(super) mod notes;
pub(super) mod suspects;

use precedent_base::model::{
    Case, Decision, Effect, Errors, Expectation, Explanation, HostRule, Language, Mismatch, Name,
    Origin, Outcome, Reasons, RequestNames, ShortNames, Witness,
};

use super::diagnostics::location;
use super::privacy::Privacy;
use super::screen::Lines;
use super::witness;
use super::words::{counted, one_line};
use crate::analysis::run::{SuiteRun, TestResult};

fn listed(names: &[Name]) -> String {
    format!("[{}]", names.join(", "))
}

fn errors(errors: &Errors) -> String {
    match errors {
        _ if errors.count() == 0 => String::new(),
        Errors::Named(ids) => format!(", errors in {}", listed(ids)),
        Errors::Counted(count) => format!(", {}", counted(*count, "error")),
    }
}

pub(super) fn expected(expect: &Expectation) -> String {
    let reasons = match &expect.reasons {
        Reasons::Exactly(names) if names.is_empty() && expect.outcome == Outcome::Deny => {
            " by default".into()
        }
        Reasons::Exactly(names) if names.is_empty() && expect.outcome == Outcome::Allow => {
            " by no policy".into()
        }
        Reasons::Exactly(names) if names.is_empty() => String::new(),
        Reasons::Exactly(names) => format!(" by {}", listed(names)),
        Reasons::Including(names) if !names.is_empty() => format!(" by at least {}", listed(names)),
        _ => expect.rejected_at.as_ref().map_or(String::new(), |part| format!(" at {part}")),
    };
    format!("{}{reasons}{}", expect.outcome.name(), errors(&expect.errors))
}

pub(super) fn actual(decision: &Decision) -> String {
    let parts: Vec<&str> =
        decision.validation_errors.iter().filter_map(|it| it.path.as_deref()).collect();
    let by_host = match decision.host_rule {
        Some(HostRule::ErrorDenies) => " by the host's rule on errors",
        Some(HostRule::AdmittedByDefault) => " by default, since admission needs no permit",
        Some(HostRule::NotEnforced) => " by a LOG_ONLY gateway",
        Some(HostRule::LeftToRbac) => " by default, unless RBAC allows it",
        None => "",
    };
    let reasons = match decision.outcome {
        _ if !decision.reasons.is_empty() => format!(" by {}", listed(&decision.reasons)),
        _ if !by_host.is_empty() => by_host.into(),
        Outcome::Deny => " by default".into(),
        _ if !parts.is_empty() => format!(" at {}", parts.join(", ")),
        _ => String::new(),
    };
    format!("{}{reasons}{}", decision.outcome.name(), errors(&decision.errors))
}

pub(super) fn headline(case: &Case, result: &TestResult) -> String {
    match &result.answer {
        Err(why) => why.message.lines().next().unwrap_or_default().to_owned(),
        Ok(decision) if result.mismatch == Some(Mismatch::Outcome) => {
            format!("expected {}, got {}", case.expect.outcome.name(), decision.outcome.name())
        }
        Ok(decision) => format!("expected {}, got {}", expected(&case.expect), actual(decision)),
    }
}

/// The `Expected` and `Actual` lines, as RuleGate's own program prints them.
pub(super) fn rulegate_outcomes(lines: &mut Lines, case: &Case, decision: &Decision) {
    let codes = |names: &[Name]| {
        if names.is_empty() { String::new() } else { format!(" {}", listed(names)) }
    };
    lines.line(format!(
        "  Expected: {}{}",
        case.expect.outcome.name(),
        codes(case.expect.reasons.names().unwrap_or_default())
    ));
    lines.line(format!("  Actual:   {}{}", decision.outcome.name(), codes(&decision.reasons)));
}

/// The RuleGate policy behind a failure, and the conditions that decided it.
pub(super) fn requirements(lines: &mut Lines, case: &Case, result: &TestResult) {
    let (Ok(decision), Some(Explanation::Requirements(root))) =
        (&result.answer, result.explanation.as_deref())
    else {
        return;
    };
    let (Some(policy), Some(root)) = (&decision.policy, root) else {
        return lines.line(format!("  No policy matches the request of `{}`.", case.id));
    };
    lines.line(format!("  The policy `{policy}` decided `{}`:", case.id));
    notes::deciding_conditions(lines, root);
}

pub(super) fn request_text(request: &RequestNames, names: &ShortNames) -> String {
    names.shorten(&request.to_string())
}

pub(super) fn details(suite: &SuiteRun, result: &TestResult, privacy: Privacy) -> String {
    let mut lines = Lines::new(privacy);
    write_details(&mut lines, suite, result);
    lines.plain()
}

pub(super) fn write_details(lines: &mut Lines, suite: &SuiteRun, result: &TestResult) {
    let case = &suite.cases[result.case];
    let names = &suite.info.short_names;
    if let Some(text) = case.description.as_ref().filter(|text| !text.is_empty()) {
        lines.line(format!("  About:    {}", one_line(text)));
    }
    if let Some(request) = &case.request
        && case.cell.is_none()
        && suite.info.language == Language::Cedar
    {
        lines.line(format!("  Request:  {}", request_text(request, names)));
    }
    let decision = match &result.answer {
        Ok(decision) => decision,
        Err(why) => {
            let summary = lines.privacy.summary(why);
            let mut message = summary.lines();
            let place = match location(why) {
                Some(place) if why.place != Some(suite.place(result)) => format!(" ({place})"),
                _ => String::new(),
            };
            lines.line(format!("  Error:    {}{place}", message.next().unwrap_or_default()));
            for more in message {
                lines.line(format!("    | {more}"));
            }
            return;
        }
    };
    if suite.info.language == Language::RuleGate {
        rulegate_outcomes(lines, case, decision);
    } else {
        lines.line(format!("  Expected: {}", expected(&case.expect)));
        lines.line(format!("  Actual:   {}", actual(decision)));
    }
    errors_or_counterexample(lines, decision, names);
    match result.explanation.as_deref() {
        Some(Explanation::Policies(_)) => suspects::write(lines, result, case.expect.outcome),
        Some(Explanation::Requirements(root)) => {
            if let Some(root) = root {
                notes::requirement(lines, root, 2);
            }
            requirements(lines, case, result);
        }
        None => {}
    }
    if let Some(advice) = advice(case, decision, result) {
        lines.line(format!("  Fix:      {advice}"));
    }
}

/// The schema's validation errors, or the request that breaks a claim.
pub(super) fn errors_or_counterexample(lines: &mut Lines, decision: &Decision, names: &ShortNames) {
    const MOST_VALIDATION_ERRORS: usize = 10;
    for validation_error in decision.validation_errors.iter().take(MOST_VALIDATION_ERRORS) {
        let place = location(validation_error).map_or(String::new(), |place| format!(" ({place})"));
        lines.line(format!("  Because:  {}{place}", lines.privacy.summary(validation_error)));
    }
    if let Some(witness) = &decision.counterexample {
        counterexample(lines, witness, names);
    }
}

/// The id of the user's test whose request, unchanged, is the counterexample.
pub(super) fn refuting_test(witness: &Witness) -> Option<&str> {
    if witness.origin == Origin::Test { witness.test.as_deref() } else { None }
}

fn counterexample(lines: &mut Lines, witness: &Witness, names: &ShortNames) {
    lines.line(format!("  Request:  {}", request_text(&witness.request, names)));
    if let Some(test) = refuting_test(witness) {
        lines.line(format!("    as in the test `{}`", names.shorten(test)));
    } else if let Some(test) = &witness.test {
        lines.line(format!("    like the test `{}`", names.shorten(test)));
    } else if let Some(test) = witness.relevant_context() {
        lines.line(format!("    in the context of the test `{}`", names.shorten(test)));
    }
    for fact in witness::changed_facts(witness, lines.privacy) {
        lines.line(format!("    with {}", names.shorten(&fact)));
    }
    for link in &witness.links {
        let slots: Vec<_> = link.principal.iter().chain(&link.resource).cloned().collect();
        let slots = names.shorten(&slots.join(" and "));
        lines.line(format!("    with the template `{}` linked to {slots}", link.template));
    }
    for (index, (id, place)) in witness.breakers.iter().enumerate() {
        let label = if index == 0 { "Broken by:" } else { "" };
        lines.line(format!("  {label:10} {id} ({place})"));
    }
    if let Some(test) = &witness.as_test {
        lines.line("  This counterexample can be pasted under `tests`:");
        for line in test.lines() {
            lines.line(format!("  {line}"));
        }
    }
}

/// The likely fix for a failed Cedar test.
fn advice(case: &Case, decision: &Decision, result: &TestResult) -> Option<String> {
    if decision.counterexample.as_ref().is_some_and(|witness| !witness.links.is_empty()) {
        return Some("guard the template, or say `assume: { links: listed }` if the application makes no other links".into());
    }

    let notes = result.policy_notes()?;
    let wanted = case.expect.reasons.names().unwrap_or_default();
    let extra: Vec<Name> =
        decision.reasons.iter().filter(|id| !wanted.contains(id)).cloned().collect();
    Some(match result.mismatch? {
        _ if decision.errors.count() > case.expect.errors.count() => {
            let expected = case.expect.errors.names().unwrap_or_default();
            let failing = notes.iter().filter(|note| !expected.contains(&note.id));
            let fix = failing.flat_map(|note| &note.conditions).find_map(|it| it.fix)?;
            format!("{fix}; if the error is meant, list the policy under `errors`")
        }
        Mismatch::Outcome if case.expect.outcome == Outcome::Invalid => {
            "the schema accepts this request; tighten the schema, or correct the test".into()
        }
        Mismatch::Outcome if decision.outcome == Outcome::Allow => {
            match suspects::likeliest(result) {
                [only] if only.effect == Effect::Forbid => {
                    format!("check whether the forbid `{}` should have stopped this", only.id)
                }
                tied if tied.iter().any(|suspect| suspect.effect == Effect::Forbid) => {
                    "check whether a forbid above should have stopped this, before you \
                     change a permit or the test"
                        .into()
                }
                _ if case.cell.is_some() => "narrow the permit; only if this access is meant, \
                                             list it under `allow` (`--update` does)"
                    .into(),
                _ => return None,
            }
        }
        Mismatch::Outcome if case.cell.is_some() => "fix the policy; if this access is meant to \
                                                     end, take it out of `allow` (`--update` does)"
            .into(),
        Mismatch::Reasons if decision.reasons.is_empty() => {
            "no forbid applied: the request is denied only because nothing permits it".into()
        }
        Mismatch::Reasons
            if wanted.iter().all(|id| decision.reasons.contains(id))
                && matches!(case.expect.reasons, Reasons::Exactly(_)) =>
        {
            format!(
                "{} also applied; narrow the policy, or list it among the reasons",
                listed(&extra)
            )
        }
        _ => return None,
    })
}
