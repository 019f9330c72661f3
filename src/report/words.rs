//! Small pieces of wording that every report uses.

/// A count with its noun, as in "1 test" and "2 policies".
pub(super) fn counted(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}

/// Source text on one line, and not too long to take in.
pub(super) fn one_line(text: &str) -> String {
    const LONGEST: usize = 160;
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let line = lines.join(" ");
    if line.len() > LONGEST {
        format!("{}…", &line[..line.floor_char_boundary(LONGEST)])
    } else {
        line
    }
}
