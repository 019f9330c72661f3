//! The ways in which literals and their arguments are written, and the gist of a message.

use std::collections::BTreeSet;

use precedent_cedar::official::{Expr, ExprKind};

use crate::operators;

/// Numbers at which some field of a date, a time or an address changes its meaning.
#[rustfmt::skip]
const BORDERS: [u64; 26] = [
    0, 1, 12, 13, 23, 24, 28, 29, 30, 31, 32, 33, 59, 60, 126, 127, 128, 129, 223, 224, 239, 240,
    255, 256, 1969, 9999,
];

/// The escapes in a string or an entity, or how a number starts.
pub(super) fn of_literal(text: &str) -> BTreeSet<String> {
    let mut forms =
        BTreeSet::from([text.chars().take_while(|it| matches!(it, '-' | '0')).take(2).collect()]);
    let mut letters = text.chars();
    while letters.any(|letter| letter == '\\') {
        let digits = letters.as_str().strip_prefix("u{").and_then(|rest| rest.find('}'));
        forms.insert(format!("{:?}", (letters.next(), digits)));
    }
    forms
}

/// What is particular about the text that a decimal, an address, a date or a duration is made from.
/// The details that start with `#` are about its numbers.
pub(super) fn of_argument(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    let is_hex = text.contains(':') && !text.contains('T');
    let is_digit = |letter: &char| letter.is_ascii_digit() || is_hex && letter.is_ascii_hexdigit();
    let runs: Vec<String> =
        letters.chunk_by(|a, b| is_digit(a) == is_digit(b)).map(String::from_iter).collect();
    let is_number = |run: &&String| run.chars().all(|letter| is_digit(&letter));
    let numbers: Vec<&String> = runs.iter().filter(is_number).collect();
    let separators: Vec<&String> = runs.iter().filter(|run| !is_number(run)).collect();
    let starts_with_number = runs.first().map(|it| is_number(&it));
    let ending = runs.last().filter(|it| !is_number(it));
    let mut details = vec![format!("{:?}", (numbers.len(), starts_with_number, ending))];
    details.extend(separators.iter().map(|separator| format!("{separator:?}")));
    for (index, number) in numbers.iter().enumerate() {
        let place = if index + 1 == numbers.len() { usize::MAX } else { index };
        let border = number.parse().ok().filter(|value| BORDERS.contains(value));
        details.push(format!(
            "#{:?}",
            (place, border, is_hex, number.to_lowercase().starts_with("ff"))
        ));
        details.push(format!("{:?}", (place, number.len().min(20), number.starts_with('0'))));
    }
    let fields: Vec<_> = numbers.iter().map(|it| it.parse::<u32>()).collect();
    if text.contains('-')
        && let [Ok(year), Ok(month), Ok(day @ 29..), ..] = fields[..]
    {
        let leaps = [4, 100, 400].map(|cycle| month == 2 && year % cycle == 0);
        details.push(format!("{:?}", (month.min(13), day.min(32), leaps)));
    }
    details
}

/// Where an operand comes from, and for a written set or record whether it is in order and without repeats.
pub(super) fn of_operand(operand: &Expr) -> (u8, bool, bool) {
    match operand.expr_kind() {
        ExprKind::Set(members) => {
            let texts: Vec<&str> = members.iter().map(operators::text).collect();
            (0, texts.is_sorted(), BTreeSet::from_iter(&texts).len() == texts.len())
        }
        ExprKind::Record(fields) => {
            let starts = fields.values().map(|value| value.source_loc().map(|place| place.start()));
            (1, starts.is_sorted(), true)
        }
        ExprKind::GetAttr { .. } | ExprKind::Var(_) => (2, true, true),
        _ => (3, true, true),
    }
}

/// A validator's message without the names, and the insides of types, that vary from test to test.
pub(super) fn gist(message: &str) -> Vec<&str> {
    let unquoted = message
        .split('`')
        .step_by(2)
        .map(|part| part.split(['{', '<', '"']).next().unwrap_or(part));
    let words = unquoted.flat_map(str::split_whitespace);
    words
        .filter(|word| {
            word.starts_with(char::is_lowercase) || ["Bool", "Long", "String", "Set"].contains(word)
        })
        .take(16)
        .collect()
}
