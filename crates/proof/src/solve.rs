//! Decides one subquery with as few policies as the solver needs to see.

use precedent_base::model::{Search, Truth};
use precedent_cedar::engine::{Policy, Project, Request};

use crate::links::LinkKind;
use crate::query::Query;

/// The most wanted policies in one call to the solver.
const WANTED_AT_ONCE: usize = 48;
/// With more unwanted policies than this, each is added only once it applies to a model.
const FEW_UNWANTED: usize = 12;
/// After this many models, all the remaining unwanted policies are added.
const MOST_ROUNDS: usize = 6;

/// Gives a model of a query, or `None` if it is unsat. An error says why neither is known.
type CheckSat<'a> = &'a dyn Fn(&Query<'_>) -> Result<Option<Request>, String>;

pub(crate) fn solve(
    project: &Project,
    check_sat: CheckSat<'_>,
    query: &Query<'_>,
) -> Search<Request> {
    let is_same_template = |a: &&Policy, b: &&Policy| {
        !a.policy.is_static() && std::ptr::eq(a.policy.template(), b.policy.template())
    };
    let mut wanted = Vec::new();
    for links in query.wanted.chunk_by(is_same_template) {
        // If the most general link is unsat, skip the concrete links.
        if links.len() > WANTED_AT_ONCE
            && let Some(widest) = LinkKind::WIDEST.policy(links[0].policy.template())
            && let Search::Impossible(()) = refine(project, check_sat, &[&widest], query)
        {
            continue;
        }
        wanted.extend(links);
    }
    Search::first(
        wanted.chunks(WANTED_AT_ONCE).map(|wanted| refine(project, check_sat, wanted, query)),
    )
}

/// Starts with few of the query's constraints, and adds those that a model breaks. Leaving out a
/// constraint only admits more requests, so an unsat result holds for the whole query.
fn refine(
    project: &Project,
    check_sat: CheckSat<'_>,
    wanted: &[&Policy],
    query: &Query<'_>,
) -> Search<Request> {
    let mut start = query.unwanted.len();
    if start > FEW_UNWANTED {
        start = start.min(query.initial).min(WANTED_AT_ONCE);
    }
    let mut asked = Query::any_of(wanted.to_vec()).without(query.unwanted[..start].to_vec());
    asked.selection = query.selection.clone();
    // One policy of `also` is enough, so a long list is tried in parts. Every part must be unsat.
    let mut parts = growing_parts(query.also.as_deref().unwrap_or_default());
    if query.also.as_ref().is_some_and(|also| also.len() <= FEW_UNWANTED) {
        asked.also = Some(parts.next().unwrap_or_default());
    }
    let mut left = query.unwanted[start..].to_vec();
    let mut rounds = 0;
    loop {
        let request = match check_sat(&asked) {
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
        if !asked.holds(&request) || !project.assume.allow(&request) {
            return Search::Unknown(
                "Cedar's authorizer does not confirm the solver's counterexample".into(),
            );
        }
        let lineages = request.lineages();
        let applies =
            |policy: &Policy| policy.admits(&lineages) && request.result(policy) == Truth::True;
        let broken: Vec<&Policy> = left.extract_if(.., |policy| applies(policy)).collect();
        let has_also = query.also.as_ref().is_none_or(|also| also.iter().any(|it| applies(it)));
        if broken.is_empty() && has_also {
            return Search::Found(request);
        }
        asked.unwanted.extend(broken);
        if !has_also {
            asked.also = Some(parts.next().unwrap_or_default());
        }
        rounds += 1;
        if rounds == MOST_ROUNDS {
            asked.unwanted.append(&mut left);
        }
    }
}

/// Splits a list into parts, each four times as long as the one before.
fn growing_parts<T: Clone>(mut rest: &[T]) -> impl Iterator<Item = Vec<T>> {
    let mut length = FEW_UNWANTED;
    std::iter::from_fn(move || {
        let (part, after) = rest.split_at(length.min(rest.len()));
        rest = after;
        length *= 4;
        (!part.is_empty()).then(|| part.to_vec())
    })
}
