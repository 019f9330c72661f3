//! Writes a request as the token and the tool call that a host would make it from.

use std::collections::BTreeMap;
use std::sync::Arc;

use precedent_base::input::yaml_text::{list, mapping, scalar};
use precedent_base::input::{Category, Document, Source};

use super::Writer;
use crate::engine::expression::value;
use crate::engine::render::{self, uid_yaml};
use crate::engine::service::fixed_type;
use crate::engine::{
    ACTION, EntityData, Host, IdentitySource, PRINCIPAL, PatchedStore, Policy, RESOURCE, Record,
    Request, extension,
};
use crate::load::calls::{self, Call, agentcore, toolhive};
use crate::load::dogwood;
use crate::load::names::id_of;
use crate::load::values::Reader;
use crate::official::{EntityUID, Expr, ExprKind, Literal, Value, ValueKind};

/// The keys of a test's `request`, each with its value as YAML.
type Fields = Vec<(&'static str, String)>;

impl Writer<'_> {
    /// The call's keys, the entities that the test must add, and those that the keys refer to. `None`
    /// if no call gives a request that the policies cannot tell from this one.
    pub(super) fn call(&self, request: &Request) -> Option<(Fields, PatchedStore, Vec<EntityUID>)> {
        let principal = data_of(request, &request.scope[PRINCIPAL]);
        let mut store = PatchedStore::new(&self.store);
        let candidates = match (self.policies.host, &self.policies.service.identity_source) {
            (Host::AgentCore(_), _) => self.gateway_calls(request, &principal),
            (Host::ToolHive, _) => {
                let (own, tools) = (&request.scope[RESOURCE], &self.policies.service.tools);
                let mut data = data_of(request, own);
                data.attrs.retain(|name, _| toolhive::HINTS.contains(&name.as_str()));
                if tools.is_empty()
                    && data != EntityData::default()
                    && self.store.get(own).is_none()
                {
                    store.set(own, data);
                }
                let names = [id_of(own)].into_iter().chain(tools.keys().map(String::as_str));
                names.map(|tool| toolhive_call(request, &principal, tool)).collect()
            }
            (_, Some(source)) => {
                let own = self.own_entities(request);
                for entity in own.into_iter().filter(|it| *it.uid() != *request.scope[PRINCIPAL]) {
                    store.set(entity.uid(), EntityData::of(entity));
                }
                vec![self.token_call(request, &principal, source)]
            }
            (_, None) => return None,
        };
        candidates.into_iter().find_map(|fields| {
            let (built, named) = self.read(&fields, &store)?;
            self.are_alike(request, &built).then(|| (fields, store.clone(), named))
        })
    }

    fn read(&self, fields: &Fields, store: &PatchedStore) -> Option<(Request, Vec<EntityUID>)> {
        let text = list([mapping(fields.iter().cloned()), mapping(self.defaults.iter().cloned())]);
        let document = Document::yaml(&Arc::new(Source::new("", text))).ok()?;
        let [call, defaults] = document.root().items().collect::<Vec<_>>()[..] else { return None };
        let mut reader = Reader::new(&self.names, self.data_schema(), Category::Fixture);
        let built = calls::read(
            &Call { node: call, policies: self.policies, time: None },
            store.clone(),
            &Vec::from_iter(defaults.pairs()),
            &mut reader,
        )?;
        let is_valid = reader.problems.errors.is_empty()
            && self.data_schema().is_none_or(|schema| built.fits(schema));
        is_valid.then(|| (built, reader.mentions.into_iter().map(|(_, uid)| uid).collect()))
    }

    /// Whether every part of every policy has the same value on both requests. A test then catches
    /// the same mutants in either form.
    fn are_alike(&self, first: &Request, second: &Request) -> bool {
        let policies: Vec<&Policy> = self.policies.all.iter().collect();
        let parts = policies.iter().flat_map(|policy| policy.condition.subexpressions());
        let is_compared = |part: &&Expr| {
            !matches!(
                part.expr_kind(),
                ExprKind::Var(_) | ExprKind::Lit(_) | ExprKind::And { .. } | ExprKind::Or { .. }
            )
        };
        let parts: Vec<&Expr> = parts.filter(is_compared).collect();
        let [first, second] = [first, second].map(|request| {
            request.evaluate(&policies, |evaluator| {
                Vec::from_iter(parts.iter().map(|part| value(evaluator, part)))
            })
        });
        // Records need not be equal, since each attribute that a policy reads is compared too.
        let is_record = |value: &Option<Value>| {
            value.as_ref().is_none_or(|it| matches!(it.value, ValueKind::Record(_)))
        };
        first
            .iter()
            .zip(&second)
            .all(|(first, second)| first == second || is_record(first) && is_record(second))
    }

    /// The shortest first.
    fn gateway_calls(&self, request: &Request, principal: &EntityData) -> Vec<Fields> {
        let uid = &request.scope[PRINCIPAL];
        let mut ids = vec![id_of(uid)];
        ids.extend(principal.attrs.get("id").and_then(text));
        let mut call = vec![("tool", scalar(id_of(&request.scope[ACTION])))];
        if let Some(ValueKind::Record(input)) = request.context.get("input").map(|it| &it.value)
            && !input.is_empty()
        {
            call.push((
                "arguments",
                mapping(input.iter().map(|(name, value)| (name, argument(value, request)))),
            ));
        }
        let is_triggered = |policy: &&Policy| {
            dogwood::clauses(&policy.condition)
                .iter()
                .any(|name| request.context.contains_key(name.as_str()))
        };
        let triggered: Vec<String> =
            self.policies.all.iter().filter(is_triggered).map(|it| scalar(&it.id)).collect();
        if !triggered.is_empty() {
            call.push(("triggered", list(triggered)));
        }
        let context = |keys: &[&str]| {
            let pairs = request.context.iter().filter(|(key, _)| keys.contains(&key.as_str()));
            let is_typed = self.data_schema().is_some();
            ("context", mapping(pairs.map(|(key, value)| (key, render::yaml(value, is_typed)))))
        };
        let resource = ("resource", uid_yaml(&request.scope[RESOURCE]));
        let (time, all) = (context(&["system"]), context(&["system", "sessionId", "isOutput"]));
        let mut calls = Vec::new();
        for more in [
            vec![],
            vec![time.clone()],
            vec![resource.clone()],
            vec![resource.clone(), time],
            vec![resource, all],
        ] {
            for id in &ids {
                let caller = if *uid.entity_type() == fixed_type(agentcore::OAUTH_USER) {
                    let tags = principal.tags.iter().filter(|(name, _)| *name != "sub");
                    let claims =
                        tags.map(|(name, value)| (name.as_str(), argument(value, request)));
                    ("claims", mapping([("sub", scalar(id))].into_iter().chain(claims)))
                } else {
                    let short = uid.entity_type().name().basename_as_ref().to_string();
                    ("principal", scalar(&format!("{short}::\"{}\"", id.escape_debug())))
                };
                calls.push([vec![caller], call.clone(), more.clone()].concat());
            }
        }
        calls
    }

    fn token_call(
        &self,
        request: &Request,
        principal: &EntityData,
        source: &IdentitySource,
    ) -> Fields {
        let prefix = source.id("").unwrap_or_default();
        let name = |uid| scalar(id_of(uid).strip_prefix(&prefix).unwrap_or(id_of(uid)));
        let mut context = Record::clone(&request.context);
        let (kind, attributes) = match context.remove("token").map(|token| token.value) {
            Some(ValueKind::Record(token)) => ("access", Record::clone(&token)),
            _ => ("id", principal.attrs.clone()),
        };
        let mut claims = vec![
            ("token_use", kind.to_owned()),
            (&*source.id_claim, name(&request.scope[PRINCIPAL])),
        ];
        if !principal.parents.is_empty() {
            claims.push((&source.group_claim, list(principal.parents.iter().map(name))));
        }
        let yaml = |value| render::yaml(value, self.data_schema().is_some());
        let others =
            attributes.iter().filter(|(key, _)| *key != "token_use" && **key != source.id_claim);
        claims.extend(others.map(|(key, value)| (key.as_str(), yaml(value))));
        let mut fields = vec![
            ("claims", mapping(claims)),
            ("action", self.action(&request.scope[ACTION])),
            ("resource", uid_yaml(&request.scope[RESOURCE])),
        ];
        if !context.is_empty() {
            fields
                .push(("context", mapping(context.iter().map(|(key, value)| (key, yaml(value))))));
        }
        fields
    }
}

fn toolhive_call(request: &Request, principal: &EntityData, tool: &str) -> Fields {
    let resource = data_of(request, &request.scope[RESOURCE]);
    let (mut claims, mut arguments) = (BTreeMap::new(), BTreeMap::new());
    for (name, value) in request.context.iter().chain(&principal.attrs).chain(&resource.attrs) {
        if let Some(name) = name.strip_prefix("claim_").or(name.strip_prefix("claimset_")) {
            claims.insert(name, argument(value, request));
        } else if let Some(name) = name.strip_prefix("arg_") {
            match name.strip_suffix("_present") {
                Some(name) => arguments.insert(name, "[]".to_owned()),
                None => arguments.insert(name, argument(value, request)),
            };
        }
    }
    if !principal.parents.is_empty() {
        claims.insert("groups", list(principal.parents.iter().map(|group| scalar(id_of(group)))));
    }
    let subject = claims.remove("sub").unwrap_or_else(|| scalar(id_of(&request.scope[PRINCIPAL])));
    let mut fields = vec![("claims", mapping([("sub", subject)].into_iter().chain(claims)))];
    match id_of(&request.scope[ACTION]) {
        action @ ("get_prompt" | "read_resource") => {
            fields.extend([
                ("action", action.to_owned()),
                ("resource", uid_yaml(&request.scope[RESOURCE])),
            ]);
        }
        _ => fields.push(("tool", scalar(tool))),
    }
    if !arguments.is_empty() {
        fields.push(("arguments", mapping(arguments)));
    }
    fields
}

/// Empty for an entity that does not exist.
fn data_of(request: &Request, uid: &EntityUID) -> EntityData {
    request.store.get(uid).map(|it| EntityData::of(it)).unwrap_or_default()
}

fn text(value: &Value) -> Option<&str> {
    if let ValueKind::Lit(Literal::String(text)) = &value.value { Some(text) } else { None }
}

/// The JSON value that a host turns into this one, as YAML.
fn argument(value: &Value, request: &Request) -> String {
    let each = |record: &Record| {
        Vec::from_iter(record.iter().map(|(name, value)| (name.clone(), argument(value, request))))
    };
    match &value.value {
        ValueKind::Set(members) => list(members.iter().map(|member| argument(member, request))),
        ValueKind::Record(record) => match record.first_key_value() {
            Some((name, inner)) if name.starts_with("typeChoice") => argument(inner, request),
            Some((name, _)) if name == "proj0" => {
                list(each(record).into_iter().map(|(_, item)| item))
            }
            _ => mapping(each(record)),
        },
        ValueKind::Lit(Literal::EntityUID(uid))
            if *uid.entity_type() == fixed_type("AgentCore::Null") =>
        {
            "null".to_owned()
        }
        ValueKind::Lit(Literal::EntityUID(uid)) => {
            let data = data_of(request, uid);
            if data == EntityData::default() {
                return scalar(id_of(uid));
            }
            mapping([each(&data.attrs), each(&data.tags)].concat())
        }
        _ => match extension::spelling(value) {
            Some((constructor, number)) if constructor == "decimal" => number,
            _ => render::yaml(value, true),
        },
    }
}
