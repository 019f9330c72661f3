//! What `mutate` adds to the page of a run: its score, the survivors, and the other mutants.

use super::code::Code;
use super::page::{Group, Page};
use super::policies::{self, PolicyIndex};
use super::table::Table;
use super::text::{Text, Tone};
use crate::analysis::mutation::{Mutation, Status, Trial};
use crate::input::Span;
use crate::model::{Mutant, PolicyOutline, Shift};
use crate::report::words::{counted, one_line};

/// Of a long line, this many bytes are shown on each side of an edit.
const SURROUNDINGS: usize = 100;
const SURROUNDINGS_IN_A_ROW: usize = 40;

pub(super) fn heading(mutation: &Mutation) -> Page {
    let (killed, survived) = (mutation.count(Status::Killed), mutation.count(Status::Survived));
    let errors = mutation.all_errors().len();
    let (tone, verdict) = match mutation.score() {
        None if errors > 0 => (Tone::Bad, "No mutant could be tried".to_owned()),
        None => (Tone::Plain, format!("{}, none tried", counted(mutation.trials.len(), "mutant"))),
        Some(_) if survived == 0 => (Tone::Good, "No mutant survived".to_owned()),
        Some(_) => {
            let tried = counted(killed + survived, "mutant");
            (Tone::Caution, format!("{survived} of {tried} survived"))
        }
    };
    let mut page =
        Page::new("mutate", if mutation.is_success() { tone } else { Tone::Bad }, verdict);
    if let Some(score) = mutation.score() {
        page.figure("Mutation score", score, &format!("{killed} killed, {survived} survived"));
        let widening = survivors(mutation).filter(|trial| can_widen(trial)).count();
        page.figure("Can widen access", widening, "of the survivors");
        if let (Some(minimum), false) = (mutation.minimum, mutation.meets_minimum()) {
            page.note(Tone::Bad, format!("The score is below the minimum of {}%.", minimum.0));
        }
    }
    if let Some(shard) = mutation.shard {
        let option = format!("--shard {}/{}", shard.index, shard.count);
        page.note(Tone::Caution, format!("A partial run: {option} chose some of the mutants."));
    }
    if survived > 0 {
        page.note(
            Tone::Plain,
            "A mutant is a small mistake in a policy. It survives if no test notices.",
        );
    }
    page
}

/// Those that can widen access come first.
pub(super) fn survivors(mutation: &Mutation) -> impl Iterator<Item = &Trial> {
    mutation.trials.iter().filter(|trial| trial.status == Status::Survived)
}

fn can_widen(trial: &Trial) -> bool {
    trial.mutant.shift != Shift::Narrows
}

pub(super) fn add_survivors(page: &mut Page, mutation: &Mutation, index: &PolicyIndex<'_>) {
    let (widening, narrowing): (Vec<&Trial>, Vec<&Trial>) =
        survivors(mutation).partition(|trial| can_widen(trial));
    let mut groups = Vec::new();
    for (tone, title, trials) in
        [(Tone::Bad, "Can widen access", widening), (Tone::Caution, "Narrow access", narrowing)]
    {
        if trials.is_empty() {
            continue;
        }
        let mut table = Table::new(["Policy", "Mistake", "Change", "Where"]);
        for trial in &trials {
            table.row(row(trial, index));
            if let Some(anchor) = anchor(trial, index) {
                page.step(anchor);
            }
        }
        let mut group = Group::new(tone, title).remark(counted(trials.len(), "survivor"));
        group.table(table);
        groups.push(group);
    }
    page.section("Survivors", groups);
}

pub(super) fn add_others(page: &mut Page, mutation: &Mutation, index: &PolicyIndex<'_>) {
    let mut groups = Vec::new();
    for (status, tone, title) in [
        (Status::Listed, Tone::Plain, "Not tried"),
        (Status::Killed, Tone::Good, "Killed by a test"),
        (Status::Equivalent, Tone::Plain, "Proved to change no decision"),
        (Status::Invalid, Tone::Plain, "Rejected by the schema"),
    ] {
        let count = mutation.count(status);
        if count == 0 {
            continue;
        }
        let mut group = Group::new(tone, title).remark(counted(count, "mutant")).closed();
        if status == Status::Equivalent && !mutation.assumptions.is_empty() {
            group.paragraph(Text::list("The proofs assume that", &mutation.assumptions));
        }
        let mut columns = vec!["Policy", "Mistake", "Change", "Where"];
        if status == Status::Killed {
            columns.push("Killed by");
        }
        let mut table = Table::new(columns);
        for trial in mutation.trials.iter().filter(|trial| trial.status == status) {
            table.row(row(trial, index).into_iter().chain(trial.killed_by.iter().map(Text::from)));
        }
        group.table(table);
        groups.push(group);
    }
    if !mutation.exemptions.is_empty() {
        let mut table = Table::new(["Policy", "Reason", "Where"]);
        for exemption in &mutation.exemptions {
            table.row([&*exemption.policy, &exemption.reason, &exemption.place.to_string()]);
        }
        let mut group = Group::new(Tone::Caution, "Exempt from mutation");
        group.table(table);
        groups.push(group);
    }
    page.section("Other mutants", groups);
}

fn row(trial: &Trial, index: &PolicyIndex<'_>) -> [Text; 4] {
    let mutant = &trial.mutant;
    let place = mutant.place().to_string();
    let mut change = Text::default();
    let [before, after] = versions(mutant, SURROUNDINGS_IN_A_ROW);
    for (tone, sign, text) in [(Tone::Bad, "−", before), (Tone::Good, "+", after)] {
        if !text.trim().is_empty() {
            change = change.above(Text::toned(tone, format!("{sign} {}", one_line(&text))));
        }
    }
    let place = match anchor(trial, index) {
        Some(anchor) => Text::link(place, anchor),
        None => place.into(),
    };
    [Text::from(&mutant.policy_id), mutant.operator.name().into(), change, place]
}

/// The line of its policy's listing under which a mutant is shown.
fn anchor(trial: &Trial, index: &PolicyIndex<'_>) -> Option<String> {
    let number = index.at(&trial.policy)?;
    let policy = &index.all[number].policy;
    let place = policy.source.place(offset_in(policy, &trial.mutant));
    Some(policies::line_anchor(number, place.line))
}

/// An edit to a link is in another file, and is shown at the start of its template.
pub(super) fn offset_in(policy: &PolicyOutline, mutant: &Mutant) -> usize {
    if mutant.source.path != policy.source.path || !policy.span.contains(mutant.span) {
        return policy.span.start;
    }
    // Cutting the last item of a list starts at the separator, on the line before.
    let text = mutant.source.slice(mutant.span);
    let item = text.trim_start_matches(|it: char| it.is_whitespace() || ",&|".contains(it));
    mutant.span.end - item.len()
}

/// What is said of a survivor under its line.
pub(super) fn remark(policy: &PolicyOutline, mutant: &Mutant) -> (Text, Code) {
    let effect = match mutant.shift {
        Shift::Widens => "widens access",
        Shift::Either => "can widen access",
        Shift::Narrows => "narrows access",
    };
    let mut mistake = mutant.operator.name().to_owned();
    if mutant.policy_id != policy.id {
        mistake += &format!(" in {}", mutant.policy_id);
    }
    let words =
        Text::toned(Tone::Bad, "No test notices").and(format!(" {mistake}, which {effect}"));
    let [before, after] = versions(mutant, SURROUNDINGS);
    (words, Code::diff(&before, after.trim_end()))
}

/// The lines that an edit touches, before and after.
fn versions(mutant: &Mutant, surroundings: usize) -> [String; 2] {
    let source = &mutant.source;
    let lines = source.lines_of(mutant.span);
    let start = lines.start.max(mutant.span.start.saturating_sub(surroundings));
    let end = lines.end.min(mutant.span.end + surroundings);
    let around =
        Span::new(source.text.ceil_char_boundary(start), source.text.floor_char_boundary(end));
    let head = if around.start > lines.start { "…" } else { "" };
    let tail = if around.end < lines.end { "…" } else { "" };
    let edited = source.edited(around, mutant.span, &mutant.replacement);
    [source.slice(around), &edited].map(|text| format!("{head}{text}{tail}"))
}
