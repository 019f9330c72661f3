//! RuleGate as a policy language: the trait `Policies`.

use std::convert::Infallible;
use std::sync::Arc;

use precedent_base::input::{ErrorList, comments};
use precedent_base::model::{
    Decision, Explanation, Focus, Outcome, Policies, PolicyOutline, PolicyTrace, Possible,
    ShortNames, Truth,
};

use super::engine::evaluate::{Verdict, decide};
use super::engine::explain::explain;
use super::engine::requirement::{Kind, Policy, Request, Requirement};
use super::load::manifest::Manifest;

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

    /// RuleGate has no schema, so every condition can be true or false.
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

fn truth(outcome: Outcome) -> Truth {
    match outcome {
        Outcome::Allow => Truth::True,
        Outcome::Deny => Truth::False,
        Outcome::Indeterminate | Outcome::Valid | Outcome::Invalid => Truth::Error,
    }
}
