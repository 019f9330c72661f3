//! The result of `mutate`.

use serde_json::{Value as Json, json};
use std::io;

use super::annotation::Annotation;
use super::formats::Report;
use super::json::{self, JsonOutput};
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
        let exemptions = self.exemptions.iter().map(|it| {
            json!({
                "policyId": it.policy,
                "file": json::path(&it.place.file),
                "line": it.place.line,
                "reason": it.reason,
            })
        });
        let suggestions = self.suggestions.as_ref().filter(|it| it.tests > 0).map(
            |it| json!({ "file": json::path(&it.path), "tests": it.tests, "kills": it.kills }),
        );
        let failing = self
            .baseline
            .results()
            .filter(|(_, result)| result.mismatch.is_some())
            .map(|(suite, result)| &*suite.cases[result.case].id);
        let mut document = json!({
            "isValid": self.all_errors().is_empty(),
            "isSuccess": Self::is_success(self),
            "score": self.score().map(|score| score.0),
            "minimum": self.minimum.map(|minimum| minimum.0),
            "errors": json::diagnostics(self.all_errors()),
            "warnings": json::diagnostics(self.all_warnings()),
            "failingTests": failing.collect::<Json>(),
            "exemptions": exemptions.collect::<Json>(),
            "suggestions": suggestions,
        });
        document["mutants"] = self.trials.iter().map(trial_json).collect();
        out.write(&document)
    }

    fn annotations(&self) -> Vec<Annotation> {
        let survivors = self.trials.iter().filter(|trial| trial.status == Status::Survived).map(
            |Trial { mutant, .. }| {
                let [before, after] = diff(mutant);
                let lines: Vec<String> = before
                    .iter()
                    .map(|line| format!("- {line}"))
                    .chain(after.iter().map(|line| format!("+ {line}")))
                    .collect();
                let title =
                    format!("No test notices {} in {}", mutant.operator.name(), mutant.policy_id);
                Annotation::new("warning", Some(&mutant.place()), title, lines.join("\n"))
            },
        );
        let missed = shortfall(self)
            .map(|message| Annotation::new("error", None, "Mutation score", message));
        self.baseline
            .annotations()
            .into_iter()
            .chain(github::diagnostics(&self.errors, &self.warnings))
            .chain(missed)
            .chain(survivors)
            .collect()
    }

    fn html(&self) -> Option<String> {
        html::page(&self.baseline, Some(self))
    }
}

/// The mutants that the verbosity asks for, each followed by a blank line.
pub(crate) fn settled_trials(screen: &mut Screen, trials: &[Trial]) {
    for trial in trials {
        let is_shown = match screen.verbosity {
            Verbosity::Quiet => false,
            Verbosity::Normal => matches!(trial.status, Status::Survived | Status::Listed),
            Verbosity::Verbose => true,
        };
        if is_shown {
            write_trial(&mut screen.out, trial);
            screen.out.gap();
        }
    }
}

fn status_name(status: &Status) -> &'static str {
    match status {
        Status::Listed => "untried",
        Status::Killed => "killed",
        Status::Invalid => "invalid",
        Status::Equivalent => "equivalent",
        Status::Survived => "survived",
    }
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

fn write_trial(lines: &mut Lines, Trial { mutant, status, killed_by, .. }: &Trial) {
    lines.gap();
    let style = if *status == Status::Survived { BAD } else { STRONG };
    let killer = if let Some(test) = killed_by { format!(", by {test}") } else { String::new() };
    let place = mutant.place();
    let title = format!(
        " {} ({place}): {}, {}{killer}",
        mutant.policy_id,
        mutant.operator.name(),
        effect_on_access(mutant)
    );
    lines.styled(style, status_name(status).to_uppercase(), title);
    let [before, after] = diff(mutant);
    before.iter().for_each(|line| {
        lines.styled(anstyle::AnsiColor::Red.on_default(), format!("  - {line}"), "")
    });
    after.iter().for_each(|line| lines.styled(GOOD, format!("  + {line}"), ""));
}

pub(super) fn shortfall(mutation: &Mutation) -> Option<String> {
    let minimum = mutation.minimum.filter(|_| !mutation.meets_minimum())?;
    Some(format!(
        "the mutation score of {} is below the minimum of {}%",
        mutation.score()?,
        minimum.0
    ))
}

pub(super) fn tally(mutation: &Mutation) -> String {
    let statuses = [Status::Killed, Status::Survived, Status::Equivalent, Status::Invalid];
    let shown = statuses
        .iter()
        .enumerate()
        .filter(|(index, status)| *index < 2 || mutation.count(**status) > 0);
    shown
        .map(|(_, status)| format!("{} {}", mutation.count(*status), status_name(status)))
        .collect::<Vec<_>>()
        .join(", ")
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
    shortfall(mutation)
        .into_iter()
        .for_each(|message| lines.styled(BAD, "FAIL", format!(" {message}")));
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

fn trial_json(Trial { mutant, status, killed_by, .. }: &Trial) -> Json {
    json!({
        "policyId": mutant.policy_id,
        "file": json::path(&mutant.source.path),
        "line": mutant.place().line,
        "operator": mutant.operator.name(),
        "start": mutant.source.file_offset(mutant.span.start),
        "end": mutant.source.file_offset(mutant.span.end),
        "original": mutant.source.slice(mutant.span),
        "replacement": mutant.replacement,
        "canWiden": mutant.shift != Shift::Narrows,
        "status": (*status != Status::Listed).then(|| status_name(status)),
        "killedBy": killed_by,
    })
}
