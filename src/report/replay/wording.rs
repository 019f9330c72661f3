//! The words and selections that the formats of `replay` share.

use precedent_base::input::paths;

use crate::analysis::replay::{Change, Counts, Example, Group, Usage};
use crate::report::words::{Quote, counted};
use crate::workspace::questions::replay::{PolicyLabel, Replay, Replayed};

pub(super) const EVERY_RECORD: &str = "`replay --format csv` lists every changed request.";

pub(super) fn summary(counts: &Counts) -> String {
    let mut kinds = vec![(counts.uncompared, "decided")];
    if !counts.are_usage_only() {
        kinds = vec![
            (counts.unchanged, "unchanged"),
            (counts.gained, "gained"),
            (counts.lost, "lost"),
            (counts.maybe_gained, "maybe gained"),
            (counts.maybe_lost, "maybe lost"),
            (counts.unknown, "unknown"),
        ];
    }
    kinds.extend([(counts.unreadable, "unreadable"), (counts.invalid, "invalid")]);
    kinds.retain(|(count, _)| *count > 0);
    let kinds: Vec<String> = kinds.iter().map(|(count, kind)| format!("{count} {kind}")).collect();
    if kinds.is_empty() {
        return "no records.".into();
    }
    format!("{}: {}.", counted(counts.records, "record"), kinds.join(", "))
}

/// What the counts were compared with, and what they leave open, a sentence each.
pub(super) fn notes(replay: &Replay, counts: &Counts, quote: Quote) -> Vec<String> {
    let mut notes = Vec::new();
    match &replay.old {
        _ if counts.records == counts.bad() => {}
        Some(old) => notes.push(format!("Compared with {}.", quote(&old.label()))),
        None if counts.are_usage_only() => notes.push(
            "Nothing was compared: there is no old version, and no record has a decision.".into(),
        ),
        None => notes.push("Compared with the logged decisions.".into()),
    }
    notes.extend(replay.notes.iter().map(|note| requoted(note, quote)));
    let unlogged = if counts.are_usage_only() { 0 } else { counts.uncompared };
    for (count, what) in [
        (unlogged, "No logged decision, so counted as unknown"),
        (counts.without_context, "No context, so conditions on it are unknown"),
        (counts.with_unknown_entities, "A principal or resource that is not among the entities"),
    ] {
        if count > 0 {
            notes.push(format!("{what}: {}.", counted(count, "record")));
        }
    }
    if counts.other_events > 0 {
        notes.push(format!(
            "Skipped because they are not authorization requests: {}.",
            counted(counts.other_events, "event")
        ));
    }
    match &replay.suggested {
        Some((_, 0)) => notes.push("There is no test to suggest, so no file was written.".into()),
        Some((path, tests)) => {
            notes.push(format!(
                "Wrote {} to {}.",
                counted(*tests, "test"),
                quote(&paths::short(path))
            ));
        }
        None => {}
    }
    notes
}

/// Replaces the backticks around the one name in a sentence with the format's own quotes.
fn requoted(sentence: &str, quote: Quote) -> String {
    let parts =
        sentence.split_once('`').and_then(|(start, rest)| Some((start, rest.rsplit_once('`')?)));
    match parts {
        Some((start, (name, end))) => format!("{start}{}{end}", quote(name)),
        None => sentence.to_owned(),
    }
}

pub(super) fn heading(change: Change) -> &'static str {
    match change {
        Change::Gained => "Gained: denied before, allowed now",
        Change::Lost => "Lost: allowed before, denied now",
        Change::MaybeGained => "Maybe gained: it depends on what the log leaves out",
        Change::MaybeLost => "Maybe lost: it depends on what the log leaves out",
        Change::Unknown => "Unknown: it may change either way",
    }
}

/// The groups of each kind of change.
pub(super) fn by_change(groups: &[Group]) -> impl Iterator<Item = (Change, &[Group])> {
    groups.chunk_by(|a, b| a.key.change == b.key.change).map(|same| (same[0].key.change, same))
}

pub(super) fn size(group: &Group) -> String {
    let about = if group.principals.is_exact() { "" } else { "about " };
    let principals = counted(group.principals.count(), "principal");
    format!("{} by {about}{principals}", counted(group.count, "request"))
}

/// The policies that make the difference, each with where it is.
pub(super) fn cause(group: &Group, replayed: &Replayed, quote: Quote) -> String {
    let mut causes = Vec::new();
    for id in &group.key.policies {
        let is_it = |label: &&PolicyLabel| label.id == *id;
        let (label, gone) = match replayed.policies.iter().find(is_it) {
            Some(label) => (Some(label), ""),
            None => (replayed.old_policies.iter().find(is_it), "removed from "),
        };
        causes.push(match label {
            Some(label) => {
                let place = quote(&label.place.to_string());
                format!("{} {} ({gone}{place})", label.effect.name(), quote(id))
            }
            None => quote(id),
        });
    }
    match group.key.change {
        _ if !causes.is_empty() => format!("through {}", causes.join(", ")),
        Change::Lost => "as no permit applies".into(),
        Change::MaybeLost => "as no permit is sure to apply".into(),
        Change::Gained | Change::MaybeGained | Change::Unknown => "through no single policy".into(),
    }
}

pub(super) fn logged_at(example: &Example) -> String {
    format!("{}:{}", example.file, example.line)
}

/// Each policy and link of the new version, with its counts.
pub(super) fn usage(replayed: &Replayed) -> impl Iterator<Item = (&PolicyLabel, &Usage)> {
    replayed.policies.iter().zip(&replayed.tally.usage)
}

/// Nothing if no record was decided, since every policy would look unused.
pub(super) fn unused(replayed: &Replayed) -> Vec<&PolicyLabel> {
    let counts = &replayed.tally.counts;
    if counts.records == counts.bad() {
        return Vec::new();
    }
    usage(replayed).filter(|(_, usage)| usage.is_none()).map(|(label, _)| label).collect()
}

pub(super) fn unused_heading(replayed: &Replayed) -> String {
    let has_links = replayed.policies.iter().any(|label| label.template.is_some());
    format!(
        "Determined no decision: {} of {}{}",
        unused(replayed).len(),
        counted(replayed.policies.len(), "policy"),
        if has_links { " and links" } else { "" }
    )
}

/// As in `permit share-1, a link of share`.
pub(super) fn policy(label: &PolicyLabel) -> String {
    let link = label.template.as_ref().map(|template| format!(", a link of {template}"));
    format!("{} {}{}", label.effect.name(), label.id, link.unwrap_or_default())
}
