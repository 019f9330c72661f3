//! Looks in a shrunk test for the behaviour that best tells failing tests from passing ones.

use foldhash::{HashMap, HashSet};

use super::survey::{Finding, Passing};
use crate::Engine;
use crate::behaviours::{self, Behaviour, Topic};
use crate::failure::Failure;
use crate::shrink::passing_neighbours;

/// A sign is trusted if at least this share of the tests that show it fail.
const TRUSTED: f64 = 0.8;
/// How many failing tests are counted. More are not needed to find a suspicious behaviour.
const MOST_COUNTED: usize = 2_000;

/// The behaviour that most likely triggers a shrunk failure.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sign {
    pub(super) behaviour: Behaviour,
    pub(super) topic: Topic,
    /// Whether it marks a failure as having the same cause, with no need to shrink it.
    pub(super) is_trusted: bool,
}

/// How often each behaviour occurs in the failures of one diagnosis, and in tests that pass.
pub(super) struct Evidence<'a> {
    failing: HashMap<Behaviour, usize>,
    passing: &'a Passing,
}

impl<'a> Evidence<'a> {
    pub(super) fn new(findings: &[Finding], passing: &'a Passing) -> Self {
        let (mut failing, mut tests) = (HashMap::default(), HashSet::default());
        for finding in findings.iter().filter(|it| tests.insert(it.test)).take(MOST_COUNTED) {
            for behaviour in &finding.behaviours {
                *failing.entry(*behaviour).or_default() += 1;
            }
        }
        Self { failing, passing }
    }

    /// The score of the most suspicious of the behaviours.
    pub(super) fn suspicion(&self, behaviours: &HashSet<Behaviour>) -> f64 {
        behaviours.iter().map(|it| score(self.counts(*it))).fold(0.0, f64::max)
    }

    /// Whether the engine fails tests with this behaviour, and passes none.
    pub(super) fn always_fails(&self, behaviour: Behaviour) -> bool {
        matches!(self.counts(behaviour), (1.., 0))
    }

    /// `observed` are the behaviours of the shrunk failure. The tests one cut away from it that
    /// pass count too, since a small corpus may have no others like it.
    pub(super) fn best_sign(
        &self,
        failure: &Failure,
        observed: &HashMap<Behaviour, Topic>,
        engine: &Engine,
    ) -> Option<Sign> {
        let mut near = Passing::default();
        for (test, verdict) in passing_neighbours(failure, engine) {
            // Whatever the cut left in place is less likely the cause, even if it now has no effect.
            let shown = behaviours::of_failure(&test, &verdict, failure.step, &[]);
            for behaviour in shown.behaviours() {
                *near.entry(behaviour).or_default() += 1;
            }
        }
        let counts = |behaviour| {
            let (failing, passing) = self.counts(behaviour);
            (failing, passing + near.get(&behaviour).copied().unwrap_or(0))
        };
        let (&behaviour, &topic) = observed.iter().max_by(|(a, _), (b, _)| {
            score(counts(**a)).total_cmp(&score(counts(**b))).then(a.cmp(b))
        })?;
        Some(Sign { behaviour, topic, is_trusted: precision(counts(behaviour)) >= TRUSTED })
    }

    fn counts(&self, behaviour: Behaviour) -> (usize, usize) {
        let count = |tests: &HashMap<Behaviour, usize>| tests.get(&behaviour).copied().unwrap_or(0);
        (count(&self.failing), count(self.passing))
    }
}

/// Precision weighs most, since a bug that is split in two costs less than one that is hidden in
/// another.
fn score(counts: (usize, usize)) -> f64 {
    counts.0 as f64 * precision(counts).powi(4)
}

fn precision((failing, passing): (usize, usize)) -> f64 {
    failing as f64 / (failing + passing).max(1) as f64
}
