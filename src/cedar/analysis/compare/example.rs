//! Turns requests into listed changes: decided by both versions, and traced to their causes.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::model::{
    AffectedRequest, Both, Change, Decision, Direction, HostRule, Name, Origin, Outcome,
    RequestNames,
};
use precedent_cedar::engine::{Links, Policy, Record, Request, RequestEnv};
use precedent_proof::compare::Merged;
use precedent_proof::links::LinkKind;

use super::decide::{Access, Decided, Decider, ExtraLink};
use super::old_values;
use crate::cedar::analysis::search::finder::{Finder, Found};
use crate::cedar::analysis::search::links::{describe_link, link_values};
use crate::cedar::analysis::search::witness::Purpose;

/// Changes listed from the user's entities.
const MOST_LISTED: usize = 100;
/// How many changes with the same policies and causes get their deciding facts worked out.
const MOST_EXPLAINED: usize = 3;

/// The changes found in one direction.
#[derive(Debug)]
pub(super) struct Examples<'a> {
    finder: &'a Finder<'a>,
    versions: &'a Both<Decider<'a>>,
    pub(super) direction: Direction,
    pub(super) changes: Vec<Change>,
    /// The requests on the project's own entities that are listed.
    listed: HashSet<RequestNames>,
    /// The distinct contexts of the changes.
    pub(super) contexts: Vec<Arc<Record>>,
}

impl<'a> Examples<'a> {
    pub(super) fn new(
        finder: &'a Finder<'a>,
        versions: &'a Both<Decider<'a>>,
        direction: Direction,
    ) -> Self {
        Self {
            finder,
            versions,
            direction,
            changes: Vec::new(),
            listed: HashSet::default(),
            contexts: Vec::new(),
        }
    }

    pub(super) fn merged(&self) -> &'a Merged<'a> {
        self.versions.old.version.merged
    }

    pub(super) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub(super) fn have_cause(&self, cause: usize) -> bool {
        self.changes.iter().any(|change| change.causes.contains(&cause))
    }

    /// Nothing unless the request changes in this direction with the listed links.
    pub(super) fn affected(&self, request: &Request) -> Option<AffectedRequest> {
        let causes = self.causes(request, &[], &self.decide(request, &[])?);
        Some(AffectedRequest { direction: self.direction, request: request.names(), causes })
    }

    pub(super) fn add_tests(&mut self, env: &RequestEnv) {
        for (test, request) in self.finder.tests(env) {
            if let Some(decided) = self.decide(request, &[]) {
                self.list(&self.finder.found_in_test(test), &[], &decided);
            }
        }
    }

    pub(super) fn add_pairs(&mut self, pairs: impl Iterator<Item = Found>) {
        let enough = self.changes.len() + MOST_LISTED;
        for found in pairs {
            if self.changes.len() == enough {
                return;
            }
            if let Some(decided) = self.decide(&found.request, &[])
                && !self.listed.contains(&found.request.names())
            {
                self.list(&found, &[], &decided);
            }
        }
    }

    /// Lists the request if its decision changes in this direction, and says whether it does. It is
    /// given a link of this kind to this template, and one more link if it needs that.
    pub(super) fn add(&mut self, found: &Found, link: Option<(usize, &LinkKind)>) -> bool {
        let (mut found, schema) = (found.clone(), self.finder.schema);
        let mut first = Vec::new();
        if let Some((statement, kind)) = link
            && let Some(values) = link_values(kind, &mut found.request, schema)
        {
            // The link may have needed a new parent, which a fixed entity cannot get.
            if self.finder.project.assume.altered_entity(&found.request).is_some() {
                return false;
            }
            first.push(ExtraLink { statement, values });
        }
        let mut choices = vec![first.clone()];
        if self.finder.project.assume.links != Links::Listed {
            let values =
                link_values(&LinkKind::WIDEST, &mut found.request, schema).unwrap_or_default();
            for (statement, pair) in self.merged().edits.statements.iter().enumerate() {
                if self.versions.iter().any(|it| it.version.template(pair).is_some()) {
                    let mut links = first.clone();
                    links.push(ExtraLink { statement, values: values.clone() });
                    choices.push(links);
                }
            }
        }
        for links in choices {
            if let Some(decided) = self.decide(&found.request, &links) {
                let is_listed = found.origin <= Origin::Entities
                    && links.is_empty()
                    && self.listed.contains(&found.request.names());
                if !is_listed {
                    self.list(&found, &links, &decided);
                }
                return true;
            }
        }
        false
    }

    /// Both decisions, if they differ in this direction.
    fn decide(&self, request: &Request, links: &[ExtraLink]) -> Option<Both<Decided<'a>>> {
        let is_gain = self.direction == Direction::Gain;
        let hopeless = if is_gain { Access::Denied } else { Access::Allowed };
        let new = self.versions.new.decide(request, links).filter(|it| it.access != hopeless)?;
        let old = self.versions.old.decide(request, links)?;
        let mut both = Both { old, new };
        if both.allowing(self.direction).access <= both.denying(self.direction).access {
            return None;
        }
        // Where RBAC decides, the change is shown for the answer that lets it take effect.
        both.new.decision.outcome = Outcome::allow_if(is_gain);
        both.old.decision.outcome = Outcome::allow_if(!is_gain);
        Some(both)
    }

    fn list(&mut self, found: &Found, links: &[ExtraLink], decided: &Both<Decided<'a>>) {
        let request = &found.request;
        let policies = deciding_policies(decided.each_ref().map(|version| &version.decision));
        let causes = self.causes(request, links, decided);

        let alike = self.changes.iter().filter(|it| it.policies == policies && it.causes == causes);
        let mut relevant: Vec<&Policy> = Vec::new();
        if alike.take(MOST_EXPLAINED).count() < MOST_EXPLAINED {
            for (policy, edits) in decided.iter().flat_map(|version| &version.policies) {
                if policies.contains(&policy.id) || edits.iter().any(|it| causes.contains(it)) {
                    relevant.push(policy);
                }
            }
        }
        // Another edit may have the same effect, and must not hide what these policies read.
        let is_alike = |decided: Both<Decided<'_>>| {
            let mut ids = decided.iter().flat_map(|version| grounds(&version.decision));
            ids.any(|id| policies.contains(id))
        };
        let in_scope = decided.iter().flat_map(|version| &version.policies);
        let in_scope: Vec<&Policy> = in_scope.map(|(policy, _)| &**policy).collect();
        let purpose = Purpose {
            policies: &relevant,
            in_scope: &in_scope,
            holds: &|other| self.decide(other, links).is_some_and(is_alike),
            is_made_up: &|location| old_values::is_made_up(self.merged(), location, request),
        };
        let mut witness = self.finder.witness(found, &purpose);
        for link in links {
            let pair = &self.merged().edits.statements[link.statement];
            let templates = self.versions.iter().filter_map(|it| it.version.template(pair));
            let linked = templates.filter_map(|template| Policy::link(template, &link.values));
            // The versions may differ in their slots.
            if let Some(fullest) = linked.max_by_key(|it| it.policy.env().len()) {
                witness.links.push(describe_link(&fullest));
            }
        }
        if request.store.changes.is_empty() && links.is_empty() {
            self.listed.insert(request.names());
        }
        if !self.contexts.contains(&request.context) {
            self.contexts.push(Arc::clone(&request.context));
        }
        let (before, after) = (decided.old.decision.outcome, decided.new.decision.outcome);
        self.changes.push(Change { witness, before, after, policies, causes });
    }

    /// The edits without which the decision would not change, and those that change it alone.
    fn causes(
        &self,
        request: &Request,
        links: &[ExtraLink],
        decided: &Both<Decided<'a>>,
    ) -> Vec<usize> {
        let merged = self.merged();
        let mut candidates: BTreeSet<usize> = BTreeSet::new();
        for (_, causes) in decided.iter().flat_map(|version| &version.policies) {
            candidates.extend(causes);
        }
        for link in links {
            candidates.extend(merged.edits.statements[link.statement].cause);
        }
        for (element, cause) in &merged.elements {
            let is_seen = |uid| decided.iter().any(|version| version.view.store.get(uid).is_some());
            if element.entity().is_none_or(is_seen) {
                candidates.insert(*cause);
            }
        }
        candidates.extend(merged.edits.host);
        candidates.retain(|cause| !merged.made[*cause]);
        let flips = |version: &Decider<'a>, decided: &Decided<'a>, cause: usize| {
            let other = version.toggled(cause).decide(request, links);
            other.is_some_and(|other| other.access != decided.access)
        };
        let mut causes: Vec<usize> = candidates.iter().copied().collect();
        if causes.len() > 1 {
            causes.retain(|cause| {
                flips(&self.versions.old, &decided.old, *cause)
                    || flips(&self.versions.new, &decided.new, *cause)
            });
        }
        if causes.is_empty() { candidates.into_iter().collect() } else { causes }
    }
}

/// The policies that made a decision what it is.
fn grounds(decision: &Decision) -> &[Name] {
    match decision.host_rule {
        Some(HostRule::ErrorDenies) => decision.errors.names().unwrap_or_default(),
        _ => &decision.reasons,
    }
}

/// The policies behind a changed decision: the forbids on the version that denies or, if it has none,
/// the permits on the other.
pub(super) fn deciding_policies(decisions: Both<&Decision>) -> Vec<Name> {
    let is_gain = decisions.new.outcome == Outcome::Allow;
    let direction = if is_gain { Direction::Gain } else { Direction::Loss };
    let forbids = grounds(decisions.denying(direction));
    if forbids.is_empty() {
        decisions.allowing(direction).reasons.clone()
    } else {
        forbids.to_vec()
    }
}
