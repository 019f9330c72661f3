//! Looks for examples of changes in one request environment and one direction.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::model::{Cause, Search};
use precedent_cedar::engine::{Links, Policy, RequestEnv};
use precedent_proof::compare::EnvPolicies;
use precedent_proof::contrast::{Contrast, Policies};
use precedent_proof::links::LinkKind;
use precedent_proof::{Query, Subquery};

use super::example::Examples;
use crate::cedar::analysis::search::finder::Finder;
use crate::language::Wanted;

/// Edits that get a search of their own.
const MOST_SINGLED_OUT: usize = 50;

/// The subqueries for one edit, or for one symbolic link.
#[derive(Debug)]
struct EditSearch<'a> {
    subqueries: Vec<Subquery<'a>>,
    /// The search is skipped if this cause already has an example.
    cause: Option<usize>,
    /// A template, as an index into the statement pairs, and the kind of link to it.
    link: Option<(usize, &'a LinkKind)>,
}

pub(super) struct EnvSearch<'a> {
    pub(super) finder: &'a Finder<'a>,
    pub(super) env: &'a RequestEnv,
    pub(super) policies: &'a EnvPolicies<'a>,
    pub(super) causes: &'a [Cause],
    pub(super) most_pairs: usize,
    /// Whether the kernel has this very environment.
    pub(super) is_known: bool,
}

impl<'a> EnvSearch<'a> {
    /// Adds to `examples`. `is_open` says that the kernel has not ruled out a change here, and the
    /// result is then why one may have been missed.
    pub(super) fn run(&self, examples: &mut Examples<'_>, is_open: bool) -> BTreeSet<String> {
        let contrast = self.policies.contrast();
        let has_obstacles = !self.policies.obstacles.is_empty();
        let suspects: Vec<&Policy> =
            contrast.queries(examples.direction).into_iter().flat_map(|it| it.wanted).collect();
        if (has_obstacles || !suspects.is_empty()) && !self.env.has_any_types() {
            let focus = if has_obstacles { &[] } else { &suspects[..] };
            examples.add_pairs(self.finder.pairs(focus, self.env, self.most_pairs));
        }
        let mut reasons = BTreeSet::new();
        if is_open || self.finder.flaws().exist() && self.is_known {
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
            let obstacles = self.policies.obstacles.iter();
            return obstacles.map(|(cause, why)| self.describe(*cause, why)).collect();
        }
        // A counterexample already fails the gate, so an unknown result can be ignored.
        if !examples.is_empty() && self.finder.can_prove().is_ok() {
            reasons.clear();
        } else if examples.is_empty() && reasons.is_empty() && self.is_known {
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
            let envs = std::slice::from_ref(self.env);
            queries.iter().flat_map(|query| query.split(project, envs)).collect()
        };
        let mut of_links = Vec::new();
        for (template, kind, link) in &self.policies.symbolic_links {
            let subqueries =
                narrowed(contrast.with_link(direction, link.each_ref().map(Option::as_deref)));
            if !self.finder.by_solver(&subqueries).is_impossible() {
                let cause = merged.edits.statements[*template].cause;
                of_links.push(EditSearch { subqueries, cause, link: Some((*template, *kind)) });
            }
        }
        let only_listed = project.assume.links == Links::Listed;
        // A symbolic link knows only the parents that the schema allows.
        let needs_listed_links = |template: usize| {
            let mut open = of_links.iter().filter_map(|it| it.link);
            self.finder.flaws().has_violation() || only_listed && open.any(|(it, _)| it == template)
        };
        let mut by_edit: BTreeMap<_, Policies<'_>> = BTreeMap::new();
        for edited in
            self.policies.differing.iter().filter(|it| it.covered_by.is_none_or(needs_listed_links))
        {
            let cause = edited.rule.and_then(|rule| merged.edits.causes_of(rule).last());
            let own = by_edit.entry((cause, edited.rule.map(|rule| rule.statement))).or_default();
            own.old.extend(edited.policies.old.as_deref());
            own.new.extend(edited.policies.new.as_deref());
        }
        let through = |own: &Policies<'c>| narrowed(contrast.queries_through(direction, own));
        // Each search is as large as the whole set of policies, so the last takes all that are left.
        let (mut searches, mut rest) = (Vec::new(), Policies::default());
        for ((cause, _), own) in by_edit {
            if searches.len() < MOST_SINGLED_OUT {
                let subqueries = through(&own);
                if !subqueries.is_empty() {
                    searches.push(EditSearch { subqueries, cause, link: None });
                }
            } else {
                rest.old.extend(own.old);
                rest.new.extend(own.new);
            }
        }
        searches.push(EditSearch { subqueries: through(&rest), cause: None, link: None });
        if !only_listed {
            searches.extend(of_links);
        }
        searches
    }

    /// Lists an example if there is one. Says why, if that is not known.
    fn follow(&self, search: &EditSearch<'_>, examples: &mut Examples<'_>) -> Option<String> {
        let mut reason = None;
        for subquery in search.subqueries.chunks(1) {
            if self.is_ruled_out(&subquery[0]) {
                continue;
            }
            match self.finder.find(subquery, Wanted::Readable) {
                Search::Found(found) if examples.add(&found, search.link) => return None,
                Search::Found(_) => reason = Some(self.not_replayed()),
                Search::Unknown(why) if self.finder.can_prove().is_err() => reason = Some(why),
                Search::Unknown(why) => reason = Some(format!("for `{}`, {why}", self.env.action)),
                Search::Impossible(()) => {}
            }
        }
        reason
    }

    /// Most subqueries are plainly unsat or have a plain example, and neither takes the solver long.
    fn is_ruled_out(&self, subquery: &Subquery<'_>) -> bool {
        let finder = self.finder;
        let is_plainly_unsat = finder.prover.is_plainly_unsat(&subquery.0, self.env);
        (is_plainly_unsat || finder.plain_witness(subquery).is_none())
            && finder.by_solver(std::slice::from_ref(subquery)).is_impossible()
    }

    fn not_replayed(&self) -> String {
        let action = &self.env.action;
        format!("for `{action}`, Cedar's authorizer does not confirm the request that was found")
    }

    fn describe(&self, cause: usize, why: &str) -> String {
        format!("`{}` ({}) {why}", self.causes[cause].name, self.causes[cause].place)
    }
}
