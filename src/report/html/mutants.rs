//! What `mutate` adds to the page of a run: its score, the survivors, and the other mutants.

use precedent_base::model::{Mutant, PolicyOutline};

use super::code::Code;
use super::page::{Group, Page};
use super::policies::{self, PolicyIndex};
use super::table::Table;
use super::text::{Text, Tone};
use crate::analysis::mutation::{Mutation, Status, Trial};
use crate::report::edits::{self, ChangedLines, survivors};
use crate::report::words::counted;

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
        let widening = survivors(mutation).filter(|trial| trial.mutant.can_widen()).count();
        page.figure("Can widen access", widening, "of the survivors");
        if let Some(minimum) = mutation.options.min_score
            && !mutation.meets_minimum()
        {
            page.note(Tone::Bad, format!("The score is below the minimum of {}%.", minimum.0));
        }
    }
    if let Some(shard) = mutation.options.shard {
        page.note(
            Tone::Caution,
            format!("A partial run: --shard {shard} chose some of the mutants."),
        );
    }
    if survived > 0 {
        page.note(
            Tone::Plain,
            "A mutant is a small mistake in a policy. It survives if no test notices.",
        );
    }
    page
}

/// A row for each condition, which counts as widening if any of its survivors does.
pub(super) fn add_survivors(page: &mut Page, mutation: &Mutation, index: &PolicyIndex<'_>) {
    let (widening, narrowing): (Vec<_>, Vec<_>) = edits::folded(survivors(mutation))
        .into_iter()
        .partition(|trials| trials[0].mutant.can_widen());
    let mut groups = Vec::new();
    for (tone, title, findings) in
        [(Tone::Bad, "Can widen access", widening), (Tone::Caution, "Narrow access", narrowing)]
    {
        if findings.is_empty() {
            continue;
        }
        let mut table = Table::new(["Policy", "Mistake", "Change", "Where"]);
        for trials in &findings {
            table.row(row(trials, index));
            if let Some(anchor) = anchor(trials[0], index) {
                page.step(anchor);
            }
        }
        groups.push(Group::new(tone, title).remark(counted(findings.len(), "place")).table(table));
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
            table.row(
                row(&[trial], index).into_iter().chain(trial.killed_by.iter().map(Text::from)),
            );
        }
        groups.push(group.table(table));
    }
    if !mutation.exemptions.is_empty() {
        let mut table = Table::new(["Policy", "Reason", "Where"]);
        for exemption in &mutation.exemptions {
            table.row([&*exemption.policy, &exemption.reason, &exemption.place.to_string()]);
        }
        groups.push(Group::new(Tone::Caution, "Exempt from mutation").table(table));
    }
    page.section("Other mutants", groups);
}

fn row(trials: &[&Trial], index: &PolicyIndex<'_>) -> [Text; 4] {
    let mutant = &trials[0].mutant;
    let mut change = Text::default();
    for line in edits::diff_lines(trials) {
        let tone = if line.starts_with('-') { Tone::Bad } else { Tone::Good };
        change = change.above(Text::toned(tone, line));
    }
    let place = Text::link(mutant.place().to_string(), anchor(trials[0], index));
    [Text::from(&mutant.policy_id), edits::name(trials).into(), change, place]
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
    mutant.shown_offset()
}

/// What is said of a survivor under its line.
pub(super) fn remark(policy: &PolicyOutline, mutant: &Mutant) -> (Text, Code) {
    let effect = edits::effect_on_access(mutant);
    let mut mistake = mutant.operator.name().to_owned();
    if mutant.policy_id != policy.id {
        mistake += &format!(" in {}", mutant.policy_id);
    }
    let words =
        Text::toned(Tone::Bad, "No test notices").and(format!(" {mistake}, which {effect}"));
    let lines = ChangedLines::of(mutant);
    (words, Code::diff(&lines.before.join("\n"), &lines.after.join("\n")))
}
