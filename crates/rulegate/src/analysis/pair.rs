//! Two versions of the policy for one route, and requests that tell them apart.

use precedent_base::model::{
    Change, Direction, Origin, Outcome, RequestNames, Sample, Search, Witness,
};

use super::request_edit::{self, RequestEdit, bare_request};
use super::search::Proof;
use super::{facts, search};
use crate::engine::evaluate::decide;
use crate::engine::requirement::{Leaf, Operand, Policy, Request, Route};

/// The old and the new policy for a route. A version without one denies.
#[derive(Debug)]
pub struct Pair<'a> {
    route: &'a Route,
    old: Option<&'a Policy>,
    new: Option<&'a Policy>,
    /// The user's tests of this route.
    pub(super) tests: Vec<&'a Sample<'a, Request>>,
}

/// A request, and how it was found.
#[derive(Debug)]
pub(super) struct Example<'a> {
    origin: Origin,
    /// The test that it is based on.
    test: Option<&'a str>,
    edits: Vec<RequestEdit>,
    request: Request,
}

impl<'a> Pair<'a> {
    pub fn new(
        route: &'a Route,
        old: Option<&'a Policy>,
        new: Option<&'a Policy>,
        samples: &'a [Sample<'a, Request>],
    ) -> Self {
        let tests = samples.iter().filter(|sample| sample.request.route == *route).collect();
        Self { route, old, new, tests }
    }

    /// A request whose outcome changes. If possible it avoids names that only the new version has,
    /// since a mutant's misspelt role would confuse the reader of a test.
    pub fn any_difference(&self) -> Search<Request, Proof> {
        let mut attempts = Vec::new();
        for direction in Direction::ALL {
            match self.search(direction).map(|example| example.request) {
                Search::Found(request) if !self.uses_new_name(&request) => {
                    return Search::Found(request);
                }
                attempt => attempts.push(attempt),
            }
        }
        search::first(attempts)
    }

    /// The changes that the user's own tests show.
    pub(super) fn tested_changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        for test in &self.tests {
            let (origin, request) = (Origin::Test, test.request.clone());
            let example = Example { origin, test: Some(test.id), edits: Vec::new(), request };
            changes.extend(self.change(&example));
        }
        changes
    }

    pub(super) fn search(&self, direction: Direction) -> Search<Example<'a>, Proof> {
        // An allowed request has all that the policy reads, so it needs the fewest changes.
        let is_allowed = |test: &&&Sample<'_, Request>| {
            let (before, after) = self.outcomes(test.request);
            before == Outcome::Allow || after == Outcome::Allow
        };
        let test = self.tests.iter().find(is_allowed).or(self.tests.first());
        let base = test.map_or_else(|| bare_request(self.route), |test| test.request.clone());
        let goal = |before, after| Direction::between(before, after) == Some(direction);
        let [old, new] = [self.old, self.new].map(|policy| policy.map(|it| &it.requirement));
        search::find(old, new, &base, &goal).map(|edits| Example {
            origin: Origin::Search,
            test: test.map(|test| test.id),
            request: request_edit::apply(&base, &edits),
            edits,
        })
    }

    /// Nothing if both versions give the example the same outcome.
    pub(super) fn change(&self, example: &Example<'_>) -> Option<Change> {
        let request = &example.request;
        let (before, after) = self.outcomes(request);
        if before == after {
            return None;
        }
        let (resource_type, action) = self.route;
        let witness = Witness {
            breakers: Vec::new(),
            request: RequestNames {
                principal: request.subject.to_string(),
                action: action.to_string(),
                resource: resource_type.to_string(),
            },
            origin: example.origin,
            test: example.test.map(str::to_owned),
            context_of: None,
            reads_context: false,
            facts: facts::of(request, &example.edits, &self.edited_conditions()),
            links: Vec::new(),
            as_test: None,
        };
        let policies = self.new.or(self.old).map(|policy| policy.id.clone()).into_iter().collect();
        Some(Change { witness, before, after, policies, causes: Vec::new() })
    }

    /// Whether a request keeps its outcome, and gets other failure codes.
    pub(super) fn changes_only_codes(&self, request: &Request) -> bool {
        let (before, after) = (decide(self.old, request), decide(self.new, request));
        before.outcome == after.outcome && before.reasons != after.reasons
    }

    fn outcomes(&self, request: &Request) -> (Outcome, Outcome) {
        (decide(self.old, request).outcome, decide(self.new, request).outcome)
    }

    /// The conditions that only one version has. If they were only rearranged, all of them.
    fn edited_conditions(&self) -> Vec<&'a Leaf> {
        let (old, new) = (conditions(self.old), conditions(self.new));
        let removed = old.iter().filter(|leaf| !new.contains(leaf));
        let added = new.iter().filter(|leaf| !old.contains(leaf));
        let edited: Vec<&Leaf> = removed.chain(added).copied().collect();
        if edited.is_empty() { new } else { edited }
    }

    fn uses_new_name(&self, request: &Request) -> bool {
        let mut used: Vec<&str> =
            request.roles.iter().chain(&request.permissions).map(|name| &**name).collect();
        used.extend(request.attributes.iter().flat_map(|(_, value)| value.strings()));
        let old_names = names(self.old);
        let mut new_names = names(self.new);
        new_names.retain(|name| !old_names.contains(name));
        used.iter().any(|text| new_names.iter().any(|name| text.contains(name)))
    }
}

fn conditions(policy: Option<&Policy>) -> Vec<&Leaf> {
    let leaves = policy.map(|policy| policy.requirement.leaves()).unwrap_or_default();
    leaves.into_iter().map(|(leaf, _)| leaf).collect()
}

/// The roles, permissions and strings that a policy spells out.
fn names(policy: Option<&Policy>) -> Vec<&str> {
    let mut names: Vec<&str> = Vec::new();
    for leaf in conditions(policy) {
        match leaf {
            Leaf::Role(name) | Leaf::Permission(name) => names.push(name),
            Leaf::Compare { left, right, .. } => {
                for operand in [left].into_iter().chain(right) {
                    if let Operand::Literal(value) = operand {
                        names.extend(value.strings());
                    }
                }
            }
            Leaf::TimeWindow { .. } | Leaf::DateTimeWindow { .. } | Leaf::ContextAge { .. } => {}
        }
    }
    names
}
