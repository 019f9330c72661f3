//! Makes a solver's witness look like the user's data: real names, ordinary values, only what matters.
//! Each step is kept only if the witness still holds on the evaluator.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::model::Truth;
use precedent_cedar::engine::expression::literals;
use precedent_cedar::engine::store::{self, uid_of};
use precedent_cedar::engine::{EntityData, PatchedStore, Record, Request, extension};
use precedent_cedar::official::{EntityUID, Value, ValueKind};
use precedent_proof::Query;

use super::finder::Finder;
use super::location::{Location, Root, parents_of, unpatched, with_entity, without_parent};
use super::ordinary;

/// How many of the user's entities are tried in place of one that the solver made up.
const MOST_REPLACEMENTS: usize = 25;

/// A witness on its way to being readable.
struct Tidier<'a> {
    finder: &'a Finder<'a>,
    query: &'a Query<'a>,
    /// The values that the query's policies and the facts spell out.
    constants: Vec<Value>,
    /// How many policies fail on the solver's own witness. No step may add to that.
    errors: usize,
    request: Request,
}

impl Finder<'_> {
    pub(super) fn tidy(&self, query: &Query<'_>, request: Request) -> Request {
        let lineages = request.lineages();
        let admitted = query.policies().filter(|policy| policy.admits(&lineages));
        let facts = self.project.assume.facts.iter().map(|fact| &fact.test);
        let constants = ordinary::constants(admitted.chain(facts));
        let mut tidier =
            Tidier { finder: self, query, constants, errors: errors(query, &request), request };
        tidier.drop_entities();
        tidier.rename();
        for pass in 0..3 {
            tidier.drop_entities();
            tidier.simplify_parents();
            tidier.restore_removed();
            for location in tidier.locations() {
                tidier.simplify(&location);
            }
            if pass == 0 {
                tidier.simplify_together();
            }
        }
        tidier.drop_entities();
        tidier.request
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
    /// Every location in the context and in the changed entities.
    fn locations(&self) -> Vec<Location> {
        Root::changed(&self.request).iter().flat_map(|root| root.locations(&self.request)).collect()
    }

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
        let admitted = self.query.policies().filter(|policy| policy.admits(&lineages));
        let named: BTreeSet<EntityUID> = admitted.flat_map(|it| literals(&it.condition)).collect();
        let keeps_name = |uid: &EntityUID| {
            named.contains(uid)
                || uid.is_action()
                || self.finder.project.is_fixed(uid)
                || self.finder.is_enumerated(uid.entity_type())
        };
        let mut seen = BTreeSet::new();
        let mut made_up = references(&self.request);
        made_up.extend(self.request.store.changes.keys().cloned());
        made_up.retain(|uid| !keeps_name(uid) && seen.insert(uid.clone()));
        for uid in made_up {
            let in_use = references(&self.request);
            let existing = self.finder.entities_of(uid.entity_type());
            let is_free = |other: &EntityUID| {
                !in_use.contains(other)
                    && !self.request.store.changes.contains_key(other)
                    && !named.contains(other)
                    && !self.finder.project.is_fixed(other)
            };
            let fresh = (1..).map(|count| ordinary::numbered(uid.entity_type(), count));
            let free = existing.iter().cloned().chain(fresh).find(is_free);
            // One of the user's entities is best, as it is. Otherwise only the name changes.
            let mut without_data = self.request.clone();
            without_data.store.revert(&uid);
            let real = existing.iter().take(MOST_REPLACEMENTS).filter(|other| **other != uid);
            let mut candidates: Vec<_> = real.map(|it| renamed(&without_data, &uid, it)).collect();
            candidates.extend(free.map(|other| renamed(&self.request, &uid, &other)));
            self.attempt_each(candidates);
        }
    }

    fn simplify_parents(&mut self) {
        for (uid, entity) in Arc::clone(&self.request.store.changes).iter() {
            let real = parents_of(self.request.store.base.get(uid));
            let restored = with_entity(&self.request, uid, |data| data.parents.clone_from(&real));
            if self.attempt(restored) {
                continue;
            }
            for parent in parents_of(Some(entity)).iter().filter(|parent| !real.contains(parent)) {
                self.attempt(without_parent(&self.request, uid, parent));
            }
            for parent in real {
                self.attempt(with_entity(&self.request, uid, |data| data.parents.push(parent)));
            }
        }
    }

    /// Puts back the optional attributes and tags that the user's version of an entity has.
    fn restore_removed(&mut self) {
        let plain = unpatched(&self.request);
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
        let plain = unpatched(&self.request);
        if location.root == Root::Context || location.root.record(&plain).is_none() {
            return None;
        }
        Some(location.get(&plain))
    }

    /// Values to try in place of this one, the most ordinary first.
    fn choices(&self, value: &Value) -> Vec<Value> {
        let mut choices = Vec::new();
        if let Some(uid) = uid_of(value) {
            let existing = self.finder.entities_of(uid.entity_type());
            choices.extend(existing.iter().take(5).cloned().map(Value::from));
        }
        choices.extend(ordinary::like(value));
        choices.extend(self.constants.iter().filter(|it| ordinary::same_type(it, value)).cloned());
        choices.extend(ordinary::on_an_ordinary_day(value));
        choices
    }

    /// The choices that are more ordinary than the value itself.
    fn better_choices(&self, value: &Value) -> Vec<Value> {
        self.choices(value).into_iter().take_while(|choice| choice != value).collect()
    }

    fn simplify(&mut self, location: &Location) {
        let Some(current) = location.get(&self.request) else { return };
        // A patch replaces a whole attribute, so a partly real record would reveal the user's
        // values.
        let top = location.top();
        if let Some(real) = self.real(&top) {
            let is_real = real == top.get(&self.request);
            if is_real || *location == top && self.attempt(location.set(&self.request, real)) {
                return;
            }
        }
        let is_optional = self.finder.schema.is_none_or(|schema| {
            location.declared(schema, &self.request).is_some_and(|(_, required)| !required)
        });
        if is_optional && self.attempt(location.set(&self.request, None)) {
            return;
        }
        if let ValueKind::Set(members) = current.value_kind() {
            let mut kept: Vec<Value> = members.iter().cloned().collect();
            for member in members.iter() {
                // Leave the member out, or else replace it.
                let better = self.better_choices(member).into_iter().map(Some);
                for replacement in [None].into_iter().chain(better) {
                    let others = kept.iter().filter(|other| *other != member).cloned();
                    let set: Vec<Value> = others.chain(replacement).collect();
                    let value = Value::set(set.clone(), None);
                    if self.attempt(location.set(&self.request, Some(value))) {
                        kept = set;
                        break;
                    }
                }
            }
            return;
        }
        for choice in self.better_choices(&current) {
            if self.attempt(location.set(&self.request, Some(choice))) {
                return;
            }
        }
    }

    /// Values that a policy relates to each other can only become ordinary together.
    fn simplify_together(&mut self) {
        const MOST_ODD: usize = 8;
        let odd = self.made_up_scalars().into_iter().filter(|(_, value)| self.is_odd(value));
        for (location, _) in odd.take(MOST_ODD).collect::<Vec<_>>() {
            let Some(value) = location.get(&self.request).filter(|it| self.is_odd(it)) else {
                continue;
            };
            let (all, mut candidates) = (self.made_up_scalars(), Vec::new());
            for choice in self.choices(&value) {
                candidates.push(shifted(&self.request, &all, &value, &choice));
            }
            let long = all.iter().filter(|(at, it)| *at != location && it.to_string().len() > 5);
            for (other, other_value) in long.take(MOST_ODD) {
                for choice in ordinary::like(&value) {
                    let first = location.set(&self.request, Some(choice));
                    for other_choice in ordinary::like(other_value) {
                        candidates.push(other.set(&first, Some(other_choice)));
                    }
                }
            }
            self.attempt_each(candidates);
        }
    }

    fn made_up_scalars(&self) -> Vec<(Location, Value)> {
        let mut scalars = Vec::new();
        for location in self.locations() {
            if let Some(value) = location.get(&self.request)
                && !ordinary::like(&value).is_empty()
                && self.real(&location) != Some(Some(value.clone()))
            {
                scalars.push((location, value));
            }
        }
        scalars
    }

    fn is_odd(&self, value: &Value) -> bool {
        !self.choices(value).contains(value)
    }
}

/// Replaces a value wherever it stands. If it is a date-time, all others move with it.
fn shifted(request: &Request, all: &[(Location, Value)], from: &Value, to: &Value) -> Request {
    let distance = extension::call("durationSince", &[to.clone(), from.clone()]);
    all.iter().fold(request.clone(), |request, (location, value)| {
        match distance.clone().and_then(|it| extension::call("offset", &[value.clone(), it])) {
            Some(moved) => location.set(&request, Some(moved)),
            None if value == from => location.set(&request, Some(to.clone())),
            None => request,
        }
    })
}

/// The request with every reference to `from` pointing to `to`.
fn renamed(request: &Request, from: &EntityUID, to: &EntityUID) -> Request {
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
        let EntityData { attrs, tags, parents } = EntityData::of(entity);
        let (attrs, tags) = (in_record(&attrs, &swap), in_record(&tags, &swap));
        let parents = parents.iter().map(swap).collect();
        store.set(&swap(uid), EntityData { attrs, tags, parents });
    }
    Request {
        scope: request.scope.each_ref().map(|uid| Arc::new(swap(uid))),
        context: Arc::new(in_record(&request.context, &swap)),
        store,
    }
}
