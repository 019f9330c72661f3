//! Entities: a store that many tests share, and one test's changes to it.

use std::collections::{BTreeMap, HashSet as StdSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use precedent_base::input::{Category, Code, Diagnostic, Excerpt, Source, Span, limits};
use rayon::prelude::*;
use smol_str::SmolStr;

use super::closure::{self, Cycles, Flaw};
use super::positions::Positions;
use super::schema::Schema;
use crate::official::{
    Entities, Entity, EntityType, EntityUID, Extensions, Literal, NoEntitiesSchema, PartialValue,
    TCComputation, Value, ValueKind,
};
use crate::syntax::limits::past_limit;

/// A larger store is not copied into Cedar's `Entities`. Each request gets a slice of it instead.
const MOST_WHOLE: usize = 200_000;

/// Entities by their type, in the order written.
pub type ByType = BTreeMap<EntityType, Vec<EntityUID>>;

/// The fields of a record, the attributes or tags of an entity, or a context.
pub type Record = BTreeMap<SmolStr, Value>;

/// The entities of a project, each with all its ancestors.
#[derive(Debug, Default)]
pub struct Store {
    /// In the order written, then the schema's actions.
    pub all: Vec<Arc<Entity>>,
    /// Where each of them is written, up to the schema's actions.
    pub excerpts: Vec<Excerpt>,
    positions: Positions,
    by_type: OnceLock<ByType>,
    only_actions: OnceLock<Arc<Self>>,
    /// The store as Cedar's `Entities`, unless it is too large.
    pub(super) whole: Option<Entities>,
    /// The entity files that the store was read from.
    pub files: Vec<PathBuf>,
    /// The entities that were written in a fixture or a test instead.
    pub inline: HashSet<EntityUID>,
    /// Those of a host's own file, which a fixture's entity with the same uid replaces, unless that
    /// is only a uid.
    pub hosted: HashSet<EntityUID>,
}

/// An entity in a form that is easy to change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EntityData {
    pub attrs: Record,
    pub tags: Record,
    /// Sorted.
    pub parents: Vec<EntityUID>,
}

/// Whether an entity is only a uid.
fn is_bare(entity: &Entity) -> bool {
    entity.attrs().next().is_none()
        && entity.tags().next().is_none()
        && entity.ancestors().next().is_none()
}

impl Store {
    /// `excerpt` finds where an entity of the list is written.
    pub fn new(
        listed: Vec<Entity>,
        schema: Option<&Schema>,
        excerpt: impl Fn(usize) -> Excerpt,
    ) -> Result<Self, Diagnostic> {
        Self::of_shared(listed.into_iter().map(Arc::new).collect(), schema, excerpt)
    }

    /// A store of entities that are derived from those of other stores, and placed where those are
    /// written. The actions come from the schema, if there is one.
    pub fn derived<'u>(
        uids: impl Iterator<Item = &'u EntityUID>,
        entity: impl Fn(&EntityUID) -> EntityData,
        schema: Option<&Schema>,
        origins: &[&Self],
    ) -> Result<Self, Diagnostic> {
        let uids: Vec<_> = uids.filter(|uid| schema.is_none() || !uid.is_action()).collect();
        let nowhere =
            Excerpt { source: Arc::new(Source::new("", String::new())), span: Span::new(0, 0) };
        let excerpt = |index: usize| {
            origins.iter().find_map(|it| it.excerpt(uids[index])).unwrap_or(&nowhere).clone()
        };
        Self::new(uids.iter().map(|uid| entity(uid).into_entity(uid)).collect(), schema, excerpt)
    }

    /// Like [`Self::new`]. Only an entity that gains ancestors is copied, if it is shared.
    pub(crate) fn of_shared(
        listed: Vec<Arc<Entity>>,
        schema: Option<&Schema>,
        excerpt: impl Fn(usize) -> Excerpt,
    ) -> Result<Self, Diagnostic> {
        let place = |index| excerpt(index).place();
        let error = |code, index, message| {
            Diagnostic::new(Category::Entities, code, message).at(place(index))
        };
        let mut positions = Positions::default();
        positions.reserve(listed.len() + schema.map_or(0, |schema| schema.actions.len()));
        let (mut entities, mut listed_at): (Vec<Arc<Entity>>, Vec<usize>) = Default::default();
        for (index, entity) in listed.into_iter().enumerate() {
            match positions.push(&entity, &mut entities) {
                None => listed_at.push(index),
                Some(position) if entities[position].deep_eq(&entity) => {}
                Some(position) => {
                    let message = format!(
                        "`{}` is already defined at {}",
                        entity.uid(),
                        place(listed_at[position])
                    );
                    return Err(error(Code::DuplicateEntity, index, message));
                }
            }
        }
        add_ancestors(&mut entities, &positions).map_err(|flaw| match flaw {
            Flaw::Cycle(at) => error(
                Code::EntityCycle,
                listed_at[at],
                format!("`{}` is its own ancestor", entities[at].uid()),
            ),
            Flaw::TooLarge => past_limit(
                Category::Entities,
                "the entities have more ancestors in all",
                limits::ANCESTOR_PAIRS,
            )
            .at(place(0)),
        })?;
        let mut all = entities;
        if let Some(schema) = schema {
            let is_stray = |entity: &Arc<Entity>| {
                entity.uid().is_action() && schema.check_entity(entity).is_err()
            };
            if let Some(position) = all.iter().position(is_stray) {
                let message = format!(
                    "the schema does not declare `{}`, or not with these parents and attributes",
                    all[position].uid()
                );
                return Err(error(Code::SchemaMismatch, listed_at[position], message));
            }
            for action in &schema.actions {
                positions.push(action, &mut all);
            }
        }
        let excerpts = listed_at.into_iter().map(&excerpt).collect();
        let whole =
            if all.len() <= MOST_WHOLE { Some(official(all.iter().cloned())) } else { None };
        Ok(Self { whole, all, excerpts, positions, ..Self::default() })
    }

    /// This store with more entities, which count as written in a fixture.
    pub(crate) fn extended(
        &self,
        mut more: Vec<(Entity, Excerpt)>,
        schema: Option<&Schema>,
    ) -> Result<Self, Diagnostic> {
        more.retain(|(entity, _)| !(self.hosted.contains(entity.uid()) && is_bare(entity)));
        self.overlaid(more, schema, |uid| self.hosted.contains(uid))
    }

    /// This store with the entities of a host's own file, but for those that it says more about.
    pub(crate) fn with_hosted(
        &self,
        mut more: Vec<(Entity, Excerpt)>,
        schema: Option<&Schema>,
    ) -> Result<Self, Diagnostic> {
        let stubs: HashSet<&EntityUID> =
            self.all.iter().filter(|it| is_bare(it)).map(|it| it.uid()).collect();
        more.retain(|(it, _)| self.excerpt(it.uid()).is_none() || stubs.contains(it.uid()));
        let added: Vec<EntityUID> = more.iter().map(|(it, _)| it.uid().clone()).collect();
        let mut all = self.overlaid(more, schema, |uid| stubs.contains(uid))?;
        all.hosted.extend(added);
        all.inline.clone_from(&self.inline);
        Ok(all)
    }

    /// An entity of `more` takes the place of one with its uid if that `gives_way`.
    fn overlaid(
        &self,
        more: Vec<(Entity, Excerpt)>,
        schema: Option<&Schema>,
        gives_way: impl Fn(&EntityUID) -> bool,
    ) -> Result<Self, Diagnostic> {
        let replaced: HashSet<&EntityUID> =
            more.iter().map(|(entity, _)| entity.uid()).filter(|uid| gives_way(uid)).collect();
        let mut hosted = self.hosted.clone();
        hosted.retain(|uid| !replaced.contains(uid));
        let written = self.all.iter().cloned().zip(self.excerpts.iter().cloned());
        let (mut listed, mut excerpts): (Vec<_>, Vec<_>) =
            written.filter(|(entity, _)| !replaced.contains(entity.uid())).unzip();
        for entity in &mut listed {
            if entity.indirect_ancestors().next().is_some() {
                Arc::make_mut(entity).remove_all_indirect_ancestors();
            }
        }
        let mut inline = self.inline.clone();
        for (entity, excerpt) in more {
            inline.insert(entity.uid().clone());
            listed.push(Arc::new(entity));
            excerpts.push(excerpt);
        }
        let store = Self::of_shared(listed, schema, |index| excerpts[index].clone())?;
        Ok(Self { files: self.files.clone(), inline, hosted, ..store })
    }

    /// This store with its actions, and no other entity.
    pub(crate) fn only_actions(&self) -> &Arc<Self> {
        self.only_actions.get_or_init(|| {
            let mut store = Self::default();
            for (index, action) in self.all.iter().enumerate().filter(|it| it.1.uid().is_action()) {
                store.positions.push(action, &mut store.all);
                store.excerpts.extend(self.excerpts.get(index).cloned());
            }
            store.whole = Some(official(store.all.iter().cloned()));
            Arc::new(store)
        })
    }

    pub fn by_type(&self) -> &ByType {
        self.by_type.get_or_init(|| {
            let mut by_type = ByType::new();
            for entity in &self.all {
                by_type
                    .entry(entity.uid().entity_type().clone())
                    .or_default()
                    .push(entity.uid().clone());
            }
            by_type
        })
    }

    /// The actions that are not groups.
    pub fn actions(&self) -> impl Iterator<Item = &EntityUID> {
        let types = self.by_type().iter().filter(|(name, _)| name.is_action());
        let actions: Vec<&EntityUID> = types.flat_map(|(_, uids)| uids).collect();
        let entities = actions.iter().filter_map(|uid| self.get(uid));
        let groups: HashSet<&EntityUID> = entities.flat_map(|it| it.parents()).collect();
        actions.into_iter().filter(move |action| !groups.contains(action))
    }

    pub fn excerpt(&self, uid: &EntityUID) -> Option<&Excerpt> {
        self.excerpts.get(self.positions.get(uid, &self.all)?)
    }

    pub fn get(&self, uid: &EntityUID) -> Option<&Arc<Entity>> {
        self.positions.get(uid, &self.all).map(|position| &self.all[position])
    }

    pub fn data(&self, uid: &EntityUID) -> Option<EntityData> {
        self.get(uid).map(|entity| EntityData::of(entity))
    }
}

fn add_ancestors(entities: &mut [Arc<Entity>], positions: &Positions) -> Result<(), Flaw> {
    // Parents that are not in the store are numbered after those that are.
    let mut missing: HashMap<&EntityUID, usize> = HashMap::default();
    let mut uids: Vec<&EntityUID> = entities.iter().map(|entity| entity.uid()).collect();
    let mut number = |uid| {
        positions.get(uid, entities).unwrap_or_else(|| {
            *missing.entry(uid).or_insert_with(|| {
                uids.push(uid);
                uids.len() - 1
            })
        }) as u32
    };
    let mut parents: Vec<Vec<u32>> =
        entities.iter().map(|entity| entity.parents().map(&mut number).collect()).collect();
    parents.resize(uids.len(), Vec::new());
    let ancestors = closure::ancestors(&parents, Cycles::Refused)?;
    let mut above: HashMap<u32, EntityUID> = HashMap::default();
    for &ancestor in ancestors.iter().flatten() {
        above.entry(ancestor).or_insert_with(|| uids[ancestor as usize].clone());
    }
    entities.par_iter_mut().zip(ancestors).with_min_len(256).for_each(|(entity, ancestors)| {
        if ancestors.len() > entity.parents().count() {
            let entity = Arc::make_mut(entity);
            for ancestor in ancestors {
                entity.add_indirect_ancestor(above[&ancestor].clone());
            }
        }
    });
    Ok(())
}

/// The engine's own store, from distinct entities that already list all their ancestors.
fn official(entities: impl Iterator<Item = Arc<Entity>>) -> Entities {
    let no_schema = None::<&NoEntitiesSchema>;
    let added = Entities::new().add_entities(
        entities,
        no_schema,
        TCComputation::AssumeAlreadyComputed,
        Extensions::all_available(),
    );
    #[expect(
        clippy::expect_used,
        reason = "only a repeated uid can fail, and deciding on no entities would be worse"
    )]
    added.expect("distinct entities")
}

/// A store as one test sees it.
#[derive(Clone, Debug, Default)]
pub struct PatchedStore {
    pub base: Arc<Store>,
    pub changes: Arc<BTreeMap<EntityUID, Arc<Entity>>>,
    /// Whether the ancestors that entities list may be out of date.
    reparented: bool,
}

impl PatchedStore {
    pub fn new(base: &Arc<Store>) -> Self {
        Self { base: Arc::clone(base), changes: Arc::default(), reparented: false }
    }

    pub fn get(&self, uid: &EntityUID) -> Option<&Arc<Entity>> {
        self.changes.get(uid).or_else(|| self.base.get(uid))
    }

    pub fn data(&self, uid: &EntityUID) -> Option<EntityData> {
        self.get(uid).map(|entity| EntityData::of(entity))
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Entity>> {
        self.base
            .all
            .iter()
            .filter(|entity| !self.changes.contains_key(entity.uid()))
            .chain(self.changes.values())
    }

    pub fn set(&mut self, uid: &EntityUID, data: EntityData) {
        let mut entity = data.into_entity(uid);
        let same_parents = |old: &&Arc<Entity>| {
            old.parents().count() == entity.parents().count()
                && old.parents().all(|it| entity.is_child_of(it))
        };
        match self.base.get(uid).filter(same_parents) {
            Some(old) => {
                for ancestor in old.indirect_ancestors() {
                    entity.add_indirect_ancestor(ancestor.clone());
                }
            }
            None => self.reparented = true,
        }
        Arc::make_mut(&mut self.changes).insert(uid.clone(), Arc::new(entity));
    }

    pub fn revert(&mut self, uid: &EntityUID) {
        Arc::make_mut(&mut self.changes).remove(uid);
    }

    /// In no particular order.
    pub fn ancestors(&self, uid: &EntityUID) -> Vec<&EntityUID> {
        let Some(entity) = self.get(uid) else { return Vec::new() };
        if !self.reparented {
            return entity.ancestors().collect();
        }
        let mut found: Vec<&EntityUID> = entity.parents().collect();
        let mut seen: HashSet<&EntityUID> = found.iter().copied().collect();
        let mut next = 0;
        while let Some(ancestor) = found.get(next) {
            let parents = self.get(ancestor).into_iter().flat_map(|entity| entity.parents());
            found.extend(parents.filter(|parent| seen.insert(parent)));
            next += 1;
        }
        found
    }

    /// A changed entity that is its own ancestor.
    pub fn cycle(&self) -> Option<&EntityUID> {
        if !self.reparented {
            return None;
        }
        self.changes.keys().find(|uid| self.ancestors(uid).contains(uid))
    }

    /// The entities that an expression can reach from `roots` by reading up to `depth` attributes
    /// or tags in a row.
    pub fn slice<'a>(&'a self, mut roots: Vec<&'a EntityUID>, depth: usize) -> Entities {
        let mut seen = HashSet::default();
        let mut reached = Vec::new();
        for level in 0..=depth {
            let start = reached.len();
            reached.extend(
                roots.drain(..).filter(|uid| seen.insert(*uid)).filter_map(|uid| self.get(uid)),
            );
            if level < depth {
                for value in reached[start..].iter().flat_map(|entity| values(entity)) {
                    readable_uids(value, &mut roots);
                }
            }
        }
        official(reached.into_iter().map(|entity| {
            if !self.reparented {
                return Arc::clone(entity);
            }
            let mut copy = Entity::clone(entity);
            copy.remove_all_indirect_ancestors();
            for ancestor in self.ancestors(entity.uid()) {
                copy.add_indirect_ancestor(ancestor.clone());
            }
            Arc::new(copy)
        }))
    }
}

impl EntityData {
    pub fn of(entity: &Entity) -> Self {
        let record = |pairs: &mut dyn Iterator<Item = (&SmolStr, &PartialValue)>| {
            pairs.filter_map(|(key, value)| Some((key.clone(), concrete(value)?.clone()))).collect()
        };
        let mut parents: Vec<_> = entity.parents().cloned().collect();
        parents.sort();
        Self { attrs: record(&mut entity.attrs()), tags: record(&mut entity.tags()), parents }
    }

    pub fn into_entity(self, uid: &EntityUID) -> Entity {
        let partial = |record: Record| {
            record.into_iter().map(|(key, value)| (key, PartialValue::Value(value)))
        };
        let parents = self.parents.into_iter().collect();
        Entity::new_with_attr_partial_value(
            uid.clone(),
            partial(self.attrs),
            StdSet::new(),
            parents,
            partial(self.tags),
        )
    }
}

fn concrete(value: &PartialValue) -> Option<&Value> {
    match value {
        PartialValue::Value(value) => Some(value),
        PartialValue::Residual(_) => None,
    }
}

/// An entity's attribute and tag values.
pub fn values(entity: &Entity) -> impl Iterator<Item = &Value> {
    entity.attrs().chain(entity.tags()).filter_map(|(_, value)| concrete(value))
}

pub fn uid_of(value: &Value) -> Option<&EntityUID> {
    match &value.value {
        ValueKind::Lit(Literal::EntityUID(uid)) => Some(uid),
        _ => None,
    }
}

/// Collects the entities in a value, except in sets: no expression can take a member out of one.
pub fn readable_uids<'v>(value: &'v Value, found: &mut Vec<&'v EntityUID>) {
    match &value.value {
        ValueKind::Record(fields) => fields.values().for_each(|field| readable_uids(field, found)),
        _ => found.extend(uid_of(value)),
    }
}

pub fn all_uids<'v>(value: &'v Value, found: &mut Vec<&'v EntityUID>) {
    match &value.value {
        ValueKind::Record(fields) => fields.values().for_each(|field| all_uids(field, found)),
        ValueKind::Set(members) => members.iter().for_each(|member| all_uids(member, found)),
        _ => found.extend(uid_of(value)),
    }
}

pub fn get_in<'r>(record: &'r Record, path: &[SmolStr]) -> Option<&'r Value> {
    let (first, rest) = path.split_first()?;
    let value = record.get(first)?;
    match value.value_kind() {
        _ if rest.is_empty() => Some(value),
        ValueKind::Record(fields) => get_in(fields, rest),
        _ => None,
    }
}

pub fn set_in(record: &mut Record, path: &[SmolStr], value: Option<Value>) {
    match (path, value) {
        ([], _) => {}
        ([key], Some(value)) => drop(record.insert(key.clone(), value)),
        ([key], None) => drop(record.remove(key)),
        ([key, rest @ ..], value) => {
            let mut inner = match record.get(key).map(Value::value_kind) {
                Some(ValueKind::Record(inner)) => Record::clone(inner),
                _ => Record::new(),
            };
            set_in(&mut inner, rest, value);
            record.insert(key.clone(), Value::record(inner, None));
        }
    }
}
