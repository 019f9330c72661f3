//! Requests that tell two versions of a policy apart: the user's tests first, then changes to them.

use rayon::prelude::*;
use std::collections::BTreeSet;

use super::domain::{self, RequestEdit};
use super::search;
use crate::model::{
    Attempt, Cause, Change, Comparer, Differences, Direction, Ending, Origin, Outcome,
    RequestNames, Sample, Witness,
};
use crate::rulegate::engine::evaluate::decide;
use crate::rulegate::engine::requirement::{Policy, Request, Route};
use crate::rulegate::engine::time::Instant;
use crate::rulegate::load::manifest::Manifest;

const DIRECTIONS: [Direction; 3] = [Direction::Gain, Direction::Loss, Direction::Sideways];

/// A manifest, and the requests that searches start from.
pub(crate) struct Finder<'a> {
    pub(crate) manifest: &'a Manifest,
    pub(crate) samples: Vec<Sample<'a, Request>>,
}

/// Two versions of a manifest.
pub(crate) struct Versions<'a> {
    old: &'a Manifest,
    new: Finder<'a>,
}

#[derive(Default)]
struct Comparison {
    changes: Vec<Change>,
    undecided: Vec<(Direction, String)>,
}

impl<'a> Versions<'a> {
    pub(crate) fn new(
        old: &'a Manifest,
        manifest: &'a Manifest,
        samples: Vec<Sample<'a, Request>>,
    ) -> Self {
        Self { old, new: Finder { manifest, samples } }
    }
}

impl Comparer for Versions<'_> {
    fn causes(&self) -> Vec<Cause> {
        Vec::new()
    }

    fn differences(&self, _made: &BTreeSet<usize>) -> Differences {
        let (old, new) = (self.old, &self.new);
        let deleted =
            old.policies.iter().filter(|policy| new.manifest.position(&policy.route).is_none());
        let policies: Vec<&Policy> = new.manifest.policies.iter().chain(deleted).collect();
        let pairs = policies.par_iter().map(|policy| {
            Pair::new(new, policy, [old, new.manifest].map(|it| it.policy(&policy.route)))
        });
        let mut all = Comparison::default();
        for one in pairs.map(|pair| pair.compare()).collect::<Vec<_>>() {
            all.changes.extend(one.changes);
            all.undecided.extend(one.undecided);
        }
        let ending = |direction| {
            Ending::of(
                all.undecided
                    .iter()
                    .filter(|(it, _)| *it == direction)
                    .map(|(_, why)| Attempt::GaveUp(why.clone())),
                Vec::new(),
            )
        };
        Differences {
            gains: ending(Direction::Gain),
            losses: ending(Direction::Loss),
            sideways: ending(Direction::Sideways),
            changes: all.changes,
        }
    }
}

pub(crate) fn any_difference(
    finder: &Finder<'_>,
    old: &Policy,
    new: Option<&Policy>,
) -> Attempt<Request> {
    let pair = Pair::new(finder, old, [Some(old), new]);
    let found = Attempt::first(DIRECTIONS.into_iter().map(|direction| pair.search(direction)));
    found.map(|(_, request, _)| request)
}

/// A request for a route that has nothing else in it.
pub(crate) fn bare_request(route: &Route) -> Request {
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
    fn new(finder: &'a Finder<'a>, policy: &'a Policy, sides: [Option<&'a Policy>; 2]) -> Self {
        let tests = finder.samples.iter().map(|sample| (sample.id, sample.request));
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
        let mut comparison = Comparison { changes: tested.collect(), undecided: Vec::new() };
        for direction in DIRECTIONS {
            if comparison.changes.iter().any(|change| change.direction() == direction) {
                continue;
            }
            match self.search(direction) {
                Attempt::Found((test, request, edits)) => {
                    comparison.changes.extend(self.change(Origin::Search, test, &request, &edits));
                }
                Attempt::Nothing => {}
                Attempt::GaveUp(why) => {
                    comparison.undecided.push((direction, format!("`{}`: {why}", self.policy.id)))
                }
            }
        }
        comparison
    }

    fn search(
        &self,
        direction: Direction,
    ) -> Attempt<(Option<&'a str>, Request, Vec<RequestEdit>)> {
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
        found.map(|edits| (test.map(|(id, _)| *id), domain::apply(&base, &edits), edits))
    }

    fn change(
        &self,
        origin: Origin,
        test: Option<&str>,
        request: &Request,
        edits: &[RequestEdit],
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
            facts: edits.iter().map(RequestEdit::fact).collect(),
            as_test: None,
            links: Vec::new(),
        };
        (before != after).then(|| Change {
            witness: witness(),
            before,
            after,
            policies: vec![self.policy.id.clone()],
            causes: Vec::new(),
        })
    }
}
