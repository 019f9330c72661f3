//! The result of `diff`.

use serde_json::{Value as Json, json};
use std::io;

use super::annotation::Annotation;
use super::formats::Report;
use super::json::{self, JsonOutput};
use super::screen::{BAD, CAUTION, GOOD, STRONG, Screen, Verbosity, visible};
use super::words::counted;
use super::{diagnostics, github, witness};
use crate::analysis::diff::{FailOn, Verdict};
use crate::input::Diagnostic;
use crate::model::{Change, Differences, Direction, Language, Origin, Witness};
use crate::workspace::diff::Diff;

/// Requests shown for each action and policy, without `--verbose`.
const MOST_SHOWN: usize = 10;

const CEDAR_SCOPE: &str = "The proof covers entity stores that fit the schema and in which every \
                           referenced entity exists.";
const ONLY_POLICIES: &str = "Changes to entity files are not compared.";

impl Report for View<'_> {
    fn is_success(&self) -> bool {
        self.is_success
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, self.warnings.iter().copied());
        if !self.errors.is_empty() {
            return diagnostics::errors(&mut screen.err, self.errors.iter().copied());
        }
        let most = if screen.verbosity == Verbosity::Verbose { usize::MAX } else { MOST_SHOWN };
        let (lines, mut section) = (&mut screen.out, None);
        let is_shown = |group: &&[Change]| {
            screen.verbosity == Verbosity::Verbose
                || screen.verbosity > Verbosity::Quiet && matters(self, group)
        };
        for group in self.groups().filter(is_shown) {
            let first = &group[0];
            if section.replace(first.direction()) != section {
                lines.gap();
                lines.styled(
                    if first.direction() == Direction::Gain { BAD } else { CAUTION },
                    heading(first.direction()),
                    "",
                );
            }
            lines.styled(
                STRONG,
                format!("  {}", first.witness.request.action),
                format!(", through {}", first.policies.join(", ")),
            );
            for change in group.iter().take(most) {
                let request = &change.witness.request;
                lines.line(format!(
                    "    {} on {}: {} ({})",
                    request.principal,
                    request.resource,
                    movement(change),
                    origin(&change.witness)
                ));
                witness::changed_facts(&change.witness)
                    .into_iter()
                    .for_each(|fact| lines.line(format!("      with {fact}")));
            }
            if group.len() > most {
                lines
                    .line(format!("    … and {} more; `--verbose` lists them", group.len() - most));
            }
        }
        lines.gap();
        lines.styled(
            if self.is_success { GOOD } else { BAD },
            "Verdict:",
            format!(" {}. {}", self.verdict, conclusion(self)),
        );
        self.undecided()
            .iter()
            .for_each(|why| lines.styled(CAUTION, "Not proved:", format!(" {why}")));
        if let Some(direction) = self.gate_in_doubt() {
            let change = if direction == Direction::Gain { "gain" } else { "loss" };
            lines.styled(BAD, "FAIL", format!(" a {change} of access could not be ruled out"));
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let change = |change: &Change| {
            let witness = &change.witness;
            json!({
                self.principal_key: witness.request.principal,
                "action": witness.request.action,
                "resource": witness.request.resource,
                "before": change.before.name(),
                "after": change.after.name(),
                "source": witness.origin.name(),
                "policies": change.policies,
                "test": witness.test,
                "contextOf": witness.context_of,
                "with": witness::changed_facts(witness),
            })
        };
        out.write(&json!({ "isValid": self.errors.is_empty(),
            "isSuccess": self.is_success,
            "verdict": self.errors.is_empty().then(|| self.verdict),
            "proved": self.is_proved(),
            "conclusion": self.errors.is_empty().then(|| conclusion(self)),
            "notProved": self.undecided(),
            "changes": self.changes.iter().map(change).collect::<Json>(),
            "errors": json::diagnostics(self.errors.iter().copied()),
            "warnings": json::diagnostics(self.warnings.iter().copied()), }))
    }

    fn annotations(&self) -> Vec<Annotation> {
        let level = if self.is_success { "notice" } else { "error" };
        let groups = self.groups().map(|group| {
            let (first, request) = (&group[0], &group[0].witness.request);
            let message = format!(
                "{} through {}, such as {} on {}",
                counted(group.len(), "request"),
                first.policies.join(", "),
                request.principal,
                request.resource
            );
            Annotation::new(
                level,
                None,
                format!("{}: {}", heading(first.direction()), request.action),
                message,
            )
        });
        let undecided =
            self.undecided().into_iter().map(|why| Annotation::new(level, None, "Not proved", why));
        github::diagnostics(self.errors.iter().copied(), self.warnings.iter().copied())
            .chain(groups)
            .chain(undecided)
            .collect()
    }

    fn markdown(&self) -> Option<String> {
        // A comment on a pull request holds 65,536 characters.
        const LONGEST: usize = 55_000;
        if !self.errors.is_empty() {
            let errors = self.errors.iter().map(|error| format!("- {}\n", code(&error.summary())));
            return Some(format!(
                "## Access could not be compared\n\n{}",
                errors.collect::<String>()
            ));
        }
        let mut text = format!("## Access: {}\n\n{}\n", self.verdict, conclusion(self));
        self.undecided()
            .iter()
            .for_each(|why| text += &format!("\n> **Not proved:** {}\n", code(why)));
        let mut section = None;
        for group in self.groups().filter(|group| matters(self, group)) {
            let first = &group[0];
            if text.len() > LONGEST {
                return Some(text + "\nThere are more changes than fit in a comment.\n");
            }
            if section.replace(first.direction()) != section {
                text += &format!("\n### {}\n", heading(first.direction()));
            }
            let policies: Vec<String> = first.policies.iter().map(|id| code(id)).collect();
            text += &format!(
                "\n{}, through {}\n\n",
                code(&first.witness.request.action),
                policies.join(", ")
            );
            text += "| Who | On what | Change | Found in | With |\n|---|---|---|---|---|\n";
            for change in group.iter().take(MOST_SHOWN) {
                let (witness, request) = (&change.witness, &change.witness.request);
                let facts: Vec<String> =
                    witness::changed_facts(witness).iter().map(|fact| code(fact)).collect();
                let cells = [
                    code(&request.principal),
                    code(&request.resource),
                    movement(change),
                    code(&origin(witness)),
                    facts.join("<br>"),
                ];
                text +=
                    &format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
            }
            if group.len() > MOST_SHOWN {
                text += &format!("\n… and {} more.\n", group.len() - MOST_SHOWN);
            }
        }
        Some(text)
    }
}

/// A change in the kind of refusal would drown out changes of access.
fn matters(diff: &View<'_>, group: &[Change]) -> bool {
    group[0].direction() != Direction::Sideways
        || !diff.found(Direction::Gain) && !diff.found(Direction::Loss)
}

/// A code span, with a fence that the text cannot close.
fn code(text: &str) -> String {
    let text = visible(text);
    let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0) + 1);
    let pad = if text.is_empty() || text.contains('`') || text.ends_with('\\') { " " } else { "" };
    // A backslash before a table's escaped bar would undo the escape.
    format!("{fence}{pad}{}{pad}{fence}", text.replace("\\|", "\\ |"))
}

fn heading(direction: Direction) -> &'static str {
    match direction {
        Direction::Gain => "Gains access",
        Direction::Loss => "Loses access",
        Direction::Sideways => "Is refused in another way",
    }
}

fn movement(change: &Change) -> String {
    format!("{} → {}", change.before.name(), change.after.name())
}

fn origin(witness: &Witness) -> String {
    let source = match (witness.origin, &witness.test) {
        (Origin::Search, Some(test)) => format!("search, from test {test}"),
        (_, Some(test)) => format!("test {test}"),
        (Origin::Test | Origin::Entities, None) => "your entities".into(),
        (Origin::Search, None) => "search".into(),
        (Origin::Solver, None) => "solver".into(),
    };
    let context = witness.context_of.iter().map(|test| format!(", in the context of test {test}"));
    source + &context.collect::<String>()
}

fn conclusion(diff: &View<'_>) -> String {
    let found = match diff.verdict {
        _ if diff.is_unchanged => return format!("The policies are the same. {ONLY_POLICIES}"),
        "equivalent" => "No decision changes.",
        "undecided" => "No change was found, but none was ruled out.",
        "widened" if diff.is_proved() => "Some requests gain access, and none loses it.",
        "narrowed" if diff.is_proved() => "Some requests lose access, and none gains it.",
        "widened" => "Some requests gain access.",
        "narrowed" => "Some requests lose access.",
        _ if diff.found(Direction::Gain) => {
            return "Some requests gain access, and some lose it.".into();
        }
        _ => {
            return "No change of access was found, but some requests are refused in another way."
                .into();
        }
    };
    if diff.is_proved() && diff.principal_key == "principal" {
        format!("{found} {CEDAR_SCOPE} {ONLY_POLICIES}")
    } else if diff.verdict == "equivalent" {
        format!("{found} Failure codes are not compared.")
    } else {
        found.into()
    }
}

struct View<'a> {
    errors: Vec<&'a Diagnostic>,
    warnings: Vec<&'a Diagnostic>,
    changes: &'a [Change],
    all: Option<&'a Differences>,
    verdict: &'static str,
    is_success: bool,
    is_unchanged: bool,
    principal_key: &'static str,
    fail_on: FailOn,
}

impl View<'_> {
    fn found(&self, direction: Direction) -> bool {
        self.all.is_some_and(|it| it.found(direction))
    }
    fn is_proved(&self) -> bool {
        self.all.is_some_and(Differences::is_proved)
    }
    fn undecided(&self) -> Vec<&str> {
        self.all.map(Differences::not_proved).unwrap_or_default()
    }
    fn gate_in_doubt(&self) -> Option<Direction> {
        match self.fail_on.directions() {
            [only] if !self.is_success && !self.found(*only) => Some(*only),
            _ => None,
        }
    }
    fn groups(&self) -> impl Iterator<Item = &[Change]> {
        self.changes.chunk_by(|a, b| {
            a.direction() == b.direction()
                && a.witness.request.action == b.witness.request.action
                && a.policies == b.policies
        })
    }
}

fn view(diff: &Diff) -> View<'_> {
    let first = diff.comparisons().next();
    let all = first.map(|(_, it)| &it.whole);
    let is_cedar = first.is_some_and(|(info, _)| info.language == Language::Cedar);
    View {
        errors: diff.all_errors(),
        warnings: diff.all_warnings(),
        changes: all.map_or(&[], |it| &it.changes),
        all,
        verdict: diff.verdict().map_or("", Verdict::name),
        is_success: diff.is_success(),
        is_unchanged: is_cedar
            && all.is_some_and(|it| it.is_proved() && it.assumptions().is_empty()),
        principal_key: if is_cedar { "principal" } else { "subject" },
        fail_on: diff.fail_on,
    }
}

impl Report for Diff {
    fn is_success(&self) -> bool {
        Self::is_success(self)
    }
    fn text(&self, screen: &mut Screen) {
        view(self).text(screen)
    }
    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        view(self).json(out)
    }
    fn annotations(&self) -> Vec<Annotation> {
        view(self).annotations()
    }
    fn markdown(&self) -> Option<String> {
        view(self).markdown()
    }
}
