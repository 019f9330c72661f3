//! Which tests can notice an edit, from their traces.

use foldhash::HashMap;
use precedent_base::model::{Policies, PolicyTrace, Reach, Suite, Truth};
use rayon::prelude::*;

/// How far each test of a suite gets into each policy.
#[derive(Debug, Default)]
pub(super) struct Reached {
    by_policy: HashMap<usize, Vec<(usize, PolicyTrace)>>,
    requests: Vec<usize>,
    /// Tests that are not about a single request. Any edit may affect them.
    others: Vec<usize>,
}

impl Reached {
    pub(super) fn new<P: Policies>(suite: &Suite<P>) -> Self {
        let trace = |case| suite.request(case).map(|request| suite.policies.trace(request));
        let traces: Vec<_> = (0..suite.cases.len()).into_par_iter().map(trace).collect();
        let mut reached = Self::default();
        for (case, traces) in traces.into_iter().enumerate() {
            let Some(traces) = traces else {
                reached.others.push(case);
                continue;
            };
            reached.requests.push(case);
            for trace in traces {
                reached.by_policy.entry(trace.policy).or_default().push((case, trace));
            }
        }
        reached
    }

    pub(super) fn cases(&self, policy: usize, reach: Reach) -> impl Iterator<Item = usize> {
        let every: &[usize] = if reach == Reach::All { &self.requests } else { &[] };
        let gets_there = move |trace: &PolicyTrace| match reach {
            Reach::All => false,
            Reach::Applied => trace.result != Truth::False,
            Reach::Condition(condition) => trace.conditions.get(condition) != Some(&Truth::Skipped),
        };
        let traces = self.by_policy.get(&policy).into_iter().flatten();
        let some = traces.filter(move |(_, trace)| gets_there(trace)).map(|(case, _)| *case);
        every.iter().copied().chain(some).chain(self.others.iter().copied())
    }
}
