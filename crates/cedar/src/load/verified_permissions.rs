//! Verified Permissions' forms of entities, values and contexts, in which each value names its type.

use std::sync::Arc;

use foldhash::HashMap;
use precedent_base::input::{
    Category, Code, Diagnostic, Document, ErrorList, Kind, Node, Problems, Source,
};
use rayon::prelude::*;

use super::values::Reader;
use crate::engine::types::entity_type;
use crate::engine::{EntityData, Record, Schema, extension};
use crate::official::{Attributes, Eid, Entity, EntityType, EntityUID, Type, Value};

/// The keys of an item of an `entityList`.
const ENTITY_KEYS: [&str; 4] = ["identifier", "attributes", "parents", "tags"];
const VALUE_KEYS: [&str; 10] = [
    "boolean",
    "long",
    "string",
    "entityIdentifier",
    "set",
    "record",
    "ipaddr",
    "decimal",
    "datetime",
    "duration",
];

/// Entities, each with where it is written.
pub type Listed<'d> = Vec<(Node<'d>, Entity)>;

/// Reads a list of entities in Cedar's own JSON.
pub type CedarReader = for<'d> fn(Node<'d>, Option<&Schema>) -> Result<Listed<'d>, ErrorList>;

/// Whether this is `{entityList: […]}`, `{cedarJson: "…"}`, one of those under `entities`, or the
/// list alone.
pub(crate) fn is_entities(node: Node<'_>) -> bool {
    let node = node.get("entities").unwrap_or(node);
    match node.items().next() {
        Some(first) => is_entity(first),
        None => node.written("entityList").is_some() || node.written("cedarJson").is_some(),
    }
}

/// Whether an item of a list of entities is in the service's form.
pub(super) fn is_entity(item: Node<'_>) -> bool {
    item.written("identifier").is_some() && item.written("uid").is_none()
}

/// Reads what [`is_entities`] accepts. Of two entities with one uid the last wins, as in the service.
pub fn read_entities<'d>(
    node: Node<'d>,
    schema: Option<&Schema>,
    read_cedar: CedarReader,
) -> Result<Listed<'d>, ErrorList> {
    let mut problems = Problems::new(Category::Entities);
    let node = node.get("entities").unwrap_or(node);
    let definition = match node.kind() {
        Kind::List => Some(("entityList", node)),
        _ => one_of(node, "`entities`", &["entityList", "cedarJson"], &mut problems),
    };
    let listed = match definition {
        Some(("entityList", list)) => entity_list(list, schema, &mut problems),
        Some((_, text)) => embedded(text, &mut problems, |root| {
            let listed = read_cedar(root, schema)?;
            Ok(listed.into_iter().map(|(_, entity)| (text, entity)).collect())
        }),
        None => None,
    };
    problems.finish(listed.map(keep_last))
}

fn entity_list<'d>(
    list: Node<'d>,
    schema: Option<&Schema>,
    problems: &mut Problems,
) -> Option<Listed<'d>> {
    let items = problems.list(list, "`entityList`")?;
    let read_item = |item: &Node<'d>| {
        let mut reader = Reader::without_names(schema, Category::Entities);
        let entity = entity(&mut reader, *item);
        reader.problems.finish(entity)
    };
    let read: Vec<_> = items.par_iter().with_min_len(64).map(read_item).collect();
    let mut listed = Vec::new();
    for (item, entity) in items.into_iter().zip(read) {
        if let Some(entity) = problems.keep(entity) {
            listed.push((item, entity));
        }
    }
    Some(listed)
}

fn keep_last(listed: Listed<'_>) -> Listed<'_> {
    let mut positions: HashMap<EntityUID, usize> = HashMap::default();
    let mut kept: Listed<'_> = Vec::new();
    for (node, entity) in listed {
        let position = *positions.entry(entity.uid().clone()).or_insert(kept.len());
        match kept.get_mut(position) {
            Some(earlier) => *earlier = (node, entity),
            None => kept.push((node, entity)),
        }
    }
    kept
}

fn entity(reader: &mut Reader<'_, '_>, item: Node<'_>) -> Option<Entity> {
    let fields = reader.problems.fields(item, "an entity", &ENTITY_KEYS)?;
    let identifier = reader.problems.required(&fields, "identifier")?;
    let uid = uid(identifier, "`identifier`", &mut reader.problems)?;
    if !reader.fits_entity_types(identifier, &uid, "identifier") {
        return None;
    }
    let schema = if uid.is_action() { None } else { reader.schema };
    let declared = schema.and_then(|schema| schema.entity_type(uid.entity_type()));
    reader.fits_enum(identifier, &uid, "identifier");

    let path = uid.to_string();
    let attributes = declared.map(|declared| declared.attributes());
    let attrs = match item.get("attributes") {
        Some(map) => record(reader, map, attributes, &path),
        None => {
            reader.require(item, attributes, &path, |_| false);
            Some(Record::new())
        }
    };
    let mut tags = Record::new();
    if let Some(map) = item.get("tags") {
        let tag_type = declared.and_then(|declared| declared.tag_type());
        for (key, node) in reader.problems.pairs(map, "`tags`")? {
            if declared.is_some() && tag_type.is_none() {
                let message = format!("the schema gives `{}` no tags", uid.entity_type());
                reader.mismatch(key, "tags", message);
            }
            let name = key.raw_text();
            tags.insert(
                name.into(),
                value(reader, node, tag_type, &format!("{path}.tags.{name}"))?,
            );
        }
    }
    let parents = parents(reader, item, &uid)?;
    let entity = EntityData { attrs: attrs?, tags, parents }.into_entity(&uid);
    let is_refused = schema.is_some_and(|schema| schema.check_entity(&entity).is_err());
    if is_refused && reader.problems.errors.is_empty() {
        reader.problems.error(
            item,
            Code::SchemaMismatch,
            format!("`{uid}` does not fit the schema"),
        );
    }
    Some(entity)
}

fn parents(
    reader: &mut Reader<'_, '_>,
    item: Node<'_>,
    child: &EntityUID,
) -> Option<Vec<EntityUID>> {
    let mut parents = Vec::new();
    let Some(list) = item.get("parents") else { return Some(parents) };
    for node in reader.problems.list(list, "`parents`")? {
        let parent = uid(node, "a parent", &mut reader.problems)?;
        reader.check_parent(node, child, &parent);
        parents.push(parent);
    }
    parents.sort();
    Some(parents)
}

/// Whether this names an entity or an action in the service's way.
pub fn is_uid(node: Node<'_>) -> bool {
    ["entityType", "entityId", "actionType", "actionId"].iter().any(|key| node.get(key).is_some())
}

/// `{entityType, entityId}` or `{actionType, actionId}`.
pub fn uid(node: Node<'_>, what: &str, problems: &mut Problems) -> Option<EntityUID> {
    let is_action = node.written("actionType").is_some() || node.written("actionId").is_some();
    let keys = if is_action { ["actionType", "actionId"] } else { ["entityType", "entityId"] };
    let fields = problems.fields(node, what, &keys)?;
    let [type_name, id] = keys.map(|key| problems.required_text(&fields, key));
    match EntityType::from_normalized_str(type_name?) {
        Ok(entity_type) => Some(EntityUID::from_components(entity_type, Eid::new(id?), None)),
        Err(_) => {
            let message = format!("`{}` is not the name of an entity type", keys[0]);
            problems.fail(fields.get(keys[0])?, Code::UidInvalid, message)
        }
    }
}

/// The key and the value of an object that must have exactly one of these keys.
pub fn one_of<'d>(
    node: Node<'d>,
    what: &str,
    keys: &[&'static str],
    problems: &mut Problems,
) -> Option<(&'static str, Node<'d>)> {
    // Some SDKs write the members that are not set as nulls.
    let mut pairs = node.pairs().filter(|(_, value)| value.kind() != Kind::Null);
    if let (Some((key, value)), None) = (pairs.next(), pairs.next())
        && let Some(known) = keys.iter().find(|known| **known == key.raw_text())
    {
        return Some((known, value));
    }
    let message = format!("{what} must be an object with one of the keys `{}`", keys.join("`, `"));
    problems.fail(node, Code::WrongType, message)
}

/// Reads the JSON that a `cedarJson` string holds. Its errors point at the string.
pub fn embedded<T>(
    string: Node<'_>,
    problems: &mut Problems,
    read: impl FnOnce(Node<'_>) -> Result<T, ErrorList>,
) -> Option<T> {
    let text = problems.text(string, "`cedarJson`")?;
    let outer = &string.document.source;
    let source = Arc::new(Source::new(outer.path.to_path_buf(), text.to_owned()));
    let result = match Document::json(&source, Category::Fixture) {
        Ok(document) => read(document.root()),
        Err(error) => Err(error.into()),
    };
    let relocate = |mut error: Diagnostic| {
        error.message = format!("in `cedarJson`, {}", error.message);
        error.over(outer, string.span())
    };
    problems.keep(result.map_err(|errors| errors.map(relocate)))
}

/// The attributes of an entity, a record or a `contextMap`.
pub fn record(
    reader: &mut Reader<'_, '_>,
    map: Node<'_>,
    declared: Option<&Attributes>,
    path: &str,
) -> Option<Record> {
    let errors_before = reader.problems.errors.len();
    let pairs = reader.problems.pairs(map, &format!("`{path}`"))?;
    let mut record = Record::new();
    for (key, node) in &pairs {
        let name = key.raw_text();
        let path = format!("{path}.{name}");
        let attribute = declared.and_then(|attributes| attributes.get_attr(name));
        if let (Some(attributes), None) = (declared, attribute) {
            reader.undeclared_attribute(*key, attributes, &path);
        } else if let Some(value) = value(reader, *node, attribute.map(|it| &*it.attr_type), &path)
        {
            record.insert(name.into(), value);
        }
    }
    reader.require(map, declared, path, |name| pairs.iter().any(|(key, _)| key.raw_text() == name));
    if reader.problems.errors.len() == errors_before { Some(record) } else { None }
}

fn value(
    reader: &mut Reader<'_, '_>,
    node: Node<'_>,
    declared: Option<&Type>,
    path: &str,
) -> Option<Value> {
    let what = format!("`{path}`");
    let (key, inner) = one_of(node, &what, &VALUE_KEYS, &mut reader.problems)?;
    if let Some(wanted) = declared.map(key_of)
        && wanted != key
    {
        reader.mismatch(node, path, format!("{what} must be given as `{wanted}`, not `{key}`"));
        return None;
    }
    match key {
        "boolean" => reader.problems.boolean(inner, &what).map(Value::from),
        "string" => reader.problems.text(inner, &what).map(Value::from),
        "long" => match inner.raw_text().parse::<i64>() {
            Ok(number) if inner.is_plain() => Some(number.into()),
            Ok(_) => reader.problems.wrong_type(inner, &what, "a number without quotes"),
            _ => {
                let message = format!("{what} is not a whole number of at most 64 bits");
                reader.problems.fail(inner, Code::ValueInvalid, message)
            }
        },
        "entityIdentifier" => {
            let uid = uid(inner, &what, &mut reader.problems)?;
            if let Some(Type::Entity(kind)) = declared
                && let Some(wanted) = entity_type(kind)
                && wanted != uid.entity_type()
            {
                reader.mismatch(
                    inner,
                    path,
                    format!("{what} must be an entity of type `{wanted}`"),
                );
            }
            reader.fits_enum(inner, &uid, path);
            Some(uid.into())
        }
        "set" => {
            let member_type = match declared {
                Some(Type::Set { element_type }) => element_type.as_deref(),
                _ => None,
            };
            let mut members = Vec::new();
            for item in reader.problems.list(inner, &what)? {
                members.push(value(reader, item, member_type, path)?);
            }
            Some(Value::set(members, None))
        }
        "record" => {
            let attributes = match declared {
                Some(Type::Record { attrs, .. }) => Some(attrs),
                _ => None,
            };
            Some(Value::record(record(reader, inner, attributes, path)?, None))
        }
        _ => {
            let constructor = extension::constructor_of(key);
            let made = extension::construct(constructor, reader.problems.text(inner, &what)?);
            made.or_else(|| {
                let example = extension::example(constructor);
                let message = format!("{what} must be a valid `{key}`, such as `{example}`");
                reader.problems.fail(inner, Code::ValueInvalid, message)
            })
        }
    }
}

/// The key under which a value of this type is given.
fn key_of(declared: &Type) -> &str {
    match declared {
        Type::Bool(_) => "boolean",
        Type::Long => "long",
        Type::String => "string",
        Type::Entity(_) => "entityIdentifier",
        Type::Set { .. } => "set",
        Type::Record { .. } | Type::Never => "record",
        Type::ExtensionType { name } => name.basename_as_ref().as_ref(),
    }
}
