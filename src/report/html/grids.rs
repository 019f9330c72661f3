//! Each matrix as a grid for each resource: who may do what, and by which policy.

use foldhash::HashMap;
use precedent_base::input::paths;
use precedent_base::model::{MatrixSetup, Outcome, RequestNames, ShortNames};

use super::page::{Group, Page};
use super::policies::{PolicyIndex, SuitePolicies};
use super::table::Table;
use super::text::{Text, Tone};
use crate::analysis::run::{Run, SuiteRun, TestResult};
use crate::report::privacy::Privacy;
use crate::report::words::counted;

/// A larger matrix starts closed.
const MOST_OPEN: usize = 600;

const LEGEND: &str = "Each cell names the policies that decide it. If it names none, no permit applies. \
                      An empty cell was not tested.";

pub(super) fn add(page: &mut Page, run: &Run, index: &PolicyIndex<'_>, privacy: Privacy) {
    let mut groups = Vec::new();
    for suite in &run.suites {
        let matrix =
            |result: &TestResult| suite.cases[result.case].cell.as_ref().map(|cell| &cell.matrix);
        let mut policies = None;
        for results in suite.results.chunk_by(|a, b| matrix(a) == matrix(b)) {
            if let Some(id) = matrix(&results[0]) {
                let policies = policies.get_or_insert_with(|| index.of(suite));
                groups.push(group(id, suite, results, policies, privacy));
            }
        }
    }
    page.section("Who may do what", groups);
}

fn group(
    id: &str,
    suite: &SuiteRun,
    results: &[TestResult],
    policies: &SuitePolicies<'_>,
    privacy: Privacy,
) -> Group {
    let first = &suite.cases[results[0].case];
    let mut counts = counted(results.len(), "cell");
    let wrong = results.iter().filter(|result| result.mismatch.is_some()).count();
    if wrong > 0 {
        counts += &format!(", {wrong} wrong");
    }
    let mut remark = Text::from(format!("{counts} · {}", suite.place(&results[0])));
    remark = remark.above(Text::lines(first.description.iter().flat_map(|text| text.lines())));
    if let Some(cell) = &first.cell {
        if !cell.setup.changes.is_empty() {
            remark = remark.above(format!("This test {}.", cell.setup.changes.join("; ")));
        }
        remark = remark.above(context(&cell.setup, privacy));
    }
    let mut group = Group::new(if wrong > 0 { Tone::Bad } else { Tone::Good }, id).remark(remark);
    group.paragraph(Text::toned(Tone::Aside, LEGEND));
    let mut cells = Vec::new();
    for result in results {
        if let Some(request) = &suite.cases[result.case].request {
            cells.push((request, cell(suite, result, policies)));
        }
    }
    for cells in cells.chunk_by(|a, b| a.0.resource == b.0.resource) {
        group = group.table(grid(cells, &suite.info.short_names));
    }
    if results.len() > MOST_OPEN { group.closed() } else { group }
}

/// The context that every cell assumes. Without values, it says where to read them.
fn context(setup: &MatrixSetup, privacy: Privacy) -> Text {
    if setup.context.is_empty() {
        return "It assumes an empty context.".into();
    }
    let keys = setup.context.iter().map(|(key, place, value)| match privacy.open(value) {
        Some(value) => Text::code(format!("{key}: {value}")),
        None => Text::code(key).and(format!(" (line {})", place.line)),
    });
    let mut files: Vec<String> = setup.context.iter().map(|it| paths::short(&it.1.file)).collect();
    files.sort();
    files.dedup();
    let lead = format!("It assumes the context in {}: ", files.join(" and "));
    Text::from(lead).and(Text::joined(keys, ", ")).and(". Another context may decide otherwise.")
}

/// The decision, and under it the policies that made it.
fn cell(suite: &SuiteRun, result: &TestResult, policies: &SuitePolicies<'_>) -> Text {
    let Ok(decision) = &result.answer else { return Text::toned(Tone::Bad, "✗ no answer") };
    let expected = suite.cases[result.case].expect.outcome;
    let (tone, label) = match (result.mismatch, decision.outcome) {
        (None, Outcome::Allow) => (Tone::Good, "allow"),
        (None, _) => (Tone::Aside, "deny"),
        (Some(_), actual) if actual == expected => (Tone::Bad, "✗ error"),
        (Some(_), Outcome::Allow) => (Tone::Bad, "✗ allow, not listed"),
        (Some(_), _) => (Tone::Bad, "✗ deny, but listed"),
    };
    let ids = decision.reasons.iter().chain(decision.errors.names().unwrap_or_default());
    Text::toned(tone, label).above(Text::lines(ids.map(|id| policies.link(id))))
}

/// The cells of one resource, which come by principal.
fn grid(cells: &[(&RequestNames, Text)], names: &ShortNames) -> Table {
    let mut columns = vec!["Principal".to_owned()];
    let mut column_of: HashMap<&str, usize> = HashMap::default();
    for (request, _) in cells {
        if !column_of.contains_key(&*request.action) {
            column_of.insert(&request.action, columns.len());
            columns.push(short_action(&names.shorten(&request.action)).to_owned());
        }
    }
    let mut table = Table::grid(&columns).caption(names.shorten(&cells[0].0.resource));
    for cells in cells.chunk_by(|a, b| a.0.principal == b.0.principal) {
        let mut row = vec![Text::default(); columns.len()];
        row[0] = names.shorten(&cells[0].0.principal).into();
        for (request, cell) in cells {
            row[column_of[&*request.action]] = cell.clone();
        }
        table.row(row);
    }
    table
}

fn short_action(action: &str) -> &str {
    action.strip_prefix("Action::\"").and_then(|id| id.strip_suffix('"')).unwrap_or(action)
}
