//! The page of `diff`: the verdict and what it rests on, then each cause and what it does.

use super::code::Code;
use super::page::{Group, Page};
use super::table::Table;
use super::text::{Text, Tone};
use crate::analysis::diff::{Comparison, Verdict};
use crate::input::paths;
use crate::model::{Change, Differences, Direction, FactValue, Origin, Witness};
use crate::report::privacy;
use crate::report::words::counted;
use crate::workspace::diff::Diff;

pub(crate) fn page(diff: &Diff) -> Option<String> {
    let tone = match diff.verdict() {
        _ if !diff.is_success() => Tone::Bad,
        Some(Verdict::Equivalent) => Tone::Good,
        _ => Tone::Caution,
    };
    let mut page = Page::new("diff", tone, verdict(diff));
    figures(&mut page, diff);
    page.diagnostics(diff.all_errors(), diff.all_warnings());
    for (project, (info, comparison)) in diff.comparisons().enumerate() {
        let name = paths::short(&info.path);
        let (prefix, suffix) = if diff.is_single {
            (String::new(), String::new())
        } else {
            let verdict = Verdict::of(&comparison.whole).name();
            page.note(Tone::Plain, format!("{name}: {verdict}"));
            (format!("{name}: "), format!(" in {name}"))
        };
        for (tone, note) in notes(diff, comparison) {
            page.note(tone, Text::from(&prefix).and(note));
        }
        let mut causes: Vec<usize> = (0..comparison.causes.len()).collect();
        causes.sort_by_cached_key(|cause| {
            let worst = comparison.changes_by(*cause).map(Change::direction).min();
            (comparison.accepted.contains(cause), worst.is_none(), worst)
        });
        let mut groups = Vec::new();
        for cause in causes {
            let anchor = format!("cause-{project}-{cause}");
            groups.push(cause_group(comparison, cause).anchor(&anchor));
            page.step(anchor);
        }
        let unexplained = comparison.whole.changes.iter().filter(|change| change.causes.is_empty());
        groups.extend(changes_group("Changes that no one edit explains", unexplained));
        page.section(&format!("Edits{suffix}"), groups);
        let title = "Changes that come from the entities, and leave the verdict alone";
        let data = changes_group(title, comparison.data_changes.iter());
        page.section(&format!("Sample data{suffix}"), data);
    }
    page.finish()
}

fn verdict(diff: &Diff) -> &'static str {
    let found = |direction| diff.comparisons().any(|(_, it)| it.whole.found(direction));
    match diff.verdict() {
        None => "Access could not be compared",
        Some(Verdict::Equivalent) if diff.comparisons().any(|it| !it.1.data_changes.is_empty()) => {
            "Equivalent: only sample data changes decisions"
        }
        Some(Verdict::Equivalent) => "Equivalent: no decision changes",
        Some(Verdict::Widened) => "Widened: some requests gain access",
        Some(Verdict::Narrowed) => "Narrowed: some requests lose access",
        Some(Verdict::Mixed) if found(Direction::Gain) && found(Direction::Loss) => {
            "Mixed: some requests gain access, and some lose it"
        }
        Some(Verdict::Mixed) => "Mixed: some requests are refused in another way",
        Some(Verdict::Undecided) => "Undecided: no change was found, but none was ruled out",
    }
}

fn figures(page: &mut Page, diff: &Diff) {
    if diff.verdict().is_none() {
        return;
    }
    let comparisons: Vec<&Comparison> = diff.comparisons().map(|(_, it)| it).collect();
    let edits: usize = comparisons.iter().map(|it| it.causes.len()).sum();
    let accepted: usize = comparisons.iter().map(|it| it.accepted.len()).sum();
    page.figure("Edits", edits, &format!("{accepted} accepted"));
    for (name, direction) in [("Gains", Direction::Gain), ("Losses", Direction::Loss)] {
        let count: usize = comparisons.iter().map(|it| actions(&it.whole, direction)).sum();
        let (value, detail) = match count {
            0 if comparisons.iter().all(|it| it.whole.rules_out(direction)) => {
                ("None".to_owned(), "proved")
            }
            0 => ("None found".to_owned(), "but not ruled out"),
            _ if comparisons.iter().all(|it| it.whole.is_proved()) => {
                (counted(count, "action"), "")
            }
            _ => (counted(count, "action"), "and perhaps more"),
        };
        page.figure(name, value, detail);
    }
}

/// For how many actions there is such a change. The changes are sorted by action.
fn actions(differences: &Differences, direction: Direction) -> usize {
    let changes = differences.changes.iter().filter(|change| change.direction() == direction);
    let mut actions: Vec<&str> = changes.map(|change| &*change.witness.request.action).collect();
    actions.dedup();
    actions.len()
}

fn notes(diff: &Diff, comparison: &Comparison) -> Vec<(Tone, Text)> {
    let mut notes = Vec::new();
    let gated = comparison.gated();
    for (direction, change) in [(Direction::Gain, "gain"), (Direction::Loss, "loss")] {
        let is_in_doubt = !gated.found(direction) && !gated.rules_out(direction);
        if is_in_doubt && diff.fail_on.directions() == [direction] {
            notes.push((Tone::Bad, format!("A {change} of access could not be ruled out.").into()));
        }
    }
    for why in comparison.whole.not_proved() {
        notes.push((Tone::Caution, format!("Not proved: {why}").into()));
    }
    notes.extend(comparison.notes.iter().map(|note| (Tone::Caution, note.into())));
    let mut assumptions = comparison.whole.assumptions();
    for assumption in gated.assumptions() {
        if !assumptions.contains(&assumption) {
            assumptions.push(assumption);
        }
    }
    if !assumptions.is_empty() {
        notes.push((Tone::Plain, Text::list("What is proved holds assuming that", &assumptions)));
    }
    notes
}

fn cause_group(comparison: &Comparison, index: usize) -> Group {
    let cause = &comparison.causes[index];
    let is_accepted = comparison.accepted.contains(&index);
    let changes: Vec<&Change> = comparison.changes_by(index).collect();
    let tone = match changes.iter().map(|change| change.direction()).min() {
        _ if is_accepted => Tone::Good,
        Some(Direction::Gain) => Tone::Bad,
        Some(_) => Tone::Caution,
        None => Tone::Plain,
    };
    let edit = match (cause.before.is_empty(), cause.after.is_empty()) {
        (true, _) => "added",
        (_, true) => "removed",
        _ => "changed",
    };
    let mut remark = format!("{} {edit} · {} · id {}", cause.kind.name(), cause.place, cause.id);
    if is_accepted {
        remark += " · accepted";
    }
    let mut group = Group::new(tone, &cause.name).remark(remark);
    group.code(Code::diff(&cause.before, &cause.after));
    for (direction, tone, verb) in [
        (Direction::Gain, Tone::Bad, "Opens"),
        (Direction::Loss, Tone::Caution, "Closes"),
        (Direction::Sideways, Tone::Caution, "Changes the refusal of"),
    ] {
        let actions = comparison.actions(index, direction);
        if !actions.is_empty() {
            group.paragraph(Text::toned(tone, verb).and(" ").and(actions.join(", ")));
        }
    }
    if changes.is_empty() {
        group.paragraph("No changed decision was traced to this edit.");
    } else {
        group.table(examples(changes));
    }
    group
}

fn changes_group<'c>(title: &str, changes: impl Iterator<Item = &'c Change>) -> Option<Group> {
    let changes: Vec<&Change> = changes.collect();
    if changes.is_empty() {
        return None;
    }
    let mut group = Group::new(Tone::Caution, title).remark(counted(changes.len(), "example"));
    group.table(examples(changes));
    Some(group)
}

/// The first example of each action comes before the second of any.
fn examples(changes: Vec<&Change>) -> Table {
    const SHOWN_AT_FIRST: usize = 6;
    let is_alike = |a: &&Change, b: &&Change| {
        a.direction() == b.direction() && a.witness.request.action == b.witness.request.action
    };
    let mut ranked: Vec<(usize, &&Change)> =
        changes.chunk_by(is_alike).flat_map(|alike| alike.iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut table = Table::new(["Who", "Action", "On what", "Change", "When", "Found in"])
        .shown_at_first(SHOWN_AT_FIRST);
    for (_, change) in ranked {
        let request = &change.witness.request;
        let tone = if change.direction() == Direction::Gain { Tone::Bad } else { Tone::Caution };
        table.row([
            Text::from(&request.principal),
            Text::from(&request.action),
            Text::from(&request.resource),
            Text::toned(tone, format!("{} → {}", change.before.name(), change.after.name())),
            Text::lines(circumstances(&change.witness)),
            origin(&change.witness).into(),
        ]);
    }
    table
}

/// The facts that the decisions hang on, and the links that would have to be made.
fn circumstances(witness: &Witness) -> Vec<String> {
    let mut lines = Vec::new();
    for fact in witness.facts.iter().filter(|fact| fact.matters) {
        let value = match &fact.value {
            FactValue::Open(value) => value,
            FactValue::FromData(value) => {
                privacy::open(value).map_or("a value from your data", String::as_str)
            }
        };
        lines.push(format!("{} = {value}", fact.name));
    }
    for link in &witness.links {
        let slots: Vec<&str> =
            link.principal.iter().chain(&link.resource).map(String::as_str).collect();
        lines.push(format!("{} is linked to {}", link.template, slots.join(" and ")));
    }
    lines
}

fn origin(witness: &Witness) -> String {
    let mut origin = match (witness.origin, &witness.test) {
        (Origin::Search, Some(test)) => format!("a search from test {test}"),
        (_, Some(test)) => format!("test {test}"),
        (Origin::Test | Origin::Entities, None) => "your entities".into(),
        (Origin::Search | Origin::Solver, None) => "a search".into(),
    };
    if let Some(test) = &witness.context_of {
        origin += &format!(", in the context of test {test}");
    }
    origin
}
