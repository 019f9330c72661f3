//! RuleGate as a policy language: the traits of `language`.

use std::convert::Infallible;
use std::path::Path;

use precedent_base::input::Diagnostic;
use precedent_base::model::{Case, Decision, Mutant, NewTest, Sample, Search};
use precedent_rulegate::analysis::pair::Pair;
use precedent_rulegate::analysis::{mutants, write};
use precedent_rulegate::engine::evaluate::decide;
use precedent_rulegate::engine::requirement::{Policy, Request};
use precedent_rulegate::{Manifest, Proof};

use crate::language::{Checked, Mutate, Prove, Wanted};

/// A manifest, and the requests that searches start from.
#[derive(Debug)]
pub(crate) struct Finder<'a> {
    manifest: &'a Manifest,
    samples: Vec<Sample<'a, Request>>,
}

/// One policy after an edit.
#[derive(Debug)]
pub(crate) struct Edit {
    /// An index into the manifest's policies.
    original: usize,
    /// Nothing if the policy is deleted.
    edited: Option<Policy>,
}

impl Prove for Manifest {
    type Finder<'a> = Finder<'a>;

    fn finder<'a>(&'a self, samples: Vec<Sample<'a, Request>>) -> Finder<'a> {
        Finder { manifest: self, samples }
    }

    fn can_prove(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn check(_: &Finder<'_>, claim: &Infallible, _: &Case) -> Checked<Request> {
        match *claim {}
    }
}

impl Mutate for Manifest {
    type Edit = Edit;
    type Baseline<'r> = &'r Request;
    type Proof = Proof;

    const MOST_TESTS: usize = precedent_rulegate::MOST_TESTS;

    fn mutants(&self) -> Vec<Mutant> {
        mutants::list(self)
    }

    fn shares_policies(&self, other: &Self) -> bool {
        self.document.source.path == other.document.source.path
    }

    fn edit(&self, mutant: &Mutant) -> Option<Edit> {
        let edited = mutants::apply(&self.policies[mutant.policy], mutant).ok()?;
        Some(Edit { original: mutant.policy, edited })
    }

    fn baseline(request: &Request) -> &Request {
        request
    }

    fn decide_edited(&self, edit: &Edit, request: &&Request) -> Option<Decision> {
        if request.route != self.policies[edit.original].route {
            return None;
        }
        Some(decide(edit.edited.as_ref(), request))
    }

    fn refuted(_: &Finder<'_>, _: &Edit, _: &[&Infallible]) -> Result<Option<usize>, String> {
        Ok(None)
    }

    fn tell_apart(finder: &Finder<'_>, edit: &Edit, _: Wanted) -> Search<Option<Request>, Proof> {
        let original = &finder.manifest.policies[edit.original];
        let pair =
            Pair::new(&original.route, Some(original), edit.edited.as_ref(), &finder.samples);
        pair.any_difference().map(Some)
    }

    fn can_suggest(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn fixture_for(&self, path: &Path, tests: &[NewTest<'_, Request>]) -> String {
        write::fixture(self, path, tests)
    }
}
