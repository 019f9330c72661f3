//! The result of `mutate`.

mod wire;

use std::io;

use anstyle::AnsiColor;
use precedent_base::input::paths;

use self::wire::{MutationJson, status_name};
use super::annotation::{Annotation, Level};
use super::edits::{self, diff_lines, effect_on_access, folded};
use super::formats::Report;
use super::json::JsonOutput;
use super::privacy::Privacy;
use super::screen::{BAD, CAUTION, GOOD, Lines, STRONG, Screen, Verbosity};
use super::words::counted;
use super::{diagnostics, github, html, run};
use crate::analysis::mutation::{Mutation, Status, Trial};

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
            let what = format!(" {} ({}): {}", exemption.policy, exemption.place, exemption.reason);
            screen.out.styled(CAUTION, "Exempt:", what);
        }
        summary(&mut screen.out, self);
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        out.write(&MutationJson::new(self))
    }

    fn annotations(&self, privacy: Privacy) -> Vec<Annotation> {
        let mut all = self.baseline.annotations(privacy);
        all.extend(github::diagnostics(&self.errors, &self.warnings));
        if let Some(message) = shortfall(self) {
            all.push(Annotation::new(Level::Error, None, "Mutation score", message));
        }
        for group in folded(edits::survivors(self)) {
            let mutant = &group[0].mutant;
            let title = format!("No test notices {} in {}", edits::name(&group), mutant.policy_id);
            let text = diff_lines(&group).join("\n");
            all.push(Annotation::new(Level::Warning, Some(&mutant.place()), title, text));
        }
        all
    }

    fn html(&self, privacy: Privacy) -> Option<String> {
        html::page(&self.baseline, Some(self), privacy)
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

/// The first of a group is the likeliest to widen access.
fn write_group(lines: &mut Lines, group: &[&Trial]) {
    let Trial { mutant, status, killed_by, .. } = group[0];
    let mut title = format!(" {} ({}): {}", mutant.policy_id, mutant.place(), edits::name(group));
    if group.len() == 1 {
        title += &format!(", {}", effect_on_access(mutant));
    }
    if let Some(test) = killed_by {
        title += &format!(", by {test}");
    }
    let style = if *status == Status::Survived { BAD } else { STRONG };
    lines.heading(style, status_name(*status).to_uppercase(), title);
    for line in diff_lines(group) {
        let style = if line.starts_with('-') { AnsiColor::Red.on_default() } else { GOOD };
        lines.styled(style, format!("  {line}"), "");
    }
}

fn shortfall(mutation: &Mutation) -> Option<String> {
    if mutation.meets_minimum() {
        return None;
    }
    let minimum = mutation.options.min_score?;
    Some(format!(
        "the mutation score of {} is below the minimum of {}%",
        mutation.score()?,
        minimum.0
    ))
}

fn tally(mutation: &Mutation) -> String {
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
    let style = if mutation.meets_minimum() { GOOD } else { BAD };
    lines.styled(style, "Mutation score:", format!(" {score} ({}).", tally(mutation)));
    if let Some(message) = shortfall(mutation) {
        lines.styled(BAD, "FAIL", format!(" {message}"));
    }
    lines.list("The proofs of equivalence assume that:", &mutation.assumptions);
    match &mutation.suggestions {
        Some(suggested) if suggested.tests > 0 => {
            let tests = counted(suggested.tests, "test");
            let survivors = counted(suggested.kills, "survivor");
            let path = paths::short(&suggested.path);
            lines.line(format!(
                "Wrote {tests} to {path}, to kill {survivors}. They expect today's decisions: \
                 review them."
            ));
            lines.line("To run them, pass that file to `precedent test`.");
        }
        Some(_) => lines.line("There is no test to suggest, so no file was written."),
        None if mutation.count(Status::Survived) == 0 => {}
        None if mutation.options.prove => {
            lines.line("`--suggest FILE` writes tests that kill survivors.");
        }
        None => lines.line(
            "`--suggest FILE` writes tests that kill survivors, and `--prove` sets aside those \
             that change no decision.",
        ),
    }
}
