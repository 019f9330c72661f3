//! Measures a corpus, on its parsed files.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashSet;
use precedent_base::input::{Diagnostic, ErrorList};
use precedent_base::system::progress;
use precedent_cedar::formats::reference::Parsed;
use precedent_cedar::formats::refusal::Part;
use precedent_cedar::formats::written::{Format, Test};
use precedent_cedar::official::{CedarPolicy, Expr, ExprKind};
use rayon::prelude::*;

use super::behaviours::{self, Observed};
use super::corpus::{self, Expectations, Stored};
use super::{minimize, operators};

/// A corpus's figures, and perhaps those of an earlier one.
#[derive(Debug)]
pub struct Comparison {
    pub original: Option<Stats>,
    pub new: Stats,
}

/// A corpus's figures. Reading tests count only towards behaviours, productions and error kinds.
#[derive(Debug)]
pub struct Stats {
    pub reading_tests: usize,
    pub tests: usize,
    pub requests: usize,
    pub policies: usize,
    pub unique_policies: usize,
    pub unique_schemas: usize,
    pub unique_entity_stores: usize,
    pub trivial: usize,
    pub pure_rbac: usize,
    pub pure_abac: usize,
    pub allowed: usize,
    pub with_errors: usize,
    pub valid: usize,
    pub behaviours: usize,
    pub entities_per_store: Spread,
    pub entity_types_per_schema: Spread,
    pub actions_per_schema: Spread,
    pub never_occurring: Vec<&'static str>,
    pub never_succeeding: Vec<&'static str>,
    pub never_failing: Vec<&'static str>,
    pub productions: Reach,
    pub error_kinds: Reach,
}

/// How many grammar productions, or kinds of error, there are, and which of them no test covers.
#[derive(Debug)]
pub struct Reach {
    pub total: usize,
    pub never_occurring: Vec<String>,
}

/// How a count varies from test to test.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spread {
    pub mean: f64,
    pub median: f64,
    pub p90: f64,
}

/// What is counted in one test.
struct Counts {
    policies: Vec<PolicyKind>,
    entities: usize,
    entity_types: usize,
    actions: usize,
    occurring: BTreeSet<&'static str>,
}

/// Which parts of a policy depend on the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum PolicyKind {
    Trivial,
    /// Only the scope.
    PureRbac,
    /// Only the clauses.
    PureAbac,
    Mixed,
}

pub fn measure(path: &Path) -> Result<Stats, ErrorList> {
    let stored = corpus::read(path, Expectations::Unchecked)?;
    let bar = progress::bar(stored.len(), "tests");
    let count = |stored: &Stored| {
        bar.inc(1);
        let verdict = minimize::parse(stored, path)?;
        let counts = match (&verdict, stored.test.format) {
            (Ok(parsed), Format::Upstream) => Some(Counts::new(&stored.test, parsed)),
            _ => None,
        };
        Ok((counts, behaviours::of(&stored.test, &verdict)))
    };
    let (mut counts, mut observed) = (Vec::new(), Observed::default());
    for result in stored.par_iter().map(count).collect::<Vec<Result<_, Diagnostic>>>() {
        let (counted, seen) = result?;
        counts.extend(counted);
        observed.add(seen);
    }
    let tests = || stored.iter().map(|it| &it.test).filter(|it| it.format == Format::Upstream);
    let requests = || tests().flat_map(|test| &test.requests);
    let unique = |file: fn(&Test) -> &str| tests().map(file).collect::<HashSet<_>>().len();
    let policies = || counts.iter().flat_map(|test| &test.policies);
    let of_kind = |kind| policies().filter(|policy| **policy == kind).count();
    let spread = |size: fn(&Counts) -> usize| Spread::of(counts.iter().map(size).collect());
    let occurring: HashSet<&str> = counts.iter().flat_map(|it| &it.occurring).copied().collect();
    let never = |is_seen: &dyn Fn(&'static str) -> bool| {
        operators::all().filter(|operator| !is_seen(operator)).collect()
    };
    let grammars = [Part::Policies, Part::Schema];
    Ok(Stats {
        reading_tests: stored.len() - counts.len(),
        tests: counts.len(),
        requests: requests().count(),
        policies: policies().count(),
        unique_policies: unique(|test| &test.policies.text),
        unique_schemas: unique(Test::schema_text),
        unique_entity_stores: unique(|test| &test.entities),
        trivial: of_kind(PolicyKind::Trivial),
        pure_rbac: of_kind(PolicyKind::PureRbac),
        pure_abac: of_kind(PolicyKind::PureAbac),
        allowed: requests().filter(|it| it.decision.eq_ignore_ascii_case("allow")).count(),
        with_errors: requests().filter(|request| !request.errors.is_empty()).count(),
        valid: tests().filter(|test| test.should_validate).count(),
        behaviours: observed.topics.len(),
        entities_per_store: spread(|test| test.entities),
        entity_types_per_schema: spread(|test| test.entity_types),
        actions_per_schema: spread(|test| test.actions),
        never_occurring: never(&|operator| occurring.contains(operator)),
        never_succeeding: never(&|operator| observed.outcomes.contains(&(operator, true))),
        never_failing: never(&|operator| {
            !operators::can_fail(operator) || observed.outcomes.contains(&(operator, false))
        }),
        productions: Reach::new(&grammars, behaviours::productions, &observed.productions),
        error_kinds: Reach::new(&Part::ALL, |part| part.kinds().collect(), &observed.error_kinds),
    })
}

impl Reach {
    fn new(
        parts: &[Part],
        names: fn(Part) -> Vec<&'static str>,
        seen: &HashSet<(Part, &'static str)>,
    ) -> Self {
        let mut reach = Self { total: 0, never_occurring: Vec::new() };
        for &part in parts {
            for name in names(part) {
                reach.total += 1;
                if !seen.contains(&(part, name)) {
                    reach.never_occurring.push(format!("{}: {name}", part.name()));
                }
            }
        }
        reach
    }
}

impl Counts {
    fn new(test: &Test, parsed: &Parsed) -> Self {
        let policies: Vec<&CedarPolicy> = parsed.policies.policies().map(AsRef::as_ref).collect();
        let in_scopes: Vec<Expr> = policies.iter().copied().flat_map(operators::scope).collect();
        let clauses = policies.iter().filter_map(|policy| policy.non_scope_constraints());
        let occurring = clauses.flat_map(operators::occurring);
        let in_scopes = in_scopes
            .iter()
            .flat_map(operators::occurring)
            .filter(|it| matches!(*it, "==" | "in" | "is"));
        let listed: Vec<serde::de::IgnoredAny> =
            serde_json::from_str(&test.entities).unwrap_or_default();
        let schema = parsed.scene.schema().into_iter();
        let entity_types = schema.clone().flat_map(|schema| schema.entity_types());
        Self {
            policies: policies.iter().copied().map(PolicyKind::of).collect(),
            entities: listed.len(),
            entity_types: entity_types.filter(|it| it.basename() != "Action").count(),
            actions: schema.flat_map(|schema| schema.actions()).count(),
            occurring: occurring.chain(in_scopes).collect(),
        }
    }
}

impl PolicyKind {
    fn of(policy: &CedarPolicy) -> Self {
        match (operators::has_scope(policy), has_condition(policy)) {
            (false, false) => Self::Trivial,
            (true, false) => Self::PureRbac,
            (false, true) => Self::PureAbac,
            (true, true) => Self::Mixed,
        }
    }
}

/// Whether a clause reads the request. `1 + 1 == 2` is as constant as `true`.
fn has_condition(policy: &CedarPolicy) -> bool {
    let mut parts = policy.non_scope_constraints().into_iter().flat_map(Expr::subexpressions);
    parts.any(|part| matches!(part.expr_kind(), ExprKind::Var(_)))
}

impl Spread {
    /// The 90th percentile is by nearest rank.
    fn of(mut values: Vec<usize>) -> Self {
        if values.is_empty() {
            return Self::default();
        }
        values.sort_unstable();
        let count = values.len();
        Self {
            mean: values.iter().sum::<usize>() as f64 / count as f64,
            median: (values[(count - 1) / 2] + values[count / 2]) as f64 / 2.0,
            p90: values[(count * 9).div_ceil(10) - 1] as f64,
        }
    }
}
