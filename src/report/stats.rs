//! The result of `corpus stats`.

use serde_json::{Value as Json, json};
use std::io;

use super::formats::Report;
use super::json::{self, JsonOutput};
use super::screen::Screen;
use crate::conformance::stats::{Comparison, Spread, Stats};

/// A figure's JSON key and label, and how it is shown.
type Row = (&'static str, &'static str, Figure);

#[derive(Clone, Copy)]
enum Figure {
    Count(i64),
    /// A count, and its percentage.
    Share(i64, f64),
    Spread(Spread),
}

fn rows(stats: &Stats) -> [Row; 17] {
    let count = |count: usize| Figure::Count(count as i64);
    let share = |part: usize, whole: usize| {
        Figure::Share(part as i64, 100.0 * part as f64 / whole.max(1) as f64)
    };
    [
        ("tests", "Tests", count(stats.tests)),
        ("requests", "Requests", count(stats.requests)),
        ("policies", "Policies", count(stats.policies)),
        ("behaviours", "Behaviours", count(stats.behaviours)),
        ("uniquePolicies", "Unique policy files", share(stats.unique_policies, stats.tests)),
        ("uniqueSchemas", "Unique schemas", share(stats.unique_schemas, stats.tests)),
        (
            "uniqueEntityStores",
            "Unique entity stores",
            share(stats.unique_entity_stores, stats.tests),
        ),
        ("trivial", "Trivial policies", share(stats.trivial, stats.policies)),
        ("pureRbac", "Pure RBAC policies", share(stats.pure_rbac, stats.policies)),
        ("pureAbac", "Pure ABAC policies", share(stats.pure_abac, stats.policies)),
        ("allow", "Allowed requests", share(stats.allowed, stats.requests)),
        ("deny", "Denied requests", share(stats.requests - stats.allowed, stats.requests)),
        ("error", "Requests with an error", share(stats.with_errors, stats.requests)),
        ("valid", "Tests that validate", share(stats.valid, stats.tests)),
        ("entitiesPerStore", "Entities per store", Figure::Spread(stats.entities_per_store)),
        (
            "entityTypesPerSchema",
            "Entity types per schema",
            Figure::Spread(stats.entity_types_per_schema),
        ),
        ("actionsPerSchema", "Actions per schema", Figure::Spread(stats.actions_per_schema)),
    ]
}

fn gaps(stats: &Stats) -> [(&'static str, &'static str, &[&'static str]); 3] {
    [
        ("operatorsNeverOccurring", "Operators that never occur", &stats.never_occurring),
        ("operatorsNeverSucceeding", "Operators that never succeed", &stats.never_succeeding),
        ("operatorsNeverFailing", "Operators that could fail and never do", &stats.never_failing),
    ]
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

    fn text(self, is_difference: bool) -> String {
        let number = |value: f64, places: usize| {
            if is_difference { format!("{value:+.places$}") } else { format!("{value:.places$}") }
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

fn object(rows: &[Row], stats: Option<&Stats>) -> Json {
    let mut object = json!({});
    for (key, _, figure) in rows {
        object[key] = match *figure {
            Figure::Count(count) | Figure::Share(count, _) => count.into(),
            Figure::Spread(it) => json!({ "mean": it.mean, "median": it.median, "p90": it.p90 }),
        };
        if let Figure::Share(_, percent) = *figure {
            object[format!("{key}Percent")] = percent.into();
        }
    }
    stats.into_iter().flat_map(gaps).for_each(|(key, _, operators)| object[key] = operators.into());
    object
}

impl Comparison {
    fn difference(&self) -> Option<Vec<Row>> {
        let pairs = rows(&self.new).into_iter().zip(rows(self.original.as_ref()?));
        Some(pairs.map(|((key, label, new), (.., old))| (key, label, new.minus(old))).collect())
    }
}

impl Report for Comparison {
    fn is_success(&self) -> bool {
        true
    }

    fn text(&self, screen: &mut Screen) {
        self.markdown()
            .iter()
            .flat_map(|table| table.lines())
            .for_each(|line| screen.out.line(line));
    }

    fn json(&self, out: JsonOutput<'_>) -> io::Result<()> {
        let whole = |stats| object(&rows(stats), Some(stats));
        let mut document = match self.original.as_ref().zip(self.difference()) {
            Some((original, difference)) => {
                json!({
                    "original": whole(original),
                    "new": whole(&self.new),
                    "difference": object(&difference, None),
                })
            }
            None => whole(&self.new),
        };
        json::extend(&mut document, json!({ "isValid": true, "errors": [] }));
        out.write(&document)
    }

    fn markdown(&self) -> Option<String> {
        let column = |title: &str, cells: Vec<String>| [vec![title.to_owned()], cells].concat();
        let figures = |title, rows: &[Row], is_difference| {
            column(title, rows.iter().map(|row| row.2.text(is_difference)).collect())
        };
        let mut columns =
            vec![column("Measure", rows(&self.new).map(|row| row.1.to_owned()).into())];
        columns.extend(
            self.original.iter().map(|original| figures("Original", &rows(original), false)),
        );
        columns.push(figures(
            if self.original.is_some() { "New" } else { "Value" },
            &rows(&self.new),
            false,
        ));
        columns.extend(self.difference().map(|rows| figures("Difference", &rows, true)));
        for cells in &mut columns {
            let width = cells.iter().map(String::len).max().unwrap_or(0);
            cells.insert(1, "-".repeat(width));
            cells.iter_mut().for_each(|cell| *cell = format!("| {cell:width$} "));
        }
        let line =
            |row: usize| columns.iter().map(|cells| &*cells[row]).collect::<String>() + "|\n";
        let mut text: String = (0..columns[0].len()).map(line).collect::<String>() + "\n";
        for (_, label, operators) in gaps(&self.new) {
            let listed = if operators.is_empty() {
                "none".into()
            } else {
                format!("`{}`", operators.join("`, `"))
            };
            text += &format!("- {label}: {listed}\n");
        }
        Some(text)
    }
}
