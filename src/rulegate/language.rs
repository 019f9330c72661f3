//! RuleGate as a policy language: the traits of `model`.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;

use super::analysis::pair::Pair;
use super::analysis::{mutants, write};
use super::engine::evaluate::{Verdict, decide};
use super::engine::explain::explain;
use super::engine::requirement::{Kind, Policy, Request, Requirement};
use super::load::manifest::Manifest;
use crate::input::{Diagnostic, ErrorList, comments};
use crate::model::{
    Answer, Attempt, Case, Decision, Explanation, Focus, Mutant, Mutate, NewTest, Outcome,
    Policies, PolicyOutline, PolicyTrace, Possible, Prove, Sample, Search, ShortNames, Truth,
    Wanted,
};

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

impl Policies for Manifest {
    type Request = Request;
    type Claim = Infallible;

    fn outline(&self) -> Result<&[PolicyOutline], ErrorList> {
        let source = &self.document.source;
        let describe = |policy: &Policy| PolicyOutline {
            id: policy.id.clone(),
            source: Arc::clone(source),
            span: policy.span,
            conditions: policy.requirement.leaves().into_iter().map(|(_, span)| span).collect(),
            comments: comments::around(source, policy.span, "#"),
            links: Vec::new(),
        };
        Ok(self.outline.get_or_init(|| self.policies.iter().map(describe).collect()))
    }

    fn decide(&self, request: &Request) -> Decision {
        decide(self.policy(&request.route), request)
    }

    fn trace(&self, request: &Request) -> Vec<PolicyTrace> {
        let (Some(policy), Ok(outline)) = (self.position(&request.route), self.outline()) else {
            return Vec::new();
        };
        let spans = &outline[policy].conditions;
        let mut conditions = vec![Truth::Skipped; spans.len()];
        let mut record = |seen: &Requirement, verdict: Verdict| {
            if let (Kind::Leaf(_), Ok(index)) = (&seen.kind, spans.binary_search(&seen.span)) {
                conditions[index] = truth(verdict.outcome);
            }
        };
        let verdict = self.policies[policy].requirement.observe(request, &mut record);
        vec![PolicyTrace { policy, result: truth(verdict.outcome), determined: true, conditions }]
    }

    /// A request is routed to one policy, and the others are not tried at all.
    fn unlisted_misses(&self, _policy: usize, _traces: usize, _listed: usize) -> usize {
        0
    }

    /// There is no schema to rule anything out.
    fn possible_results(&self) -> Vec<Vec<Possible>> {
        let both = |policy: &Policy| vec![Possible::BOTH; policy.requirement.leaves().len()];
        self.policies.iter().map(both).collect()
    }

    fn short_names(&self) -> ShortNames {
        ShortNames::default()
    }

    fn explain(&self, request: &Request, _: Focus<'_>) -> Explanation {
        Explanation::Requirements(
            self.policy(&request.route)
                .and_then(|it| explain(&it.requirement, request, &self.document.source)),
        )
    }
}

impl Prove for Manifest {
    type Finder<'a> = Finder<'a>;

    fn finder<'a>(&'a self, samples: Vec<Sample<'a, Request>>) -> Finder<'a> {
        Finder { manifest: self, samples }
    }

    fn can_prove(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn check(_: &Finder<'_>, claim: &Infallible, _: &Case) -> Answer {
        match *claim {}
    }
}

impl Mutate for Manifest {
    type Edit = Edit;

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

    fn decide_edited(&self, edit: &Edit, request: &Request) -> Option<Decision> {
        if request.route != self.policies[edit.original].route {
            return None;
        }
        Some(decide(edit.edited.as_ref(), request))
    }

    fn refute(_: &Finder<'_>, _: &Edit, claim: &Infallible) -> Attempt<()> {
        match *claim {}
    }

    fn tell_apart(finder: &Finder<'_>, edit: &Edit, _: Wanted) -> Search<Option<Request>> {
        let original = &finder.manifest.policies[edit.original];
        let pair =
            Pair::new(&original.route, Some(original), edit.edited.as_ref(), &finder.samples);
        Search::through([pair.any_difference().map(Some)], Vec::new)
    }

    fn can_suggest(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn fixture_for(&self, path: &Path, tests: &[NewTest<'_, Request>]) -> String {
        write::fixture(self, path, tests)
    }
}

fn truth(outcome: Outcome) -> Truth {
    match outcome {
        Outcome::Allow => Truth::True,
        Outcome::Deny => Truth::False,
        Outcome::Indeterminate | Outcome::Valid | Outcome::Invalid => Truth::Error,
    }
}
