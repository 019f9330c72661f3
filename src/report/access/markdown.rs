//! The grants as a Markdown document.

use super::layout::{self, Layout};
use crate::report::markdown::{codes, header, row, sentence, whole_code};
use crate::report::privacy::Privacy;
use crate::workspace::questions::access::Access;

pub(super) fn document(access: &Access, privacy: Privacy) -> String {
    let listing = match &access.result {
        Ok(listing) => listing,
        Err(errors) => {
            let items = errors.iter().map(|it| format!("- {}\n", sentence(&it.summary())));
            return format!("# Access could not be listed\n\n{}", items.collect::<String>());
        }
    };
    let mut text = format!("# Access\n\n{}\n\n", layout::summary(&listing.grants));
    for assumption in layout::assumptions(listing, &access.selection, privacy, whole_code) {
        text += &format!("- {assumption}\n");
    }
    for warning in &access.info.warnings {
        text += &format!("- **Warning:** {}\n", sentence(&warning.summary()));
    }
    let layout = Layout::new(&listing.grants, &access.selection);
    let entities = format!("{}s", layout.words.entity);
    for section in &layout.sections {
        text += &format!("\n## {}\n\n{}\n\n", whole_code(section.name), section.count.describe());
        text += &header(&["Certainty", "Actions", &entities, "Policies"]);
        for block in &section.blocks {
            let mut rules = Vec::new();
            for reason in &block.basis.reasons {
                let place = whole_code(&reason.place.to_string());
                rules.push(format!("{} at {place}", whole_code(&layout::rule(reason))));
            }
            let certainty = layout::certainty(block.basis).to_owned();
            text += &row([
                certainty,
                codes(&block.actions),
                codes(&block.entities),
                rules.join("<br>"),
            ]);
        }
    }
    if !layout.without.is_empty() {
        text += &format!("\n## {}\n\n{}\n", layout.without_heading(), codes(&layout.without));
    }
    text
}
