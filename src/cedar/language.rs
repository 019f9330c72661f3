//! Cedar as a policy language: the traits of `language`, each method handed to the file that has it.

use std::path::Path;
use std::sync::Arc;

use precedent_base::input::Diagnostic;
use precedent_base::model::{Case, Decision, Mutant, NewTest, Sample, Search};
use precedent_cedar::engine::{Claim, Project, Request};
use precedent_cedar::formats::write;
use precedent_proof::Proof;

use super::analysis::edited::{Baseline, Edit};
use super::analysis::search::finder::Finder;
use super::analysis::{claims, mutants};
use crate::language::{Checked, Mutate, Prove, Wanted};

impl Prove for Project {
    type Finder<'a> = Finder<'a>;

    fn finder<'a>(&'a self, samples: Vec<Sample<'a, Request>>) -> Finder<'a> {
        Finder::new(self, samples)
    }

    fn can_prove(&self) -> Result<(), Diagnostic> {
        Finder::new(self, Vec::new()).can_prove()
    }

    fn check(finder: &Finder<'_>, claim: &Claim, case: &Case) -> Checked<Request> {
        match claim {
            Claim::Validation => Ok((finder.project.validity(), None)),
            Claim::Answered(answered) => Ok((answered.decision(), None)),
            Claim::ForAll(claim) => claims::decide(finder, claim, case),
        }
    }
}

impl Mutate for Project {
    type Edit = Edit;
    type Baseline<'r> = Baseline<'r>;
    type Proof = Proof;

    fn mutants(&self) -> Vec<Mutant> {
        mutants::list(self)
    }

    fn shares_policies(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.policies, &other.policies)
    }

    fn edit(&self, mutant: &Mutant) -> Option<Edit> {
        Edit::new(self, mutant)
    }

    fn baseline(request: &Request) -> Baseline<'_> {
        Baseline::new(request)
    }

    fn decide_edited(&self, edit: &Edit, baseline: &Baseline<'_>) -> Option<Decision> {
        edit.decide(self, baseline)
    }

    fn refuted(
        finder: &Finder<'_>,
        edit: &Edit,
        claims: &[&Claim],
    ) -> Result<Option<usize>, String> {
        edit.refuted(finder, claims)
    }

    fn tell_apart(
        finder: &Finder<'_>,
        edit: &Edit,
        wanted: Wanted,
    ) -> Search<Option<Request>, Proof> {
        edit.tell_apart(finder, wanted)
    }

    fn can_suggest(&self) -> Result<(), Diagnostic> {
        write::can_name(self)
    }

    fn fixture_for(&self, path: &Path, tests: &[NewTest<'_, Request>]) -> String {
        write::suggestions(self, path, tests)
    }
}
