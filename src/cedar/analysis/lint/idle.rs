//! Finds the policies that decide no request. Three rules report them, each for its own cause.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use precedent_base::model::{Effect, Search, Truth};
use precedent_base::system::progress;
use precedent_cedar::engine::Policy;
use precedent_cedar::engine::expression::literals;
use precedent_cedar::official::EntityUID;
use precedent_proof::{Proof, Query};
use rayon::prelude::*;

use super::linter::{Idleness, Linter};
use crate::language::Wanted;

/// Annotations that only describe a permit.
const DOCUMENTATION: [&str; 6] = ["author", "comment", "description", "doc", "name", "title"];

impl<'a> Linter<'a> {
    /// Do not call this from parallel code: the first call works in parallel itself.
    pub(super) fn idle(&self) -> &[(&'a Policy, Idleness)] {
        self.idle.get_or_init(|| if self.can_settle() { self.find_idle() } else { Vec::new() })
    }

    fn find_idle(&self) -> Vec<(&'a Policy, Idleness)> {
        let mut classes: Vec<Vec<&Policy>> = self.subjects.iter().map(|it| vec![*it]).collect();
        classes.extend(self.link_classes());
        let validation_errors = &self.project.validation_errors;
        let is_reported = |policy: &Policy| {
            self.has_type_error(policy)
                || validation_errors.iter().any(|(it, _)| *it == policy.statement)
        };
        classes.retain(|class| !self.is_disputed(class[0]) && !is_reported(class[0]));
        let bar = progress::bar(classes.len(), "policies");
        let originals = self.originals();
        // The application may act on a policy's annotations, or show a forbid's as the reason.
        let has_own_reason = |policy: &Policy| {
            let is_forbid = policy.effect == Effect::Forbid;
            let mut keys = policy.policy.annotations().map(|(key, _)| key.as_ref());
            keys.any(|key| key != "id" && (is_forbid || !DOCUMENTATION.contains(&key)))
        };
        let is_needed = |policy: &Policy| {
            if has_own_reason(policy) {
                return self.search(self.adding_to(policy, &[])).is_found();
            }
            let mut others = originals.clone();
            others.retain(|other| !self.is_part_of(other, policy));
            self.search(self.adding_to(policy, &others)).is_found()
                || self.denied_by_failure(policy, |it| self.search(it).is_found()) == Some(true)
        };
        let is_idle = |class: &Vec<&Policy>| {
            let is_idle = !is_needed(class[0]);
            bar.inc(1);
            is_idle
        };
        let suspects: Vec<&Policy> = classes.into_par_iter().filter(is_idle).flatten().collect();
        let mut idle: Vec<_> = suspects.into_par_iter().map(|it| (it, self.idleness(it))).collect();
        // What is wrong with a template is not reported again for each of its links.
        let mut reported = HashSet::default();
        idle.retain(|(policy, idleness)| {
            let is_new = !reported.contains(&policy.statement);
            if self.is_template(policy) && !matches!(idleness, Idleness::Covered) {
                reported.insert(policy.statement);
            }
            is_new
        });
        idle
    }

    fn idleness(&self, policy: &Policy) -> Idleness {
        let can_report = |search: &Search<(), Proof>| match search {
            Search::Found(()) => false,
            Search::Impossible(_) => true,
            Search::Unknown(_) => self.schema.is_some(),
        };
        let matching = self.search(Query::of(policy));
        if can_report(&matching) {
            return Idleness::NeverMatches(matching);
        }
        if policy.effect == Effect::Permit {
            let allowing = self.search(self.adding_to(policy, &[]));
            if can_report(&allowing) {
                return Idleness::Overridden(allowing);
            }
        }
        Idleness::Covered
    }

    /// The listed policies without the copies, which must not make their originals look needless.
    pub(super) fn originals(&self) -> Vec<&'a Policy> {
        let mut seen = HashSet::default();
        let is_new = |it: &&'a Policy| seen.insert((it.effect.name(), &it.condition));
        self.policies.all.iter().filter(is_new).collect()
    }

    /// The links, in classes whose members most likely behave alike, so only the first is tried
    /// unless it is idle. Links of one template differ if a policy or an assumption names their
    /// entities, or if other templates are linked to the same entities.
    fn link_classes(&self) -> Vec<Vec<&'a Policy>> {
        let assume = &self.project.assume;
        let conditions = self.policies.statements.iter().map(|it| it.template.condition());
        let facts = assume.facts.iter().map(|fact| fact.test.condition.clone());
        let named: HashSet<EntityUID> =
            conditions.chain(facts).flat_map(|condition| literals(&condition)).collect();
        let links = || self.policies.all.iter().filter(|policy| !policy.policy.is_static());
        let mut templates_of: HashMap<[Option<&EntityUID>; 2], BTreeSet<usize>> =
            HashMap::default();
        for link in links() {
            templates_of.entry(link.slot_values()).or_default().insert(link.statement);
        }

        let mut classes: Vec<Vec<&Policy>> = Vec::new();
        let (mut indexes, mut seen) = (HashMap::default(), HashSet::default());
        // A repeated link has its own finding.
        for link in links().filter(|link| seen.insert((link.statement, link.slot_values()))) {
            let [principal, resource] = link.slot_values();
            let traits = [principal, resource].map(|uid| {
                let uid = uid?;
                let is_special = named.contains(uid) || assume.fixes(uid);
                Some((uid.entity_type(), if is_special { Some(uid) } else { None }))
            });
            let overlaps = [[principal, None], [None, resource], [principal, resource]]
                .map(|values| templates_of.get(&values));
            let index = *indexes.entry((link.statement, traits, overlaps)).or_insert(classes.len());
            if index == classes.len() {
                classes.push(Vec::new());
            }
            classes[index].push(link);
        }
        classes
    }

    /// A request that a policy decides, and that none of the others would decide the same way.
    pub(super) fn adding_to<'q>(&'q self, policy: &'q Policy, others: &[&'q Policy]) -> Query<'q> {
        let query = Query::of(policy)
            .without(others.iter().copied().filter(|it| it.effect == policy.effect));
        if policy.effect == Effect::Permit { query.without(self.forbids()) } else { query }
    }

    /// Whether a listed policy is the subject, or a link of it.
    pub(super) fn is_part_of(&self, listed: &Policy, subject: &Policy) -> bool {
        std::ptr::eq(listed, subject)
            || listed.statement == subject.statement && self.is_template(subject)
    }

    /// One of the candidates that applies to every request which meets a query, if that is proved.
    pub(super) fn single_cover<'q>(
        &self,
        query: &Query<'q>,
        candidates: &[&'q Policy],
    ) -> Option<&'q Policy> {
        const MOST_TRIED: usize = 30;
        let found = self.find(query, Wanted::Any)?;
        let mut suspects =
            found.request.with_result(candidates, Truth::True).into_iter().take(MOST_TRIED);
        suspects.find(|other| self.prove(query.clone().without([*other])).is_impossible())
    }
}
