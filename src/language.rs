//! The traits that a policy language implements for claims and for mutation.

use std::path::Path;

use precedent_base::input::Diagnostic;
use precedent_base::model::{Case, Decision, Mutant, NewTest, Policies, Proof, Sample, Search};

/// Policies about which something can be said for all requests.
pub(crate) trait Prove: Policies {
    /// Searches for requests, starting from samples.
    type Finder<'a>: Send + Sync
    where
        Self: 'a;

    fn finder<'a>(&'a self, samples: Vec<Sample<'a, Self::Request>>) -> Self::Finder<'a>;

    /// Fails, saying what is missing, if nothing can be proved about these policies.
    fn can_prove(&self) -> Result<(), Diagnostic>;

    fn check(finder: &Self::Finder<'_>, claim: &Self::Claim, case: &Case)
    -> Checked<Self::Request>;
}

/// The decision on a claim, with the counterexample's request if there is one.
pub(crate) type Checked<R> = Result<(Decision, Option<R>), Diagnostic>;

/// Policies in which small mistakes can be made.
pub(crate) trait Mutate: Prove {
    /// A mutant, parsed and ready to decide with.
    type Edit: Send + Sync;
    /// A request, with what is worked out once for all the edits that it is decided with.
    type Baseline<'r>: Send + Sync;
    type Proof: Proof;

    /// How many tests one fixture can hold.
    const MOST_TESTS: usize = usize::MAX;

    fn mutants(&self) -> Vec<Mutant>;

    /// Whether mutants and edits of these policies are good for the other as well.
    fn shares_policies(&self, other: &Self) -> bool;

    /// Nothing if the policies no longer validate.
    fn edit(&self, mutant: &Mutant) -> Option<Self::Edit>;

    fn baseline(request: &Self::Request) -> Self::Baseline<'_>;

    /// The decision with the edit. Nothing where it is plain that the edit changes no part of it.
    fn decide_edited(&self, edit: &Self::Edit, baseline: &Self::Baseline<'_>) -> Option<Decision>;

    /// The index of a claim that fails with the edit, of some that hold without it. An error says
    /// why it is not known whether one does.
    fn refuted(
        finder: &Self::Finder<'_>,
        edit: &Self::Edit,
        claims: &[&Self::Claim],
    ) -> Result<Option<usize>, String>;

    /// Looks for a request whose outcome the edit changes. Not every such case fits in a test.
    fn tell_apart(
        finder: &Self::Finder<'_>,
        edit: &Self::Edit,
        wanted: Wanted,
    ) -> Search<Option<Self::Request>, Self::Proof>;

    /// Fails, saying why, if no fixture could name these policies.
    fn can_suggest(&self) -> Result<(), Diagnostic>;

    /// The text of a fixture to be saved at `path`, whose tests expect today's decisions.
    fn fixture_for(&self, path: &Path, tests: &[NewTest<'_, Self::Request>]) -> String;
}

/// How much work a request that is found deserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wanted {
    /// It only matters that there is one.
    Any,
    /// People will read it, so it should look like their own data.
    Readable,
}
