//! Adds up traces: which policies decided something, and which conditions went both ways.

use std::collections::BTreeMap;

use precedent_base::input::{ErrorList, Place, Position};
use precedent_base::model::{Policies, PolicyOutline, PolicyTrace, Possible, Suite, Truth};
use rayon::prelude::*;

use super::Percent;

/// The counts for every policy of a run.
#[derive(Debug, Default)]
pub(crate) struct Coverage {
    /// By position, so that suites that share a policy file add up.
    policies: BTreeMap<Position, PolicyCoverage>,
    pub(crate) minimum: Option<Percent>,
    /// Whether the user asked to see it, and not only for a report that needs it.
    pub(crate) is_wanted: bool,
}

/// One policy, and what the tests made of it.
#[derive(Debug)]
pub(crate) struct PolicyCoverage {
    pub(crate) policy: PolicyOutline,
    pub(crate) counts: Counts,
}

/// How often a policy decided a request, and how its conditions came out.
#[derive(Clone, Debug)]
pub(crate) struct Counts {
    pub(crate) determined: usize,
    pub(crate) conditions: Vec<Seen>,
    traced: usize,
}

/// How often a condition had each result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seen {
    pub(crate) when_true: usize,
    pub(crate) when_false: usize,
    pub(crate) when_error: usize,
    /// In any of the projects that have the policy.
    possible: Possible,
}

/// A result that the tests should give a condition, and how often they do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    pub(crate) result: bool,
    pub(crate) count: usize,
}

impl Coverage {
    pub(crate) fn measure<P: Policies>(
        suite: &Suite<P>,
        cases: &[usize],
    ) -> Result<Vec<PolicyCoverage>, ErrorList> {
        const CASES_AT_ONCE: usize = 512;
        let outline = suite.policies.outline()?;
        let requests: Vec<&P::Request> =
            cases.iter().filter_map(|case| suite.request(*case)).collect();
        let blank = || outline.iter().map(Counts::blank).collect::<Vec<_>>();
        let count = |requests: &[&P::Request]| {
            let mut counts = blank();
            for request in requests {
                for trace in suite.policies.trace(request) {
                    counts[trace.policy].record(&trace);
                }
            }
            counts
        };
        let totals =
            requests.par_chunks(CASES_AT_ONCE).map(count).reduce(blank, |mut totals, more| {
                for (total, counts) in totals.iter_mut().zip(&more) {
                    total.add(counts);
                }
                totals
            });
        let possible = suite.policies.possible_results();
        let mut measured = Vec::new();
        for (index, (policy, mut counts)) in outline.iter().zip(totals).enumerate() {
            let misses = suite.policies.unlisted_misses(index, requests.len(), counts.traced);
            if let Some(first) = counts.conditions.first_mut() {
                first.when_false += misses;
            }
            for (seen, possible) in counts.conditions.iter_mut().zip(&possible[index]) {
                seen.possible = *possible;
            }
            measured.push(PolicyCoverage { policy: policy.clone(), counts });
        }
        Ok(measured)
    }

    pub(crate) fn add(&mut self, measured: Vec<PolicyCoverage>) {
        for new in measured {
            self.policies
                .entry(new.policy.position())
                .and_modify(|known| known.counts.add(&new.counts))
                .or_insert(new);
        }
    }

    /// By file, and then in the order written.
    pub(crate) fn policies(&self) -> impl Iterator<Item = &PolicyCoverage> {
        self.policies.values()
    }

    /// The goals that are met, and all goals.
    pub(crate) fn goals(&self) -> (usize, usize) {
        self.policies()
            .map(|it| it.counts.goals())
            .fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1))
    }

    pub(crate) fn percent(&self) -> Percent {
        let (met, all) = self.goals();
        Percent::of(met, all)
    }

    pub(crate) fn meets_minimum(&self) -> bool {
        self.minimum.is_none_or(|minimum| self.percent() >= minimum)
    }
}

impl PolicyCoverage {
    /// Each condition's place, text and counts.
    pub(crate) fn conditions(&self) -> impl Iterator<Item = (Place, &str, Seen)> {
        let source = &self.policy.source;
        let pairs = self.policy.conditions.iter().zip(&self.counts.conditions);
        pairs.map(|(span, seen)| (source.place(span.start), source.slice(*span), *seen))
    }
}

impl Counts {
    fn blank(policy: &PolicyOutline) -> Self {
        Self { determined: 0, conditions: vec![Seen::NEVER; policy.conditions.len()], traced: 0 }
    }

    fn record(&mut self, trace: &PolicyTrace) {
        self.traced += 1;
        self.determined += usize::from(trace.determined);
        for (seen, result) in self.conditions.iter_mut().zip(&trace.conditions) {
            seen.when_true += usize::from(*result == Truth::True);
            seen.when_false += usize::from(*result == Truth::False);
            seen.when_error += usize::from(*result == Truth::Error);
        }
    }

    fn add(&mut self, other: &Self) {
        self.traced += other.traced;
        self.determined += other.determined;
        for (seen, other) in self.conditions.iter_mut().zip(&other.conditions) {
            seen.when_true += other.when_true;
            seen.when_false += other.when_false;
            seen.when_error += other.when_error;
            seen.possible = seen.possible.union(other.possible);
        }
    }

    /// How many goals are met, and how many there are. Determining a decision is always a goal.
    pub(crate) fn goals(&self) -> (usize, usize) {
        let mut counts = vec![self.determined];
        counts.extend(self.conditions.iter().flat_map(|seen| seen.goals()).map(|goal| goal.count));
        (counts.iter().filter(|count| **count > 0).count(), counts.len())
    }
}

impl Seen {
    const NEVER: Self =
        Self { when_true: 0, when_false: 0, when_error: 0, possible: Possible::BOTH };

    /// A result that occurred counts as a goal, even if only an invalid request can produce it.
    pub(crate) fn goals(self) -> Vec<Goal> {
        let mut goals = Vec::new();
        if self.possible.can_be_true || self.when_true > 0 {
            goals.push(Goal { result: true, count: self.when_true });
        }
        if self.possible.can_be_false || self.when_false > 0 {
            goals.push(Goal { result: false, count: self.when_false });
        }
        goals
    }

    /// How often it was true or false.
    pub(crate) fn results(self) -> usize {
        self.when_true + self.when_false
    }

    /// What is missing, if anything.
    pub(crate) fn gap(self) -> Option<&'static str> {
        let missed = self.goals().into_iter().find(|goal| goal.count == 0)?;
        Some(match (self.results(), self.when_error) {
            (0, 0) => "never reached",
            (0, _) => "never true or false",
            _ if missed.result => "never true",
            _ => "never false",
        })
    }
}
