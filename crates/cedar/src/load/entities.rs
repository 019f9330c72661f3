//! Reads entities: JSON with Cedar's own parser, and a fixture's YAML with ours.

use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Diagnostic, Document, ErrorList, Fields, Files, Kind, Node, Problems,
};
use rayon::prelude::*;

use super::values::Reader;
use super::{explicit_json, verified_permissions};
use crate::engine::{EntityData, Record, Schema, Store};
use crate::official::{CoreSchema, Entity, EntityJsonParser, EntityUID, Extensions, TCComputation};

pub const KEYS: [&str; 4] = ["uid", "attrs", "parents", "tags"];

pub fn document(files: &Files, path: &Path) -> Result<Document, Diagnostic> {
    Document::json(&files.load(path, Category::Entities)?, Category::Entities)
}

pub(crate) fn load_store(
    files: &Files,
    path: &Path,
    schema: Option<&Schema>,
) -> Result<Arc<Store>, ErrorList> {
    let mut store = read_store(document(files, path)?.root(), schema)?;
    store.files = vec![path.to_owned()];
    Ok(Arc::new(store))
}

pub(crate) fn read_store(list: Node<'_>, schema: Option<&Schema>) -> Result<Store, ErrorList> {
    let (nodes, entities): (Vec<_>, Vec<_>) = read_json(list, schema)?.into_iter().unzip();
    Ok(Store::new(entities, schema, |index| nodes[index].excerpt())?)
}

/// Reads Cedar's format or that of Verified Permissions.
pub(crate) fn read_json<'d>(
    list: Node<'d>,
    schema: Option<&Schema>,
) -> Result<Vec<(Node<'d>, Entity)>, ErrorList> {
    if verified_permissions::is_entities(list) {
        return verified_permissions::read_entities(list, schema, read_cedar_json);
    }
    read_cedar_json(list, schema)
}

/// Reads only Cedar's own format.
pub(crate) fn read_cedar_json<'d>(
    list: Node<'d>,
    schema: Option<&Schema>,
) -> Result<Vec<(Node<'d>, Entity)>, ErrorList> {
    let mut problems = Problems::new(Category::Entities);
    let items = problems.list(list, "the entities").unwrap_or_default();
    let parsed: Vec<_> =
        items.par_iter().with_min_len(64).map(|item| parse_json(*item, schema)).collect();
    let entities = items
        .into_iter()
        .zip(parsed)
        .filter_map(|(item, entity)| Some((item, problems.keep(entity)?)))
        .collect();
    problems.finish(Some(entities))
}

pub(super) fn parse_json(item: Node<'_>, schema: Option<&Schema>) -> Result<Entity, ErrorList> {
    // Actions are validated later, once their ancestors are known.
    let type_name =
        item.get("uid").and_then(|uid| uid.get("__entity").unwrap_or(uid).get("type")?.text());
    let is_action = type_name.is_some_and(|name| name.rsplit("::").next() == Some("Action"));
    let schema = if is_action { None } else { schema };
    let core = schema.map(|schema| CoreSchema::new(schema.declared()));
    let parser = EntityJsonParser::new(
        core.as_ref(),
        Extensions::all_available(),
        TCComputation::AssumeAlreadyComputed,
    );
    let official = || parser.single_from_json_str(item.source_text()).ok();
    if let Some(entity) = schema.and_then(|schema| explicit_json::entity(item, schema)) {
        debug_assert!(official().is_some_and(|it| it.deep_eq(&entity)));
        return Ok(entity);
    }
    official().ok_or_else(|| {
        let mut reader = Reader::without_names(schema, Category::Entities);
        if reader.entity(item).is_some() || reader.problems.errors.is_empty() {
            reader.problems.error(item, Code::EntityInvalid, "Cedar cannot read this entity");
        }
        reader.problems.into_errors()
    })
}

impl<'d> Reader<'_, 'd> {
    pub fn entity(&mut self, node: Node<'d>) -> Option<(EntityUID, EntityData)> {
        let errors_before = self.problems.errors.len();
        let is_json = node.document.is_json;
        let fields = self.problems.fields_but(node, "an entity", &KEYS, |_| is_json)?;
        if is_json {
            self.problems.required(&fields, "attrs");
            self.problems.required(&fields, "parents");
        }
        let uid_node = self.problems.required(&fields, "uid")?;
        let uid = self.new_uid(uid_node, "`uid`")?;
        if !self.fits_entity_types(uid_node, &uid, "uid") {
            return None;
        }
        self.fits_enum(uid_node, &uid, "uid");
        let is_patch = false;
        let data = self.change(&uid, EntityData::default(), &fields, is_patch);
        if self.problems.errors.len() == errors_before { Some((uid, data)) } else { None }
    }

    /// Applies `attrs`, `tags` and `parents` to an entity. Only in a patch does null remove a key.
    pub fn change(
        &mut self,
        uid: &EntityUID,
        mut data: EntityData,
        fields: &Fields<'d>,
        is_patch: bool,
    ) -> EntityData {
        let errors_before = self.problems.errors.len();
        let declared = self.schema.and_then(|schema| schema.entity_type(uid.entity_type()));
        let attributes = declared.map(|declared| declared.attributes());
        let path = uid.to_string();
        let mut given = Vec::new();
        for (key, value) in self.problems.optional_pairs(fields, "attrs") {
            let is_declared = attributes.is_some_and(|it| it.get_attr(key.raw_text()).is_some());
            if !(is_patch && self.removes(key, value, &mut data.attrs, is_declared)) {
                given.push(key.raw_text());
                data.attrs.extend(
                    self.field(key, value, attributes, &path).map(|it| (key.raw_text().into(), it)),
                );
            }
        }
        self.require(fields.node, attributes, &path, |name| {
            data.attrs.contains_key(name) || given.contains(&name)
        });
        for (key, value) in self.problems.optional_pairs(fields, "tags") {
            let tag_type = declared.and_then(|declared| declared.tag_type());
            if declared.is_some() && tag_type.is_none() {
                self.mismatch(
                    key,
                    "tags",
                    format!("the schema gives `{}` no tags", uid.entity_type()),
                );
            } else if !(is_patch && self.removes(key, value, &mut data.tags, false)) {
                let read = self.value(value, tag_type, &format!("{path}.tags.{}", key.raw_text()));
                data.tags.extend(read.map(|it| (key.raw_text().into(), it)));
            }
        }
        if let Some(list) = fields.get("parents").and_then(|it| self.problems.list(it, "`parents`"))
        {
            data.parents = list.into_iter().filter_map(|node| self.parent(uid, node)).collect();
        }
        let is_checked_here = self.problems.errors.len() == errors_before && !uid.is_action();
        if is_checked_here
            && let Some(schema) = self.schema
            && schema.check_entity(&data.clone().into_entity(uid)).is_err()
        {
            self.problems.error(
                fields.node,
                Code::SchemaMismatch,
                format!("`{uid}` does not fit the schema"),
            );
        }
        data
    }

    /// Whether the value is a written null, which takes the key out.
    fn removes(
        &mut self,
        key: Node<'_>,
        value: Node<'_>,
        record: &mut Record,
        is_declared: bool,
    ) -> bool {
        let is_removal = value.kind() == Kind::Null && !value.is_unwritten();
        if is_removal && record.remove(key.raw_text()).is_none() && !is_declared {
            self.problems.error(
                key,
                Code::UnknownKey,
                format!("there is no `{}` to remove", key.raw_text()),
            );
            self.problems.suggest(key.raw_text(), record.keys());
        }
        is_removal
    }

    fn parent(&mut self, child: &EntityUID, node: Node<'d>) -> Option<EntityUID> {
        let parent = if child.is_action() && !node.document.is_json {
            self.action(node)
        } else {
            self.uid(node, "a parent")
        }?;
        self.check_parent(node, child, &parent);
        Some(parent)
    }
}
