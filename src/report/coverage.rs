//! Coverage as text, JSON, annotations and LCOV.

mod lcov;

use precedent_base::input::Place;
use serde::Serialize;

use super::annotation::{Annotation, Level};
use super::json::PathJson;
use super::screen::{BAD, CAUTION, GOOD, Lines, STRONG, Screen, Verbosity};
use super::words::one_line;
use crate::analysis::coverage::{Coverage, PolicyCoverage};

pub(super) use lcov::lcov;

pub(super) const NEVER_DETERMINED: &str = "never determined a decision";

pub(super) fn gaps(screen: &mut Screen, coverage: &Coverage) {
    if screen.verbosity == Verbosity::Quiet {
        return;
    }
    let lines = &mut screen.out;
    for covered in coverage.policies() {
        let (met, all) = covered.counts.goals();
        if met == all {
            continue;
        }
        let mut rest = format!(" ({})", covered.policy.place());
        if covered.counts.determined == 0 {
            rest += &format!(" {NEVER_DETERMINED}");
        }
        lines.heading(STRONG, &covered.policy.id, rest);
        for (place, text, seen) in covered.conditions() {
            if let Some(gap) = seen.gap() {
                let condition = format!(" line {}: {}", place.line, one_line(text));
                lines.styled(CAUTION, format!("  {gap:<13}"), condition);
            }
        }
    }
}

pub(super) fn shortfall(coverage: &Coverage) -> Option<String> {
    if coverage.meets_minimum() {
        return None;
    }
    let minimum = coverage.minimum?;
    Some(format!("coverage of {} is below the minimum of {}%", coverage.percent(), minimum.0))
}

pub(super) fn summary(lines: &mut Lines, coverage: &Coverage) {
    let (met, all) = coverage.goals();
    let style = if coverage.meets_minimum() { GOOD } else { BAD };
    lines.styled(style, "Coverage:", format!(" {} ({met} of {all} goals).", coverage.percent()));
    if let Some(message) = shortfall(coverage) {
        lines.styled(BAD, "FAIL", format!(" {message}"));
    }
}

pub(super) fn annotations(coverage: &Coverage) -> Vec<Annotation> {
    let mut all = Vec::new();
    let mut add = |level, place: Option<Place>, message: String| {
        all.push(Annotation::new(level, place.as_ref(), "Coverage", message));
    };
    if let Some(message) = shortfall(coverage) {
        add(Level::Error, None, message);
    }
    for covered in coverage.policies() {
        let policy = &covered.policy;
        if covered.counts.determined == 0 {
            add(Level::Notice, Some(policy.place()), format!("`{}` {NEVER_DETERMINED}", policy.id));
        }
        for (place, text, seen) in covered.conditions() {
            if let Some(gap) = seen.gap() {
                add(Level::Notice, Some(place), format!("{gap}: {}", one_line(text)));
            }
        }
    }
    all
}

/// The `coverage` of a run's document.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CoverageJson<'a> {
    percent: f64,
    minimum: Option<f64>,
    goals_met: usize,
    goals: usize,
    policies: Vec<PolicyJson<'a>>,
}

/// One policy's counts.
#[derive(Debug, Serialize)]
struct PolicyJson<'a> {
    id: &'a str,
    file: PathJson<'a>,
    line: usize,
    determined: usize,
    conditions: Vec<ConditionJson<'a>>,
}

/// One condition's counts, and the results that it should have.
#[derive(Debug, Serialize)]
struct ConditionJson<'a> {
    line: usize,
    column: usize,
    text: &'a str,
    r#true: usize,
    r#false: usize,
    error: usize,
    goals: Vec<bool>,
}

impl<'a> CoverageJson<'a> {
    pub(super) fn new(coverage: &'a Coverage) -> Self {
        let (goals_met, goals) = coverage.goals();
        Self {
            percent: coverage.percent().0,
            minimum: coverage.minimum.map(|minimum| minimum.0),
            goals_met,
            goals,
            policies: coverage.policies().map(PolicyJson::new).collect(),
        }
    }
}

impl<'a> PolicyJson<'a> {
    fn new(covered: &'a PolicyCoverage) -> Self {
        let mut conditions = Vec::new();
        for (place, text, seen) in covered.conditions() {
            conditions.push(ConditionJson {
                line: place.line,
                column: place.column,
                text,
                r#true: seen.when_true,
                r#false: seen.when_false,
                error: seen.when_error,
                goals: seen.goals().iter().map(|goal| goal.result).collect(),
            });
        }
        Self {
            id: &covered.policy.id,
            file: PathJson(&covered.policy.source.path),
            line: covered.policy.place().line,
            determined: covered.counts.determined,
            conditions,
        }
    }
}
