//! The page that `corpus triage` writes, each section of which can be pasted into a bug report.

use precedent_cedar::formats::refusal::Part;
use precedent_cedar::formats::written::{Test, Text};
use precedent_cedar::syntax::notation::Notation;
use precedent_conformance::triage::Cause;

use crate::report::privacy::Privacy;
use crate::report::words::counted;
use crate::report::{corpus, failure, markdown};

pub(super) fn page(
    tests: usize,
    causes: &[Cause],
    unchecked: &[String],
    privacy: Privacy,
) -> String {
    let mut page = format!(
        "# Where the engine disagrees with Cedar {}\n\n{} in {}. Control characters are spelt out \
         here; each test's own files have the exact text.\n",
        cedar_policy::get_sdk_version(),
        counted(causes.len(), "cause"),
        counted(tests, "test"),
    );
    for what in unchecked {
        page += &format!("\nUnchecked: {what}.\n");
    }
    for (number, cause) in (1..).zip(causes) {
        page += &format!("\n## Cause {number}: {}\n\n", counted(cause.failures.len(), "test"));
        let mut facts = format!("Summary:  {}\nTest:     {}\n", cause.summary, cause.id);
        if let Some((expect, answer)) = &cause.shown {
            let (expected, actual) = (failure::expected(expect), corpus::actual(answer, privacy));
            facts += &format!("Expected: {expected}\nActual:   {actual}\n");
        }
        page += &fenced("text", &facts);
        for (title, language, text) in files(&cause.test) {
            page += &format!("\n{title}:\n\n{}", fenced(language, &text));
        }
    }
    page
}

/// The title, language and text of all that matters in a test.
fn files(test: &Test) -> Vec<(&'static str, &'static str, String)> {
    let file = |title, cedar, text: &Text| {
        let language = if text.notation == Notation::Json { "json" } else { cedar };
        (title, language, text.text.to_string())
    };
    let mut files = Vec::new();
    if test.refused.as_ref().is_none_or(|refused| refused.part == Part::Policies) {
        files.push(file("Policies", "cedar", &test.policies));
    }
    if !test.links.is_empty() {
        files.push(("Links", "json", serde_json::to_string(&test.links).unwrap_or_default()));
    }
    files.extend(test.schema.iter().map(|schema| file("Schema", "cedarschema", schema)));
    if test.entities.split_whitespace().collect::<String>() != "[]" {
        files.push(("Entities", "json", test.entities.to_string()));
    }
    for request in &test.requests {
        let [principal, action, resource] = request.scope();
        let text = format!(
            "principal: {principal}\naction:    {action}\nresource:  {resource}\ncontext:   {}",
            request.context
        );
        files.push(("Request", "text", text));
    }
    files
}

/// A file as a code block. A carriage return is spelt out, since it may be what the test is about.
fn fenced(language: &str, text: &str) -> String {
    markdown::block(language, text.trim_end_matches('\n').split('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_fence() {
        assert_eq!(fenced("text", "a\r```\n```\n"), "````text\na\\r```\n```\n````\n");
    }
}
