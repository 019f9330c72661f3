//! The ways to search, in order: from the cheapest and most familiar to the solver.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use precedent_base::model::{Origin, Search};
use precedent_cedar::engine::{ACTION, Request, RequestEnv};
use precedent_proof::{Proof, Query, Question, Subquery};

use super::assumptions::MOST_PAIRS;
use super::finder::{Finder, Found, Start};
use super::tidy::errors;
use crate::language::Wanted;

/// Requests made in one search, over all request environments. With a solver to fall back on, a short
/// search is enough.
const WITH_SOLVER: Effort = Effort { pairs: 200, changes: 600 };
const WITHOUT_SOLVER: Effort = Effort { pairs: 4_000, changes: 6_000 };
/// Changes tried for one request environment, at least and at most.
const CHANGES_EACH: RangeInclusive<usize> = 40..=600;

#[derive(Clone, Copy, Debug)]
struct Effort {
    pairs: usize,
    changes: usize,
}

impl Finder<'_> {
    /// A request that meets one of the queries, or the kernel's proof that there is none.
    pub(crate) fn search(&self, queries: &[Query<'_>], wanted: Wanted) -> Search<Found, Proof> {
        self.answer(&self.prover.question(queries.to_vec()), wanted)
    }

    /// Tries the user's data before the solver, which is best when a request is expected.
    pub(crate) fn answer(&self, question: &Question<'_>, wanted: Wanted) -> Search<Found, Proof> {
        let subqueries = match self.schema {
            Some(_) => Cow::Borrowed(question.subqueries()),
            None => Cow::Owned(self.subqueries(question.queries())),
        };
        let concrete =
            self.in_regrouped_tests(question.queries()).or_else(|| self.in_data(&subqueries));
        let search = concrete.map_or_else(|| self.prove(question), Search::Found);
        search.map(|found| self.as_wanted(wanted, &subqueries, found))
    }

    /// Asks the kernel at once. Its proof stands unless the user's own data refutes it.
    pub(crate) fn prove(&self, question: &Question<'_>) -> Search<Found, Proof> {
        let search = self.prover.answer(question).map(from_solver);
        if search.is_found() {
            return search;
        }
        let refutation = self
            .in_flawed_data(question.subqueries())
            .or_else(|| self.in_undeclared_envs(question.queries()));
        match (refutation, search) {
            (Some(found), _) => Search::Found(found),
            (None, Search::Impossible(proof)) => Search::Impossible(self.with_remarks(proof)),
            (None, unknown) => unknown,
        }
    }

    /// The queries, narrowed to each request environment in which they can be met.
    pub(crate) fn subqueries<'q>(&self, queries: &[Query<'q>]) -> Vec<Subquery<'q>> {
        let split =
            |query: &Query<'q>| query.split(self.project, &self.request_envs(&query.wanted));
        queries.iter().flat_map(split).collect()
    }

    /// A request for any of the subqueries, from the earliest source that has one. This is for
    /// examples: it gives no proof.
    pub(crate) fn find(&self, subqueries: &[Subquery<'_>], wanted: Wanted) -> Search<Found> {
        let search =
            self.in_data(subqueries).map_or_else(|| self.by_solver(subqueries), Search::Found);
        search.map(|found| self.as_wanted(wanted, subqueries, found))
    }

    fn as_wanted(&self, wanted: Wanted, subqueries: &[Subquery<'_>], found: Found) -> Found {
        if wanted == Wanted::Readable { self.readable(subqueries, found) } else { found }
    }

    /// A short search for a request that the solver could find too: one on data that fits the
    /// schema, and on which no policy fails.
    pub(crate) fn plain_witness(&self, subquery: &Subquery<'_>) -> Option<Request> {
        let (query, env) = subquery;
        if self.schema.is_none() || self.flaws().exist() {
            return None;
        }
        let in_tests = self.in_tests(std::slice::from_ref(subquery));
        let found = in_tests.or_else(|| self.guided(query, env, *CHANGES_EACH.start()))?;
        Some(found.request).filter(|request| errors(query, request) == 0)
    }

    fn in_data(&self, subqueries: &[Subquery<'_>]) -> Option<Found> {
        // Only the solver can choose the types.
        if subqueries.iter().any(|(_, env)| env.has_any_types()) {
            return None;
        }
        self.in_tests(subqueries)
            .or_else(|| self.in_pairs(subqueries, self.effort().pairs))
            .or_else(|| self.by_changes(subqueries))
    }

    /// Subqueries are narrowed by the project's action groups, so these tests get the whole queries.
    pub(crate) fn in_regrouped_tests(&self, queries: &[Query<'_>]) -> Option<Found> {
        let meets = |test: &&usize| {
            let request = self.samples[**test].request;
            let (env, lineage) = (request.request_env(), || request.lineages()[ACTION].clone());
            queries.iter().any(|it| {
                it.selection.admits_with(self.project, &env, lineage) && it.holds(request)
            })
        };
        self.regrouped.iter().find(meets).map(|test| self.found_in_test(*test))
    }

    pub(crate) fn in_tests(&self, subqueries: &[Subquery<'_>]) -> Option<Found> {
        let first =
            |(query, env): &Subquery<'_>| self.tests(env).find(|(_, request)| query.holds(request));
        subqueries.iter().find_map(first).map(|(test, _)| self.found_in_test(test))
    }

    /// Tries about `most` pairs of the user's entities in all.
    pub(crate) fn in_pairs(&self, subqueries: &[Subquery<'_>], most: usize) -> Option<Found> {
        let each = (most / subqueries.len().max(1)).max(4);
        subqueries.iter().take(most / each).find_map(|(query, env)| {
            self.pairs(&query.wanted, env, each).find(|found| query.holds(&found.request))
        })
    }

    fn by_changes(&self, subqueries: &[Subquery<'_>]) -> Option<Found> {
        let total = self.effort().changes;
        let each =
            (total / subqueries.len().max(1)).clamp(*CHANGES_EACH.start(), *CHANGES_EACH.end());
        subqueries.iter().take(total / each).find_map(|(query, env)| self.guided(query, env, each))
    }

    pub(crate) fn by_solver(&self, subqueries: &[Subquery<'_>]) -> Search<Found> {
        let parts = subqueries.iter().map(|(query, env)| self.prover.solve(query, env));
        match Search::first(parts) {
            Search::Found(request) => Search::Found(from_solver(request)),
            other => self.in_flawed_data(subqueries).map_or(other.map(from_solver), Search::Found),
        }
    }

    /// If the data breaks what the solver assumes, it is searched even after the solver says unsat.
    fn in_flawed_data(&self, subqueries: &[Subquery<'_>]) -> Option<Found> {
        if subqueries.is_empty() || self.can_prove().is_err() || !self.flaws().exist() {
            return None;
        }
        let found = self.in_pairs(subqueries, MOST_PAIRS.saturating_mul(subqueries.len()));
        if found.is_some() || !self.flaws().has_violation() {
            return found;
        }
        self.by_changes(subqueries)
    }

    fn in_undeclared_envs(&self, queries: &[Query<'_>]) -> Option<Found> {
        let splits =
            queries.iter().map(|it| it.split(self.project, &self.undeclared_envs(&it.wanted)));
        self.in_pairs(&splits.flatten().collect::<Vec<_>>(), MOST_PAIRS)
    }

    /// The same witness with ordinary values, and with as few evaluation errors as possible.
    pub(crate) fn readable(&self, subqueries: &[Subquery<'_>], mut found: Found) -> Found {
        let env = found.request.request_env();
        let is_own = |own: &RequestEnv| *own == env || own.has_any_types();
        let Some((query, _)) =
            subqueries.iter().find(|(query, own)| is_own(own) && query.holds(&found.request))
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

fn from_solver(request: Request) -> Found {
    Found { request, origin: Origin::Solver, start: Start::Entities }
}
