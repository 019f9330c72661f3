//! Source text on a page: numbered lines, or the difference between two versions.

use serde::Serialize;

use super::text::{Text, Tone};

/// Past this many pairs of changed lines, all old ones are shown and then all new ones.
const MOST_COMPARED: usize = 250_000;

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
        let [before, after] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
        let start = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
        let ends = before[start..].iter().rev().zip(after[start..].iter().rev());
        let end = ends.take_while(|(old, new)| old == new).count();
        let mut code = Self::default();
        code.add("", Tone::Plain, &before[..start]);
        code.compare(&before[start..before.len() - end], &after[start..after.len() - end]);
        code.add("", Tone::Plain, &before[before.len() - end..]);
        code
    }

    /// Keeps the longest run of lines that both have in the same order.
    fn compare(&mut self, before: &[&str], after: &[&str]) {
        let (mut old, mut new) = (0, 0);
        if before.len() * after.len() <= MOST_COMPARED {
            let shared = shared_lengths(before, after);
            while old < before.len() && new < after.len() {
                if before[old] == after[new] {
                    self.add("", Tone::Plain, &[before[old]]);
                    old += 1;
                    new += 1;
                } else if shared[old + 1][new] >= shared[old][new + 1] {
                    self.add("−", Tone::Bad, &[before[old]]);
                    old += 1;
                } else {
                    self.add("+", Tone::Good, &[after[new]]);
                    new += 1;
                }
            }
        }
        self.add("−", Tone::Bad, &before[old..]);
        self.add("+", Tone::Good, &after[new..]);
    }

    fn add(&mut self, sign: &str, tone: Tone, lines: &[&str]) {
        for line in lines {
            self.0.push(Line { gutter: sign.into(), tone, text: line.into(), remarks: Vec::new() });
        }
    }
}

/// How many lines the rest of each list have in common, from each pair of positions.
fn shared_lengths(before: &[&str], after: &[&str]) -> Vec<Vec<usize>> {
    let mut shared = vec![vec![0; after.len() + 1]; before.len() + 1];
    for old in (0..before.len()).rev() {
        for new in (0..after.len()).rev() {
            shared[old][new] = if before[old] == after[new] {
                shared[old + 1][new + 1] + 1
            } else {
                shared[old + 1][new].max(shared[old][new + 1])
            };
        }
    }
    shared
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
