//! Requirements as formulas with three outcomes, over numbered conditions.

use precedent_base::model::Outcome;

use crate::engine::requirement::{Kind, Leaf, Requirement};

/// The outcomes that a requirement can have.
pub(super) const OUTCOMES: [Outcome; 3] = [Outcome::Allow, Outcome::Deny, Outcome::Indeterminate];

/// A requirement, simplified so that equal ones tend to look the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Formula {
    Is(Outcome),
    Leaf(usize),
    Not(Box<Formula>),
    /// `all` is decided by one deny, `any` by one allow.
    Group {
        decided_by: Outcome,
        members: Vec<Formula>,
    },
}

/// Two versions of a requirement, whose conditions are numbered together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Formulas {
    pub(super) old: Formula,
    pub(super) new: Formula,
}

/// What a search looks for: a test on the outcomes of the old and the new version.
pub(super) type Goal<'a> = &'a dyn Fn(Outcome, Outcome) -> bool;

impl Formulas {
    /// Adds the conditions to `leaves`. A version without a requirement always denies.
    pub(super) fn of<'r>(
        old: Option<&'r Requirement>,
        new: Option<&'r Requirement>,
        leaves: &mut Vec<&'r Leaf>,
    ) -> Self {
        let mut formula = |requirement: Option<&'r Requirement>| match requirement {
            Some(requirement) => Formula::of(requirement, leaves),
            None => Formula::Is(Outcome::Deny),
        };
        Self { old: formula(old), new: formula(new) }
    }

    pub(super) fn given(&self, known: &impl Fn(usize) -> Option<Outcome>) -> Self {
        Self { old: self.old.given(known), new: self.new.given(known) }
    }

    /// The conditions that still matter, with repeats.
    pub(super) fn leaves(&self) -> Vec<usize> {
        [self.old.leaves(), self.new.leaves()].concat()
    }

    /// Whether the goal is met, if no outcome of the remaining conditions could change that.
    pub(super) fn settle(&self, goal: Goal<'_>) -> Option<bool> {
        if let (Formula::Is(before), Formula::Is(after)) = (&self.old, &self.new) {
            return Some(goal(*before, *after));
        }
        let can_be = |formula: &Formula, outcome| match formula {
            Formula::Is(known) => *known == outcome,
            _ => true,
        };
        let are_alike = self.old == self.new;
        for before in OUTCOMES {
            for after in OUTCOMES {
                let is_possible = can_be(&self.old, before)
                    && can_be(&self.new, after)
                    && (before == after || !are_alike);
                if is_possible && goal(before, after) {
                    return None;
                }
            }
        }
        Some(false)
    }
}

impl Formula {
    /// Adds the conditions that are new to `leaves`.
    pub(super) fn of<'r>(requirement: &'r Requirement, leaves: &mut Vec<&'r Leaf>) -> Self {
        match &requirement.kind {
            Kind::Leaf(leaf) => {
                if let Some(index) = leaves.iter().position(|known| *known == leaf) {
                    return Self::Leaf(index);
                }
                leaves.push(leaf);
                Self::Leaf(leaves.len() - 1)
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
                Self::Is(outcome) if outcome == decided_by => return member,
                Self::Group { decided_by: same, members: inner } if same == decided_by => {
                    members.extend(inner)
                }
                _ if member == neutral => {}
                _ => members.push(member),
            }
        }
        members.sort();
        members.dedup();
        if members.len() > 1 {
            return Self::Group { decided_by, members };
        }
        members.pop().unwrap_or(neutral)
    }

    /// The formula simplified with the known outcomes of some conditions.
    pub(super) fn given(&self, known: &impl Fn(usize) -> Option<Outcome>) -> Self {
        match self {
            Self::Is(_) => self.clone(),
            Self::Leaf(index) => known(*index).map_or(Self::Leaf(*index), Self::Is),
            Self::Not(inner) => inner.given(known).negated(),
            Self::Group { decided_by, members } => {
                Self::group(*decided_by, members.iter().map(|it| it.given(known)))
            }
        }
    }

    pub(super) fn leaves(&self) -> Vec<usize> {
        match self {
            Self::Is(_) => Vec::new(),
            Self::Leaf(index) => vec![*index],
            Self::Not(inner) => inner.leaves(),
            Self::Group { members, .. } => members.iter().flat_map(Self::leaves).collect(),
        }
    }
}
