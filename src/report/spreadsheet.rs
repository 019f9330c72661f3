//! Cells of a CSV file.

use super::screen::visible;

/// Text that no spreadsheet takes for a formula, even one that splits cells at `;` or a tab.
pub(super) fn inert(text: &str) -> String {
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
