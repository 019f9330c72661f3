//! Puts users' text into Markdown so that it stays text.

use super::screen::visible;
use super::words::shortened;

const LONGEST_CODE: usize = 300;

/// A code span, cut if it is long.
pub(super) fn code(text: &str) -> String {
    whole_code(&shortened(&visible(text), LONGEST_CODE))
}

/// A code span of any length.
pub(super) fn whole_code(text: &str) -> String {
    let text = visible(text);
    let fence = "`".repeat(longest_fence(&text) + 1);
    let pad = if text.is_empty() || text.contains('`') || text.ends_with('\\') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A code block that none of its lines can close.
pub(super) fn block(language: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let text: String =
        lines.into_iter().map(|line| format!("{}\n", visible(line.as_ref()))).collect();
    let fence = "`".repeat(longest_fence(&text).max(2) + 1);
    format!("{fence}{language}\n{text}{fence}\n")
}

/// One of our sentences, which has users' text in backticks. If that text has backticks of its
/// own, some of it falls outside them, so whatever could be markup becomes code as well.
pub(super) fn sentence(text: &str) -> String {
    const LONGEST: usize = 1_000;
    let mut written = String::new();
    for (index, piece) in text[..text.floor_char_boundary(LONGEST)].split('`').enumerate() {
        let is_prose = |letter: char| letter.is_alphanumeric() || " .,:;()'/-?".contains(letter);
        let is_link = piece.contains("://") || piece.contains("www.");
        if piece.is_empty() || index % 2 == 0 && piece.chars().all(is_prose) && !is_link {
            written += piece;
        } else {
            // Two spans that touch would run into each other.
            if written.ends_with('`') {
                written.push(' ');
            }
            written += &code(piece);
        }
    }
    if text.len() > LONGEST { written + "…" } else { written }
}

/// Code spans with commas between them.
pub(super) fn codes(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    texts.into_iter().map(|text| whole_code(text.as_ref())).collect::<Vec<_>>().join(", ")
}

/// One line of a table.
pub(super) fn row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    // A backslash before an escaped bar would undo the escape.
    let escaped = |cell: &str| cell.replace("\\|", "\\ |").replace('|', "\\|");
    let cells: Vec<String> = cells.into_iter().map(|cell| escaped(cell.as_ref())).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// The first two lines of a table.
pub(super) fn header(columns: &[&str]) -> String {
    format!("{}|{}\n", row(columns), "---|".repeat(columns.len()))
}

fn longest_fence(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backtick_in_a_name_lets_no_markup_out() {
        assert_eq!(sentence("the policy `a` changed"), "the policy `a` changed");
        assert_eq!(sentence("the policy `a`<b>@all`` changed"), "the policy `a` `<b>@all` changed");
    }

    #[test]
    fn a_line_cannot_close_its_block() {
        assert_eq!(block("diff", ["  ```"]), "````diff\n  ```\n````\n");
    }
}
