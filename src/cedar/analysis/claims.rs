//! Proves or refutes a `forAll`.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, Place};
use precedent_base::model::{Case, Decision, Effect, Fact, FactValue, Name, Origin, Search, Truth};
use precedent_cedar::engine::{ForAll, Policy, Request};
use precedent_cedar::formats::write::Writer;
use precedent_proof::claim::Obligation;
use precedent_proof::links::LinkKind;
use precedent_proof::{Proof, Query};

use super::search::assumptions;
use super::search::finder::{Finder, Found, Start};
use super::search::links::{describe_link, link_values};
use super::search::unassumed::Unassumed;
use super::search::witness::Purpose;
use crate::language::{Checked, Wanted};

/// Pairs of the user's entities that are tried in place of the solver's counterexample.
const MOST_PAIRS: usize = 5_000;
/// Searches for further policies that break a claim.
const MOST_ROUNDS: usize = 100;

pub(crate) fn decide(finder: &Finder<'_>, claim: &ForAll, case: &Case) -> Checked<Request> {
    let obligation = Obligation::new(finder.project, claim, None);
    let error = |code, message: &str| {
        Diagnostic::new(Category::Analysis, code, message).at(claim.place.clone())
    };
    let not_proved = |why| error(Code::NotProved, &format!("not proved: {why}"));
    let listed = obligation.with_listed_links();
    let refute =
        |finder: &Finder<'_>, found: &Found| refuted(finder, &obligation, claim, found, case);
    if let Some(decision) = in_own_requests(finder, &listed, refute) {
        return Ok(decision);
    }
    if let Err(mut why) = finder.can_prove() {
        if why.code == Code::SolverMissing {
            let install = why.help.take().map(|help| help + "; or ").unwrap_or_default();
            why = why.help(format!("{install}give `--no-proofs` to leave out the `forAll` tests"));
        }
        return Err(if why.place.is_some() { why } else { why.at(claim.place.clone()) });
    }
    let question = obligation.question(&finder.prover);
    let proof = match finder.prove(&question) {
        Search::Found(found) => {
            // A request that needs no invented data is the more convincing.
            let real = finder.in_pairs(&finder.subqueries(&listed), MOST_PAIRS);
            let found = finder.readable(question.subqueries(), real.unwrap_or(found));
            return Ok(refuted(finder, &obligation, claim, &found, case));
        }
        Search::Unknown(why) => return Err(not_proved(why)),
        Search::Impossible(proof) => proof,
    };
    match selected_request(finder, claim) {
        Search::Found(_) => {
            let warnings = unneeded_exceptions(finder, claim);
            let proved = Decision::of(claim.outcome);
            Ok((Decision { proof: Some(Arc::new(proof)), warnings, ..proved }, None))
        }
        Search::Impossible(_) => {
            Err(error(Code::Vacuous, "no request can satisfy `when`, so the test checks nothing"))
        }
        Search::Unknown(why) => Err(not_proved(why)),
    }
}

/// The proof of a claim that holds and is about some request. No time is spent on a counterexample.
pub(super) fn decide_plainly(finder: &Finder<'_>, claim: &ForAll) -> Option<Proof> {
    let obligation = Obligation::new(finder.project, claim, None);
    if in_own_requests(finder, &obligation.with_listed_links(), |_, _| ()).is_some() {
        return None;
    }
    let Search::Impossible(proof) = finder.prove(&obligation.question(&finder.prover)) else {
        return None;
    };
    if selected_request(finder, claim).is_found() { Some(proof) } else { None }
}

/// A claim that selects no request checks nothing.
fn selected_request(finder: &Finder<'_>, claim: &ForAll) -> Search<Found, Proof> {
    let selected = Policy::invented(Effect::Permit, claim.when.clone());
    finder.search(&[Query::of(&selected).within(claim.selection.clone())], Wanted::Any)
}

/// Looks for a counterexample where a proof may not: in the user's tests, and in the pairs of their
/// entities that break an assumed fact. `describe` gets it with the finder that found it.
fn in_own_requests<T>(
    finder: &Finder<'_>,
    queries: &[Query<'_>],
    describe: impl FnOnce(&Finder<'_>, &Found) -> T,
) -> Option<T> {
    let in_tests = finder.in_tests(&finder.subqueries(queries));
    if let Some(found) = in_tests.or_else(|| finder.in_regrouped_tests(queries)) {
        return Some(describe(finder, &found));
    }
    let unassumed = Unassumed::of(finder)?;
    let finder = unassumed.finder();
    for (query, env) in finder.subqueries(queries) {
        let mut requests =
            unassumed.requests(&finder, &query.wanted, &env, assumptions::MOST_PAIRS);
        if let Some(found) = requests.find(|found| query.holds(&found.request)) {
            return Some(describe(&finder, &found));
        }
    }
    None
}

/// The policies and templates that break a claim, as they are written. Each that is found is left
/// out, and the claim is tried again.
pub(super) fn breakers(finder: &Finder<'_>, claim: &ForAll) -> Vec<(Name, Place)> {
    let statements = &finder.project.policies.statements;
    let (mut claim, mut breaking) = (claim.clone(), BTreeSet::new());
    for _ in 0..MOST_ROUNDS {
        let obligation = Obligation::new(finder.project, &claim, None);
        let Search::Found(found) = finder.answer(&obligation.question(&finder.prover), Wanted::Any)
        else {
            break;
        };
        let applies = |it: &Policy| {
            it.effect == claim.breaking_effect() && found.request.result(it) == Truth::True
        };
        let mut more: Vec<usize> =
            obligation.policies().iter().filter(|it| applies(it)).map(|it| it.statement).collect();
        for template in obligation.templates() {
            if LinkKind::WIDEST.policy(template).is_some_and(|it| applies(&it)) {
                more.extend(statements.iter().position(|it| Arc::ptr_eq(&it.template, template)));
            }
        }
        if more.is_empty() {
            break;
        }
        claim.except.extend(more.iter().map(|index| statements[*index].id.clone()));
        breaking.extend(more);
    }
    let breaking = breaking.into_iter().map(|index| &statements[index]);
    breaking.map(|it| (it.id.clone(), it.place())).collect()
}

/// Warns of each exception without which a claim is still proved.
fn unneeded_exceptions(finder: &Finder<'_>, claim: &ForAll) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for id in &claim.except {
        let mut stricter = claim.clone();
        stricter.except.retain(|other| other != id);
        if decide_plainly(finder, &stricter).is_some() {
            let message = format!("the claim also holds without the exception `{id}`");
            let warning = Diagnostic::warning(Category::Fixture, Code::ExceptionUnused, message);
            let help = "take it out of `except`, or it will hide a later mistake in that policy";
            warnings.push(warning.help(help).at(claim.place.clone()));
        }
    }
    warnings
}

/// The decision on a counterexample, and its request.
fn refuted(
    finder: &Finder<'_>,
    obligation: &Obligation<'_>,
    claim: &ForAll,
    found: &Found,
    case: &Case,
) -> (Decision, Option<Request>) {
    let mut request = found.request.clone();
    let (host, mut link) = (finder.project.host(), None);
    let listed = host.decide(obligation.policies(), &request);
    // A test of one request cannot show that the host's RBAC may allow it.
    let is_rbac_to_blame = listed.outcome == claim.outcome && listed.host_rule.is_some();
    // The listed policies keep the claim, so it takes a link to break it.
    if listed.outcome == claim.outcome {
        let values =
            link_values(&LinkKind::WIDEST, &mut request, finder.schema).unwrap_or_default();
        let mut linked =
            obligation.templates().iter().filter_map(|template| Policy::link(template, &values));
        link = linked
            .find(|it| it.effect == claim.breaking_effect() && request.result(it) == Truth::True);
    }
    let mut witness = finder.witness(found, &Purpose::NONE);
    witness.links.extend(link.iter().map(describe_link));
    let is_private = |fact: &Fact| matches!(fact.value, FactValue::FromData(_));
    witness.breakers = breakers(finder, claim);
    if found.origin != Origin::Test
        && link.is_none()
        && !is_rbac_to_blame
        && !witness.facts.iter().any(is_private)
    {
        let id = format!("{}-counterexample", case.id);
        let expect = format!("{{ outcome: {} }}", claim.outcome.name());
        let test = Writer::for_pasting(finder.project).test(&id, None, &request, &expect);
        // A context that comes from one of the user's tests is private.
        witness.as_test =
            Some(test).filter(|it| found.start == Start::Entities || !it.contains("context:"));
    }
    let rbac = host.possible_permit(finder.project.schema.as_deref()).filter(|_| is_rbac_to_blame);
    let all: Vec<&Policy> =
        obligation.policies().iter().copied().chain(&link).chain(&rbac).collect();
    let decision =
        Decision { counterexample: Some(Box::new(witness)), ..host.decide(&all, &request) };
    (decision, Some(request))
}
