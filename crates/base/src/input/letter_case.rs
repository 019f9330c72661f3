//! Comparison without letter case, as RuleGate's `ordinalIgnoreCase` and `--filter` do it.

/// Each letter in its simple, one-to-one upper case.
pub fn fold_case(text: &str) -> String {
    let shifted = |letter: char, by: u32| char::from_u32(letter as u32 + by).unwrap_or(letter);
    let fold = |letter: char| match letter {
        'ı' | 'ſ' => letter,
        // Greek with an iota below has a simple upper case that differs from its full one.
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(letter, 8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(letter, 9),
        _ if letter.to_uppercase().len() == 1 => letter.to_uppercase().next().unwrap_or(letter),
        _ => letter,
    };
    text.chars().map(fold).collect()
}
