//! One self-contained page. It has no script, and the template escapes all text.

pub(super) mod code;
mod grids;
mod listings;
pub(super) mod page;
pub(super) mod table;
pub(super) mod text;

use askama::Template;

use super::screen::{Lines, visible};
use super::words::counted;
use super::{coverage, diagnostics, failure, mutation};
use crate::analysis::mutation::Mutation;
use crate::analysis::run::Run;

/// Failures that come with their explanation, and failures listed at all.
const MOST_EXPLAINED: usize = 300;
const MOST_FAILURES: usize = 10_000;

#[derive(Template)]
#[template(path = "old.html")]
struct Page {
    is_success: bool,
    verdict: String,
    figures: Vec<Figure>,
    problems: String,
    failures: Vec<Failure>,
    failures_left_out: usize,
    matrices: Vec<grids::Matrix>,
    files: Vec<listings::File>,
    exemptions: Vec<String>,
}

struct Figure {
    name: &'static str,
    value: String,
    detail: String,
}

struct Failure {
    id: String,
    place: String,
    headline: String,
    details: Option<String>,
}

pub(super) fn page(run: &Run, mutation: Option<&Mutation>) -> Option<String> {
    let (errors, warnings) = mutation.map_or_else(
        || (run.all_errors(), run.all_warnings()),
        |it| (it.all_errors(), it.all_warnings()),
    );
    let mut screen = super::Screen::default();
    diagnostics::errors(&mut screen.err, errors.iter().copied());
    diagnostics::warnings(&mut screen, warnings);
    let failed = run.results().filter(|(_, result)| result.mismatch.is_some());
    let failures = failed.take(MOST_FAILURES).enumerate().map(|(count, (suite, result))| Failure {
        id: text(&suite.cases[result.case].id),
        place: text(&suite.place(result).to_string()),
        headline: text(&failure::headline(&suite.cases[result.case], result)),
        details: (count < MOST_EXPLAINED)
            .then(|| failure::details(suite, result))
            .as_ref()
            .map(Lines::plain),
    });
    let shortfall = run
        .coverage
        .as_ref()
        .and_then(coverage::shortfall)
        .or_else(|| mutation::shortfall(mutation?));
    let exemptions = mutation
        .iter()
        .flat_map(|it| &it.exemptions)
        .map(|it| text(&format!("{} ({}): {}", it.policy, it.place, it.reason)));
    let page = Page {
        is_success: run.is_success() && mutation.is_none_or(Mutation::is_success),
        verdict: match (run.failed(), errors.len(), shortfall) {
            (0, 0, None) => format!("All {} passed", counted(run.selected(), "test")),
            (0, 0, Some(shortfall)) => format!("The tests pass, but {shortfall}"),
            (0, errors, _) => format!("The run has {}", counted(errors, "error")),
            (failed, ..) => format!("{failed} of {} failed", counted(run.selected(), "test")),
        },
        figures: figures(run, mutation),
        problems: screen.err.plain(),
        failures: failures.collect(),
        failures_left_out: run.failed().saturating_sub(MOST_FAILURES),
        matrices: grids::matrices(run),
        files: run
            .coverage
            .as_ref()
            .map(|coverage| listings::files(coverage, mutation))
            .unwrap_or_default(),
        exemptions: exemptions.collect(),
    };
    page.render().ok()
}

fn text(text: &str) -> String {
    visible(text).into_owned()
}

fn figures(run: &Run, mutation: Option<&Mutation>) -> Vec<Figure> {
    let passed = format!("{} / {}", run.selected() - run.failed(), run.selected());
    let mut figures = vec![Figure {
        name: "Tests passed",
        value: passed,
        detail: format!("in {}", counted(run.suites.len(), "file")),
    }];
    figures.extend(run.coverage.as_ref().map(|coverage| {
        let (met, all) = coverage.goals();
        Figure {
            name: "Coverage",
            value: coverage.percent().to_string(),
            detail: format!("{met} of {all} goals"),
        }
    }));
    figures.extend(mutation.and_then(|it| {
        Some(Figure {
            name: "Mutation score",
            value: it.score()?.to_string(),
            detail: mutation::tally(it),
        })
    }));
    figures
}
