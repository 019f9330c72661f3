//! Proves that no request meets a goal, by pairing each edited condition with each other one.
//!
//! A pair of conditions has few combinations of outcomes, even when their whole group has too many
//! to list. Apart from those pairs, conditions are treated as independent. That over-approximates:
//! finding no case is a proof, but a case that is found may be impossible.

use std::collections::BTreeMap;

use foldhash::HashSet;
use precedent_base::model::Outcome;

use super::domain::Domain;
use super::formula::{Formulas, Goal, OUTCOMES};
use crate::engine::requirement::Leaf;

/// The fixed cost of examining a pair of conditions, on top of the requests tried for it.
const PAIR_WORK: usize = 20;

/// How hard to try for a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effort {
    /// Examines only pairs of conditions, on a small budget.
    Quick,
    /// Also examines whole groups, where their combinations can be listed.
    Thorough,
}

/// The outcomes that each condition can still have, given the outcomes chosen so far.
type Narrowed = BTreeMap<usize, Vec<Outcome>>;

/// `edited` are the conditions that only one version has.
pub(super) fn rules_out(
    formulas: &Formulas,
    goal: Goal<'_>,
    domain: &mut Domain<'_>,
    edited: &HashSet<usize>,
    effort: Effort,
) -> bool {
    let work_left = match effort {
        Effort::Quick => 200_000,
        Effort::Thorough => 20_000_000,
    };
    let mut prover = Prover { domain, goal, edited, effort, tried: HashSet::default(), work_left };
    prover.rules_out(formulas, &Narrowed::new())
}

/// Splits into cases on one condition at a time, until each is ruled out.
struct Prover<'a, 'd> {
    domain: &'a mut Domain<'d>,
    goal: Goal<'a>,
    edited: &'a HashSet<usize>,
    effort: Effort,
    /// Cases that are already ruled out. No other is stored, since one open case ends the proof.
    tried: HashSet<(Formulas, Narrowed)>,
    work_left: usize,
}

impl Prover<'_, '_> {
    fn rules_out(&mut self, formulas: &Formulas, narrowed: &Narrowed) -> bool {
        if let Some(is_met) = formulas.settle(self.goal) {
            return !is_met;
        }
        let mut open = formulas.leaves();
        if !self.spend(open.len()) {
            return false;
        }
        open.sort_unstable();
        open.dedup();
        let mut narrowed = narrowed.clone();
        narrowed.retain(|leaf, _| open.binary_search(leaf).is_ok());
        if !self.tried.insert((formulas.clone(), narrowed.clone())) {
            return true;
        }
        // Once the edited conditions have outcomes, the two versions are often identical.
        let urgency = |leaf: &&usize| (!self.edited.contains(leaf), !narrowed.contains_key(leaf));
        let Some(&leaf) = open.iter().min_by_key(urgency) else { return false };
        if self.effort == Effort::Thorough
            && let Some(choices) = self.domain.all_choices(self.domain.group_of(leaf))
        {
            return choices.all.iter().all(|choice| {
                self.rules_out(&formulas.given(&|it| choices.outcome(choice, it)), &narrowed)
            });
        }
        let outcomes = narrowed.get(&leaf).cloned().unwrap_or_else(|| self.alone(leaf));
        for outcome in outcomes {
            let rest = formulas.given(&|other| (other == leaf).then_some(outcome));
            if rest.settle(self.goal) == Some(false) {
                continue;
            }
            let narrower = self.narrow(&narrowed, leaf, outcome, &open);
            // A condition that has no outcome left shows that this case cannot occur.
            if !narrower.values().any(Vec::is_empty) && !self.rules_out(&rest, &narrower) {
                return false;
            }
        }
        true
    }

    /// Deducts work from the budget. Returns false when the budget is used up.
    fn spend(&mut self, work: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(work);
        self.work_left > 0
    }

    /// The outcomes that the `open` conditions can still have once `leaf` has this outcome.
    fn narrow(
        &mut self,
        narrowed: &Narrowed,
        leaf: usize,
        outcome: Outcome,
        open: &[usize],
    ) -> Narrowed {
        let mut narrowed = narrowed.clone();
        if !self.edited.contains(&leaf) {
            return narrowed;
        }
        for &other in open {
            if other == leaf || self.domain.groups[other] != self.domain.groups[leaf] {
                continue;
            }
            let tries_before = self.domain.tries;
            let beside = self.beside(leaf, outcome, other);
            let mut left = narrowed.get(&other).cloned().unwrap_or_else(|| self.alone(other));
            if left.iter().any(|it| !beside.contains(it)) {
                left.retain(|it| beside.contains(it));
                narrowed.insert(other, left);
            }
            if !self.spend(PAIR_WORK + self.domain.tries - tries_before) {
                break;
            }
        }
        narrowed
    }

    /// The outcomes that a condition may have.
    fn alone(&mut self, leaf: usize) -> Vec<Outcome> {
        let Some(choices) = self.domain.all_choices(vec![leaf]) else { return OUTCOMES.to_vec() };
        choices.all.iter().filter_map(|choice| choices.outcome(choice, leaf)).collect()
    }

    /// The outcomes that `other` may have when `leaf` has this one.
    fn beside(&mut self, leaf: usize, outcome: Outcome, other: usize) -> Vec<Outcome> {
        let leaves = self.domain.leaves;
        if let Some(outcomes) = by_letter_case(leaves[leaf], outcome, leaves[other]) {
            return outcomes;
        }
        let pair = vec![leaf.min(other), leaf.max(other)];
        let Some(choices) = self.domain.all_choices(pair) else { return OUTCOMES.to_vec() };
        let matching = choices.all.iter().filter(|it| choices.outcome(it, leaf) == Some(outcome));
        matching.filter_map(|choice| choices.outcome(choice, other)).collect()
    }
}

/// For two comparisons that differ only in `stringComparison`: what matches exactly also matches
/// in any letter case, and types are checked alike.
fn by_letter_case(leaf: &Leaf, outcome: Outcome, other: &Leaf) -> Option<Vec<Outcome>> {
    let Leaf::Compare { left, operator, right, ignore_case } = leaf.clone() else { return None };
    if *other != (Leaf::Compare { left, operator, right, ignore_case: !ignore_case }) {
        return None;
    }
    let allows_more = ignore_case != operator.is_mismatch();
    if outcome == Outcome::allow_if(allows_more) {
        return Some(vec![Outcome::Allow, Outcome::Deny]);
    }
    Some(vec![outcome])
}
