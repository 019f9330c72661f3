//! Makes a solver's witness look like the user's data: real names, ordinary values, only what matters.
//! Each step is kept only if the witness still holds on the evaluator.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::model::Truth;
use precedent_cedar::engine::expression::literals;
use precedent_cedar::engine::store::{self, uid_of};
use precedent_cedar::engine::{EntityData, Lineages, PatchedStore, Record, Request, extension};
use precedent_cedar::official::{EntityUID, Value, ValueKind};
use precedent_proof::Query;

use super::finder::Finder;
use super::location::{Location, Root, with_entity};
use super::ordinary;

/// How many of the user's entities are tried in place of one that the solver made up.
const MOST_STAND_INS: usize = 25;

/// A witness on its way to being readable.
struct Tidier<'a> {
    finder: &'a Finder<'a>,
    query: &'a Query<'a>,
    constants: Vec<Value>,
    /// How many policies fail on the solver's own witness. No step may add to that.
    errors: usize,
    request: Request,
}

impl Finder<'_> {
    pub(super) fn tidy(&self, query: &Query<'_>, request: Request) -> Request {
        let lineages = request.lineages();
        let constants = self.constants_of(query, &lineages);
        let mut tidier =
            Tidier { finder: self, query, constants, errors: errors(query, &request), request };
        tidier.drop_entities();
        tidier.rename();
        for pass in 0..3 {
            tidier.drop_entities();
            tidier.simplify_parents();
            tidier.restore_removed();
            for location in Root::changed(&tidier.request)
                .iter()
                .flat_map(|root| root.locations(&tidier.request))
                .collect::<Vec<_>>()
            {
                tidier.simplify(&location);
            }
            if pass == 0 {
                tidier.simplify_together();
            }
        }
        tidier.drop_entities();
        tidier.request
    }

    /// The values that the query's policies and the facts spell out.
    fn constants_of(&self, query: &Query<'_>, lineages: &Lineages<'_>) -> Vec<Value> {
        let facts = self.project.assume.facts.iter().map(|fact| &fact.test);
        ordinary::constants(query.policies().filter(|policy| policy.admits(lineages)).chain(facts))
    }
}

/// How many of a query's policies fail on a request.
pub(super) fn errors(query: &Query<'_>, request: &Request) -> usize {
    request.with_result(&query.policies().collect::<Vec<_>>(), Truth::Error).len()
}

/// Every entity that the request, its context or a changed entity refers to.
fn references(request: &Request) -> Vec<EntityUID> {
    let mut uids: Vec<&EntityUID> = request.scope.iter().map(|uid| &**uid).collect();
    request.context.values().for_each(|value| store::all_uids(value, &mut uids));
    for entity in request.store.changes.values() {
        uids.extend(entity.parents().collect::<BTreeSet<_>>());
        let mut in_values = Vec::new();
        store::values(entity).for_each(|value| store::all_uids(value, &mut in_values));
        uids.extend(in_values.into_iter().filter(|uid| *uid != entity.uid()));
    }
    uids.into_iter().cloned().collect()
}

impl Tidier<'_> {
    /// Takes the first of the candidates that holds.
    fn attempt_each(&mut self, candidates: Vec<Request>) {
        for candidate in candidates {
            if self.attempt(candidate) {
                return;
            }
        }
    }

    /// Takes the candidate if it holds, and says whether it did.
    fn attempt(&mut self, candidate: Request) -> bool {
        let holds = candidate.store.cycle().is_none()
            && self.finder.accepts(self.query, &candidate)
            && errors(self.query, &candidate) <= self.errors;
        if holds {
            self.request = candidate;
        }
        holds
    }

    /// Goes back to the user's version of an entity, or leaves out one that nothing refers to.
    fn drop_entities(&mut self) {
        for uid in self.request.store.changes.keys().cloned().collect::<Vec<_>>() {
            if self.finder.is_enumerated(uid.entity_type())
                || self.request.store.base.get(&uid).is_some()
                || !references(&self.request).contains(&uid)
            {
                let mut candidate = self.request.clone();
                candidate.store.revert(&uid);
                self.attempt(candidate);
            }
        }
    }

    fn rename(&mut self) {
        let lineages = self.request.lineages();
        let named: BTreeSet<EntityUID> = self
            .query
            .policies()
            .filter(|policy| policy.admits(&lineages))
            .flat_map(|policy| literals(&policy.condition))
            .collect();
        let keeps_name = |uid: &EntityUID| {
            named.contains(uid)
                || uid.is_action()
                || self.finder.project.is_fixed(uid)
                || self.finder.is_enumerated(uid.entity_type())
        };
        let mut seen = BTreeSet::new();
        let all =
            references(&self.request).into_iter().chain(self.request.store.changes.keys().cloned());
        let made_up: Vec<EntityUID> =
            all.filter(|uid| !keeps_name(uid) && seen.insert(uid.clone())).collect();
        for uid in made_up {
            let in_use = references(&self.request);
            let existing =
                self.finder.entities.get(uid.entity_type()).map_or(&[][..], Vec::as_slice);
            let is_free = |other: &EntityUID| {
                !in_use.contains(other)
                    && !self.request.store.changes.contains_key(other)
                    && !named.contains(other)
                    && !self.finder.project.is_fixed(other)
            };
            let fresh = (1..).map(|count| ordinary::numbered(uid.entity_type(), count));
            let free = existing.iter().cloned().chain(fresh).find(is_free);
            let stand_ins = existing.iter().take(MOST_STAND_INS).filter(|other| **other != uid);
            let mut candidates: Vec<Request> = stand_ins
                .map(|other| renamed(&self.request, &uid, other, OwnData::Dropped))
                .collect();
            candidates
                .extend(free.map(|other| renamed(&self.request, &uid, &other, OwnData::Kept)));
            self.attempt_each(candidates);
        }
    }

    fn simplify_parents(&mut self) {
        for (uid, entity) in Arc::clone(&self.request.store.changes).iter() {
            let real = self
                .request
                .store
                .base
                .get(uid)
                .map(|it| EntityData::of(it).parents)
                .unwrap_or_default();
            if self.attempt(with_entity(&self.request, uid, |data| data.parents.clone_from(&real)))
            {
                continue;
            }
            for parent in
                EntityData::of(entity).parents.iter().filter(|parent| !real.contains(parent))
            {
                self.attempt(with_entity(&self.request, uid, |data| {
                    data.parents.retain(|other| other != parent)
                }));
            }
            for parent in real {
                self.attempt(with_entity(&self.request, uid, |data| data.parents.push(parent)));
            }
        }
    }

    /// Puts back the optional attributes and tags that the user's version of an entity has.
    fn restore_removed(&mut self) {
        let plain =
            Request { store: PatchedStore::new(&self.request.store.base), ..self.request.clone() };
        for root in Root::changed(&self.request) {
            for location in root.locations(&plain).into_iter().filter(|it| it.path.len() == 1) {
                if location.get(&self.request).is_none() {
                    self.attempt(location.set(&self.request, location.get(&plain)));
                }
            }
        }
    }

    /// The value in the user's version of the entity, if there is one. `None` inside means absent.
    fn real(&self, location: &Location) -> Option<Option<Value>> {
        let plain =
            Request { store: PatchedStore::new(&self.request.store.base), ..self.request.clone() };
        if location.root == Root::Context || location.root.record(&plain).is_none() {
            return None;
        }
        Some(location.get(&plain))
    }

    fn choices(&self, value: &Value) -> Vec<Value> {
        let existing = uid_of(value).and_then(|uid| self.finder.entities.get(uid.entity_type()));
        let constants =
            self.constants.iter().filter(|constant| ordinary::same_type(constant, value)).cloned();
        existing
            .into_iter()
            .flatten()
            .take(5)
            .cloned()
            .map(Value::from)
            .chain(ordinary::like(value))
            .chain(constants)
            .chain(ordinary::on_an_ordinary_day(value))
            .collect()
    }

    fn simplify(&mut self, location: &Location) {
        let Some(current) = location.get(&self.request) else { return };
        // A patch replaces a whole attribute, so a partly real record would reveal the user's
        // values.
        let real = if location.path.len() == 1 { self.real(location) } else { None };
        let is_inside_real = location.path.len() > 1 && {
            let top = location.top();
            self.real(&top) == Some(top.get(&self.request))
        };
        if is_inside_real
            || real.is_some_and(|real| {
                real.as_ref() == Some(&current) || self.attempt(location.set(&self.request, real))
            })
        {
            return;
        }
        let is_optional = self
            .finder
            .schema
            .and_then(|schema| location.declared(schema, &self.request))
            .is_some_and(|(_, required)| !required);
        if (is_optional || self.finder.schema.is_none())
            && self.attempt(location.set(&self.request, None))
        {
            return;
        }
        if let ValueKind::Set(members) = current.value_kind() {
            let mut kept: Vec<Value> = members.iter().cloned().collect();
            for member in members.iter() {
                let others = kept.iter().filter(|other| *other != member).cloned();
                let replacements = [None].into_iter().chain(
                    self.choices(member).into_iter().take_while(|it| it != member).map(Some),
                );
                let mut sets = replacements.map(|it| others.clone().chain(it).collect::<Vec<_>>());
                kept = sets
                    .find(|set| {
                        self.attempt(
                            location.set(&self.request, Some(Value::set(set.clone(), None))),
                        )
                    })
                    .unwrap_or(kept.clone());
            }
            return;
        }
        for choice in self.choices(&current).into_iter().take_while(|choice| *choice != current) {
            if self.attempt(location.set(&self.request, Some(choice))) {
                return;
            }
        }
    }

    /// Values that a policy relates to each other can only become ordinary together.
    fn simplify_together(&mut self) {
        const MOST_ODD: usize = 8;
        let values = |this: &Self| -> Vec<(Location, Value)> {
            let locations = Root::changed(&this.request)
                .into_iter()
                .flat_map(|root| root.locations(&this.request));
            let values = locations
                .filter_map(|it| Some((it.get(&this.request)?, it)))
                .map(|(value, it)| (it, value));
            values
                .filter(|(it, value)| {
                    !ordinary::like(value).is_empty() && this.real(it) != Some(Some(value.clone()))
                })
                .collect()
        };
        let is_odd = |this: &Self, value: &Value| !this.choices(value).contains(value);
        let odd: Vec<_> = values(self)
            .into_iter()
            .filter(|(_, value)| is_odd(self, value))
            .take(MOST_ODD)
            .collect();
        for (location, _) in odd {
            let Some(value) = location.get(&self.request).filter(|value| is_odd(self, value))
            else {
                continue;
            };
            let all = values(self);
            let mut candidates: Vec<Request> = self
                .choices(&value)
                .iter()
                .map(|choice| shifted(&self.request, &all, &value, choice))
                .collect();
            for (other, other_value) in all
                .iter()
                .filter(|(other, it)| *other != location && it.to_string().len() > 5)
                .take(MOST_ODD)
            {
                for choice in ordinary::like(&value) {
                    let first = location.set(&self.request, Some(choice));
                    candidates.extend(
                        ordinary::like(other_value)
                            .into_iter()
                            .map(|it| other.set(&first, Some(it))),
                    );
                }
            }
            self.attempt_each(candidates);
        }
    }
}

/// Replaces a value wherever it stands. If it is a date-time, all others move with it.
fn shifted(request: &Request, all: &[(Location, Value)], from: &Value, to: &Value) -> Request {
    let distance = extension::call("durationSince", &[to.clone(), from.clone()]);
    all.iter().fold(request.clone(), |request, (location, value)| {
        let moved = distance
            .clone()
            .and_then(|distance| extension::call("offset", &[value.clone(), distance]));
        match moved {
            Some(moved) => location.set(&request, Some(moved)),
            None if value == from => location.set(&request, Some(to.clone())),
            None => request,
        }
    })
}

/// What becomes of the attributes, tags and parents of an entity that is renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum OwnData {
    Kept,
    Dropped,
}

/// The request with every reference to `from` pointing to `to`.
fn renamed(request: &Request, from: &EntityUID, to: &EntityUID, data: OwnData) -> Request {
    fn in_value(value: &Value, swap: &dyn Fn(&EntityUID) -> EntityUID) -> Value {
        match value.value_kind() {
            ValueKind::Set(members) => {
                Value::set(members.iter().map(|member| in_value(member, swap)), None)
            }
            ValueKind::Record(fields) => Value::record(in_record(fields, swap), None),
            _ => uid_of(value).map_or_else(|| value.clone(), |uid| swap(uid).into()),
        }
    }
    fn in_record(record: &Record, swap: &dyn Fn(&EntityUID) -> EntityUID) -> Record {
        record.iter().map(|(key, value)| (key.clone(), in_value(value, swap))).collect()
    }
    let swap = |uid: &EntityUID| if uid == from { to } else { uid }.clone();
    let mut store = PatchedStore::new(&request.store.base);
    for (uid, entity) in request.store.changes.iter() {
        if uid == from && data == OwnData::Dropped {
            continue;
        }
        let EntityData { attrs, tags, parents } = EntityData::of(entity);
        store.set(
            &swap(uid),
            EntityData {
                attrs: in_record(&attrs, &swap),
                tags: in_record(&tags, &swap),
                parents: parents.iter().map(swap).collect(),
            },
        );
    }
    Request {
        scope: request.scope.each_ref().map(|uid| Arc::new(swap(uid))),
        context: Arc::new(in_record(&request.context, &swap)),
        store,
    }
}
