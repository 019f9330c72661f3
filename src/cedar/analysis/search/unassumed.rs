//! The user's own requests that break an assumed fact. No proof covers them, but the user has
//! shown that they exist, so a gain or a counterexample among them counts.

use precedent_base::model::Sample;
use precedent_cedar::engine::{
    AssumedFact, PRINCIPAL, Policy, Project, RESOURCE, Request, RequestEnv,
};
use precedent_cedar::official::{ExprKind, Var};

use super::finder::{Finder, Found, Start};

/// A project without its facts, and with all its tests.
#[derive(Debug)]
pub(crate) struct Unassumed<'a> {
    with_facts: &'a Finder<'a>,
    project: Project,
}

impl<'a> Unassumed<'a> {
    /// Nothing if the project assumes no fact.
    pub(crate) fn of(with_facts: &'a Finder<'a>) -> Option<Self> {
        if with_facts.project.assume.facts.is_empty() {
            return None;
        }
        let mut project = with_facts.project.clone();
        project.assume.facts.clear();
        Some(Self { with_facts, project })
    }

    pub(crate) fn finder(&self) -> Finder<'_> {
        let tests = self.with_facts.samples.iter().chain(&self.with_facts.ruled_out);
        let tests = tests.map(|it| Sample { id: it.id, request: it.request });
        Finder::new(&self.project, tests.collect())
    }

    /// The tests that break a fact, and those among `most` pairs of entities that do. `finder` is
    /// the one that [`Self::finder`] gives.
    pub(crate) fn requests<'s>(
        &'s self,
        finder: &'s Finder<'s>,
        focus: &[&Policy],
        env: &RequestEnv,
        most: usize,
    ) -> impl Iterator<Item = Found> + use<'s, 'a> {
        let tests = finder.tests(env).map(|(test, _)| finder.found_in_test(test));
        tests.chain(finder.pairs(focus, env, most)).filter(|found| {
            let broken = self.with_facts.project.assume.broken_facts(&found.request);
            broken.into_iter().any(|fact| !reads_what_we_made_up(fact, &found.request, found.start))
        })
    }
}

/// A pair of entities may be filled up with a context or an entity that the user never wrote.
fn reads_what_we_made_up(fact: &AssumedFact, request: &Request, start: Start) -> bool {
    if let Start::Test(_) = start {
        return false;
    }
    let is_unlisted = |part: usize| request.store.get(&request.scope[part]).is_none();
    fact.test.condition.subexpressions().any(|expr| match expr.expr_kind() {
        ExprKind::Var(Var::Context) => start == Start::Entities,
        ExprKind::Var(Var::Principal) => is_unlisted(PRINCIPAL),
        ExprKind::Var(Var::Resource) => is_unlisted(RESOURCE),
        _ => false,
    })
}
