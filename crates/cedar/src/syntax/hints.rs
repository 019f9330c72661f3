//! Advice for mistakes that Cedar explains badly, or reports at the wrong place.

use precedent_base::input::Span;

use super::tokens::tokens;

pub(crate) const IN_IS_FOR_ENTITIES: &str =
    "`in` is only for entities; to look for another value in a set, write `set.contains(value)`";
pub(crate) const CONTAINS_IS_FOR_SETS: &str =
    "`contains` is only for sets; to look inside a string, write `text like \"*part*\"`";
pub(crate) const OFFSET_HAS_NO_COLON: &str =
    "Cedar writes an offset without a colon, as in `+0530`";

/// Advice on an error that Cedar reports at an offset of a text.
pub(super) fn advice(message: &str, text: &str, offset: usize) -> Option<&'static str> {
    let (before, after) = text.split_at_checked(offset)?;
    let is_digit = |letter: char| letter.is_ascii_digit();
    let whole = before.strip_suffix('.').unwrap_or_default();
    let name = whole.trim_end_matches(is_digit);
    let is_fraction = after.starts_with(is_digit)
        && name.len() < whole.len()
        && !name.ends_with(|letter: char| letter.is_alphabetic() || letter == '_');
    if is_fraction {
        Some(
            "Cedar's numbers are whole; write a fraction as `decimal(\"2.5\")`, and compare it \
             with a method such as `.greaterThan(…)`",
        )
    } else if after.starts_with("${") {
        Some("give this name a value under the fixture's `variables`")
    } else if message.contains("expected Set<") && message.ends_with("but saw String") {
        Some(CONTAINS_IS_FOR_SETS)
    } else if message.contains("empty set literals") {
        Some("to test for an empty set, write `set.isEmpty()`")
    } else if is_temporal(before, after) {
        Some("`when temporal` belongs to Dogwood, which is not Cedar, so it cannot be tested here")
    } else if message.contains("datetime")
        && tokens(after, 0).take(3).any(|(_, it)| has_offset_colon(it))
    {
        Some(OFFSET_HAS_NO_COLON)
    } else if has_if_as_operand(before, after) {
        Some("an `if` after an operator needs parentheses, as in `a && (if b then c else d)`")
    } else {
        None
    }
}

/// Cedar reads such an `if` as a name, and so complains about it or about what follows on its line.
fn has_if_as_operand(before: &str, after: &str) -> bool {
    const OPERATORS: [&str; 13] =
        ["&&", "||", "!", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "in"];
    // The operator may end the line above.
    let start = before.rmatch_indices('\n').nth(1).map_or(0, |(offset, _)| offset);
    let words: Vec<&str> =
        tokens(before, start).chain(tokens(after, 0).take(1)).map(|it| it.1).collect();
    words.windows(2).any(|pair| OPERATORS.contains(&pair[0]) && pair[1] == "if")
}

fn is_temporal(before: &str, after: &str) -> bool {
    let (before, after) = match before.trim_end().strip_suffix("temporal") {
        Some(rest) => (rest, "temporal"),
        None => (before, after),
    };
    after.starts_with("temporal")
        && ["when", "unless"].iter().any(|it| before.trim_end().ends_with(it))
}

/// Whether a date-time, quoted or not, ends in an offset such as `+05:30`.
pub(crate) fn has_offset_colon(text: &str) -> bool {
    text.contains('T')
        && matches!(text.trim_end_matches('"').as_bytes(), [.., b'+' | b'-', _, _, b':', _, _])
}

/// Where a string starts that lacks its closing quote, and so runs into the next line's.
pub(super) fn unclosed_quote(text: &str) -> Option<usize> {
    const AFTER_A_STRING: [&str; 15] =
        [")", "]", "}", ",", ";", ":", "&&", "||", "==", "!=", "then", "else", "in", "has", "like"];
    let mut long_string: Option<Span> = None;
    for (span, token) in tokens(text, 0) {
        if let Some(string) = long_string.take()
            && !AFTER_A_STRING.contains(&token)
        {
            return Some(string.start);
        }
        if token.starts_with('"') && (token.contains('\n') || span.end == text.len()) {
            long_string = Some(span);
        }
    }
    let last = long_string?;
    let is_closed = last.end - last.start > 1 && text.ends_with('"');
    if is_closed { None } else { Some(last.start) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_may_span_lines_if_it_is_closed() {
        assert_eq!(unclosed_quote("@doc(\"a\nb\") permit (principal == A::\"a\""), None);
        assert_eq!(unclosed_quote("@id(\"a)\npermit (principal == A::\"a\");"), Some(4));
        assert_eq!(unclosed_quote("@id(\"a) permit;"), Some(4));
    }

    #[test]
    fn only_a_number_before_the_dot_makes_a_fraction() {
        assert!(advice("", "x > 2.5", 6).is_some());
        assert_eq!(advice("", "x.ip4.5", 6), None);
    }
}
