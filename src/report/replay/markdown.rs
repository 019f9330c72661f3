//! A replay as Markdown, short enough for a comment on a pull request.

use super::wording;
use crate::report::markdown::{code, codes, header, row, sentence};
use crate::report::words::{counted, one_line};
use crate::workspace::questions::replay::{Replay, Replayed};

/// Entries of each list.
const MOST_SHOWN: usize = 20;

pub(super) fn document(replay: &Replay) -> String {
    let mut text =
        format!("## Replay {}\n\n", if replay.is_success() { "passed" } else { "failed" });
    if let Some(Replayed { tally, .. }) = &replay.replayed {
        text += &format!("Replayed {}\n\n", wording::summary(&tally.counts));
        for note in wording::notes(replay, &tally.counts, code) {
            text += &format!("- {note}\n");
        }
    }
    for (label, all) in [("Error", &replay.errors), ("Warning", &replay.info.warnings)] {
        for diagnostic in all.iter().take(MOST_SHOWN) {
            text += &format!("- **{label}:** {}\n", sentence(&diagnostic.summary()));
        }
        text += &more(all.len());
    }
    if let Some(replayed) = &replay.replayed {
        text += &changes(replayed);
        text += &policies_and_facts(replayed);
    }
    text
}

fn changes(replayed: &Replayed) -> String {
    let mut text = String::new();
    for (change, groups) in wording::by_change(&replayed.tally.groups) {
        text += &format!("\n### {}\n\n", wording::heading(change));
        text += &header(&["Action", "How many", "Why", "For example"]);
        for group in groups.iter().take(MOST_SHOWN) {
            let example = group.examples.first();
            let example =
                example.map(|it| format!("{} on {}", code(&it.principal), code(&it.resource)));
            text += &row([
                code(&group.key.action),
                wording::size(group),
                wording::cause(group, replayed, code),
                example.unwrap_or_default(),
            ]);
        }
        text += &more(groups.len());
    }
    text
}

fn policies_and_facts(replayed: &Replayed) -> String {
    let mut text = String::new();
    if !replayed.tally.broken_facts.is_empty() {
        text += "\n### Assumed facts that real requests break\n\n";
    }
    for fact in &replayed.tally.broken_facts {
        text += &format!("- {}: {}\n", code(&one_line(&fact.text)), counted(fact.count, "request"));
    }
    let failing = wording::usage(replayed).filter(|(_, usage)| usage.errors > 0);
    let failing: Vec<_> = failing.map(|(label, _)| label).collect();
    for (heading, labels) in [
        ("Failed to evaluate".to_owned(), failing),
        (wording::unused_heading(replayed), wording::unused(replayed)),
    ] {
        if !labels.is_empty() {
            let ids = codes(labels.iter().take(MOST_SHOWN).map(|label| &label.id));
            text += &format!("\n### {heading}\n\n{ids}\n{}", more(labels.len()));
        }
    }
    text
}

fn more(count: usize) -> String {
    if count > MOST_SHOWN {
        format!("\n… and {} more.\n", count - MOST_SHOWN)
    } else {
        String::new()
    }
}
