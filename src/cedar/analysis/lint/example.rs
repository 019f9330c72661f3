//! Finds the request or the proof behind a finding, and puts a request into words.

use precedent_base::input::Private;
use precedent_base::model::{Decision, Effect, FactValue, Origin, Outcome, Search, Truth};
use precedent_cedar::engine::{Policy, render};
use precedent_cedar::official::Expr;
use precedent_proof::{Proof, Query};

use super::linter::Linter;
use crate::cedar::analysis::condition::{read_name, reads};
use crate::cedar::analysis::search::finder::Found;
use crate::cedar::analysis::search::ordinary;
use crate::cedar::analysis::search::witness::Purpose;
use crate::language::Wanted;

impl Linter<'_> {
    /// Like [`Linter::search`], and quicker for a query that most likely no request meets.
    pub(super) fn prove(&self, query: Query<'_>) -> Search<(), Proof> {
        if self.finder.can_prove().is_err() {
            return self.search(query);
        }
        if self.tests.iter().any(|test| query.holds(test.request)) {
            return Search::Found(());
        }
        self.finder.prove(&self.finder.prover.question([query])).map(drop)
    }

    /// A request that meets a query. Finding none proves nothing.
    pub(super) fn find(&self, query: &Query<'_>, wanted: Wanted) -> Option<Found> {
        match self.finder.find(&self.finder.subqueries(std::slice::from_ref(query)), wanted) {
            Search::Found(found) => Some(found),
            Search::Impossible(()) | Search::Unknown(_) => None,
        }
    }

    /// A request that the project allows and to which `hole`, a [`Linter::narrowed`] policy, applies.
    /// `about` is the expression that the finding is about.
    pub(super) fn allowed_example(&self, hole: &Policy, about: &Expr) -> Option<String> {
        let query = match hole.effect {
            Effect::Permit => Query::of(hole).without(self.forbids()),
            Effect::Forbid => self.allowed(hole),
        };
        let subqueries = self.finder.subqueries(std::slice::from_ref(&query));
        let Search::Found(mut found) = self.finder.find(&subqueries, Wanted::Any) else {
            return None;
        };
        let mut decision = self.policies.as_they_are().decide(&found.request);
        let failed = |decision: &Decision| decision.errors.names().unwrap_or_default().to_vec();
        if found.origin == Origin::Solver || !failed(&decision).is_empty() {
            found = self.finder.readable(&subqueries, found);
            decision = self.policies.as_they_are().decide(&found.request);
        }
        // A forbid that looks at the same values may close the hole, and fail here only because
        // this request lacks something else.
        let names: Vec<&str> = reads(about).into_iter().filter_map(read_name).collect();
        let may_close = |forbid: &Policy| {
            let mut read = forbid.condition.subexpressions().filter_map(read_name);
            read.any(|name| names.last() == Some(&name))
        };
        let failed = failed(&decision);
        if self.forbids().filter(|it| failed.contains(&it.id)).any(may_close) {
            return None;
        }
        let request = self.describe(&query, &found);
        if decision.outcome == Outcome::Allow {
            return Some(format!("allows {request}"));
        }
        let mut templates = self.templates.values().filter(|it| it.effect == Effect::Permit);
        let template = templates.find(|it| found.request.result(it) == Truth::True)?;
        Some(format!("allows {request}, once `{}` is linked to them", template.id))
    }

    /// A request that meets a query, with what the project decides.
    pub(super) fn example(&self, query: &Query<'_>) -> Option<String> {
        let found = self.find(query, Wanted::Readable)?;
        let outcome = self.policies.as_they_are().decide(&found.request).outcome;
        let verb = if outcome == Outcome::Allow { "allows" } else { "denies" };
        Some(format!("{verb} {}", self.describe(query, &found)))
    }

    /// The request, with the values that make it meet the query. The user's own are only named.
    fn describe(&self, query: &Query<'_>, found: &Found) -> String {
        let holds = |request: &_| query.holds(request);
        let purpose = Purpose { policies: &query.wanted, holds: &holds, ..Purpose::NONE };
        let witness = self.finder.witness(found, &purpose);
        // A value that the rule asked for is ours, even where it looks like the user's.
        let mut asked_for = ordinary::constants(query.wanted.iter().copied());
        asked_for.retain(|value| !self.finder.constants.contains(value));
        let asked_for: Vec<String> = asked_for.iter().map(render::cedar).collect();
        let (mut shown, mut absent, mut private) = (Vec::new(), Vec::new(), Vec::new());
        for fact in witness.facts.into_iter().filter(|fact| fact.matters) {
            match fact.value {
                FactValue::Absent => absent.push(fact.name),
                FactValue::Open(value) => shown.push(match fact.name.strip_prefix("parents of ") {
                    Some(member) => format!("{member} in {value}"),
                    None => format!("{} = {value}", fact.name),
                }),
                FactValue::FromData(value) => {
                    let is_it = |text: &&String| Private::new(String::clone(text)) == value;
                    match asked_for.iter().find(is_it) {
                        Some(text) => shown.push(format!("{} = {text}", fact.name)),
                        None => private.push(fact.name),
                    }
                }
            }
        }
        let mut text = witness.request.to_string();
        for (lead, names) in [("with", shown), ("without", absent), ("depending on", private)] {
            if !names.is_empty() {
                text += &format!(", {lead} {}", names.join(", "));
            }
        }
        text
    }
}
