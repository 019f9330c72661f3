//! The page of `diff`: the verdict and what it rests on, then each edit and what it does.

use precedent_base::model::{Change, Direction};

use super::code::Code;
use super::page::{Group, Page};
use super::table::Table;
use super::text::{Text, Tone};
use crate::analysis::diff::{Comparison, Verdict};
use crate::report::diff::review::{self, Edit, Effect, ProjectReview, Review};
use crate::report::privacy::Privacy;
use crate::report::witness;
use crate::report::words::counted;
use crate::workspace::diff::Diff;

const EXAMPLES_AT_FIRST: usize = 4;

pub(crate) fn page(diff: &Diff, privacy: Privacy) -> Option<String> {
    let mut page = heading(diff);
    page.diagnostics(diff.all_errors(), diff.all_warnings());
    let review = Review::new(diff, privacy);
    if let Some(note) = review.untouched_note() {
        page.note(Tone::Plain, note);
    }
    for (number, project) in review.projects.iter().enumerate() {
        add_notes(&mut page, project);
        add_sections(&mut page, number, project);
    }
    page.finish()
}

fn heading(diff: &Diff) -> Page {
    let Some(verdict) = diff.verdict() else {
        return Page::new("diff", Tone::Bad, "Access could not be compared");
    };
    let changes_data = diff.comparisons().any(|(_, it)| !it.data_changes.is_empty());
    let tone = match verdict {
        _ if !diff.is_success() => Tone::Bad,
        Verdict::Equivalent if !changes_data => Tone::Good,
        _ => Tone::Caution,
    };
    let mut page = Page::new("diff", tone, format!("Access: {}", review::heading(diff, verdict)));
    let mut conclusion = review::conclusion(diff, verdict).to_owned();
    if let Some(reason) = review::gate_reason(diff) {
        let result = if diff.is_success() { "passes" } else { "fails" };
        conclusion += &format!(" The check {result}: {reason}.");
    }
    page.note(tone, conclusion);
    figures(&mut page, diff);
    page
}

fn figures(page: &mut Page, diff: &Diff) {
    let comparisons: Vec<&Comparison> = diff.comparisons().map(|(_, it)| it).collect();
    let edits: usize = comparisons.iter().map(|it| it.causes.len()).sum();
    let accepted: usize = comparisons.iter().map(|it| it.accepted.len()).sum();
    page.figure("Edits", edits, &format!("{accepted} accepted"));
    for (name, direction) in [("Gains", Direction::Gain), ("Losses", Direction::Loss)] {
        let count: usize =
            comparisons.iter().map(|it| Change::actions(it.changes(), direction).len()).sum();
        let (value, detail) = match count {
            0 if comparisons.iter().all(|it| it.rules_out(direction)) => {
                ("None".to_owned(), "proved")
            }
            0 => ("None found".to_owned(), "but not ruled out"),
            _ if comparisons.iter().all(|it| it.is_proved()) => (counted(count, "action"), ""),
            _ => (counted(count, "action"), "and perhaps more"),
        };
        page.figure(name, value, detail);
    }
}

fn add_notes(page: &mut Page, project: &ProjectReview<'_>) {
    let mut prefix = String::new();
    if let Some((name, verdict)) = &project.heading {
        prefix = format!("{name}: ");
        let tone = if project.passes { Tone::Plain } else { Tone::Bad };
        page.note(tone, format!("{prefix}{}", verdict.name()));
    }
    for why in &project.not_proved {
        page.note(Tone::Caution, format!("{prefix}Not proved: {why}"));
    }
    for note in project.notes {
        page.note(Tone::Caution, format!("{prefix}{note}"));
    }
}

fn add_sections(page: &mut Page, number: usize, project: &ProjectReview<'_>) {
    let title = |title: &str| match &project.heading {
        Some((name, _)) => format!("{title} in {name}"),
        None => title.to_owned(),
    };
    let mut groups = Vec::new();
    for (position, edit) in project.edits.iter().enumerate() {
        let anchor = format!("edit-{number}-{position}");
        groups.push(edit_group(project, edit).anchor(&anchor));
        page.step(anchor);
    }
    groups.extend(effects_group("Changes that were traced to no edit", &project.untraced));
    page.section(&title("Edits"), groups);
    let data = "Changes that come from sample entities, and do not affect the verdict";
    page.section(&title("Sample data"), effects_group(data, &project.data));
    if !project.assumptions.is_empty() {
        let mut group = Group::new(Tone::Plain, "What the proofs rest on");
        group.paragraph(Text::list("They assume that", &project.assumptions));
        page.section(&title("Assumptions"), [group]);
    }
}

fn edit_group<'a>(project: &ProjectReview<'a>, edit: &Edit<'a>) -> Group {
    let cause = edit.cause;
    let tone = match edit.effects[..] {
        _ if edit.is_accepted => Tone::Good,
        _ if edit.fails => Tone::Bad,
        [] => Tone::Plain,
        _ => Tone::Caution,
    };
    let mut remark = format!("{} · {} · id {}", edit.summary(), cause.place, cause.id);
    if edit.is_accepted {
        remark += " · accepted";
    }
    let mut group = Group::new(tone, &cause.name).remark(remark);
    if !cause.before.is_empty() || !cause.after.is_empty() {
        group.code(Code::diff(&cause.before, &cause.after));
    }
    if edit.effects.is_empty() {
        group.paragraph(project.no_effect(edit));
    }
    add_effects(&mut group, &edit.effects);
    if edit.fails {
        group.paragraph("If this is intended, add this line to the file that `--accept` names:");
        group.paragraph(project.line_to_accept(edit));
    }
    group
}

fn effects_group(title: &str, effects: &[Effect<'_>]) -> Option<Group> {
    if effects.is_empty() {
        return None;
    }
    let mut group = Group::new(Tone::Caution, title);
    add_effects(&mut group, effects);
    Some(group)
}

fn add_effects(group: &mut Group, effects: &[Effect<'_>]) {
    for effect in effects {
        let tone = if effect.direction == Direction::Gain { Tone::Bad } else { Tone::Caution };
        group.paragraph(
            Text::toned(tone, effect.verb()).and(" ").and(effect.short(&effect.actions.join(", "))),
        );
        if let Some(other) = effect.together_with {
            group.paragraph(format!("It does so together with {other}, which has the examples."));
            continue;
        }
        let mut table = Table::new(["Who", "Action", "On what", "Change", "When", "Found in"])
            .shown_at_first(EXAMPLES_AT_FIRST);
        for change in &effect.examples {
            let request = &change.witness.request;
            let circumstances = witness::circumstances(&change.witness, effect.privacy);
            table.row([
                effect.short(&request.principal).into(),
                effect.short(&request.action).into(),
                effect.short(&request.resource).into(),
                Text::toned(
                    tone,
                    format!("{}\u{a0}→\u{a0}{}", change.before.name(), change.after.name()),
                ),
                Text::lines(circumstances.iter().map(|it| it.sentence(|it| effect.short(it)))),
                effect.short(&witness::origin(&change.witness)).into(),
            ]);
        }
        group.table(table);
    }
}
