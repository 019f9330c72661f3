//! Policies and conditions with their results, as text.

use precedent_base::model::{Clause, ConditionNote, PolicyNote, RequirementNote, Truth};

use crate::report::privacy::Privacy;
use crate::report::screen::{BAD, GOOD, Lines, PLAIN};
use crate::report::words::one_line;

/// How many deciding conditions of a RuleGate policy are listed.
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
        lines.line(format!("    {}", verdict_at_line(note)));
    }
    if deciding.len() > MOST_LISTED {
        lines.line(format!("    and {} more", deciding.len() - MOST_LISTED));
    }
}

/// Each RuleGate condition that was evaluated, at its line.
pub(in crate::report) fn every_condition(lines: &mut Lines, note: &RequirementNote) {
    if note.children.is_empty() {
        lines.line(format!("  {}", verdict_at_line(note)));
    }
    for child in &note.children {
        every_condition(lines, child);
    }
}

fn verdict_at_line(note: &RequirementNote) -> String {
    format!("{}: `{}` {}", note.place, one_line(&note.text), note.verdict())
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

/// The conditions that kept a policy from applying or, with values, those that made it decide.
pub(super) fn relevant_conditions(lines: &mut Lines, note: &PolicyNote) {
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
