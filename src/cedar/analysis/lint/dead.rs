//! Policies that change no decision: they never apply, are overridden, or add nothing to others.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use precedent_base::input::{Code, Diagnostic};
use precedent_base::model::{Attempt, Effect, Truth};
use precedent_base::system::progress;
use precedent_cedar::engine::expression::literals;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::official::EntityUID;
use rayon::prelude::*;

use super::linter::Linter;
use crate::cedar::analysis::search::links::slot_values;
use crate::cedar::analysis::search::query::Query;
use crate::language::Wanted;

/// Policies asked whether they alone cover a redundant one.
const MOST_SUSPECTS: usize = 30;

impl Linter<'_> {
    pub(super) fn dead(&self, subjects: &[&Policy]) -> Vec<Diagnostic> {
        let mut subjects = subjects.to_vec();
        subjects.retain(|policy| !self.is_disputed(policy));
        subjects.extend(self.distinct_links(&subjects));
        let bar = progress::bar(subjects.len(), "policies");

        // A copy has its own finding, and must not make the original look needless.
        let mut others: Vec<&Policy> = self.policies.all.iter().collect();
        let mut seen = HashSet::default();
        others.retain(|policy| seen.insert((policy.effect.name(), &policy.condition)));
        let is_needed = |policy: &&&Policy| {
            // A template is measured against what does not come from itself.
            let mut others = others.clone();
            if self.is_template(policy) {
                others.retain(|it| it.statement != policy.statement);
            }
            let is_needed =
                matches!(self.exists(self.adding_to(policy, &others)), Attempt::Found(()));
            bar.inc(1);
            is_needed
        };
        let (_, suspects): (Vec<&Policy>, Vec<&Policy>) = subjects.par_iter().partition(is_needed);
        let useless: Vec<Option<Diagnostic>> =
            suspects.par_iter().map(|policy| self.uselessness(policy)).collect();

        // The findings on a template are those of its links too.
        let (mut findings, mut kept, mut dead_templates) = (Vec::new(), others, HashSet::default());
        let mut redundant = Vec::new();
        for (policy, finding) in suspects.into_iter().zip(useless) {
            match finding {
                _ if dead_templates.contains(&policy.statement) => {}
                Some(finding) => {
                    findings.push(finding);
                    kept.retain(|other| !self.is_part_of(other, policy));
                    if self.is_template(policy) {
                        dead_templates.insert(policy.statement);
                    }
                }
                None => redundant.push(policy),
            }
        }
        // Of two that cover each other, the later is reported. A template comes before its links.
        redundant.sort_by_key(|policy| (policy.statement, self.is_template(policy)));
        for policy in redundant.into_iter().rev() {
            if dead_templates.contains(&policy.statement) {
                continue;
            }
            let mut others = kept.clone();
            others.retain(|other| !self.is_part_of(other, policy));
            let search = self.exists(self.adding_to(policy, &others));
            let mut cover = format!("the other {}s", policy.effect.name());
            if search == Attempt::Nothing {
                cover = self.single_cover(policy, &others).unwrap_or(cover);
                kept = others;
                if self.is_template(policy) {
                    dead_templates.insert(policy.statement);
                }
            }
            let message = format!("`{}` adds nothing to {cover}", policy.id);
            findings.extend(
                self.unless_found(search, self.finding_on(policy, Code::CedarRedundant, message)),
            );
        }
        findings
    }

    /// The links that need a look of their own. Links of one template fare alike, unless another
    /// policy or an assumption names their entities, or another template is linked to the same.
    fn distinct_links(&self, subjects: &[&Policy]) -> Vec<&Policy> {
        let assume = &self.finder.project.assume;
        let conditions = self.policies.statements.iter().map(|it| it.template.condition());
        let facts = assume.facts.iter().map(|fact| fact.test.condition.clone());
        let named: HashSet<EntityUID> =
            conditions.chain(facts).flat_map(|condition| literals(&condition)).collect();
        let links = || self.policies.all.iter().filter(|policy| !policy.policy.is_static());

        let mut templates_of: HashMap<[Option<&EntityUID>; 2], BTreeSet<usize>> =
            HashMap::default();
        for link in links() {
            templates_of.entry(slot_values(link)).or_default().insert(link.statement);
        }
        let open: HashSet<usize> = subjects.iter().map(|policy| policy.statement).collect();
        let (mut seen, mut seen_values) = (HashSet::default(), HashSet::default());
        let mut distinct = Vec::new();
        for link in links().filter(|link| open.contains(&link.statement)) {
            let [principal, resource] = slot_values(link);
            // A repeated link has its own finding.
            let is_first = seen_values.insert((link.statement, slot_values(link)));
            // Only its type counts, unless something singles an entity out.
            let traits = [principal, resource].map(|uid| {
                let uid = uid?;
                let is_special = named.contains(uid) || assume.fixes(uid);
                Some((uid.entity_type(), if is_special { Some(uid) } else { None }))
            });
            let overlaps = [[principal, None], [None, resource], [principal, resource]]
                .map(|it| templates_of.get(&it));
            let is_overlapped =
                overlaps.iter().flatten().flat_map(|it| it.iter()).any(|it| *it != link.statement);
            let is_new = seen.insert((link.statement, traits, overlaps));
            if is_first && (is_new || is_overlapped && distinct.len() < MOST_SUSPECTS) {
                distinct.push(link);
            }
        }
        distinct
    }

    /// A request that a policy decides, and that none of the others would decide so.
    fn adding_to<'g>(&'g self, policy: &'g Policy, others: &[&'g Policy]) -> Query<'g> {
        let others = others.iter().copied().filter(|other| !std::ptr::eq(*other, policy));
        let query = Query::of(policy).without(others.filter(|other| other.effect == policy.effect));
        if policy.effect == Effect::Permit {
            query.without(self.with_effect(Effect::Forbid))
        } else {
            query
        }
    }

    /// Whether a policy never applies, or is a permit that is always overridden.
    fn uselessness(&self, policy: &Policy) -> Option<Diagnostic> {
        let message = format!("`{}` can never match a request", policy.id);
        let never = self.unless_found(
            self.exists(Query::of(policy)),
            self.finding_on(policy, Code::CedarNeverMatches, message),
        );
        if never.is_some() || policy.effect == Effect::Forbid {
            return never;
        }
        let message = format!("a forbid overrides `{}` wherever it applies", policy.id);
        self.unless_found(
            self.exists(self.adding_to(policy, &[])),
            self.finding_on(policy, Code::CedarAlwaysOverridden, message),
        )
    }

    fn single_cover(&self, policy: &Policy, others: &[&Policy]) -> Option<String> {
        // A cover applies to every request that the policy decides, and so to any one of them.
        let Attempt::Found(found) =
            self.finder.find(&self.finder.subqueries(&[self.adding_to(policy, &[])]), Wanted::Any)
        else {
            return None;
        };
        let lineages = found.request.lineages();
        let applies = |other: &&&Policy| {
            other.effect == policy.effect
                && other.admits(&lineages)
                && found.request.result(other) == Truth::True
        };
        let mut suspects = others.iter().filter(applies).take(MOST_SUSPECTS);
        let cover = suspects
            .find(|other| self.exists(self.adding_to(policy, &[other])) == Attempt::Nothing)?;
        Some(format!("`{}` ({})", cover.id, self.place(cover)))
    }

    /// Whether a subject stands for a whole template.
    fn is_template(&self, subject: &Policy) -> bool {
        self.widest.get(&subject.statement).is_some_and(|it| std::ptr::eq(it, subject))
    }

    /// Whether a listed policy is the subject, or a link of it.
    fn is_part_of(&self, listed: &Policy, subject: &Policy) -> bool {
        std::ptr::eq(listed, subject)
            || listed.statement == subject.statement && self.is_template(subject)
    }
}
