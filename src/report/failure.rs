//! What a failed test expected, what happened, and why.

use super::diagnostics::location;
use super::screen::Lines;
use super::words::{counted, one_line};
use super::{explanation, privacy, witness};
use crate::analysis::run::{SuiteRun, TestResult};
use crate::model::{
    Case, Decision, Errors, Expectation, Explanation, Language, Mismatch, Name, Outcome, Reasons,
};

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
        Reasons::Exactly(names) => format!(" by {}", listed(names)),
        Reasons::Including(names) if !names.is_empty() => format!(" by at least {}", listed(names)),
        _ => expect.rejected_at.as_ref().map_or(String::new(), |part| format!(" at {part}")),
    };
    format!("{}{reasons}{}", expect.outcome.name(), errors(&expect.errors))
}

pub(super) fn actual(decision: &Decision) -> String {
    let parts: Vec<&str> =
        decision.objections.iter().filter_map(|objection| objection.path.as_deref()).collect();
    let reasons = match decision.outcome {
        _ if !decision.reasons.is_empty() => format!(" by {}", listed(&decision.reasons)),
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

/// RuleGate's two lines.
pub(super) fn outcomes(lines: &mut Lines, case: &Case, decision: &Decision) {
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

pub(super) fn details(suite: &SuiteRun, result: &TestResult) -> Lines {
    let mut lines = Lines::default();
    write_details(&mut lines, suite, result);
    lines
}

pub(super) fn write_details(lines: &mut Lines, suite: &SuiteRun, result: &TestResult) {
    let case = &suite.cases[result.case];
    case.description
        .iter()
        .filter(|it| !it.is_empty())
        .for_each(|text| lines.line(format!("  About:    {}", one_line(text))));
    if let (Some(request), None, Language::Cedar) = (&case.request, &case.cell, suite.info.language)
    {
        lines.line(format!(
            "  Request:  {} {} {}",
            request.principal, request.action, request.resource
        ));
    }
    let decision = match &result.answer {
        Ok(decision) => decision,
        Err(why) => {
            let summary = privacy::summary(why);
            let mut message = summary.lines();
            let place = location(why)
                .filter(|_| why.place != Some(suite.place(result)))
                .map_or(String::new(), |place| format!(" ({place})"));
            lines.line(format!("  Error:    {}{place}", message.next().unwrap_or_default()));
            return message.for_each(|more| lines.line(format!("    | {more}")));
        }
    };
    if suite.info.language == Language::RuleGate {
        outcomes(lines, case, decision);
    } else {
        lines.line(format!("  Expected: {}", expected(&case.expect)));
        lines.line(format!("  Actual:   {}", actual(decision)));
    }
    grounds(lines, decision);
    match result.explanation.as_deref() {
        Some(Explanation::Policies(notes)) => explanation::short(lines, notes, case, decision),
        Some(Explanation::Requirements(root)) => {
            root.iter().for_each(|root| explanation::requirement(lines, root, 2))
        }
        None => {}
    }
    advice(case, decision, result)
        .into_iter()
        .for_each(|advice| lines.line(format!("  Fix:      {advice}")));
}

/// The schema's objections, or the request that breaks a claim.
pub(super) fn grounds(lines: &mut Lines, decision: &Decision) {
    const MOST_OBJECTIONS: usize = 10;
    for objection in decision.objections.iter().take(MOST_OBJECTIONS) {
        let place = location(objection).map_or(String::new(), |place| format!(" ({place})"));
        lines.line(format!("  Because:  {}{place}", privacy::summary(objection)));
    }
    if let Some(witness) = &decision.counterexample {
        let request = &witness.request;
        lines.line(format!(
            "  Request:  {} {} {}",
            request.principal, request.action, request.resource
        ));
        witness::changed_facts(witness)
            .into_iter()
            .for_each(|fact| lines.line(format!("    with {fact}")));
        lines.line("  This counterexample can be pasted under `tests`:");
        witness
            .as_test
            .iter()
            .flat_map(|test| test.lines())
            .for_each(|line| lines.line(format!("  {line}")));
    }
}

fn advice(case: &Case, decision: &Decision, result: &TestResult) -> Option<String> {
    let Some(Explanation::Policies(_)) = result.explanation.as_deref() else { return None };
    let wanted = case.expect.reasons.names().unwrap_or_default();
    let extra: Vec<Name> =
        decision.reasons.iter().filter(|id| !wanted.contains(id)).cloned().collect();
    Some(match result.mismatch? {
        _ if decision.errors.count() > case.expect.errors.count() => {
            "give the request what the failing policy reads, or guard it with `has`; if the error \
             is meant, expect it"
                .into()
        }
        Mismatch::Outcome if case.cell.is_some() && decision.outcome == Outcome::Allow => {
            "this cell is allowed but not listed; narrow the permit, or add it under `allow` \
             (`precedent test --update` does)"
                .into()
        }
        Mismatch::Outcome if case.cell.is_some() => "this cell is listed but denied; fix the \
                                                     policy, or take it out of `allow` \
                                                     (`precedent test --update` does)"
            .into(),
        Mismatch::Outcome if case.expect.outcome == Outcome::Invalid => {
            "the schema accepts this request; tighten the schema, or correct the test".into()
        }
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
