//! Small pieces of wording that every report uses.

use std::collections::BTreeMap;

/// Marks a user's text in a sentence, in the way of the format.
pub(super) type Quote = fn(&str) -> String;

pub(super) fn backticks(text: &str) -> String {
    format!("`{text}`")
}

pub(super) fn curly_quotes(text: &str) -> String {
    format!("“{text}”")
}

/// As in "a, b and 3 more". `format` marks up each item.
pub(super) fn first_few(
    items: &[impl AsRef<str>],
    most: usize,
    format: impl Fn(&str) -> String,
) -> String {
    let named: Vec<String> = items.iter().take(most).map(|it| format(it.as_ref())).collect();
    match items.len() - named.len() {
        0 => named.join(", "),
        others => format!("{} and {others} more", named.join(", ")),
    }
}

/// A count with its noun, as in "1 test" and "2 policies".
pub(super) fn counted(count: usize, noun: &str) -> String {
    let stem = noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u']));
    match (count, stem) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}

/// Each thing that an engine's run left unchecked, with its number of tests.
pub(super) fn unchecked(counts: &BTreeMap<&'static str, usize>) -> Vec<String> {
    counts.iter().map(|(what, count)| format!("{what} {}", counted(*count, "test"))).collect()
}

/// Source text on one line, and not too long to take in.
pub(super) fn one_line(text: &str) -> String {
    const LONGEST: usize = 160;
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    shortened(&lines.join(" "), LONGEST)
}

/// Cuts a text after some bytes, and marks the cut.
pub(super) fn shortened(text: &str, longest: usize) -> String {
    let end = text.floor_char_boundary(longest);
    if end < text.len() { format!("{}…", &text[..end]) } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_noun_agrees_with_its_count() {
        let words = [counted(1, "policy"), counted(0, "policy"), counted(2, "key")];
        assert_eq!(words, ["1 policy", "0 policies", "2 keys"]);
    }

    #[test]
    fn a_long_text_is_cut_between_characters() {
        assert_eq!(one_line("a &&\n\n  b"), "a && b");
        assert_eq!(one_line(&"€".repeat(60)), format!("{}…", "€".repeat(53)));
    }
}
