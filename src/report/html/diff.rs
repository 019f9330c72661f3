//! The page of `diff`: the verdict and what it rests on, then each edit and what it does.

use std::collections::BTreeSet;

use precedent_base::input::paths;
use precedent_base::model::{AffectedRequest, Change, Direction};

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
use crate::workspace::history::OldVersion;

const EXAMPLES_AT_FIRST: usize = 4;
/// Rows in a list of who gains or loses.
const MOST_AFFECTED: usize = 10_000;

pub(crate) fn page(diff: &Diff, privacy: Privacy) -> Option<String> {
    let mut page = heading(diff);
    page.diagnostics(diff.all_errors(), diff.all_warnings());
    let review = Review::new(diff, privacy);
    if let Some(note) = review.untouched_note() {
        page.note(Tone::Plain, note);
    }
    if review.projects.iter().any(|project| !project.comparison.changes().is_empty()) {
        page.search_caveat("The page has examples, and does not list every changed request.");
    }
    add_decision(&mut page, &review);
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
    page.note(Tone::Plain, versions(diff));
    figures(&mut page, diff);
    page
}

fn versions(diff: &Diff) -> Text {
    let old = match (&diff.old, &diff.old_commit) {
        (OldVersion::Path(path), _) => Text::code(paths::short(path)),
        (OldVersion::Revision(name), None) => Text::code(name),
        (OldVersion::Revision(name), Some(commit)) => {
            Text::code(name).and(", which is commit ").and(Text::code(commit))
        }
    };
    Text::from("This compares the working files with ").and(old).and(".")
}

/// Asks the reviewer to accept the edits that fail the run.
fn add_decision(page: &mut Page, review: &Review<'_>) {
    let lines = review.lines_to_accept();
    let (title, request) = match lines.len() {
        0 => return,
        1 => ("Is this edit intended?", "If so, add this line"),
        _ => ("Is each of these edits intended?", "If so, add its line"),
    };
    let mut group = Group::new(Tone::Bad, title);
    group.paragraph(format!("{request} to the file that `--accept` names. If not, undo the edit."));
    group.paragraph(Text::lines(lines.iter().map(Text::code)));
    page.section("To decide", [group]);
}

/// Who gains or who loses among a project's entities. `None` if no such change was found.
fn affected_group(project: &ProjectReview<'_>, direction: Direction) -> Option<Group> {
    let (comparison, affected) = (project.comparison, project.comparison.affected()?);
    comparison.changes().iter().find(|change| change.direction() == direction)?;
    let mut requests: Vec<&AffectedRequest> =
        affected.requests.iter().filter(|it| it.direction == direction).collect();
    requests.sort_by_key(|it| (&it.request.principal, &it.request.action, &it.request.resource));
    let (tone, title) = match direction {
        Direction::Gain => (Tone::Bad, "Who gains"),
        _ => (Tone::Caution, "Who loses"),
    };
    let mut group = Group::new(tone, title).remark(affected_count(&requests));
    let pairs = if affected.is_sampled { "a sample of the pairs" } else { "every pair" };
    group.paragraph(Text::toned(
        Tone::Aside,
        format!(
            "This tries {pairs} of your entities, in the contexts of your tests and of the \
             examples. Other contexts, links and entities may add more."
        ),
    ));
    if requests.len() > MOST_AFFECTED {
        group.paragraph(format!("Only the first {MOST_AFFECTED} grants are listed."));
    }
    let mut table = Table::new(["Principal", "Action", "Resource", "Edit"]);
    for AffectedRequest { request, causes, .. } in requests.iter().take(MOST_AFFECTED) {
        let edits: Vec<&str> = causes.iter().map(|it| &*comparison.causes[*it].name).collect();
        let parts = [&request.principal, &request.action, &request.resource];
        table.row(parts.map(|it| project.names.shorten(it)).into_iter().chain([edits.join(", ")]));
    }
    Some(if requests.is_empty() { group } else { group.table(table) })
}

fn affected_count(requests: &[&AffectedRequest]) -> String {
    let principals: BTreeSet<&str> = requests.iter().map(|it| &*it.request.principal).collect();
    if requests.is_empty() {
        return "nobody found among your entities".into();
    }
    let (who, what) = (counted(principals.len(), "principal"), counted(requests.len(), "grant"));
    format!("at least {who} and {what} among your entities")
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
        let affected: Vec<_> = comparisons.iter().filter_map(|it| it.affected()).collect();
        let requests = affected.iter().flat_map(|it| &it.requests);
        let requests: Vec<_> = requests.filter(|it| it.direction == direction).collect();
        if count > 0 && !affected.is_empty() {
            let details = [detail, &affected_count(&requests)];
            page.figure(name, value, details.join("; ").trim_start_matches("; "));
        } else {
            page.figure(name, value, detail);
        }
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
    let affected = [Direction::Gain, Direction::Loss].map(|it| affected_group(project, it));
    page.section(&title("Your entities"), affected.into_iter().flatten());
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
    group = with_effects(group, &edit.effects);
    if edit.fails {
        group.paragraph("If this is intended, add this line to the file that `--accept` names:");
        group.paragraph(Text::code(project.line_to_accept(edit)));
    }
    group
}

fn effects_group(title: &str, effects: &[Effect<'_>]) -> Option<Group> {
    if effects.is_empty() {
        return None;
    }
    Some(with_effects(Group::new(Tone::Caution, title), effects))
}

fn with_effects(mut group: Group, effects: &[Effect<'_>]) -> Group {
    for effect in effects {
        let tone = if effect.direction == Direction::Gain { Tone::Bad } else { Tone::Caution };
        group.paragraph(
            Text::toned(tone, effect.verb())
                .and(" ")
                .and(effect.short(&effect.actions.join(", ")))
                .and(effect.through_list(str::to_owned)),
        );
        if let Some(other) = effect.together_with {
            group.paragraph(format!("It does so together with {other}, which has the examples."));
            continue;
        }
        let mut table = Table::new(["Who", "Action", "On what", "Change", "When", "Found in"])
            .caption("Examples, not a full list")
            .shown_at_first(EXAMPLES_AT_FIRST);
        for change in &effect.examples {
            let request = &change.witness.request;
            let (before, after) = (change.before.name(), change.after.name());
            table.row([
                effect.short(&request.principal).into(),
                effect.short(&request.action).into(),
                effect.short(&request.resource).into(),
                Text::toned(tone, format!("{before}\u{a0}→\u{a0}{after}")),
                Text::lines(effect.circumstances(change, str::to_owned)),
                effect.short(&witness::origin(&change.witness)).into(),
            ]);
        }
        group = group.table(table);
    }
    group
}
