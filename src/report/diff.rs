//! The result of `diff`.

use serde_json::{Value as Json, json};

use super::github::{self, Annotation};
use super::screen::{BAD, CAUTION, GOOD, STRONG, Screen, Verbosity, visible};
use super::{Report, counted, diagnostics, json};
use crate::analysis::diff::Diff;
use crate::model::{Change, Direction, Origin, Witness};

/// Requests shown for each action and policy, without `--verbose`.
const MOST_SHOWN: usize = 10;

const CEDAR_SCOPE: &str = "The proof covers entity stores that fit the schema and in which every \
                           referenced entity exists.";
const ONLY_POLICIES: &str = "Changes to entity files are not compared.";

impl Report for Diff {
    fn is_success(&self) -> bool {
        Self::is_success(self)
    }

    fn text(&self, screen: &mut Screen) {
        diagnostics::warnings(screen, &self.warnings);
        if !self.errors.is_empty() {
            return diagnostics::errors(&mut screen.err, &self.errors);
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
                facts(&change.witness, self.shows_values)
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
            if Self::is_success(self) { GOOD } else { BAD },
            "Verdict:",
            format!(" {}. {}", self.verdict(), conclusion(self)),
        );
        self.doubts()
            .iter()
            .for_each(|why| lines.styled(CAUTION, "Not proved:", format!(" {why}")));
        if let Some(direction) = self.gate_in_doubt() {
            let change = if direction == Direction::Gain { "gain" } else { "loss" };
            lines.styled(BAD, "FAIL", format!(" a {change} of access could not be ruled out"));
        }
    }

    fn json(&self) -> Json {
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
                "with": facts(witness, self.shows_values),
            })
        };
        json!({
            "isValid": self.errors.is_empty(),
            "isSuccess": Self::is_success(self),
            "verdict": self.errors.is_empty().then(|| self.verdict()),
            "proved": self.is_proved(),
            "conclusion": self.errors.is_empty().then(|| conclusion(self)),
            "notProved": self.doubts(),
            "changes": self.changes.iter().map(change).collect::<Json>(),
            "errors": json::diagnostics(&self.errors),
            "warnings": json::diagnostics(&self.warnings),
        })
    }

    fn annotations(&self) -> Vec<Annotation> {
        let level = if Self::is_success(self) { "notice" } else { "error" };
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
        let doubts =
            self.doubts().into_iter().map(|why| Annotation::new(level, None, "Not proved", why));
        github::diagnostics(&self.errors, &self.warnings).chain(groups).chain(doubts).collect()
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
        let mut text = format!("## Access: {}\n\n{}\n", self.verdict(), conclusion(self));
        self.doubts()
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
                    facts(witness, self.shows_values).iter().map(|fact| code(fact)).collect();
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
fn matters(diff: &Diff, group: &[Change]) -> bool {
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

pub(super) fn facts(witness: &Witness, show_private: bool) -> Vec<String> {
    let value = |fact: &'_ crate::model::Fact| {
        if fact.private && !show_private {
            "a value from your data".to_owned()
        } else {
            fact.value.clone()
        }
    };
    witness.facts.iter().map(|fact| format!("{} = {}", fact.name, value(fact))).collect()
}

fn conclusion(diff: &Diff) -> String {
    let found = match diff.verdict() {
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
    } else if diff.verdict() == "equivalent" {
        format!("{found} Failure codes are not compared.")
    } else {
        found.into()
    }
}
