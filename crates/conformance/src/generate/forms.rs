//! Other forms of a test: JSON policies and schemas, templates, no schema, and values without
//! escapes. They make it a reading test.

use std::collections::BTreeMap;

use cedar_policy::{EntityUid, PolicySet, SchemaFragment};
use precedent_cedar::engine::render;
use precedent_cedar::formats::reference::name;
use precedent_cedar::formats::written::{Format, Link, Test, Text};
use precedent_cedar::syntax::notation::Notation;
use precedent_cedar::syntax::outline;
use serde_json::{Map, Value as Json, json};

use super::rng::Rng;

/// `None` if the test cannot be written in the chosen form.
pub(super) fn reshape(test: &mut Test, rng: &mut Rng<'_>) -> Option<()> {
    test.format = Format::Reading;
    test.requests.truncate(4);
    if test.policies.notation == Notation::Cedar {
        if rng.chance(30) {
            make_templates(test, rng);
        }
        if rng.chance(40) {
            test.policies = Text::json(json_policies(test, rng)?.to_string());
        }
    }
    match rng.below(10) {
        0 => test.schema = None,
        1..=4 => test.schema = Some(other_schema(test.schema.as_ref()?, rng)?),
        _ => {}
    }
    if test.schema.is_some() && rng.chance(45) {
        let percent = rng.pick(&[30, 100]);
        test.entities = without_escapes(&test.entities, percent, rng)?.into();
        for request in &mut test.requests {
            request.context = without_escapes(&request.context, percent, rng)?;
        }
    }
    Some(())
}

/// Replaces entities in scopes with slots. Each template gets up to two links.
fn make_templates(test: &mut Test, rng: &mut Rng<'_>) {
    let original = test.policies.text.clone();
    let mut text = original.to_string();
    for (position, span) in outline::policy_spans(&original).into_iter().enumerate().rev() {
        let Some(outline) = outline::outline(&original, span) else { continue };
        let mut values = BTreeMap::new();
        for (index, slot) in [(2, "?resource"), (0, "?principal")] {
            let relation = outline.scope.get(index).and_then(|it| it.relation.as_ref());
            let Some((_, entity)) = relation else { continue };
            let range = entity.span.start..entity.span.end;
            if let Ok(uid) = original[range.clone()].parse::<EntityUid>() {
                values.insert(slot.to_owned(), render::uid_json(uid.as_ref()));
                text.replace_range(range, slot);
            }
        }
        let count = if values.is_empty() { 0 } else { rng.pick(&[0, 1, 1, 1, 2]) };
        for _ in 0..count {
            let template_id = format!("policy{position}");
            let new_id = format!("link{}", test.links.len());
            test.links.push(Link { template_id, new_id, values: values.clone() });
            if let Some(request) = rng.any(&test.requests)
                && let Some(value) = values.get_mut("?principal")
            {
                value.clone_from(&request.principal);
            }
        }
    }
    test.policies = Text::cedar(text);
}

fn json_policies(test: &mut Test, rng: &mut Rng<'_>) -> Option<Json> {
    let set: PolicySet = test.policies.text.parse().ok()?;
    let policies = set.policies().map(|it| Some((name(it.id()), it.to_json().ok()?)));
    let policies: BTreeMap<String, Json> = policies.collect::<Option<_>>()?;
    let templates = set.templates().map(|it| Some((name(it.id()), it.to_json().ok()?)));
    let templates: BTreeMap<String, Json> = templates.collect::<Option<_>>()?;
    let links = if rng.chance(70) { std::mem::take(&mut test.links) } else { Vec::new() };
    Some(json!({ "staticPolicies": policies, "templates": templates, "templateLinks": links }))
}

/// The schema with its types written in other ways, and perhaps with a cycle of entity types.
fn other_schema(schema: &Text, rng: &mut Rng<'_>) -> Option<Text> {
    let (fragment, _warnings) = SchemaFragment::from_cedarschema_str(&schema.text).ok()?;
    let mut json = fragment.to_json_value().ok()?;
    for (prefix, namespace) in json.as_object_mut()? {
        let mut rewriter = Rewriter { rng, prefix: format!("{prefix}::"), common: Map::new() };
        let names: Vec<String> = namespace["entityTypes"].as_object()?.keys().cloned().collect();
        let first = names.iter().find(|name| namespace["entityTypes"][name].get("enum").is_none());
        let first = first.cloned();
        for declaration in namespace["entityTypes"].as_object_mut()?.values_mut() {
            if declaration.get("enum").is_none() && rewriter.rng.chance(15) {
                let mut parents =
                    declaration["memberOfTypes"].as_array().cloned().unwrap_or_default();
                parents.extend(first.clone().map(Json::from));
                declaration["memberOfTypes"] = parents.into();
            }
            rewriter.attributes(declaration.get_mut("shape"));
            rewriter.rewrite(declaration.get_mut("tags"));
        }
        for action in namespace["actions"].as_object_mut()?.values_mut() {
            rewriter.attributes(action.pointer_mut("/appliesTo/context"));
        }
        for (name, declared) in rewriter.common {
            namespace["commonTypes"][name] = declared;
        }
    }
    if rng.chance(70) {
        return Some(Text::json(json.to_string()));
    }
    Some(Text::cedar(SchemaFragment::from_json_value(json).ok()?.to_cedarschema().ok()?))
}

/// Writes the types of one namespace in other ways.
struct Rewriter<'a, 'b> {
    rng: &'a mut Rng<'b>,
    prefix: String,
    common: Map<String, Json>,
}

impl Rewriter<'_, '_> {
    fn attributes(&mut self, record: Option<&mut Json>) {
        let attributes = record.and_then(|record| record.get_mut("attributes")?.as_object_mut());
        for attribute in attributes.into_iter().flat_map(|it| it.values_mut()) {
            let required = attribute.as_object_mut().and_then(|it| it.shift_remove("required"));
            self.rewrite(Some(attribute));
            if required.is_some() || self.rng.chance(20) {
                attribute["required"] = required.unwrap_or(true.into());
            }
        }
    }

    fn rewrite(&mut self, declared: Option<&mut Json>) {
        let Some(declared) = declared else { return };
        self.attributes(Some(declared));
        self.rewrite(declared.get_mut("element"));
        if let Some(name) = declared["name"].as_str() {
            let name = name.trim_start_matches("__cedar::");
            let short = name.strip_prefix(&self.prefix).unwrap_or(name);
            *declared = match name {
                _ if self.rng.chance(20) => json!({ "type": "EntityOrCommon", "name": short }),
                "Bool" => json!({ "type": "Boolean" }),
                "Long" | "String" => json!({ "type": name }),
                "ipaddr" | "decimal" | "datetime" | "duration" => {
                    json!({ "type": "Extension", "name": name })
                }
                _ => json!({ "type": "Entity", "name": self.rng.pick(&[name, short]) }),
            };
        }
        if self.rng.chance(15) {
            let name = format!("T{}", self.common.len());
            let reference = match self.rng.below(3) {
                0 => json!({ "type": "EntityOrCommon", "name": name }),
                1 if self.prefix != "::" => json!({ "type": format!("{}{name}", self.prefix) }),
                _ => json!({ "type": name }),
            };
            self.common.insert(name, std::mem::replace(declared, reference));
        }
    }
}

/// JSON in which some values lack their `__entity` or `__extn` escape, so that the schema must type
/// them.
fn without_escapes(text: &str, percent: usize, rng: &mut Rng<'_>) -> Option<String> {
    let mut json: Json = serde_json::from_str(text).ok()?;
    let mut pending = vec![&mut json];
    while let Some(value) = pending.pop() {
        let inner = value.get("__entity").or(value.get("__extn")).cloned();
        match (inner, value) {
            (Some(inner), value) if rng.chance(percent) => {
                let is_bare = inner.get("arg").is_some() && rng.chance(70);
                *value = if is_bare { inner["arg"].clone() } else { inner };
            }
            (None, Json::Array(items)) => pending.extend(items),
            (None, Json::Object(fields)) => pending.extend(fields.values_mut()),
            _ => {}
        }
    }
    Some(json.to_string())
}
