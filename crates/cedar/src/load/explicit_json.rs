//! Reads entities and contexts that are in the explicit form which Cedar itself writes.
//!
//! Cedar's parser tries every form on every value, which takes half of a large run. Nothing here
//! reports an error: any other form, and any misfit, is left to that parser. Debug builds check that
//! it agrees.

use precedent_base::input::{Kind, Node};

use crate::engine::{EntityData, Record, Schema, extension};
use crate::official::{Attributes, Eid, Entity, EntityType, EntityUID, Type, Value};

/// An entity without tags that fits the schema.
pub(super) fn entity(node: Node<'_>, schema: &Schema) -> Option<Entity> {
    let [own, attrs, parents] = exactly(node, ["uid", "attrs", "parents"])?;
    let own = uid(own)?;
    let attrs = record(attrs, schema.entity_type(own.entity_type())?.attributes())?;
    let parents = list(parents)?.map(uid).collect::<Option<_>>()?;
    let entity = EntityData { attrs, parents, tags: Record::new() }.into_entity(&own);
    schema.check_entity(&entity).is_ok().then_some(entity)
}

pub(super) fn record(node: Node<'_>, declared: &Attributes) -> Option<Record> {
    if !node.document.is_json || node.kind() != Kind::Map {
        return None;
    }
    let mut record = Record::new();
    for (key, written) in node.pairs() {
        // Cedar takes such a key for an escape, even where the schema declares it.
        let name = key.string().filter(|name| !name.starts_with("__"))?;
        let value = value(written, &declared.get_attr(name)?.attr_type)?;
        if record.insert(name.into(), value).is_some() {
            return None;
        }
    }
    let mut required = declared.iter().filter(|(_, attribute)| attribute.is_required);
    required.all(|(name, _)| record.contains_key(name)).then_some(record)
}

fn value(node: Node<'_>, declared: &Type) -> Option<Value> {
    let word = node.source_text();
    match declared {
        Type::Bool(_) => word.parse::<bool>().ok().map(Value::from),
        // To Cedar, `-0` is no integer.
        Type::Long if word != "-0" => word.parse::<i64>().ok().map(Value::from),
        Type::String => node.string().map(Value::from),
        Type::Entity(_) => uid(exactly(node, ["__entity"])?[0]).map(Value::from),
        Type::ExtensionType { name } => {
            let [function, argument] = exactly(exactly(node, ["__extn"])?[0], ["fn", "arg"])?;
            let name = name.basename_as_ref().as_ref();
            let function = function.string().filter(|it| *it == extension::constructor_of(name))?;
            extension::construct(function, argument.string()?)
        }
        Type::Set { element_type: Some(element) } => {
            let members = list(node)?.map(|member| value(member, element));
            Some(Value::set(members.collect::<Option<Vec<_>>>()?, None))
        }
        Type::Record { attrs, .. } => Some(Value::record(record(node, attrs)?, None)),
        _ => None,
    }
}

fn uid(node: Node<'_>) -> Option<EntityUID> {
    let [name, id] = exactly(node, ["type", "id"])?;
    let name = EntityType::from_normalized_str(name.string()?).ok()?;
    Some(EntityUID::from_components(name, Eid::new(id.string()?), None))
}

fn list(node: Node<'_>) -> Option<impl Iterator<Item = Node<'_>>> {
    (node.kind() == Kind::List).then(|| node.items())
}

/// The values of an object that has these keys and no others.
fn exactly<'d, const N: usize>(node: Node<'d>, keys: [&str; N]) -> Option<[Node<'d>; N]> {
    let mut values = [node; N];
    for (value, key) in values.iter_mut().zip(keys) {
        *value = node.get(key)?;
    }
    (node.pairs().count() == N).then_some(values)
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use precedent_base::input::{Category, Document, Files};

    use super::*;
    use crate::official::{CoreSchema, EntityJsonParser, Extensions, TCComputation};
    use crate::syntax::notation::Notation;

    const TYPES: &str = r#"Bool; Long; String; A; Kind; ipaddr; decimal; Set<Long>; { n: Long };
        { n?: Long }; { "__extn": { fn: String, arg: String } }; { type: String, id: String }"#;

    const VALUES: &str = r#"true; "true"; null; 1; -1; -0; 1.0; 1e1; 9223372036854775808; "\u0041"; [];
        [1, 1]; [true]; {}; {"n": 1}; {"n": 1, "n": 2}; {"n": null}; {"n": 1, "m": 1}; {"type": "A", "id": "a"};
        {"__entity": {"type": "A", "id": "a"}}; {"__entity": {"type": " A", "id": "a"}};
        {"__entity": {"type": "A", "id": 1}}; {"__entity": {"type": "A", "id": "a", "id": "b"}};
        {"__entity": {"type": "Kind", "id": "one"}}; {"__entity": {"type": "Kind", "id": "two"}};
        {"__extn": {"fn": "ip", "arg": "10.0.0.1"}}; {"__extn": {"fn": "ip", "arg": "x"}};
        {"__extn": {"fn": "decimal", "arg": "1.5"}}; {"__extn": {"fn": "unknown", "arg": "x"}}"#;

    #[test]
    fn whatever_is_read_is_what_cedar_reads() {
        for declared in TYPES.split(';') {
            let text = format!("entity Kind enum [\"one\"]; entity A {{ x: {declared} }};");
            let path = PathBuf::from("/schema");
            let files = Files::in_memory(Path::new("/"), [(path.clone(), text.into())].into());
            let schema = Schema::load(&files, &path, Notation::Cedar).unwrap();
            let core = CoreSchema::new(schema.declared());
            let closure = TCComputation::AssumeAlreadyComputed;
            let parser = EntityJsonParser::new(Some(&core), Extensions::all_available(), closure);
            let mut read = 0;
            for value in VALUES.split(';') {
                let uid = r#"{"type": "A", "id": "a"}"#;
                let text = format!(r#"{{"uid": {uid}, "attrs": {{"x": {value}}}, "parents": []}}"#);
                let source = Files::decode(&path, text.as_bytes()).ok().unwrap();
                let document = Document::json(&source, Category::Entities).unwrap();
                let Some(ours) = entity(document.root(), &schema) else { continue };
                let official = parser.single_from_json_str(&text);
                assert!(official.is_ok_and(|it| it.deep_eq(&ours)), "{value} as {declared}");
                read += 1;
            }
            assert_eq!(read == 0, declared.contains("__extn"), "{declared}");
        }
    }
}
