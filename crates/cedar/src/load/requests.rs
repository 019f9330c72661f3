//! Reads requests that are written in JSON, and validates them against the schema.
//!
//! A request is the Cedar CLI's or Verified Permissions', bare or under `request`, or a CloudTrail
//! event. Entities, a decision and a time may come with it.

use std::sync::Arc;

use foldhash::HashMap;
use precedent_base::input::{Category, Code, ErrorList, Fields, Kind, Node, Problems, nearest};
use precedent_base::model::Outcome;

use super::calls::{self, Call};
use super::entities;
use super::explicit_json;
use super::names::id_of;
use super::values::Reader;
use super::verified_permissions::{self, Listed};
use crate::engine::{
    ACTION, EntityData, PRINCIPAL, PatchedStore, Project, RESOURCE, Record, Request, SCOPE_NAMES,
    Schema, Store,
};
use crate::official::{
    Context, ContextJsonParser, Entity, EntityUID, Extensions, FromNormalizedStr,
    context_schema_for_action,
};

const KEYS: [&str; 9] = [
    "principal",
    "action",
    "resource",
    "context",
    "entities",
    "decision",
    "result",
    "time",
    "policyStoreId",
];
/// What is read beside `request`.
const OUTER_KEYS: [&str; 5] = ["request", "entities", "decision", "result", "time"];

/// The principal, the action and the resource, each with where it is written.
pub type Scope<'d> = [(Node<'d>, EntityUID); 3];

/// A request as somebody recorded it.
#[derive(Debug)]
pub struct Recorded {
    /// The entities that came with it are the `changes` of its store.
    pub request: Request,
    pub decision: Option<Outcome>,
}

/// The parts of a request, as far as they can be read without a schema.
#[derive(Clone)]
pub struct Parts<'d> {
    /// The object that holds the scope.
    pub node: Node<'d>,
    /// `None` for a call with `claims` or a `tool`, from which the host makes the scope.
    pub scope: Option<Scope<'d>>,
    pub context: Option<Node<'d>>,
    pub entities: Option<Node<'d>>,
    pub decision: Option<Outcome>,
    pub time: Option<&'d str>,
    pub policy_store: Option<&'d str>,
}

/// Whether this looks like one request, in any form.
pub fn is_request(node: Node<'_>) -> bool {
    let inner = unwrapped(node);
    inner.written("action").is_some() && inner.written("resource").is_some()
}

/// The object that holds the scope.
pub fn unwrapped(node: Node<'_>) -> Node<'_> {
    let wrapped = node.get("request").or_else(|| node.get("requestParameters"));
    match wrapped {
        Some(inner) if node.written("principal").is_none() => inner,
        _ => node,
    }
}

/// Whether this is one of the service's `…WithToken` calls.
pub fn has_token(node: Node<'_>) -> bool {
    node.get("identityToken").is_some() || node.get("accessToken").is_some()
}

/// Reads a request in any form, and lays its entities over the store. A context that is left out
/// is empty.
pub fn read(node: Node<'_>, project: &Project, problems: &mut Problems) -> Option<Recorded> {
    let (parts, schema) = (Parts::read(node, problems)?, project.data_schema());
    let call_keys = if parts.scope.is_none() { &calls::KEYS[..] } else { &[] };
    fields_warning_of_others(parts.node, "a request", &[&KEYS, call_keys].concat(), problems);
    if node.get("request").is_some_and(|inner| inner.span() == parts.node.span()) {
        fields_warning_of_others(node, "the object around `request`", &OUTER_KEYS, problems);
    }
    let store = parts.store(&project.store, schema, problems)?;
    let request = match parts.scope {
        Some(_) => parts.request(store, schema, problems)?,
        None => parts.call(store, project, problems)?,
    };
    Some(Recorded { request, decision: parts.decision })
}

impl<'d> Parts<'d> {
    pub fn read(outer: Node<'d>, problems: &mut Problems) -> Option<Self> {
        let node = unwrapped(outer);
        if has_token(node) {
            let message = "this request has a token in place of its principal";
            let help = "only the service can resolve a token; give its `claims` instead";
            return problems.fail_with_help(node, Code::RequestInvalid, message, help);
        }
        if node.get("requests").is_some() && node.get("action").is_none() {
            let message = "this is a batch of requests";
            let help = "give one of its `requests`, with the batch's `entities`";
            return problems.fail_with_help(node, Code::RequestInvalid, message, help);
        }
        let fields = problems.fields_but(node, "a request", &KEYS, |_| true)?;
        // An application's own log may have a `tool` or `claims` beside a whole scope.
        let is_call = calls::is_call(node) && SCOPE_NAMES.iter().any(|key| node.get(key).is_none());
        let scope = (!is_call).then(|| {
            SCOPE_NAMES.map(|key| {
                let node = problems.required(&fields, key)?;
                Some((node, uid(node, key, problems)?))
            })
        });
        let beside = |key| outer.get(key).or_else(|| node.get(key));
        let logged =
            beside("decision").or_else(|| beside("result")).or(outer.get("additionalEventData"));
        let decision = match logged {
            Some(logged) => decision(logged, problems)?,
            None => None,
        };
        Some(Self {
            node,
            scope: match scope {
                Some([principal, action, resource]) => Some([principal?, action?, resource?]),
                None => None,
            },
            context: node.get("context"),
            entities: beside("entities"),
            decision,
            time: beside("time").or(outer.get("eventTime")).and_then(Node::text),
            policy_store: node.get("policyStoreId").and_then(Node::text),
        })
    }

    /// One request of a batch, which has the entities and the time. `result` is its response.
    pub(crate) fn read_in_batch(
        item: Node<'d>,
        batch: Node<'d>,
        result: Option<Node<'d>>,
        problems: &mut Problems,
    ) -> Option<Self> {
        let (mut parts, call) = (Self::read(item, problems)?, unwrapped(batch));
        parts.entities = parts.entities.or(call.get("entities")).or(batch.get("entities"));
        let time = batch.get("time").or(batch.get("eventTime"));
        parts.time = parts.time.or(time.and_then(Node::text));
        parts.policy_store = call.get("policyStoreId").and_then(Node::text);
        if let Some(result) = result {
            parts.decision = decision(result, problems)?;
        }
        Some(parts)
    }

    pub fn is_verified_permissions(&self) -> bool {
        self.scope.as_ref().is_some_and(|scope| verified_permissions::is_uid(scope[PRINCIPAL].0))
    }

    /// The store with the request's own entities laid over it. Actions are the schema's, if there
    /// is one.
    pub fn store(
        &self,
        base: &Arc<Store>,
        schema: Option<&Schema>,
        problems: &mut Problems,
    ) -> Option<PatchedStore> {
        let Some(list) = self.entities else { return Some(PatchedStore::new(base)) };
        // Verified Permissions stores no entities, so it knows only those of the request.
        let base = if self.is_verified_permissions() { base.only_actions() } else { base };
        let mut store = PatchedStore::new(base);
        let listed = problems.keep(entities::read_json(list, schema))?;
        let mut seen: HashMap<&EntityUID, &Entity> = HashMap::default();
        for (node, entity) in &listed {
            let uid = entity.uid();
            if seen.insert(uid, entity).is_some_and(|earlier| !earlier.deep_eq(entity)) {
                let message = format!("`{uid}` is defined twice");
                return problems.fail(*node, Code::DuplicateEntity, message);
            }
            if schema.is_none() || !uid.is_action() {
                store.set(uid, EntityData::of(entity));
            }
        }
        if let Some(uid) = store.cycle() {
            return problems.fail(list, Code::EntityCycle, format!("`{uid}` is its own ancestor"));
        }
        Some(store)
    }

    /// Builds the request and validates it against the schema. A missing context is empty.
    pub fn request(
        &self,
        store: PatchedStore,
        schema: Option<&Schema>,
        problems: &mut Problems,
    ) -> Option<Request> {
        let Some(scope) = &self.scope else {
            let message = "this format has no place for `claims` or a `tool`";
            return problems.fail(self.node, Code::RequestInvalid, message);
        };
        let validate = true;
        let from_cedar =
            |context: Node<'_>, store| from_json(scope.clone(), context, store, schema, validate);
        let map = match self.context {
            Some(context) if !self.is_verified_permissions() => {
                return problems.keep(from_cedar(context, store));
            }
            Some(context) if context.kind() != Kind::Map || context.pairs().next().is_some() => {
                let keys = ["contextMap", "cedarJson"];
                match verified_permissions::one_of(context, "`context`", &keys, problems)? {
                    ("contextMap", map) => Some(map),
                    (_, text) => {
                        self.check_scope(schema, problems)?;
                        let read = |context: Node<'_>| from_cedar(context, store);
                        return verified_permissions::embedded(text, problems, read);
                    }
                }
            }
            _ => None,
        };
        self.check_scope(schema, problems)?;
        let mut reader = Reader::without_names(schema, Category::Fixture);
        let declared = schema.and_then(|schema| schema.context(&scope[ACTION].1));
        let context = match map {
            Some(map) => verified_permissions::record(&mut reader, map, declared, "context"),
            None => {
                reader.require(self.node, declared, "context", |_| false);
                Some(Record::new())
            }
        };
        let context = Arc::new(problems.keep(reader.problems.finish(context))?);
        let request = Request { scope: self.uids()?, context, store };
        if schema.is_some_and(|schema| !request.fits(schema)) {
            let message = "this request does not fit the schema";
            return problems.fail(self.node, Code::SchemaMismatch, message);
        }
        Some(request)
    }

    /// Validates the principal, the action and the resource against the schema.
    pub fn check_scope(&self, schema: Option<&Schema>, problems: &mut Problems) -> Option<()> {
        let mut reader = Reader::without_names(schema, Category::Fixture);
        reader.check_scope(self.scope.as_ref()?);
        problems.keep(ErrorList::check(reader.problems.errors))
    }

    pub fn uids(&self) -> Option<[Arc<EntityUID>; 3]> {
        Some(self.scope.as_ref()?.each_ref().map(|(_, uid)| Arc::new(uid.clone())))
    }

    /// The request that the project's host makes of a call.
    pub fn call(
        &self,
        store: PatchedStore,
        project: &Project,
        problems: &mut Problems,
    ) -> Option<Request> {
        let mut reader = Reader::without_names(project.data_schema(), Category::Fixture);
        let call = Call { node: self.node, policies: &project.policies, time: self.time };
        let request = calls::read(&call, store, &[], &mut reader);
        problems.warnings.append(&mut reader.problems.warnings);
        problems.keep(reader.problems.finish(request))
    }
}

/// Entities in Cedar's form or in Verified Permissions'.
pub fn read_entities<'d>(node: Node<'d>, schema: Option<&Schema>) -> Result<Listed<'d>, ErrorList> {
    entities::read_json(node, schema)
}

/// `User::"alice"` as a string, Verified Permissions' object or Cedar's.
fn uid(node: Node<'_>, key: &str, problems: &mut Problems) -> Option<EntityUID> {
    if let Some(uid) = node.text().and_then(|text| EntityUID::from_normalized_str(text).ok()) {
        return Some(uid);
    }
    let what = format!("`{key}`");
    if verified_permissions::is_uid(node) {
        return verified_permissions::uid(node, &what, problems);
    }
    if node.kind() == Kind::Map {
        let mut reader = Reader::without_names(None, Category::Fixture);
        let uid = reader.new_uid(node, &what);
        return problems.keep(reader.problems.finish(uid));
    }
    problems.text(node, &what)?;
    let message = format!("{what} must be an entity, such as `User::\"alice\"`");
    problems.fail(node, Code::UidInvalid, message)
}

/// A word, or a response that may hold one under `decision`. The outer `None` is an error.
fn decision(logged: Node<'_>, problems: &mut Problems) -> Option<Option<Outcome>> {
    let word = match logged.kind() {
        Kind::Map => logged.get("decision"),
        _ => Some(logged),
    };
    let Some(word) = word else { return Some(None) };
    match outcome(word.raw_text()) {
        Some(outcome) => Some(Some(outcome)),
        None => problems.fail(word, Code::ValueInvalid, "`decision` must be `allow` or `deny`"),
    }
}

/// `allow` or `deny`, in any letter case.
pub fn outcome(word: &str) -> Option<Outcome> {
    if word.eq_ignore_ascii_case("allow") {
        return Some(Outcome::Allow);
    }
    if word.eq_ignore_ascii_case("deny") { Some(Outcome::Deny) } else { None }
}

impl Reader<'_, '_> {
    /// Reports each part of the scope that the schema rejects.
    pub fn check_scope(&mut self, scope: &Scope<'_>) {
        let Some(schema) = self.schema else { return };
        let (action_node, action) = &scope[ACTION];
        let Some(declared) = schema.declared().get_action_id(action) else {
            self.mismatch(
                *action_node,
                "action",
                format!("the schema does not declare `{action}`"),
            );
            return self
                .problems
                .suggest(id_of(action), schema.actions.iter().map(|it| id_of(it.uid())));
        };
        if declared.principals().next().is_none() {
            return self.mismatch(
                *action_node,
                "action",
                format!("`{action}` is only a group: it applies to no request"),
            );
        }
        for (part, types) in [
            (PRINCIPAL, declared.principals().collect::<Vec<_>>()),
            (RESOURCE, declared.resources().collect()),
        ] {
            let ((node, uid), name) = (&scope[part], SCOPE_NAMES[part]);
            if !types.contains(&uid.entity_type()) {
                let mut types: Vec<String> = types.iter().map(|it| format!("`{it}`")).collect();
                types.sort();
                self.mismatch(
                    *node,
                    name,
                    format!(
                        "`{action}` does not apply to a {name} of type `{}`",
                        uid.entity_type()
                    ),
                );
                self.problems.help(format!("it takes {}", types.join(" or ")));
            }
            self.fits_enum(*node, uid, name);
        }
    }
}

/// `validate` says whether to validate the request. The schema types its context either way.
pub fn from_json(
    scope: Scope<'_>,
    context: Node<'_>,
    store: PatchedStore,
    schema: Option<&Schema>,
    validate: bool,
) -> Result<Request, ErrorList> {
    let action = &scope[ACTION].1;
    let official = || {
        let declared = schema.and_then(|it| context_schema_for_action(it.declared(), action));
        let parser = ContextJsonParser::new(declared.as_ref(), Extensions::all_available());
        match parser.from_json_str(context.source_text()) {
            Ok(Context::Value(record)) => Some(record),
            _ => None,
        }
    };
    let explicit = schema.and_then(|it| explicit_json::record(context, it.context(action)?));
    debug_assert!(explicit.is_none() || explicit.as_ref() == official().as_deref());
    if let Some(record) = explicit.map(Arc::new).or_else(official) {
        let request =
            Request { scope: scope.clone().map(|(_, uid)| Arc::new(uid)), context: record, store };
        if schema.is_none_or(|schema| !validate || request.fits(schema)) {
            return Ok(request);
        }
    }
    let mut reader = Reader::without_names(schema, Category::Fixture);
    if validate {
        reader.check_scope(&scope);
    }
    if let Some(pairs) = reader.problems.pairs(context, "`context`") {
        reader.record(context, &pairs, schema.and_then(|schema| schema.context(action)), "context");
    }
    if reader.problems.errors.is_empty() {
        reader.problems.error(context, Code::SchemaMismatch, "Cedar cannot read this request");
    }
    Err(reader.problems.into_errors())
}

/// A request on this store. In the Cedar CLI's form it must have a context, as the CLI requires.
pub(crate) fn from_cli_json(
    node: Node<'_>,
    store: PatchedStore,
    schema: Option<&Schema>,
    problems: &mut Problems,
) -> Option<Request> {
    let parts = Parts::read(node, problems)?;
    fields_warning_of_others(parts.node, "a request", &KEYS, problems);
    if parts.context.is_none() && !parts.is_verified_permissions() {
        return problems.fail(parts.node, Code::MissingKey, "`context` is missing");
    }
    let store = match parts.entities {
        Some(_) => parts.store(&store.base, schema, problems)?,
        None => store,
    };
    parts.request(store, schema, problems)
}

/// The Cedar CLI ignores unknown keys, so here they are only warned of.
pub(crate) fn fields_warning_of_others<'d>(
    node: Node<'d>,
    what: &str,
    known: &[&'static str],
    problems: &mut Problems,
) -> Option<Fields<'d>> {
    let fields = problems.fields_but(node, what, known, |_| true)?;
    for (key, _) in fields.pairs.iter().filter(|(key, _)| !known.contains(&key.raw_text())) {
        let meant = nearest(key.raw_text(), known)
            .map_or(String::new(), |it| format!("; did you mean `{it}`?"));
        problems.warn(
            *key,
            Code::UnknownKey,
            format!("the key `{}` in {what} is ignored{meant}", key.raw_text()),
        );
    }
    Some(fields)
}
