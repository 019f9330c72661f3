//! Requests that tell two versions of a policy apart: the user's tests first, then changes to them.

use rayon::prelude::*;

use super::domain::{self, Setting};
use super::manifest::Manifest;
use super::requirement::{Policy, Request, Route};
use super::search;
use super::suite::{RuleGateSuite, decide};
use super::time::Instant;
use crate::model::{Change, Comparison, Direction, Origin, Outcome, RequestNames, Search, Witness};

const DIRECTIONS: [Direction; 3] = [Direction::Gain, Direction::Loss, Direction::Sideways];

pub(super) fn manifests(old: &Manifest, new: &RuleGateSuite) -> Comparison {
    let deleted =
        old.policies.iter().filter(|policy| new.manifest.position(&policy.route).is_none());
    let policies: Vec<&Policy> = new.manifest.policies.iter().chain(deleted).collect();
    let pairs = policies.par_iter().map(|policy| {
        Pair::new(new, policy, [old, &new.manifest].map(|it| it.policy(&policy.route)))
    });
    let mut all = Comparison::default();
    for one in pairs.map(|pair| pair.compare()).collect::<Vec<_>>() {
        all.changes.extend(one.changes);
        all.doubts.extend(one.doubts);
    }
    all
}

pub(super) fn any_difference(
    suite: &RuleGateSuite,
    old: &Policy,
    new: Option<&Policy>,
) -> Search<Request> {
    let pair = Pair::new(suite, old, [Some(old), new]);
    let found = Search::first(DIRECTIONS.into_iter().map(|direction| pair.search(direction)));
    found.map(|(_, request, _)| request)
}

/// A request for a route that has nothing else in it.
pub(super) fn bare_request(route: &Route) -> Request {
    Request {
        subject: "someone".into(),
        roles: Vec::new(),
        permissions: Vec::new(),
        route: route.clone(),
        resource: None,
        attributes: Vec::new(),
        now: Instant::ORDINARY,
    }
}

struct Pair<'a> {
    /// Whichever version names the route.
    policy: &'a Policy,
    sides: [Option<&'a Policy>; 2],
    tests: Vec<(&'a str, &'a Request)>,
}

impl<'a> Pair<'a> {
    fn new(suite: &'a RuleGateSuite, policy: &'a Policy, sides: [Option<&'a Policy>; 2]) -> Self {
        let tests = suite.cases.iter().map(|case| &*case.id).zip(&suite.requests);
        Self {
            policy,
            sides,
            tests: tests.filter(|(_, request)| request.route == policy.route).collect(),
        }
    }

    fn outcomes(&self, request: &Request) -> [Outcome; 2] {
        self.sides.map(|side| decide(side, request).outcome)
    }

    fn compare(&self) -> Comparison {
        let tested = self
            .tests
            .iter()
            .filter_map(|(id, request)| self.change(Origin::Test, Some(id), request, &[]));
        let mut comparison =
            Comparison { is_unchanged: false, changes: tested.collect(), doubts: Vec::new() };
        for direction in DIRECTIONS {
            if comparison.changes.iter().any(|change| change.direction() == direction) {
                continue;
            }
            match self.search(direction) {
                Search::Found((test, request, settings)) => {
                    comparison.changes.extend(self.change(
                        Origin::Search,
                        test,
                        &request,
                        &settings,
                    ));
                }
                Search::Impossible => {}
                Search::Unknown(why) => {
                    comparison.doubts.push((direction, format!("`{}`: {why}", self.policy.id)))
                }
            }
        }
        comparison
    }

    fn search(&self, direction: Direction) -> Search<(Option<&'a str>, Request, Vec<Setting>)> {
        // An allowed request has all that the policy reads, so it needs the fewest changes.
        let allowed =
            self.tests.iter().find(|(_, request)| self.outcomes(request).contains(&Outcome::Allow));
        let test = allowed.or(self.tests.first());
        let base = test
            .map_or_else(|| bare_request(&self.policy.route), |(_, request)| (*request).clone());
        let sides = self.sides.map(|side| side.map(|policy| &policy.requirement));
        let found = search::find(sides, &base, |before, after| {
            Direction::between(before, after) == Some(direction)
        });
        found.map(|settings| (test.map(|(id, _)| *id), domain::apply(&base, &settings), settings))
    }

    fn change(
        &self,
        origin: Origin,
        test: Option<&str>,
        request: &Request,
        settings: &[Setting],
    ) -> Option<Change> {
        let [before, after] = self.outcomes(request);
        let (resource, action) = &request.route;
        let witness = || Witness {
            request: RequestNames {
                principal: request.subject.to_string(),
                action: action.to_string(),
                resource: resource.to_string(),
            },
            origin,
            test: test.map(str::to_owned),
            context_of: None,
            facts: settings.iter().map(Setting::fact).collect(),
            as_test: None,
        };
        (before != after).then(|| Change {
            witness: witness(),
            before,
            after,
            policies: vec![self.policy.id.clone()],
        })
    }
}
