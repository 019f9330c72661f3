//! Cedar tests of any format, with their policies, as a `Suite`.

use std::any::Any;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use smol_str::SmolStr;

use super::edited::EditedSuite;
use super::fixture::{self, ForAll, Matrix};
use super::official::EntityUID;
use super::policies::{Policies, Written};
use super::query::Query;
use super::schema::Schema;
use super::search::{self, Samples};
use super::store::Store;
use super::{explain, export, mutants, trace, write};
use crate::input::{Diagnostic, Source};
use crate::model::{
    self, Answer, Batch, Case, Comparison, Decision, Detail, Edited, Explanation, Mutant, NewTest,
    Outcome, PolicyTrace, Suite,
};

pub(crate) struct CedarSuite {
    pub(super) source: Arc<Source>,
    pub(super) project: Arc<Project>,
    pub(super) cases: Arc<[Case]>,
    /// What each case asks.
    pub(super) checks: Vec<Check>,
    /// The entities that all tests start from. Empty if each test brings its own.
    pub(super) store: Arc<Store>,
    pub(super) default_context: Vec<SmolStr>,
    pub(super) matrices: Vec<Matrix>,
    /// The entities that a fixture knows only from the policies, each with the first test that needs it.
    pub(super) borrowed: HashMap<EntityUID, usize>,
    pub(super) samples: OnceLock<Samples>,
    described: OnceLock<Vec<model::Policy>>,
}

pub(super) struct Project {
    pub(super) policies: Policies,
    pub(super) schema: Option<Schema>,
    /// Whether entities and requests are held to the schema, as policies always are.
    pub(super) checks_data: bool,
    /// Why the policies do not validate, each with its policy. Only integration tests run despite this.
    pub(super) objections: Vec<(usize, Diagnostic)>,
}

pub(super) enum Check {
    Request {
        query: Query,
        validated: bool,
    },
    /// A request that the schema rejects, as the test hopes.
    Rejected {
        query: Query,
        objections: Vec<Diagnostic>,
    },
    /// A test that cannot be run, in a format where it fails alone.
    Broken(Diagnostic),
    Validation,
    ForAll(Box<ForAll>),
}

impl Project {
    /// A project whose policies validate.
    pub(super) fn new(policies: Policies, schema: Option<Schema>, checks_data: bool) -> Self {
        Self { policies, schema, checks_data, objections: Vec::new() }
    }

    pub(super) fn data_schema(&self) -> Option<&Schema> {
        self.schema.as_ref().filter(|_| self.checks_data)
    }
}

impl CedarSuite {
    pub(super) fn new(
        source: &Arc<Source>,
        project: Arc<Project>,
        store: Arc<Store>,
        tests: Vec<(Case, Check)>,
    ) -> Self {
        let (cases, checks): (Vec<_>, _) = tests.into_iter().unzip();
        Self {
            source: Arc::clone(source),
            project,
            cases: cases.into(),
            checks,
            store,
            default_context: Vec::new(),
            matrices: Vec::new(),
            borrowed: HashMap::default(),
            samples: OnceLock::new(),
            described: OnceLock::new(),
        }
    }

    pub(super) fn query(&self, case: usize) -> Option<&Query> {
        match &self.checks[case] {
            Check::Request { query, .. } => Some(query),
            _ => None,
        }
    }

    pub(crate) fn policy_count(&self) -> usize {
        self.project.policies.written.len()
    }
}

impl Suite for CedarSuite {
    fn cases(&self) -> &Arc<[Case]> {
        &self.cases
    }

    fn source(&self) -> &Arc<Source> {
        &self.source
    }

    fn decide(&self, case: usize) -> Answer {
        let policies = self.project.policies.as_they_are();
        match &self.checks[case] {
            Check::Request { query, .. } => Ok(policies.decide(query)),
            Check::Rejected { objections, .. } => Ok(Decision::invalid(objections.clone())),
            Check::Broken(why) => Err(why.clone()),
            Check::Validation if self.project.objections.is_empty() => {
                Ok(Decision::of(Outcome::Valid))
            }
            Check::Validation => Ok(Decision::invalid(
                self.project.objections.iter().map(|(_, it)| it.clone()).collect(),
            )),
            Check::ForAll(claim) => claim.decide(self, &self.cases[case]),
        }
    }

    fn explain(&self, case: usize, detail: Detail) -> Option<Explanation> {
        let query = self.query(case)?;
        Some(Explanation::Policies(explain::explain(
            &self.project.policies,
            query,
            &self.cases[case].expect,
            detail,
        )))
    }

    fn policies(&self) -> &[model::Policy] {
        let describe = |written: &Written| model::Policy {
            id: written.id.clone(),
            source: Arc::clone(&written.source),
            span: written.span,
            conditions: written
                .outline()
                .map_or_else(Vec::new, |outline| outline.conditions.clone()),
            tries: written.instances.len(),
            comment_mark: "//",
        };
        self.described.get_or_init(|| self.project.policies.written.iter().map(describe).collect())
    }

    fn trace(&self, case: usize) -> Option<Vec<PolicyTrace>> {
        Some(trace::trace(&self.project.policies, self.query(case)?))
    }

    fn mutants(&self) -> Vec<Mutant> {
        mutants::list(&self.project)
    }

    fn edited(&self, mutant: &Mutant) -> Option<Box<dyn Edited + '_>> {
        Some(Box::new(EditedSuite::new(self, mutant)?))
    }

    fn can_prove(&self) -> Result<(), Diagnostic> {
        search::can_prove(&self.project).map_err(|error| error.in_file(&self.source.path))
    }

    fn can_suggest(&self) -> Result<(), Diagnostic> {
        write::can_name(&self.project)
    }

    fn fixture_for(&self, path: &Path, tests: &[NewTest<'_>]) -> String {
        write::suggestions(self, path, tests)
    }

    fn compare(&self, old: &dyn Suite) -> Option<Comparison> {
        (old as &dyn Any).downcast_ref::<Self>().map(|old| search::compare(&old.project, self))
    }

    fn batches(&self, cases: &[usize]) -> Option<Vec<Batch<'_>>> {
        Some(export::batches(self, cases))
    }

    fn updated(&self, selected: &[usize]) -> Result<Option<String>, Vec<Diagnostic>> {
        fixture::updated(self, selected)
    }
}
