//! A replay as an HTML page.

use super::wording;
use crate::analysis::replay::{self, BrokenFact, Change, Counts, Example, MOST_AFFECTED};
use crate::report::html::page::{Group, Page};
use crate::report::html::table::Table;
use crate::report::html::text::{Text, Tone};
use crate::report::words::{counted, curly_quotes, one_line};
use crate::workspace::questions::replay::{Replay, Replayed};

pub(super) fn page(replay: &Replay) -> Option<String> {
    let Some(replayed) = &replay.replayed else {
        let mut page = Page::new("replay", Tone::Bad, "The log could not be replayed");
        page.diagnostics(&replay.errors, &replay.info.warnings);
        return page.finish();
    };
    let tally = &replayed.tally;
    let tone = if replay.is_success() { Tone::Good } else { Tone::Bad };
    let mut page =
        Page::new("replay", tone, format!("Replayed {}", wording::summary(&tally.counts)));
    if let Some(provenance) = &replayed.provenance {
        page.subject(provenance);
    }
    if tally.counts.are_compared() {
        figures(&mut page, &tally.counts);
    }
    for note in wording::notes(replay, &tally.counts, curly_quotes) {
        page.note(Tone::Plain, note);
    }
    if !tally.groups.is_empty() {
        let listed = format!(
            "Each group lists its principals, up to {MOST_AFFECTED}, with one request of each. {}",
            wording::EVERY_RECORD
        );
        page.note(Tone::Plain, listed);
        if tally.groups.iter().any(|group| group.count > group.affected.len()) {
            page.search_caveat(format!(
                "Not every changed request is on this page. {}",
                wording::EVERY_RECORD
            ));
        }
    }
    page.diagnostics(&replay.errors, &replay.info.warnings);
    let mut number = 0;
    for (change, groups) in wording::by_change(&tally.groups) {
        let mut cards = Vec::new();
        for group in groups {
            number += 1;
            let anchor = format!("change-{number}");
            page.step(&anchor);
            cards.push(change_card(group, replayed).anchor(anchor));
        }
        page.section(wording::heading(change), cards);
    }
    page.section(
        "Assumed facts that real requests break",
        tally.broken_facts.iter().map(fact_card),
    );
    page.section("Policies", unused_card(replayed).into_iter().chain([usage_card(replayed)]));
    page.finish()
}

fn figures(page: &mut Page, counts: &Counts) {
    let maybe = |count| if count == 0 { String::new() } else { format!("and maybe {count} more") };
    page.figure("Gained", counts.gained, &maybe(counts.maybe_gained));
    page.figure("Lost", counts.lost, &maybe(counts.maybe_lost));
    page.figure("Unknown", counts.unknown, "may change either way");
    page.figure(
        "Unchanged",
        counts.unchanged,
        &format!("of {}", counted(counts.records, "record")),
    );
}

fn change_card(group: &replay::Group, replayed: &Replayed) -> Group {
    let is_certain = matches!(group.key.change, Change::Gained | Change::Lost);
    let tone = if is_certain { Tone::Bad } else { Tone::Caution };
    let title = format!("{} {}", group.key.action, wording::cause(group, replayed, str::to_owned));
    let mut card = Group::new(tone, title).remark(wording::size(group));
    if group.unlisted() > 0 {
        let listed = counted(group.affected.len(), "principal");
        let rest = counted(group.unlisted(), "request");
        let words = format!("This lists the first {listed} by name, and leaves out {rest}.");
        card.paragraph(Text::toned(Tone::Caution, words).and(" ").and(wording::EVERY_RECORD));
    }
    if group.affected.is_empty() {
        return card.table(examples(&group.examples));
    }
    let mut table = Table::new(["Principal", "Requests", "Resource, for example", "Logged at"]);
    for replay::Affected { count, example } in &group.affected {
        let (count, place) = (count.to_string(), wording::logged_at(example));
        table.row([&example.principal, &count, &example.resource, &place]);
    }
    card.table(table)
}

fn fact_card(fact: &BrokenFact) -> Group {
    let remark = format!("{}, {}:{}", counted(fact.count, "request"), fact.file, fact.line);
    Group::new(Tone::Caution, one_line(&fact.text)).remark(remark).table(examples(&fact.examples))
}

fn examples(all: &[Example]) -> Table {
    let mut table =
        Table::new(["Principal", "Action", "Resource", "Logged at"]).caption("For example");
    for example in all {
        let Example { principal, action, resource, .. } = example;
        table.row([principal, action, resource, &wording::logged_at(example)]);
    }
    table
}

fn unused_card(replayed: &Replayed) -> Option<Group> {
    let unused = wording::unused(replayed);
    if unused.is_empty() {
        return None;
    }
    let mut table = Table::new(["Policy", "Where"]);
    for label in unused {
        table.row([wording::policy(label), label.place.to_string()]);
    }
    Some(Group::new(Tone::Caution, wording::unused_heading(replayed)).table(table))
}

fn usage_card(replayed: &Replayed) -> Group {
    let mut all: Vec<_> = wording::usage(replayed).collect();
    all.sort_by_key(|(_, usage)| std::cmp::Reverse((usage.errors > 0, usage.determined)));
    let mut table = Table::new(["Policy", "Determined", "Maybe", "Errors", "Last seen"]);
    for (label, usage) in all {
        let errors_tone = if usage.errors > 0 { Tone::Bad } else { Tone::Plain };
        table.row([
            Text::from(wording::policy(label)),
            usage.determined.to_string().into(),
            usage.maybe_determined.to_string().into(),
            Text::toned(errors_tone, usage.errors.to_string()),
            usage.last_seen.map(|time| time.to_string()).unwrap_or_default().into(),
        ]);
    }
    Group::new(Tone::Plain, "Usage").table(table)
}
