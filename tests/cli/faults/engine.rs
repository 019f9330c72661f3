//! An engine of protocol 2 in which any faults are switched on. The test binary runs as one when
//! its first argument is `FLAG`, and the rest are the names of faults.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufRead, Write};
use std::path::Path;

use cedar_policy::{
    AuthorizationError, Authorizer, Decision, Entities, EntityUid, PolicyId, PolicySet, Request,
    Schema, SlotId,
};
use cedar_policy_core::ast;
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::authorizer::{self, Answer, Clause, Policy};
use super::catalogue::Fault;
use super::interpreter::{self, Interpreter};
use super::reading::{self, Link, ReadingFault, RequestParts, RequestValidation, Source};

pub const FLAG: &str = "--as-engine";
/// The variable that names a folder, in which each process keeps the messages that it gets.
pub const LOG_FOLDER: &str = "ENGINE_LOG_FOLDER";

/// The faults that are on.
#[derive(Debug, Default)]
struct Engine {
    of_values: Vec<Fault>,
    of_reading: Vec<ReadingFault>,
}

/// The flags of `precedent` that start an engine with these faults.
pub fn flags(faults: &[&str]) -> String {
    flags_for(&command(faults))
}

pub fn flags_for(command: &str) -> String {
    format!("--engine-protocol 2 --engine {}", shell_words::quote(command))
}

pub fn command(faults: &[&str]) -> String {
    format!("\"{}\" {FLAG} {}", std::env::current_exe().unwrap().display(), faults.join(" "))
}

pub fn serve(names: &[String]) {
    let engine = Engine::with(&Vec::from_iter(names.iter().map(String::as_str)));
    let create = |folder| File::create(Path::new(&folder).join(std::process::id().to_string()));
    let mut log = std::env::var_os(LOG_FOLDER).map(create).transpose().unwrap();
    for line in io::stdin().lock().lines().map(Result::unwrap) {
        if let Some(log) = &mut log {
            writeln!(log, "{line}").unwrap();
        }
        println!("{}", engine.reply(&serde_json::from_str(&line).unwrap()));
    }
}

/// The reading faults that change the reply to none of these messages, and how many faults there are.
pub fn missed_reading_faults(messages: &[Json]) -> (Vec<&'static str>, usize) {
    let right: Vec<Json> = messages.par_iter().map(|it| Engine::default().verdict(it)).collect();
    let is_missed = |fault: &&ReadingFault| {
        let engine = Engine { of_reading: vec![**fault], ..Engine::default() };
        messages.par_iter().zip(&right).all(|(message, right)| engine.verdict(message) == *right)
    };
    let missed = ReadingFault::ALL.iter().filter(is_missed).map(|fault| fault.name());
    (missed.collect(), ReadingFault::ALL.len())
}

/// What an engine with these faults replies, without its wording.
pub fn verdict(faults: &[&str], message: &Json) -> Json {
    Engine::with(faults).verdict(message)
}

impl Engine {
    fn with(names: &[&str]) -> Self {
        let engine = Self {
            of_values: Fault::ALL.iter().copied().filter(|it| names.contains(&it.name())).collect(),
            of_reading: ReadingFault::ALL
                .iter()
                .copied()
                .filter(|it| names.contains(&it.name()))
                .collect(),
        };
        assert_eq!(engine.of_values.len() + engine.of_reading.len(), names.len(), "{names:?}");
        engine
    }

    fn reply(&self, message: &Json) -> Json {
        match self.answer(message) {
            Ok(reply) | Err(reply) => reply,
        }
    }

    /// The reply without its wording, which no test checks.
    fn verdict(&self, message: &Json) -> Json {
        let mut reply = self.reply(message);
        reply["message"] = Json::Null;
        for text in
            reply["invalidPolicies"].as_object_mut().into_iter().flat_map(|it| it.values_mut())
        {
            *text = Json::Null;
        }
        for response in reply["responses"].as_array_mut().into_iter().flatten() {
            response["message"] = Json::Null;
        }
        reply
    }

    /// The error is a reply too.
    fn answer(&self, message: &Json) -> Result<Json, Json> {
        let faults = &self.of_reading;
        let links = list(&message["links"]).iter().map(link).collect::<Result<Vec<_>, _>>();
        let policies = links
            .and_then(|links| reading::policies(faults, source(&message["policies"]), &links))
            .map_err(|text| refusal("policies", &text))?;
        let schema = match &message["schema"] {
            Json::Null => None,
            file => {
                Some(reading::schema(faults, source(file)).map_err(|it| refusal("schema", &it))?)
            }
        };
        let entities = reading::entities(faults, text(&message["entities"]), schema.as_ref())
            .map_err(|text| refusal("entities", &text))?;
        let respond = |request| match self.request(request, schema.as_ref()) {
            Ok(request) => {
                let Answer { allowed, reasons, errors } =
                    self.decide(&request, &policies, &entities);
                let decision = if allowed { "allow" } else { "deny" };
                json!({ "decision": decision, "reason": reasons, "errors": errors })
            }
            Err(text) => refusal("request", &text),
        };
        let mut reply =
            json!({ "responses": Json::from_iter(list(&message["requests"]).iter().map(respond)) });
        if let Some(schema) = &schema {
            let invalid = reading::invalid_policies(faults, &policies, schema);
            reply["invalidPolicies"] = json!(invalid.map_err(|text| json!({ "error": text }))?);
        }
        Ok(reply)
    }

    fn request(&self, request: &Json, schema: Option<&Schema>) -> Result<Request, String> {
        let parts = RequestParts {
            principal: uid(&request["principal"])?,
            action: uid(&request["action"])?,
            resource: uid(&request["resource"])?,
            context: text(&request["context"]),
        };
        let is_checked = request["validateRequest"] == true;
        let validation = if is_checked { RequestValidation::On } else { RequestValidation::Off };
        reading::request(&self.of_reading, &parts, schema, validation)
    }

    fn decide(&self, request: &Request, policies: &PolicySet, entities: &Entities) -> Answer {
        if self.of_values.is_empty() {
            return official_answer(request, policies, entities);
        }
        let known = |uid: Option<&EntityUid>| uid.unwrap().as_ref().clone();
        let request = interpreter::Request {
            principal: known(request.principal()),
            action: known(request.action()),
            resource: known(request.resource()),
            context: request.context().unwrap().as_ref().clone().into(),
        };
        let mut policies: Vec<Policy> = policies.policies().map(|it| policy(it.as_ref())).collect();
        policies.sort_by_key(|policy| (policy.id.len(), policy.id.clone()));
        let (entities, faults) = (entities.as_ref(), &self.of_values);
        authorizer::authorize(&Interpreter { request: &request, entities, faults }, &policies)
    }
}

fn official_answer(request: &Request, policies: &PolicySet, entities: &Entities) -> Answer {
    let response = Authorizer::new().is_authorized(request, policies, entities);
    let name = |id: &PolicyId| AsRef::<str>::as_ref(id).to_owned();
    let mut errors = BTreeSet::new();
    for AuthorizationError::PolicyEvaluationError(error) in response.diagnostics().errors() {
        errors.insert(name(error.policy_id()));
    }
    let reasons = response.diagnostics().reason().map(name).collect();
    Answer { allowed: response.decision() == Decision::Allow, reasons, errors }
}

/// Its clauses have been merged into one, so the faults in their order have no effect here.
fn policy(policy: &ast::Policy) -> Policy {
    let clause = |body: &ast::Expr| Clause { unless: false, body: body.clone() };
    Policy {
        id: policy.id().as_ref().to_owned(),
        effect: policy.effect(),
        principal: policy.principal_constraint().as_expr(),
        action: policy.action_constraint().clone(),
        resource: policy.resource_constraint().as_expr(),
        clauses: policy.non_scope_constraints().map(clause).into_iter().collect(),
    }
}

fn link(link: &Json) -> Result<Link, String> {
    let mut values = HashMap::new();
    for (slot, value) in link["values"].as_object().unwrap() {
        let slot = if slot == "?principal" { SlotId::principal() } else { SlotId::resource() };
        values.insert(slot, uid(value)?);
    }
    let id = |key: &str| PolicyId::new(text(&link[key]));
    Ok(Link { template_id: id("templateId"), new_id: id("newId"), values })
}

fn refusal(part: &str, message: &str) -> Json {
    json!({ "refused": part, "message": message })
}

fn source(file: &Json) -> Source<'_> {
    let content = text(&file["text"]);
    if file["format"] == "json" { Source::Json(content) } else { Source::Cedar(content) }
}

fn uid(json: &Json) -> Result<EntityUid, String> {
    EntityUid::from_json(json.clone()).map_err(|error| error.to_string())
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

fn list(json: &Json) -> &[Json] {
    json.as_array().unwrap()
}
