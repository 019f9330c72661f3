//! Finds a request on which two requirements have wanted outcomes, or proves that there is none.
//!
//! Conditions fall into groups that read different parts of a request. `domain` lists the
//! combinations of outcomes that each group can have, and this tries them group by group.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::domain::{self, Choices, RequestEdit};
use crate::model::{Attempt, Outcome};
use crate::rulegate::engine::requirement::{Attribute, Kind, Leaf, Operator, Request, Requirement};

/// Formula nodes visited in one search.
const MOST_WORK: usize = 20_000_000;

/// The changes to `base` that give the wanted outcomes, before and after. `None` always denies.
pub(crate) fn find(
    sides: [Option<&Requirement>; 2],
    base: &Request,
    wanted: impl Fn(Outcome, Outcome) -> bool,
) -> Attempt<Vec<RequestEdit>> {
    let mut leaves = Vec::new();
    let formulas = sides
        .map(|side| side.map_or(Formula::Is(Outcome::Deny), |it| Formula::of(it, &mut leaves)));
    let groups = domain::groups(&leaves);
    let mut search = Searcher {
        leaves: &leaves,
        groups: &groups,
        base,
        wanted: &wanted,
        shared: shared_leaves(&formulas),
        choices: HashMap::default(),
        assume_anything: false,
        tried: HashSet::default(),
        work: 0,
    };
    let outcome = |side: usize, request: &Request| {
        sides[side].map_or(Outcome::Deny, |it| it.decide(request).outcome)
    };
    if let Some(edits) = search.run(&formulas) {
        let request = domain::apply(base, &edits);
        if wanted(outcome(0, &request), outcome(1, &request)) {
            return Attempt::Found(edits);
        }
    } else {
        search.assume_anything = true;
        search.tried.clear();
        let exhaustive = search.choices.values().all(|choices| choices.complete);
        if (exhaustive || search.run(&formulas).is_none()) && search.work <= MOST_WORK {
            return Attempt::Nothing;
        }
    }
    Attempt::GaveUp(
        "its conditions depend on each other in more ways than the search can list".into(),
    )
}

/// Whether a requirement can allow when `attribute` is missing, in a way that `leaf` could have stopped.
pub(crate) fn can_allow_without(
    requirement: &Requirement,
    leaf: &Leaf,
    attribute: &Attribute,
) -> bool {
    let mut leaves = Vec::new();
    let formula = Formula::of(requirement, &mut leaves);
    let when_missing = |other: &Leaf| {
        let reads_it = other.attributes().contains(&Some(attribute));
        reads_it.then(|| {
            Outcome::allow_if(matches!(other, Leaf::Compare { operator: Operator::NotExists, .. }))
        })
    };
    let missing = formula.given(&|index| when_missing(leaves[index]));
    let stopped = formula.given(&|index| {
        if leaves[index] == leaf { Some(Outcome::Allow) } else { when_missing(leaves[index]) }
    });
    missing != Formula::Is(Outcome::Deny) && missing != stopped
}

/// A requirement over numbered conditions, simplified so that equal ones tend to look the same.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Formula {
    Is(Outcome),
    Leaf(usize),
    Not(Box<Formula>),
    /// `all` is decided by one deny, `any` by one allow.
    Group {
        decided_by: Outcome,
        members: Vec<Formula>,
    },
}

impl Formula {
    fn of<'r>(requirement: &'r Requirement, leaves: &mut Vec<&'r Leaf>) -> Self {
        match &requirement.kind {
            Kind::Leaf(leaf) => {
                Self::Leaf(leaves.iter().position(|known| *known == leaf).unwrap_or_else(|| {
                    leaves.push(leaf);
                    leaves.len() - 1
                }))
            }
            Kind::Not(child) => Self::of(child, leaves).negated(),
            Kind::All(members) => {
                Self::group(Outcome::Deny, members.iter().map(|it| Self::of(it, leaves)))
            }
            Kind::Any(members) => {
                Self::group(Outcome::Allow, members.iter().map(|it| Self::of(it, leaves)))
            }
        }
    }

    fn negated(self) -> Self {
        match self {
            Self::Is(Outcome::Indeterminate) => self,
            Self::Is(outcome) => Self::Is(Outcome::allow_if(outcome == Outcome::Deny)),
            Self::Not(inner) => *inner,
            _ => Self::Not(Box::new(self)),
        }
    }

    fn group(decided_by: Outcome, all: impl Iterator<Item = Self>) -> Self {
        let neutral = Self::Is(decided_by).negated();
        let mut members = Vec::new();
        for member in all {
            match member {
                Self::Group { decided_by: same, members: inner } if same == decided_by => {
                    members.extend(inner)
                }
                _ if member == neutral => {}
                _ => members.push(member),
            }
        }
        members.sort();
        members.dedup();
        match members.len() {
            _ if members.contains(&Self::Is(decided_by)) => Self::Is(decided_by),
            0 | 1 => members.pop().unwrap_or(neutral),
            _ => Self::Group { decided_by, members },
        }
    }

    fn given(&self, known: &impl Fn(usize) -> Option<Outcome>) -> Self {
        match self {
            Self::Is(_) => self.clone(),
            Self::Leaf(index) => known(*index).map_or(Self::Leaf(*index), Self::Is),
            Self::Not(inner) => inner.given(known).negated(),
            Self::Group { decided_by, members } => {
                Self::group(*decided_by, members.iter().map(|it| it.given(known)))
            }
        }
    }

    fn leaves(&self) -> Vec<usize> {
        match self {
            Self::Is(_) => Vec::new(),
            Self::Leaf(index) => vec![*index],
            Self::Not(inner) => inner.leaves(),
            Self::Group { members, .. } => members.iter().flat_map(Self::leaves).collect(),
        }
    }
}

fn shared_leaves([old, new]: &[Formula; 2]) -> HashSet<usize> {
    let old: HashSet<usize> = old.leaves().into_iter().collect();
    new.leaves().into_iter().filter(|leaf| old.contains(leaf)).collect()
}

struct Searcher<'a> {
    leaves: &'a [&'a Leaf],
    /// The group of each leaf.
    groups: &'a [usize],
    base: &'a Request,
    wanted: &'a dyn Fn(Outcome, Outcome) -> bool,
    shared: HashSet<usize>,
    choices: HashMap<usize, Rc<Choices>>,
    /// For a proof: where a group's choices are incomplete, let each of its leaves have any outcome.
    assume_anything: bool,
    tried: HashSet<[Formula; 2]>,
    work: usize,
}

impl Searcher<'_> {
    fn run(&mut self, formulas: &[Formula; 2]) -> Option<Vec<RequestEdit>> {
        const OUTCOMES: [Outcome; 3] = [Outcome::Allow, Outcome::Deny, Outcome::Indeterminate];
        let open: Vec<usize> = formulas.iter().flat_map(Formula::leaves).collect();
        self.work += open.len();
        // What differs goes first, since the rest is then often the same on both sides.
        let Some(&leaf) = open.iter().min_by_key(|leaf| self.shared.contains(leaf)) else {
            let [Formula::Is(before), Formula::Is(after)] = formulas else { return None };
            return (self.wanted)(*before, *after).then(Vec::new);
        };
        let hopeless =
            formulas[0] == formulas[1] && !OUTCOMES.iter().any(|same| (self.wanted)(*same, *same));
        if hopeless || self.work > MOST_WORK || !self.tried.insert(formulas.clone()) {
            return None;
        }
        let choices = self.choices_for(self.groups[leaf]);
        if self.assume_anything && !choices.complete {
            return OUTCOMES.iter().find_map(|outcome| {
                self.run(
                    &formulas
                        .each_ref()
                        .map(|it| it.given(&|index| (index == leaf).then_some(*outcome))),
                )
            });
        }
        choices.options.iter().find_map(|(outcomes, edits)| {
            let known = |index| {
                choices.leaves.binary_search(&index).ok().map(|position| outcomes[position])
            };
            let rest = self.run(&formulas.each_ref().map(|formula| formula.given(&known)))?;
            Some(edits.iter().cloned().chain(rest).collect())
        })
    }

    fn choices_for(&mut self, group: usize) -> Rc<Choices> {
        let members =
            || (0..self.leaves.len()).filter(|leaf| self.groups[*leaf] == group).collect();
        Rc::clone(
            self.choices
                .entry(group)
                .or_insert_with(|| Rc::new(domain::choices(self.leaves, members(), self.base))),
        )
    }
}
