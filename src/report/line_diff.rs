//! The lines in which two texts differ.

/// Past this many pairs of changed lines, all old ones are listed and then all new ones.
const MOST_COMPARED: usize = 250_000;

/// Which of the texts has a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Kept,
    Removed,
    Added,
}

/// Keeps the longest run of lines that both have in the same order.
pub(super) fn compare<'t>(before: &'t str, after: &'t str) -> Vec<(Mark, &'t str)> {
    let before: Vec<&str> = before.lines().collect();
    let after: Vec<&str> = after.lines().collect();
    let start = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
    let ends = before[start..].iter().rev().zip(after[start..].iter().rev());
    let end = ends.take_while(|(old, new)| old == new).count();

    let mut lines = Vec::new();
    let mut add = |mark, texts: &[&'t str]| lines.extend(texts.iter().map(|text| (mark, *text)));
    add(Mark::Kept, &before[..start]);
    let (mut old, mut new) = (&before[start..before.len() - end], &after[start..after.len() - end]);
    if old.len() * new.len() <= MOST_COMPARED {
        let shared = shared_lengths(old, new);
        while !old.is_empty() && !new.is_empty() {
            if old[0] == new[0] {
                add(Mark::Kept, &old[..1]);
                (old, new) = (&old[1..], &new[1..]);
            } else if shared[old.len() - 1][new.len()] >= shared[old.len()][new.len() - 1] {
                add(Mark::Removed, &old[..1]);
                old = &old[1..];
            } else {
                add(Mark::Added, &new[..1]);
                new = &new[1..];
            }
        }
    }
    add(Mark::Removed, old);
    add(Mark::Added, new);
    add(Mark::Kept, &before[before.len() - end..]);
    lines
}

/// How many lines the ends of the two lists have in common, for each pair of lengths.
fn shared_lengths(before: &[&str], after: &[&str]) -> Vec<Vec<usize>> {
    let mut shared = vec![vec![0; after.len() + 1]; before.len() + 1];
    for old in 1..=before.len() {
        for new in 1..=after.len() {
            shared[old][new] = if before[before.len() - old] == after[after.len() - new] {
                shared[old - 1][new - 1] + 1
            } else {
                shared[old - 1][new].max(shared[old][new - 1])
            };
        }
    }
    shared
}

#[cfg(test)]
mod tests {
    use super::Mark::{Added, Kept, Removed};
    use super::*;

    #[test]
    fn lines_between_two_edits_are_kept() {
        let lines = compare("a\nb\nc\nd", "a\nx\nc");
        assert_eq!(lines, [(Kept, "a"), (Removed, "b"), (Added, "x"), (Kept, "c"), (Removed, "d")]);
        assert_eq!(compare("a", "a\na"), [(Kept, "a"), (Added, "a")]);
    }
}
