//! Everything that decides a request, and nothing about tests.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use precedent_base::input::Diagnostic;
use precedent_base::model::{Decision, Outcome};
use smol_str::SmolStr;

use super::assume::Assume;
use super::host::Host;
use super::host::placeholders::is_unknown;
use super::policies::PolicySet;
use super::policy::Policy;
use super::request::Request;
use super::schema::{RequestEnv, Schema};
use super::scope::{ACTION, may_match};
use super::store::{EntityData, PatchedStore, Store};
use crate::official::EntityUID;

/// Policies, schema and base data. Fixtures that name the same files share the parts.
#[derive(Clone, Debug, Default)]
pub struct Project {
    pub policies: Arc<PolicySet>,
    pub schema: Option<Arc<Schema>>,
    pub checks: SchemaChecks,
    /// Why the policies do not validate, each with its statement. Only integration tests and `lint` run despite this.
    pub validation_errors: Vec<(usize, Diagnostic)>,
    /// The entities that all requests start from. Empty if each brings its own.
    pub store: Arc<Store>,
    /// Why the store is empty although entities are named. Only an old version loads despite this.
    pub unread_entities: Option<Diagnostic>,
    /// The keys of the fixture's default context, each with its value as YAML.
    pub default_context: Vec<(SmolStr, String)>,
    /// The fixture that describes all this, which a new one can extend.
    pub fixture: Option<Arc<Path>>,
    pub assume: Assume,
}

/// What is held to the schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SchemaChecks {
    /// Policies, entities and requests.
    #[default]
    All,
    Policies,
}

impl Project {
    /// The schema, if entities and requests must fit it.
    pub fn data_schema(&self) -> Option<&Schema> {
        match self.checks {
            SchemaChecks::All => self.schema.as_deref(),
            SchemaChecks::Policies => None,
        }
    }

    pub fn host(&self) -> Host {
        self.policies.host
    }

    /// An action, and then its groups at any depth. They come from the schema if it binds the data,
    /// and otherwise from the entities.
    pub fn lineage<'a>(&'a self, action: &'a EntityUID) -> Vec<&'a EntityUID> {
        let declared = self.data_schema().and_then(|schema| schema.action(action));
        let entity = declared.or_else(|| self.store.get(action));
        [action].into_iter().chain(entity.into_iter().flat_map(|it| it.ancestors())).collect()
    }

    pub fn groups(&self, action: &EntityUID) -> BTreeSet<EntityUID> {
        self.lineage(action).into_iter().skip(1).cloned().collect()
    }

    /// Tells whether a policy's scope can match some request of one environment.
    pub fn may_apply<'a>(&'a self, env: &'a RequestEnv) -> impl Fn(&Policy) -> bool + 'a {
        let lineage = OnceCell::new();
        move |policy| {
            let action = &policy.reach[ACTION];
            // Without a schema, an action whose name only a deployment knows may be any other.
            if self.schema.is_none() && action.targets.iter().flatten().any(is_unknown) {
                return true;
            }
            // Looking up the groups takes longer than all the rest.
            let lineage = if action.exact || action.targets.is_none() {
                &[&env.action][..]
            } else {
                lineage.get_or_init(|| self.lineage(&env.action))
            };
            may_match(&policy.reach, env, lineage, self.data_schema())
        }
    }

    /// Whether the project lists this entity, and says that production has it just so.
    pub fn is_fixed(&self, uid: &EntityUID) -> bool {
        self.assume.fixes(uid) && self.store.get(uid).is_some()
    }

    /// A request with its entities as changes to the project's. Fixed entities stay as they are.
    pub fn complete(&self, request: Request) -> Request {
        let mut store = PatchedStore::new(&self.store);
        for (uid, entity) in request.store.changes.iter().filter(|(uid, _)| !self.is_fixed(uid)) {
            store.set(uid, EntityData::of(entity));
        }
        Request { store, ..request }
    }

    /// Whether an entity comes from an entity file, and not from the fixture or the schema.
    pub fn is_in_file(&self, uid: &EntityUID) -> bool {
        self.store.excerpt(uid).is_some() && !self.store.inline.contains(uid)
    }

    pub fn policy_count(&self) -> usize {
        self.policies.statements.len()
    }

    /// The project with a schema that it does not use, because some policies do not validate.
    pub fn with_unused_schema(&self, schema: Arc<Schema>) -> Self {
        let validation_errors = self.policies.validate(&schema).errors;
        Self {
            schema: Some(schema),
            checks: SchemaChecks::Policies,
            validation_errors,
            ..self.clone()
        }
    }

    /// The same project without any policy.
    pub fn emptied(&self) -> Self {
        let mut policies = PolicySet::default();
        policies.host = self.host();
        Self { policies: Arc::new(policies), validation_errors: Vec::new(), ..self.clone() }
    }

    /// Whether the policies validate, as the decision of a test.
    pub fn validity(&self) -> Decision {
        if self.validation_errors.is_empty() {
            return Decision::of(Outcome::Valid);
        }
        Decision::invalid(
            self.validation_errors
                .iter()
                .map(|(_, validation_error)| validation_error.clone())
                .collect(),
        )
    }
}
