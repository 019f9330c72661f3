//! Everything that decides a request, and nothing about tests.

use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use super::assume::Assume;
use super::policies::PolicySet;
use super::schema::Schema;
use super::store::Store;
use crate::input::Diagnostic;
use crate::model::{Decision, Outcome};

/// Policies, schema and base data. Fixtures that name the same files share the parts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Project {
    pub(crate) policies: Arc<PolicySet>,
    pub(crate) schema: Option<Arc<Schema>>,
    pub(crate) checks: SchemaChecks,
    /// Why the policies do not validate, each with its statement. Only integration tests run despite this.
    pub(crate) objections: Vec<(usize, Diagnostic)>,
    /// The entities that all requests start from. Empty if each brings its own.
    pub(crate) store: Arc<Store>,
    /// Why the store is empty although entities are named. Only an old version loads despite this.
    pub(crate) unread_entities: Option<Diagnostic>,
    /// The keys of the fixture's default context, each with its value as YAML.
    pub(crate) default_context: Vec<(SmolStr, String)>,
    /// The fixture that describes all this, which a new one can extend.
    pub(crate) fixture: Option<Arc<Path>>,
    pub(crate) assume: Assume,
}

/// What is held to the schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum SchemaChecks {
    /// Policies, entities and requests.
    #[default]
    All,
    Policies,
}

impl Project {
    /// The schema, if entities and requests must fit it.
    pub(crate) fn data_schema(&self) -> Option<&Schema> {
        match self.checks {
            SchemaChecks::All => self.schema.as_deref(),
            SchemaChecks::Policies => None,
        }
    }

    pub(crate) fn policy_count(&self) -> usize {
        self.policies.statements.len()
    }

    /// The same project without any policy.
    pub(crate) fn emptied(&self) -> Self {
        Self { policies: Arc::default(), objections: Vec::new(), ..self.clone() }
    }

    /// Whether the policies validate, as the decision of a test.
    pub(crate) fn validity(&self) -> Decision {
        if self.objections.is_empty() {
            return Decision::of(Outcome::Valid);
        }
        Decision::invalid(self.objections.iter().map(|(_, objection)| objection.clone()).collect())
    }
}
