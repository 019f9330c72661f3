//! The page that `corpus triage` writes. Each section can be pasted into a bug report as it is.

use precedent_base::model::{Errors, Name, Outcome};
use precedent_cedar::formats::refusal::Part;
use precedent_cedar::formats::written::{Step, Test, Text};
use precedent_cedar::syntax::notation::Notation;
use precedent_conformance::failure::{Failure, Harm};
use precedent_conformance::protocol::split_words;
use precedent_conformance::triage::{Cause, State, Triage};
use serde_json::{Value as Json, json};

use crate::report::markdown;
use crate::report::privacy::Privacy;
use crate::report::words::{counted, shortened, unchecked};

/// The page is saved beside the shrunk tests and repeats them, so it hides nothing.
const WHOLE: Privacy = Privacy::ShowValues;
/// How many lines are kept at each end of a long message, such as a stack trace.
const LINES_AT_EACH_END: usize = 4;
const LONGEST_LINE: usize = 400;

pub(super) fn page(triage: &Triage) -> String {
    let mut page = format!(
        "# Where the engine disagrees with Cedar {}\n\nThe engine fails {} of {}, with {}. The most harmful come first.\n",
        cedar_policy::get_sdk_version(),
        triage.failed(),
        counted(triage.tests, "test"),
        counted(triage.causes.len(), "cause"),
    );
    if triage.was_cancelled {
        page += "\nTriage was stopped early, so causes may be missing.\n";
    }
    if !triage.is_generated {
        page += "\nThe corpus was not generated, so check a section for private data before you share it.\n";
    }
    for what in unchecked(&triage.unchecked) {
        page += &format!("\nUnchecked: {what}.\n");
    }
    for cause in &triage.causes {
        for paragraph in section(cause) {
            page += &format!("\n{}\n", paragraph.trim_end_matches('\n'));
        }
    }
    page
}

fn section(cause: &Cause) -> Vec<String> {
    let failure = &cause.example;
    let heading = WHOLE.open(&cause.heading).unwrap_or(&cause.summary);
    let mut paragraphs = vec![format!("## {}", sentence(heading))];
    paragraphs.extend(inputs(&failure.test));

    let version = cedar_policy::get_sdk_version();
    let errors = failure.cedar_errors().join("\n");
    paragraphs
        .push(quoting(&format!("**Expected:** Cedar {version} {}", expected(failure)), &errors));
    let (actual, words) = actual(failure);
    paragraphs.push(quoting(&format!("**Actual:** {actual}"), words));

    let variants = WHOLE.items(&cause.variants);
    if !variants.is_empty() {
        paragraphs.push("These seem to have the same cause:".to_owned());
        paragraphs.push(variants.iter().map(|it| format!("- {}\n", sentence(it))).collect());
    }
    if let Some(message) = WHOLE.open(&cause.message).filter(|message| !message.is_empty()) {
        paragraphs.push(
            "To reproduce it, send this line to the engine's `precedent` adapter:".to_owned(),
        );
        paragraphs.push(markdown::block("json", [in_ascii(message)]));
    }
    let state = match cause.state {
        State::Shrunk => "",
        State::Cancelled => " Triage was stopped before this test was fully shrunk.",
        State::NotRepeated => {
            " The engine did not fail it again in the same way, so the failure may depend on earlier \
             messages, on other requests, or on chance."
        }
    };
    let count = counted(cause.failures.len(), "test");
    paragraphs.push(format!(
        "This accounts for {count} of the corpus. The test above is `{}`.{state}",
        failure.id()
    ));
    paragraphs
}

/// A heading in Markdown. Our own words stay prose even if the message after them must be code.
fn sentence(heading: &str) -> String {
    match heading.split_once(": ").filter(|(ours, _)| !ours.contains('`')) {
        Some((ours, message)) => format!("{ours}: {}", markdown::sentence(message)),
        None => markdown::sentence(heading),
    }
}

/// All that matters in a test, each part under its title.
fn inputs(test: &Test) -> Vec<String> {
    let mut inputs = Vec::new();
    let source = |title: &str, language, text: &Text| match text.notation {
        Notation::Cedar => file(title, language, &text.text),
        Notation::Json => file(&format!("{title} in JSON"), "json", &text.text),
    };
    if test.refused.as_ref().is_none_or(|refused| refused.part == Part::Policies) {
        inputs.push(source("Policies", "cedar", &test.policies));
    }
    if !test.links.is_empty() {
        inputs.push(file("Template links", "json", &in_ascii(&json!(test.links).to_string())));
    }
    if let Some(schema) = &test.schema {
        inputs.push(source("Schema", "cedarschema", schema));
    }
    if test.entities.split_ascii_whitespace().collect::<String>() != "[]" {
        inputs.push(file("Entities", "json", &test.entities));
    }
    for request in &test.requests {
        let [principal, action, resource] = request.scope();
        let is_validated = test.schema.is_some() && request.validate_request != Some(false);
        let text = format!(
            "{{\"principal\": {principal},\n \"action\": {action},\n \"resource\": {resource},\n \"validateRequest\": {is_validated}}}"
        );
        inputs.push(file("Request", "json", &in_ascii(&text)));
        if request.context.split_ascii_whitespace().collect::<String>() != "{}" {
            inputs.push(file("Context", "json", &request.context));
        }
    }
    inputs
}

/// A text in a form that a browser and a clipboard leave as it is.
fn file(title: &str, language: &str, text: &str) -> String {
    let is_plain = text.chars().all(|letter| matches!(letter, ' '..='~' | '\n'));
    // A code block ends in a line break, which would end the comment.
    let ends_in_comment = text.rsplit('\n').next().is_some_and(|line| line.contains("//"));
    if text.is_empty() {
        format!("{title}: an empty file.")
    } else if is_plain && !ends_in_comment && !text.trim().is_empty() {
        format!("{title}:\n\n{}", markdown::block(language, text.lines()))
    } else {
        let block = markdown::block("json", [in_ascii(&Json::from(text).to_string())]);
        format!("{title}, as a JSON string because the exact characters matter:\n\n{block}")
    }
}

/// JSON with an escape for each character that is not printable ASCII. Only its strings have those.
fn in_ascii(json: &str) -> String {
    let mut ascii = String::new();
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ (b' '..=b'~' | b'\n')) => ascii.push(char::from(byte)),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}

fn expected(failure: &Failure) -> String {
    let expect = &failure.case.expect;
    match &expect.rejected_at {
        Some(part) => format!("refuses the {part}"),
        None => {
            let reasons = expect.reasons.names().unwrap_or_default();
            response(failure.step, expect.outcome, reasons, &expect.errors)
        }
    }
}

/// Our words for the engine's answer, and its own.
fn actual(failure: &Failure) -> (String, &str) {
    let error = match &failure.answer {
        Ok(it) => {
            let response = response(failure.step, it.outcome, &it.reasons, &it.errors);
            return (format!("the engine {response}"), "");
        }
        Err(error) => error,
    };
    let (ours, theirs) = split_words(&error.message);
    match &error.policy {
        Some(id) if failure.harm() == Harm::AcceptsInvalid => {
            (format!("the engine finds {} valid", markdown::code(id)), "")
        }
        _ => (markdown::sentence(ours), theirs),
    }
}

fn response(step: Step, outcome: Outcome, reasons: &[Name], errors: &Errors) -> String {
    let ids = markdown::codes(reasons);
    let verdict = match (outcome, reasons.is_empty()) {
        (Outcome::Valid, _) if step == Step::Reading => "accepts the input".to_owned(),
        (Outcome::Valid, _) => "finds the policies valid in strict mode".to_owned(),
        (Outcome::Allow, true) => "allows the request, and names no policy".to_owned(),
        (Outcome::Allow, false) => format!("allows the request because of {ids}"),
        (Outcome::Deny, true) => "denies the request, as no policy is satisfied".to_owned(),
        (Outcome::Deny, false) => format!("denies the request because of {ids}"),
        (_, true) => "finds the policies invalid in strict mode".to_owned(),
        (_, false) => format!("finds {ids} invalid in strict mode"),
    };
    match errors {
        _ if errors.count() == 0 => verdict,
        Errors::Named(ids) => {
            format!("{verdict}, and reports an error in {}", markdown::codes(ids))
        }
        Errors::Counted(count) => format!("{verdict}, and reports {}", counted(*count, "error")),
    }
}

/// A sentence, with both ends of the message that goes with it.
fn quoting(sentence: &str, message: &str) -> String {
    let filled = message.lines().filter(|line| !line.trim().is_empty());
    let mut lines: Vec<String> = filled.map(|line| shortened(line, LONGEST_LINE)).collect();
    if lines.len() > 2 * LINES_AT_EACH_END + 1 {
        lines.splice(LINES_AT_EACH_END..lines.len() - LINES_AT_EACH_END, ["[…]".to_owned()]);
    }
    if lines.is_empty() {
        format!("{sentence}.")
    } else {
        format!("{sentence}:\n\n{}", markdown::block("text", lines))
    }
}
