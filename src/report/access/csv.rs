//! The grants as CSV, one a row.

use super::layout;
use crate::report::privacy::Privacy;
use crate::report::spreadsheet;
use crate::workspace::questions::access::Listing;

const COLUMNS: [&str; 7] =
    ["principal", "action", "resource", "certainty", "policies", "conditions", "context"];

pub(super) fn table(listing: &Listing, privacy: Privacy) -> Option<String> {
    let grants = &listing.grants;
    let given = layout::given_context(listing, privacy);
    let context = if given.is_empty() { "unknown".to_owned() } else { given.join(", ") };
    let rows = grants.all.iter().map(|grant| {
        let permits: Vec<&str> = grant.basis.permits().collect();
        let open = grant.basis.reasons.iter().filter(|reason| !reason.clauses.is_empty());
        let conditions: Vec<String> = open.map(layout::rule).collect();
        [
            grants.principals[grant.principal].clone(),
            grants.actions[grant.action].clone(),
            grants.resources[grant.resource].clone(),
            layout::certainty(&grant.basis).to_owned(),
            permits.join(", "),
            conditions.join(", "),
            context.clone(),
        ]
    });
    spreadsheet::table(COLUMNS, rows)
}
