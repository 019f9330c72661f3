//! CSV files.

use super::screen::visible;

pub(super) fn table<const N: usize>(
    columns: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Option<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns).ok()?;
    for row in rows {
        writer.write_record(row.iter().map(|cell| inert(cell))).ok()?;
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
