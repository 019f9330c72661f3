//! How Cedar text is spelt: its productions, white space, escapes and nearly reserved words.

use precedent_cedar::formats::refusal::{Part, Refusal};
use precedent_cedar::formats::written::Test;
use precedent_cedar::syntax::tokens::tokens;

use super::observed::Observed;
use crate::grammar::{self, Grammar, RESERVED, is_word, words};

#[rustfmt::skip]
const KEYWORDS: [&str; 29] = [
    "permit", "forbid", "when", "unless", "principal", "action", "resource", "context",
    "namespace", "external", "entity", "type", "Set", "appliesTo", "attributes", "tags", "Long",
    "String", "Bool", "enum", "Action", "Boolean", "Record", "Entity", "Extension", "ipaddr",
    "decimal", "datetime", "duration",
];
#[rustfmt::skip]
const PUNCTUATION: [&str; 28] = [
    "||", "&&", "==", "!=", "<", "<=", ">=", ">", "+", "-", "*", "!",
    "@", ".", ",", ";", ":", "::", "(", ")", "{", "}", "[", "]", "/", "%", "=", "?",
];
/// The first this many of those are operators.
const OPERATORS: usize = 12;

/// The forms that the lexers' rules can take, and a piece of text that shows each.
#[rustfmt::skip]
const ESCAPES: [(&str, &str); 10] = [
    ("escape \\n", "n"), ("escape \\r", "r"), ("escape \\t", "t"), ("escape \\\\", "\\"),
    ("escape \\0", "0"), ("escape \\'", "'"), ("escape \\\"", "\""), ("escape \\x", "x"),
    ("escape \\u", "u"), ("escape \\*", "*"),
];
const LINE_IN_STRING: &str = "line break in a string";
const CONTROL_IN_STRING: &str = "control character in a string";
const WIDE_IN_STRING: &str = "non-ASCII character in a string";
const COMMENT: &str = "comment";
const LAST_COMMENT: &str = "comment that ends the file";
const COMMENT_TO_RETURN: &str = "comment that ends at a carriage return";
const TAB: &str = "tab";
const RETURN: &str = "carriage return";
const RARE_SPACE: &str = "other white space";
const LEADING_ZERO: &str = "number with a leading zero";

fn grammar(part: Part) -> &'static Grammar {
    if part == Part::Schema { &grammar::SCHEMA } else { &grammar::POLICY }
}

/// Every production and token rule of policies, or of schemas.
pub fn productions(part: Part) -> Vec<&'static str> {
    let mut all: Vec<&str> = grammar(part).productions.iter().map(|it| it.name.as_str()).collect();
    all.extend(ESCAPES.map(|(name, _)| name));
    all.extend([LINE_IN_STRING, CONTROL_IN_STRING, WIDE_IN_STRING, COMMENT, LAST_COMMENT]);
    all.extend([COMMENT_TO_RETURN, TAB, RETURN, RARE_SPACE, LEADING_ZERO]);
    if part == Part::Schema {
        all.retain(|name| ![LEADING_ZERO, "escape \\*"].contains(name));
    }
    all
}

/// A token as the grammars see it.
fn class(token: &str) -> &'static str {
    let mut known = PUNCTUATION.into_iter().chain(RESERVED).chain(KEYWORDS);
    let unknown = if is_word(token) { "name" } else { "stray" };
    match token.chars().next() {
        None => "nothing",
        Some('"') => "string",
        Some('0'..='9') => "number",
        _ => known.find(|it| *it == token).unwrap_or(unknown),
    }
}

/// The classes of the token that an error points to, and of the one before.
pub fn around(test: &Test, refusal: &Refusal) -> [&'static str; 2] {
    let Some(offset) = refusal.offset else { return [""; 2] };
    let text = if refusal.part == Part::Schema { test.schema_text() } else { &test.policies.text };
    let mut before = "";
    for (span, token) in tokens(text, 0) {
        if span.end > offset {
            return [class(before), class(token)];
        }
        before = token;
    }
    [class(before), class("")]
}

impl Observed {
    /// After a syntax error the rest is not parsed, so only the tokens at the error count.
    pub(super) fn refused_text(&mut self, test: &Test, text: &str, refusal: &Refusal) {
        let [before, at] = around(test, refusal);
        let topic =
            (refusal.part.name(), if refusal.is_of_syntax() { before } else { refusal.kind });
        self.note(topic, (refusal.kind, before, at));
        self.note(topic, (refusal.kind, "after", before));
        self.note(topic, (refusal.kind, "at", at));
        let grammar = grammar(refusal.part);
        for production in grammar.used_by(&words(text)) {
            self.productions.insert((refusal.part, &grammar.productions[production].name));
        }
    }

    pub(super) fn accepted_text(&mut self, part: Part, text: &str) {
        let (spans, words): (Vec<_>, Vec<&str>) = tokens(text, 0).unzip();
        let grammar = grammar(part);
        for production in grammar.used_by(&words) {
            let production = &grammar.productions[production];
            self.productions.insert((part, &production.name));
            self.note((part.name(), production.rule), &production.name);
        }
        let classes: Vec<&str> = words.iter().map(|word| class(word)).collect();
        let (mut end, mut operator) = (0, "");
        for (index, (span, word)) in spans.iter().zip(&words).enumerate() {
            let before = if index == 0 { "" } else { classes[index - 1] };
            let (own, after) = (classes[index], classes.get(index + 1).copied().unwrap_or(""));
            self.token_forms(part, "space", &gap_forms(&text[end..span.start]), before);
            end = span.end;
            if own == "string" {
                self.token_forms(part, "string", &string_forms(word), before);
            } else if own == "number" {
                if word.len() > 1 && word.starts_with('0') {
                    self.token_forms(part, "number", &[LEADING_ZERO], before);
                }
                self.note((part.name(), "number"), (word.len() >= 19, before == "-"));
            } else if is_word(word) {
                self.word(part, word, [before, own, after]);
            } else {
                self.note((part.name(), own), (before, own));
            }
            // Which operators meet without brackets shows whether their precedence is tested.
            if PUNCTUATION[..OPERATORS].contains(&own) || RESERVED[2..].contains(&own) {
                self.note((part.name(), "precedence"), ("operators", operator, own));
                operator = own;
            } else if matches!(own, "(" | ")" | "," | ";" | "{" | "[") {
                operator = "";
            }
        }
        let mut last = gap_forms(&text[end..]);
        if text[end..].rsplit(['\n', '\r']).next().is_some_and(|line| line.contains("//")) {
            last.push(LAST_COMMENT);
        }
        self.token_forms(part, "space", &last, "the last token");
    }

    fn token_forms(
        &mut self,
        part: Part,
        token: &'static str,
        forms: &[&'static str],
        after: &str,
    ) {
        for form in forms {
            self.productions.insert((part, form));
            self.note((part.name(), token), form);
            if token != "space" {
                self.note((part.name(), token), (form, after));
            }
        }
    }

    fn word(&mut self, part: Part, word: &str, [before, own, after]: [&'static str; 3]) {
        let sort = match own {
            "name" if word.starts_with('_') => "underscore",
            "name" => return,
            _ if RESERVED.contains(&own) => "reserved",
            _ => "keyword",
        };
        let topic = (part.name(), "word");
        self.note(topic, (sort, own));
        for word in [sort, own] {
            self.note(topic, ("after", before, word));
            self.note(topic, ("before", word, after));
        }
    }
}

fn gap_forms(gap: &str) -> Vec<&'static str> {
    let mut forms = Vec::new();
    for line in gap.split_inclusive(['\n', '\r']) {
        let space = line.split("//").next().unwrap_or(line);
        if space.len() < line.len() {
            forms.push(if line.ends_with('\r') { COMMENT_TO_RETURN } else { COMMENT });
        }
        for letter in space.chars() {
            match letter {
                ' ' | '\n' => {}
                '\t' => forms.push(TAB),
                '\r' => forms.push(RETURN),
                _ => forms.push(RARE_SPACE),
            }
        }
    }
    forms
}

fn string_forms(string: &str) -> Vec<&'static str> {
    let mut forms = Vec::new();
    let mut letters = string.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => {
                let escape = ESCAPES.iter().find(|(_, start)| letters.as_str().starts_with(start));
                forms.extend(escape.map(|(name, _)| name));
                letters.next();
            }
            '\n' => forms.push(LINE_IN_STRING),
            _ if letter.is_control() => forms.push(CONTROL_IN_STRING),
            _ if !letter.is_ascii() => forms.push(WIDE_IN_STRING),
            _ => {}
        }
    }
    forms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_inside_a_comment_or_an_escape_is_not_counted() {
        assert_eq!(gap_forms(" //\t\u{a0}\r\t"), [COMMENT_TO_RETURN, TAB]);
        assert_eq!(string_forms(r#""\\n\x41""#), ["escape \\\\", "escape \\x"]);
    }
}
