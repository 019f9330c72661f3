//! Why a request was decided as it was: in full for `explain`, and in short beside a failure.

use serde_json::{Value as Json, json};
use std::io;

use super::formats::Report;
use super::json::{self, JsonOutput};
use super::screen::{BAD, CAUTION, GOOD, Lines, PLAIN, STRONG, Screen, Verbosity};
use super::words::one_line;
use super::{diagnostics, failure, privacy};
use crate::analysis::explain::{Explained, ExplainedTest};
use crate::model::{
    Case, ConditionNote, Decision, Effect, Explanation, Language, Outcome, PolicyNote,
    RequirementNote, Truth,
};

impl Explained {
    fn is_rulegate(&self) -> bool {
        self.info.as_ref().is_none_or(|info| info.language == Language::RuleGate)
    }
}

impl Report for Explained {
    fn is_success(&self) -> bool {
        self.result.is_ok()
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, self.info.iter().flat_map(|info| &info.warnings));
        match &self.result {
            Err(errors) if self.is_rulegate() => {
                diagnostics::rulegate_errors(
                    &mut screen.err,
                    "The decision cannot be explained.",
                    &[],
                    &errors.iter().collect::<Vec<_>>(),
                );
            }
            Err(errors) => diagnostics::errors(&mut screen.err, errors.iter()),
            Ok(subject) if self.is_rulegate() => requirements(&mut screen.out, subject),
            Ok(subject) => policies(screen, subject),
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let subject = self.result.as_ref().ok();
        let (decision, explanation) =
            (subject.map(|it| &it.decision), subject.and_then(|it| it.explanation.as_ref()));
        let reasons = decision.map_or(&[][..], |decision| &decision.reasons);
        let root = if let Some(Explanation::Requirements(root)) = explanation {
            root.as_ref()
        } else {
            None
        };
        let manifest = self.info.as_ref().and_then(|info| info.policies.as_deref());
        let mut document = json!({
            "isValid": self.result.is_ok(),
            "fixture": self.info.as_ref().map(|info| json::path(&info.path)),
            "manifest": manifest.filter(|_| self.is_rulegate()).map(json::path),
            "testId": self.id,
            "outcome": decision.map(|decision| decision.outcome.name()),
            "policyId": decision.and_then(|decision| decision.policy.as_ref()),
            "failureCodes": if self.is_rulegate() { reasons } else { &[] },
            "sensitiveValuesRedacted": !privacy::are_values_shown(),
            "errors": json::diagnostics(self.result.as_ref().err().into_iter().flat_map(|errors| errors.iter())),
            "requirements": root.into_iter().map(requirement_json).collect::<Json>(),
            "warnings": json::diagnostics(self.info.iter().flat_map(|info| &info.warnings)),
        });
        if !self.is_rulegate() {
            let notes =
                if let Some(Explanation::Policies(notes)) = explanation { &notes[..] } else { &[] };
            let request = subject.and_then(|subject| subject.request.as_ref());
            let more = json!({
                "principal": request.map(|it| &it.principal),
                "action": request.map(|it| &it.action),
                "resource": request.map(|it| &it.resource),
                "reasons": reasons,
                "policies": notes.iter().map(policy_json).collect::<Json>(),
                "objections": json::diagnostics(decision.into_iter().flat_map(|decision| &decision.objections)),
            });
            json::extend(&mut document, more);
        }
        out.write(&document)
    }
}

fn values_json(values: &[(String, String)]) -> Json {
    values.iter().map(|(operand, value)| json!({ "text": operand, "value": value })).collect()
}

pub(super) fn policy_json(note: &PolicyNote) -> Json {
    let condition = |it: &ConditionNote| {
        json!({
            "text": it.text,
            "line": it.line,
            "result": it.result.name(),
            "decisive": it.stopped_it,
            "error": error_of(it),
        "values": values_json(&values_of(it)),
        })
    };
    json!({
        "id": note.id,
        "effect": note.effect.name(),
        "file": json::path(&note.place.file),
        "line": note.place.line,
        "result": note.result.name(),
        "determined": note.determined,
        "closeness": note.closeness,
        "conditions": note.conditions.iter().map(condition).collect::<Json>(),
    })
}

fn requirement_json(note: &RequirementNote) -> Json {
    let [own, compared] = &note.attributes;
    let mut node = json!({
        "kind": note.kind,
        "outcome": note.outcome.name(),
        "requirementId": note.id,
        "failureCodes": note.codes,
        "attributeSource": own.as_ref().map(|it| it.0),
        "attributeName": own.as_ref().map(|it| &it.1),
        "comparedAttributeSource": compared.as_ref().map(|it| it.0),
        "comparedAttributeName": compared.as_ref().map(|it| &it.1),
        "children": note.children.iter().map(requirement_json).collect::<Json>(),
    });
    if let values @ [_, ..] = privacy::items(&note.values) {
        node["values"] = values_json(values);
    }
    node
}

/// In RuleGate's layout.
fn requirements(lines: &mut Lines, subject: &ExplainedTest) {
    let decision = &subject.decision;
    lines.line(format!("Decision: {}", decision.outcome.name()));
    lines.line(format!("Policy: {}", decision.policy.as_deref().unwrap_or("<no matching policy>")));
    if !decision.reasons.is_empty() {
        lines.line(format!("Failure codes: {}", decision.reasons.join(", ")));
    }
    lines.line(format!(
        "Sensitive request values: {}",
        if privacy::are_values_shown() { "shown" } else { "redacted" }
    ));
    if let Some(Explanation::Requirements(Some(root))) = &subject.explanation {
        lines.gap();
        lines.line("Requirements:");
        requirement(lines, root, 2);
    }
}

pub(super) fn requirement(lines: &mut Lines, note: &RequirementNote, indent: usize) {
    let id = note.id.as_ref().map_or(String::new(), |id| format!(" [{id}]"));
    let attributes = match &note.attributes {
        [Some((source, name)), Some((other_source, other))] => {
            format!(" ({source}.{name} ↔ {other_source}.{other})")
        }
        [Some((source, name)), None] => format!(" ({source}.{name})"),
        [None, _] => String::new(),
    };
    lines.line(format!("{:indent$}- {}{id}{attributes}: {}", "", note.kind, note.outcome.name()));
    if !note.codes.is_empty() {
        lines.line(format!("{:indent$}  Failure codes: {}", "", note.codes.join(", ")));
    }
    privacy::items(&note.values)
        .iter()
        .for_each(|(name, value)| lines.line(format!("{:indent$}  where {name} = {value}", "")));
    note.children.iter().for_each(|child| requirement(lines, child, indent + 2));
}

type Belongs<'a> = &'a dyn Fn(&PolicyNote) -> bool;

fn policies(screen: &mut Screen, subject: &ExplainedTest) {
    let (lines, decision) = (&mut screen.out, &subject.decision);
    if let Some(request) = &subject.request {
        lines.line(format!(
            "Request:  {} {} {}",
            request.principal, request.action, request.resource
        ));
    }
    let is_claim =
        subject.request.is_none() && matches!(decision.outcome, Outcome::Allow | Outcome::Deny);
    if is_claim && decision.counterexample.is_none() {
        return lines.styled(
            STRONG,
            "Decision: ",
            format!("{}, for every request that the test selects", decision.outcome.name()),
        );
    }
    lines.styled(STRONG, "Decision: ", failure::actual(decision));
    failure::grounds(lines, decision);
    let Some(Explanation::Policies(notes)) = &subject.explanation else { return };
    let is_overridden = |note: &PolicyNote| note.result == Truth::True && !note.determined;
    let is_closest = |note: &PolicyNote| {
        decision.outcome == Outcome::Deny
            && note.effect == Effect::Permit
            && note.closeness.is_some()
            && !notes.iter().any(is_overridden)
    };
    let is_other = |note: &PolicyNote| note.result == Truth::False && !is_closest(note);
    let sections: [(_, _, Belongs<'_>); 6] = [
        (BAD, "Forbids that failed to evaluate, and were SKIPPED:", &|note| {
            note.result == Truth::Error && note.effect == Effect::Forbid
        }),
        (STRONG, "Determined by:", &|note| note.determined),
        (STRONG, "Permits that applied, but a forbid overrides them:", &is_overridden),
        (CAUTION, "Permits that failed to evaluate, and were skipped:", &|note| {
            note.result == Truth::Error && note.effect == Effect::Permit
        }),
        (STRONG, "No permit applied. These came closest:", &is_closest),
        (STRONG, "Other policies:", &|note| {
            screen.verbosity == Verbosity::Verbose && is_other(note)
        }),
    ];
    for (style, title, belongs) in sections {
        let mut members: Vec<&PolicyNote> = notes.iter().filter(|note| belongs(note)).collect();
        members.sort_by_key(|note| note.closeness.filter(|_| is_closest(note)));
        if !members.is_empty() {
            lines.gap();
            lines.styled(style, title, "");
        }
        for note in members {
            lines.line(format!("  {} {} ({})", note.effect.name(), note.id, note.place));
            note.conditions.iter().for_each(|it| condition(lines, it));
        }
    }
    if decision.outcome == Outcome::Deny
        && !notes.iter().any(|note| note.effect == Effect::Permit && !is_other(note))
    {
        lines.gap();
        lines.line("No permit's scope covers this action on these types of entity.");
    }
}

fn condition(lines: &mut Lines, note: &ConditionNote) {
    let style = match note.result {
        _ if note.stopped_it => BAD,
        Truth::Skipped => PLAIN,
        _ => GOOD,
    };
    let mark = if note.stopped_it { "→" } else { " " };
    lines.styled(
        style,
        format!("    {mark} {:<7}", note.result.name()),
        format!(" line {}: {}", note.line, one_line(&note.text)),
    );
    error_of(note).iter().for_each(|error| lines.line(format!("{:14}because {error}", "")));
    values_of(note).iter().for_each(|(operand, value)| {
        lines.line(format!("{:14}where {} = {value}", "", one_line(operand)))
    });
}

/// Only the policies that bear on the gap between the expectation and the decision.
pub(super) fn short(lines: &mut Lines, notes: &[PolicyNote], case: &Case, decision: &Decision) {
    const MOST_DETERMINING: usize = 5;
    let expect = &case.expect;
    let is_named = |note: &PolicyNote| {
        [expect.reasons.names(), expect.errors.names()]
            .into_iter()
            .flatten()
            .any(|ids| ids.contains(&note.id))
    };
    let wanted_effect = match (expect.outcome, decision.outcome) {
        _ if notes.iter().any(is_named) => None,
        (Outcome::Allow, Outcome::Deny)
            if !notes.iter().any(|it| it.effect == Effect::Permit && it.result == Truth::True) =>
        {
            Some(Effect::Permit)
        }
        // Most cells of a matrix are meant to be denied by default.
        (Outcome::Deny, Outcome::Allow) if case.cell.is_none() => Some(Effect::Forbid),
        _ => None,
    };
    let mut describe = |note: &PolicyNote, style, what: &str| {
        lines.styled(
            style,
            format!("  {} {}", note.effect.name(), note.id),
            format!(" ({}) {what}", note.place),
        );
        note.conditions
            .iter()
            .filter(|it| it.stopped_it || note.determined && !values_of(it).is_empty())
            .for_each(|it| condition(lines, it));
    };
    for effect in [Effect::Forbid, Effect::Permit] {
        let failing =
            notes.iter().filter(|note| note.result == Truth::Error && note.effect == effect);
        failing.for_each(|note| describe(note, BAD, "failed to evaluate, so it was skipped:"));
    }
    notes
        .iter()
        .filter(|note| note.determined)
        .take(MOST_DETERMINING)
        .for_each(|note| describe(note, STRONG, "decided it"));
    let overridden = notes.iter().filter(|note| {
        note.result == Truth::True && !note.determined && expect.outcome == Outcome::Allow
    });
    overridden
        .take(MOST_DETERMINING)
        .for_each(|note| describe(note, STRONG, "applied, but a forbid overrides it"));
    notes
        .iter()
        .filter(|note| note.result == Truth::False && is_named(note))
        .for_each(|note| describe(note, STRONG, "did not apply:"));
    let most = if wanted_effect == Some(Effect::Permit) { usize::MAX } else { 1 };
    let mut closest: Vec<_> = notes
        .iter()
        .filter(|note| Some(note.effect) == wanted_effect && note.closeness.is_some())
        .collect();
    closest.sort_by_key(|note| note.closeness);
    closest.iter().take(most).for_each(|note| describe(note, STRONG, "came close:"));
    if wanted_effect == Some(Effect::Permit)
        && !notes.iter().any(|note| note.effect == Effect::Permit)
    {
        lines.line("  no permit's scope covers this action on these types of entity");
    }
}

fn error_of(note: &ConditionNote) -> Option<&String> {
    note.full_error.as_ref().and_then(privacy::open).or(note.error.as_ref())
}

fn values_of(note: &ConditionNote) -> Vec<(String, String)> {
    [&note.slots, privacy::items(&note.values)].concat()
}
