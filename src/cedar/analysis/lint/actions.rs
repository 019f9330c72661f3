//! Actions that nobody can be allowed, and actions that a policy lists in vain.

use std::collections::BTreeSet;

use foldhash::HashSet;
use precedent_base::input::{Code, Diagnostic, Place};
use precedent_base::model::{Attempt, Effect};
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::scope::ACTION;
use precedent_cedar::official::EntityUID;
use rayon::prelude::*;

use super::linter::{Linter, finding};
use crate::cedar::analysis::declarations::Declaration;
use crate::cedar::analysis::search::query::Query;
use crate::cedar::analysis::search::steps::Subquery;
use crate::language::Wanted;

impl Linter<'_> {
    pub(super) fn unreachable_actions(&self) -> Vec<Diagnostic> {
        self.actions().par_iter().filter_map(|action| self.unreachable_action(action)).collect()
    }

    /// The schema's actions, or without one those that policies name.
    fn actions(&self) -> Vec<EntityUID> {
        let mut actions = BTreeSet::new();
        if let Some(schema) = self.finder.schema {
            actions.extend(schema.request_envs().into_iter().map(|env| env.action));
            return actions.into_iter().collect();
        }
        actions.extend(
            self.policies
                .all
                .iter()
                .filter_map(|policy| policy.scope[ACTION].targets.clone())
                .flatten(),
        );
        for action in self.finder.project.store.all.iter().filter(|it| it.uid().is_action()) {
            actions.retain(|group| !action.is_descendant_of(group));
        }
        actions.into_iter().collect()
    }

    fn unreachable_action(&self, action: &EntityUID) -> Option<Diagnostic> {
        let lineage = self.finder.lineage(action);
        let mut permits: Vec<&Policy> =
            self.linkable().chain(self.with_effect(Effect::Permit)).collect();
        permits.retain(|policy| policy.scope[ACTION].admits(&lineage));
        if permits.iter().any(|permit| self.is_disputed(permit)) {
            return None;
        }
        let (search, reason) = if permits.is_empty() {
            (Attempt::Nothing, ": no permit's scope includes it")
        } else {
            let query = Query::any_of(permits).without(self.with_effect(Effect::Forbid));
            let envs = self.finder.request_envs(&query.wanted);
            let own = envs.iter().filter(|env| env.action == *action);
            let subqueries: Vec<Subquery<'_>> = own
                .filter_map(|env| Some((self.finder.narrow(&query, env)?, env.clone())))
                .collect();
            (self.finder.find(&subqueries, Wanted::Any).map(drop), "")
        };
        if search == Attempt::Found(()) {
            return None;
        }
        let message = format!("nobody can ever be allowed `{action}`{reason}");
        self.unless_found(
            search,
            finding(Code::CedarActionNeverAllowed, None, self.action_place(action), message),
        )
    }

    /// Where it is declared, or else the first policy that names it.
    fn action_place(&self, action: &EntityUID) -> Place {
        if let Some(schema) = self.finder.schema {
            return Declaration::of_action(schema, action).place();
        }
        let names = |policy: &&Policy| {
            policy.scope[ACTION].targets.as_ref().is_some_and(|it| it.contains(action))
        };
        self.policies
            .all
            .iter()
            .find(names)
            .map_or_else(|| self.fixture.place(0), |policy| self.place(policy))
    }

    /// Actions in a policy's list to which it never applies, although it does to others.
    pub(super) fn needless_actions(&self) -> Vec<Diagnostic> {
        if self.finder.schema.is_none() {
            return Vec::new();
        }
        self.subjects(&HashSet::default())
            .par_iter()
            .flat_map_iter(|policy| self.needless_in(policy))
            .collect()
    }

    fn needless_in(&self, policy: &Policy) -> Vec<Diagnostic> {
        let Some(listed) = policy.scope[ACTION].targets.as_ref().filter(|listed| listed.len() > 1)
        else {
            return Vec::new();
        };
        if self.is_disputed(policy) {
            return Vec::new();
        }
        let all = self.finder.subqueries(&[Query::of(policy)]);
        let mut needless = Vec::new();
        for action in listed {
            let own: Vec<Subquery<'_>> = all
                .iter()
                .filter(|(_, env)| self.finder.lineage(&env.action).contains(&action))
                .cloned()
                .collect();
            if matches!(self.finder.find(&own, Wanted::Any), Attempt::Nothing) {
                let message =
                    format!("`{}` lists `{action}`, and can never apply to it", policy.id);
                let help = if own.is_empty() {
                    "the schema does not give that action the policy's principal and resource types"
                } else {
                    "its conditions are never true for that action"
                };
                needless.push(
                    self.finding_on(policy, Code::CedarActionNeverApplies, message).help(help),
                );
            }
        }
        // A policy that applies to nothing has its own finding.
        if needless.len() == listed.len() { Vec::new() } else { needless }
    }
}
