//! Reading tests: those that upstream's format cannot express, such as files that must be refused.
//! `docs/corpus.md` describes the format. It shares no key with upstream's.

use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Diagnostic, Document, ErrorList, Files, Problems, Source, paths,
};
use precedent_base::model::{Check, FileInfo, Outcome, Reasons, Suite};
use serde::{Deserialize, Serialize};

use super::reference::{Parsed, Verdict};
use super::refusal::{Part, Refusal};
use super::written::{Format, Link, Refused, Request, Step, Test, Text};
use crate::engine::{Answered, Claim, Project};
use crate::load::schema_limits;
use crate::official::{Extensions, Fragment, RawName};
use crate::syntax::limits::{check_policies, check_schema};
use crate::syntax::notation::Notation;

pub const FORMAT_VERSION: u32 = 2;
const KEYS: [&str; 9] = [
    "readingTest",
    "about",
    "policyFile",
    "schemaFile",
    "entityFile",
    "links",
    "refused",
    "invalidPolicies",
    "cases",
];

/// A reading test's own file.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadingFile {
    reading_test: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    about: Option<String>,
    policy_file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema_file: Option<String>,
    entity_file: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    links: Vec<Link>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refused: Option<Refused>,
    invalid_policies: Vec<String>,
    cases: Vec<Request>,
}

impl ReadingFile {
    /// `name` gives the name of the file that holds a text, from the text and an ending.
    pub fn new(test: &Test, mut name: impl FnMut(&str, &str) -> String) -> Self {
        let mut file = |text: &Text, cedar, json| match text.notation {
            Notation::Cedar => name(&text.text, cedar),
            Notation::Json => name(&text.text, json),
        };
        Self {
            reading_test: FORMAT_VERSION,
            about: test.about.clone(),
            policy_file: file(&test.policies, "cedar", "policies.json"),
            schema_file: test.schema.as_ref().map(|it| file(it, "cedarschema", "schema.json")),
            entity_file: name(&test.entities, "entities.json"),
            links: test.links.clone(),
            refused: test.refused.clone(),
            invalid_policies: test.invalid_policies.clone(),
            cases: test.requests.clone(),
        }
    }

    /// Why the test's expectations are impossible to check, if they are.
    fn contradiction(&self) -> Option<&'static str> {
        let expects_more = !self.cases.is_empty() || !self.invalid_policies.is_empty();
        if self.reading_test != FORMAT_VERSION {
            Some("`readingTest` must be 2; a later format needs a later release")
        } else if self.refused.is_some() && expects_more {
            Some("a test with `refused` can have no `cases` and no `invalidPolicies`")
        } else if self.refused.as_ref().is_some_and(|it| it.part == Part::Request) {
            Some("a request is refused by its own `decision`, and not under `refused`")
        } else if self.schema_file.is_none() && !self.invalid_policies.is_empty() {
            Some("`invalidPolicies` needs a `schemaFile`")
        } else if self.cases.iter().any(|case| case.outcome().is_none()) {
            Some("each case needs a `decision` of `allow`, `deny` or `refused`")
        } else if self.cases.iter().any(|case| case.scope().iter().any(|uid| uid.is_null())) {
            Some("each case needs a `principal`, an `action` and a `resource`")
        } else if self.cases.iter().any(|case| case.context.is_empty()) {
            Some("each case needs a `context`")
        } else {
            None
        }
    }
}

/// The path that the ids of the test at `path` start with.
pub fn name(path: &Path, root: Option<&Path>) -> String {
    paths::relative(path, root.unwrap_or(paths::folder_of(paths::folder_of(path))))
}

/// The test with the text of its files, which are known to be within the limits.
pub fn read(files: &Files, document: &Document) -> Result<Test, ErrorList> {
    let mut problems = Problems::new(Category::Fixture);
    let fields = problems.fields(document.root(), "the test", &KEYS);
    problems.finish(fields)?;
    let source = &document.source;
    let invalid = |message: String| {
        Diagnostic::new(Category::Fixture, Code::ValueInvalid, message).at(source.place(0))
    };
    let file: ReadingFile = serde_json::from_str(&source.text).map_err(|error| {
        // Serde quotes a value of the wrong type, which may be a context.
        let text = error.to_string();
        if text.starts_with("missing field") || text.starts_with("unknown field") {
            invalid(text)
        } else {
            invalid(format!("the value on line {} has the wrong type", error.line()))
        }
    })?;
    if let Some(message) = file.contradiction() {
        return Err(invalid(message.to_owned()).into());
    }
    let read = |name: &str, check: fn(&Source) -> Result<(), Diagnostic>| {
        let path = files.beside(&source.path, name);
        let named = files.load(&path, Category::Fixture)?;
        check(&named).map_err(|error| error.in_file(&path))?;
        // The byte order mark is kept, since the test may be about how an engine reads it.
        let mark = if named.has_byte_order_mark() { "\u{feff}" } else { "" };
        let text = format!("{mark}{}", named.text).into();
        Ok::<_, Diagnostic>(Text { text, notation: Notation::of(&path) })
    };
    Ok(Test {
        format: Format::Reading,
        about: file.about,
        policies: read(&file.policy_file, policies_are_within_limits)?,
        schema: file.schema_file.map(|name| read(&name, schema_is_within_limits)).transpose()?,
        entities: read(&file.entity_file, |_| Ok(()))?.text,
        links: file.links,
        refused: file.refused,
        should_validate: file.invalid_policies.is_empty(),
        invalid_policies: file.invalid_policies,
        requests: file.cases,
    })
}

/// JSON needs no check of its depth, since Cedar's reader has one.
fn policies_are_within_limits(source: &Source) -> Result<(), Diagnostic> {
    match Notation::of(&source.path) {
        Notation::Cedar => check_policies(source),
        Notation::Json => Ok(()),
    }
}

fn schema_is_within_limits(source: &Source) -> Result<(), Diagnostic> {
    let fragment: Option<Fragment<RawName>> = match Notation::of(&source.path) {
        Notation::Cedar => {
            check_schema(source)?;
            let parsed = Fragment::from_cedarschema_str(&source.text, Extensions::all_available());
            parsed.ok().map(|(fragment, _warnings)| fragment)
        }
        Notation::Json => serde_json::from_str(&source.text).ok(),
    };
    fragment.as_ref().map_or(Ok(()), schema_limits::check)
}

pub(super) fn load(
    files: &Files,
    document: &Document,
    root: Option<&Path>,
    info: &mut FileInfo,
) -> Result<Suite<Project>, ErrorList> {
    let test = read(files, document)?;
    let verdict = Parsed::new(&test);
    let actual = verdict.as_ref().ok().and_then(|parsed| parsed.answered(test.clone()));
    let requests: Vec<_> = document.root().get("cases").iter().flat_map(|it| it.items()).collect();
    let mut tests = Vec::new();
    let cases = test.cases(&name(&document.source.path, root));
    for (mut case, step) in cases.into_iter().zip(test.steps()) {
        let node = match step {
            Step::Reading => document.root().get("refused"),
            Step::Validation => document.root().get("invalidPolicies"),
            Step::Request(index) => requests.get(index).copied(),
        };
        case.offset = node.map_or(0, |node| node.span().start);
        tests.push((case, check(step, &verdict, actual.as_ref())));
    }
    info.test_count = tests.len();
    Ok(Suite::new(&document.source, Arc::default(), tests))
}

/// `actual` is the test with the official answers, if its files are accepted.
fn check(step: Step, verdict: &Verdict, actual: Option<&Test>) -> Check<Project> {
    let mut answered = Answered {
        outcome: Outcome::Valid,
        reasons: Vec::new(),
        errors: Vec::new(),
        validation_errors: Vec::new(),
    };
    match (step, verdict, actual) {
        (Step::Reading, Err(refusal), _) => {
            answered.validation_errors.push(validation_error(refusal))
        }
        (_, Err(refusal), _) => return Check::Broken(validation_error(refusal)),
        (Step::Validation, Ok(parsed), Some(actual)) => {
            answered.reasons = Reasons::set(&actual.invalid_policies);
            for (id, errors) in parsed.invalid_policies() {
                let message = format!("Cedar finds {} in `{id}`", errors[0].kind);
                let validation_error =
                    Diagnostic::new(Category::Policies, Code::PolicyInvalid, message);
                answered.validation_errors.push(validation_error);
            }
        }
        (Step::Request(index), Ok(parsed), Some(actual)) => {
            let request = &actual.requests[index];
            answered.outcome = Outcome::allow_if(request.outcome() == Some(Outcome::Allow));
            answered.reasons = Reasons::set(&request.reason);
            answered.errors = Reasons::set(&request.errors);
            answered
                .validation_errors
                .extend(parsed.scene.requests[index].as_ref().err().map(validation_error));
        }
        _ => {}
    }
    if !answered.validation_errors.is_empty() {
        answered.outcome = Outcome::Invalid;
    }
    Check::Claim(Claim::Answered(answered))
}

fn validation_error(refusal: &Refusal) -> Diagnostic {
    let message = format!("Cedar refuses the {}: {}", refusal.part.name(), refusal.kind);
    let mut validation_error = Diagnostic::new(Category::Fixture, Code::InputRefused, message);
    validation_error.path = Some(refusal.part.name().to_owned());
    validation_error
}
