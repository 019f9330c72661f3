//! One value in a request's context or entities, by its path.

use std::sync::Arc;

use smol_str::SmolStr;

use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::Schema;
use crate::cedar::engine::scope::ACTION;
use crate::cedar::engine::store::{EntityData, Record};
use crate::cedar::official::{Attributes, EntityUID, Type, Value, ValueKind};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Location {
    pub(super) root: Root,
    pub(super) path: Vec<SmolStr>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Root {
    Context,
    Attrs(EntityUID),
    Tags(EntityUID),
}

impl Root {
    pub(super) fn record(&self, query: &Request) -> Option<Record> {
        match self {
            Self::Context => Some(Record::clone(&query.context)),
            Self::Attrs(uid) => query.store.get(uid).map(|entity| EntityData::of(entity).attrs),
            Self::Tags(uid) => query.store.get(uid).map(|entity| EntityData::of(entity).tags),
        }
    }

    /// The context, and the attributes and tags of each changed entity.
    pub(super) fn changed(query: &Request) -> Vec<Self> {
        let entities = query
            .store
            .changes
            .keys()
            .flat_map(|uid| [Self::Attrs(uid.clone()), Self::Tags(uid.clone())]);
        [Self::Context].into_iter().chain(entities).collect()
    }

    /// Every location below this root, each record before its fields.
    pub(super) fn locations(&self, query: &Request) -> Vec<Location> {
        let mut pending = vec![(
            Location { root: self.clone(), path: Vec::new() },
            Arc::new(self.record(query).unwrap_or_default()),
        )];
        let mut all = Vec::new();
        while let Some((at, record)) = pending.pop() {
            for (key, value) in record.iter() {
                all.push(at.child(key));
                if let ValueKind::Record(inner) = &value.value {
                    pending.push((at.child(key), Arc::clone(inner)));
                }
            }
        }
        all
    }
}

impl Location {
    pub(super) fn child(&self, key: &SmolStr) -> Self {
        Self { root: self.root.clone(), path: [&self.path[..], std::slice::from_ref(key)].concat() }
    }

    pub(super) fn get(&self, query: &Request) -> Option<Value> {
        let whole = Value::record(self.root.record(query)?, None);
        self.path.iter().try_fold(whole, |value, key| {
            if let ValueKind::Record(fields) = &value.value {
                fields.get(key).cloned()
            } else {
                None
            }
        })
    }

    /// The request with this value set, or taken out. A missing entity is added.
    pub(super) fn set(&self, query: &Request, value: Option<Value>) -> Request {
        let mut record = self.root.record(query).unwrap_or_default();
        set_in(&mut record, &self.path, value);
        match &self.root {
            Root::Context => Request { context: Arc::new(record), ..query.clone() },
            Root::Attrs(uid) => with_entity(query, uid, |parts| parts.attrs = record),
            Root::Tags(uid) => with_entity(query, uid, |parts| parts.tags = record),
        }
    }

    /// The value's type, and whether it is required.
    pub(super) fn declared<'s>(
        &self,
        schema: &'s Schema,
        query: &Request,
    ) -> Option<(&'s Type, bool)> {
        let (first, rest) = self.path.split_first()?;
        let field = |attributes: &'s Attributes, key| {
            attributes.get_attr(key).map(|it| (&*it.attr_type, it.is_required))
        };
        let top = match &self.root {
            Root::Context => field(schema.context(&query.scope[ACTION])?, first),
            Root::Attrs(uid) => field(schema.entity_type(uid.entity_type())?.attributes(), first),
            Root::Tags(uid) => {
                schema.entity_type(uid.entity_type())?.tag_type().map(|declared| (declared, false))
            }
        };
        rest.iter().try_fold(top?, |(outer, _), key| {
            if let Type::Record { attrs, .. } = outer { field(attrs, key) } else { None }
        })
    }
}

fn set_in(record: &mut Record, path: &[SmolStr], value: Option<Value>) {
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

pub(super) fn with_entity(
    query: &Request,
    uid: &EntityUID,
    change: impl FnOnce(&mut EntityData),
) -> Request {
    let mut parts = query.store.get(uid).map(|entity| EntityData::of(entity)).unwrap_or_default();
    change(&mut parts);
    let mut query = query.clone();
    query.store.set(uid, parts);
    query
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let path = self.path.join(".");
        match &self.root {
            Root::Context => write!(f, "context.{path}"),
            Root::Attrs(uid) => write!(f, "{uid}.{path}"),
            Root::Tags(uid) => write!(f, "{uid} tag {path}"),
        }
    }
}
