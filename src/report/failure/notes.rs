//! Policies and conditions with their results, as text.

use anstyle::Style;
use precedent_base::model::{
    Case, Clause, ConditionNote, Decision, Effect, Outcome, PolicyNote, RequirementNote, Truth,
};

use crate::report::privacy::Privacy;
use crate::report::screen::{BAD, GOOD, Lines, PLAIN, STRONG};
use crate::report::words::one_line;

/// Of policies that are listed for one reason.
const MOST_LISTED: usize = 5;

/// A RuleGate requirement and those below it, in RuleGate's layout.
pub(in crate::report) fn requirement(lines: &mut Lines, note: &RequirementNote, indent: usize) {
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
    for (name, value) in lines.privacy.items(&note.values) {
        lines.line(format!("{:indent$}  where {name} = {value}", ""));
    }
    for child in &note.children {
        requirement(lines, child, indent + 2);
    }
}

/// The conditions of a RuleGate policy that its outcome rests on, each at its line.
pub(super) fn deciding_conditions(lines: &mut Lines, root: &RequirementNote) {
    let deciding = root.deciding();
    for note in deciding.iter().take(MOST_LISTED) {
        lines.line(format!("    {}: `{}` {}", note.place, one_line(&note.text), note.verdict()));
    }
    if deciding.len() > MOST_LISTED {
        lines.line(format!("    and {} more", deciding.len() - MOST_LISTED));
    }
}

pub(in crate::report) fn condition(lines: &mut Lines, note: &ConditionNote) {
    let (style, mark) = match note.result {
        _ if note.stopped_it => (BAD, "→"),
        Truth::Skipped => (PLAIN, " "),
        _ => (GOOD, " "),
    };
    let clause = if note.clause == Clause::Unless { ", in unless" } else { "" };
    lines.styled(
        style,
        format!("    {mark} {:<7}", note.result.name()),
        format!(" line {}{clause}: {}", note.line, one_line(&note.text)),
    );
    if let Some(error) = error_of(note, lines.privacy) {
        lines.line(format!("{:14}because {error}", ""));
    }
    for (operand, value) in values_of(note, lines.privacy) {
        lines.line(format!("{:14}where {} = {value}", "", one_line(operand)));
    }
}

/// Only the Cedar policies that bear on the gap between the expectation and the decision.
pub(super) fn policies(lines: &mut Lines, all: &[PolicyNote], case: &Case, decision: &Decision) {
    let expect = &case.expect;
    let is_named = |note: &PolicyNote| {
        let lists = [expect.reasons.names(), expect.errors.names()];
        lists.into_iter().flatten().any(|ids| ids.contains(&note.id))
    };
    for effect in [Effect::Forbid, Effect::Permit] {
        for note in all.iter().filter(|it| it.result == Truth::Error && it.effect == effect) {
            policy(lines, note, BAD, "failed to evaluate, so it was skipped:");
        }
    }
    for note in all.iter().filter(|note| note.determined).take(MOST_LISTED) {
        policy(lines, note, STRONG, "decided it");
    }
    if expect.outcome == Outcome::Allow {
        for note in all.iter().filter(|note| note.is_overridden()).take(MOST_LISTED) {
            policy(lines, note, STRONG, "applied, but a forbid overrides it");
        }
    }
    for note in all.iter().filter(|note| note.result == Truth::False && is_named(note)) {
        policy(lines, note, STRONG, "did not apply:");
    }
    if all.iter().any(is_named) {
        return;
    }
    match (expect.outcome, decision.outcome) {
        (Outcome::Allow, Outcome::Deny) if !all.iter().any(PolicyNote::is_overridden) => {
            for note in closest(all, Effect::Permit) {
                policy(lines, note, STRONG, "came close:");
            }
            if !all.iter().any(PolicyNote::is_permit_for_request) {
                lines.line("  no permit's scope covers this action on these types of entity");
            }
        }
        // Most cells of a matrix are meant to be denied by default.
        (Outcome::Deny, Outcome::Allow) if case.cell.is_none() => {
            if let Some(note) = closest(all, Effect::Forbid).first() {
                policy(lines, note, STRONG, "came close:");
            }
        }
        _ => {}
    }
}

fn closest(all: &[PolicyNote], effect: Effect) -> Vec<&PolicyNote> {
    let mut close: Vec<_> =
        all.iter().filter(|note| note.effect == effect && note.closeness.is_some()).collect();
    close.sort_by_key(|note| note.closeness);
    close
}

fn policy(lines: &mut Lines, note: &PolicyNote, style: Style, what: &str) {
    let head = format!("  {} {}", note.effect.name(), note.id);
    lines.styled(style, head, format!(" ({}) {what}", note.place));
    for own in &note.conditions {
        if own.stopped_it || note.determined && !values_of(own, lines.privacy).is_empty() {
            condition(lines, own);
        }
    }
}

pub(in crate::report) fn error_of(note: &ConditionNote, privacy: Privacy) -> Option<&String> {
    note.full_error.as_ref().and_then(|error| privacy.open(error)).or(note.error.as_ref())
}

pub(in crate::report) fn values_of(
    note: &ConditionNote,
    privacy: Privacy,
) -> Vec<&(String, String)> {
    note.slots.iter().chain(privacy.items(&note.values)).collect()
}
