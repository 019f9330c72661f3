//! The grants as text.

use super::layout::{self, Layout, Section};
use crate::cedar::analysis::questions::access::axes::Selection;
use crate::report::screen::{CAUTION, GOOD, Lines, STRONG, Screen, Verbosity};
use crate::report::words::backticks;
use crate::workspace::questions::access::Listing;

const WIDTH: usize = 100;

pub(super) fn write(screen: &mut Screen, listing: &Listing, selection: &Selection) {
    let lines = &mut screen.out;
    if screen.verbosity > Verbosity::Quiet {
        let layout = Layout::new(&listing.grants, selection);
        for section in &layout.sections {
            write_section(lines, section, layout.words.preposition);
        }
        if !layout.without.is_empty() {
            lines.heading(STRONG, layout.without_heading(), "");
            wrapped(lines, "  ", &layout.without);
        }
        lines.gap();
    }
    lines.styled(STRONG, "Access: ", layout::summary(&listing.grants));
    for sentence in layout::assumptions(listing, selection, lines.privacy, backticks) {
        lines.line(format!("  {sentence}"));
    }
}

fn write_section(lines: &mut Lines, section: &Section<'_>, preposition: &str) {
    lines.heading(STRONG, section.name, format!(": {}", section.count.describe()));
    for block in &section.blocks {
        let style = if block.basis.is_always() { GOOD } else { CAUTION };
        let head = format!("  {}:", layout::certainty(block.basis));
        lines.styled(style, head, format!(" {}", block.actions.join(", ")));
        wrapped(lines, &format!("    {preposition} "), &block.entities);
        for reason in &block.basis.reasons {
            lines.line(format!("    {}  ({})", layout::rule(reason), reason.place));
        }
    }
}

/// Names with commas between them, on as many lines as they need.
fn wrapped(lines: &mut Lines, head: &str, names: &[&str]) {
    let mut line = head.to_owned();
    for (index, name) in names.iter().enumerate() {
        if index > 0 && line.len() + name.len() + 3 > WIDTH {
            lines.line(format!("{line},"));
            line = " ".repeat(head.len());
        } else if index > 0 {
            line += ", ";
        }
        line += name;
    }
    lines.line(line);
}
