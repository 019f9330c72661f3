//! Proves or refutes a `forAll`.

use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::model::{
    Answer, Case, Decision, Effect, Fact, FactValue, Origin, Search, Truth,
};
use precedent_cedar::engine::claim::ForAll;
use precedent_cedar::engine::policies;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::formats::write::Writer;
use precedent_proof::Query;
use precedent_proof::claim::{Obligation, breaking_effect};
use precedent_proof::links::{self, LinkKind};

use super::search::finder::{Finder, Found};
use super::search::links::{describe_link, link_values};
use super::search::witness::Purpose;
use crate::language::Wanted;

pub(crate) fn decide(finder: &Finder<'_>, claim: &ForAll, case: &Case) -> Answer {
    let obligation = Obligation::new(finder.project, claim, None);
    let error = |code, message: String| {
        Diagnostic::new(Category::Analysis, code, message).at(claim.place.clone())
    };
    let listed = obligation.with_listed_links();
    let in_tests = finder.in_tests(&finder.subqueries(&listed));
    if let Some(found) = in_tests.or_else(|| finder.in_regrouped_tests(&listed)) {
        return Ok(refuted(finder, &obligation, claim, &found, case));
    }
    finder
        .can_prove()
        .map_err(|why| if why.place.is_some() { why } else { why.at(claim.place.clone()) })?;
    let question = obligation.question(&finder.prover);
    let proof = match finder.prove(&question) {
        Search::Found(found) => {
            let found = finder.readable(question.subqueries(), found);
            return Ok(refuted(finder, &obligation, claim, &found, case));
        }
        Search::Unknown(why) => return Err(error(Code::NotProved, format!("not proved: {why}"))),
        Search::Impossible(proof) => proof,
    };
    let selected = Policy::invented(Effect::Permit, claim.when.clone());
    match finder.search(&[Query::of(&selected).within(obligation.selection())], Wanted::Any) {
        Search::Found(_) => {
            Ok(Decision { proof: Some(Arc::new(proof)), ..Decision::of(claim.outcome) })
        }
        Search::Impossible(_) => Err(error(
            Code::Vacuous,
            "no request can satisfy `when`, so the test checks nothing".into(),
        )),
        Search::Unknown(why) => Err(error(Code::NotProved, format!("not proved: {why}"))),
    }
}

/// The decision on a counterexample.
fn refuted(
    finder: &Finder<'_>,
    obligation: &Obligation<'_>,
    claim: &ForAll,
    found: &Found,
    case: &Case,
) -> Decision {
    let mut request = found.request.clone();
    let mut link = None;
    // The listed policies keep the claim, so it takes a link to break it.
    if policies::decide(obligation.policies(), &request).outcome == claim.outcome {
        let values = link_values(LinkKind::WIDEST, &mut request, finder.schema).unwrap_or_default();
        let mut linked =
            obligation.templates().iter().filter_map(|template| links::link(template, &values));
        link = linked
            .find(|it| it.effect == breaking_effect(claim) && request.result(it) == Truth::True);
    }
    let all: Vec<&Policy> = obligation.policies().iter().copied().chain(&link).collect();
    let mut witness = finder.witness(found, &Purpose::NONE);
    witness.links.extend(link.iter().map(describe_link));
    let is_private = |fact: &Fact| matches!(fact.value, FactValue::FromData(_));
    if found.origin == Origin::Solver && link.is_none() && !witness.facts.iter().any(is_private) {
        let (id, expect) = (
            format!("{}-counterexample", case.id),
            format!("{{ outcome: {} }}", claim.outcome.name()),
        );
        witness.as_test =
            Some(Writer::for_pasting(finder.project).test(&id, None, &request, &expect));
    }
    Decision { counterexample: Some(Box::new(witness)), ..policies::decide(&all, &request) }
}
