//! Looks for examples of changes in one request environment and one direction.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::model::{Cause, Search};
use precedent_cedar::engine::{Links, Policy, RequestEnv};
use precedent_proof::compare::{Both, EnvPolicies, Obstacle, SymbolicLink};
use precedent_proof::contrast::Contrast;
use precedent_proof::{Query, Subquery};

use super::example::Examples;
use crate::cedar::analysis::search::finder::Finder;
use crate::language::Wanted;

/// Changes listed from the user's entities, and edits that get a search of their own.
pub(super) const MOST_LISTED: usize = 100;
const MOST_SINGLED_OUT: usize = 50;

/// The subqueries for one edit, or for one symbolic link.
#[derive(Debug)]
struct EditSearch<'a> {
    subqueries: Vec<Subquery<'a>>,
    /// The search is skipped if this cause already has an example.
    cause: Option<usize>,
    symbolic_link: Option<&'a SymbolicLink>,
}

pub(super) struct EnvSearch<'a> {
    pub(super) finder: &'a Finder<'a>,
    pub(super) env: &'a RequestEnv,
    pub(super) policies: &'a EnvPolicies<'a>,
    pub(super) causes: &'a [Cause],
    pub(super) most_pairs: usize,
}

impl<'a> EnvSearch<'a> {
    /// Adds to `examples`. `is_open` says that the kernel has not ruled out a change here, and the
    /// result is then why one may have been missed.
    pub(super) fn run(&self, examples: &mut Examples<'_>, is_open: bool) -> BTreeSet<String> {
        let contrast = self.policies.contrast(examples.direction);
        let has_obstacles = !self.policies.obstacles.is_empty();
        let suspects: Vec<&Policy> =
            contrast.queries().into_iter().flat_map(|it| it.wanted).collect();
        if (has_obstacles || !suspects.is_empty()) && !self.env.has_any_types() {
            let focus = if has_obstacles { &[] } else { &suspects[..] };
            examples.add_pairs(self.finder.pairs(focus, self.env, self.most_pairs), MOST_LISTED);
        }
        let mut reasons = BTreeSet::new();
        if is_open || self.finder.flaws().exist() && self.finder.prover.envs().contains(self.env) {
            for (index, search) in self.edit_searches(&contrast, examples).iter().enumerate() {
                let is_needless = index >= MOST_SINGLED_OUT
                    || search.cause.is_some_and(|cause| examples.have_cause(cause));
                if !is_needless || examples.is_empty() {
                    reasons.extend(self.follow(search, examples));
                }
            }
        }
        if !is_open {
            return BTreeSet::new();
        }
        if has_obstacles {
            return self.policies.obstacles.iter().map(|it| self.describe(it)).collect();
        }
        // A counterexample already fails the gate, so an unknown result can be ignored.
        if !examples.is_empty() && self.finder.can_prove().is_ok() {
            reasons.clear();
        } else if examples.is_empty()
            && reasons.is_empty()
            && self.finder.prover.envs().contains(self.env)
        {
            reasons.insert(match self.finder.can_prove() {
                Ok(()) => self.not_replayed(),
                Err(why) => why.summary(),
            });
        }
        reasons
    }

    fn edit_searches<'c>(
        &self,
        contrast: &Contrast<'c>,
        examples: &Examples<'_>,
    ) -> Vec<EditSearch<'c>>
    where
        'a: 'c,
    {
        let (merged, direction) = (examples.merged(), examples.direction);
        let project = self.finder.project;
        let narrowed = |queries: Vec<Query<'c>>| -> Vec<Subquery<'c>> {
            let narrowed = queries.iter().filter_map(|query| query.narrow(project, self.env));
            narrowed.map(|query| (query, self.env.clone())).collect()
        };
        let is_open =
            |subqueries: &[Subquery<'_>]| !self.finder.by_solver(subqueries).is_impossible();
        let mut of_links = Vec::new();
        for (link, both) in &self.policies.symbolic_links {
            let (allowing, denying) = (both.allowing(direction), both.denying(direction));
            let subqueries = narrowed(contrast.with_link(allowing.as_deref(), denying.as_deref()));
            if is_open(&subqueries) {
                let cause = merged.edits.statements[link.statement].cause;
                of_links.push(EditSearch { subqueries, cause, symbolic_link: Some(link) });
            }
        }
        let only_listed = project.assume.links == Links::Listed;
        // A symbolic link knows only the parents that the schema allows.
        let links_are_covered = merged.elements.is_empty() && !self.finder.flaws().has_violation();
        let mut by_edit: BTreeMap<_, Both<Vec<&Policy>>> = BTreeMap::new();
        for (rule, both) in &self.policies.differing {
            if let Some(rule) = rule
                && links_are_covered
                && rule.link.is_none()
                && both.iter().flatten().any(|it| !it.policy.is_static())
            {
                let mut open = of_links.iter().filter_map(|it| it.symbolic_link);
                if !only_listed || !open.any(|link| link.statement == rule.statement) {
                    continue;
                }
            }
            let cause = rule.and_then(|rule| merged.edits.causes_of(rule).last());
            let own = by_edit.entry((cause, rule.map(|rule| rule.statement))).or_default();
            own.old.extend(both.old.as_deref());
            own.new.extend(both.new.as_deref());
        }
        let through = |own: &Both<Vec<&'c Policy>>| {
            narrowed(contrast.queries_through(own.allowing(direction), own.denying(direction)))
        };
        // Each search is as large as the whole set of policies, so the last takes all that are left.
        let (mut searches, mut rest) = (Vec::new(), Both::<Vec<&Policy>>::default());
        for ((cause, _), own) in by_edit {
            if searches.len() < MOST_SINGLED_OUT {
                let subqueries = through(&own);
                if !subqueries.is_empty() {
                    searches.push(EditSearch { subqueries, cause, symbolic_link: None });
                }
            } else {
                rest.old.extend(own.old);
                rest.new.extend(own.new);
            }
        }
        searches.push(EditSearch { subqueries: through(&rest), cause: None, symbolic_link: None });
        if !only_listed {
            searches.extend(of_links);
        }
        searches
    }

    /// Lists an example if there is one. Says why, if that is not known.
    fn follow(&self, search: &EditSearch<'_>, examples: &mut Examples<'_>) -> Option<String> {
        let mut reason = None;
        for subquery in search.subqueries.chunks(1) {
            if self.finder.by_solver(subquery).is_impossible() {
                continue;
            }
            match self.finder.find(subquery, Wanted::Readable) {
                Search::Found(found) if examples.add(&found, search.symbolic_link) => return None,
                Search::Found(_) => reason = Some(self.not_replayed()),
                Search::Unknown(why) if self.finder.can_prove().is_err() => reason = Some(why),
                Search::Unknown(why) => reason = Some(format!("for `{}`, {why}", self.env.action)),
                Search::Impossible(()) => {}
            }
        }
        reason
    }

    fn not_replayed(&self) -> String {
        format!(
            "for `{}`, Cedar's authorizer does not confirm the request that was found",
            self.env.action
        )
    }

    fn describe(&self, obstacle: &Obstacle) -> String {
        let cause = &self.causes[obstacle.cause];
        format!("`{}` ({}) {}", cause.name, cause.place, obstacle.why)
    }
}
