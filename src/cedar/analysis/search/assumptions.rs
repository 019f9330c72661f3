//! Finds where the user's own data breaks what a proof assumes.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

use precedent_base::input::{Code, Diagnostic};
use precedent_base::model::{Sample, Truth};
use precedent_cedar::engine::expression::{literal, owner_of};
use precedent_cedar::engine::types::is_context;
use precedent_cedar::engine::{AssumedFact, Policy, Project, Request, Schema, store};
use precedent_cedar::official::{Entity, EntityUID, Expr};
use precedent_proof::{Assumption, Proof};

use super::finder::{Finder, Flaws, Start};
use super::location::readable_uids;

/// Pairs of the user's entities that are tried for each request type, where a proof may not cover them.
pub(crate) const MOST_PAIRS: usize = 20_000;

impl Finder<'_> {
    /// What a proof about these policies rests on, each as a clause.
    pub(crate) fn assumptions<'p>(
        &self,
        policies: impl IntoIterator<Item = &'p Policy>,
    ) -> Vec<String> {
        let mut all = Assumption::all(self.project, policies);
        all.extend(Assumption::of_links(self.project));
        all.iter().map(|it| it.clause() + &self.remark(it).unwrap_or_default()).collect()
    }

    pub(crate) fn with_remarks(&self, proof: Proof) -> Proof {
        proof.with_remarks(|assumption| self.remark(assumption))
    }

    /// Says where the user's own data breaks an assumption.
    fn remark(&self, assumption: &Assumption) -> Option<String> {
        let flaw = match assumption {
            Assumption::FitsSchema => self.flaws().violation.as_ref()?,
            Assumption::EntitiesLoaded => self.flaws().missing.as_ref()?,
            Assumption::Fact(index, _) => {
                let pair = self.flaws().broken_facts.get(*index)?.as_ref()?;
                return Some(format!(" (but it does not for your {pair})"));
            }
            Assumption::Other(_) => return None,
        };
        if self.prover.envs().iter().any(|env| self.pair_count(env) > MOST_PAIRS) {
            return Some(format!(
                " (but {flaw}, and only {MOST_PAIRS} pairs of your entities were tried for each request environment)"
            ));
        }
        Some(format!(
            " (but {flaw}, so your entities were also tried, in pairs of the types that each action takes)"
        ))
    }

    pub(crate) fn flaws(&self) -> &Flaws {
        self.flaws
            .get_or_init(|| self.schema.map(|schema| self.find_flaws(schema)).unwrap_or_default())
    }

    /// Tries each of the user's entities once as the principal and once as the resource.
    fn pair_that_breaks(&self, fact: &AssumedFact) -> Option<String> {
        let reads_context = fact.test.condition.subexpressions().any(is_context);
        let mut seen = BTreeSet::new();
        for env in &fact.request_envs {
            let context = self.contexts(env).swap_remove(0);
            let is_made_up = reads_context && context.0 == Start::Entities;
            if is_made_up || !seen.insert((&env.principal, &env.resource)) {
                continue;
            }
            let principals = self.entities_of(&env.principal);
            let resources = self.entities_of(&env.resource);
            let count = principals.len().max(resources.len()).min(MOST_PAIRS);
            let pairs = principals.iter().cycle().zip(resources.iter().cycle());
            for (principal, resource) in pairs.take(count) {
                let scope = [principal, &env.action, resource].map(|uid| Arc::new(uid.clone()));
                let request = self.found_in_entities(scope, &context).request;
                if request.result(&fact.test) != Truth::True {
                    return Some(format!("`{principal}` on `{resource}`"));
                }
            }
        }
        None
    }

    fn find_flaws(&self, schema: &Schema) -> Flaws {
        let (store, mut flaws) = (&self.project.store, Flaws::default());
        let is_missing =
            |uid: &&EntityUID| store.get(uid).is_none() && !self.needs_no_data(uid.entity_type());
        let first_missing = |uids: Vec<&EntityUID>| uids.into_iter().find(is_missing).cloned();
        let is_checked = self.project.data_schema().is_some();
        let facts = &self.project.assume.facts;
        flaws.broken_facts = facts.iter().map(|fact| self.pair_that_breaks(fact)).collect();
        // Proofs follow an action's groups wherever they are written, but no schema allows it
        // attributes or tags.
        let has_data = |action: &Entity| store::values(action).next().is_some();
        for entity in store.all.iter().filter(|it| !it.uid().is_action() || has_data(it)) {
            let uid = entity.uid();
            if let Some(missing) = first_missing(readable_uids(store::values(entity))) {
                flaws.note_missing(format_args!("`{uid}` refers to"), &missing);
                flaws.entities.insert(uid.clone());
            }
            if !is_checked && schema.check_entity(entity).is_err() {
                flaws.violation.get_or_insert_with(|| format!("your `{uid}` does not"));
                for parent in entity.parents() {
                    let types = (uid.entity_type().clone(), parent.entity_type().clone());
                    flaws.memberships.insert(types);
                }
                flaws.entities.insert(uid.clone());
            }
        }
        for test in self.contexts.values().flatten() {
            let Sample { id, request } = &self.samples[*test];
            if let Some(missing) = first_missing(readable_uids(request.context.values())) {
                flaws.note_missing(format_args!("the test `{id}` refers to"), &missing);
            }
            if !is_checked && !request.fits(schema) {
                flaws.violation.get_or_insert_with(|| format!("the test `{id}` does not"));
            }
        }
        let statements = &self.project.policies.statements;
        let clauses = statements.iter().filter_map(|it| it.template.non_scope_constraints());
        let mut read =
            clauses.flat_map(Expr::subexpressions).filter_map(|part| literal(owner_of(part)?));
        if !store.excerpts.is_empty()
            && let Some(missing) = read.find(is_missing)
        {
            flaws.note_missing("a policy reads", missing);
        }
        flaws
    }
}

impl Flaws {
    /// Only the first missing entity is described.
    fn note_missing(&mut self, subject: impl Display, uid: &EntityUID) {
        self.missing.get_or_insert_with(|| format!("{subject} `{uid}`, which your entities lack"));
    }
}

/// Fails if the assumed facts leave some type of request with no request.
pub(crate) fn check_facts(
    project: &Project,
    samples: Vec<Sample<'_, Request>>,
) -> Result<(), Diagnostic> {
    if project.assume.facts.is_empty() {
        return Ok(());
    }
    match Finder::new(project, samples).can_prove() {
        Err(error) if error.code == Code::AssumptionInvalid => Err(error),
        // Without a solver nothing is proved from them either.
        Ok(()) | Err(_) => Ok(()),
    }
}
