//! Which tests can notice an edit, from their traces.

use rayon::prelude::*;

use crate::model::{Policy, PolicyTrace, Reach, Suite, Truth};

/// How far each test of a suite gets into each policy.
pub(super) struct Reached {
    by_policy: Vec<Vec<(usize, PolicyTrace)>>,
    traced: Vec<usize>,
    /// Tests that are not one request, which any edit may affect.
    untraced: Vec<usize>,
}

impl Reached {
    pub(super) fn new(suite: &dyn Suite) -> Self {
        let mut reached = Self {
            by_policy: suite.policies().iter().map(|_| Vec::new()).collect(),
            traced: Vec::new(),
            untraced: Vec::new(),
        };
        let traces: Vec<_> =
            (0..suite.cases().len()).into_par_iter().map(|case| suite.trace(case)).collect();
        for (case, traces) in traces.into_iter().enumerate() {
            if traces.is_some() { &mut reached.traced } else { &mut reached.untraced }.push(case);
            traces
                .into_iter()
                .flatten()
                .for_each(|trace| reached.by_policy[trace.policy].push((case, trace)));
        }
        reached
    }

    pub(super) fn cases(
        &self,
        policy: &Policy,
        index: usize,
        reach: Reach,
    ) -> impl Iterator<Item = usize> {
        let reaches = move |trace: &PolicyTrace| match reach {
            Reach::Applied => trace.result != Truth::False,
            Reach::Condition(condition) => trace.conditions.get(condition) != Some(&Truth::Skipped),
        };
        // Traces leave out the tests that fail the very first condition.
        let takes_all = matches!(reach, Reach::Condition(0)) && policy.tries > 0;
        let (all, listed) = if takes_all {
            (&self.traced[..], &[][..])
        } else {
            (&[][..], &self.by_policy[index][..])
        };
        let listed = listed.iter().filter(move |(_, trace)| reaches(trace)).map(|(case, _)| *case);
        all.iter().copied().chain(listed).chain(self.untraced.iter().copied())
    }
}
