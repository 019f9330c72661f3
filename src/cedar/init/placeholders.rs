//! Guesses `variables` for files that cannot be read while `${name}` stands in them.

use std::collections::BTreeMap;

use precedent_cedar::load::variables::placeholders;

/// The value of each name.
pub(super) type Values = BTreeMap<String, String>;

const NUMBER: &str = "1";

/// Values for the names that stand for a namespace, or for a number that is compared.
pub(super) fn guess(text: &str) -> Values {
    let mut values = Values::new();
    for (span, name) in placeholders(text) {
        let (before, after) = (&text[..span.start], &text[span.end..]);
        let word = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if after.starts_with("::") || before.ends_with("namespace ") {
            values.insert(name.trim().to_owned(), word);
        } else if ["< ", "> ", "<= ", ">= "].iter().any(|sign| before.ends_with(sign)) {
            values.entry(name.trim().to_owned()).or_insert(NUMBER.to_owned());
        }
    }
    values
}

/// The values, with a real namespace in place of each guessed one.
pub(super) fn with_namespace(values: &Values, namespace: &str) -> Values {
    let mut values = values.clone();
    for value in values.values_mut().filter(|value| *value != NUMBER) {
        namespace.clone_into(value);
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_a_string_gets_no_value() {
        let text = r#"principal in ${app.ns}::Team::"${pool}" && context.n > ${least}"#;
        let values = [("app.ns".into(), "app_ns".into()), ("least".into(), "1".into())];
        assert_eq!(guess(text), Values::from(values));
    }
}
