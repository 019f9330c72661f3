//! Mutants as people read them: the lines that each changes, and those of one condition together.

use foldhash::HashMap;
use precedent_base::input::Span;
use precedent_base::model::{Mutant, Shift};

use crate::analysis::mutation::{Mutation, Status, Trial};

const MOST_LINES: usize = 6;
const LONGEST_LINE: usize = 400;

/// Of a long line, this many bytes are shown on each side of an edit.
const SURROUNDINGS: usize = 100;

/// The lines that an edit changes, without their common indentation.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct ChangedLines {
    pub(super) before: Vec<String>,
    pub(super) after: Vec<String>,
}

impl ChangedLines {
    pub(super) fn of(mutant: &Mutant) -> Self {
        let source = &mutant.source;
        let lines = source.lines_of(mutant.span);
        let start = lines.start.max(mutant.span.start.saturating_sub(SURROUNDINGS));
        let end = lines.end.min(mutant.span.end + SURROUNDINGS);
        let around =
            Span::new(source.text.ceil_char_boundary(start), source.text.floor_char_boundary(end));
        let is_cut = |outside: Span| !source.slice(outside).trim().is_empty();
        let head = if is_cut(Span::new(lines.start, around.start)) { "…" } else { "" };
        let tail = if is_cut(Span::new(around.end, lines.end)) { "…" } else { "" };
        let edited = source.edited(around, mutant.span, &mutant.replacement);
        Self::between(
            &format!("{head}{}{tail}", source.slice(around)),
            &format!("{head}{edited}{tail}"),
        )
    }

    fn between(before: &str, after: &str) -> Self {
        let (mut before, mut after) = (filled_lines(before), filled_lines(after));
        while !before.is_empty() && before.last() == after.last() {
            before.pop();
            after.pop();
        }
        let same = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
        let (before, after) = (&before[same..], &after[same..]);
        let indent_of = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let indent = before.iter().chain(after).map(indent_of).min().unwrap_or(0);
        Self { before: shortened(before, indent), after: shortened(after, indent) }
    }
}

fn filled_lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}

fn shortened(lines: &[&str], indent: usize) -> Vec<String> {
    let mut shown = Vec::new();
    for line in lines.iter().take(MOST_LINES) {
        shown.push(line[indent..line.floor_char_boundary(indent + LONGEST_LINE)].to_owned());
    }
    if lines.len() > MOST_LINES {
        shown.push("…".to_owned());
    }
    shown
}

/// Those that can widen access come first.
pub(super) fn survivors(mutation: &Mutation) -> impl Iterator<Item = &Trial> {
    mutation.trials.iter().filter(|trial| trial.status == Status::Survived)
}

/// Groups the survivors that edit the same condition, at the position of the first of them. Every
/// other trial is a group of its own.
pub(super) fn folded<'t>(trials: impl Iterator<Item = &'t Trial>) -> Vec<Vec<&'t Trial>> {
    let mut groups: Vec<Vec<&Trial>> = Vec::new();
    let mut by_condition = HashMap::default();
    for trial in trials {
        let mut index = groups.len();
        if let (Status::Survived, Some(condition)) = (trial.status, trial.mutant.condition) {
            let position = trial.mutant.source.position(condition.start);
            index = *by_condition.entry(position).or_insert(index);
        }
        match groups.get_mut(index) {
            Some(group) => group.push(trial),
            None => groups.push(vec![trial]),
        }
    }
    groups
}

/// What some folded trials are called.
pub(super) fn name(group: &[&Trial]) -> String {
    match group {
        [only] => only.mutant.operator.name().to_owned(),
        _ => format!("{} edits to one condition", group.len()),
    }
}

/// The lines of each edit, marked `-` and `+`. The `-` lines are not repeated if the previous edit
/// has the same ones.
pub(super) fn diff_lines(group: &[&Trial]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut replaced = None;
    for Trial { mutant, .. } in group {
        let ChangedLines { before, after } = ChangedLines::of(mutant);
        if replaced.as_ref() != Some(&before) || after.is_empty() {
            lines.extend(before.iter().map(|line| format!("- {line}")));
        }
        replaced = Some(before);
        lines.extend(after.iter().map(|line| format!("+ {line}")));
        if group.len() > 1
            && let Some(last) = lines.last_mut()
        {
            *last += &format!("  ({}, {})", mutant.operator.name(), effect_on_access(mutant));
        }
    }
    lines
}

pub(super) fn effect_on_access(mutant: &Mutant) -> &'static str {
    match mutant.shift {
        Shift::Widens => "widens access",
        Shift::Either => "can widen access",
        Shift::Narrows => "narrows access",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lines_that_differ_are_kept() {
        let lines = ChangedLines::between("a\n    b\n      c\nd", "a\n    x\n\nd");
        assert_eq!(lines.before, ["b", "  c"]);
        assert_eq!(lines.after, ["x"]);
    }

    #[test]
    fn a_long_deletion_is_cut_short() {
        let lines = ChangedLines::between(&"a\n".repeat(MOST_LINES + 1), "");
        assert_eq!(lines.before.concat(), "aaaaaa…");
        assert!(lines.after.is_empty());
    }
}
