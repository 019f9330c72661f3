//! A set of Cedar policies, and how their results combine into a decision.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::expression::literals;
use super::index::Index;
use super::policy::{Policy, prevailing};
use super::request::Request;
use super::schema::Schema;
use super::statement::{Statement, Validation};
use crate::cedar::official::EntityUID;
use crate::input::{Category, Diagnostic, ErrorList, Problems};
use crate::model::{Decision, Effect, Errors, Outcome, PolicyOutline, Reasons, Truth};

/// The policies, templates and links of a project, indexed by their scopes.
#[derive(Debug, Default)]
pub(crate) struct PolicySet {
    pub(crate) statements: Vec<Statement>,
    /// Grouped by the policy or template that they come from, in its order.
    pub(crate) all: Vec<Policy>,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) links_file: Option<PathBuf>,
    deciding: Index,
    tracing: OnceLock<Index>,
    outline: OnceLock<Result<Vec<PolicyOutline>, ErrorList>>,
}

impl PolicySet {
    pub(crate) fn new(mut statements: Vec<Statement>, mut all: Vec<Policy>) -> Self {
        all.sort_by_key(|policy| policy.statement);
        for (index, statement) in statements.iter_mut().enumerate() {
            statement.policies = all.partition_point(|it| it.statement < index)
                ..all.partition_point(|it| it.statement <= index);
        }
        let deciding = Index::for_deciding(all.iter().map(|policy| &policy.scope));
        Self { statements, all, deciding, ..Self::default() }
    }

    /// The policy itself, or the links of a template.
    pub(crate) fn of(&self, statement: &Statement) -> &[Policy] {
        &self.all[statement.policies.clone()]
    }

    pub(crate) fn outline(&self) -> Result<&[PolicyOutline], ErrorList> {
        self.outline
            .get_or_init(|| {
                let mut problems = Problems::new(Category::Policies);
                let described =
                    self.statements.iter().filter_map(|it| problems.keep(it.describe())).collect();
                problems.finish(Some(described))
            })
            .as_deref()
            .map_err(ErrorList::clone)
    }

    pub(crate) fn as_they_are(&self) -> Version<'_> {
        Version { base: Some(self), removed: 0..0, added: Vec::new() }
    }

    pub(crate) fn tracing_index(&self) -> &Index {
        self.tracing
            .get_or_init(|| Index::for_tracing(self.all.iter().map(|instance| &instance.scope)))
    }

    /// What strict validation says, each finding with the index of its statement.
    pub(crate) fn validate(&self, schema: &Schema) -> Validation<(usize, Diagnostic)> {
        let validate = |statement: &Statement| {
            statement.validate(&statement.template, self.of(statement), schema)
        };
        let each: Vec<_> = self.statements.par_iter().with_min_len(8).map(validate).collect();
        let mut all = Validation { errors: Vec::new(), warnings: Vec::new() };
        for (index, found) in each.into_iter().enumerate() {
            all.errors.extend(found.errors.into_iter().map(|error| (index, error)));
            all.warnings.extend(found.warnings.into_iter().map(|warning| (index, warning)));
        }
        all
    }

    pub(crate) fn validation_errors(&self, schema: &Schema) -> Vec<Diagnostic> {
        self.validate(schema).errors.into_iter().map(|(_, error)| error).collect()
    }

    /// Every entity that a policy, a template or a link names.
    pub(crate) fn named_entities(&self) -> Vec<EntityUID> {
        let conditions = self.statements.iter().map(|written| written.template.condition());
        let mut named: Vec<EntityUID> =
            conditions.flat_map(|condition| literals(&condition)).collect();
        named.extend(self.all.iter().flat_map(|instance| instance.policy.env().values().cloned()));
        named
    }
}

/// A set of policies, given as a change to one that is already indexed.
#[derive(Clone)]
pub(crate) struct Version<'p> {
    pub(crate) base: Option<&'p PolicySet>,
    pub(crate) removed: Range<usize>,
    pub(crate) added: Vec<Policy>,
}

impl Version<'_> {
    pub(crate) fn only(added: Vec<Policy>) -> Self {
        Self { base: None, removed: 0..0, added }
    }

    pub(crate) fn policies(&self) -> impl Iterator<Item = &Policy> {
        let all = self.base.map_or(&[][..], |base| &base.all);
        all[..self.removed.start].iter().chain(&all[self.removed.end..]).chain(&self.added)
    }

    pub(crate) fn decide(&self, request: &Request) -> Decision {
        let lineages = request.lineages();
        let kept = self.base.into_iter().flat_map(|base| {
            let indexes = base.deciding.candidates(&lineages).into_iter();
            indexes.filter(|index| !self.removed.contains(index)).map(|index| &base.all[index])
        });
        let candidates: Vec<&Policy> =
            kept.chain(&self.added).filter(|policy| policy.admits(&lineages)).collect();
        let results: Vec<Truth> = request.evaluate(&candidates, |evaluator| {
            candidates.iter().map(|it| it.evaluate(evaluator)).collect()
        });
        let results = || candidates.iter().copied().zip(results.iter().copied());
        let prevailing = prevailing(results());
        let ids = |keep: &dyn Fn(&Policy, Truth) -> bool| {
            Reasons::set(
                results().filter(|(it, result)| keep(it, *result)).map(|(it, _)| it.id.clone()),
            )
        };
        Decision {
            reasons: ids(&|policy, result| {
                result == Truth::True && Some(policy.effect) == prevailing
            }),
            errors: Errors::Named(ids(&|_, result| result == Truth::Error)),
            ..Decision::of(Outcome::allow_if(prevailing == Some(Effect::Permit)))
        }
    }

    pub(crate) fn allows(&self, request: &Request) -> bool {
        self.decide(request).outcome == Outcome::Allow
    }
}
