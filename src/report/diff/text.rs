//! A review, for a terminal.

use precedent_base::model::Direction;

use super::excerpt;
use super::review::{self, Edit, Effect, ProjectReview, Review};
use crate::report::line_diff::Mark;
use crate::report::screen::{BAD, CAUTION, GOOD, Lines, PLAIN, STRONG, Screen, Verbosity};
use crate::report::{diagnostics, witness};
use crate::workspace::diff::Diff;

/// How much is shown.
#[derive(Clone, Copy, Debug)]
struct Limits {
    edits: usize,
    examples: usize,
}

pub(super) fn write(diff: &Diff, screen: &mut Screen) {
    diagnostics::warnings(screen, diff.all_warnings());
    let Some(verdict) = diff.verdict() else {
        return diagnostics::errors(&mut screen.err, diff.all_errors());
    };
    let limits = match screen.verbosity {
        Verbosity::Quiet => Limits { edits: 0, examples: 0 },
        Verbosity::Normal => Limits { edits: 20, examples: 3 },
        Verbosity::Verbose => Limits { edits: usize::MAX, examples: usize::MAX },
    };
    let lines = &mut screen.out;
    let review = Review::new(diff, lines.privacy);
    let style = if diff.is_success() { GOOD } else { BAD };
    let sentences =
        format!(" {}. {}", review::heading(diff, verdict), review::conclusion(diff, verdict));
    lines.styled(style, "Verdict:", sentences);
    for project in &review.projects {
        write_project(lines, project, limits);
    }
    if let Some(note) = review.untouched_note() {
        lines.gap();
        lines.line(note);
    }
    if let Some(reason) = review::gate_reason(diff) {
        lines.heading(style, if diff.is_success() { "PASS" } else { "FAIL" }, format!(" {reason}"));
    }
    let to_accept = review.lines_to_accept();
    if !to_accept.is_empty() {
        lines.line("  help: to accept an edit, add its line to the file that `--accept` names:");
        for line in to_accept {
            lines.line(line);
        }
    }
}

fn write_project(lines: &mut Lines, project: &ProjectReview<'_>, limits: Limits) {
    if let Some((file, verdict)) = &project.heading {
        lines.heading(STRONG, format!("Project {file}:"), format!(" {}", verdict.name()));
    }
    for note in project.notes {
        lines.styled(CAUTION, "Note:", format!(" {note}"));
    }
    for why in &project.not_proved {
        lines.styled(CAUTION, "Not proved:", format!(" {why}"));
    }
    if limits.edits > 0 {
        for edit in project.edits.iter().take(limits.edits) {
            write_edit(lines, edit, project, limits);
        }
        if project.edits.len() > limits.edits {
            lines.gap();
            lines.line(format!(
                "… and {} more; `--verbose` lists every edit",
                project.edits.len() - limits.edits
            ));
        }
        for (title, effects) in project.other_effects() {
            if !effects.is_empty() {
                lines.heading(STRONG, title, "");
                write_effects(lines, effects, limits);
            }
        }
    }
    if !project.assumptions.is_empty() {
        lines.gap();
        lines.list("What is proved assumes that:", &project.assumptions);
    }
}

fn write_edit<'a>(lines: &mut Lines, edit: &Edit<'a>, project: &ProjectReview<'a>, limits: Limits) {
    let cause = edit.cause;
    let accepted = if edit.is_accepted { ", accepted" } else { "" };
    lines.heading(
        STRONG,
        &cause.name,
        format!(": {} at {} (id {}{accepted})", edit.summary(), cause.place, cause.id),
    );
    for (mark, text) in excerpt::lines(&cause.before, &cause.after) {
        let style = match mark {
            Mark::Kept => PLAIN,
            Mark::Removed => BAD,
            Mark::Added => GOOD,
        };
        lines.styled(style, format!("  {text}"), "");
    }
    if edit.effects.is_empty() {
        lines.line(format!("  {}", project.no_effect(edit)));
    }
    write_effects(lines, &edit.effects, limits);
}

fn write_effects(lines: &mut Lines, effects: &[Effect<'_>], limits: Limits) {
    for effect in effects {
        let style = if effect.direction == Direction::Gain { BAD } else { CAUTION };
        let other = match effect.together_with {
            Some(name) => format!(", together with {name}"),
            None => format!("{}. For example:", effect.through_list(str::to_owned)),
        };
        lines.styled(
            style,
            format!("  {}", effect.verb()),
            format!(" {}{other}", effect.action_list(str::to_owned)),
        );
        for change in effect.examples.iter().take(limits.examples) {
            let (before, after) = (change.before.name(), change.after.name());
            let example = format!(
                "    {}: {before} → {after} ({})",
                change.witness.request,
                witness::origin(&change.witness)
            );
            lines.line(effect.short(&example));
            for circumstance in effect.circumstances(change, str::to_owned) {
                lines.line(format!("      {circumstance}"));
            }
        }
        if effect.examples.len() > limits.examples {
            lines.line(format!(
                "    … and {} more; `--verbose` lists them",
                effect.examples.len() - limits.examples
            ));
        }
    }
}
