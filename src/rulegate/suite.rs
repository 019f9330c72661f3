//! A RuleGate fixture and its manifest as a `Suite`.

use std::any::Any;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::evaluate::NO_POLICY;
use super::manifest::Manifest;
use super::requirement::{Kind, Policy, Request, Requirement};
use super::{compare, fixture, mutants, write};
use crate::input::{Category, Diagnostic, Document, Files, Source, nearest};
use crate::model::{
    self, About, Answer, Case, Comparison, Detail, Edited, Example, Explanation, Mutant, NewTest,
    Outcome, PolicyTrace, Purpose, Reasons, Search, Suite, Truth,
};

pub(super) struct RuleGateSuite {
    source: Arc<Source>,
    pub(super) manifest: Manifest,
    pub(super) cases: Arc<[Case]>,
    pub(super) requests: Vec<Request>,
    policies: OnceLock<Vec<model::Policy>>,
}

pub(crate) fn load(
    files: &Files,
    document: &Document,
    purpose: Purpose,
    about: &mut About,
) -> Result<Box<dyn Suite>, Vec<Diagnostic>> {
    let manifest_path = fixture::manifest_path(document);
    let (fixture, manifest) = rayon::join(
        || fixture::read(document),
        || manifest_path.as_ref().map(|path| Manifest::load(files, path)),
    );
    let fixture = match (fixture, manifest_path) {
        (Err(_), Some(manifest)) if purpose == Purpose::Policies => fixture::Fixture {
            manifest,
            cases: Vec::new(),
            requests: Vec::new(),
            warnings: Vec::new(),
        },
        (fixture, _) => fixture?,
    };
    about.policies = Some(fixture.manifest);
    about.test_count = fixture.cases.len();
    let as_manifest_error = |mut error: Diagnostic| {
        error.category = Category::Manifest;
        error
    };
    let manifest = manifest
        .unwrap_or(Err(Vec::new()))
        .map_err(|errors| errors.into_iter().map(as_manifest_error).collect::<Vec<_>>())?;
    let suite = RuleGateSuite {
        source: Arc::clone(&document.source),
        manifest,
        cases: fixture.cases.into(),
        requests: fixture.requests,
        policies: OnceLock::new(),
    };
    about.warnings = fixture.warnings;
    about.warnings.extend(suite.manifest.warnings.iter().cloned().map(as_manifest_error));
    about.warnings.extend(suite.unrouted_denials());
    Ok(Box::new(suite))
}

impl RuleGateSuite {
    /// Tests that pass without reaching a policy, and do not say that they mean to.
    fn unrouted_denials(&self) -> impl Iterator<Item = Diagnostic> {
        const MOST_SUGGESTIONS: usize = 20;
        let unrouted = self.cases.iter().zip(&self.requests).filter(|(case, request)| {
            case.expect.outcome == Outcome::Deny
                && matches!(case.expect.reasons, Reasons::Unchecked)
                && self.manifest.position(&request.route).is_none()
        });
        unrouted.enumerate().map(|(count, (case, request))| {
            let spell =
                |(kind, action): &super::requirement::Route| format!("`{action}` on `{kind}`");
            let wanted = spell(&request.route);
            let routes = self.manifest.policies.iter().filter(|_| count < MOST_SUGGESTIONS);
            let guess = nearest(&wanted, routes.map(|policy| spell(&policy.route)));
            let guess = guess.map_or(String::new(), |route| format!("did you mean {route}? "));
            let message = format!("`{}` passes only because no policy is for {wanted}", case.id);
            Diagnostic::new(Category::Fixture, "NO_POLICY_REACHED", message)
                .help(format!(
                    "{guess}if that is the point, expect `failureCodes: \
                     [RULEGATE_NO_MATCHING_POLICY]`"
                ))
                .at(self.source.place(case.offset))
        })
    }
}

pub(super) fn decide(policy: Option<&Policy>, request: &Request) -> model::Decision {
    policy
        .map_or(NO_POLICY, |policy| policy.requirement.decide(request))
        .decision(policy.map(|it| &it.id))
}

impl Suite for RuleGateSuite {
    fn cases(&self) -> &Arc<[Case]> {
        &self.cases
    }

    fn source(&self) -> &Arc<Source> {
        &self.source
    }

    fn decide(&self, case: usize) -> Answer {
        let request = &self.requests[case];
        Ok(decide(self.manifest.policy(&request.route), request))
    }

    fn explain(&self, case: usize, detail: Detail) -> Option<Explanation> {
        let request = &self.requests[case];
        let policy = self.manifest.policy(&request.route);
        Some(Explanation::Requirements(
            policy.and_then(|it| it.requirement.explain(request, detail.values)),
        ))
    }

    fn policies(&self) -> &[model::Policy] {
        let describe = |policy: &Policy| model::Policy {
            id: policy.id.clone(),
            source: Arc::clone(&self.manifest.document.source),
            span: policy.span,
            conditions: policy.requirement.leaves().into_iter().map(|(_, span)| span).collect(),
            tries: 0,
            comment_mark: "#",
        };
        self.policies.get_or_init(|| self.manifest.policies.iter().map(describe).collect())
    }

    fn trace(&self, case: usize) -> Option<Vec<PolicyTrace>> {
        let request = &self.requests[case];
        let Some(policy) = self.manifest.position(&request.route) else { return Some(Vec::new()) };
        let truth = |outcome| match outcome {
            Outcome::Allow => Truth::True,
            Outcome::Deny => Truth::False,
            _ => Truth::Error,
        };
        let spans = &self.policies()[policy].conditions;
        let mut conditions = vec![Truth::Skipped; spans.len()];
        let verdict = self.manifest.policies[policy].requirement.observe(
            request,
            &mut |seen: &Requirement, verdict| {
                if let (Kind::Leaf(_), Ok(index)) = (&seen.kind, spans.binary_search(&seen.span)) {
                    conditions[index] = truth(verdict.outcome);
                }
            },
        );
        Some(vec![PolicyTrace {
            policy,
            result: truth(verdict.outcome),
            determined: true,
            conditions,
        }])
    }

    fn mutants(&self) -> Vec<Mutant> {
        mutants::list(&self.manifest)
    }

    fn edited(&self, mutant: &Mutant) -> Option<Box<dyn Edited + '_>> {
        let original = &self.manifest.policies[mutant.policy];
        Some(Box::new(EditedSuite {
            suite: self,
            original,
            edited: mutants::apply(original, mutant).ok()?,
        }))
    }

    fn can_prove(&self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn fixture_for(&self, path: &Path, tests: &[NewTest<'_>]) -> String {
        let tests = tests
            .iter()
            .filter_map(|test| Some((&*test.id, &*test.description, test.example.downcast_ref()?)));
        write::fixture(&self.manifest, path, tests)
    }

    fn compare(&self, old: &dyn Suite) -> Option<Comparison> {
        (old as &dyn Any).downcast_ref::<Self>().map(|old| compare::manifests(&old.manifest, self))
    }
}

struct EditedSuite<'s> {
    suite: &'s RuleGateSuite,
    original: &'s Policy,
    /// Nothing if the policy is deleted.
    edited: Option<Policy>,
}

impl Edited for EditedSuite<'_> {
    fn fails(&self, case: usize) -> Result<bool, Diagnostic> {
        let request = &self.suite.requests[case];
        let answer = || Ok(decide(self.edited.as_ref(), request));
        Ok(request.route == self.original.route
            && self.suite.cases[case].expect.mismatch(&answer()).is_some())
    }

    fn witness(&self) -> Search<Example> {
        let found = compare::any_difference(self.suite, self.original, self.edited.as_ref());
        found.map(|request| Box::new(request) as Example)
    }

    fn changes(&self, example: &Example) -> bool {
        example.downcast_ref::<Request>().is_some_and(|request| {
            request.route == self.original.route
                && decide(Some(self.original), request).outcome
                    != decide(self.edited.as_ref(), request).outcome
        })
    }
}
