//! The grants as an HTML page.

use super::layout::{self, Count, Layout, Section};
use crate::report::html::page::{Group, Page};
use crate::report::html::table::Table;
use crate::report::html::text::{Text, Tone};
use crate::report::privacy::Privacy;
use crate::report::words::curly_quotes;
use crate::workspace::questions::access::Access;

pub(super) fn page(access: &Access, privacy: Privacy) -> Option<String> {
    let listing = match &access.result {
        Ok(listing) => listing,
        Err(errors) => {
            let mut page = Page::new("access", Tone::Bad, "Access could not be listed");
            page.diagnostics(errors.iter(), &access.info.warnings);
            return page.finish();
        }
    };
    let grants = &listing.grants;
    let mut page = Page::new("access", Tone::Plain, layout::summary(grants));
    if let Some(provenance) = &access.provenance {
        page.subject(provenance);
    }
    let count = Count::of(&grants.all);
    page.figure("Always", count.always, "allowed in every context");
    page.figure("Conditional", count.conditional, "depend on the context");
    page.figure("Denied", grants.combinations - grants.all.len(), "in every context");
    for sentence in layout::assumptions(listing, &access.selection, privacy, curly_quotes) {
        page.note(Tone::Plain, sentence);
    }
    page.diagnostics([], &access.info.warnings);

    let layout = Layout::new(grants, &access.selection);
    let words = layout.words;
    let groups = layout.sections.iter().map(|section| group(section, words.entity));
    page.section(&format!("By {}", words.heading.to_lowercase()), groups);
    if !layout.without.is_empty() {
        let mut table = Table::new([words.heading]);
        for name in &layout.without {
            table.row([name]);
        }
        let group = Group::new(Tone::Plain, layout.without_heading()).table(table);
        page.section("Without a grant", [group]);
    }
    page.finish()
}

/// Each entity has a row of its own, so that a search for it shows nothing else.
fn group(section: &Section<'_>, entity: &str) -> Group {
    let mut table = Table::new([entity, "Actions", "Certainty", "Policies"]);
    let mut rows = Vec::new();
    for (position, block) in section.blocks.iter().enumerate() {
        rows.extend(block.entities.iter().map(|name| (*name, position)));
    }
    rows.sort_unstable();
    for (name, position) in rows {
        let block = &section.blocks[position];
        let tone = if block.basis.is_always() { Tone::Good } else { Tone::Caution };
        let rules = block.basis.reasons.iter().map(|reason| {
            let place = Text::toned(Tone::Aside, format!(" {}", reason.place));
            Text::from(layout::rule(reason)).and(place)
        });
        let certainty = Text::toned(tone, layout::certainty(block.basis));
        table.row([name.into(), block.actions.join(", ").into(), certainty, Text::lines(rules)]);
    }
    Group::new(Tone::Plain, section.name).remark(section.count.describe()).table(table)
}
