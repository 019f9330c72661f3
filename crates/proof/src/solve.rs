//! Decides one subquery with as few policies as the solver needs to see. Leaving out a constraint
//! only admits more requests, so an unsat result holds for the whole query.

use std::collections::BTreeSet;
use std::fmt::Debug;

use precedent_base::model::{Search, Truth};
use precedent_cedar::engine::{Policy, Project, Request, RequestEnv};

use crate::links::LinkKind;
use crate::query::Query;
use crate::symcc::Model;

/// The most wanted policies in one call to the solver, and the most unwanted ones in the first.
const AT_ONCE: usize = 48;
/// A list of this many policies costs the solver little.
const FEW: usize = 12;
/// After this many models, all the remaining unwanted policies are added.
const MOST_ROUNDS: usize = 6;

/// Puts queries to the solver, under a project's schema or under an open one.
pub(crate) trait Encoder: Debug + Send + Sync {
    /// All request environments, given those of the user's tests.
    fn envs(&self, tested: &BTreeSet<RequestEnv>) -> Vec<RequestEnv>;

    fn model(&self, query: &Query<'_>, env: &RequestEnv) -> Model;

    /// A quick test, which may miss that a query is unsat.
    fn is_unsat(&self, query: &Query<'_>, env: &RequestEnv) -> bool;
}

/// Decides the subqueries of one request environment.
pub(crate) struct Refiner<'a> {
    pub(crate) project: &'a Project,
    pub(crate) encoder: &'a dyn Encoder,
    pub(crate) env: &'a RequestEnv,
}

impl Refiner<'_> {
    pub(crate) fn is_plainly_unsat(&self, query: &Query<'_>) -> bool {
        let relaxed = relaxed(&query.wanted, query, AT_ONCE);
        query.wanted.len() <= AT_ONCE && self.encoder.is_unsat(&relaxed, self.env)
    }

    pub(crate) fn solve(&self, query: &Query<'_>) -> Search<Request> {
        // A model costs the most, so these come first. Fixed entities make even few policies slow.
        let is_small = query.policies().count() <= FEW && !self.project.assume.fixes_any();
        let is_covered = || query.wanted.len() > 1 && self.leaves_no_request(query);
        if query.initial > 0 && (is_covered() || self.is_plainly_unsat(query))
            || is_small && self.encoder.is_unsat(query, self.env)
        {
            return Search::Impossible(());
        }
        let mut wanted = Vec::new();
        for links in query.wanted.chunk_by(|a, b| a.has_template_of(b)) {
            // If the most general link is unsat, skip the concrete links.
            let is_unsat = |widest: Policy| self.refine(&[&widest], query).is_impossible();
            let template = links[0].policy.template();
            if links.len() <= AT_ONCE || !LinkKind::WIDEST.policy(template).is_some_and(is_unsat) {
                wanted.extend(links);
            }
        }
        Search::first(wanted.chunks(AT_ONCE).map(|wanted| self.refine(wanted, query)))
    }

    /// Whether the initial constraints rule out every request, whatever policies are wanted.
    fn leaves_no_request(&self, query: &Query<'_>) -> bool {
        let any = relaxed(&[Policy::always()], query, usize::MAX);
        if any.unwanted.len() <= FEW {
            return self.encoder.is_unsat(&any, self.env);
        }
        self.refine(&[Policy::always()], &Query { initial: 1, ..any }).is_impossible()
    }

    /// Starts with the query's initial constraints, and adds those that a model breaks.
    fn refine(&self, wanted: &[&Policy], query: &Query<'_>) -> Search<Request> {
        let mut asked = relaxed(wanted, query, AT_ONCE);
        let mut left = query.unwanted[asked.unwanted.len()..].to_vec();
        // One policy of `also` is enough, so a long list is tried in parts. Every part must be unsat.
        let mut parts = growing_parts(query.also.as_deref().unwrap_or_default());
        let mut rounds = 0;
        loop {
            let is_unsat = self.encoder.is_unsat(&asked, self.env);
            let model = if is_unsat { Ok(None) } else { self.encoder.model(&asked, self.env) };
            let request = match model {
                Ok(Some(request)) => request,
                Ok(None) => {
                    asked.also = asked.also.and_then(|_| parts.next());
                    if asked.also.is_none() {
                        return Search::Impossible(());
                    }
                    continue;
                }
                Err(why) => return Search::Unknown(why),
            };
            if !asked.holds(&request) || !self.project.assume.allow(&request) {
                let why = "Cedar's authorizer does not confirm the solver's counterexample";
                return Search::Unknown(why.into());
            }
            let mut broken = request.with_result(&left, Truth::True);
            if self.project.schema.is_some() {
                // A model has only the entities that the solver was told of, so another policy may fail.
                broken.extend(request.with_result(&left, Truth::Error));
            }
            let none_applies = |all: &Vec<_>| request.with_result(all, Truth::True).is_empty();
            if query.also.as_ref().is_some_and(none_applies) {
                asked.also = Some(parts.next().unwrap_or_default());
            } else if broken.is_empty() {
                return Search::Found(request);
            }
            left.retain(|policy| !broken.iter().any(|it| std::ptr::eq(*it, *policy)));
            asked.unwanted.extend(broken);
            rounds += 1;
            if rounds == MOST_ROUNDS {
                asked.unwanted.append(&mut left);
            }
        }
    }
}

/// Wants these policies, under at most `most` of a query's initial constraints.
fn relaxed<'q>(wanted: &[&'q Policy], query: &Query<'q>, most: usize) -> Query<'q> {
    let initial = query.unwanted.iter().copied().take(query.initial.min(most));
    Query::any_of(wanted.to_vec()).without(initial).within(query.selection.clone())
}

/// Splits a list into parts, each four times as long as the one before.
fn growing_parts<T: Clone>(mut rest: &[T]) -> impl Iterator<Item = Vec<T>> {
    let mut length = FEW;
    std::iter::from_fn(move || {
        let part = rest.split_off(..length.min(rest.len()))?;
        length *= 4;
        (!part.is_empty()).then(|| part.to_vec())
    })
}
