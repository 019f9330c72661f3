//! How two versions of a project differ: the edits, and the decisions that they change.

use std::collections::BTreeSet;

use super::search::distinct;
use super::{Ending, Name, Outcome, RequestNames, Witness};
use crate::input::{Diagnostic, Place};

/// Two versions of a project in one language.
pub trait Comparer {
    /// Every edit that could change a decision. Layout, comments and order do not count.
    fn causes(&self) -> Vec<Cause>;

    /// How the new version decides differently from the old one with these causes already made.
    fn differences(&self, made: &BTreeSet<usize>) -> Differences;

    /// Decisions that change through sample data alone, and a note if the search was cut short.
    fn data_changes(&self) -> (Vec<Change>, Option<String>) {
        (Vec::new(), None)
    }

    /// What a reviewer should know beside the verdict, each as a sentence.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    fn warnings(&self) -> Vec<Diagnostic> {
        Vec::new()
    }
}

/// One edit that could change decisions.
#[derive(Clone, Debug)]
pub struct Cause {
    pub id: String,
    pub kind: CauseKind,
    pub name: String,
    /// In the new version, unless only the old one has it.
    pub place: Place,
    /// The text to show. It is empty in a version that lacks the thing.
    pub before: String,
    pub after: String,
}

/// What a cause is an edit to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CauseKind {
    Policy,
    Template,
    Link,
    Schema,
    Entities,
    /// A fixture's settings or claims.
    Fixture,
    /// A file of policies, links or a schema that no project reads.
    Unread,
    /// A part of a host's file whose effect is not worked out.
    Host,
}

/// The changes that were found, and how the search for each direction ended.
#[derive(Debug)]
pub struct Differences {
    pub changes: Vec<Change>,
    pub gains: Ending,
    pub losses: Ending,
    /// `None` in a language that only allows and denies.
    pub sideways: Option<Ending>,
    /// `None` unless it was asked for and the language has entities.
    pub affected: Option<Affected>,
}

/// The requests between the project's own entities that change in some context that was tried.
#[derive(Debug, Default)]
pub struct Affected {
    pub requests: Vec<AffectedRequest>,
    /// Whether there were too many entities to try every pair.
    pub is_sampled: bool,
}

/// A principal, an action and a resource, with the edits that change their decision.
#[derive(Debug)]
pub struct AffectedRequest {
    pub direction: Direction,
    pub request: RequestNames,
    pub causes: Vec<usize>,
}

/// A request that the two versions decide differently.
#[derive(Debug)]
pub struct Change {
    pub witness: Witness,
    pub before: Outcome,
    pub after: Outcome,
    /// The policies that decide it.
    pub policies: Vec<Name>,
    /// The edits behind it, as indexes into [`Comparer::causes`].
    pub causes: Vec<usize>,
}

/// What a change does to access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Direction {
    Gain,
    Loss,
    /// Between `deny` and `indeterminate`.
    Sideways,
}

impl Direction {
    /// The two in which access can change.
    pub const BOTH: [Self; 2] = [Self::Gain, Self::Loss];
}

impl Cause {
    pub const ID_DIGITS: usize = 16;

    /// The id of an edit, from what the thing means before and after. It is long enough that
    /// nobody can craft a second edit to pass for an accepted one.
    pub fn id_of(kind: CauseKind, before: &str, after: &str) -> String {
        Self::digest(&[kind.name(), before, after])
    }

    /// An id that differs whenever one of the parts does.
    pub fn digest(parts: &[impl AsRef<str>]) -> String {
        let mut hasher = sha1_smol::Sha1::new();
        for part in parts.iter().map(AsRef::as_ref) {
            hasher.update(format!("{} ", part.len()).as_bytes());
            hasher.update(part.as_bytes());
        }
        hasher.digest().to_string()[..Self::ID_DIGITS].to_owned()
    }
}

impl CauseKind {
    /// What is edited, as a reviewer would call it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Entities => "entity",
            Self::Schema => "declaration",
            _ => self.name(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Policy => "policy",
            Self::Template => "template",
            Self::Link => "link",
            Self::Schema => "schema",
            Self::Entities => "entities",
            Self::Fixture => "fixture",
            Self::Unread => "unread",
            Self::Host => "host",
        }
    }
}

impl Differences {
    pub fn found(&self, direction: Direction) -> bool {
        self.changes.iter().any(|change| change.direction() == direction)
    }

    pub fn rules_out(&self, direction: Direction) -> bool {
        !self.found(direction) && matches!(self.ending(direction), Some(Ending::RuledOut(_)) | None)
    }

    /// Whether every kind of change that is not listed has been ruled out.
    pub fn is_proved(&self) -> bool {
        Direction::ALL.into_iter().all(|direction| match self.ending(direction) {
            Some(Ending::RuledOut(_)) | None => true,
            Some(Ending::Listed) => self.found(direction),
            Some(Ending::CutShort(_)) => false,
        })
    }

    /// Why changes may have been missed, each reason once.
    pub fn not_proved(&self) -> Vec<&str> {
        let mut all = Vec::new();
        for direction in Direction::ALL {
            if let Some(Ending::CutShort(reasons)) = self.ending(direction) {
                all.extend(reasons.iter().map(String::as_str));
            }
        }
        distinct(all)
    }

    /// The assumptions of the proofs that rule directions out, each once.
    pub fn assumptions(&self) -> Vec<&str> {
        let mut all = Vec::new();
        for direction in Direction::ALL {
            if let Some(Ending::RuledOut(proof)) = self.ending(direction)
                && !self.found(direction)
            {
                all.extend(proof.assumptions().iter().map(String::as_str));
            }
        }
        distinct(all)
    }

    pub fn ending(&self, direction: Direction) -> Option<&Ending> {
        match direction {
            Direction::Gain => Some(&self.gains),
            Direction::Loss => Some(&self.losses),
            Direction::Sideways => self.sideways.as_ref(),
        }
    }
}

impl Direction {
    pub const ALL: [Self; 3] = [Self::Gain, Self::Loss, Self::Sideways];

    pub fn between(before: Outcome, after: Outcome) -> Option<Self> {
        match (before, after) {
            _ if before == after => None,
            (_, Outcome::Allow) => Some(Self::Gain),
            (Outcome::Allow, _) => Some(Self::Loss),
            _ => Some(Self::Sideways),
        }
    }
}

impl Change {
    pub fn direction(&self) -> Direction {
        Direction::between(self.before, self.after).unwrap_or(Direction::Sideways)
    }

    /// The actions of the changes that go in one direction, sorted and each once.
    pub fn actions<'a>(
        changes: impl IntoIterator<Item = &'a Self>,
        direction: Direction,
    ) -> Vec<&'a str> {
        let wanted = changes.into_iter().filter(|change| change.direction() == direction);
        let actions: BTreeSet<&str> = wanted.map(|it| &*it.witness.request.action).collect();
        actions.into_iter().collect()
    }
}
