//! Describes a request that was found: how it differs from the user's data, and what in it matters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::Private;
use precedent_base::model::{Fact, FactValue, Origin, Witness};
use precedent_cedar::engine::store::{self, uid_of};
use precedent_cedar::engine::{Policy, Request, expression, render};
use precedent_cedar::official::{Entity, Expr, Value, ValueKind};

use super::edits::{nearby_values, parts_of};
use super::finder::{Finder, Found, Start};
use super::location::{Location, Root, parents_of, unpatched, with_entity};
use super::ordinary;

/// What a witness is meant to show, which decides the values in it that matter.
pub(crate) struct Purpose<'a> {
    /// The policies whose reading of the request is shown.
    pub(crate) policies: &'a [&'a Policy],
    /// All that could apply. Each change that one of them reads is shown, so that the example is
    /// true as written. The project's own policies need not be listed.
    pub(crate) in_scope: &'a [&'a Policy],
    /// Whether another request shows the same.
    pub(crate) holds: &'a dyn Fn(&Request) -> bool,
    /// Whether a value was made up, even though it looks like the user's data.
    pub(crate) is_made_up: &'a dyn Fn(&Location) -> bool,
}

impl Purpose<'_> {
    /// For a witness that only says how it differs from the user's data.
    pub(crate) const NONE: Self =
        Purpose { policies: &[], in_scope: &[], holds: &|_| true, is_made_up: &|_| false };
}

impl Finder<'_> {
    pub(crate) fn witness(&self, found: &Found, purpose: &Purpose<'_>) -> Witness {
        let request = &found.request;
        let mut start = Request { context: Arc::default(), ..unpatched(request) };
        let (mut test, mut context_of, mut reads_context) = (None, None, false);
        let admitting = self.project.policies.admitting(&request.lineages());
        let mut in_scope: Vec<&Policy> =
            admitting.into_iter().map(|index| &self.project.policies.all[index]).collect();
        in_scope.extend(purpose.in_scope.iter().chain(purpose.policies));
        let all_read = locations_read(request, &in_scope);
        match found.start {
            Start::Test(index) => {
                start = self.samples[index].request.clone();
                test = Some(self.samples[index].id.to_owned());
            }
            Start::ContextOf(index) => {
                start.context = Arc::clone(&self.samples[index].request.context);
                let is_from_test = |it: &Location| {
                    it.root == Root::Context && it.top().get(&start) == it.top().get(request)
                };
                reads_context = all_read.iter().any(is_from_test);
                if !start.context.is_empty() {
                    context_of = Some(self.samples[index].id.to_owned());
                }
            }
            Start::Entities => {}
        }
        let mut facts = self.value_facts(found, &start, &all_read, purpose);
        facts.extend(parent_facts(&start, request, purpose));
        Witness {
            request: request.names(),
            origin: found.origin,
            test,
            context_of,
            reads_context,
            facts,
            links: Vec::new(),
            as_test: None,
            breakers: Vec::new(),
        }
    }

    fn value_facts(
        &self,
        found: &Found,
        start: &Request,
        all_read: &BTreeSet<Location>,
        purpose: &Purpose<'_>,
    ) -> Vec<Fact> {
        let request = &found.request;
        let read = self.readings(request, purpose.policies);
        let mut changed = BTreeSet::new();
        for root in Root::changed(request) {
            let [before, after] = [start, request].map(|it| root.record(it).unwrap_or_default());
            for key in before.keys().chain(after.keys()) {
                let location = Location { root: root.clone(), path: vec![key.clone()] };
                if before.get(key) != after.get(key) || (purpose.is_made_up)(&location) {
                    changed.insert(location);
                }
            }
        }
        let made_up = all_read.iter().filter(|it| it.path.len() == 1 && (purpose.is_made_up)(it));
        changed.extend(made_up.cloned());
        let mut decisive = BTreeSet::new();
        for (location, others) in &read {
            let breaks_witness = |other: &Option<Value>| {
                let mut changed = location.set(request, other.clone());
                self.make_up(&mut changed, other.iter().filter_map(uid_of).cloned().collect());
                !(purpose.holds)(&changed)
            };
            if others.iter().any(breaks_witness) {
                decisive.insert(location);
            }
        }
        decisive.extend(all_read.iter().filter(|it| changed.contains(&it.top())));
        let mut facts = Vec::new();
        for location in changed.iter().chain(decisive.iter().copied()).collect::<BTreeSet<_>>() {
            let is_changed = changed.contains(location);
            // A change to an entity that the user has is only made where it is needed.
            let is_needed_change = || {
                let record = location.root.record(start);
                let has_root =
                    record.is_some_and(|it| location.root != Root::Context || !it.is_empty());
                has_root && !(purpose.holds)(&location.set(request, location.get(start)))
            };
            let is_shown_inside =
                decisive.iter().any(|it| it.path.len() > 1 && it.top() == *location);
            let matters = !is_shown_inside
                && (decisive.contains(location) || is_changed && is_needed_change());
            let is_ours = changed.contains(&location.top());
            let can_show = |value: &Value| {
                uid_of(value).is_some() || is_ours && self.is_open(value, found.origin)
            };
            let value = match location.get(request) {
                None => FactValue::Absent,
                Some(value) if can_show(&value) => FactValue::Open(render::cedar(&value)),
                Some(value) => FactValue::FromData(Private::new(render::cedar(&value))),
            };
            let name = self.name_of(location, start, found.origin);
            facts.push(Fact { name, value, is_changed, matters });
        }
        facts
    }

    /// The values that some policies read, each with others that would be worth trying in its place.
    fn readings(
        &self,
        request: &Request,
        policies: &[&Policy],
    ) -> BTreeMap<Location, Vec<Option<Value>>> {
        let mut read: BTreeMap<Location, Vec<Option<Value>>> = BTreeMap::new();
        request.evaluate(policies, |evaluator| {
            for condition in policies.iter().flat_map(|it| expression::conditions(&it.condition)) {
                let parts = parts_of(condition);
                let nearby = nearby_values(evaluator, condition, &parts);
                for location in parts.iter().filter_map(|it| Location::of_field(evaluator, it)) {
                    let others = self.values_for(&location, request, &nearby, condition);
                    read.entry(location).or_default().extend(others);
                }
            }
        });
        let innermost = innermost(request, read.keys().cloned().collect());
        read.retain(|location, _| innermost.contains(location));
        read
    }

    /// A tag's key may have been computed from a value of the user's.
    fn name_of(&self, location: &Location, start: &Request, origin: Origin) -> String {
        let Root::Tags(_) = &location.root else { return location.to_string() };
        let key = &location.path[0];
        let is_new = location.root.record(start).is_none_or(|tags| !tags.contains_key(key));
        if self.constants.contains(&key.clone().into())
            || is_new && self.is_open(&key.clone().into(), origin)
        {
            return location.to_string();
        }
        Location { root: location.root.clone(), path: vec!["…".into()] }.to_string()
    }

    /// Whether a value is safe to show, because it could have come from the policies or from us.
    /// The solver sees none of the user's data except the fixed entities.
    pub(crate) fn is_open(&self, value: &Value, origin: Origin) -> bool {
        match value.value_kind() {
            ValueKind::Set(members) => members.iter().all(|member| self.is_open(member, origin)),
            ValueKind::Record(fields) => fields.values().all(|field| self.is_open(field, origin)),
            _ if origin == Origin::Solver && !self.fixed_has_values() => true,
            _ => {
                let extremes = [i64::MAX.into(), i64::MIN.into()];
                uid_of(value).is_some()
                    || ordinary::like(value).contains(value)
                    || extremes.contains(value)
                    || self.constants.contains(value)
            }
        }
    }

    fn fixed_has_values(&self) -> bool {
        let has_values = |entity: &Arc<Entity>| {
            self.project.is_fixed(entity.uid()) && store::values(entity).next().is_some()
        };
        self.project.assume.fixes_any() && self.project.store.all.iter().any(has_values)
    }
}

/// Every value that the policies could read on this request.
fn locations_read(request: &Request, policies: &[&Policy]) -> BTreeSet<Location> {
    let read = request.evaluate(policies, |evaluator| {
        let parts = policies.iter().flat_map(|policy| policy.condition.subexpressions());
        let reads: HashSet<&Expr> = parts.filter(|it| expression::owner_of(it).is_some()).collect();
        reads.into_iter().filter_map(|read| Location::of_field(evaluator, read)).collect()
    });
    innermost(request, read)
}

/// Only the fields of a record that are read count, and an absent record has no fields.
fn innermost(request: &Request, all: BTreeSet<Location>) -> BTreeSet<Location> {
    let is_there = |location: &Location| location.get(request).is_some();
    let is_inside = |inner: &Location, outer: &Location| {
        inner.root == outer.root
            && inner.path.len() > outer.path.len()
            && inner.path.starts_with(&outer.path)
    };
    let is_covered = |it: &Location| {
        all.iter().any(|other| {
            is_inside(other, it) && is_there(it) || is_inside(it, other) && !is_there(other)
        })
    };
    all.iter().filter(|location| !is_covered(location)).cloned().collect()
}

/// The parents that we changed, and those that a test's patch gives and the example needs.
fn parent_facts(start: &Request, request: &Request, purpose: &Purpose<'_>) -> Vec<Fact> {
    let mut facts = Vec::new();
    for uid in request.store.changes.keys() {
        let own = parents_of(request.store.get(uid));
        let listed = parents_of(request.store.base.get(uid));
        let is_changed = own != parents_of(start.store.get(uid));
        let needs_patch = || {
            let reverted = with_entity(request, uid, |data| data.parents.clone_from(&listed));
            own != listed && !(purpose.holds)(&reverted)
        };
        if is_changed || needs_patch() {
            let names: Vec<String> = own.iter().map(ToString::to_string).collect();
            let value = FactValue::Open(format!("[{}]", names.join(", ")));
            let name = format!("parents of {uid}");
            facts.push(Fact { name, value, is_changed, matters: true });
        }
    }
    facts
}
