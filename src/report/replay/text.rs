//! A replay as text.

use super::wording;
use crate::analysis::replay::{Change, Example};
use crate::report::screen::{BAD, CAUTION, GOOD, Lines, STRONG, Screen, Verbosity};
use crate::report::words::{counted, one_line};
use crate::workspace::questions::replay::{Replay, Replayed};

/// Entries of each list that are shown without `--verbose`.
const MOST_SHOWN: usize = 20;

pub(super) fn write(screen: &mut Screen, replay: &Replay, replayed: &Replayed) {
    let (lines, counts) = (&mut screen.out, &replayed.tally.counts);
    let most = if screen.verbosity == Verbosity::Verbose { usize::MAX } else { MOST_SHOWN };
    changes(lines, replayed, most);
    broken_facts(lines, replayed);
    failing(lines, replayed, most);
    let is_about_usage = counts.are_usage_only() && screen.verbosity > Verbosity::Quiet;
    if is_about_usage || screen.verbosity == Verbosity::Verbose {
        used(lines, replayed, most);
    }
    if screen.verbosity > Verbosity::Quiet {
        unused(lines, replayed, most);
    }
    lines.gap();
    let style = if replay.is_success() { GOOD } else { BAD };
    lines.styled(style, "Replayed ", wording::summary(counts));
    for note in wording::notes(replay, counts, |text| format!("`{text}`")) {
        lines.line(format!("  {note}"));
    }
}

fn changes(lines: &mut Lines, replayed: &Replayed, most: usize) {
    for (change, groups) in wording::by_change(&replayed.tally.groups) {
        let style = if matches!(change, Change::Gained | Change::Lost) { BAD } else { CAUTION };
        lines.gap();
        lines.styled(style, wording::heading(change), "");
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
        lines.gap();
        lines.styled(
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

fn failing(lines: &mut Lines, replayed: &Replayed, most: usize) {
    let failing: Vec<_> = wording::usage(replayed).filter(|(_, it)| it.errors > 0).collect();
    if !failing.is_empty() {
        lines.gap();
        lines.styled(CAUTION, "Failed to evaluate", "");
    }
    for (label, usage) in failing.iter().take(most) {
        let count = counted(usage.errors, "request");
        lines.line(format!("  {}  ({}): {count}", wording::policy(label), label.place));
    }
    more(lines, failing.len(), most);
}

fn used(lines: &mut Lines, replayed: &Replayed, most: usize) {
    let mut used: Vec<_> = wording::usage(replayed).filter(|(_, it)| !it.is_none()).collect();
    used.sort_by_key(|(_, usage)| std::cmp::Reverse(usage.determined));
    let Some((_, busiest)) = used.first() else { return };
    let width = busiest.determined.to_string().len();
    lines.gap();
    lines.styled(STRONG, "Decisions determined", "");
    for (label, usage) in used.iter().take(most) {
        let mut line = format!("  {:width$}  {}", usage.determined, wording::policy(label));
        if usage.maybe_determined > 0 {
            line += &format!(", and maybe {} more", usage.maybe_determined);
        }
        if let Some(time) = usage.last_seen {
            line += &format!(", last at {time}");
        }
        lines.line(line);
    }
    more(lines, used.len(), most);
}

fn unused(lines: &mut Lines, replayed: &Replayed, most: usize) {
    let unused = wording::unused(replayed);
    if !unused.is_empty() {
        lines.gap();
        lines.styled(STRONG, wording::unused_heading(replayed), "");
    }
    for label in unused.iter().take(most) {
        lines.line(format!("  {}  ({})", wording::policy(label), label.place));
    }
    more(lines, unused.len(), most);
}

fn more(lines: &mut Lines, count: usize, most: usize) {
    if count > most {
        lines.line(format!("  … and {} more; `--verbose` shows them", count - most));
    }
}
