//! Proves or refutes a `forAll`.

use std::sync::Arc;

use super::search::{self, Finder, Found, Question};
use crate::cedar::engine::claim::ForAll;
use crate::cedar::engine::policies::Version;
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::schema::RequestType;
use crate::cedar::formats::write;
use crate::cedar::official::{Expr, Var};
use crate::input::{Category, Code, Diagnostic};
use crate::model::{Answer, Attempt, Case, Decision, Effect, Outcome};

/// A permit that applies to exactly the requests of one type for which `when` holds.
fn selector(kind: &RequestType, when: &Expr) -> Policy {
    let scope = [
        Expr::is_entity_type(Expr::var(Var::Principal), kind.principal.clone()),
        Expr::is_eq(Expr::var(Var::Action), Expr::val(Arc::new(kind.action.clone()))),
        Expr::is_entity_type(Expr::var(Var::Resource), kind.resource.clone()),
    ];
    Policy::invented(
        Effect::Permit,
        scope.into_iter().rev().fold(when.clone(), |rest, first| Expr::and(first, rest)),
    )
}

impl ForAll {
    pub(crate) fn decide(&self, finder: &Finder<'_>, case: &Case) -> Answer {
        let here = |error: Diagnostic| error.at(self.place.clone());
        search::can_prove(finder.project).map_err(here)?;
        let policies = finder.project.policies.as_they_are();
        if let Some(found) =
            settled(self.counterexample(finder, &policies, &|_| true, true)).map_err(here)?
        {
            let mut witness = finder.witness(&found);
            let expect = format!("{{ outcome: {} }}", self.outcome.name());
            witness.as_test = Some(write::Writer::for_pasting(finder.project).test(
                &format!("{}-counterexample", case.id),
                None,
                &found.query,
                &expect,
            ));
            return Ok(Decision {
                counterexample: Some(Box::new(witness)),
                ..policies.decide(&found.query)
            });
        }
        let nothing = Version::only(Vec::new());
        let selected = self.request_types.iter().map(|kind| {
            let selector = Version::only(vec![selector(kind, &self.when)]);
            finder.solve(&Question::new(&selector, &nothing), kind, false)
        });
        match settled(Attempt::first(selected)).map_err(here)? {
            Some(_) => Ok(Decision::of(self.outcome)),
            None => Err(here(Diagnostic::new(
                Category::Analysis,
                Code::Vacuous,
                "no request can satisfy `when`, so the test checks nothing",
            ))),
        }
    }

    /// Looks only at the request types that `within` keeps. `tidy` makes the result fit to show.
    pub(crate) fn counterexample(
        &self,
        finder: &Finder<'_>,
        policies: &Version<'_>,
        within: &dyn Fn(&RequestType) -> bool,
        tidy: bool,
    ) -> Attempt<Found> {
        let searches = self.request_types.iter().filter(|kind| within(kind)).map(|kind| {
            let selector = selector(kind, &self.when);
            if self.outcome == Outcome::Allow {
                return finder.solve(
                    &Question::new(&Version::only(vec![selector]), policies),
                    kind,
                    tidy,
                );
            }
            let all_but_selected = Version::only(vec![
                Policy::invented(Effect::Permit, Expr::val(true)),
                selector.with_effect(Effect::Forbid),
            ]);
            finder.solve(&Question::new(policies, &all_but_selected), kind, tidy)
        });
        Attempt::first(searches)
    }
}

fn settled(search: Attempt<Found>) -> Result<Option<Found>, Diagnostic> {
    match search {
        Attempt::Found(found) => Ok(Some(found)),
        Attempt::Nothing => Ok(None),
        Attempt::GaveUp(why) => {
            Err(Diagnostic::new(Category::Analysis, Code::NotProved, format!("not proved: {why}")))
        }
    }
}
