//! Shrinks failures until each of them is put down to a cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use precedent_base::model::{Answer, Expectation};
use precedent_base::system::progress;
use precedent_cedar::formats::written::Test;
use rayon::prelude::*;

use super::survey::{Finding, Survey};
use crate::Engine;
use crate::behaviours::{self, Behaviour, Focus, Topic};
use crate::corpus::{self, Stored};
use crate::operators;
use crate::shrink::Failure;
use crate::symptom::{Symptom, suspects};

/// Failures that are shrunk side by side. It is fixed, so that the number of threads changes nothing.
const ROUND: usize = 4;
/// Of the tests with one symptom, so many are enough to find a suspicious behaviour.
const MOST_COUNTED: usize = 300;
/// A sign is trusted at once if at least this share of the tests that show it fail.
const TRUSTED: f64 = 0.5;
/// After so many shrunk tests with one cause and symptom, the topic of its first sign is trusted too.
const CONFIRMATIONS: usize = 3;
/// After so many shrunk tests with one cause and symptom, the rest of that symptom goes there too.
const MOST_SHRUNK: usize = 12;

/// Failures that seem to come from one bug.
#[derive(Debug)]
pub struct Cause {
    pub summary: String,
    /// The ids of the corpus's tests.
    pub failures: Vec<String>,
    pub test: Test,
    /// The id that `test` fails under.
    pub id: String,
    /// Nothing if the engine did not fail the test again, which is then left as it was.
    pub shown: Option<(Expectation, Answer)>,
    signs: Vec<Sign>,
}

/// The behaviour that a shrunk test is put down to.
#[derive(Clone, Debug)]
struct Sign {
    symptom: Symptom,
    behaviour: Behaviour,
    topic: Topic,
    /// The share of the tests with the behaviour that fail.
    precision: f64,
}

pub(super) fn find(stored: &[Stored], survey: &Survey, engine: &Engine) -> Vec<Cause> {
    let mut pending: Vec<&Finding> = survey.findings.iter().collect();
    pending.sort_by_key(|finding| (stored[finding.test].test.size(), finding.test));
    let mut causes: Vec<Cause> = Vec::new();
    let bar = progress::bar(pending.len(), "failures sorted");
    while !pending.is_empty() {
        let shrink = |finding: &&Finding| {
            let failure = Failure::of_step(&stored[finding.test].test, finding.step, engine)?;
            let failure = failure.smallest(engine, &|_| {});
            let neighbours = failure.passing_neighbours(engine);
            Some((failure, neighbours))
        };
        let chosen = next_round(&pending, survey);
        let shrunk: Vec<Option<_>> = chosen.par_iter().map(shrink).collect();
        for (finding, failure) in chosen.into_iter().zip(shrunk) {
            let Some((failure, neighbours)) = failure else {
                put_aside(finding, stored, &mut causes, &mut pending);
                continue;
            };
            let observed = observe(&failure);
            let sign = best_sign(&observed, &finding.symptom, &pending, survey, &neighbours);
            let known = causes.iter().position(|cause| cause.accounts_for(&sign, &observed));
            let index = known.unwrap_or(causes.len());
            if known.is_none() {
                causes.push(Cause::new(failure, &sign));
            }

            causes[index].take(finding, sign, &mut pending);
        }
        bar.set_position((survey.findings.len() - pending.len()) as u64);
    }
    causes.retain(|cause| !cause.failures.is_empty());
    for cause in &mut causes {
        cause.failures.sort();
    }
    causes.sort_by_key(|cause| Reverse(cause.failures.len()));
    causes
}

/// One failure for each of the most common symptoms.
fn next_round<'f>(pending: &[&'f Finding], survey: &Survey) -> Vec<&'f Finding> {
    let mut by_symptom: BTreeMap<&Symptom, Vec<&Finding>> = BTreeMap::new();
    for finding in pending {
        by_symptom.entry(&finding.symptom).or_default().push(finding);
    }
    let mut groups = Vec::from_iter(by_symptom.into_values());
    groups.sort_by_key(|group| Reverse(group.len()));
    groups.iter().take(ROUND).map(|group| most_telling(group, survey)).collect()
}

/// The smallest test with the most suspicious behaviour, so that a rare bug has its turn before a
/// vague sign can claim its failures.
fn most_telling<'f>(group: &[&'f Finding], survey: &Survey) -> &'f Finding {
    let mut failing: HashMap<Behaviour, usize> = HashMap::default();
    for of_test in group.chunk_by(|a, b| a.test == b.test).take(MOST_COUNTED) {
        for behaviour in &of_test[0].behaviours {
            *failing.entry(*behaviour).or_default() += 1;
        }
    }
    let scored = failing.into_iter().map(|(behaviour, failing)| {
        (score(failing, survey.passing.get(&behaviour).copied().unwrap_or(0)), behaviour)
    });
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let has_best =
        |it: &&&Finding| best.is_some_and(|(_, behaviour)| it.behaviours.contains(&behaviour));
    group.iter().find(has_best).unwrap_or(&group[0])
}

/// How well a behaviour marks failures, from the numbers of tests that show it. Precision weighs
/// most, since a bug that is split in two costs less than one that is hidden in another.
fn score(failing: usize, passing: usize) -> f64 {
    failing as f64 * precision(failing, passing).powi(4)
}

fn precision(failing: usize, passing: usize) -> f64 {
    failing as f64 / (failing + passing).max(1) as f64
}

fn observe(failure: &Failure) -> HashMap<Behaviour, Topic> {
    let Failure { test, verdict, step, case, answer } = failure;
    let mut observed = behaviours::of_files(test, verdict);
    let suspects = suspects(case, answer);
    observed.add(behaviours::of_step(test, verdict, *step, Focus::Suspects(&suspects)));
    observed.topics
}

/// It should be seen in many failures, and above all in few tests that pass. The shrunk test's
/// `neighbours` are such tests too, and a small corpus may have no others.
fn best_sign(
    observed: &HashMap<Behaviour, Topic>,
    symptom: &Symptom,
    pending: &[&Finding],
    survey: &Survey,
    neighbours: &HashMap<Behaviour, usize>,
) -> Sign {
    let alike: Vec<_> = pending.iter().filter(|it| it.symptom == *symptom).collect();
    let mut candidates: Vec<_> = observed.iter().collect();
    candidates.sort();
    let mut best = Sign { symptom: symptom.clone(), behaviour: 0, topic: ("", ""), precision: 0.0 };
    let mut best_score = 0.0;
    for (&behaviour, &topic) in candidates {
        let showing = alike.iter().filter(|finding| finding.behaviours.contains(&behaviour));
        let failing = showing.map(|finding| finding.test).collect::<HashSet<_>>().len();
        let count =
            |passing: &HashMap<Behaviour, usize>| passing.get(&behaviour).copied().unwrap_or(0);
        let passing = count(&survey.passing) + count(neighbours);
        let (score, precision) = (score(failing, passing), precision(failing, passing));
        if score > best_score {
            best_score = score;
            best = Sign { behaviour, topic, precision, ..best };
        }
    }
    best
}

/// For a failure that does not come back when its test is run alone.
fn put_aside(
    finding: &Finding,
    stored: &[Stored],
    causes: &mut Vec<Cause>,
    pending: &mut Vec<&Finding>,
) {
    let summary = format!("{}, but not on a second try", finding.symptom);
    let index = causes.iter().position(|cause| cause.summary == summary).unwrap_or(causes.len());
    if index == causes.len() {
        let test = stored[finding.test].test.clone();
        let id = format!("{}#{}", corpus::path_of(&test), finding.step.label());
        causes.push(Cause {
            summary,
            failures: Vec::new(),
            test,
            id,
            shown: None,
            signs: Vec::new(),
        });
    }
    causes[index].take_where(pending, |other| std::ptr::eq(other, finding));
}

impl Cause {
    fn new(failure: Failure, sign: &Sign) -> Self {
        let subject = match sign.topic {
            ("", _) => String::new(),
            (first, "") => format!(" [{first}]"),
            (_, second) if sign.symptom.heading.contains(second) => String::new(),
            (first, second) => format!(" [{first}: {second}]"),
        };
        Self {
            summary: format!("{}{subject}", sign.symptom),
            failures: Vec::new(),
            test: failure.test,
            id: failure.case.id,
            shown: Some((failure.case.expect, failure.answer)),
            signs: Vec::new(),
        }
    }

    /// Whether a shrunk test, with this sign and these behaviours, has this cause.
    fn accounts_for(&self, new: &Sign, observed: &HashMap<Behaviour, Topic>) -> bool {
        self.signs.iter().any(|sign| {
            let has_sign = observed.contains_key(&sign.behaviour);
            if sign.symptom == new.symptom {
                has_sign || sign.topic == new.topic
            } else {
                // A wrong value shows in many ways, depending on what is done with it.
                let is_same_operation = sign.topic == new.topic
                    && new.precision >= TRUSTED
                    && operators::all().any(|operator| operator == sign.topic.0);
                (has_sign || is_same_operation) && sign.precision >= TRUSTED
            }
        })
    }

    /// Takes a failure that was shrunk, and those that need not be.
    fn take(&mut self, shrunk: &Finding, sign: Sign, pending: &mut Vec<&Finding>) {
        self.signs.push(sign.clone());
        let alike = self.signs.iter().filter(|it| it.symptom == sign.symptom);
        let count = alike.clone().count();
        let trusted = alike.filter(|it| it.precision >= TRUSTED);
        let trusted: Vec<Behaviour> = trusted.map(|it| it.behaviour).collect();
        let topic = self.signs[0].topic;
        self.take_where(pending, |other| {
            let has_sign = trusted.iter().any(|behaviour| other.behaviours.contains(behaviour))
                || count >= CONFIRMATIONS && other.topics.contains(&topic);
            std::ptr::eq(other, shrunk)
                || other.symptom == sign.symptom && (has_sign || count >= MOST_SHRUNK)
        });
    }

    fn take_where(&mut self, pending: &mut Vec<&Finding>, is_taken: impl Fn(&Finding) -> bool) {
        for finding in pending.extract_if(.., |finding| is_taken(finding)) {
            self.failures.extend(finding.ids.iter().cloned());
        }
    }
}
