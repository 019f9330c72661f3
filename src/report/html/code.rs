//! Source text on a page: numbered lines, or the difference between two versions.

use serde::Serialize;

use super::text::{Text, Tone};
use crate::report::line_diff::{self, Mark};

/// Lines of source.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Code(pub(super) Vec<Line>);

/// One line, and what is to be said under it.
#[derive(Debug, Default, Serialize)]
pub(super) struct Line {
    /// Its number, or the sign of a change.
    pub(super) gutter: String,
    pub(super) tone: Tone,
    pub(super) text: Text,
    pub(super) remarks: Vec<(Text, Code)>,
}

impl Code {
    /// Marks the lines that only one version has.
    pub(crate) fn diff(before: &str, after: &str) -> Self {
        let mut lines = Vec::new();
        for (mark, text) in line_diff::compare(before, after) {
            let (sign, tone) = match mark {
                Mark::Kept => ("", Tone::Plain),
                Mark::Removed => ("−", Tone::Bad),
                Mark::Added => ("+", Tone::Good),
            };
            lines.push(Line { gutter: sign.into(), tone, text: text.into(), remarks: Vec::new() });
        }
        Self(lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(before: &str, after: &str) -> String {
        let code = Code::diff(&before.replace(' ', "\n"), &after.replace(' ', "\n"));
        code.0.iter().map(|line| format!("{}{} ", line.gutter, line.text)).collect()
    }

    #[test]
    fn lines_between_two_edits_are_not_marked() {
        assert_eq!(diff("a b c d e", "a x c y e"), "a −b +x c −d +y e ");
        assert_eq!(diff("a", "a a"), "a +a ");
        assert_eq!(diff("a b", ""), "−a −b ");
    }
}
