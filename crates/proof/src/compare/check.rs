//! Rules out gains and losses of access, in every request environment of the merged project.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use precedent_base::model::Effect::{Forbid, Permit};
use precedent_base::model::{Both, Direction};
use precedent_base::system::progress;
use precedent_cedar::engine::{Links, Policy, RequestEnv};
use rayon::prelude::*;

use super::elements::{Element, strictness};
use super::env_policies::{EnvPolicies, PolicyVersions};
use super::merged::Merged;
use super::symbolic_links::SymbolicLinks;
use super::version::Version;
use crate::Solver;
use crate::proof::{Assumption, Proof};
use crate::prover::Prover;
use crate::query::{Query, Subquery};

/// Two versions, ready to be compared.
#[derive(Debug)]
pub struct Comparison<'a> {
    merged: &'a Merged<'a>,
    versions: Both<Version<'a>>,
    prover: Prover<'a>,
    links: SymbolicLinks,
    /// The policies and links that are edited.
    edited: Vec<PolicyVersions<'a>>,
}

/// Why changes in one direction are not ruled out.
#[derive(Debug)]
pub struct Open {
    /// What is in the way of a proof for all requests.
    pub obstacles: Vec<&'static str>,
    /// The request environments that have a change, or in which that is not known.
    pub envs: BTreeSet<RequestEnv>,
}

/// Says that a request meets a subquery, which spares the solver. It can only keep a direction open.
type Hint<'h> = &'h (dyn Fn(&Subquery<'_>) -> bool + Sync);

impl<'a> Comparison<'a> {
    pub fn new(merged: &'a Merged<'a>, solver: &Arc<Solver>) -> Self {
        let (versions, edits) = (Version::both(merged), merged.edits);
        let rules = edits.rules.iter().filter(|it| edits.causes_of(it).any(|at| !merged.made[at]));
        let edited = rules.map(|rule| versions.each_ref().map(|it| it.policy(rule))).collect();
        let prover = Prover::new(&merged.project, Some(edits.old), solver, merged.tested.clone());
        Self { links: SymbolicLinks::new(&versions), merged, versions, prover, edited }
    }

    pub fn policies(&self, env: &RequestEnv) -> EnvPolicies<'_> {
        EnvPolicies::new(&self.versions, &self.links, env)
    }

    /// Each edited policy, link and symbolic link, as the two versions have it.
    pub fn edited(&self) -> impl Iterator<Item = Both<Option<&Policy>>> {
        let listed = self.edited.iter().map(|both| both.each_ref().map(Option::as_deref));
        listed.chain(self.links.all.iter().map(|(_, link)| link.versions()))
    }

    /// For a gain and for a loss: a proof that there is none, or what is left open.
    pub fn check(&self, hint: Hint<'_>) -> BTreeMap<Direction, Result<Proof, Open>> {
        let possible = Vec::from_iter(Direction::BOTH.into_iter().filter(|it| self.can_move(*it)));
        let envs = if possible.is_empty() { &[] } else { self.prover.envs() };
        let bar = progress::bar(envs.len(), "request environments");
        let open_directions = |env: &RequestEnv| -> Vec<Direction> {
            let policies = self.policies(env);
            let is_blocked = !policies.obstacles.is_empty();
            let is_open = |it: &Direction| is_blocked || !self.rules_out(&policies, env, *it, hint);
            bar.inc(1);
            possible.par_iter().copied().filter(is_open).collect()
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
        Direction::BOTH.map(conclude).into()
    }

    /// Access moves only through edited data, a host's own rule, a permit that the allowing version
    /// has to itself, or a forbid that the denying version has to itself.
    fn can_move(&self, way: Direction) -> bool {
        let has = |policy: &Option<&Policy>, effect| policy.is_some_and(|it| it.effect == effect);
        let mut edited = self.edited().filter(|it| !Policy::act_alike(it.old, it.new));
        let has_own_rule = self.versions.iter().any(|version| version.host().has_own_rule());
        self.merged.elements_matter
            || has_own_rule && self.merged.made.contains(&false)
            || edited.any(|it| has(it.allowing(way), Permit) || has(it.denying(way), Forbid))
    }

    fn rules_out(
        &self,
        policies: &EnvPolicies<'_>,
        env: &RequestEnv,
        direction: Direction,
        hint: Hint<'_>,
    ) -> bool {
        let (project, contrast) = (&self.merged.project, policies.contrast());
        let is_unsat = |it: Subquery<'_>| {
            self.prover.is_plainly_unsat(&it.0, &it.1)
                || !hint(&it) && self.prover.solve(&it.0, &it.1).is_impossible()
        };
        let envs = std::slice::from_ref(env);
        let are_unsat =
            |all: Vec<Query<'_>>| all.iter().flat_map(|it| it.split(project, envs)).all(is_unsat);
        let mut open_templates = BTreeSet::new();
        for (template, _, link) in &policies.symbolic_links {
            if !are_unsat(contrast.with_link(direction, link.each_ref().map(Option::as_deref))) {
                if project.assume.links == Links::Any {
                    return false;
                }
                open_templates.insert(*template);
            }
        }
        // If all symbolic links of a template are unsat, so are its listed links that were not edited.
        let own = policies.own(|it| it.covered_by.is_none_or(|it| open_templates.contains(&it)));
        are_unsat(contrast.queries_through(direction, &own))
    }

    /// What is in the way of a proof, whatever the policies say.
    fn obstacles(&self, direction: Direction, is_possible: bool) -> Vec<&'static str> {
        let (merged, mut reasons) = (self.merged, Vec::new());
        let Both { old, new } = merged.edits.projects();
        let has_deployed_entities =
            old.assume.fixes_any() || new.assume.fixes_any() || old.data_schema().is_none();
        if old.unread_entities.is_some() && has_deployed_entities {
            reasons.push("the old version's entities cannot be read, so its fixed entities and action groups are not known");
        }
        let strictness = merged.edits.projects().map(strictness);
        let is_laxer = strictness.allowing(direction) < strictness.denying(direction);
        if is_laxer && merged.elements.contains_key(&Element::Binding) {
            reasons.push("only one version holds requests to the schema, so the other may allow some that it does not describe");
        }
        if is_possible && !self.links.is_complete && merged.project.assume.links == Links::Any {
            reasons.push("the members of too many groups changed to try a link to each group");
        }
        reasons
    }

    fn assumptions(&self, is_possible: bool) -> Vec<Assumption> {
        let (Merged { edits, project, made, .. }, mut assumptions) = (self.merged, Vec::new());
        if is_possible {
            let listed = edits.old.policies.all.iter().chain(&edits.new.policies.all);
            let edited = self.edited().flat_map(|both| [both.old, both.new]).flatten();
            assumptions = Assumption::all(project, listed.chain(edited));
        }
        assumptions.extend(Assumption::of_links(project).filter(|_| made.contains(&false)));
        assumptions
    }
}
