//! A partial request: some of its context and entities may be unknown.

use std::sync::Arc;

use precedent_base::input::{Category, Problems};
use precedent_cedar::engine::{
    ACTION, Host, PRINCIPAL, PatchedStore, Project, RESOURCE, Record, Request, Schema,
};
use precedent_cedar::load::names::Names;
use precedent_cedar::load::requests::Parts;
use precedent_cedar::load::values::Reader;
use precedent_cedar::official::EntityUID;
use smol_str::SmolStr;

/// A request, and what it leaves out.
#[derive(Clone, Debug)]
pub(crate) struct Question {
    pub(crate) request: Request,
    pub(super) unknown_keys: UnknownKeys,
    pub(super) unlisted: Unlisted,
}

/// The keys of the context that are unknown.
#[derive(Clone, Debug)]
pub(super) enum UnknownKeys {
    Only(Vec<SmolStr>),
    AllBut(Vec<SmolStr>),
}

/// What it means that the store lacks an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unlisted {
    Absent,
    Unknown,
}

impl Question {
    /// A logged request. If it has no context, the log may have left that out.
    pub(super) fn read(
        parts: &Parts<'_>,
        store: PatchedStore,
        schema: Option<&Schema>,
        problems: &mut Problems,
    ) -> Option<Self> {
        let unlisted = if parts.entities.is_some() { Unlisted::Absent } else { Unlisted::Unknown };
        if parts.context.is_some() {
            let request = match schema.and_then(|schema| typed_context(parts, schema)) {
                Some(context) => {
                    Request { scope: parts.uids()?, context: Arc::new(context), store }
                }
                None => parts.request(store, schema, problems)?,
            };
            return Some(Self { request, unknown_keys: UnknownKeys::Only(Vec::new()), unlisted });
        }
        parts.check_scope(schema, problems)?;
        let request = Request { scope: parts.uids()?, context: Arc::new(Record::new()), store };
        let unknown_keys = UnknownKeys::all_but(Vec::new(), &request.scope[ACTION], schema);
        Some(Self { request, unknown_keys, unlisted })
    }

    /// A logged call. A gateway has no entities but those that it makes from the call.
    pub(super) fn of_call(
        parts: &Parts<'_>,
        project: &Project,
        problems: &mut Problems,
    ) -> Option<Self> {
        let store = parts.store(&project.store, project.data_schema(), problems)?;
        let request = parts.call(store, project, problems)?;
        let is_gateway = matches!(project.host(), Host::AgentCore(_) | Host::ToolHive);
        let has_all_entities = is_gateway || parts.entities.is_some();
        let unlisted = if has_all_entities { Unlisted::Absent } else { Unlisted::Unknown };
        Some(Self { request, unknown_keys: UnknownKeys::Only(Vec::new()), unlisted })
    }

    /// Actions belong to the project and not to the data, so they are never unknown.
    pub(super) fn is_unknown(&self, uid: &EntityUID) -> bool {
        self.unlisted == Unlisted::Unknown
            && self.request.store.get(uid).is_none()
            && !uid.is_action()
    }

    pub(crate) fn names_unknown_entity(&self) -> bool {
        [PRINCIPAL, RESOURCE].into_iter().any(|part| self.is_unknown(&self.request.scope[part]))
    }

    pub(crate) fn has_whole_context(&self) -> bool {
        matches!(&self.unknown_keys, UnknownKeys::Only(keys) if keys.is_empty())
    }
}

/// A fast path for the context of a request that fits the schema. Other requests go to Cedar's
/// reader, which is several times slower.
fn typed_context(parts: &Parts<'_>, schema: &Schema) -> Option<Record> {
    if parts.is_verified_permissions() {
        return None;
    }
    let scope = parts.scope.as_ref()?;
    let (context, declared) = (parts.context?, schema.context(&scope[ACTION].1)?);
    let names = Names::default();
    let mut reader = Reader::new(&names, Some(schema), Category::Fixture);
    reader.check_scope(scope);
    let pairs = reader.problems.pairs(context, "`context`")?;
    let record = reader.record(context, &pairs, Some(declared), "context")?;
    if reader.problems.errors.is_empty() { Some(record) } else { None }
}

impl UnknownKeys {
    /// With a schema, only the keys that it declares for the action can be unknown.
    pub(super) fn all_but(
        known: Vec<SmolStr>,
        action: &EntityUID,
        schema: Option<&Schema>,
    ) -> Self {
        match schema.and_then(|schema| schema.context(action)) {
            Some(declared) => {
                Self::Only(declared.keys().filter(|key| !known.contains(key)).cloned().collect())
            }
            None => Self::AllBut(known),
        }
    }

    pub(super) fn contains(&self, key: &SmolStr) -> bool {
        match self {
            Self::Only(keys) => keys.contains(key),
            Self::AllBut(keys) => !keys.contains(key),
        }
    }
}
