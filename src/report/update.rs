//! What `test --update` and `--update-all` changed.

use precedent_base::input::paths;

use super::words::counted;
use crate::workspace::update::{Updated, UpdatedFile};

const MOST_LISTED: usize = 20;

/// Each file with who gained and lost access, and then what was left as it is.
pub(crate) fn updated(updated: &Updated) -> Vec<String> {
    let mut lines: Vec<String> = updated.files.iter().flat_map(updated_file).collect();
    if updated.singles_left > 0 {
        lines.push(format!(
            "`--update` rewrites only matrices, so it left {}. If the change is meant, use \
             `--update-all`.",
            counted(updated.singles_left, "failing request")
        ));
    }
    lines
}

fn updated_file(file: &UpdatedFile) -> Vec<String> {
    let mut lines = vec![format!("Updated {}", paths::short(&file.path))];
    let kinds = [("gained", &file.gained), ("lost", &file.lost), ("new reasons", &file.explained)];
    for (change, tests) in kinds {
        for test in tests.iter().take(MOST_LISTED) {
            lines.push(format!("  {change:<6} {test}"));
        }
        if tests.len() > MOST_LISTED {
            lines.push(format!("  and {} more {change}", tests.len() - MOST_LISTED));
        }
    }
    lines
}
