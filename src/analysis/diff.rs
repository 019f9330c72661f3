//! Turns a comparison of two versions into a verdict.

use foldhash::HashSet;

use crate::input::{Category, Diagnostic};
use crate::model::{Change, Direction, Loaded};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum FailOn {
    Any,
    Widened,
    Narrowed,
    Never,
}

pub(crate) struct Diff {
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// Gains first, then by action and by the policies responsible.
    pub(crate) changes: Vec<Change>,
    /// Why changes may have been missed, and of which kinds.
    doubts: Vec<(Direction, String)>,
    pub(crate) is_unchanged: bool,
    /// What the request's first part is called in this language.
    pub(crate) principal_key: &'static str,
    pub(crate) shows_values: bool,
    fail_on: FailOn,
}

impl Diff {
    pub(crate) fn new(
        old: Loaded,
        new: Loaded,
        principal_key: &'static str,
        fail_on: FailOn,
    ) -> Self {
        let mut diff = Self {
            errors: Vec::new(),
            warnings: new.about.warnings,
            changes: Vec::new(),
            doubts: Vec::new(),
            is_unchanged: false,
            principal_key,
            shows_values: false,
            fail_on,
        };
        // The old version may have named a policy file that the new one has dropped.
        for guess in old.about.warnings.iter().filter(|it| it.code == "OLD_FIXTURE_MISSING") {
            diff.doubts
                .extend([Direction::Gain, Direction::Loss].map(|it| (it, guess.message.clone())));
        }
        let in_old = |mut error: Diagnostic| {
            error.message = format!("in the old version: {}", error.message);
            error
        };
        match (new.suite, old.suite) {
            (Err(errors), _) => diff.errors = errors,
            (_, Err(errors)) => diff.errors = errors.into_iter().map(in_old).collect(),
            (Ok(new), Ok(old)) => match new.compare(&*old) {
                Some(comparison) => {
                    diff.changes = comparison.changes;
                    diff.doubts.extend(comparison.doubts);
                    diff.is_unchanged = comparison.is_unchanged && diff.doubts.is_empty();
                }
                None => diff.errors.push(Diagnostic::new(
                    Category::Analysis,
                    "LANGUAGES_DIFFER",
                    "the two fixtures are not in the same policy language",
                )),
            },
        }
        diff.changes.sort_by(|a, b| {
            (a.direction(), &a.witness.request.action, &a.policies).cmp(&(
                b.direction(),
                &b.witness.request.action,
                &b.policies,
            ))
        });
        diff
    }

    pub(crate) fn found(&self, direction: Direction) -> bool {
        self.changes.iter().any(|change| change.direction() == direction)
    }

    pub(crate) fn verdict(&self) -> &'static str {
        match (self.found(Direction::Gain), self.found(Direction::Loss)) {
            (true, false) => "widened",
            (false, true) => "narrowed",
            _ if !self.changes.is_empty() => "mixed",
            _ if self.is_proved() => "equivalent",
            _ => "undecided",
        }
    }

    /// Whether every kind of change that is not listed has been ruled out.
    pub(crate) fn is_proved(&self) -> bool {
        self.doubts.is_empty() && self.errors.is_empty()
    }

    pub(crate) fn doubts(&self) -> Vec<&str> {
        let mut seen = HashSet::default();
        self.doubts.iter().map(|(_, why)| why.as_str()).filter(|why| seen.insert(*why)).collect()
    }

    /// A kind of change that is gated passes only if it has been ruled out.
    pub(crate) fn is_success(&self) -> bool {
        let ruled_out = |direction| {
            !self.found(direction) && self.doubts.iter().all(|(doubted, _)| *doubted != direction)
        };
        self.errors.is_empty()
            && match self.fail_on {
                FailOn::Never => true,
                _ if self.verdict() == "undecided" => false,
                FailOn::Any => self.changes.is_empty(),
                FailOn::Widened => ruled_out(Direction::Gain),
                FailOn::Narrowed => ruled_out(Direction::Loss),
            }
    }

    /// The kind of change that fails the run although none was found.
    pub(crate) fn gate_in_doubt(&self) -> Option<Direction> {
        let gated = match self.fail_on {
            FailOn::Widened => Direction::Gain,
            FailOn::Narrowed => Direction::Loss,
            FailOn::Any | FailOn::Never => return None,
        };
        (!self.is_success() && !self.found(gated)).then_some(gated)
    }

    /// Changes with the same direction, action and responsible policies.
    pub(crate) fn groups(&self) -> impl Iterator<Item = &[Change]> {
        self.changes.chunk_by(|a, b| {
            a.direction() == b.direction()
                && a.witness.request.action == b.witness.request.action
                && a.policies == b.policies
        })
    }
}
