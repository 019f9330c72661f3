//! What `test --update` changed.

use precedent_base::input::paths;

use crate::workspace::update::UpdatedFile;

const MOST_LISTED: usize = 20;

/// The file, and then who gained and lost access, as lines.
pub(crate) fn updated_file(file: &UpdatedFile) -> Vec<String> {
    let mut lines = vec![format!("Updated {}", paths::short(&file.path))];
    for (change, cells) in [("gained", &file.gained), ("lost", &file.lost)] {
        for cell in cells.iter().take(MOST_LISTED) {
            lines.push(format!("  {change:<6} {cell}"));
        }
        if cells.len() > MOST_LISTED {
            lines.push(format!("  and {} more {change}", cells.len() - MOST_LISTED));
        }
    }
    lines
}
