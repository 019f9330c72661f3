//! Entities and requests that fit a made-up schema and refer to one another.

use precedent_cedar::engine::render;
use precedent_cedar::formats::written::{Format, Request, Test, Text};
use serde_json::{Value as Json, json};

use super::{ACTION_GROUPS, Field, Schema, Type};
use crate::generate::rng::Rng;

const REQUESTS: usize = 8;

impl Schema {
    /// A test with no policies yet.
    pub(in crate::generate) fn test(&self, rng: &mut Rng<'_>) -> Test {
        let entities: Vec<String> =
            self.entities(rng).iter().map(|entity| format!("  {entity}")).collect();
        Test {
            format: Format::Upstream,
            schema: Some(Text::cedar(self.text(rng))),
            entities: format!("[\n{}\n]\n", entities.join(",\n")).into(),
            requests: (0..REQUESTS).map(|index| self.request(rng, index)).collect(),
            ..Test::plain()
        }
    }

    fn request(&self, rng: &mut Rng<'_>, index: usize) -> Request {
        let is_validated = rng.chance(97);
        let [principal, resource] = [&self.principals, &self.resources].map(|entity_types| {
            let entity_type = if is_validated {
                rng.pick(entity_types)
            } else {
                rng.below(self.entity_types.len())
            };
            render::uid_json(self.entity(rng, entity_type))
        });
        Request {
            description: format!("Request {index}"),
            principal,
            action: render::uid_json(&rng.pick_from(&self.actions[ACTION_GROUPS..]).uid),
            resource,
            context: self.record(rng, &self.context).to_string(),
            validate_request: Some(is_validated),
            ..Request::default()
        }
    }

    fn record(&self, rng: &mut Rng<'_>, fields: &[Field]) -> Json {
        render::json(&self.value(rng, &Type::Record(fields.to_vec()), 0))
    }

    fn entities(&self, rng: &mut Rng<'_>) -> Vec<Json> {
        let mut all = Vec::new();
        for (entity_type, declared) in self.entity_types.iter().enumerate() {
            for (position, uid) in declared.stored().iter().enumerate() {
                let parents = self.parents(rng, entity_type, position);
                let attrs = self.record(rng, &declared.fields);
                let tags = self.record(rng, &self.tag_fields(entity_type));
                let mut entity =
                    json!({ "uid": render::uid_json(uid), "attrs": attrs, "parents": parents });
                if tags != json!({}) {
                    entity["tags"] = tags;
                }
                all.push(entity);
            }
        }
        for action in &self.actions {
            let group = action.group.map(|group| render::uid_json(&self.actions[group].uid));
            let (uid, parents) = (render::uid_json(&action.uid), Vec::from_iter(group));
            all.push(json!({ "uid": uid, "attrs": {}, "parents": parents }));
        }
        rng.shuffled(all)
    }

    /// Only direct parents, so that an engine has to compute the other ancestors itself.
    fn parents(&self, rng: &mut Rng<'_>, entity_type: usize, position: usize) -> Vec<Json> {
        let mut parents = Vec::new();
        for &parent_type in &self.entity_types[entity_type].parents {
            // Only later entities of the same type, so there is no cycle.
            let first = if parent_type == entity_type { position + 1 } else { 0 };
            for (rank, uid) in self.entity_types[parent_type].uids[first..].iter().enumerate() {
                if rng.chance(if rank == 0 { 65 } else { 12 }) {
                    parents.push(render::uid_json(uid));
                }
            }
        }
        parents
    }

    /// The tags that an entity may have, as the optional attributes of a record.
    fn tag_fields(&self, entity_type: usize) -> Vec<Field> {
        let Some(of) = &self.entity_types[entity_type].tags else { return Vec::new() };
        self.tag_names(entity_type)
            .map(|name| Field { name, of: of.clone(), is_required: false })
            .into()
    }
}
