//! The ways to search, in order: from the cheapest and most familiar to the solver.

use std::ops::RangeInclusive;

use super::assumptions::MOST_PAIRS;
use super::finder::Finder;
use super::goal::{Found, Goal};
use crate::cedar::engine::schema::RequestType;
use crate::model::{Attempt, Origin, Wanted};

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

/// A goal for one type of request, with only the policies that matter there.
pub(crate) type Task<'g> = (Goal<'g>, RequestType);

impl Finder<'_> {
    /// The goals for each request type for which they can be met.
    pub(crate) fn tasks<'g>(&self, goals: &[Goal<'g>]) -> Vec<Task<'g>> {
        let mut tasks = Vec::new();
        for goal in goals {
            for kind in self.request_types(&goal.wanted).iter() {
                tasks.extend(self.narrow(goal, kind).map(|goal| (goal, kind.clone())));
            }
        }
        tasks
    }

    /// A request for any of the tasks, from the earliest source that has one.
    pub(crate) fn find(&self, tasks: &[Task<'_>], wanted: Wanted) -> Attempt<Found> {
        let concrete = self
            .in_tests(tasks)
            .or_else(|| self.in_pairs(tasks, self.effort().pairs))
            .or_else(|| self.by_changes(tasks));
        let found = concrete.map_or_else(|| self.by_solver(tasks), Attempt::Found);
        match wanted {
            Wanted::Any => found,
            Wanted::Readable => found.map(|found| self.readable(tasks, found)),
        }
    }

    pub(crate) fn in_tests(&self, tasks: &[Task<'_>]) -> Option<Found> {
        let first =
            |(goal, kind): &Task<'_>| self.tests(kind).find(|(_, request)| goal.holds(request));
        tasks.iter().find_map(first).map(|(test, _)| self.found_in_test(test))
    }

    /// Tries about `most` pairs of the user's entities in all.
    pub(crate) fn in_pairs(&self, tasks: &[Task<'_>], most: usize) -> Option<Found> {
        let each = (most / tasks.len().max(1)).max(4);
        tasks.iter().find_map(|(goal, kind)| {
            self.pairs(&goal.wanted, kind, each).find(|found| goal.holds(&found.request))
        })
    }

    pub(crate) fn by_changes(&self, tasks: &[Task<'_>]) -> Option<Found> {
        let total = self.effort().changes;
        let each = (total / tasks.len().max(1)).clamp(*CHANGES_EACH.start(), *CHANGES_EACH.end());
        tasks.iter().take(total / each).find_map(|(goal, kind)| self.guided(goal, kind, each))
    }

    /// Where the user's entities are not as the solver takes them to be, they have the last word.
    pub(crate) fn by_solver(&self, tasks: &[Task<'_>]) -> Attempt<Found> {
        if let Err(why) = self.can_prove() {
            // A schema that binds the requests shows by itself that there is no other type of them.
            let is_ruled_out = tasks.is_empty() && self.project.data_schema().is_some();
            return if is_ruled_out { Attempt::Nothing } else { Attempt::GaveUp(why.summary()) };
        }
        let attempt = Attempt::first(tasks.iter().map(|(goal, kind)| self.solve(goal, kind)));
        if matches!(attempt, Attempt::Found(_)) || !self.flaws().exist() {
            return attempt;
        }
        let mut found = self.in_pairs(tasks, MOST_PAIRS.saturating_mul(tasks.len()));
        if found.is_none() && self.flaws().has_misfit() {
            found = self.by_changes(tasks);
        }
        found.map_or(attempt, Attempt::Found)
    }

    /// The same find, with ordinary values and with no error that it can do without.
    pub(crate) fn readable(&self, tasks: &[Task<'_>], mut found: Found) -> Found {
        let kind = found.request.request_type();
        let Some((goal, _)) =
            tasks.iter().find(|(goal, own)| *own == kind && goal.holds(&found.request))
        else {
            return found;
        };
        match found.origin {
            Origin::Test => return found,
            Origin::Solver => found.request = self.tidy(goal, found.request),
            Origin::Entities | Origin::Search => {}
        }
        self.mend_errors(goal, found)
    }

    fn effort(&self) -> Effort {
        if self.can_prove().is_ok() { WITH_SOLVER } else { WITHOUT_SOLVER }
    }
}
