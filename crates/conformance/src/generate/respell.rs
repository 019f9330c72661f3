//! Other spellings of a test's Cedar text, which upstream's format can still hold.

use precedent_cedar::formats::written::{Test, Text};
use precedent_cedar::syntax::notation::Notation;

use super::rng::Rng;
use crate::grammar::{is_word, words};

#[rustfmt::skip]
const GAPS: [&str; 10] = [
    "\n", "\t", "\r\n", "  ", " // a; \"b\n", "//\n", " /// é\r\n", "// }\r", "\u{c}", "\u{a0}",
];
/// The generator's names for types and attributes.
const NAMES: &str = "User Doc Group App Docs name level owner";
const NEARLY_RESERVED: &str = "principal action resource context permit forbid when unless \
    namespace entity Set appliesTo attributes enum Long String Bool decimal ip contains isEmpty \
    If ifs in_ _ _1 __cedar_ True";

/// The result may mean something else, or be refused.
pub(super) fn respell(test: &mut Test, rng: &mut Rng<'_>) {
    if rng.chance(45) {
        rename(test, rng.word(NAMES), rng.word(NEARLY_RESERVED));
    }
    if test.policies.notation == Notation::Cedar && rng.chance(70) {
        test.policies = Text::cedar(policies(&test.policies.text, rng));
    }
    if let Some(Text { text, notation: Notation::Cedar }) = &mut test.schema
        && rng.chance(50)
    {
        *text = schema(text, rng).into();
    }
}

fn rename(test: &mut Test, old: &str, new: &str) {
    let renamed = |text: &str| {
        let mut result = String::new();
        for piece in text.split_inclusive(|letter| !is_letter(letter)) {
            let word = piece.trim_end_matches(|letter| !is_letter(letter));
            result += if word == old { new } else { word };
            result += &piece[word.len()..];
        }
        result
    };
    test.policies.text = renamed(&test.policies.text).into();
    test.entities = renamed(&test.entities).into();
    if let Some(schema) = &mut test.schema {
        schema.text = renamed(&schema.text).into();
    }
    for request in &mut test.requests {
        request.context = renamed(&request.context);
        for uid in [&mut request.principal, &mut request.action, &mut request.resource] {
            if let Some(name) = uid["type"].as_str() {
                uid["type"] = renamed(name).into();
            }
        }
    }
}

fn policies(text: &str, rng: &mut Rng<'_>) -> String {
    let words = words(text);
    let mut spelt: Vec<String> = words.iter().map(|word| (*word).to_owned()).collect();
    // For each open bracket, whether a comma may come before its end.
    let mut lists = Vec::new();
    let mut is_in_path = false;
    for (index, word) in words.iter().enumerate() {
        let before = if index == 0 { "" } else { words[index - 1] };
        let follows_operand = is_word(before) && !["if", "then", "else", "in"].contains(&before)
            || before.starts_with(['"', ')', ']', '}']);
        is_in_path = *word == "has" || is_in_path && (*word == "." || is_word(word));
        match *word {
            "(" => lists.push(follows_operand && (index < 2 || words[index - 2] != "@")),
            "[" | "{" => lists.push(!follows_operand),
            ")" | "]" | "}" => {
                let is_list = lists.pop() == Some(true) && !["(", "[", "{", ","].contains(&before);
                if is_list && rng.chance(15) {
                    spelt[index].insert(0, ',');
                }
            }
            _ if before == "."
                && !is_in_path
                && words.get(index + 1) != Some(&"(")
                && rng.chance(20) =>
            {
                (spelt[index - 1], spelt[index]) = ("[".to_owned(), format!("\"{word}\"]"));
            }
            _ if word.starts_with('"') && rng.chance(20) => spelt[index] = escaped(word, rng),
            _ => {}
        }
    }
    joined(&spelt, rng)
}

fn schema(text: &str, rng: &mut Rng<'_>) -> String {
    let words = words(text);
    let mut spelt = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let before = if index == 0 { ";" } else { words[index - 1] };
        let after = words.get(index + 1).copied().unwrap_or_default();
        let is_type = matches!(before, ":" | "<" | "tags");
        let starts_declaration = matches!(before, ";" | "{" | "}")
            && matches!(*word, "entity" | "action" | "type" | "namespace")
            && !matches!(after, ":" | "?");
        let prefix = match *word {
            _ if starts_declaration => rng.word("@doc(\"a\") @a @in(\"\")@b"),
            "}" if !matches!(before, "{" | ";" | ",") => ",",
            "Long" | "String" | "Bool" | "ipaddr" | "decimal" | "duration" if is_type => {
                "__cedar::"
            }
            _ => "",
        };
        if !prefix.is_empty() && rng.chance(20) {
            spelt.push(prefix.to_owned());
        }
        let is_escaped = word.starts_with('"') && rng.chance(20);
        spelt.push(if is_escaped { escaped(word, rng) } else { (*word).to_owned() });
    }
    joined(&spelt, rng)
}

fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// A string with some letters written as escapes.
fn escaped(string: &str, rng: &mut Rng<'_>) -> String {
    if string.contains('\\') {
        return string.to_owned();
    }
    let spell = |letter: char| match (rng.below(6), u32::from(letter)) {
        _ if letter == '"' => letter.to_string(),
        (0, code @ ..0x80) => format!("\\x{code:02X}"),
        (1, code) => format!("\\u{{{code:x}}}"),
        (2, code) => format!("\\u{{{code:06X}}}"),
        _ => letter.to_string(),
    };
    string.chars().map(spell).collect()
}

/// With as little white space as will do, or with much of every kind.
fn joined(words: &[String], rng: &mut Rng<'_>) -> String {
    let plain = rng.pick(&["", " "]);
    let oddness = rng.pick(&[0, 0, 3, 10]);
    let odd = rng.pick(&GAPS);
    let mut text = String::new();
    for word in words {
        text += match (text.chars().next_back(), word.starts_with(is_letter)) {
            (Some('?'), _) | (None, _) => "",
            _ if rng.chance(oddness) => odd,
            (Some(';'), _) => "\n",
            (Some(last), true) if is_letter(last) => " ",
            _ => plain,
        };
        text += word;
    }
    text + rng.pick(&["\n", "\n", "", " // end"])
}
