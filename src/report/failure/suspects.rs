//! The Cedar policies that may be at fault in a failed test, as text.

use precedent_base::model::{Effect, Outcome, PolicyNote, Revised, Suspect, Truth};

use super::notes;
use crate::analysis::run::TestResult;
use crate::report::screen::{BAD, Lines, STRONG};

/// Policies that are shown because they took part in the decision, whatever their rank.
const MOST_DECIDERS: usize = 5;

/// Lists the best suspects and those that decided. The rest are named if they tie with one of those.
pub(super) fn write(lines: &mut Lines, result: &TestResult, expected: Outcome) {
    if !result.suspects.is_empty() {
        lines.line("  Suspects, most likely first:");
    }
    let (mut deciders, mut tied, mut others) = (0, Vec::new(), 0);
    let last_rank = result.suspects.iter().take(Suspect::MOST_EXPLAINED).map(|it| it.rank).max();
    for (position, suspect) in result.suspects.iter().enumerate() {
        let note = note_of(result, suspect);
        let took_part = note.is_some_and(|note| note.result != Truth::False);
        if position < Suspect::MOST_EXPLAINED || took_part && deciders < MOST_DECIDERS {
            deciders += usize::from(took_part);
            write_tied(lines, &mut tied);
            write_one(lines, suspect, note);
        } else if Some(suspect.rank) == last_rank {
            tied.push(suspect);
        } else {
            others += 1;
        }
    }
    write_tied(lines, &mut tied);
    if others > 0 {
        lines.line(format!("  and {others} less likely, which `--format json` lists"));
    }
    if expected == Outcome::Allow {
        write_permits(lines, result);
    }
}

fn write_one(lines: &mut Lines, suspect: &Suspect, note: Option<&PolicyNote>) {
    let style = if note.is_some_and(|note| note.result == Truth::Error) { BAD } else { STRONG };
    let head = format!("  {}. {} {}", suspect.rank, suspect.effect.name(), suspect.id);
    let link = suspect.link.as_ref().map_or(String::new(), |link| format!(", linked as {link}"));
    let has_conditions = note.is_some_and(|note| note.conditions.iter().any(|it| it.stopped_it));
    let colon = if has_conditions { ":" } else { "" };
    lines.styled(style, head, format!(" ({}{link}) {}{colon}", suspect.place, role(suspect, note)));
    if let Some(note) = note {
        notes::relevant_conditions(lines, note);
    }
}

fn write_tied(lines: &mut Lines, tied: &mut Vec<&Suspect>) {
    if let Some(first) = tied.first() {
        let ids: Vec<&str> = tied.iter().map(|suspect| suspect.id.as_str()).collect();
        lines.line(format!("  {}. equally likely: {}", first.rank, ids.join(", ")));
    }
    tied.clear();
}

/// Says whether a wrongly denied request has a permit at all.
fn write_permits(lines: &mut Lines, result: &TestResult) {
    let (Ok(decision), Some(all)) = (&result.answer, result.policy_notes()) else { return };
    let overridden = all.iter().filter(|note| note.is_overridden()).take(MOST_DECIDERS);
    let ids: Vec<&str> = overridden.map(|note| note.id.as_str()).collect();
    if !ids.is_empty() {
        let cause = if decision.reasons.is_empty() { "error" } else { "forbid" };
        lines.line(format!("  Without the {cause}, it would be allowed by [{}]", ids.join(", ")));
    } else if decision.outcome == Outcome::Deny
        && !all.iter().any(PolicyNote::is_permit_for_request)
    {
        lines.line("  No permit's scope covers this action on these types of entity");
    }
}

/// What became of a suspect on the test's request, if that was recorded.
pub(in crate::report) fn note_of<'r>(
    result: &'r TestResult,
    suspect: &Suspect,
) -> Option<&'r PolicyNote> {
    if suspect.revised == Some(Revised::Removed) {
        return None;
    }
    result.policy_notes()?.iter().find(|note| note.id == *suspect.deciding_id())
}

/// What a suspect did, as the rest of a sentence that starts with its name.
pub(in crate::report) fn role(suspect: &Suspect, note: Option<&PolicyNote>) -> String {
    let did = match note {
        Some(note) if note.determined && note.result == Truth::Error => {
            "failed to evaluate, so the host denies the request"
        }
        Some(note) if note.determined => "decided it",
        Some(note) if note.result == Truth::True && note.effect == Effect::Forbid => {
            "applied, but is not enforced"
        }
        Some(note) if note.result == Truth::True => "applied, but a forbid overrides it",
        Some(note) if note.result == Truth::Error => "failed to evaluate, so it was skipped",
        Some(_) => "did not apply",
        None => "decides it, once it is linked",
    };
    match suspect.revised {
        Some(Revised::Removed) => "was removed, and applied before".into(),
        Some(Revised::Edited) => format!("was edited, and {did}"),
        None => did.into(),
    }
}

/// The suspects that share the first rank.
pub(in crate::report) fn likeliest(result: &TestResult) -> &[Suspect] {
    &result.suspects[..result.suspects.partition_point(|suspect| suspect.rank == 1)]
}
