//! The `${name}`s in a text, each of which stands for any string.

use precedent_base::input::Span;

use crate::official::EntityUID;

/// Each `${name}` in a text.
pub fn placeholders(text: &str) -> Vec<(Span, &str)> {
    let mut found = Vec::new();
    for (start, _) in text.match_indices("${") {
        let rest = &text[start + 2..];
        if let Some(length) = rest.find(['}', '{', '\n'])
            && rest[length..].starts_with('}')
        {
            found.push((Span::new(start, start + length + 3), &rest[..length]));
        }
    }
    found
}

pub fn first_placeholder(text: &str) -> Option<&str> {
    placeholders(text).first().map(|(span, _)| &text[span.start..span.end])
}

/// Whether only a deployment knows an entity's id.
pub fn is_unknown(uid: &EntityUID) -> bool {
    first_placeholder(uid.eid().as_ref()).is_some()
}

/// False only if two texts differ whatever their placeholders stand for.
pub fn can_be_equal(first: &str, second: &str) -> bool {
    let (first, second) = (pieces(first), pieces(second));
    let (mut first, mut second) = (&first[..], &second[..]);
    while let ([a, rest_a @ ..], [b, rest_b @ ..]) = (first, second)
        && a == b
    {
        (first, second) = (rest_a, rest_b);
    }
    while let ([rest_a @ .., a], [rest_b @ .., b]) = (first, second)
        && a == b
    {
        (first, second) = (rest_a, rest_b);
    }
    let is_letter = |piece: &Piece<'_>| matches!(piece, Piece::Letter(_));
    if first.is_empty() || second.is_empty() {
        return !first.iter().chain(second).any(is_letter);
    }
    let are_letters =
        |a: Option<_>, b: Option<_>| a.is_some_and(is_letter) && b.is_some_and(is_letter);
    !are_letters(first.first(), second.first()) && !are_letters(first.last(), second.last())
}

#[derive(Debug, PartialEq, Eq)]
enum Piece<'t> {
    Letter(char),
    Placeholder(&'t str),
}

fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (span, name) in placeholders(text) {
        pieces.extend(text[done..span.start].chars().map(Piece::Letter));
        pieces.push(Piece::Placeholder(name));
        done = span.end;
    }
    pieces.extend(text[done..].chars().map(Piece::Letter));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_some_values_make_equal_are_never_told_apart() {
        let parts = ["", "a", "b", "${x}", "${y}"];
        let pairs = || parts.iter().flat_map(|a| parts.map(|b| format!("{a}{b}")));
        let texts: Vec<String> = pairs().flat_map(|a| parts.map(|b| format!("{a}{b}"))).collect();
        let values = ["", "a", "b", "ab", "ba", "aa"];
        for (x, y) in values.iter().flat_map(|x| values.map(|y| (*x, y))) {
            let filled: Vec<String> =
                texts.iter().map(|it| it.replace("${x}", x).replace("${y}", y)).collect();
            for (first, first_filled) in texts.iter().zip(&filled) {
                for (second, _) in texts.iter().zip(&filled).filter(|it| it.1 == first_filled) {
                    assert!(can_be_equal(first, second), "{first} {second}");
                }
            }
        }
        assert!(!can_be_equal("${pool}|ann", "${pool}|bob"));
        assert!(!can_be_equal("${pool}|staff", "admins"));
    }
}
