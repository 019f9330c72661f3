//! Reads a project's entity files. They can be far larger than any other input, so no file is held
//! as one document, and equal names share their memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use precedent_base::input::{
    Category, Document, Excerpt, Files, Place, Problems, Source, Span, limits,
};
use rayon::prelude::*;

use super::requests::fields_warning_of_others;
use super::{entities, verified_permissions};
use crate::engine::{Schema, Store, store};
use crate::official::{Entity, EntityType, EntityUID, Literal, PartialValue, ValueKind};
use crate::syntax::errors::byte_order_mark;
use crate::syntax::limits::past_limit;

/// How many entities one thread reads before it takes more.
const BATCH: usize = 512;

/// Entities, and where each is written.
#[derive(Debug, Default)]
struct Gathered {
    entities: Vec<Arc<Entity>>,
    excerpts: Vec<Excerpt>,
}

/// One copy of each entity that an attribute refers to.
type References = Mutex<HashSet<Arc<EntityUID>>>;

/// Makes equal names share their memory.
#[derive(Debug)]
struct Interner<'r> {
    types: HashSet<EntityType>,
    references: &'r References,
}

pub fn load(
    files: &Files,
    paths: &[PathBuf],
    schema: Option<&Schema>,
    problems: &mut Problems,
) -> Store {
    let mut listed = Gathered::default();
    for path in paths {
        let errors_before = problems.errors.len();
        let count_before = listed.entities.len();
        read_file(files, path, schema, &mut listed, problems);
        if problems.errors.len() > errors_before {
            listed.entities.truncate(count_before);
            listed.excerpts.truncate(count_before);
        }
    }
    let Gathered { entities, excerpts } = listed;
    let store = Store::of_shared(entities, schema, |index| excerpts[index].clone());
    let mut store = problems.keep(store).unwrap_or_default();
    store.files = paths.to_vec();
    store
}

/// Adds the entities of a host's own file. The project's entities override them, as those of a
/// request do in the host.
pub(super) fn with_hosts(
    store: &Store,
    source: &Arc<Source>,
    schema: Option<&Schema>,
    problems: &mut Problems,
) -> Option<Store> {
    let document = problems.keep(Document::json(source, Category::Entities))?;
    let read = problems.keep(entities::read_cedar_json(document.root(), schema))?;
    let more = read.into_iter().map(|(node, entity)| (entity, node.excerpt())).collect();
    problems.keep(store.with_hosted(more, schema))
}

fn read_file(
    files: &Files,
    path: &Path,
    schema: Option<&Schema>,
    listed: &mut Gathered,
    problems: &mut Problems,
) -> Option<()> {
    let source = problems.keep(files.load(path, Category::Entities))?;
    problems.warnings.extend(byte_order_mark(Category::Entities, &source));
    let is_cedars = |spans: &Vec<Span>| {
        let first =
            spans.first().map(|span| Document::json_item(&source, *span, Category::Entities));
        !first.is_some_and(|it| it.is_ok_and(|it| verified_permissions::is_entity(it.root())))
    };
    let Some(spans) = Document::json_items(&source).filter(is_cedars) else {
        let document = problems.keep(Document::json(&source, Category::Entities))?;
        for (node, entity) in problems.keep(entities::read_json(document.root(), schema))? {
            listed.entities.push(Arc::new(entity));
            listed.excerpts.push(node.excerpt());
        }
        return Some(());
    };
    if spans.len() > limits::ENTITIES {
        let error = past_limit(Category::Entities, "the file has more entities", limits::ENTITIES);
        return problems.keep(Err(error.in_file(path)));
    }
    let references = References::default();
    let read = |spans| read_batch(&source, spans, schema, &references);
    for (batch, found) in spans.par_chunks(BATCH).map(read).collect::<Vec<_>>() {
        listed.entities.extend(batch);
        problems.absorb(found);
    }
    listed
        .excerpts
        .extend(spans.into_iter().map(|span| Excerpt { source: Arc::clone(&source), span }));
    Some(())
}

fn read_batch(
    source: &Arc<Source>,
    spans: &[Span],
    schema: Option<&Schema>,
    references: &References,
) -> (Vec<Arc<Entity>>, Problems) {
    let mut interner = Interner { types: HashSet::default(), references };
    let mut problems = Problems::new(Category::Entities);
    let mut batch = Vec::with_capacity(spans.len());
    for span in spans {
        let document = Document::json_item(source, *span, Category::Entities);
        let Some(document) = problems.keep(document) else { continue };
        let item = document.root();
        let Some(entity) = problems.keep(entities::parse_json(item, schema)) else { continue };
        if item.pairs().any(|(key, _)| !entities::KEYS.contains(&key.raw_text())) {
            fields_warning_of_others(item, "an entity", &entities::KEYS, &mut problems);
        }
        batch.push(Arc::new(interner.entity(entity)));
    }
    (batch, problems)
}

impl Interner<'_> {
    fn entity(&mut self, entity: Entity) -> Entity {
        let (uid, mut attrs, ancestors, parents, tags) = entity.into_inner();
        for value in attrs.values_mut() {
            if let PartialValue::Value(value) = value
                && let ValueKind::Lit(Literal::EntityUID(uid)) = &mut value.value
            {
                *uid = self.reference(uid);
            }
        }
        let parents = parents.iter().map(|parent| self.uid(parent)).collect();
        Entity::new_with_attr_partial_value(self.uid(&uid), attrs, ancestors, parents, tags)
    }

    fn reference(&mut self, uid: &EntityUID) -> Arc<EntityUID> {
        let mut references = self.references.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = references.get(uid) {
            return Arc::clone(known);
        }
        let uid = Arc::new(self.uid(uid));
        references.insert(Arc::clone(&uid));
        uid
    }

    fn uid(&mut self, uid: &EntityUID) -> EntityUID {
        let Some(known) = self.types.get(uid.entity_type()) else {
            self.types.insert(uid.entity_type().clone());
            return uid.clone();
        };
        EntityUID::from_components(known.clone(), uid.eid().clone(), None)
    }
}

/// The entities that are referred to but missing from the store. Also returns those that are named
/// only once, as a parent, with the place.
pub(super) fn missing(store: &Store) -> (HashSet<EntityUID>, BTreeMap<EntityUID, Place>) {
    // The index of the only child, while nothing else names the entity.
    let mut named: HashMap<&EntityUID, Option<usize>> = HashMap::default();
    let mut in_values = Vec::new();
    for (index, entity) in store.all[..store.excerpts.len()].iter().enumerate() {
        for parent in entity.parents().filter(|parent| store.get(parent).is_none()) {
            named.entry(parent).and_modify(|only| *only = None).or_insert(Some(index));
        }
        for value in store::values(entity) {
            store::all_uids(value, &mut in_values);
        }
        for uid in in_values.drain(..).filter(|uid| store.get(uid).is_none()) {
            named.insert(uid, None);
        }
    }
    let mut lone = BTreeMap::new();
    for (uid, child) in &named {
        if let Some(child) = child {
            lone.insert((*uid).clone(), place_of_parents(&store.excerpts[*child]));
        }
    }
    (named.into_keys().cloned().collect(), lone)
}

fn place_of_parents(entity: &Excerpt) -> Place {
    let document = Document::json_item(&entity.source, entity.span, Category::Entities);
    document.ok().and_then(|it| Some(it.root().get("parents")?.place())).unwrap_or(entity.place())
}
