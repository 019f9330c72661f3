//! The grants as CSV, one a row.

use super::layout;
use crate::report::privacy::Privacy;
use crate::report::screen::visible;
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

/// Text that no spreadsheet takes for a formula, even one that splits cells at `;` or a tab.
fn inert(text: &str) -> String {
    let (mut cell, mut may_start_cell) = (String::new(), true);
    for letter in visible(text).chars() {
        if may_start_cell && matches!(letter, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠')
        {
            cell.push('\'');
        }
        may_start_cell = matches!(letter, ';' | '\t') || may_start_cell && " \"".contains(letter);
        cell.push(letter);
    }
    if cell.starts_with('\t') { format!("'{cell}") } else { cell }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_start_a_formula_is_marked() {
        assert_eq!(inert("=1+1"), "'=1+1");
        assert_eq!(inert(" @SUM(A1)"), " '@SUM(A1)");
        assert_eq!(inert("User::\"a;-1\""), "User::\"a;'-1\"");
        assert_eq!(inert("\tx\r\n"), "'\tx\\r\\n");
        assert_eq!(inert("a-b when { context.n == -1 }"), "a-b when { context.n == -1 }");
    }
}
