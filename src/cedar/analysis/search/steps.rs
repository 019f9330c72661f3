//! The ways to search, in order: from the cheapest and most familiar to the solver.

use std::ops::RangeInclusive;

use precedent_base::model::{Attempt, Origin};
use precedent_cedar::engine::schema::RequestEnv;

use super::assumptions::MOST_PAIRS;
use super::finder::Finder;
use super::query::{Found, Query};
use crate::language::Wanted;

/// Requests made in one search, over all request types. With a solver to fall back on, a short
/// search is enough.
const WITH_SOLVER: Effort = Effort { pairs: 200, changes: 600 };
const WITHOUT_SOLVER: Effort = Effort { pairs: 4_000, changes: 6_000 };
/// Changes tried for one request type, at least and at most.
const CHANGES_EACH: RangeInclusive<usize> = 40..=600;

#[derive(Clone, Copy, Debug)]
struct Effort {
    pairs: usize,
    changes: usize,
}

/// A query for one type of request, with only the policies that matter there.
pub(crate) type Subquery<'g> = (Query<'g>, RequestEnv);

impl Finder<'_> {
    /// The queries for each request type for which they can be met.
    pub(crate) fn subqueries<'g>(&self, queries: &[Query<'g>]) -> Vec<Subquery<'g>> {
        let mut subqueries = Vec::new();
        for query in queries {
            for env in self.request_envs(&query.wanted).iter() {
                subqueries.extend(self.narrow(query, env).map(|query| (query, env.clone())));
            }
        }
        subqueries
    }

    /// A request for any of the tasks, from the earliest source that has one.
    pub(crate) fn find(&self, subqueries: &[Subquery<'_>], wanted: Wanted) -> Attempt<Found> {
        let concrete = self
            .in_tests(subqueries)
            .or_else(|| self.in_pairs(subqueries, self.effort().pairs))
            .or_else(|| self.by_changes(subqueries));
        let found = concrete.map_or_else(|| self.by_solver(subqueries), Attempt::Found);
        match wanted {
            Wanted::Any => found,
            Wanted::Readable => found.map(|found| self.readable(subqueries, found)),
        }
    }

    pub(crate) fn in_tests(&self, subqueries: &[Subquery<'_>]) -> Option<Found> {
        let first =
            |(query, env): &Subquery<'_>| self.tests(env).find(|(_, request)| query.holds(request));
        subqueries.iter().find_map(first).map(|(test, _)| self.found_in_test(test))
    }

    /// Tries about `most` pairs of the user's entities in all.
    pub(crate) fn in_pairs(&self, subqueries: &[Subquery<'_>], most: usize) -> Option<Found> {
        let each = (most / subqueries.len().max(1)).max(4);
        subqueries.iter().find_map(|(query, env)| {
            self.pairs(&query.wanted, env, each).find(|found| query.holds(&found.request))
        })
    }

    pub(crate) fn by_changes(&self, subqueries: &[Subquery<'_>]) -> Option<Found> {
        let total = self.effort().changes;
        let each =
            (total / subqueries.len().max(1)).clamp(*CHANGES_EACH.start(), *CHANGES_EACH.end());
        subqueries.iter().take(total / each).find_map(|(query, env)| self.guided(query, env, each))
    }

    /// Where the user's entities are not as the solver takes them to be, they have the last word.
    pub(crate) fn by_solver(&self, subqueries: &[Subquery<'_>]) -> Attempt<Found> {
        if let Err(why) = self.can_prove() {
            // A schema that binds the requests shows by itself that there is no other type of them.
            let is_ruled_out = subqueries.is_empty() && self.project.data_schema().is_some();
            return if is_ruled_out { Attempt::Nothing } else { Attempt::GaveUp(why.summary()) };
        }
        let attempt = Attempt::first(subqueries.iter().map(|(query, env)| self.solve(query, env)));
        if matches!(attempt, Attempt::Found(_)) || !self.flaws().exist() {
            return attempt;
        }
        let mut found = self.in_pairs(subqueries, MOST_PAIRS.saturating_mul(subqueries.len()));
        if found.is_none() && self.flaws().has_misfit() {
            found = self.by_changes(subqueries);
        }
        found.map_or(attempt, Attempt::Found)
    }

    /// The same find, with ordinary values and with no error that it can do without.
    pub(crate) fn readable(&self, subqueries: &[Subquery<'_>], mut found: Found) -> Found {
        let env = found.request.request_env();
        let Some((query, _)) =
            subqueries.iter().find(|(query, own)| *own == env && query.holds(&found.request))
        else {
            return found;
        };
        match found.origin {
            Origin::Test => return found,
            Origin::Solver => found.request = self.tidy(query, found.request),
            Origin::Entities | Origin::Search => {}
        }
        self.mend_errors(query, found)
    }

    fn effort(&self) -> Effort {
        if self.can_prove().is_ok() { WITH_SOLVER } else { WITHOUT_SOLVER }
    }
}
