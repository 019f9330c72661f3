//! A replay as text.

use anstyle::Style;

use super::wording;
use crate::analysis::replay::{Change, Example};
use crate::report::screen::{BAD, CAUTION, GOOD, Lines, STRONG, Screen, Verbosity};
use crate::report::words::{backticks, counted, one_line};
use crate::workspace::questions::replay::{PolicyLabel, Replay, Replayed};

/// Entries of each list that are shown without `--verbose`.
const MOST_SHOWN: usize = 20;

pub(super) fn write(screen: &mut Screen, replay: &Replay, replayed: &Replayed) {
    let (lines, counts) = (&mut screen.out, &replayed.tally.counts);
    let most = if screen.verbosity == Verbosity::Verbose { usize::MAX } else { MOST_SHOWN };
    changes(lines, replayed, most);
    broken_facts(lines, replayed);
    list(lines, CAUTION, "Failed to evaluate", &failing(replayed), most);
    let is_about_usage = counts.are_usage_only() && screen.verbosity > Verbosity::Quiet;
    if is_about_usage || screen.verbosity == Verbosity::Verbose {
        list(lines, STRONG, "Decisions determined", &used(replayed), most);
    }
    if screen.verbosity > Verbosity::Quiet {
        let unused: Vec<String> = wording::unused(replayed).into_iter().map(with_place).collect();
        list(lines, STRONG, &wording::unused_heading(replayed), &unused, most);
    }
    let style = if replay.is_success() { GOOD } else { BAD };
    lines.heading(style, "Replayed ", wording::summary(counts));
    for note in wording::notes(replay, counts, backticks) {
        lines.line(format!("  {note}"));
    }
}

fn changes(lines: &mut Lines, replayed: &Replayed, most: usize) {
    for (change, groups) in wording::by_change(&replayed.tally.groups) {
        let style = if matches!(change, Change::Gained | Change::Lost) { BAD } else { CAUTION };
        lines.heading(style, wording::heading(change), "");
        for group in groups.iter().take(most) {
            let size = format!(": {}", wording::size(group));
            lines.styled(STRONG, format!("  {}", group.key.action), size);
            lines.line(format!("    {}", wording::cause(group, replayed, str::to_owned)));
            for example in &group.examples {
                let Example { principal, resource, .. } = example;
                lines.line(format!(
                    "    {principal} on {resource}  ({})",
                    wording::logged_at(example)
                ));
            }
            let rest = group.count.saturating_sub(group.examples.len());
            if rest > 0 {
                lines.line(format!("    and {rest} more; `--format csv` lists them all"));
            }
        }
        more(lines, groups.len(), most);
    }
}

fn broken_facts(lines: &mut Lines, replayed: &Replayed) {
    let facts = &replayed.tally.broken_facts;
    if !facts.is_empty() {
        lines.heading(
            CAUTION,
            "Real requests break these assumed facts, so proofs do not cover those requests",
            "",
        );
    }
    for fact in facts {
        let count = counted(fact.count, "request");
        lines.line(format!("  {}  ({}:{}): {count}", one_line(&fact.text), fact.file, fact.line));
        for example in &fact.examples {
            let Example { principal, action, resource, .. } = example;
            let place = wording::logged_at(example);
            lines.line(format!("    {principal} {action} {resource}  ({place})"));
        }
    }
}

fn failing(replayed: &Replayed) -> Vec<String> {
    let mut items = Vec::new();
    for (label, usage) in wording::usage(replayed).filter(|(_, it)| it.errors > 0) {
        items.push(format!("{}: {}", with_place(label), counted(usage.errors, "request")));
    }
    items
}

fn used(replayed: &Replayed) -> Vec<String> {
    let mut used: Vec<_> = wording::usage(replayed).filter(|(_, it)| !it.is_none()).collect();
    used.sort_by_key(|(_, usage)| std::cmp::Reverse(usage.determined));
    let width = used.first().map_or(0, |(_, busiest)| busiest.determined.to_string().len());
    let mut items = Vec::new();
    for (label, usage) in used {
        let mut item = format!("{:width$}  {}", usage.determined, wording::policy(label));
        if usage.maybe_determined > 0 {
            item += &format!(", and maybe {} more", usage.maybe_determined);
        }
        if let Some(time) = usage.last_seen {
            item += &format!(", last at {time}");
        }
        items.push(item);
    }
    items
}

fn with_place(label: &PolicyLabel) -> String {
    format!("{}  ({})", wording::policy(label), label.place)
}

fn list(lines: &mut Lines, style: Style, heading: &str, items: &[String], most: usize) {
    if !items.is_empty() {
        lines.heading(style, heading, "");
    }
    for item in items.iter().take(most) {
        lines.line(format!("  {item}"));
    }
    more(lines, items.len(), most);
}

fn more(lines: &mut Lines, count: usize, most: usize) {
    if count > most {
        lines.line(format!("  … and {} more; `--verbose` shows them", count - most));
    }
}
