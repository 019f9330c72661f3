//! Shrinks failures until each of them is assigned to a cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use precedent_base::system::{interrupt, progress};
use rayon::prelude::*;

use super::example::Example;
use super::root::RootCause;
use super::sign::Evidence;
use super::survey::{Diagnosis, Finding, Passing};
use crate::Engine;
use crate::corpus::Stored;
use crate::operation::Traits;

/// Shrinking stops for a diagnosis once this many failures without new traits show no new cause.
const PATIENCE: usize = 5;
/// It also stops after this many in all, which bounds the work for an engine that answers at random.
const MOST_SHRUNK: usize = 40;

/// The failures of one cause.
#[derive(Debug)]
pub(super) struct Group {
    /// The most harmful of its shrunk failures.
    pub(super) example: Example,
    pub(super) others: Vec<Example>,
    /// The ids of the corpus's tests.
    pub(super) failures: Vec<String>,
}

/// The most harmful first, and then the most common.
pub(super) fn find(
    stored: &[Stored],
    findings: Vec<Finding>,
    passing: &Passing,
    engine: &Engine,
) -> Vec<Group> {
    let bar = progress::bar(findings.len(), "failures sorted");
    let mut by_diagnosis: BTreeMap<Diagnosis, Vec<Finding>> = BTreeMap::new();
    for finding in findings {
        by_diagnosis.entry(finding.diagnosis.clone()).or_default().push(finding);
    }
    let split = |findings: Vec<Finding>| {
        let count = findings.len();
        let groups = split(findings, stored, passing, engine);
        bar.inc(count as u64);
        groups
    };
    let mut found: Vec<Group> =
        Vec::from_iter(by_diagnosis.into_values()).into_par_iter().flat_map_iter(split).collect();
    found.sort_by_key(Group::rank);
    let mut groups = Vec::new();
    for group in found {
        merge(&mut groups, group);
    }
    groups.sort_by_key(Group::rank);
    groups
}

/// The causes of the failures that have one diagnosis.
fn split(
    mut pending: Vec<Finding>,
    stored: &[Stored],
    passing: &Passing,
    engine: &Engine,
) -> Vec<Group> {
    pending.sort_by_key(|finding| (finding.harm, stored[finding.test].test.size(), finding.test));
    let (mut groups, mut seen_traits, mut fruitless) = (Vec::new(), Traits::new(), 0);
    let evidence = Evidence::new(&pending, passing);
    for _ in 0..MOST_SHRUNK {
        let Some(next) = next_to_shrink(&pending, &evidence, &seen_traits) else { break };
        let mut finding = pending.remove(next);
        let is_new = !finding.traits.is_subset(&seen_traits);
        seen_traits.extend(finding.traits.iter().cloned());
        let (test, mut failures) = (finding.test, std::mem::take(&mut finding.ids));
        let traits = finding.traits.clone();
        let Some(example) = Example::new(finding, &stored[test].test, &evidence, engine) else {
            continue;
        };
        let sign = example.sign.filter(|sign| sign.is_trusted);
        let is_explained = |other: &mut Finding| match example.diagnosis {
            Diagnosis::Operation(_) => other.test == test && other.traits == traits,
            _ => sign.is_some_and(|sign| other.behaviours.contains(&sign.behaviour)),
        };
        failures.extend(pending.extract_if(.., is_explained).flat_map(|finding| finding.ids));
        // Shrinking a time-out is slow, since each cut that is kept waits for the whole of it.
        let is_slow =
            matches!(&example.diagnosis, Diagnosis::Error(it) if it.heading.contains("timed out"));
        let before = groups.len();
        merge(&mut groups, Group { example, others: Vec::new(), failures });
        fruitless = if groups.len() > before { 0 } else { fruitless + usize::from(!is_new) };
        if fruitless == PATIENCE || is_slow || interrupt::requested() {
            break;
        }
    }
    for finding in pending {
        // Of equally likely causes, this takes the first.
        if let Some(group) = groups.iter_mut().rev().max_by_key(|group| group.score(&finding)) {
            group.failures.extend(finding.ids);
        }
    }
    groups
}

/// The position of the failure to shrink next. One with new traits comes first, then the most
/// harmful, the one with the fewest traits, the most suspicious and the smallest. That way a rare
/// bug is found before a vague sign attributes its failures to another cause.
fn next_to_shrink(
    pending: &[Finding],
    evidence: &Evidence<'_>,
    seen_traits: &Traits,
) -> Option<usize> {
    let rank = |finding: &Finding| {
        // Scores are not negative, so their bits are in their order.
        let suspicion = evidence.suspicion(&finding.behaviours).to_bits();
        let is_familiar = finding.traits.is_subset(seen_traits);
        (is_familiar, finding.harm, finding.traits.len(), Reverse(suspicion))
    };
    (0..pending.len()).min_by_key(|index| rank(&pending[*index]))
}

/// Adds a group to the one with the same cause, or to the list.
fn merge(groups: &mut Vec<Group>, mut new: Group) {
    let has_same_cause =
        |group: &Group| group.examples().any(|a| new.examples().any(|b| a.has_same_cause(b)));
    let Some(group) = groups.iter_mut().find(|group| has_same_cause(group)) else {
        return groups.push(new);
    };
    let rank = |it: &Example| (it.state, it.failure.harm(), it.failure.test.size());
    if rank(&new.example) < rank(&group.example) {
        std::mem::swap(&mut new.example, &mut group.example);
    }
    group.others.push(new.example);
    group.others.append(&mut new.others);
    group.failures.append(&mut new.failures);
}

impl Group {
    fn examples(&self) -> impl Iterator<Item = &Example> {
        [&self.example].into_iter().chain(&self.others)
    }

    fn rank(&self) -> impl Ord + use<> {
        (self.example.failure.harm(), Reverse(self.failures.len()))
    }

    /// A score for how well a failure that was not shrunk matches this cause.
    fn score(&self, finding: &Finding) -> usize {
        let score = |example: &Example| match (&example.sign, &example.root) {
            (Some(sign), _) => usize::from(finding.behaviours.contains(&sign.behaviour)),
            (_, Some(RootCause::Operation(it))) if it.traits.is_subset(&finding.traits) => {
                it.traits.len() + 1
            }
            (_, Some(RootCause::Construct(construct))) if finding.traits.contains(construct) => 3,
            (_, None | Some(RootCause::Combination { .. } | RootCause::Policy)) => 2,
            _ => 0,
        };
        self.examples().map(score).max().unwrap_or(0)
    }
}
