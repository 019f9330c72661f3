//! Cedar as a policy language: each method of `Policies`, handed to the file that has it.

use precedent_base::input::ErrorList;
use precedent_base::model::{
    Decision, Explanation, Focus, Policies, PolicyOutline, PolicyTrace, Possible, ShortNames,
    Suspect, TestedRequest,
};

use crate::engine::{Claim, Project, Request, trace};
use crate::{explain, possible};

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
        possible::possible_results(self)
    }

    fn short_names(&self) -> ShortNames {
        explain::short_names(self)
    }

    fn explain(&self, request: &Request, focus: Focus<'_>) -> Explanation {
        Explanation::Policies(explain::explain(&self.policies, request, focus))
    }

    fn suspects(
        &self,
        failed: &[TestedRequest<'_, Request>],
        others: &[TestedRequest<'_, Request>],
        old: Option<&Self>,
    ) -> Vec<Vec<Suspect>> {
        explain::suspects::suspects(&self.policies, failed, others, old.map(|old| &*old.policies))
    }
}
