//! The result of `corpus stats`.

use std::io;

use precedent_conformance::stats::{Comparison, Reach, Spread, Stats};
use serde_json::{Value as Json, json};

use super::formats::Report;
use super::json::JsonOutput;
use super::privacy::Privacy;
use super::screen::Screen;
use super::words::{backticks, first_few};
use crate::analysis::Percent;

/// Enough for every operator.
const MOST_LISTED: usize = 51;

/// A figure, with its JSON key and its label.
#[derive(Clone, Copy, Debug)]
struct Row {
    key: &'static str,
    label: &'static str,
    figure: Figure,
}

/// One measure of a corpus.
#[derive(Clone, Copy, Debug)]
enum Figure {
    Count(i64),
    /// A count, and its percentage.
    Share(i64, f64),
    Spread(Spread),
}

fn rows(stats: &Stats) -> [Row; 20] {
    let row = |key, label, figure| Row { key, label, figure };
    let count = |count: usize| Figure::Count(count as i64);
    let share = |part: usize, whole: usize| Figure::Share(part as i64, Percent::of(part, whole).0);
    let reached = |it: &Reach| share(it.total - it.never_occurring.len(), it.total);
    [
        row("tests", "Tests", count(stats.tests)),
        row("requests", "Requests", count(stats.requests)),
        row("policies", "Policies", count(stats.policies)),
        row("readingTests", "Reading tests", count(stats.reading_tests)),
        row("behaviours", "Behaviours", count(stats.behaviours)),
        row("productions", "Productions reached", reached(&stats.productions)),
        row("errorKinds", "Kinds of error reached", reached(&stats.error_kinds)),
        row("uniquePolicies", "Unique policy files", share(stats.unique_policies, stats.tests)),
        row("uniqueSchemas", "Unique schemas", share(stats.unique_schemas, stats.tests)),
        row(
            "uniqueEntityStores",
            "Unique entity stores",
            share(stats.unique_entity_stores, stats.tests),
        ),
        row("trivial", "Trivial policies", share(stats.trivial, stats.policies)),
        row("pureRbac", "Pure RBAC policies", share(stats.pure_rbac, stats.policies)),
        row("pureAbac", "Pure ABAC policies", share(stats.pure_abac, stats.policies)),
        row("allow", "Allowed requests", share(stats.allowed, stats.requests)),
        row("deny", "Denied requests", share(stats.requests - stats.allowed, stats.requests)),
        row("error", "Requests with an error", share(stats.with_errors, stats.requests)),
        row("valid", "Tests that validate", share(stats.valid, stats.tests)),
        row("entitiesPerStore", "Entities per store", Figure::Spread(stats.entities_per_store)),
        row(
            "entityTypesPerSchema",
            "Entity types per schema",
            Figure::Spread(stats.entity_types_per_schema),
        ),
        row("actionsPerSchema", "Actions per schema", Figure::Spread(stats.actions_per_schema)),
    ]
}

/// Each list's JSON key and label.
fn gaps(stats: &Stats) -> [(&'static str, &'static str, Vec<&str>); 5] {
    fn names(reach: &Reach) -> Vec<&str> {
        reach.never_occurring.iter().map(String::as_str).collect()
    }
    [
        ("operatorsNeverOccurring", "Operators that never occur", stats.never_occurring.clone()),
        (
            "operatorsNeverSucceeding",
            "Operators that never succeed",
            stats.never_succeeding.clone(),
        ),
        (
            "operatorsNeverFailing",
            "Operators that could fail and never do",
            stats.never_failing.clone(),
        ),
        ("productionsNeverOccurring", "Productions that never occur", names(&stats.productions)),
        ("errorKindsNeverOccurring", "Kinds of error that never occur", names(&stats.error_kinds)),
    ]
}

/// Whether a figure is a corpus's own, or the difference between two.
#[derive(Clone, Copy, Debug)]
enum Sign {
    IfNegative,
    Always,
}

impl Figure {
    fn minus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Count(a), Self::Count(b)) => Self::Count(a - b),
            (Self::Share(a, x), Self::Share(b, y)) => Self::Share(a - b, x - y),
            (Self::Spread(a), Self::Spread(b)) => Self::Spread(Spread {
                mean: a.mean - b.mean,
                median: a.median - b.median,
                p90: a.p90 - b.p90,
            }),
            _ => self,
        }
    }

    fn text(self, sign: Sign) -> String {
        let number = |value: f64, places: usize| match sign {
            Sign::Always => format!("{value:+.places$}"),
            Sign::IfNegative => format!("{value:.places$}"),
        };
        match self {
            Self::Count(count) => number(count as f64, 0),
            Self::Share(count, percent) => {
                format!("{} ({}%)", number(count as f64, 0), number(percent, 1))
            }
            Self::Spread(it) => format!(
                "mean {}, median {}, p90 {}",
                number(it.mean, 1),
                number(it.median, 1),
                number(it.p90, 0)
            ),
        }
    }
}

fn figures_json(rows: &[Row]) -> Json {
    let mut object = json!({});
    for &Row { key, figure, .. } in rows {
        match figure {
            Figure::Count(count) => object[key] = json!(count),
            Figure::Share(count, percent) => {
                object[key] = json!(count);
                object[format!("{key}Percent")] = json!(percent);
            }
            Figure::Spread(Spread { mean, median, p90 }) => {
                object[key] = json!({ "mean": mean, "median": median, "p90": p90 });
            }
        }
    }
    object
}

/// The figures of a corpus, and what it lacks.
fn corpus_json(stats: &Stats) -> Json {
    let mut object = figures_json(&rows(stats));
    for (key, _, names) in gaps(stats) {
        object[key] = json!(names);
    }
    object
}

fn difference(new: &Stats, original: &Stats) -> Vec<Row> {
    let pairs = rows(new).into_iter().zip(rows(original));
    pairs.map(|(new, old)| Row { figure: new.figure.minus(old.figure), ..new }).collect()
}

impl Report for Comparison {
    fn is_success(&self) -> bool {
        true
    }

    fn text(&self, screen: &mut Screen) {
        for line in self.markdown(screen.out.privacy).unwrap_or_default().lines() {
            screen.out.line(line);
        }
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let mut document = match &self.original {
            Some(original) => json!({
                "original": corpus_json(original),
                "new": corpus_json(&self.new),
                "difference": figures_json(&difference(&self.new, original)),
            }),
            None => corpus_json(&self.new),
        };
        document["isValid"] = json!(true);
        document["errors"] = json!([]);
        out.write(&document)
    }

    fn markdown(&self, _: Privacy) -> Option<String> {
        let new = rows(&self.new);
        let mut columns = vec![column("Measure", new.iter().map(|row| row.label.to_owned()))];
        let figures = |title: &str, rows: &[Row], sign: Sign| {
            column(title, rows.iter().map(|row| row.figure.text(sign)))
        };
        match &self.original {
            Some(original) => columns.extend([
                figures("Original", &rows(original), Sign::IfNegative),
                figures("New", &new, Sign::IfNegative),
                figures("Difference", &difference(&self.new, original), Sign::Always),
            ]),
            None => columns.push(figures("Value", &new, Sign::IfNegative)),
        }
        let mut text = String::new();
        for line in 0..columns[0].len() {
            let cells: Vec<&str> = columns.iter().map(|cells| &*cells[line]).collect();
            text += &format!("| {} |\n", cells.join(" | "));
        }
        text.push('\n');
        for (_, label, names) in gaps(&self.new) {
            let mut listed = first_few(&names, MOST_LISTED, backticks);
            if names.is_empty() {
                listed += "none";
            } else if names.len() > MOST_LISTED {
                listed += ", which `--format json` lists";
            }
            text += &format!("- {label}: {listed}\n");
        }
        Some(text)
    }
}

/// A title, a rule and the cells, all of one width, so that the table reads well in a terminal.
fn column(title: &str, cells: impl Iterator<Item = String>) -> Vec<String> {
    let mut all = vec![title.to_owned()];
    all.extend(cells);
    let width = all.iter().map(String::len).max().unwrap_or(0);
    all.insert(1, "-".repeat(width));
    all.iter().map(|cell| format!("{cell:width$}")).collect()
}
