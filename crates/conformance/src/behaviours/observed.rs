//! A set of behaviours.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use precedent_base::model::Name;
use precedent_cedar::formats::refusal::Part;

/// The hash of a behaviour's description, used only for equality.
pub type Behaviour = u64;

/// What a behaviour is about: an operator and its first operand's kind, or a file and a piece of
/// its syntax.
pub type Topic = (&'static str, &'static str);

/// Which behaviours of a step count.
#[derive(Clone, Copy, Debug)]
pub enum Focus<'a> {
    /// Those that an engine has got right if it passes the step.
    Shown,
    /// All that it may have got wrong if it fails: in these policies, or in any if none is named.
    Suspects(&'a [Name]),
}

impl Focus<'_> {
    pub(super) fn includes(self, policy: &str) -> bool {
        match self {
            Self::Shown => true,
            Self::Suspects(ids) => is_suspect(ids, policy),
        }
    }
}

/// If no policy is named as a suspect, all of them are suspects.
pub fn is_suspect(suspects: &[Name], policy: &str) -> bool {
    suspects.is_empty() || suspects.iter().any(|id| id == policy)
}

/// What was seen in a test, or in a part of one.
#[derive(Debug, Default)]
pub struct Observed {
    /// Each behaviour, and what it is about.
    pub(crate) topics: HashMap<Behaviour, Topic>,
    /// Each operator that was evaluated on operands without errors, and whether it succeeded.
    pub outcomes: BTreeSet<(&'static str, bool)>,
    /// The grammar productions and token rules that were used, by name.
    pub productions: HashSet<(Part, &'static str)>,
    pub error_kinds: HashSet<(Part, &'static str)>,
}

impl Observed {
    pub(super) fn note(&mut self, topic: Topic, description: impl Hash) {
        let behaviour = FixedState::with_seed(0).hash_one((topic.0, description));
        self.topics.entry(behaviour).or_insert(topic);
    }

    pub fn add(&mut self, other: Self) {
        self.topics.extend(other.topics);
        self.outcomes.extend(other.outcomes);
        self.productions.extend(other.productions);
        self.error_kinds.extend(other.error_kinds);
    }

    pub fn behaviours(&self) -> HashSet<Behaviour> {
        self.topics.keys().copied().collect()
    }
}
