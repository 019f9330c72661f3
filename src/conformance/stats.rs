//! Measures a corpus, on its parsed files.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashSet;
use rayon::prelude::*;

use super::corpus::{self, Answers, Stored, Test};
use super::features::Observed;
use super::reference::Parsed;
use super::{minimize, operators};
use crate::cedar::official::{
    ActionConstraint, CedarPolicy, Expr, ExprKind, PrincipalOrResourceConstraint,
};
use crate::input::ErrorList;
use crate::system::progress;

pub(crate) struct Comparison {
    pub(crate) original: Option<Stats>,
    pub(crate) new: Stats,
}

pub(crate) struct Stats {
    pub(crate) tests: usize,
    pub(crate) requests: usize,
    pub(crate) policies: usize,
    pub(crate) unique_policies: usize,
    pub(crate) unique_schemas: usize,
    pub(crate) unique_entity_stores: usize,
    pub(crate) trivial: usize,
    pub(crate) pure_rbac: usize,
    pub(crate) pure_abac: usize,
    pub(crate) allowed: usize,
    pub(crate) with_errors: usize,
    pub(crate) valid: usize,
    pub(crate) behaviours: usize,
    pub(crate) entities_per_store: Spread,
    pub(crate) entity_types_per_schema: Spread,
    pub(crate) actions_per_schema: Spread,
    pub(crate) never_occurring: Vec<&'static str>,
    pub(crate) never_succeeding: Vec<&'static str>,
    pub(crate) never_failing: Vec<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Spread {
    pub(crate) mean: f64,
    pub(crate) median: f64,
    pub(crate) p90: f64,
}

/// What is counted in one test.
struct Counts {
    /// For each policy: whether it has a scope, and whether it has a real condition.
    policies: Vec<(bool, bool)>,
    /// Entities, entity types and actions.
    sizes: [usize; 3],
    occurring: BTreeSet<&'static str>,
    observed: Observed,
}

pub(crate) fn measure(path: &Path) -> Result<Stats, ErrorList> {
    let stored = corpus::read(path, Answers::Unchecked)?;
    let bar = progress::bar(stored.len(), "tests");
    let count = |stored: &Stored| {
        bar.inc(1);
        minimize::parse(stored, path).map(|parsed| Counts::new(&stored.test, &parsed))
    };
    let counts: Vec<_> = stored.par_iter().map(count).collect();
    let counts: Vec<Counts> = counts.into_iter().collect::<Result<_, _>>()?;
    let tests = || stored.iter().map(|stored| &stored.test);
    let requests = || tests().flat_map(|test| &test.requests);
    let unique = |file: fn(&Test) -> &str| tests().map(file).collect::<HashSet<_>>().len();
    let policies = || counts.iter().flat_map(|test| &test.policies);
    let of_kind = |kind| policies().filter(|policy| **policy == kind).count();
    let spread = |which: usize| Spread::of(counts.iter().map(|test| test.sizes[which]).collect());
    let never = |seen: &dyn Fn(&Counts, &'static str) -> bool| {
        operators::all()
            .filter(|operator| !counts.iter().any(|test| seen(test, operator)))
            .collect()
    };
    Ok(Stats {
        tests: stored.len(),
        requests: requests().count(),
        policies: policies().count(),
        unique_policies: unique(|test| &test.policies.text),
        unique_schemas: unique(|test| &test.schema.text),
        unique_entity_stores: unique(|test| &test.entities),
        trivial: of_kind((false, false)),
        pure_rbac: of_kind((true, false)),
        pure_abac: of_kind((false, true)),
        allowed: requests().filter(|it| it.decision.eq_ignore_ascii_case("allow")).count(),
        with_errors: requests().filter(|request| !request.errors.is_empty()).count(),
        valid: tests().filter(|test| test.should_validate).count(),
        behaviours: counts
            .iter()
            .flat_map(|test| &test.observed.features)
            .collect::<HashSet<_>>()
            .len(),
        entities_per_store: spread(0),
        entity_types_per_schema: spread(1),
        actions_per_schema: spread(2),
        never_occurring: never(&|test, operator| test.occurring.contains(operator)),
        never_succeeding: never(&|test, operator| {
            test.observed.outcomes.contains(&(operator, true))
        }),
        never_failing: never(&|test, operator| {
            !operators::can_fail(operator) || test.observed.outcomes.contains(&(operator, false))
        }),
    })
}

impl Counts {
    fn new(test: &Test, parsed: &Parsed) -> Self {
        let policies: Vec<&CedarPolicy> = parsed.policies.policies().map(AsRef::as_ref).collect();
        let scope = |policy: &CedarPolicy| {
            [
                policy.principal_constraint().as_expr(),
                policy.action_constraint().as_expr(),
                policy.resource_constraint().as_expr(),
            ]
        };
        let in_scopes: Vec<Expr> = policies.iter().flat_map(|policy| scope(policy)).collect();
        let clauses = policies.iter().filter_map(|policy| policy.non_scope_constraints());
        let occurring = clauses.flat_map(operators::occurring);
        let in_scopes = in_scopes
            .iter()
            .flat_map(operators::occurring)
            .filter(|it| matches!(*it, "==" | "in" | "is"));
        let listed: Vec<serde::de::IgnoredAny> =
            serde_json::from_str(&test.entities).unwrap_or_default();
        let schema = parsed.scene.schema();
        Self {
            policies: policies
                .iter()
                .map(|policy| (has_scope(policy), has_condition(policy)))
                .collect(),
            sizes: [
                listed.len(),
                schema.entity_types().filter(|it| it.basename() != "Action").count(),
                schema.actions().count(),
            ],
            occurring: occurring.chain(in_scopes).collect(),
            observed: Observed::of(parsed),
        }
    }
}

fn has_scope(policy: &CedarPolicy) -> bool {
    let open = PrincipalOrResourceConstraint::Any;
    *policy.principal_constraint().as_inner() != open
        || *policy.action_constraint() != ActionConstraint::Any
        || *policy.resource_constraint().as_inner() != open
}

/// Whether a clause reads the request. `1 + 1 == 2` is as constant as `true`.
fn has_condition(policy: &CedarPolicy) -> bool {
    let mut parts = policy.non_scope_constraints().into_iter().flat_map(Expr::subexpressions);
    parts.any(|part| matches!(part.expr_kind(), ExprKind::Var(_)))
}

impl Spread {
    /// The 90th percentile is by nearest rank. There is at least one value.
    fn of(mut values: Vec<usize>) -> Self {
        values.sort_unstable();
        let count = values.len();
        Self {
            mean: values.iter().sum::<usize>() as f64 / count as f64,
            median: (values[(count - 1) / 2] + values[count / 2]) as f64 / 2.0,
            p90: values[(count * 9).div_ceil(10) - 1] as f64,
        }
    }
}
