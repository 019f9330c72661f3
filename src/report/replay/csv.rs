//! Every changed record of a replay as CSV, one a row.

use crate::analysis::replay::{Change, Example};
use crate::report::spreadsheet;
use crate::workspace::questions::replay::Replayed;

const COLUMNS: [&str; 7] =
    ["change", "principal", "action", "resource", "policies", "file", "line"];

pub(super) fn table(replayed: &Replayed) -> Option<String> {
    let rows = replayed.changed.iter().map(|(key, record)| {
        let change = match key.change {
            Change::Gained => "gained",
            Change::Lost => "lost",
            Change::MaybeGained => "maybeGained",
            Change::MaybeLost => "maybeLost",
            Change::Unknown => "unknown",
        };
        let Example { principal, action, resource, file, line, .. } = record.clone();
        let policies = key.policies.join(", ");
        [change.to_owned(), principal, action, resource, policies, file, line.to_string()]
    });
    spreadsheet::table(COLUMNS, rows)
}
