//! Writes a version as the files of a project.

use serde_json::{Value as Json, json};

use super::oracle::Oracle;
use super::situation::{Entity, Record, Situation};
use super::version::{Assumptions, Format, Groups, Links, Version};
use crate::project::Project;

/// Writes `NAME.yaml` and the files that it names. Its tests are named by position and expect the
/// official answers; those at even positions state their reasons.
pub fn write(project: &Project, name: &str, version: &Version, tests: &[Situation]) {
    let oracle = Oracle::new(version);
    let mut fixture = "schemaVersion: 1\nabsent: [User::\"gone\"]\n".to_owned();
    let mut name_file = |key: &str, ending: &str, text: String| {
        project.write(&format!("{name}.{ending}"), text);
        fixture += &format!("{key}: {name}.{ending}\n");
    };
    match version.format {
        Format::Cedar => {
            name_file("policies", "cedar", policies(version));
            name_file("links", "links.json", links(version).to_string());
        }
        Format::Json => {
            let set = oracle.policies.clone().to_json().unwrap();
            name_file("policies", "policies.json", format!("{:#}", in_order(set)));
        }
    }
    name_file("entities", "entities.json", entities(version));
    if version.groups != Groups::NoSchema {
        name_file("schema", "cedarschema", version.schema());
    }
    if matches!(version.groups, Groups::InEntities | Groups::InBoth) {
        fixture += "schemaChecks: policies\n";
    }
    if version.assume != Assumptions::default() {
        fixture += &format!("assume: {}\n", assumptions(&version.assume));
    }
    fixture += "tests:\n";
    for (position, situation) in tests.iter().enumerate() {
        fixture += &format!("  - {}\n", test(&oracle, position, situation));
    }
    project.write(&format!("{name}.yaml"), fixture);
}

fn policies(version: &Version) -> String {
    version.policies.iter().map(|(id, text)| format!("@id(\"{id}\")\n{text}\n")).collect()
}

/// Cedar writes a policy set in hash order.
fn in_order(mut set: Json) -> Json {
    for key in ["staticPolicies", "templates"] {
        set[key].as_object_mut().unwrap().sort_keys();
    }
    let links = set["templateLinks"].as_array_mut().unwrap();
    links.sort_by_key(|link| link["newId"].to_string());
    set
}

fn links(version: &Version) -> Json {
    let mut links = Vec::new();
    for (id, link) in &version.links {
        let mut arguments = json!({});
        for (slot, value) in [("?principal", &link.principal), ("?resource", &link.resource)] {
            if version.policies[&link.template].contains(slot) {
                arguments[slot] = json!(value);
            }
        }
        links.push(json!({ "template_id": link.template, "link_id": id, "args": arguments }));
    }
    links.into()
}

fn entities(version: &Version) -> String {
    let mut entities = version.entities.clone();
    if version.groups != Groups::InSchema {
        entities.extend(version.actions());
    }
    let lines: Vec<String> = entities
        .iter()
        .map(|(uid, entity)| entity_json(uid, &version.visible_entity(uid, entity)).to_string())
        .collect();
    format!("[{}]\n", lines.join(",\n "))
}

fn assumptions(assume: &Assumptions) -> Json {
    let mut json = json!({});
    for (key, list) in [("fixed", &assume.fixed), ("facts", &assume.facts)] {
        if !list.is_empty() {
            json[key] = json!(list);
        }
    }
    match assume.links {
        Some(Links::Any) => json["links"] = "any".into(),
        Some(Links::Listed) => json["links"] = "listed".into(),
        None => {}
    }
    json
}

fn test(oracle: &Oracle, position: usize, test: &Situation) -> Json {
    let version = &oracle.version;
    let answer = oracle.answer(&version.with_store(test));
    let outcome = if answer.is_allowed { "allow" } else { "deny" };
    let mut json = json!({
        "id": position.to_string(),
        "request": {
            "principal": test.principal,
            "action": test.action,
            "resource": test.resource,
            "context": record_json(&version.visible_context(&test.action, &test.context)),
        },
        "expect": { "outcome": outcome, "errors": answer.errors },
    });
    if position.is_multiple_of(2) {
        json["expect"]["reasons"] = json!(answer.reasons);
    }
    if !test.entities.is_empty() {
        json["patch"] = test.entities.iter().map(|(uid, it)| patch(version, uid, it)).collect();
    }
    json
}

/// What the store has and the entity lacks has to be taken out.
fn patch(version: &Version, uid: &str, entity: &Entity) -> Json {
    let stored = version.visible_entity(uid, &version.entities[uid]);
    let mut patch = entity_json(uid, &version.visible_entity(uid, entity));
    for (part, record) in [("attrs", &stored.attrs), ("tags", &stored.tags)] {
        for key in record.keys() {
            if patch[part].get(key).is_none() {
                patch[part][key] = Json::Null;
            }
        }
    }
    patch
}

pub fn entity_json(uid: &str, entity: &Entity) -> Json {
    let parents: Json = entity.parents.iter().map(|parent| uid_json(parent)).collect();
    let mut json =
        json!({ "uid": uid_json(uid), "attrs": record_json(&entity.attrs), "parents": parents });
    if !entity.tags.is_empty() {
        json["tags"] = record_json(&entity.tags);
    }
    json
}

fn uid_json(uid: &str) -> Json {
    let (type_name, id) = uid.split_once("::\"").unwrap();
    json!({ "type": type_name, "id": id.trim_end_matches('"') })
}

pub fn record_json(record: &Record) -> Json {
    Json::Object(record.iter().map(|(key, value)| (key.clone(), value_json(value))).collect())
}

/// For the values that `generate` makes.
fn value_json(text: &str) -> Json {
    if let Ok(json) = serde_json::from_str(text) {
        json
    } else if let Some(members) = text.strip_prefix('[') {
        members.trim_end_matches(']').split(", ").map(value_json).collect()
    } else if let Some((function, argument)) = text.split_once('(') {
        json!({ "__extn": { "fn": function, "arg": argument.trim_matches(['"', ')']) } })
    } else {
        json!({ "__entity": uid_json(text) })
    }
}
