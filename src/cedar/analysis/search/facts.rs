//! Describes a witness by how it differs from the user's data.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::location::{Location, Root};
use super::{Finder, Found, ordinary};
use crate::cedar::engine::render;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::store::{EntityData, PatchedStore, uid_of};
use crate::cedar::official::{Value, ValueKind};
use crate::input::Private;
use crate::model::{Fact, FactValue, Origin, Witness};

impl Finder<'_> {
    pub(crate) fn witness(&self, found: &Found) -> Witness {
        self.witness_with(found, &[])
    }

    /// `constants` are values from policies other than the suite's own, which may be shown too.
    pub(super) fn witness_with(&self, found: &Found, constants: &[Value]) -> Witness {
        let query = &found.query;
        let mut base = found.base.clone().unwrap_or_else(|| query.clone());
        if found.origin == Origin::Solver {
            base.store = PatchedStore::new(&query.store.base);
        }
        if found.test.is_none() {
            base.context = Arc::default();
        }
        let is_private =
            |value: &Value| found.origin != Origin::Solver && !self.is_made_up(value, constants);
        let mut facts = Vec::new();
        for root in Root::changed(query) {
            let [before, after] =
                [&base, query].map(|query| root.record(query).unwrap_or_default());
            for key in before
                .keys()
                .chain(after.keys())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .filter(|key| before.get(*key) != after.get(*key))
            {
                let location = Location { root: root.clone(), path: vec![key.clone()] };
                // A tag's key may have been computed from a value of the user's.
                let hides_key = matches!(root, Root::Tags(_))
                    && !before.contains_key(key)
                    && is_private(&key.clone().into());
                facts.push(Fact {
                    name: if hides_key {
                        Location { path: vec!["…".into()], ..location }
                    } else {
                        location
                    }
                    .to_string(),
                    value: {
                        let text = after.get(key).map_or("absent".into(), render::cedar);
                        if after.get(key).is_some_and(is_private) {
                            FactValue::FromData(Private::new(text))
                        } else {
                            FactValue::Open(text)
                        }
                    },
                    is_changed: true,
                    matters: true,
                });
            }
        }
        facts.extend(parent_facts(&base, query));
        let test = found.test.map(|case| self.tests[case].id.to_owned());
        Witness {
            request: query.names(),
            origin: found.origin,
            context_of: test.clone().filter(|_| !found.is_from_test && !base.context.is_empty()),
            test: test.filter(|_| found.is_from_test),
            facts,
            as_test: None,
            links: Vec::new(),
        }
    }

    /// Whether a value could have come from the policies or from us, and so gives nothing away.
    fn is_made_up(&self, value: &Value, constants: &[Value]) -> bool {
        match value.value_kind() {
            ValueKind::Set(members) => {
                members.iter().all(|member| self.is_made_up(member, constants))
            }
            ValueKind::Record(fields) => {
                fields.values().all(|field| self.is_made_up(field, constants))
            }
            _ => {
                uid_of(value).is_some()
                    || [
                        &ordinary::like(value),
                        &self.samples.constants,
                        constants,
                        &[i64::MAX.into(), i64::MIN.into()],
                    ]
                    .iter()
                    .any(|known| known.contains(value))
            }
        }
    }
}

fn parent_facts(base: &Request, query: &Request) -> Vec<Fact> {
    let parents = |query: &Request, uid| {
        query.store.get(uid).map(|entity| EntityData::of(entity).parents).unwrap_or_default()
    };
    let changed =
        query.store.changes.keys().filter(|uid| parents(base, uid) != parents(query, uid));
    let fact = |uid| {
        let listed: Vec<String> = parents(query, uid).iter().map(ToString::to_string).collect();
        Fact {
            name: format!("parents of {uid}"),
            value: FactValue::Open(format!("[{}]", listed.join(", "))),
            is_changed: true,
            matters: true,
        }
    };
    changed.map(fact).collect()
}
