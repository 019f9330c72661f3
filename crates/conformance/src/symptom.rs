//! The way in which an engine fails a test, without what is particular to that test.

use std::fmt;

use precedent_base::input::Diagnostic;
use precedent_base::model::{Answer, Case, Decision, Name, Outcome};

use crate::engine::AND_STDERR;
use crate::protocol::split_words;

/// How many words of an engine's message tell it from others.
const MOST_WORDS: usize = 24;

/// Keywords that an engine handles with the same code.
const INTERCHANGEABLE: [&str; 6] = ["permit", "forbid", "when", "unless", "principal", "resource"];

/// Failures with one cause mostly have one symptom, and several causes may share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symptom {
    /// In our words, which name Cedar's error if the engine overlooks one.
    pub(super) heading: String,
    /// The gist of the engine's words.
    pub(super) message: String,
}

impl Symptom {
    pub fn of(case: &Case, answer: &Answer) -> Self {
        match answer {
            Ok(decision) => Self { heading: of_decision(case, decision), message: String::new() },
            Err(error) => of_error(error),
        }
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.message.is_empty() { "" } else { ": " };
        write!(f, "{}{colon}{}", self.heading, self.message)
    }
}

/// The policies that the engine's answer differs in. There are none if it is about the whole test.
pub(super) fn suspects(case: &Case, answer: &Answer) -> Vec<Name> {
    let decision = match answer {
        Ok(decision) => decision,
        Err(error) => return error.policy.iter().cloned().collect(),
    };
    let differing = |expected: Option<&[Name]>, actual: Option<&[Name]>| {
        let (Some(expected), Some(actual)) = (expected, actual) else { return Vec::new() };
        let all = expected.iter().chain(actual);
        all.filter(|id| expected.contains(id) != actual.contains(id)).cloned().collect()
    };
    let by_error = differing(case.expect.errors.names(), decision.errors.names());
    if by_error.is_empty() {
        differing(case.expect.reasons.names(), Some(&decision.reasons))
    } else {
        by_error
    }
}

fn of_decision(case: &Case, decision: &Decision) -> String {
    let expect = &case.expect;
    if let Some(part) = &expect.rejected_at {
        // A reading test is described by Cedar's error, and a fixture's test in its author's words.
        return match (&case.request, &case.description) {
            (None, Some(kind)) => format!("the engine overlooks {kind} in the {part}"),
            _ => "the engine accepts a request that the schema rejects".to_owned(),
        };
    }
    let is_failing = |id: &Name| decision.errors.names().is_none_or(|ids| ids.contains(id));
    let misses_error = decision.errors.count() < expect.errors.count()
        || !expect.errors.names().unwrap_or_default().iter().all(is_failing);
    let heading = match decision.outcome {
        Outcome::Valid => "the engine finds invalid policies valid",
        Outcome::Invalid => "the engine finds valid policies invalid",
        _ if misses_error => "the engine evaluates a policy that should fail",
        _ if decision.errors.count() > expect.errors.count() => {
            "the engine fails to evaluate a policy"
        }
        _ => "the engine decides by other policies",
    };
    heading.to_owned()
}

fn of_error(error: &Diagnostic) -> Symptom {
    let (ours, theirs) = split_words(&error.message);
    let heading = ours.split([';', '(']).next().unwrap_or(ours).trim().replace(AND_STDERR, "");
    let heading = match &error.policy {
        Some(id) => heading.replace(&format!(" `{id}`"), "").replace("the valid", "a valid"),
        None => heading,
    };
    Symptom {
        heading: heading.replace("the invalid", "an invalid"),
        message: innermost_cause(main_line(theirs)),
    }
}

/// The line of an engine's words that says what went wrong. Python says that last, and most other
/// languages first.
pub(super) fn main_line(words: &str) -> &str {
    let mut lines = words.lines().map(str::trim).filter(|line| !line.is_empty());
    let line = if words.starts_with("Traceback") { lines.next_back() } else { lines.next() };
    line.unwrap_or_default()
}

/// The gist of the last of a message's clauses that says anything. Those before it say where the
/// error came from, which varies.
fn innermost_cause(line: &str) -> String {
    let unquoted = without_quotes(line);
    let says_something = |it: &String| it.split(' ').filter(|word| *word != "…").count() >= 2;
    unquoted.rsplit(": ").map(gist).find(says_something).unwrap_or_else(|| gist(line))
}

/// A message without the names, numbers and quoted text that vary from test to test.
pub(super) fn gist(message: &str) -> String {
    let mut words: Vec<&str> = Vec::new();
    let unquoted = without_quotes(message);
    for word in unquoted.split_whitespace() {
        let is_name = !words.is_empty() && word.starts_with(char::is_uppercase);
        let is_particular = word.contains("::")
            || INTERCHANGEABLE.contains(&word)
            || word.contains(|it: char| !it.is_ascii_alphabetic() && !"-':,;".contains(it));
        let word = if is_name || is_particular { "…" } else { word };
        if word != "…" || words.last() != Some(&"…") {
            words.push(word);
        }
    }
    words.truncate(MOST_WORDS);
    words.join(" ")
}

/// Each quoted or bracketed stretch becomes a digit, which marks its word as particular.
fn without_quotes(message: &str) -> String {
    let (mut kept, mut open) = (String::new(), Vec::new());
    let mut letters = message.chars();
    while let Some(letter) = letters.next() {
        let is_quoted = matches!(open.last(), Some('`' | '"' | '\''));
        let starts_word = !kept.ends_with(char::is_alphabetic);
        match letter {
            '\\' if is_quoted && open.last() != Some(&'`') => drop(letters.next()),
            _ if open.last() == Some(&letter) => drop(open.pop()),
            _ if is_quoted => {}
            '`' | '"' => open.push(letter),
            '\'' if starts_word => open.push(letter),
            '{' => open.push('}'),
            '[' => open.push(']'),
            _ if open.is_empty() => kept.push(letter),
            _ => {}
        }
        if !open.is_empty() && !kept.ends_with('0') {
            kept.push('0');
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gist_keeps_the_wording_and_drops_the_particulars() {
        let same = [
            "can't find `a b` in App::User at 1:5",
            r#"can't find "x\" y" in {a: {b: Long}, c: Bool} at 12:50"#,
        ];
        assert_eq!(same.map(gist), ["can't find … in … at …"; 2]);
        assert_ne!(gist("unexpected token `,`"), gist("unexpected end of input"));
    }
}
