//! A set of Cedar policies, and how their results combine into a decision.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use precedent_base::input::{Category, Diagnostic, ErrorList, Problems};
use precedent_base::model::{Decision, OpaqueInput, PolicyOutline};
use rayon::prelude::*;

use super::expression::literals;
use super::host::Host;
use super::host::deployment::Deployment;
use super::index::Index;
use super::policy::Policy;
use super::request::Request;
use super::schema::Schema;
use super::scope::Lineages;
use super::service::Service;
use super::statement::{Statement, Validation};
use crate::official::EntityUID;

/// The policies, templates and links of a project, indexed by their scopes.
#[derive(Debug, Default)]
pub struct PolicySet {
    pub statements: Vec<Statement>,
    /// Grouped by the policy or template that they come from, in its order.
    pub all: Vec<Policy>,
    pub files: Vec<PathBuf>,
    pub links_file: Option<PathBuf>,
    /// What enforces them.
    pub host: Host,
    /// How the host makes requests from tool calls and tokens.
    pub service: Arc<Service>,
    /// What they depend on in a host's files, where its effect is not worked out.
    pub(crate) host_inputs: Vec<OpaqueInput>,
    pub deployment: Deployment,
    deciding: Index,
    tracing: OnceLock<Index>,
    outline: OnceLock<Result<Vec<PolicyOutline>, ErrorList>>,
}

impl PolicySet {
    pub fn new(mut statements: Vec<Statement>, mut all: Vec<Policy>) -> Self {
        all.sort_by_key(|policy| policy.statement);
        for (index, statement) in statements.iter_mut().enumerate() {
            statement.policies = all.partition_point(|it| it.statement < index)
                ..all.partition_point(|it| it.statement <= index);
        }
        let deciding = Index::for_deciding(&all);
        Self { statements, all, deciding, ..Self::default() }
    }

    /// The policy itself, or the links of a template.
    pub fn of(&self, statement: &Statement) -> &[Policy] {
        &self.all[statement.policies.clone()]
    }

    pub fn outline(&self) -> Result<&[PolicyOutline], ErrorList> {
        self.outline
            .get_or_init(|| {
                let mut problems = Problems::new(Category::Policies);
                let described = self
                    .statements
                    .iter()
                    .filter_map(|it| problems.keep(self.describe(it)))
                    .collect();
                problems.finish(Some(described))
            })
            .as_deref()
            .map_err(ErrorList::clone)
    }

    fn describe(&self, statement: &Statement) -> Result<PolicyOutline, Diagnostic> {
        let ids = self.of(statement).iter().map(|policy| policy.id.clone());
        let links = ids.filter(|id| *id != statement.id).collect();
        Ok(PolicyOutline { links, ..statement.describe()? })
    }

    pub fn as_they_are(&self) -> EditedSet<'_> {
        EditedSet { base: self, removed: 0..0, added: &[] }
    }

    /// The indexes of the policies whose scope a request meets.
    pub fn admitting(&self, lineages: &Lineages<'_>) -> Vec<usize> {
        let mut candidates = self.deciding.candidates(lineages);
        candidates.retain(|index| self.all[*index].admits(lineages));
        candidates
    }

    pub(crate) fn tracing_index(&self) -> &Index {
        self.tracing.get_or_init(|| Index::for_tracing(&self.all))
    }

    /// What strict validation says, each finding with the index of its statement.
    pub fn validate(&self, schema: &Schema) -> Validation<(usize, Diagnostic)> {
        let validate = |statement: &Statement| statement.validate(self.of(statement), schema);
        let each: Vec<_> = self.statements.par_iter().with_min_len(8).map(validate).collect();
        let mut all = Validation { errors: Vec::new(), warnings: Vec::new() };
        for (index, found) in each.into_iter().enumerate() {
            all.errors.extend(found.errors.into_iter().map(|error| (index, error)));
            all.warnings.extend(found.warnings.into_iter().map(|warning| (index, warning)));
        }
        all
    }

    pub fn validation_errors(&self, schema: &Schema) -> Vec<Diagnostic> {
        self.validate(schema).errors.into_iter().map(|(_, error)| error).collect()
    }

    /// Every entity that a policy, a template or a link names.
    pub fn named_entities(&self) -> Vec<EntityUID> {
        let conditions = self.statements.iter().map(|statement| statement.template.condition());
        let mut named: Vec<EntityUID> =
            conditions.flat_map(|condition| literals(&condition)).collect();
        named.extend(self.all.iter().flat_map(|policy| policy.policy.env().values().cloned()));
        named
    }
}

/// A set of policies, given as a change to one that is already indexed.
#[derive(Clone, Debug)]
pub struct EditedSet<'p> {
    pub base: &'p PolicySet,
    pub removed: Range<usize>,
    pub added: &'p [Policy],
}

impl EditedSet<'_> {
    pub fn decide(&self, request: &Request) -> Decision {
        let lineages = request.lineages();
        let kept = self
            .base
            .admitting(&lineages)
            .into_iter()
            .filter(|index| !self.removed.contains(index));
        let added = self.added.iter().filter(|policy| policy.admits(&lineages));
        let candidates: Vec<&Policy> =
            kept.map(|index| &self.base.all[index]).chain(added).collect();
        self.base.host.decide(&candidates, request)
    }
}
