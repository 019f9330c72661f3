//! The trait that a policy language implements to decide and explain requests.

use super::{
    Decision, Explanation, Focus, PolicyOutline, PolicyTrace, Possible, ShortNames, Suspect,
    TestedRequest,
};
use crate::input::ErrorList;

/// Policies, with their schema and base data.
pub trait Policies: Send + Sync {
    type Request: Send + Sync;
    /// What a test can say about more than one request.
    type Claim: Send + Sync;

    /// Fails if a policy cannot be taken apart, since no measure of the rest would mean much.
    fn outline(&self) -> Result<&[PolicyOutline], ErrorList>;

    fn decide(&self, request: &Self::Request) -> Decision;

    /// Which conditions were true, false or in error on this request. A policy that is not
    /// listed was not tried, or failed its first condition.
    fn trace(&self, request: &Self::Request) -> Vec<PolicyTrace>;

    /// How often a policy failed its first condition, given that it appears in `listed` of `traces`
    /// traces.
    fn unlisted_misses(&self, policy: usize, traces: usize, listed: usize) -> usize;

    /// For each condition of each policy in the outline, the results that some request can give it.
    fn possible_results(&self) -> Vec<Vec<Possible>>;

    fn short_names(&self) -> ShortNames;

    fn explain(&self, request: &Self::Request, focus: Focus<'_>) -> Explanation;

    /// For each failed test, the policies that may be at fault, best first. The suite's `others`
    /// and an `old` version help to rank them. There are none where one policy decides a request.
    fn suspects(
        &self,
        failed: &[TestedRequest<'_, Self::Request>],
        _others: &[TestedRequest<'_, Self::Request>],
        _old: Option<&Self>,
    ) -> Vec<Vec<Suspect>> {
        vec![Vec::new(); failed.len()]
    }
}

/// A request that the user wrote.
#[derive(Debug)]
pub struct Sample<'a, R> {
    /// The id of its test.
    pub id: &'a str,
    pub request: &'a R,
}

/// A test to be written to a fixture.
#[derive(Debug)]
pub struct NewTest<'a, R> {
    pub id: String,
    pub description: String,
    pub request: &'a R,
}
