//! The pieces that can be cut from Cedar text or JSON. They are found by brackets and separators
//! alone, so the text need not parse, and what is left keeps its spelling.

use std::collections::BTreeMap;

use precedent_base::input::Span;
use precedent_cedar::syntax::tokens::tokens;

use crate::file::replaced;
use crate::grammar;

/// A span of text, and the shorter text that takes its place.
pub(super) type Replacement = (Span, String);

/// A token, or a pair of brackets with all that is between them.
#[derive(Debug)]
struct Unit<'t> {
    /// The token, or the opening bracket.
    word: &'t str,
    span: Span,
    inside: Vec<Unit<'t>>,
}

/// A text as nested units.
#[derive(Debug)]
pub(super) struct Pieces<'t> {
    text: &'t str,
    top: Vec<Unit<'t>>,
}

impl<'t> Pieces<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        // Each open bracket, with the units before it.
        let mut open: Vec<(Unit<'_>, Vec<Unit<'_>>)> = Vec::new();
        let mut level = Vec::new();
        for (span, word) in tokens(text, 0) {
            let unit = Unit { word, span, inside: Vec::new() };
            if matches!(word, "(" | "[" | "{") {
                open.push((unit, std::mem::take(&mut level)));
            } else if matches!(word, ")" | "]" | "}")
                && let Some((opening, outer)) = open.pop()
            {
                let inside = std::mem::replace(&mut level, outer);
                level.push(Unit { span: opening.span.to(span), inside, ..opening });
            } else {
                level.push(unit);
            }
        }
        while let Some((unclosed, mut outer)) = open.pop() {
            outer.push(unclosed);
            outer.append(&mut level);
            level = outer;
        }
        Self { text, top: level }
    }

    /// Each list of units, from the outside in, with the key that it stands under.
    fn levels(&self) -> Vec<(&'t str, &[Unit<'t>])> {
        let mut levels = vec![("", self.top.as_slice())];
        let mut next = 0;
        while let Some(&(outer_key, units)) = levels.get(next) {
            for (index, unit) in units.iter().enumerate().filter(|(_, it)| !it.inside.is_empty()) {
                let has_key = index >= 2 && units[index - 1].word == ":";
                let key = if has_key { units[index - 2].word } else { outer_key };
                levels.push((key, &unit.inside));
            }
            next += 1;
        }
        levels
    }

    /// Whole lists, their halves, and their items.
    pub(super) fn items(&self) -> Vec<Replacement> {
        let mut pieces = Vec::new();
        for (_, units) in self.levels() {
            let items = items(units);
            let (count, half) = (items.len(), items.len() / 2);
            let mut ranges = Vec::from_iter(std::iter::once(0..count));
            if count >= 4 {
                ranges.extend([0..half, half..count]);
            }
            if count >= 2 {
                ranges.extend((0..count).map(|index| index..index + 1));
            }
            for range in ranges.into_iter().filter(|range| !range.is_empty()) {
                pieces.push((without(&items, range), String::new()));
            }
        }
        pieces
    }

    /// The keys of records and objects.
    pub(super) fn keys(&self) -> Vec<&'t str> {
        let items = self.levels().into_iter().flat_map(|(_, units)| items(units));
        items.filter_map(key).collect()
    }

    /// The text without the items that have this key, other than in uids and escapes.
    pub(super) fn without_key(&self, name: &str) -> String {
        let mut text = self.text.to_owned();
        loop {
            let Some(item) = Pieces::new(&text).first_with_key(name) else { return text };
            text = replaced(&text, item, "");
        }
    }

    fn first_with_key(&self, name: &str) -> Option<Span> {
        for (above, units) in self.levels() {
            let items = items(units);
            if !["uid", "parents", "__entity", "__extn"].contains(&above.trim_matches('"'))
                && let Some(index) = items.iter().position(|item| key(item) == Some(name))
            {
                return Some(without(&items, index..index + 1));
            }
        }
        None
    }

    /// Runs of a few units, such as `in [A]`.
    pub(super) fn runs(&self) -> Vec<Replacement> {
        let mut pieces = Vec::new();
        for (_, units) in self.levels() {
            for run in (1..=3).rev().flat_map(|length| units.windows(length)) {
                if run.iter().all(|unit| unit.word != ";") {
                    let start = self.text[..run[0].span.start].trim_end_matches(' ').len();
                    pieces.push((Span::new(start, run[run.len() - 1].span.end), String::new()));
                }
            }
        }
        pieces
    }

    /// An object in place of one that is one or two levels above it.
    pub(super) fn inner_objects(&self) -> Vec<Replacement> {
        let mut pieces = Vec::new();
        for outer in self.levels().into_iter().flat_map(|(_, units)| units) {
            let below = outer.inside.iter().flat_map(|it| [it].into_iter().chain(&it.inside));
            for inner in below.filter(|inner| inner.word == "{" && outer.word == "{") {
                pieces.push((outer.span, self.text[inner.span.start..inner.span.end].to_owned()));
            }
        }
        pieces
    }

    /// Comments and odd white space.
    pub(super) fn gaps(&self) -> Vec<Replacement> {
        let mut pieces = Vec::new();
        for span in grammar::gaps(self.text) {
            let gap = &self.text[span.start..span.end];
            let plain = if span.start == 0 || span.end == self.text.len() && !gap.contains('\n') {
                ""
            } else if gap.contains('\n') {
                "\n"
            } else {
                " "
            };
            let is_plain = gap.strip_prefix('\n').unwrap_or(gap).chars().all(|it| it == ' ');
            if gap.len() > plain.len() && (plain.is_empty() || !is_plain) {
                pieces.push((span, plain.to_owned()));
            }
        }
        pieces
    }

    /// Each string's start and end at every length, and its runs of a few letters.
    pub(super) fn strings(&self) -> Vec<Replacement> {
        let mut pieces = Vec::new();
        for letters in self.letters() {
            let count = letters.len();
            let ends = (1..=count).rev().flat_map(|length| [0..length, count - length..count]);
            let inner = (1..=4).rev().flat_map(|length| {
                (1..count.saturating_sub(length)).map(move |start| start..start + length)
            });
            for run in ends.chain(inner) {
                pieces.push((letters[run.start].to(letters[run.end - 1]), String::new()));
            }
        }
        pieces
    }

    /// For each letter, the text without it in any string, and with `a` in its place. Two strings
    /// that have to match cannot be cut one at a time.
    pub(super) fn shared_letters(&self) -> Vec<Replacement> {
        let mut places: BTreeMap<&str, Vec<Span>> = BTreeMap::new();
        for letter in self.letters().into_iter().flatten() {
            places.entry(&self.text[letter.start..letter.end]).or_default().push(letter);
        }
        let mut pieces = Vec::new();
        for spans in places.into_values() {
            let whole = spans[0].to(spans[spans.len() - 1]);
            let between = spans.windows(2).map(|it| &self.text[it[0].end..it[1].start]);
            let parts = Vec::from_iter([""].into_iter().chain(between).chain([""]));
            pieces.extend(["", "a"].map(|letter| (whole, parts.join(letter))));
        }
        pieces
    }

    /// The letters of each string. An escape counts as one.
    fn letters(&self) -> Vec<Vec<Span>> {
        let mut strings = Vec::new();
        for (span, word) in tokens(self.text, 0) {
            let inside = word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            let (mut rest, mut start) = (inside.unwrap_or_default(), span.start + 1);
            let mut letters = Vec::new();
            while !rest.is_empty() {
                let length = match rest.as_bytes() {
                    [b'\\', b'u', b'{', ..] => rest.find('}').map_or(2, |end| end + 1),
                    [b'\\', b'x', ..] => 4,
                    [b'\\', ..] => 2,
                    _ => 1,
                };
                let length = rest.ceil_char_boundary(length);
                letters.push(Span::new(start, start + length));
                (rest, start) = (&rest[length..], start + length);
            }
            strings.push(letters);
        }
        strings
    }
}

/// Splits units into statements or list items, each with the separator that ends it.
fn items<'u, 't>(units: &'u [Unit<'t>]) -> Vec<&'u [Unit<'t>]> {
    let has_statements = units.iter().any(|unit| unit.word == ";" || unit.word == "namespace");
    let (mut items, mut start, mut is_namespace) = (Vec::new(), 0, false);
    for (index, unit) in units.iter().enumerate() {
        is_namespace |= unit.word == "namespace";
        let ends_item = if has_statements {
            unit.word == ";" || is_namespace && unit.word == "{"
        } else {
            unit.word == ","
        };
        if ends_item || index + 1 == units.len() {
            items.push(&units[start..=index]);
            (start, is_namespace) = (index + 1, false);
        }
    }
    items
}

fn key<'t>(item: &[Unit<'t>]) -> Option<&'t str> {
    match item {
        [key, next, ..] if matches!(next.word, ":" | "?") => Some(key.word.trim_matches('"')),
        _ => None,
    }
}

/// What to cut, so that no separator is left over.
fn without(items: &[&[Unit<'_>]], range: std::ops::Range<usize>) -> Span {
    let last_of = |index: usize| &items[index][items[index].len() - 1];
    let (start, last) = (items[range.start][0].span.start, last_of(range.end - 1));
    if let Some(next) = items.get(range.end) {
        Span::new(start, next[0].span.start)
    } else if range.start > 0 && last.word != "," && last_of(range.start - 1).word == "," {
        Span::new(last_of(range.start - 1).span.start, last.span.end)
    } else {
        Span::new(start, last.span.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn results(text: &str) -> Vec<String> {
        let cut = |(span, _): Replacement| replaced(text, span, "");
        Pieces::new(text).items().into_iter().map(cut).collect()
    }

    #[test]
    fn cutting_an_item_leaves_the_rest_as_it_was_written() {
        assert_eq!(results("[1.0, 2]"), ["", "[]", "[2]", "[1.0]"]);
        let left = results("namespace A { entity B, C; } entity D;");
        assert!(left.contains(&"entity D;".to_owned()));
        assert!(left.contains(&"namespace A {  } entity D;".to_owned()));
    }

    #[test]
    fn a_key_is_cut_everywhere_but_in_uids() {
        let text = r#"[{"uid": {"id": "a"}, "attrs": {"id": 1, "b": {"id": 2}}}]"#;
        let left = r#"[{"uid": {"id": "a"}, "attrs": {"b": {}}}]"#;
        assert_eq!(Pieces::new(text).without_key("id"), left);
    }
}
