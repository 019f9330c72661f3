//! Finds a request on which two requirements have wanted outcomes, or proves that there is none.
//!
//! `local` first tries a proof from the edited conditions alone. Failing that, conditions fall
//! into groups that read different parts of a request: `domain` lists the combinations of
//! outcomes that each group can have, and this tries them group by group.

use foldhash::HashSet;
use precedent_base::model::{self, Outcome, Search};

use super::domain::Domain;
use super::formula::{Formulas, Goal};
use super::local::{self, Effort};
use super::request_edit::{self, RequestEdit};
use crate::engine::requirement::{Request, Requirement};

/// The most formula nodes that one search visits.
const MOST_WORK: usize = 20_000_000;

/// Shows that every case was tried. It assumes nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof(());

impl model::Proof for Proof {
    fn assumptions(&self) -> &[String] {
        &[]
    }
}

/// The result of several searches together: the first find, or else the first unknown result.
pub(super) fn first<T>(parts: impl IntoIterator<Item = Search<T, Proof>>) -> Search<T, Proof> {
    Search::first_or(Proof(()), parts)
}

/// The changes to `base` that meet the goal. A version without a requirement always denies.
pub(super) fn find(
    old: Option<&Requirement>,
    new: Option<&Requirement>,
    base: &Request,
    goal: Goal<'_>,
) -> Search<Vec<RequestEdit>, Proof> {
    let mut leaves = Vec::new();
    let formulas = Formulas::of(old, new, &mut leaves);
    let old_leaves: HashSet<usize> = formulas.old.leaves().into_iter().collect();
    let new_leaves: HashSet<usize> = formulas.new.leaves().into_iter().collect();
    let edited: HashSet<usize> = old_leaves.symmetric_difference(&new_leaves).copied().collect();
    let mut domain = Domain::new(&leaves, base);
    if local::rules_out(&formulas, goal, &mut domain, &edited, Effort::Quick) {
        return Search::Impossible(Proof(()));
    }
    let mut searcher = Searcher {
        domain: &mut domain,
        goal,
        edited: &edited,
        tried: HashSet::default(),
        work: 0,
        is_exhaustive: true,
    };
    if let Some(edits) = searcher.run(&formulas) {
        let request = request_edit::apply(base, &edits);
        if goal(outcome(old, &request), outcome(new, &request)) {
            return Search::Found(edits);
        }
    } else if searcher.is_exhaustive
        || local::rules_out(&formulas, goal, &mut domain, &edited, Effort::Thorough)
    {
        return Search::Impossible(Proof(()));
    }
    Search::Unknown(
        "its conditions depend on each other in more ways than the search can list".into(),
    )
}

fn outcome(requirement: Option<&Requirement>, request: &Request) -> Outcome {
    requirement.map_or(Outcome::Deny, |it| it.decide(request).outcome)
}

/// Tries the combinations of outcomes group by group, depth first.
struct Searcher<'a, 'd> {
    domain: &'a mut Domain<'d>,
    goal: Goal<'a>,
    /// The conditions that only one version has.
    edited: &'a HashSet<usize>,
    tried: HashSet<Formulas>,
    work: usize,
    /// Whether the search has been exhaustive so far.
    is_exhaustive: bool,
}

impl Searcher<'_, '_> {
    fn run(&mut self, formulas: &Formulas) -> Option<Vec<RequestEdit>> {
        if let Some(is_met) = formulas.settle(self.goal) {
            return if is_met { Some(Vec::new()) } else { None };
        }
        let open = formulas.leaves();
        self.work += open.len();
        if self.work > MOST_WORK {
            self.is_exhaustive = false;
            return None;
        }
        if !self.tried.insert(formulas.clone()) {
            return None;
        }
        // Edited conditions go first, since without them the two versions are often identical.
        let leaf = open.into_iter().min_by_key(|leaf| !self.edited.contains(leaf))?;
        let choices = self.domain.choices(self.domain.group_of(leaf));
        self.is_exhaustive &= choices.is_complete;
        for choice in &choices.all {
            if let Some(rest) = self.run(&formulas.given(&|it| choices.outcome(choice, it))) {
                return Some([choice.edits.clone(), rest].concat());
            }
        }
        None
    }
}

#[cfg(test)]
mod tests;
