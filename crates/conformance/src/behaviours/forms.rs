//! The forms that a test's files take: their notation, the shapes of their JSON, and their faults.

use precedent_cedar::formats::reference::{Parsed, Verdict};
use precedent_cedar::formats::refusal::{Part, Refusal};
use precedent_cedar::formats::written::{Format, Test, Text};
use precedent_cedar::official::{Context, EntityUID, PartialValue, Value, ValueKind};
use precedent_cedar::syntax::notation::Notation;
use serde_json::Value as Json;

use super::classes::{kind, stored};
use super::observed::Observed;

/// The keys whose own keys are names that the author chose.
#[rustfmt::skip]
const HOLD_NAMES: [&str; 9] = [
    "entityTypes", "actions", "commonTypes", "attributes", "annotations", "staticPolicies",
    "templates", "Record", "Value",
];
/// The keys whose values are Cedar keywords, and not names that the author chose.
#[rustfmt::skip]
const WORDS: [&str; 31] = [
    "Long", "String", "Boolean", "Bool", "Set", "Record", "Entity", "EntityOrCommon", "Extension",
    "ipaddr", "ip", "decimal", "datetime", "duration", "offset", "Action", "permit", "forbid",
    "when", "unless", "All", "==", "in", "is", "principal", "action", "resource", "context",
    "?principal", "?resource", "Wildcard",
];

impl Observed {
    /// Records the behaviours that depend neither on a request nor on the validator.
    pub(super) fn files(&mut self, test: &Test, verdict: &Verdict) {
        let parsed = match verdict {
            Ok(parsed) => parsed,
            Err(refusal) => return self.refusal(test, refusal),
        };
        self.file(Part::Policies, &test.policies);
        match &test.schema {
            Some(schema) => self.file(Part::Schema, schema),
            None => self.note(("schema", "none"), "none"),
        }
        self.links(test, parsed);
        self.hierarchy(parsed);
        // Upstream's format allows only one way to write data, so there is nothing to record.
        if test.format == Format::Reading {
            self.data(test, parsed);
        }
    }

    pub(super) fn refusal(&mut self, test: &Test, refusal: &Refusal) {
        self.error_kinds.insert((refusal.part, refusal.kind));
        let text = match refusal.part {
            Part::Policies => Some(&test.policies),
            Part::Schema => test.schema.as_ref(),
            _ => None,
        };
        let notation = text.map(|text| text.notation);
        self.note((refusal.part.name(), refusal.kind), (refusal.kind, notation));
        if let Some(Text { text, notation: Notation::Cedar }) = text {
            self.refused_text(test, text, refusal);
        }
    }

    fn file(&mut self, part: Part, text: &Text) {
        match text.notation {
            Notation::Cedar => self.accepted_text(part, &text.text),
            Notation::Json => {
                let json = serde_json::from_str(&text.text).unwrap_or_default();
                // The keys of a schema are the names of namespaces.
                let top = if part == Part::Schema { "entityTypes" } else { "" };
                self.json(part, &json, "", top);
            }
        }
    }

    /// `parent` and `key` are the last two keys of the path. A key that the author chose is `a
    /// name`.
    fn json(&mut self, part: Part, json: &Json, parent: &str, key: &str) {
        let topic = (part.name(), "JSON");
        let form = json_form(json);
        self.note(topic, (key, form));
        self.note(topic, (parent, key, form));
        self.note(topic, (parent, key));
        match json {
            Json::Array(items) => {
                for item in items {
                    self.json(part, item, key, "item");
                }
            }
            Json::Object(fields) => {
                let holds_names = HOLD_NAMES.contains(&key);
                if !holds_names {
                    let mut keys: Vec<&String> = fields.keys().collect();
                    keys.sort();
                    self.note(topic, ("keys", keys));
                }
                for (name, field) in fields {
                    let is_own = holds_names && !name.starts_with("__");
                    // All keys of a literal record are the author's, at any depth.
                    let own = if key == "Value" { "Value" } else { "a name" };
                    self.json(part, field, key, if is_own { own } else { name });
                }
            }
            _ => {}
        }
    }

    fn links(&mut self, test: &Test, parsed: &Parsed) {
        let topic = ("policies", "template");
        for template in parsed.policies.templates() {
            let links =
                parsed.policies.policies().filter(|it| it.template_id() == Some(template.id()));
            let mut slots: Vec<String> = template.slots().map(ToString::to_string).collect();
            slots.sort();
            self.note(topic, "template");
            self.note(topic, &slots);
            self.note(topic, (&slots, links.count().min(2), test.policies.notation));
        }
    }

    fn hierarchy(&mut self, parsed: &Parsed) {
        let Some(schema) = parsed.scene.schema().map(AsRef::as_ref) else { return };
        for group in schema.entity_types() {
            for member in schema.entity_types() {
                let is_in = group.has_descendant_entity_type(member.name());
                if is_in && member.has_descendant_entity_type(group.name()) {
                    self.note(("schema", "cycle"), ("cycle", member.name() == group.name()));
                }
            }
        }
    }

    fn data(&mut self, test: &Test, parsed: &Parsed) {
        let listed: Vec<Json> = serde_json::from_str(&test.entities).unwrap_or_default();
        for json in &listed {
            let (topic, has_schema) = (("entities", "entity"), test.schema.is_some());
            let keys = json.as_object().into_iter().flat_map(|fields| fields.keys());
            self.note(topic, (keys.collect::<Vec<_>>(), has_schema));
            self.note(topic, ("uid", escape(&json["uid"])));
            self.note(topic, ("parent", escape(&json["parents"][0])));
            let Ok(uid) = cedar_policy::EntityUid::from_json(json["uid"].clone()) else { continue };
            let uid: &EntityUID = uid.as_ref();
            let Some(entity) = stored(uid, parsed.scene.entities.as_ref()) else {
                continue;
            };
            let attributes = entity.attrs().map(|(name, value)| ("attrs", name, value));
            for (key, name, value) in attributes.chain(entity.tags().map(|(n, v)| ("tags", n, v))) {
                if let PartialValue::Value(value) = value {
                    self.value(Part::Entities, key, "", value, &json[key][name.as_str()]);
                }
            }
        }
        for (written, request) in test.requests.iter().zip(&parsed.scene.requests) {
            let context = request.as_ref().ok().and_then(|request| request.context());
            if let Some(Context::Value(record)) = context.map(AsRef::as_ref) {
                let json: Json = serde_json::from_str(&written.context).unwrap_or_default();
                for (name, value) in record.iter() {
                    self.value(Part::Request, "context", "", value, &json[name.as_str()]);
                }
            }
        }
    }

    /// A value, and the JSON that it was read from. `holder` is the kind of value that it is in.
    fn value(&mut self, part: Part, place: &str, holder: &str, value: &Value, json: &Json) {
        let kind = kind(value);
        let form = (escape(json), json.is_string());
        let is_extension = matches!(value.value, ValueKind::ExtensionValue(_));
        let topic = (part.name(), if is_extension { "extension" } else { kind });
        for sort in [kind, topic.1] {
            self.note(topic, (sort, form));
            self.note(topic, (sort, form, place));
            self.note(topic, (sort, form, holder));
            self.note(topic, (sort, form, place, holder));
        }
        let is_implicit = form.0.is_none() && (is_extension || kind == "entity");
        self.note(topic, (is_implicit, place));
        self.note(topic, (is_implicit, "in", holder));
        match &value.value {
            ValueKind::Set(members) => {
                for member in members.iter().take(1) {
                    self.value(part, place, "set", member, &json[0]);
                }
            }
            ValueKind::Record(fields) => {
                for (name, field) in fields.iter() {
                    self.value(part, place, "record", field, &json[name.as_str()]);
                }
            }
            _ => {}
        }
    }
}

fn escape(json: &Json) -> Option<&'static str> {
    ["__entity", "__extn"].into_iter().find(|key| json.get(key).is_some())
}

fn json_form(json: &Json) -> &str {
    match json {
        Json::Null => "null",
        Json::Bool(true) => "true",
        Json::Bool(false) => "false",
        Json::Number(number) if number.as_i64().is_some_and(i64::is_negative) => "negative",
        Json::Number(_) => "number",
        Json::String(text) if WORDS.contains(&text.as_str()) => text,
        Json::String(text) if text.starts_with("__cedar::") => "built-in",
        Json::String(text) if text.contains("::") => "path",
        Json::String(_) => "text",
        Json::Array(items) => ["no item", "one item", "items"][items.len().min(2)],
        Json::Object(fields) if fields.is_empty() => "no key",
        Json::Object(_) => "keys",
    }
}
