//! Adds up traces: which policies decided something, and which conditions went both ways.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::Percent;
use crate::model::{Policy, PolicyTrace, Suite, Truth};

#[derive(Default)]
pub(crate) struct Coverage {
    /// By file and offset, so that suites that share a policy file add up.
    policies: BTreeMap<(Arc<Path>, usize), PolicyCoverage>,
    pub(crate) minimum: Option<Percent>,
    /// Whether the user asked to see it, and not only for a report that needs it.
    pub(crate) is_wanted: bool,
}

pub(crate) struct PolicyCoverage {
    pub(crate) policy: Policy,
    pub(crate) counts: Counts,
}

#[derive(Clone)]
pub(crate) struct Counts {
    pub(crate) determined: usize,
    pub(crate) conditions: Vec<Seen>,
    traced: usize,
}

/// How often a condition had each result.
#[derive(Clone, Copy, Default)]
pub(crate) struct Seen {
    pub(crate) when_true: usize,
    pub(crate) when_false: usize,
    pub(crate) when_error: usize,
}

impl Coverage {
    pub(super) fn measure(suite: &dyn Suite, cases: &[usize]) -> Vec<PolicyCoverage> {
        let policies = suite.policies();
        let blank = |policy: &Policy| Counts {
            determined: 0,
            conditions: vec![Seen::default(); policy.conditions.len()],
            traced: 0,
        };
        let nothing = || (0, policies.iter().map(blank).collect::<Vec<_>>());
        let traces = cases.par_iter().with_min_len(128).filter_map(|case| suite.trace(*case));
        let parts = traces.fold(nothing, |(requests, mut all), traces| {
            traces.iter().for_each(|trace| all[trace.policy].record(trace));
            (requests + 1, all)
        });
        let (requests, counts) = parts.reduce(nothing, |(requests, mut all), (more, others)| {
            all.iter_mut().zip(&others).for_each(|(counts, other)| counts.add(other));
            (requests + more, all)
        });
        let finish = |(policy, mut counts): (&Policy, Counts)| {
            if let Some(first) = counts.conditions.first_mut() {
                first.when_false += (policy.tries * requests).saturating_sub(counts.traced);
            }
            PolicyCoverage { policy: policy.clone(), counts }
        };
        policies.iter().zip(counts).map(finish).collect()
    }

    pub(super) fn add(&mut self, measured: Vec<PolicyCoverage>) {
        for new in measured {
            let key = (Arc::clone(&new.policy.source.path), new.policy.span.start);
            self.policies
                .entry(key)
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

impl Counts {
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
        }
    }

    pub(crate) fn goals(&self) -> (usize, usize) {
        let seen = self.conditions.iter().flat_map(|seen| [seen.when_true, seen.when_false]);
        (
            seen.chain([self.determined]).filter(|count| *count > 0).count(),
            1 + 2 * self.conditions.len(),
        )
    }
}

impl Seen {
    /// What is missing, if anything.
    pub(crate) fn gap(self) -> Option<&'static str> {
        match (self.when_true, self.when_false, self.when_error) {
            (0, 0, 0) => Some("never reached"),
            (0, 0, _) => Some("never true or false"),
            (0, ..) => Some("never true"),
            (_, 0, _) => Some("never false"),
            _ => None,
        }
    }
}
