//! The grants as CSV, one a row.

use super::layout;
use crate::report::privacy::Privacy;
use crate::report::spreadsheet::inert;
use crate::workspace::questions::access::Listing;

const COLUMNS: [&str; 7] =
    ["principal", "action", "resource", "certainty", "policies", "conditions", "context"];

pub(super) fn table(listing: &Listing, privacy: Privacy) -> Option<String> {
    let grants = &listing.grants;
    let given = layout::given_context(listing, privacy);
    let context = if given.is_empty() { "unknown".to_owned() } else { given.join(", ") };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS).ok()?;
    for grant in &grants.all {
        let permits: Vec<&str> = grant.basis.permits().collect();
        let open = grant.basis.reasons.iter().filter(|reason| !reason.clauses.is_empty());
        let conditions: Vec<String> = open.map(layout::rule).collect();
        let cells: [&str; 7] = [
            &grants.principals[grant.principal],
            &grants.actions[grant.action],
            &grants.resources[grant.resource],
            layout::certainty(&grant.basis),
            &permits.join(", "),
            &conditions.join(", "),
            &context,
        ];
        writer.write_record(cells.map(inert)).ok()?;
    }
    String::from_utf8(writer.into_inner().ok()?).ok()
}
