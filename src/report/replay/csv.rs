//! Every changed record of a replay as CSV, one a row.

use crate::analysis::replay::Change;
use crate::report::spreadsheet::inert;
use crate::workspace::questions::replay::Replayed;

const COLUMNS: [&str; 7] =
    ["change", "principal", "action", "resource", "policies", "file", "line"];

pub(super) fn table(replayed: &Replayed) -> Option<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS).ok()?;
    for (key, record) in &replayed.changed {
        let change = match key.change {
            Change::Gained => "gained",
            Change::Lost => "lost",
            Change::MaybeGained => "maybeGained",
            Change::MaybeLost => "maybeLost",
            Change::Unknown => "unknown",
        };
        let cells: [&str; 7] = [
            change,
            &record.principal,
            &record.action,
            &record.resource,
            &key.policies.join(", "),
            &record.file,
            &record.line.to_string(),
        ];
        writer.write_record(cells.map(inert)).ok()?;
    }
    String::from_utf8(writer.into_inner().ok()?).ok()
}
