//! Reads an engine's reply. `docs/engines.md` describes the protocols.

use std::collections::BTreeMap;

use precedent_base::input::{Category, Code, Diagnostic, Private};
use precedent_base::model::{Answer, Case, Decision, Errors, Name, Outcome, Reasons};
use precedent_cedar::formats::protocol::{Batch, Protocol};
use precedent_cedar::formats::refusal::Part;
use serde::Deserialize;
use serde_json::Value as Json;

/// How the error starts when the engine finds an invalid policy valid.
pub(super) const OVERLOOKS: &str = "the engine overlooks";
const NO_REPLY: &str = "answered with something that is not a reply";

/// The answer to each test of a batch. A validation that the engine left out has none.
pub type Given = Vec<(usize, Option<Answer>)>;

/// An engine's answer to one message.
#[derive(Debug, Deserialize)]
struct Reply {
    error: Option<String>,
    valid: Option<bool>,
    responses: Option<Vec<Response>>,
    #[serde(flatten)]
    more: Json,
}

/// Its answer to one request.
#[derive(Debug, Deserialize)]
struct Response {
    error: Option<String>,
    decision: Option<String>,
    reason: Option<Vec<Name>>,
    errors: Option<ReportedErrors>,
    #[serde(flatten)]
    more: Json,
}

/// The keys that protocol 2 adds. An adapter of protocol 1 may have its own use for them.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Additions {
    refused: Option<Part>,
    message: Option<String>,
    invalid_policies: Option<BTreeMap<String, String>>,
}

/// The policies that failed to evaluate.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum ReportedErrors {
    Named(Vec<Name>),
    Counted(usize),
}

/// The message that a reply answers, and the cases that it asks about.
struct Question<'a> {
    batch: &'a Batch<'a>,
    cases: &'a [Case],
}

pub(super) fn fail_all(batch: &Batch<'_>, error: &Diagnostic) -> Given {
    batch.cases().map(|case| (case, Some(Err(error.clone())))).collect()
}

/// The error completes a sentence that starts with "the engine".
pub fn read(line: &[u8], batch: &Batch<'_>, cases: &[Case]) -> Result<Given, String> {
    let reply = serde_json::from_slice(line).map_err(|error| {
        let start: String = String::from_utf8_lossy(line).trim().chars().take(80).collect();
        let why = if error.is_data() { "a key has the wrong type" } else { "not JSON" };
        format!("{NO_REPLY} ({why}): {start}")
    })?;
    Question { batch, cases }.answers(reply).map_err(|why| format!("{NO_REPLY} ({why})"))
}

/// Splits the message of an engine's error into our own words and those that quote the engine.
pub fn split_words(message: &str) -> (&str, &str) {
    let mut colons = message.match_indices(':').map(|(at, _)| at);
    match colons.find(|at| message[at + 1..].starts_with([' ', '\n'])) {
        Some(at) => (&message[..at], &message[at + 2..]),
        None => (message, ""),
    }
}

/// Makes private whatever the engine said in its own words. An adapter may by mistake give messages
/// in place of ids, so that includes names that are not those of policies.
pub(super) fn withhold(answer: &mut Answer, is_policy: impl Fn(&str) -> bool) {
    let decision = match answer {
        Ok(decision) => decision,
        Err(error) => return withhold_words(error),
    };
    let failing =
        if let Errors::Named(ids) = &mut decision.errors { &mut ids[..] } else { &mut [] };
    let mut unknown = Vec::new();
    for id in decision.reasons.iter_mut().chain(failing).filter(|id| !is_policy(id)) {
        unknown.push(std::mem::replace(id, "<unknown id>".into()));
    }
    if !unknown.is_empty() {
        let heading = "the engine names policies that it was not sent";
        decision.validation_errors.push(quoting(Code::EngineError, heading, &unknown.join(", ")));
    }
    decision.validation_errors.iter_mut().for_each(withhold_words);
}

/// Keeps what the engine said for `--show-values`. It may quote a request in any encoding.
pub(super) fn withhold_words(error: &mut Diagnostic) {
    let (ours, theirs) = split_words(&error.message);
    if !theirs.is_empty() {
        let message = format!("{ours}; `--show-values` prints what it said");
        error.with_values = Some(Private::new(std::mem::replace(&mut error.message, message)));
    }
}

impl Question<'_> {
    fn answers(&self, reply: Reply) -> Result<Given, String> {
        let batch = self.batch;
        // A failure of the whole message says nothing about any one request.
        if let Some(text) = &reply.error {
            return Ok(fail_all(batch, &reported(text)));
        }
        let additions = self.additions(reply.more)?;
        match additions.refused {
            None => {}
            Some(Part::Request) => return Err("only a response can refuse a request".into()),
            Some(part) => return Ok(self.refusal_of_file(part, additions.message.as_deref())),
        }
        let responses = reply.responses.ok_or("it has no `responses`")?;
        if responses.len() != batch.requests.len() {
            let (responses, requests) = (responses.len(), batch.requests.len());
            return Err(format!("{responses} responses to {requests} requests"));
        }
        let mut given = Given::new();
        given.extend(batch.reading.map(|case| (case, Some(Ok(Decision::of(Outcome::Valid))))));
        if let Some(case) = batch.validation {
            let answer = match (additions.invalid_policies, reply.valid, batch.protocol) {
                (Some(invalid), ..) => Some(self.validity_by_policy(&invalid)),
                (None, Some(_), Protocol::Written) => {
                    return Err("protocol 2 has `invalidPolicies` in place of `valid`".into());
                }
                (None, Some(true), _) => Some(Ok(Decision::of(Outcome::Valid))),
                (None, Some(false), _) => Some(Ok(self.invalid_as_a_whole(case))),
                (None, None, _) => None,
            };
            given.push((case, answer));
        }
        for (&case, response) in batch.requests.iter().zip(responses) {
            given.push((case, Some(self.response(case, response)?)));
        }
        Ok(given)
    }

    fn additions(&self, more: Json) -> Result<Additions, String> {
        match self.batch.protocol {
            Protocol::Prepared => Ok(Additions::default()),
            Protocol::Written => serde_json::from_value(more).map_err(|_| {
                "`refused`, `message` or `invalidPolicies` has a value that it cannot take".into()
            }),
        }
    }

    /// The engine refuses a file. That fails every case but one that expects exactly this refusal.
    fn refusal_of_file(&self, part: Part, text: Option<&str>) -> Given {
        let error = refusal(part, text);
        let mut given = fail_all(self.batch, &error);
        for (case, answer) in &mut given {
            let expected = self.cases[*case].expect.rejected_at.as_deref();
            if self.batch.reading == Some(*case) && expected == Some(part.name()) {
                *answer = Some(self.as_expected(*case, error.clone()));
            }
        }
        given
    }

    /// The engine cannot say which policies are invalid, so the expected ones are assumed.
    fn invalid_as_a_whole(&self, case: usize) -> Decision {
        let reasons = self.cases[case].expect.reasons.names().unwrap_or_default().to_vec();
        Decision { reasons, ..Decision::of(Outcome::Invalid) }
    }

    fn validity_by_policy(&self, named: &BTreeMap<String, String>) -> Answer {
        if let Some(expected) = &self.batch.invalid {
            let about = |id: &str, mut error: Diagnostic| {
                error.policy = Some(id.into());
                Err(error)
            };
            if let Some((id, text)) = named.iter().find(|(id, _)| !expected.contains_key(*id)) {
                let heading = format!("the engine finds the valid policy `{id}` invalid");
                return about(id, quoting(Code::PolicyInvalid, &heading, text));
            }
            if let Some((id, kind)) = expected.iter().find(|(id, _)| !named.contains_key(*id)) {
                let heading = format!("{OVERLOOKS} {kind} in the invalid policy `{id}`");
                return about(id, quoting(Code::PolicyInvalid, &heading, ""));
            }
        }
        let outcome = if named.is_empty() { Outcome::Valid } else { Outcome::Invalid };
        Ok(Decision { reasons: Reasons::set(named.keys()), ..Decision::of(outcome) })
    }

    fn response(&self, case: usize, response: Response) -> Result<Answer, String> {
        let additions = self.additions(response.more)?;
        match (&response.error, additions.refused, self.batch.protocol) {
            (Some(text), _, Protocol::Written) => return Ok(Err(reported(text))),
            (Some(text), ..) => return Ok(self.as_expected(case, reported(text))),
            (None, Some(Part::Request), _) => {
                let refusal = refusal(Part::Request, additions.message.as_deref());
                return Ok(self.as_expected(case, refusal));
            }
            (None, Some(_), _) => return Err("a response can refuse only its request".into()),
            (None, None, _) => {}
        }
        let outcomes = [Outcome::Allow, Outcome::Deny];
        let outcome = response.decision.and_then(|word| Outcome::among(&outcomes, &word));
        let (Some(outcome), Some(reasons), Some(errors)) =
            (outcome, response.reason, response.errors)
        else {
            return Err(
                "a response needs `decision` (`allow` or `deny`), `reason` and `errors`".into()
            );
        };
        let errors = match errors {
            ReportedErrors::Named(ids) => Errors::Named(self.our_names(ids)),
            ReportedErrors::Counted(count) => Errors::Counted(count),
        };
        Ok(Ok(Decision { reasons: self.our_names(reasons), errors, ..Decision::of(outcome) }))
    }

    fn our_names(&self, ids: Vec<Name>) -> Vec<Name> {
        Reasons::set(ids.into_iter().map(|id| self.batch.renamed.get(&id).cloned().unwrap_or(id)))
    }

    /// An engine does not say which part of a request it rejects, so the expected one is assumed.
    fn as_expected(&self, case: usize, mut refusal: Diagnostic) -> Answer {
        refusal.path.clone_from(&self.cases[case].expect.rejected_at);
        if refusal.path.is_some() { Ok(Decision::invalid(vec![refusal])) } else { Err(refusal) }
    }
}

/// Our words, then the engine's, in the form that `split_words` takes apart.
fn quoting(code: Code, heading: &str, text: &str) -> Diagnostic {
    let colon = if text.is_empty() { "" } else { ": " };
    Diagnostic::new(Category::Analysis, code, format!("{heading}{colon}{text}"))
}

fn refusal(part: Part, text: Option<&str>) -> Diagnostic {
    let heading = format!("the engine refuses the {}", part.name());
    quoting(Code::InputRefused, &heading, text.unwrap_or_default())
}

fn reported(text: &str) -> Diagnostic {
    quoting(Code::EngineError, "the engine reports an error", text)
}
