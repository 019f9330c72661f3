//! One project in which the requests of both versions can be written.

use super::edits::{Edits, Piece};
use super::entity_edits::listed_data;
use super::schema_edits::ValueEdit;
use super::{influence, union_schema};
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::links::LinkKind;
use crate::cedar::analysis::search::location::{self, Location};
use crate::cedar::analysis::search::ordinary;
use crate::cedar::analysis::search::types::{Holder, SchemaPath};
use crate::cedar::engine::assume::{Assume, AssumedFact, Links};
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::RequestType;
use crate::cedar::engine::scope::ACTION;
use crate::cedar::engine::store::{EntityData, PatchedStore, Record, Store};
use crate::cedar::official::EntityUID;
use crate::input::{Excerpt, Span};
use crate::model::Sample;
use smol_str::SmolStr;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The new version, with room for what the old one has besides.
#[derive(Debug)]
pub(super) struct World<'a> {
    pub(super) edits: &'a Edits<'a>,
    /// For each cause, whether it is taken as already made in the old version.
    pub(super) made: Vec<bool>,
    /// The pieces whose causes are not.
    pub(super) pieces: BTreeMap<Piece, usize>,
    pub(super) values: Vec<(SchemaPath, ValueEdit, usize)>,
    pub(super) project: Project,
    /// For each policy of the old and of the new version, its rule.
    pub(super) rule_of: [Vec<usize>; 2],
    /// Links that were edited along with their template.
    pub(super) doubly_edited: Vec<usize>,
    samples: Vec<(&'a str, Cow<'a, Request>)>,
}

impl<'a> World<'a> {
    pub(super) fn new(
        edits: &'a Edits<'a>,
        made: Vec<bool>,
        samples: &[Sample<'a, Request>],
    ) -> Self {
        let mut pieces = edits.pieces.clone();
        pieces.retain(|_, cause| !made[*cause]);
        let mut rule_of = [edits.old, edits.new].map(|project| vec![0; project.policies.all.len()]);
        for (index, rule) in edits.rules.iter().enumerate() {
            for (rules, policy) in rule_of.iter_mut().zip([rule.old, rule.new]) {
                if let Some(policy) = policy {
                    rules[policy] = index;
                }
            }
        }
        let mut world = Self {
            edits,
            made,
            pieces,
            values: Vec::new(),
            project: edits.new.clone(),
            rule_of,
            doubly_edited: (0..edits.rules.len())
                .filter(|it| edits.causes_of(&edits.rules[*it]).count() == 2)
                .collect(),
            samples: samples.iter().map(|it| (it.id, Cow::Borrowed(it.request))).collect(),
        };
        if let (Some(old), Some(new)) = (&edits.old.schema, &edits.new.schema)
            && !edits.pieces.is_empty()
        {
            for (piece, cause) in &world.pieces {
                if let Piece::Value(path) = piece {
                    world.values.extend(
                        ValueEdit::of(path, old, new).map(|edit| (path.clone(), edit, *cause)),
                    );
                }
            }
            world.project.schema = Some(Arc::new(union_schema::of(old, new, &world.pieces)));
        }
        if !world.pieces.is_empty() {
            world.project.store = Arc::new(world.store());
            world.samples =
                samples.iter().map(|it| (it.id, Cow::Owned(world.adopt(it.request)))).collect();
        }
        world.project.assume = world.shared_assumptions();
        world
    }

    pub(super) fn finder(&self) -> Finder<'_> {
        let samples =
            self.samples.iter().map(|(id, request)| Sample { id, request: &**request }).collect();
        let mut finder = Finder::new(&self.project, samples);
        let old = &self.edits.old.policies;
        let edited = self
            .edits
            .statements
            .iter()
            .filter(|pair| pair.cause.is_some())
            .filter_map(|pair| pair.old);
        let new = &self.edits.new.policies;
        let templates = edited
            .map(|index| &old.statements[index])
            .chain(new.statements.iter().filter(|it| it.policies.is_empty()));
        let stand_ins: Vec<Policy> =
            templates.filter_map(|it| LinkKind::WIDEST.policy(&it.template)).collect();
        finder.constants.extend(ordinary::constants(stand_ins.iter()));
        finder
    }

    /// The fixed entities that are compared, each with its cause.
    pub(super) fn entities(&self) -> impl Iterator<Item = (&EntityUID, usize)> {
        self.pieces.iter().filter_map(|(piece, cause)| match piece {
            Piece::Entity(uid) => Some((uid, *cause)),
            _ => None,
        })
    }

    /// Whether only the old version has this value, and its own entities do not give it.
    pub(super) fn is_made_up(&self, location: &Location, request: &Request) -> bool {
        let path = location.schema_path(request);
        let is_removed =
            self.values.iter().any(|(it, edit, _)| *edit == ValueEdit::Removed && *it == path);
        let in_old = || Request {
            context: Arc::default(),
            store: PatchedStore::new(&self.edits.old.store),
            ..request.clone()
        };
        is_removed && location.get(request).is_some() && location.get(&in_old()).is_none()
    }

    fn store(&self) -> Store {
        let (old, new) = (&self.edits.old.store, &self.edits.new.store);
        let is_compared = |uid: &EntityUID| {
            uid.is_action() || self.pieces.contains_key(&Piece::Entity(uid.clone()))
        };
        let only_old =
            old.all.iter().filter(|it| new.get(it.uid()).is_none() && is_compared(it.uid()));
        let schema = self.project.data_schema();
        let (mut listed, mut excerpts) = (Vec::new(), Vec::new());
        for uid in new
            .all
            .iter()
            .chain(only_old)
            .map(|it| it.uid())
            .filter(|uid| !uid.is_action() || schema.is_none())
        {
            let excerpt = new.excerpt(uid).or(old.excerpt(uid)).cloned();
            let in_schema = || {
                self.edits
                    .old
                    .schema
                    .as_ref()
                    .map(|it| Excerpt { source: Arc::clone(&it.source), span: Span::new(0, 0) })
            };
            excerpts.extend(excerpt.or_else(in_schema));
            listed.push(self.entity(uid).into_entity(uid));
        }
        #[expect(
            clippy::expect_used,
            reason = "they have only parents that one version has accepted"
        )]
        Store::new(listed, schema, |index| excerpts[index].clone())
            .expect("the entities of both versions")
    }

    /// A fixed entity that is compared has only the parents that both versions give it.
    fn entity(&self, uid: &EntityUID) -> EntityData {
        let new = listed_data(self.edits.new, uid);
        if !self.pieces.contains_key(&Piece::Entity(uid.clone())) {
            return self.completed(uid, new.unwrap_or_default());
        }
        let (mut data, new) =
            (listed_data(self.edits.old, uid).unwrap_or_default(), new.unwrap_or_default());
        data.attrs.extend(new.attrs);
        data.tags.extend(new.tags);
        data.parents.retain(|parent| new.parents.contains(parent));
        self.completed(uid, data)
    }

    /// Adds the values that only the old version has, from its entities or else made up.
    fn completed(&self, uid: &EntityUID, mut data: EntityData) -> EntityData {
        let old = || listed_data(self.edits.old, uid).unwrap_or_default();
        for (path, ..) in self.values.iter().filter(|(_, edit, _)| *edit == ValueEdit::Removed) {
            match &path.holder {
                Holder::Entity(name) if name == uid.entity_type() => {
                    self.complete(&mut data.attrs, path, &path.steps, &old().attrs)
                }
                Holder::Tag(name) if name == uid.entity_type() && path.steps.is_empty() => {
                    data.tags = old().tags
                }
                Holder::Tag(name) if name == uid.entity_type() => {
                    for key in data.tags.keys().cloned().collect::<Vec<_>>() {
                        self.complete(
                            &mut data.tags,
                            path,
                            &[&[key], &path.steps[..]].concat(),
                            &old().tags,
                        );
                    }
                }
                _ => {}
            }
        }
        data
    }

    fn complete(&self, record: &mut Record, path: &SchemaPath, steps: &[SmolStr], old: &Record) {
        let Some((declared, is_required)) =
            self.edits.old.schema.as_deref().and_then(|schema| path.declared(schema))
        else {
            return;
        };
        let made_up =
            || is_required.then(|| ordinary::value(declared, self.edits.new.store.by_type()));
        let has_owner =
            steps.len() == 1 || location::get_in(record, &steps[..steps.len() - 1]).is_some();
        if has_owner && location::get_in(record, steps).is_none() {
            location::set_in(record, steps, location::get_in(old, steps).cloned().or_else(made_up));
        }
    }

    /// A test of the new version as a request here.
    fn adopt(&self, test: &Request) -> Request {
        let mut request = test.clone();
        if Arc::ptr_eq(&test.store.base, &self.edits.new.store) {
            request.store = PatchedStore::new(&self.project.store);
        }
        for (uid, entity) in test.store.changes.iter() {
            request.store.set(uid, self.completed(uid, EntityData::of(entity)));
        }
        let own = Holder::Context(EntityUID::clone(&test.scope[ACTION]));
        for (path, ..) in self
            .values
            .iter()
            .filter(|(path, edit, _)| *edit == ValueEdit::Removed && path.holder == own)
        {
            self.complete(Arc::make_mut(&mut request.context), path, &path.steps, &Record::new());
        }
        request
    }

    /// What both versions assume, so that a change cannot hide its own gain.
    fn shared_assumptions(&self) -> Assume {
        let (old, new) = (&self.edits.old.assume, &self.edits.new.assume);
        let entities = old
            .fixed_entities
            .iter()
            .chain(&new.fixed_entities)
            .filter(|uid| old.fixes(uid) && new.fixes(uid));
        Assume {
            fixed_types: &old.fixed_types & &new.fixed_types,
            fixed_entities: entities.cloned().collect(),
            facts: new.facts.iter().filter_map(|fact| self.shared_fact(fact)).collect(),
            links: if old.links == new.links { new.links } else { Links::Any },
        }
    }

    /// A fact about an edited entity or group would say different things in the two versions.
    fn shared_fact(&self, fact: &AssumedFact) -> Option<AssumedFact> {
        let condition = &fact.test.condition;
        let old = self.edits.old.assume.facts.iter().find(|it| it.test.condition == *condition)?;
        if influence::of_entities(self, condition).is_any() {
            return None;
        }
        let holds_in = |project: &Project, fact: &AssumedFact, kind: &RequestType| {
            let is_declared = project
                .schema
                .as_ref()
                .is_some_and(|it| it.applies(&kind.principal, &kind.action, &kind.resource));
            fact.request_types.contains(kind) || !is_declared
        };
        let mut request_types = &old.request_types | &fact.request_types;
        request_types.retain(|kind| {
            holds_in(self.edits.old, old, kind) && holds_in(self.edits.new, fact, kind)
        });
        if let Some(schema) = self.project.schema.as_ref().filter(|_| !self.pieces.is_empty()) {
            request_types.retain(|kind| schema.type_error(condition, kind).is_none());
        }
        Some(AssumedFact { request_types, ..fact.clone() })
    }
}
