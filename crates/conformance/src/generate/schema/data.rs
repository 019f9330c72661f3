//! Entities and requests that fit a made-up schema and refer to one another.

use precedent_cedar::engine::render;
use precedent_cedar::formats::written::{Format, Request, Test, Text};
use serde_json::{Value as Json, json};

use super::{ACTION_GROUPS, Field, Schema, Type};
use crate::generate::dice::Dice;

const REQUESTS: usize = 8;

impl Schema {
    /// A test with no policies yet.
    pub(in crate::generate) fn test(&self, dice: &mut Dice<'_>) -> Test {
        let entities: Vec<String> =
            self.entities(dice).iter().map(|entity| format!("  {entity}")).collect();
        Test {
            format: Format::Upstream,
            schema: Some(Text::cedar(self.text(dice))),
            entities: format!("[\n{}\n]\n", entities.join(",\n")).into(),
            requests: (0..REQUESTS).map(|index| self.request(dice, index)).collect(),
            ..Test::plain()
        }
    }

    fn request(&self, dice: &mut Dice<'_>, index: usize) -> Request {
        let is_validated = dice.chance(97);
        let [principal, resource] = [&self.principals, &self.resources].map(|kinds| {
            let kind = if is_validated { dice.pick(kinds) } else { dice.below(self.kinds.len()) };
            render::uid_json(self.entity(dice, kind))
        });
        Request {
            description: format!("Request {index}"),
            principal,
            action: render::uid_json(&dice.pick_from(&self.actions[ACTION_GROUPS..]).uid),
            resource,
            context: self.record(dice, &self.context).to_string(),
            validate_request: Some(is_validated),
            ..Request::default()
        }
    }

    fn record(&self, dice: &mut Dice<'_>, fields: &[Field]) -> Json {
        render::json(&self.value(dice, &Type::Record(fields.to_vec()), 0))
    }

    fn entities(&self, dice: &mut Dice<'_>) -> Vec<Json> {
        let mut all = Vec::new();
        for (kind, declared) in self.kinds.iter().enumerate() {
            for (position, uid) in declared.stored().iter().enumerate() {
                let parents = self.parents(dice, kind, position);
                let attrs = self.record(dice, &declared.fields);
                let tags = self.record(dice, &self.tag_fields(kind));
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
        dice.shuffled(all)
    }

    /// Only direct parents, so that an engine has to compute the other ancestors itself.
    fn parents(&self, dice: &mut Dice<'_>, kind: usize, position: usize) -> Vec<Json> {
        let mut parents = Vec::new();
        for &parent_kind in &self.kinds[kind].parents {
            // Only later entities of the same type, so there is no cycle.
            let first = if parent_kind == kind { position + 1 } else { 0 };
            for (rank, uid) in self.kinds[parent_kind].uids[first..].iter().enumerate() {
                if dice.chance(if rank == 0 { 65 } else { 12 }) {
                    parents.push(render::uid_json(uid));
                }
            }
        }
        parents
    }

    /// The tags that an entity may have, as the optional attributes of a record.
    fn tag_fields(&self, kind: usize) -> Vec<Field> {
        let Some(of) = &self.kinds[kind].tags else { return Vec::new() };
        self.tag_names(kind).map(|name| Field { name, of: of.clone(), is_required: false }).into()
    }
}
