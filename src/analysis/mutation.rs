//! Makes each small mistake in turn, and sees whether a test notices.

mod campaign;
mod reached;
mod steps;
mod survivors;

use std::path::PathBuf;

use precedent_base::input::{Diagnostic, Position};
use precedent_base::model::Mutant;

use super::exemptions::Exemption;
use super::run::Run;
use super::suggest::Suggestions;
use super::{Percent, Shard};

pub(crate) use campaign::Campaign;

/// What the user asked of `mutate`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub(crate) list: bool,
    pub(crate) prove: bool,
    pub(crate) suggest: Option<PathBuf>,
    pub(crate) shard: Option<Shard>,
    pub(crate) min_score: Option<Percent>,
    pub(crate) coverage: bool,
}

/// The result of `mutate`.
#[derive(Debug, Default)]
pub(crate) struct Mutation {
    pub(crate) options: Options,
    /// The test run on the unmutated policies.
    pub(crate) baseline: Run,
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// Those that can widen access first, then by place.
    pub(crate) trials: Vec<Trial>,
    /// Whether the trials were printed as they were settled.
    pub(crate) are_trials_printed: bool,
    pub(crate) exemptions: Vec<Exemption>,
    pub(crate) suggestions: Option<Suggestions>,
    /// What the proofs of equivalence rest on.
    pub(crate) assumptions: Vec<String>,
}

/// A mutant, and what became of it.
#[derive(Debug)]
pub(crate) struct Trial {
    pub(crate) mutant: Mutant,
    pub(crate) status: Status,
    /// The id of a test that fails.
    pub(crate) killed_by: Option<String>,
    /// Where its policy or template starts.
    pub(crate) policy: Position,
    /// The suites that contain the policy, each with the policy's index in that suite.
    users: Vec<(usize, usize)>,
}

/// Whether the tests notice a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Listed,
    Killed,
    /// The schema rejects it.
    Invalid,
    /// It is proved to change no decision.
    Equivalent,
    Survived,
}

impl Mutation {
    pub(crate) fn count(&self, status: Status) -> usize {
        self.trials.iter().filter(|trial| trial.status == status).count()
    }

    /// Nothing unless mutants were tried.
    pub(crate) fn score(&self) -> Option<Percent> {
        if self.count(Status::Listed) == self.trials.len() {
            return None;
        }
        let (killed, survived) = (self.count(Status::Killed), self.count(Status::Survived));
        Some(if survived == 0 { Percent(100.0) } else { Percent::of(killed, killed + survived) })
    }

    pub(crate) fn all_errors(&self) -> Vec<&Diagnostic> {
        self.baseline.all_errors().into_iter().chain(&self.errors).collect()
    }

    pub(crate) fn all_warnings(&self) -> Vec<&Diagnostic> {
        self.baseline.all_warnings().into_iter().chain(&self.warnings).collect()
    }

    pub(crate) fn meets_minimum(&self) -> bool {
        self.options.min_score.is_none_or(|minimum| self.score() >= Some(minimum))
    }

    pub(crate) fn is_success(&self) -> bool {
        self.all_errors().is_empty() && self.meets_minimum()
    }
}

/// Puts the mutants that can widen access first, and then goes by place.
pub(crate) fn sort(trials: &mut [Trial]) {
    trials.sort_by_cached_key(|Trial { mutant, .. }| {
        (mutant.shift, mutant.source.position(mutant.span.start))
    });
}
