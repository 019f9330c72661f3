//! Writes pieces of YAML in flow style, so that any text reads back as the same text.

use super::{Kind, Node};

/// A string, quoted unless no YAML reader could take it for anything else.
pub fn scalar(text: &str) -> String {
    let ordinary = |letter: char| letter.is_ascii_alphanumeric() || " _-./".contains(letter);
    let plain = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.ends_with(' ')
        && text.chars().all(ordinary)
        && !is_keyword(text);
    if plain { text.to_owned() } else { quoted(text) }
}

/// Whether some version of YAML reads this word as a boolean or a null.
pub fn is_keyword(text: &str) -> bool {
    let words = ["true", "false", "null", "yes", "no", "on", "off"];
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Control characters, those that reorder text, and those that XML forbids.
pub fn is_hidden(letter: char) -> bool {
    letter.is_control() && letter != '\t'
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

pub fn quoted(text: &str) -> String {
    let special = |letter: char| is_hidden(letter) || matches!(letter, '\t' | '\u{feff}');
    if !text.chars().any(special) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let mut quoted = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => quoted.extend(['\\', letter]),
            _ if special(letter) => quoted += &format!("\\u{:04x}", letter as u32),
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
}

/// A list of items that are YAML already.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

/// A mapping from plain text to values that are YAML already.
pub fn mapping<K: AsRef<str>>(pairs: impl IntoIterator<Item = (K, String)>) -> String {
    let pairs = pairs.into_iter().map(|(key, value)| format!("{}: {value}", scalar(key.as_ref())));
    match pairs.collect::<Vec<_>>().join(", ") {
        pairs if pairs.is_empty() => "{}".to_owned(),
        pairs => format!("{{ {pairs} }}"),
    }
}

/// A node on one line, for formats in which quoting does not change a scalar's type.
pub fn flow(node: Node<'_>) -> String {
    match node.kind() {
        Kind::Null => "null".to_owned(),
        Kind::Scalar
            if node.raw_text().parse::<u64>().is_ok()
                || node.raw_text().parse::<bool>().is_ok() =>
        {
            node.raw_text().to_owned()
        }
        Kind::Scalar => scalar(node.raw_text()),
        Kind::List => list(node.items().map(flow)),
        Kind::Map => mapping(node.pairs().map(|(key, value)| (key.raw_text(), flow(value)))),
    }
}
