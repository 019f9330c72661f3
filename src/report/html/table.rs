//! A table of any length. The page draws only the rows that are looked at.

use foldhash::HashMap;
use serde::{Serialize, Serializer};

use super::text::Text;

/// Rows under column headings. Each distinct cell is stored once.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Table {
    caption: Option<Text>,
    is_grid: bool,
    shown_at_first: Option<usize>,
    columns: Vec<Text>,
    #[serde(serialize_with = "by_index")]
    cells: HashMap<Text, usize>,
    /// An index into `cells` for each column, and one more if the row has details.
    rows: Vec<Vec<usize>>,
}

impl Table {
    /// On a narrow screen, each row becomes a list of labelled values.
    pub(crate) fn new(columns: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A table that keeps its shape on any screen. The first column labels the rows, and each
    /// cell takes the tone that its text starts with.
    pub(crate) fn grid(columns: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        Self { is_grid: true, ..Self::new(columns) }
    }

    pub(crate) fn caption(self, caption: impl Into<Text>) -> Self {
        Self { caption: Some(caption.into()), ..self }
    }

    /// The other rows wait behind a button.
    pub(crate) fn shown_at_first(self, rows: usize) -> Self {
        Self { shown_at_first: Some(rows), ..self }
    }

    /// Takes a cell for each column. One more is the row's details, which open below it.
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Text>>) {
        let mut row = Vec::with_capacity(self.columns.len());
        for cell in cells {
            let next = self.cells.len();
            row.push(*self.cells.entry(cell.into()).or_insert(next));
        }
        self.rows.push(row);
    }
}

fn by_index<S: Serializer>(cells: &HashMap<Text, usize>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut cells: Vec<_> = cells.iter().collect();
    cells.sort_unstable_by_key(|(_, index)| **index);
    serializer.collect_seq(cells.into_iter().map(|(cell, _)| cell))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_cell_is_stored_once() {
        let mut table = Table::new(["Who", "What"]);
        table.row(["ann", "view"]);
        table.row(["bob", "view"]);
        let json = serde_json::to_value(table).unwrap();
        assert_eq!(json["cells"].to_string(), r#"["ann","view","bob"]"#);
        assert_eq!(json["rows"].to_string(), "[[0,1],[2,1]]");
    }
}
