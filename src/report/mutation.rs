//! The result of `mutate`.

mod wire;

use std::io;

use anstyle::AnsiColor;
use foldhash::HashMap;

use self::wire::{MutationJson, status_name};
use super::annotation::Annotation;
use super::formats::Report;
use super::json::JsonOutput;
use super::screen::{BAD, CAUTION, GOOD, Lines, STRONG, Screen, Verbosity};
use super::words::counted;
use super::{diagnostics, github, html, run};
use crate::analysis::mutation::{Mutation, Status, Trial};
use crate::input::{Span, paths};
use crate::model::{Mutant, Shift};

const MOST_LINES: usize = 6;
/// Of a long line, this many bytes on each side of the edit.
const SURROUNDINGS: usize = 100;

impl Report for Mutation {
    fn is_success(&self) -> bool {
        Self::is_success(self)
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, self.all_warnings());
        diagnostics::errors(&mut screen.err, self.all_errors());
        if self.trials.is_empty() {
            return run::failures(screen, &self.baseline);
        }
        if !self.are_trials_printed {
            settled_trials(screen, &self.trials);
        }
        for exemption in &self.exemptions {
            screen.out.styled(
                CAUTION,
                "Exempt:",
                format!(" {} ({}): {}", exemption.policy, exemption.place, exemption.reason),
            );
        }
        summary(&mut screen.out, self);
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        out.write(&MutationJson::new(self))
    }

    fn annotations(&self) -> Vec<Annotation> {
        let mut all = self.baseline.annotations();
        all.extend(github::diagnostics(&self.errors, &self.warnings));
        if let Some(message) = shortfall(self) {
            all.push(Annotation::new("error", None, "Mutation score", message));
        }
        for group in folded(self.trials.iter().filter(|trial| trial.status == Status::Survived)) {
            let mutant = &group[0].mutant;
            let title = format!("No test notices {} in {}", edits(&group), mutant.policy_id);
            let text = diff_lines(&group).join("\n");
            all.push(Annotation::new("warning", Some(&mutant.place()), title, text));
        }
        all
    }

    fn html(&self) -> Option<String> {
        html::page(&self.baseline, Some(self))
    }
}

/// The mutants that the verbosity asks for, each followed by a blank line.
pub(crate) fn settled_trials(screen: &mut Screen, trials: &[Trial]) {
    let verbosity = screen.verbosity;
    let is_shown = |trial: &&Trial| match verbosity {
        Verbosity::Quiet => false,
        Verbosity::Normal => matches!(trial.status, Status::Survived | Status::Listed),
        Verbosity::Verbose => true,
    };
    for group in folded(trials.iter().filter(is_shown)) {
        write_group(&mut screen.out, &group);
        screen.out.gap();
    }
}

/// The survivors of one condition together, where the first of them stood, and other trials alone.
fn folded<'t>(trials: impl Iterator<Item = &'t Trial>) -> Vec<Vec<&'t Trial>> {
    let mut groups: Vec<Vec<&Trial>> = Vec::new();
    let mut by_condition = HashMap::default();
    for trial in trials {
        let mut index = groups.len();
        if let (Status::Survived, Some(condition)) = (trial.status, trial.mutant.condition) {
            index =
                *by_condition.entry(trial.mutant.source.position(condition.start)).or_insert(index);
        }
        match groups.get_mut(index) {
            Some(group) => group.push(trial),
            None => groups.push(vec![trial]),
        }
    }
    groups
}

fn edits(group: &[&Trial]) -> String {
    match group {
        [only] => only.mutant.operator.name().to_owned(),
        _ => format!("{} edits to one condition", group.len()),
    }
}

/// The lines of each edit. Those that it replaces are left out if the edit before replaced them too.
fn diff_lines(group: &[&Trial]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut replaced = None;
    for Trial { mutant, .. } in group {
        let [before, after] = diff(mutant);
        if replaced.as_ref() != Some(&before) || after.is_empty() {
            lines.extend(before.iter().map(|line| format!("- {line}")));
        }
        replaced = Some(before);
        lines.extend(after.iter().map(|line| format!("+ {line}")));
        if let ([_, _, ..], Some(last)) = (group, lines.last_mut()) {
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

/// The lines that an edit touches, before and after, without their common indentation.
pub(super) fn diff(mutant: &Mutant) -> [Vec<String>; 2] {
    let source = &mutant.source;
    let lines = source.lines_of(mutant.span);
    let start = source
        .text
        .ceil_char_boundary(lines.start.max(mutant.span.start.saturating_sub(SURROUNDINGS)));
    let around = Span::new(
        start,
        source.text.floor_char_boundary(lines.end.min(mutant.span.end + SURROUNDINGS)),
    );
    let texts =
        [source.slice(around).to_owned(), source.edited(around, mutant.span, &mutant.replacement)];
    let [mut before, mut after] = texts.each_ref().map(|text| {
        text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect::<Vec<_>>()
    });
    while !before.is_empty() && before.last() == after.last() {
        before.pop();
        after.pop();
    }
    let same = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
    let sides = [&before[same..], &after[same..]];
    let indent = sides
        .iter()
        .copied()
        .flatten()
        .map(|line| line.len() - line.trim_start_matches([' ', '\t']).len())
        .min()
        .unwrap_or(0);
    sides.map(|lines| {
        let shown = lines
            .iter()
            .take(MOST_LINES)
            .map(|line| line[indent..line.floor_char_boundary(indent + 400)].to_owned());
        shown.chain((lines.len() > MOST_LINES).then(|| "…".to_owned())).collect()
    })
}

/// The first of a group is the likeliest to widen access.
fn write_group(lines: &mut Lines, group: &[&Trial]) {
    let Trial { mutant, status, killed_by, .. } = group[0];
    let mut title = format!(" {} ({}): {}", mutant.policy_id, mutant.place(), edits(group));
    if group.len() == 1 {
        title += &format!(", {}", effect_on_access(mutant));
    }
    if let Some(test) = killed_by {
        title += &format!(", by {test}");
    }
    lines.gap();
    let style = if *status == Status::Survived { BAD } else { STRONG };
    lines.styled(style, status_name(*status).to_uppercase(), title);
    for line in diff_lines(group) {
        let style = if line.starts_with('-') { AnsiColor::Red.on_default() } else { GOOD };
        lines.styled(style, format!("  {line}"), "");
    }
}

pub(super) fn shortfall(mutation: &Mutation) -> Option<String> {
    if mutation.meets_minimum() {
        return None;
    }
    let minimum = mutation.minimum?;
    Some(format!(
        "the mutation score of {} is below the minimum of {}%",
        mutation.score()?,
        minimum.0
    ))
}

pub(super) fn tally(mutation: &Mutation) -> String {
    let mut parts = Vec::new();
    for status in [Status::Killed, Status::Survived, Status::Equivalent, Status::Invalid] {
        let count = mutation.count(status);
        if count > 0 || matches!(status, Status::Killed | Status::Survived) {
            parts.push(format!("{count} {}", status_name(status)));
        }
    }
    parts.join(", ")
}

fn summary(lines: &mut Lines, mutation: &Mutation) {
    let Some(score) = mutation.score() else {
        return lines
            .line(format!("{}, none of them tried.", counted(mutation.trials.len(), "mutant")));
    };
    lines.styled(
        if mutation.meets_minimum() { GOOD } else { BAD },
        "Mutation score:",
        format!(" {score} ({}).", tally(mutation)),
    );
    if let Some(message) = shortfall(mutation) {
        lines.styled(BAD, "FAIL", format!(" {message}"));
    }
    if !mutation.assumptions.is_empty() {
        lines.line("The proofs of equivalence assume that:");
        for assumption in &mutation.assumptions {
            lines.line(format!("  - {assumption}"));
        }
    }
    match &mutation.suggestions {
        Some(written) if written.tests > 0 => {
            let (tests, survivors, path) = (
                counted(written.tests, "test"),
                counted(written.kills, "survivor"),
                paths::short(&written.path),
            );
            lines.line(format!(
                "Wrote {tests} to {path}, to kill {survivors}. They expect today's decisions: \
                 review them."
            ));
            lines.line("To run them, name that file to `precedent test`.");
        }
        Some(_) => lines.line("There is no test to suggest, so no file was written."),
        None if mutation.count(Status::Survived) == 0 => {}
        None if mutation.was_asked_to_prove => {
            lines.line("`--suggest FILE` writes tests that kill survivors.");
        }
        None => lines.line(
            "`--suggest FILE` writes tests that kill survivors, and `--prove` sets aside those \
             that change no decision.",
        ),
    }
}
