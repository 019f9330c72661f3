//! Which tests can notice an edit, from their traces.

use foldhash::HashMap;
use precedent_base::model::{Check, PolicyTrace, Reach, Suite, Truth};
use rayon::prelude::*;

use crate::language::Mutate;

/// How far each test of a suite gets into each policy.
pub(super) struct Reached<'s, P: Mutate> {
    /// The tests of one request, each with its index among the suite's.
    requests: Vec<(usize, P::Baseline<'s>)>,
    /// For each policy, indexes into `requests`.
    by_policy: HashMap<usize, Vec<(usize, PolicyTrace)>>,
    /// The other tests, which any edit may affect, and their indexes.
    pub(super) claims: Vec<&'s P::Claim>,
    pub(super) claim_cases: Vec<usize>,
}

impl<'s, P: Mutate> Reached<'s, P> {
    pub(super) fn new(suite: &'s Suite<P>) -> Self {
        let (mut requests, mut claims, mut claim_cases) = (Vec::new(), Vec::new(), Vec::new());
        for (case, check) in suite.checks.iter().enumerate() {
            match check {
                Check::Request(request) | Check::Unvalidated(request) => {
                    requests.push((case, request))
                }
                Check::Claim(claim) => {
                    claims.push(claim);
                    claim_cases.push(case);
                }
                Check::Rejected(..) | Check::Broken(_) => {}
            }
        }
        let traces: Vec<_> = requests.par_iter().map(|(_, it)| suite.policies.trace(it)).collect();
        let mut by_policy: HashMap<usize, Vec<_>> = HashMap::default();
        for (index, traces) in traces.into_iter().enumerate() {
            for trace in traces {
                by_policy.entry(trace.policy).or_default().push((index, trace));
            }
        }
        let requests = requests.into_iter().map(|(case, it)| (case, P::baseline(it))).collect();
        Self { requests, by_policy, claims, claim_cases }
    }

    pub(super) fn requests(
        &self,
        policy: usize,
        reach: Reach,
    ) -> impl Iterator<Item = &(usize, P::Baseline<'s>)> {
        let every = if reach == Reach::All { &self.requests[..] } else { &[] };
        let gets_there = move |trace: &PolicyTrace| match reach {
            Reach::All => false,
            Reach::Applied => trace.result != Truth::False,
            Reach::Condition(condition) => trace.conditions.get(condition) != Some(&Truth::Skipped),
        };
        let traces = self.by_policy.get(&policy).into_iter().flatten();
        let some = traces.filter(move |(_, trace)| gets_there(trace));
        every.iter().chain(some.map(|(index, _)| &self.requests[*index]))
    }
}
