//! Each matrix as a grid for each resource: who may do what.

use super::text;
use crate::analysis::run::{Run, SuiteRun, TestResult};
use crate::model::{Outcome, RequestNames};

/// Cells drawn on one page, and in a matrix that starts out open.
const MOST_CELLS: usize = 50_000;
const MOST_OPEN: usize = 600;

pub(super) struct Matrix {
    pub(super) id: String,
    pub(super) place: String,
    pub(super) cells: usize,
    pub(super) wrong: usize,
    pub(super) is_open: bool,
    pub(super) grids: Vec<Grid>,
}

pub(super) struct Grid {
    pub(super) resource: String,
    pub(super) actions: Vec<String>,
    /// A principal, and a cell for each action.
    pub(super) rows: Vec<(String, Vec<Cell>)>,
}

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) class: &'static str,
    pub(super) label: &'static str,
}

pub(super) fn matrices(run: &Run) -> Vec<Matrix> {
    let (mut matrices, mut drawn) = (Vec::new(), 0);
    for suite in &run.suites {
        let matrix =
            |result: &TestResult| suite.cases[result.case].cell.as_ref().map(|cell| &cell.matrix);
        for results in suite.results.chunk_by(|a, b| matrix(a) == matrix(b)) {
            let Some(id) = matrix(&results[0]) else { continue };
            let cells = results.iter().filter_map(|result| {
                Some((suite.cases[result.case].request.as_ref()?, cell(suite, result)))
            });
            let cells: Vec<_> = cells.take(MOST_CELLS.saturating_sub(drawn)).collect();
            drawn += cells.len();
            matrices.push(Matrix {
                id: text(id),
                place: text(&suite.place(&results[0]).to_string()),
                cells: results.len(),
                wrong: results.iter().filter(|result| result.mismatch.is_some()).count(),
                is_open: drawn <= MOST_OPEN,
                grids: cells.chunk_by(|a, b| a.0.resource == b.0.resource).map(grid).collect(),
            });
        }
    }
    matrices
}

impl Matrix {
    pub(super) fn left_out(&self) -> usize {
        let cells = self.grids.iter().flat_map(|grid| &grid.rows).flat_map(|(_, cells)| cells);
        self.cells - cells.filter(|cell| cell.class != NO_CELL.class).count()
    }
}

const NO_CELL: Cell = Cell { class: "none", label: "" };

fn cell(suite: &SuiteRun, result: &TestResult) -> Cell {
    let actual = result.answer.as_ref().map(|decision| decision.outcome).ok();
    let (class, label) = match (result.mismatch, actual) {
        (None, Some(Outcome::Allow)) => ("allow", "✓ allow"),
        (None, _) => ("deny", "deny"),
        (_, actual)
            if actual.is_none_or(|actual| actual == suite.cases[result.case].expect.outcome) =>
        {
            ("wrong", "✗ error")
        }
        (_, Some(Outcome::Allow)) => ("wrong", "✗ allow, not listed"),
        _ => ("wrong", "✗ deny, but listed"),
    };
    Cell { class, label }
}

fn grid(cells: &[(&RequestNames, Cell)]) -> Grid {
    let mut actions: Vec<&str> = Vec::new();
    for (request, _) in cells {
        actions.extend((!actions.contains(&&*request.action)).then_some(&*request.action));
    }
    let row = |cells: &[(&RequestNames, Cell)]| {
        let under = |action: &&str| {
            cells
                .iter()
                .find(|(request, _)| request.action == **action)
                .map_or(NO_CELL, |(_, cell)| *cell)
        };
        (text(&cells[0].0.principal), actions.iter().map(under).collect())
    };
    let short = |action: &&str| {
        text(
            action.strip_prefix("Action::\"").and_then(|id| id.strip_suffix('"')).unwrap_or(action),
        )
    };
    Grid {
        resource: text(&cells[0].0.resource),
        rows: cells.chunk_by(|a, b| a.0.principal == b.0.principal).map(row).collect(),
        actions: actions.iter().map(short).collect(),
    }
}
