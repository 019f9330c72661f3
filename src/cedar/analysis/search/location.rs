//! One value in a request's context or entities, by its path.

use std::sync::Arc;

use precedent_base::model::Truth;
use precedent_cedar::engine::store::{self, get_in, set_in, uid_of};
use precedent_cedar::engine::{
    ACTION, EntityData, Holder, PatchedStore, Record, Request, Schema, SchemaPath, expression,
};
use precedent_cedar::official::{
    BinaryOp, Entity, EntityUID, Evaluator, Expr, ExprKind, Literal, Type, Value, ValueKind, Var,
};
use smol_str::SmolStr;

/// A root, and the keys that lead from it to a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location {
    pub(crate) root: Root,
    pub(crate) path: Vec<SmolStr>,
}

/// A record that a request holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Root {
    Context,
    Attrs(EntityUID),
    Tags(EntityUID),
}

impl Root {
    pub(crate) fn record(&self, request: &Request) -> Option<Record> {
        match self {
            Self::Context => Some(Record::clone(&request.context)),
            Self::Attrs(uid) => request.store.data(uid).map(|it| it.attrs),
            Self::Tags(uid) => request.store.data(uid).map(|it| it.tags),
        }
    }

    /// The context, and the attributes and tags of each changed entity.
    pub(crate) fn changed(request: &Request) -> Vec<Self> {
        let mut roots = vec![Self::Context];
        for uid in request.store.changes.keys() {
            roots.extend([Self::Attrs(uid.clone()), Self::Tags(uid.clone())]);
        }
        roots
    }

    /// Every location below this root, each record before its fields.
    pub(crate) fn locations(&self, request: &Request) -> Vec<Location> {
        let whole = Location { root: self.clone(), path: Vec::new() };
        let mut pending = vec![(whole, Arc::new(self.record(request).unwrap_or_default()))];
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
    pub(crate) fn child(&self, key: &SmolStr) -> Self {
        Self { root: self.root.clone(), path: [&self.path[..], std::slice::from_ref(key)].concat() }
    }

    /// The attribute, tag or key of the context that this is, or lies in.
    pub(super) fn top(&self) -> Self {
        Self { root: self.root.clone(), path: self.path.iter().take(1).cloned().collect() }
    }

    pub(crate) fn get(&self, request: &Request) -> Option<Value> {
        let record = self.root.record(request)?;
        if self.path.is_empty() {
            Some(Value::record(record, None))
        } else {
            get_in(&record, &self.path).cloned()
        }
    }

    /// The request with this value set, or taken out. A missing entity is added.
    pub(crate) fn set(&self, request: &Request, value: Option<Value>) -> Request {
        let mut record = self.root.record(request).unwrap_or_default();
        set_in(&mut record, &self.path, value);
        match &self.root {
            Root::Context => Request { context: Arc::new(record), ..request.clone() },
            Root::Attrs(uid) => with_entity(request, uid, |data| data.attrs = record),
            Root::Tags(uid) => with_entity(request, uid, |data| data.tags = record),
        }
    }

    pub(crate) fn schema_path(&self, request: &Request) -> SchemaPath {
        let (holder, steps) = match &self.root {
            Root::Context => {
                (Holder::Context(EntityUID::clone(&request.scope[ACTION])), &self.path[..])
            }
            Root::Attrs(uid) => (Holder::Entity(uid.entity_type().clone()), &self.path[..]),
            Root::Tags(uid) => {
                (Holder::Tag(uid.entity_type().clone()), self.path.get(1..).unwrap_or_default())
            }
        };
        SchemaPath { holder, steps: steps.to_vec() }
    }

    /// The value's type, and whether it is required.
    pub(crate) fn declared<'s>(
        &self,
        schema: &'s Schema,
        request: &Request,
    ) -> Option<(&'s Type, bool)> {
        self.schema_path(request).declared(schema)
    }

    /// Like [`Self::of`], but never the context as a whole.
    pub(super) fn of_field(evaluator: &Evaluator<'_>, expr: &Expr) -> Option<Self> {
        Self::of(evaluator, expr).filter(|it| !it.path.is_empty())
    }

    /// Where the value lies that an expression reads or tests for.
    pub(crate) fn of(evaluator: &Evaluator<'_>, expr: &Expr) -> Option<Self> {
        let entity = |expr: &Expr| uid_of(&expression::value(evaluator, expr)?).cloned();
        let inside = |owner: &Expr| match entity(owner) {
            Some(uid) => Some(Self { root: Root::Attrs(uid), path: Vec::new() }),
            None => Self::of(evaluator, owner),
        };
        match expr.expr_kind() {
            ExprKind::Var(Var::Context) => Some(Self { root: Root::Context, path: Vec::new() }),
            ExprKind::GetAttr { expr, attr } | ExprKind::HasAttr { expr, attr } => {
                Some(inside(expr)?.child(attr))
            }
            ExprKind::ExtHasAttr { .. } => {
                let steps = expression::has_by_steps(expr);
                let steps = expression::conditions(&steps);
                let missing =
                    steps.iter().find(|step| expression::truth(evaluator, step) != Truth::True);
                Self::of(evaluator, missing.or(steps.last())?)
            }
            ExprKind::BinaryApp { op: BinaryOp::GetTag | BinaryOp::HasTag, arg1, arg2 } => {
                let key = expression::value(evaluator, arg2)?.value;
                let ValueKind::Lit(Literal::String(key)) = key else { return None };
                Some(Self { root: Root::Tags(entity(arg1)?), path: vec![key] })
            }
            _ => None,
        }
    }
}

pub(crate) fn with_entity(
    request: &Request,
    uid: &EntityUID,
    change: impl FnOnce(&mut EntityData),
) -> Request {
    let mut data = request.store.data(uid).unwrap_or_default();
    change(&mut data);
    let mut request = request.clone();
    request.store.set(uid, data);
    request
}

pub(super) fn without_parent(request: &Request, child: &EntityUID, parent: &EntityUID) -> Request {
    with_entity(request, child, |data| data.parents.retain(|it| it != parent))
}

/// The direct parents, sorted. A missing entity has none.
pub(super) fn parents_of(entity: Option<&Arc<Entity>>) -> Vec<EntityUID> {
    entity.map(|entity| EntityData::of(entity).parents).unwrap_or_default()
}

/// The request without its changes to the entities.
pub(super) fn unpatched(request: &Request) -> Request {
    Request { store: PatchedStore::new(&request.store.base), ..request.clone() }
}

/// The entities that a policy could read out of these values.
pub(crate) fn readable_uids<'v>(values: impl IntoIterator<Item = &'v Value>) -> Vec<&'v EntityUID> {
    let mut uids = Vec::new();
    values.into_iter().for_each(|value| store::readable_uids(value, &mut uids));
    uids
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
