//! Reads an engine's reply. `docs/engines.md` describes the protocol.

use serde::Deserialize;
use serde_json::Value as Json;

use crate::cedar::formats::protocol::Batch;
use crate::input::{Category, Code, Diagnostic, Private};
use crate::model::{Answer, Case, Decision, Errors, Name, Outcome, Reasons};

/// The answer to each test of a batch. A validation that the engine left out has none.
pub(crate) struct BatchAnswers(pub(crate) Vec<(usize, Option<Answer>)>);

#[derive(Deserialize)]
struct Reply {
    error: Option<String>,
    valid: Option<bool>,
    responses: Option<Vec<Response>>,
}

#[derive(Deserialize)]
struct Response {
    error: Option<String>,
    decision: Option<String>,
    reason: Option<Vec<Name>>,
    errors: Option<ReportedErrors>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ReportedErrors {
    Named(Vec<Name>),
    Counted(usize),
}

impl BatchAnswers {
    pub(super) fn failed(batch: &Batch<'_>, error: &Diagnostic) -> Self {
        let failure = |case: &usize| (*case, Some(Err(error.clone())));
        Self(batch.validation.iter().chain(&batch.requests).map(failure).collect())
    }
}

/// The error says what the engine did wrong, as a predicate.
pub(crate) fn read(
    line: &[u8],
    batch: &Batch<'_>,
    cases: &[Case],
    private: &dyn Fn(&str) -> String,
) -> Result<BatchAnswers, String> {
    let nonsense = |why: &str| format!("answered with something that is not a reply ({why})");
    let reply: Reply = serde_json::from_slice(line).map_err(|error| {
        let start: String = private(String::from_utf8_lossy(&line[..line.len().min(4096)]).trim())
            .chars()
            .take(80)
            .collect();
        nonsense(&format!(
            "{}: `{start}`",
            if error.is_data() { "a key has the wrong type" } else { "not JSON" }
        ))
    })?;
    let reported = |text: &str| {
        let describe = |text: &str| format!("the engine reports an error: {text}");
        let mut error =
            Diagnostic::new(Category::Analysis, Code::EngineError, describe(&private(text)));
        error.with_values = Some(Private::new(describe(text)));
        error
    };
    let refusal = |case: usize, text: &str| {
        let mut error = reported(text);
        // An engine does not say which part it rejects, so the expected one is granted.
        error.path.clone_from(&cases[case].expect.rejected_at);
        (
            case,
            Some(if error.path.is_some() {
                Ok(Decision::invalid(vec![error]))
            } else {
                Err(error)
            }),
        )
    };
    // A failure of the whole message says nothing about any one request.
    if let Some(text) = &reply.error {
        return Ok(BatchAnswers::failed(batch, &reported(text)));
    }
    let responses = reply.responses.ok_or_else(|| nonsense("it has no `responses`"))?;
    if responses.len() != batch.requests.len() {
        return Err(nonsense(&format!(
            "{} responses to {} requests",
            responses.len(),
            batch.requests.len()
        )));
    }
    let validity = reply
        .valid
        .map(|valid| Ok(Decision::of(if valid { Outcome::Valid } else { Outcome::Invalid })));
    let mut answers: Vec<_> = batch.validation.map(|case| (case, validity)).into_iter().collect();
    for (&case, response) in batch.requests.iter().zip(responses) {
        answers.push(match &response.error {
            Some(text) => refusal(case, text),
            None => (
                case,
                Some(Ok(decision(response).ok_or_else(|| {
                    nonsense(
                        "a response needs `decision` (`allow` or `deny`), `reason` and `errors`",
                    )
                })?)),
            ),
        });
    }
    Ok(BatchAnswers(answers))
}

fn decision(response: Response) -> Option<Decision> {
    let outcome = Outcome::among(&[Outcome::Allow, Outcome::Deny], &response.decision?)?;
    let errors = match response.errors? {
        ReportedErrors::Named(ids) => Errors::Named(Reasons::set(ids)),
        ReportedErrors::Counted(count) => Errors::Counted(count),
    };
    Some(Decision { reasons: Reasons::set(response.reason?), errors, ..Decision::of(outcome) })
}

/// An engine's own words, without the attribute, tag and context values that it was sent.
/// Values of a few characters stay, since cutting them would garble everything else.
pub(crate) fn redact(text: &str, message: &str) -> String {
    const SHORTEST: usize = 4;
    let message: Json = serde_json::from_str(message).unwrap_or_default();
    let items = |key: &str| message[key].as_array().into_iter().flatten();
    let mut pending: Vec<&Json> = items("entities")
        .flat_map(|it| [&it["attrs"], &it["tags"]])
        .chain(items("requests").map(|it| &it["context"]))
        .collect();
    let mut values = Vec::new();
    while let Some(value) = pending.pop() {
        match value {
            Json::Array(members) => pending.extend(members),
            Json::Object(fields) => pending.extend(
                fields
                    .iter()
                    .filter(|(key, _)| !matches!(key.as_str(), "__entity" | "fn"))
                    .map(|(_, it)| it),
            ),
            Json::String(string) => values.extend([
                string.clone(),
                string.escape_debug().to_string(),
                value.to_string().trim_matches('"').to_owned(),
            ]),
            Json::Number(number) => values.push(number.to_string()),
            Json::Null | Json::Bool(_) => {}
        }
    }
    values.retain(|value| value.len() >= SHORTEST && text.contains(value));
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values.iter().fold(text.to_owned(), |text, value| text.replace(value, "<value>"))
}
