//! A schema, with entities and requests that fit it and refer to one another.

use serde_json::{Value as Json, json};

use super::dice::Dice;
use super::variants::is_identifier;
use crate::cedar::engine::{extension, render};
use crate::cedar::formats::written::{Format, Request, Test, Text};
use crate::cedar::official::{Eid, EntityType, EntityUID, Value};

/// The kind that others are members of. Those before it are the usual principal and resource.
pub(super) const GROUP: usize = 2;
/// How many of the actions, from the first, are only groups.
pub(super) const ACTION_GROUPS: usize = 2;

const REQUESTS: usize = 8;
const NAMES: [&str; 14] = [
    "name",
    "level",
    "owner",
    "id",
    "type",
    "a",
    "b",
    "A",
    "tags",
    "in",
    "two words",
    "",
    "é",
    "a.b",
];
const IDS: [&str; 14] =
    ["alice", "bob", "a", "b", "A", "1", "root", "", "a b", "a::\"b\"", "é", "😀", "a\0", "x\n\\"];
pub(super) const CONSTRUCTORS: [&str; 4] = ["decimal", "ip", "datetime", "duration"];

#[derive(Clone, PartialEq)]
pub(super) enum Type {
    Bool,
    Long,
    String,
    /// By its constructor.
    Extension(&'static str),
    /// An index into the world's kinds.
    Entity(usize),
    Set(Box<Type>),
    Record(Vec<Field>),
}

#[derive(Clone, PartialEq)]
pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) of: Type,
    pub(super) is_required: bool,
}

/// An entity type.
pub(super) struct Kind {
    pub(super) name: EntityType,
    pub(super) fields: Vec<Field>,
    pub(super) tags: Option<Type>,
    /// Unless the type is an enumeration, the store lacks the last one.
    pub(super) uids: Vec<EntityUID>,
    pub(super) is_enum: bool,
    pub(super) parents: Vec<usize>,
}

#[derive(Default)]
pub(super) struct World {
    pub(super) kinds: Vec<Kind>,
    /// Each with the earlier one that it is in.
    pub(super) actions: Vec<(EntityUID, Option<usize>)>,
    /// The kinds that every action applies to.
    pub(super) principals: Vec<usize>,
    pub(super) resources: Vec<usize>,
    pub(super) context: Vec<Field>,
}

impl World {
    pub(super) fn new(dice: &mut Dice<'_>) -> Option<Self> {
        let home = dice.word("  App:: Acme::Docs::");
        let mut names: Vec<String> =
            ["User", "Doc", "Group"].map(|name| format!("{home}{name}")).into();
        // A type in a namespace may not take the name of one that is in none.
        let others = [
            if home.is_empty() { "Other::Robot" } else { "Other::User" }.into(),
            format!("{home}Color"),
        ];
        for other in others {
            if dice.chance(45) {
                names.push(other);
            }
        }
        let ids = if dice.chance(60) { &IDS[..6] } else { &IDS[..] };
        let mut world = Self::default();
        for (index, name) in names.iter().enumerate() {
            let name = EntityType::from_normalized_str(name).ok()?;
            let is_enum = name.name().basename_as_ref().as_ref() == "Color";
            let count = if index == GROUP { dice.between(4, 5) } else { dice.between(2, 4) };
            let uid = |id: &&str| EntityUID::from_components(name.clone(), Eid::new(*id), None);
            let uids = dice.shuffled(ids).into_iter().take(count).map(uid).collect();
            let kinds = if index == GROUP { 1 } else { dice.pick(&[0, 1, 1, 1, 2, 2]) };
            let parents = [GROUP, index].into_iter().take(if is_enum { 0 } else { kinds });
            world.kinds.push(Kind {
                name,
                fields: Vec::new(),
                tags: None,
                uids,
                is_enum,
                parents: parents.collect(),
            });
        }
        for index in (0..names.len()).filter(|index| !names[*index].ends_with("Color")) {
            world.kinds[index].fields = world.fields(dice, if index < GROUP { 4 } else { 1 }, 2);
            world.kinds[index].tags = dice.chance(35).then(|| world.any_type(dice, 1));
        }
        let action_type = EntityType::from_normalized_str(&format!("{home}Action")).ok()?;
        let ids = ["all", "write", "view", dice.pick(&["edit", "Edit it", "", "\"é\""]), "delete"];
        for (index, id) in ids.into_iter().take(dice.between(3, 5)).enumerate() {
            let group =
                (index > 0 && dice.chance(75)).then(|| dice.pick(&[0, 1, 1]).min(index - 1));
            world
                .actions
                .push((EntityUID::from_components(action_type.clone(), Eid::new(id), None), group));
        }
        [world.principals, world.resources] = [0, 1].map(|first| {
            [first]
                .into_iter()
                .chain(dice.chance(25).then(|| dice.between(GROUP, names.len() - 1)))
                .collect()
        });
        world.context = world.fields(dice, 4, 2);
        Some(world)
    }

    pub(super) fn any_type(&self, dice: &mut Dice<'_>, depth: usize) -> Type {
        match dice.below(if depth == 0 { 11 } else { 15 }) {
            0 => Type::Bool,
            1..=2 => Type::Long,
            3..=4 => Type::String,
            5..=6 if !self.kinds.is_empty() => Type::Entity(dice.below(self.kinds.len())),
            5..=10 => Type::Extension(dice.pick(&CONSTRUCTORS)),
            11..=12 => Type::Set(self.any_type(dice, depth - 1).into()),
            _ => Type::Record(self.fields(dice, 3, depth - 1)),
        }
    }

    fn fields(&self, dice: &mut Dice<'_>, most: usize, depth: usize) -> Vec<Field> {
        let names = dice.shuffled(NAMES).into_iter().take(dice.between(most / 3, most));
        names
            .map(|name| Field {
                name,
                of: self.any_type(dice, depth),
                is_required: dice.chance(65),
            })
            .collect()
    }

    /// `least` is the size of the smallest set.
    pub(super) fn value(&self, dice: &mut Dice<'_>, of: &Type, least: usize) -> Value {
        match of {
            Type::Bool => dice.chance(50).into(),
            Type::Long => dice.long().into(),
            Type::String => dice.text().as_str().into(),
            Type::Extension(constructor) => {
                extension::construct(constructor, &dice.argument(constructor))
                    .unwrap_or(false.into())
            }
            Type::Entity(kind) => self.entity(dice, *kind).clone().into(),
            Type::Set(member) => Value::set(
                (0..dice.between(least, 3))
                    .map(|_| self.value(dice, member, least))
                    .collect::<Vec<_>>(),
                None,
            ),
            Type::Record(fields) => {
                let mut present = |field: &Field| {
                    (field.is_required || dice.chance(55))
                        .then(|| (field.name, self.value(dice, &field.of, least)))
                };
                Value::record(fields.iter().filter_map(&mut present).collect::<Vec<_>>(), None)
            }
        }
    }

    pub(super) fn entity(&self, dice: &mut Dice<'_>, kind: usize) -> &EntityUID {
        let Kind { uids, is_enum, .. } = &self.kinds[kind];
        let may_be_missing = *is_enum || dice.chance(25);
        dice.pick_from(&uids[..uids.len() - usize::from(!may_be_missing)])
    }

    /// A test with no policies yet.
    pub(super) fn test(&self, dice: &mut Dice<'_>) -> Test {
        let entities: Vec<String> =
            self.entities(dice).iter().map(|entity| format!("  {entity}")).collect();
        Test {
            format: Format::Upstream,
            schema: Some(Text::cedar(self.schema(dice))),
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
            action: render::uid_json(&dice.pick_from(&self.actions[ACTION_GROUPS..]).0),
            resource,
            context: self.record(dice, &self.context).to_string(),
            validate_request: Some(is_validated),
            ..Request::default()
        }
    }

    fn record(&self, dice: &mut Dice<'_>, fields: &[Field]) -> Json {
        render::json(&self.value(dice, &Type::Record(fields.to_vec()), 0))
    }

    /// With direct parents only, so that an engine has to find the other ancestors itself.
    fn entities(&self, dice: &mut Dice<'_>) -> Vec<Json> {
        let mut all = Vec::new();
        for (own, kind) in self.kinds.iter().enumerate().filter(|(_, kind)| !kind.is_enum) {
            for (index, uid) in kind.uids[..kind.uids.len() - 1].iter().enumerate() {
                let mut parents = Vec::new();
                for &parent in &kind.parents {
                    // Only later entities of the same type, so there is no cycle.
                    let eligible =
                        &self.kinds[parent].uids[if parent == own { index + 1 } else { 0 }..];
                    let chosen = eligible
                        .iter()
                        .enumerate()
                        .filter(|(rank, _)| dice.chance(if *rank == 0 { 65 } else { 12 }));
                    parents.extend(chosen.map(|(_, uid)| render::uid_json(uid)));
                }
                let mut entity = json!({
                    "uid": render::uid_json(uid),
                    "attrs": self.record(dice, &kind.fields),
                    "parents": parents,
                });
                let tag = |name| Some(Field { name, of: kind.tags.clone()?, is_required: false });
                let tags = self.record(
                    dice,
                    &self.tag_names(own).into_iter().filter_map(tag).collect::<Vec<_>>(),
                );
                if tags != json!({}) {
                    entity["tags"] = tags;
                }
                all.push(entity);
            }
        }
        for (uid, group) in &self.actions {
            let parents: Vec<Json> =
                group.iter().map(|group| render::uid_json(&self.actions[*group].0)).collect();
            all.push(json!({ "uid": render::uid_json(uid), "attrs": {}, "parents": parents }));
        }
        dice.shuffled(all)
    }

    /// One is also the name of an attribute, which a tag must not be taken for.
    pub(super) fn tag_names(&self, kind: usize) -> [&'static str; 2] {
        [self.kinds[kind].fields.first().map_or("", |field| field.name), "team"]
    }

    fn schema(&self, dice: &mut Dice<'_>) -> String {
        let list = |kinds: &[usize]| {
            kinds
                .iter()
                .map(|kind| self.kinds[*kind].name.to_string())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let quoted = |uid: &EntityUID| format!("\"{}\"", uid.eid().escaped());
        let mut declarations: Vec<(&EntityType, String)> = Vec::new();
        for kind in &self.kinds {
            let mut line = format!("entity {}", kind.name.name().basename_as_ref());
            if kind.is_enum {
                line += &format!(
                    " enum [{}]",
                    kind.uids.iter().map(quoted).collect::<Vec<_>>().join(", ")
                );
            }
            line.extend(
                (!kind.parents.is_empty()).then(|| format!(" in [{}]", list(&kind.parents))),
            );
            line.extend(
                (!kind.fields.is_empty())
                    .then(|| format!(" {}", self.declared(&Type::Record(kind.fields.clone())))),
            );
            line.extend(kind.tags.iter().map(|tags| format!(" tags {}", self.declared(tags))));
            declarations.push((&kind.name, line));
        }
        let mut context = self.declared(&Type::Record(self.context.clone()));
        if dice.chance(40) {
            declarations.push((
                &self.kinds[0].name,
                format!("type Context = {}", std::mem::replace(&mut context, "Context".into())),
            ));
        }
        for (index, (uid, group)) in self.actions.iter().enumerate() {
            let mut line = format!("action {}", quoted(uid));
            line.extend(group.map(|group| format!(" in [{}]", quoted(&self.actions[group].0))));
            let (principals, resources) = (list(&self.principals), list(&self.resources));
            line.extend((index >= ACTION_GROUPS).then(|| {
                format!(
                    " appliesTo {{ principal: [{principals}], resource: [{resources}], context: \
                     {context} }}"
                )
            }));
            declarations.push((uid.entity_type(), line));
        }
        let namespace = |name: &EntityType| {
            name.to_string().rsplit_once("::").map(|(namespace, _)| namespace.to_owned())
        };
        declarations.sort_by_key(|(name, _)| namespace(name));
        let block = |lines: &[(&EntityType, String)]| match namespace(lines[0].0) {
            Some(name) => format!(
                "namespace {name} {{\n{}}}\n",
                lines.iter().map(|(_, it)| format!("  {it};\n")).collect::<String>()
            ),
            None => lines.iter().map(|(_, line)| format!("{line};\n")).collect(),
        };
        declarations.chunk_by(|a, b| namespace(a.0) == namespace(b.0)).map(block).collect()
    }

    fn declared(&self, of: &Type) -> String {
        match of {
            Type::Bool => "Bool".into(),
            Type::Long => "Long".into(),
            Type::String => "String".into(),
            Type::Extension("ip") => "ipaddr".into(),
            Type::Extension(name) => (*name).into(),
            Type::Entity(kind) => self.kinds[*kind].name.to_string(),
            Type::Set(member) => format!("Set<{}>", self.declared(member)),
            Type::Record(fields) => {
                let field = |field: &Field| {
                    let name = if is_identifier(field.name) {
                        field.name.into()
                    } else {
                        format!("\"{}\"", field.name)
                    };
                    format!(
                        "{name}{}: {}",
                        if field.is_required { "" } else { "?" },
                        self.declared(&field.of)
                    )
                };
                format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
