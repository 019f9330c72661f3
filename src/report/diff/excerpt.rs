//! An edit as a diff that is small enough to take in.

use crate::report::line_diff::{self, Mark};

const MOST_LINES: usize = 14;
const LONGEST_LINE: usize = 200;
/// What is kept of a long line before the place where it changes.
const LEAD_IN: usize = 40;

/// The changed lines, each with its sign, and one line on either side.
pub(super) fn lines(before: &str, after: &str) -> Vec<(Mark, String)> {
    let all = line_diff::compare(before, after);
    let is_near_a_change = |index: usize| {
        let around = &all[index.saturating_sub(1)..all.len().min(index + 2)];
        around.iter().any(|(mark, _)| *mark != Mark::Kept)
    };
    let shown: Vec<usize> = (0..all.len()).filter(|index| is_near_a_change(*index)).collect();
    let mut lines = Vec::new();
    for (position, &index) in shown.iter().enumerate() {
        if position == MOST_LINES {
            lines.push((Mark::Kept, format!("  … and {} more lines", shown.len() - position)));
            break;
        }
        if position > 0 && shown[position - 1] + 1 != index {
            lines.push((Mark::Kept, "  …".into()));
        }
        let (mark, text) = all[index];
        let sign = match mark {
            Mark::Kept => ' ',
            Mark::Removed => '-',
            Mark::Added => '+',
        };
        let others = all.iter().filter(|(other, _)| *other != mark && *other != Mark::Kept);
        lines.push((mark, format!("{sign} {}", shortened(text, others.map(|(_, text)| *text)))));
    }
    lines
}

/// The part of a long line in which it starts to differ from the most alike of some others.
fn shortened<'t>(line: &str, others: impl Iterator<Item = &'t str>) -> String {
    if line.len() <= LONGEST_LINE {
        return line.to_owned();
    }
    let shared = |other: &str| line.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let start = others.map(shared).max().unwrap_or(0).saturating_sub(LEAD_IN);
    let (start, end) =
        (line.floor_char_boundary(start), line.floor_char_boundary(start + LONGEST_LINE));
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{}{}", dots(start > 0), &line[start..end], dots(end < line.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_at_the_end_of_a_long_line_is_shown() {
        let padding = "é".repeat(500);
        let shown = lines(&format!("{padding} > 2"), &format!("{padding} > 1"));
        assert!(shown[0].1.starts_with("- …") && shown[0].1.ends_with("> 2"));
        assert!(shown[1].1.starts_with("+ …") && shown[1].1.ends_with("> 1"));
    }

    #[test]
    fn lines_far_from_an_edit_are_left_out() {
        let shown = lines("x\na\nb\nc\ny", "a\nb\nc");
        let texts: Vec<&str> = shown.iter().map(|(_, text)| text.as_str()).collect();
        assert_eq!(texts, ["- x", "  a", "  …", "  c", "- y"]);
    }
}
