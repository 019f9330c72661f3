//! Cedar as a policy language: the traits of `model`, each method handed to the file that has it.

use std::path::Path;
use std::sync::Arc;

use super::analysis::edited::Edit;
use super::analysis::search::finder::Finder;
use super::analysis::{claims, explain, goals, mutants};
use super::engine::claim::Claim;
use super::engine::project::Project;
use super::engine::request::Request;
use super::engine::trace;
use super::formats::write;
use crate::input::{Diagnostic, ErrorList};
use crate::model::{
    Answer, Attempt, Case, Decision, Explanation, Focus, Mutant, Mutate, NewTest, Policies,
    PolicyOutline, PolicyTrace, Possible, Prove, Sample, Search, ShortNames, Wanted,
};

impl Policies for Project {
    type Request = Request;
    type Claim = Claim;

    fn outline(&self) -> Result<&[PolicyOutline], ErrorList> {
        self.policies.outline()
    }

    fn decide(&self, request: &Request) -> Decision {
        self.policies.as_they_are().decide(request)
    }

    fn trace(&self, request: &Request) -> Vec<PolicyTrace> {
        trace::trace(&self.policies, request)
    }

    /// Every request is tried against a policy once, and against a template once for each link.
    fn unlisted_misses(&self, policy: usize, traces: usize, listed: usize) -> usize {
        (self.policies.statements[policy].policies.len() * traces).saturating_sub(listed)
    }

    fn possible_results(&self) -> Vec<Vec<Possible>> {
        goals::possible_results(self)
    }

    fn short_names(&self) -> ShortNames {
        explain::short_names(self)
    }

    fn explain(&self, request: &Request, focus: Focus<'_>) -> Explanation {
        Explanation::Policies(explain::explain(&self.policies, request, focus))
    }
}

impl Prove for Project {
    type Finder<'a> = Finder<'a>;

    fn finder<'a>(&'a self, samples: Vec<Sample<'a, Request>>) -> Finder<'a> {
        Finder::new(self, samples)
    }

    fn can_prove(&self) -> Result<(), Diagnostic> {
        Finder::new(self, Vec::new()).can_prove()
    }

    fn check(finder: &Finder<'_>, claim: &Claim, case: &Case) -> Answer {
        match claim {
            Claim::Validation => Ok(finder.project.validity()),
            Claim::Answered(answered) => Ok(answered.decision()),
            Claim::ForAll(claim) => claims::decide(finder, claim, case),
        }
    }
}

impl Mutate for Project {
    type Edit = Edit;

    fn mutants(&self) -> Vec<Mutant> {
        mutants::list(self)
    }

    fn shares_policies(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.policies, &other.policies)
    }

    fn edit(&self, mutant: &Mutant) -> Option<Edit> {
        Edit::new(self, mutant)
    }

    fn decide_edited(&self, edit: &Edit, request: &Request) -> Option<Decision> {
        edit.decide(self, request)
    }

    fn refute(finder: &Finder<'_>, edit: &Edit, claim: &Claim) -> Attempt<()> {
        edit.refute(finder, claim)
    }

    fn tell_apart(finder: &Finder<'_>, edit: &Edit, wanted: Wanted) -> Search<Option<Request>> {
        edit.tell_apart(finder, wanted)
    }

    fn can_suggest(&self) -> Result<(), Diagnostic> {
        write::can_name(self)
    }

    fn fixture_for(&self, path: &Path, tests: &[NewTest<'_, Request>]) -> String {
        write::suggestions(self, path, tests)
    }
}
