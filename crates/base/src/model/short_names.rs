//! Entities as people read them: without a namespace, wherever that leaves no doubt.

use std::collections::{BTreeMap, BTreeSet};

/// The types of a project that share their last name with no other.
#[derive(Clone, Debug, Default)]
pub struct ShortNames {
    unambiguous: BTreeSet<String>,
}

impl ShortNames {
    /// `types` are all those of the project, in full.
    pub fn new(types: BTreeSet<String>) -> Self {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for name in &types {
            *counts.entry(last_name(name)).or_default() += 1;
        }
        let can_drop = |name: &&String| name.contains("::") && counts[last_name(name)] == 1;
        Self { unambiguous: types.iter().filter(can_drop).cloned().collect() }
    }

    /// A text in which each `Namespace::Type::"id"` has become `Type::"id"`, if it may.
    pub fn shorten(&self, text: &str) -> String {
        let mut short = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("::\"") {
            let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_:".contains(letter);
            let (prose, name) = before.split_at(before.trim_end_matches(is_in_name).len());
            let name = if self.unambiguous.contains(name) { last_name(name) } else { name };
            let (id, after) = after.split_at(closing_quote(after));
            short.extend([prose, name, "::\"", id]);
            rest = after;
        }
        short + rest
    }
}

fn last_name(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

/// The offset just past the quote that ends a string.
fn closing_quote(text: &str) -> usize {
    let mut is_escaped = false;
    for (offset, letter) in text.char_indices() {
        if letter == '"' && !is_escaped {
            return offset + 1;
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_type_with_a_name_of_its_own_is_shortened() {
        let types = ["Shop::User", "Admin::User", "Shop::Item", "Shop::Role", "Role"];
        let names = ShortNames::new(types.map(String::from).into());
        assert_eq!(
            names.shorten(r#"m: Shop::User::"a" Shop::Role::"r" Shop::Item::"\" Shop::Item::\"x""#),
            r#"m: Shop::User::"a" Shop::Role::"r" Item::"\" Shop::Item::\"x""#
        );
    }
}
