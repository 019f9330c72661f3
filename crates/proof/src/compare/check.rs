//! Rules out gains and losses of access, in every request environment of the merged project.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use precedent_base::model::{Direction, Effect, Search};
use precedent_base::system::progress;
use precedent_cedar::engine::{Links, Policy, RequestEnv};
use rayon::prelude::*;

use super::both::Both;
use super::elements::{Element, strictness};
use super::env_policies::{EnvPolicies, PolicyVersions};
use super::merged::Merged;
use super::symbolic_links::{SymbolicLink, symbolic_links};
use super::version::Version;
use crate::cvc5::Solver;
use crate::links::meaning;
use crate::proof::{Assumption, Proof};
use crate::prover::Prover;
use crate::query::Query;

/// Two versions, ready to be compared.
#[derive(Debug)]
pub struct Comparison<'a> {
    versions: Both<Version<'a>>,
    prover: Prover<'a>,
    symbolic_links: Vec<SymbolicLink>,
    covers_all_links: bool,
    /// The policies and links that are edited.
    edited: Vec<PolicyVersions<'a>>,
}

/// Why changes in one direction are not ruled out.
#[derive(Debug)]
pub struct Open {
    /// What is in the way of a proof for all requests.
    pub obstacles: Vec<String>,
    /// The request environments that have a change, or in which that is not known.
    pub envs: BTreeSet<RequestEnv>,
}

impl<'a> Comparison<'a> {
    pub fn new(merged: &'a Merged<'a>, solver: &Arc<Solver>) -> Self {
        let versions = Version::both(merged);
        let (symbolic_links, covers_all_links) = symbolic_links(&versions);
        let mut edited = Vec::new();
        for rule in &merged.edits.rules {
            if merged.edits.causes_of(rule).any(|cause| !merged.made[cause]) {
                edited.push(versions.each_ref().map(|version| version.policy(rule)));
            }
        }
        let prover = Prover::comparing(
            &merged.project,
            Some(merged.edits.old),
            solver,
            merged.tested.clone(),
        );
        Self { versions, prover, symbolic_links, covers_all_links, edited }
    }

    pub fn versions(&self) -> &Both<Version<'a>> {
        &self.versions
    }

    pub fn policies(&self, env: &RequestEnv) -> EnvPolicies<'_> {
        EnvPolicies::new(&self.versions, &self.symbolic_links, env)
    }

    /// Each edited policy, link and symbolic link, as the two versions have it.
    pub fn edited(&self) -> impl Iterator<Item = Both<Option<&Policy>>> {
        let listed = self.edited.iter().map(|both| both.each_ref().map(Option::as_deref));
        listed
            .chain(self.symbolic_links.iter().map(|it| it.policies.each_ref().map(Option::as_ref)))
    }

    /// For a gain and for a loss: a proof that there is none, or what is left open.
    pub fn check(&self) -> BTreeMap<Direction, Result<Proof, Open>> {
        let directions = [Direction::Gain, Direction::Loss];
        let possible: Vec<Direction> =
            directions.into_iter().filter(|it| self.can_move(*it)).collect();
        let envs = if possible.is_empty() { &[] } else { self.prover.envs() };
        let bar = progress::bar(envs.len(), "request environments");
        let open_directions = |env: &RequestEnv| -> Vec<Direction> {
            let policies = self.policies(env);
            let open = possible.par_iter().filter(|it| !self.rules_out(&policies, env, **it));
            let open = open.copied().collect();
            bar.inc(1);
            open
        };
        let results: Vec<Vec<Direction>> = envs.par_iter().map(open_directions).collect();
        let conclude = |direction: Direction| {
            let is_possible = possible.contains(&direction);
            let open = envs.iter().zip(&results).filter(|(_, open)| open.contains(&direction));
            let envs: BTreeSet<RequestEnv> = open.map(|(env, _)| env.clone()).collect();
            let obstacles = self.obstacles(direction, is_possible);
            if envs.is_empty() && obstacles.is_empty() {
                return (direction, Ok(Proof::new(self.assumptions(is_possible))));
            }

            (direction, Err(Open { obstacles, envs }))
        };
        directions.map(conclude).into()
    }

    /// Access moves only through edited data, a host's own rule, a permit that the allowing version has to itself, or a
    /// forbid that the denying version has to itself.
    fn can_move(&self, direction: Direction) -> bool {
        let has = |policy: &Option<&Policy>, effect| policy.is_some_and(|it| it.effect == effect);
        let merged = self.versions.old.merged;
        let has_own_rule = self.versions.iter().any(|version| version.host().has_own_rule());
        merged.elements_matter
            || has_own_rule && merged.made.contains(&false)
            || self.edited().any(|both| {
                meaning(both.old) != meaning(both.new)
                    && (has(both.allowing(direction), Effect::Permit)
                        || has(both.denying(direction), Effect::Forbid))
            })
    }

    fn rules_out(
        &self,
        policies: &EnvPolicies<'_>,
        env: &RequestEnv,
        direction: Direction,
    ) -> bool {
        if !policies.obstacles.is_empty() {
            return false;
        }
        let (merged, contrast) = (self.versions.old.merged, policies.contrast(direction));
        let is_unsat = |queries: Vec<Query<'_>>| {
            let mut narrowed = queries.iter().filter_map(|it| it.narrow(&merged.project, env));
            narrowed.all(|query| matches!(self.prover.solve(&query, env), Search::Impossible(())))
        };
        let mut open_templates = BTreeSet::new();
        for (link, both) in &policies.symbolic_links {
            let (allowing, denying) = (both.allowing(direction), both.denying(direction));
            if !is_unsat(contrast.with_link(allowing.as_deref(), denying.as_deref())) {
                if merged.project.assume.links != Links::Listed {
                    return false;
                }
                open_templates.insert(link.statement);
            }
        }
        // If all symbolic links of a template are unsat, so are its listed links that were not edited.
        let own = policies.own(|rule, both| {
            let is_covered = merged.elements.is_empty()
                && rule.link.is_none()
                && both.iter().flatten().any(|it| !it.policy.is_static())
                && !open_templates.contains(&rule.statement);
            !is_covered
        });
        is_unsat(contrast.queries_through(own.allowing(direction), own.denying(direction)))
    }

    /// What is in the way of a proof, whatever the policies say.
    fn obstacles(&self, direction: Direction, is_possible: bool) -> Vec<String> {
        let merged = self.versions.old.merged;
        let (old, new) = (merged.edits.old, merged.edits.new);
        let mut reasons = Vec::new();
        let has_deployed_entities =
            old.assume.fixes_any() || new.assume.fixes_any() || old.data_schema().is_none();
        if old.unread_entities.is_some() && has_deployed_entities {
            reasons.push("the old version's entities cannot be read, so its fixed entities and action groups are not known".into());
        }
        let strictness = merged.edits.projects().map(strictness);
        if merged.elements.contains_key(&Element::Binding)
            && strictness.allowing(direction) < strictness.denying(direction)
        {
            reasons.push("only one version holds requests to the schema, so the other may allow some that it does not describe".into());
        }

        if is_possible && !self.covers_all_links && merged.project.assume.links != Links::Listed {
            reasons
                .push("the members of too many groups changed to try a link to each group".into());
        }
        reasons
    }

    fn assumptions(&self, is_possible: bool) -> Vec<Assumption> {
        let merged = self.versions.old.merged;
        let mut assumptions = Vec::new();
        if is_possible {
            let listed = merged.edits.old.policies.all.iter().chain(&merged.edits.new.policies.all);
            let edited = self.edited().flat_map(|both| [both.old, both.new]).flatten();
            assumptions = Assumption::all(&merged.project, listed.chain(edited));
        }
        if merged.made.contains(&false) {
            assumptions.extend(Assumption::of_links(&merged.project));
        }
        assumptions
    }
}
