//! Ranks the policies that may be at fault in failed tests, by spectrum-based fault localization.
//!
//! For each test, `faults` lists the single faults whose correction would change its verdict. A
//! fault is likely if correcting it would repair many failing tests and break few passing ones.

mod edits;
mod faults;

use foldhash::HashMap;
use precedent_base::model::{Revised, Suspect, TestedRequest};
use rayon::prelude::*;

use self::edits::Edits;
use self::faults::{Fault, Observation};
use crate::engine::{Policy, PolicySet, Request};

/// Suspects that are kept for one test. Those that tie with the last are kept too.
const MOST_SUSPECTS: usize = 20;
/// A large suite is sampled, so that about this many pairs of a policy and a test are looked at.
const SAMPLED_PAIRS: usize = 500_000;
const SMALLEST_SAMPLE: usize = 100;

/// The suspects of each failed test, best first. `others` are the suite's other tests.
pub fn suspects(
    policies: &PolicySet,
    failed: &[TestedRequest<'_, Request>],
    others: &[TestedRequest<'_, Request>],
    old: Option<&PolicySet>,
) -> Vec<Vec<Suspect>> {
    let observe = |test: &TestedRequest<'_, Request>| faults::observe(policies, test);
    let sample_size = (SAMPLED_PAIRS / policies.all.len().max(1)).max(SMALLEST_SAMPLE);
    let stride = others.len().div_ceil(sample_size).max(1);
    let sample: Vec<Observation> = others.par_iter().step_by(stride).map(observe).collect();
    let failures: Vec<Observation> = failed.par_iter().map(observe).collect();

    let mut counts = Counts::default();
    counts.add(policies, &failures, 1);
    counts.add(policies, &sample, stride);
    let scores = counts.scores();
    let edits = old.map(|old| Edits::between(old, policies));
    let rank = |(test, observation): (&TestedRequest<'_, Request>, &Observation)| {
        ranked(policies, test.request, observation, &scores, edits.as_ref())
    };
    failed.par_iter().zip(&failures).map(rank).collect()
}

/// For each statement and fault, how many tests its correction would repair and break.
#[derive(Debug, Default)]
struct Counts(HashMap<(usize, Fault), Tally>);

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    repaired: usize,
    broken: usize,
}

impl Counts {
    /// Each observation stands for `weight` tests.
    fn add(&mut self, policies: &PolicySet, observations: &[Observation], weight: usize) {
        for observation in observations {
            let of_statement =
                |&(policy, fault): &(usize, Fault)| (policies.all[policy].statement, fault);
            let mut faults: Vec<_> = observation.faults.iter().map(of_statement).collect();
            faults.sort_unstable();
            faults.dedup();
            for fault in faults {
                let tally = self.0.entry(fault).or_default();
                if observation.passes {
                    tally.broken += weight;
                } else {
                    tally.repaired += weight;
                }
            }
        }
    }

    /// The score of each statement's likeliest fault.
    fn scores(&self) -> HashMap<usize, f64> {
        let mut scores: HashMap<usize, f64> = HashMap::default();
        for (&(statement, fault), tally) in &self.0 {
            let best = scores.entry(statement).or_default();
            *best = best.max(tally.score());
            // A wrong condition can make a policy too narrow for some tests and too wide for others.
            if let Fault::TooNarrow { .. } = fault
                && let Some(wide) = self.0.get(&(statement, Fault::TooWide))
            {
                let both = Tally {
                    repaired: tally.repaired + wide.repaired,
                    broken: tally.broken + wide.broken,
                };
                *best = best.max(both.score());
            }
        }
        scores
    }
}

impl Tally {
    /// The square of the Ochiai coefficient, without the factor that all faults share.
    fn score(self) -> f64 {
        (self.repaired as f64).powi(2) / (self.repaired + self.broken).max(1) as f64
    }
}

/// The case against a policy. Fields are compared in order, and greater is likelier.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
struct Likelihood {
    /// Its result on this request differs from the old version's.
    has_new_result: bool,
    is_edited: bool,
    /// A correction to this policy alone would make the test pass.
    repairs: bool,
    score: f64,
}

fn ranked(
    policies: &PolicySet,
    request: &Request,
    observation: &Observation,
    scores: &HashMap<usize, f64>,
    edits: Option<&Edits<'_>>,
) -> Vec<Suspect> {
    let effects = edits.map(|edits| edits.effects_on(request)).unwrap_or_default();
    // Each policy, with whether it repairs the test.
    let mut candidates: Vec<(usize, bool)> = Vec::new();
    // The listed policies pass on a counterexample that needs a further link.
    if !observation.passes {
        candidates.extend(observation.faults.iter().map(|(policy, _)| (*policy, true)));
    }
    candidates.extend(observation.involved.iter().map(|policy| (*policy, false)));
    candidates.extend(effects.changed.iter().map(|policy| (*policy, false)));

    let mut all: Vec<(Likelihood, Suspect)> = Vec::new();
    for (index, repairs) in candidates {
        let policy = &policies.all[index];
        let is_edited = edits.is_some_and(|edits| edits.is_edited(index));
        let likelihood = Likelihood {
            has_new_result: effects.changed.contains(&index),
            is_edited,
            repairs,
            score: scores.get(&policy.statement).copied().unwrap_or_default(),
        };
        all.push((likelihood, suspect(policies, policy, is_edited.then_some(Revised::Edited))));
    }
    for (old, policy) in effects.removed {
        let likelihood =
            Likelihood { has_new_result: true, is_edited: true, repairs: true, score: f64::MAX };
        all.push((likelihood, removed_suspect(old, policy)));
    }
    all.sort_by(|(a, _), (b, _)| b.partial_cmp(a).unwrap_or(std::cmp::Ordering::Equal));
    // A template is one suspect, however many of its links take part.
    let mut seen = foldhash::HashSet::default();
    all.retain(|(_, it)| seen.insert((it.id.clone(), it.revised == Some(Revised::Removed))));

    let mut suspects = Vec::new();
    for tied in all.chunk_by(|(a, _), (b, _)| a == b) {
        if suspects.len() >= MOST_SUSPECTS {
            break;
        }
        let rank = suspects.len() + 1;
        suspects.extend(tied.iter().map(|(_, suspect)| Suspect { rank, ..suspect.clone() }));
    }
    suspects
}

fn suspect(policies: &PolicySet, policy: &Policy, revised: Option<Revised>) -> Suspect {
    let statement = &policies.statements[policy.statement];
    Suspect {
        id: statement.id.clone(),
        link: if policy.policy.is_static() { None } else { Some(policy.id.clone()) },
        effect: policy.effect,
        place: statement.place(),
        rank: 0,
        revised,
    }
}

/// A removed link goes by its own id and place, since its template may be untouched.
fn removed_suspect(old: &PolicySet, policy: &Policy) -> Suspect {
    let whole = suspect(old, policy, Some(Revised::Removed));
    let link_place = policy.link.as_ref().map(|(source, span)| source.place(span.start));
    Suspect { id: policy.id.clone(), link: None, place: link_place.unwrap_or(whole.place), ..whole }
}
