//! Searches one type of request for changes in one direction.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use precedent_base::model::{Attempt, Change, Direction};
use precedent_cedar::engine::assume::Links;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::schema::RequestEnv;

use super::any_link::SymbolicLink;
use super::both::Both;
use super::edits::Rule;
use super::example::Examples;
use super::kind::{EnvPolicies, PolicyVersions};
use crate::cedar::analysis::search::contrast::Contrast;
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::query::Query;
use crate::cedar::analysis::search::steps::Subquery;
use crate::language::Wanted;

/// Changes listed from the user's entities, and edits that get a search of their own.
const MOST_LISTED: usize = 100;
const MOST_SINGLED_OUT: usize = 50;

type CauseAndStatement = (Option<usize>, Option<usize>);

/// The result for one type of request and one direction.
#[derive(Debug)]
pub(super) struct EnvResult {
    pub(super) direction: Direction,
    pub(super) changes: Vec<Change>,
    pub(super) open_questions: BTreeSet<String>,
}

/// Goals that share an edit, or a link.
#[derive(Debug)]
struct Lead<'a> {
    subqueries: Vec<Subquery<'a>>,
    /// An example that this cause is behind makes the search needless.
    cause: Option<usize>,
    symbolic_link: Option<&'a SymbolicLink>,
}

/// The search of one type of request, in the direction of its `examples`.
pub(super) struct EnvSearch<'a> {
    pub(super) finder: &'a Finder<'a>,
    pub(super) env: &'a RequestEnv,
    pub(super) policies: &'a EnvPolicies<'a>,
    pub(super) examples: Examples<'a>,
    pub(super) most_pairs: usize,
}

impl<'a> EnvSearch<'a> {
    pub(super) fn run(mut self) -> EnvResult {
        let (policies, direction) = (self.policies, self.examples.direction);
        let mut open_questions = policies.obstacles.clone();
        let shared: Vec<&Policy> = policies.shared.iter().map(|policy| &**policy).collect();
        let mut own = Both::default();
        for (_, both) in &policies.differing {
            add_each(&mut own, both);
        }
        let contrast = Contrast {
            allowing: own.allowing(direction).clone(),
            denying: own.denying(direction).clone(),
            shared: &shared,
            linkable: policies.linkable.allowing(direction),
        };
        let suspects: Vec<&Policy> =
            contrast.queries().into_iter().flat_map(|query| query.wanted).collect();
        if !suspects.is_empty() || !open_questions.is_empty() {
            self.examples.add_tests(self.env);
        }
        let (leads, is_open) = self.leads(&contrast);
        if is_open || !open_questions.is_empty() {
            let focus = if open_questions.is_empty() { &suspects[..] } else { &[] };
            self.examples
                .add_pairs(self.finder.pairs(focus, self.env, self.most_pairs), MOST_LISTED);
        }
        for (index, lead) in leads.iter().enumerate() {
            let is_needless = index >= MOST_SINGLED_OUT
                || lead.cause.is_some_and(|cause| self.examples.have_cause(cause));
            if !is_needless || self.examples.is_empty() {
                open_questions.extend(self.follow(lead));
            }
        }
        // Once a change is listed for these requests, no other can be hidden behind a pass.
        if !self.examples.is_empty()
            && policies.obstacles.is_empty()
            && self.finder.can_prove().is_ok()
        {
            open_questions.clear();
        }
        EnvResult { direction, changes: self.examples.into_changes(), open_questions }
    }

    /// The queries that a first question to the solver does not rule out, and whether a change is
    /// possible with the listed links alone.
    fn leads<'c>(&self, contrast: &Contrast<'c>) -> (Vec<Lead<'c>>, bool)
    where
        'a: 'c,
    {
        let (edits, direction) = (self.examples.merged().edits, self.examples.direction);
        let narrowed = |queries: Vec<Query<'c>>| -> Vec<Subquery<'c>> {
            queries
                .iter()
                .filter_map(|query| Some((self.finder.narrow(query, self.env)?, self.env.clone())))
                .collect()
        };
        let is_open = |subqueries: &[Subquery<'_>]| {
            !subqueries.is_empty() && !matches!(self.finder.by_solver(subqueries), Attempt::Nothing)
        };
        let (mut link_leads, mut open_templates) = (Vec::new(), HashSet::default());
        for (symbolic_link, both) in &self.policies.symbolic_links {
            let (allowing, denying) = (both.allowing(direction), both.denying(direction));
            let subqueries = narrowed(contrast.with_link(allowing.as_deref(), denying.as_deref()));
            if is_open(&subqueries) {
                open_templates.insert(symbolic_link.statement);
                link_leads.push(Lead {
                    subqueries,
                    cause: edits.statements[symbolic_link.statement].cause,
                    symbolic_link: Some(symbolic_link),
                });
            }
        }
        let only_listed = self.finder.project.assume.links == Links::Listed;
        // A symbolic link knows only the parents that the schema allows.
        let stand_ins_suffice =
            self.examples.merged().elements.is_empty() && !self.finder.flaws().has_misfit();
        let mut by_edit: BTreeMap<CauseAndStatement, Both<Vec<&Policy>>> = BTreeMap::new();
        let mut has_open_links = false;
        for (rule, both) in &self.policies.differing {
            // What is settled for any link of a template is settled for the listed ones.
            let is_mere_link = |rule: &&Rule| {
                rule.link.is_none()
                    && both.iter().flatten().any(|it| !it.policy.is_static())
                    && stand_ins_suffice
            };
            if let Some(rule) = rule.filter(is_mere_link) {
                has_open_links |= open_templates.contains(&rule.statement);
                if !only_listed || !open_templates.contains(&rule.statement) {
                    continue;
                }
            }
            let cause = rule.and_then(|rule| edits.causes_of(rule).last());
            add_each(by_edit.entry((cause, rule.map(|rule| rule.statement))).or_default(), both);
        }
        let through = |versions: &Both<Vec<&'c Policy>>| {
            narrowed(
                contrast.queries_through(versions.allowing(direction), versions.denying(direction)),
            )
        };
        let mut all = Both::<Vec<&Policy>>::default();
        for versions in by_edit.values() {
            all.old.extend(&versions.old);
            all.new.extend(&versions.new);
        }
        let is_listed_open = is_open(&through(&all));
        let mut leads = Vec::new();
        if is_listed_open {
            // Each lead is as large as the whole set of policies, so the last takes all that are left.
            let mut rest = Both::<Vec<&Policy>>::default();
            for ((cause, _), versions) in &by_edit {
                if leads.len() < MOST_SINGLED_OUT {
                    let subqueries = through(versions);
                    if !subqueries.is_empty() {
                        leads.push(Lead { subqueries, cause: *cause, symbolic_link: None });
                    }
                } else {
                    rest.old.extend(&versions.old);
                    rest.new.extend(&versions.new);
                }
            }
            leads.push(Lead { subqueries: through(&rest), cause: None, symbolic_link: None });
        }
        if !only_listed {
            leads.extend(link_leads);
        }
        (leads, is_listed_open || has_open_links)
    }

    /// Lists an example if there is one. Says why, if that is not known.
    fn follow(&mut self, lead: &Lead<'_>) -> Option<String> {
        let mut open_question = None;
        for subquery in lead.subqueries.chunks(1) {
            let attempt = match self.finder.by_solver(subquery) {
                Attempt::Nothing => continue,
                Attempt::Found(_) | Attempt::GaveUp(_) => {
                    self.finder.find(subquery, Wanted::Readable)
                }
            };
            match attempt {
                Attempt::Found(found) if self.examples.add(&found, lead.symbolic_link) => {
                    return None;
                }
                Attempt::Found(_) if self.policies.obstacles.is_empty() => {
                    open_question = Some(format!(
                        "for `{}`, a request that was found does not hold when it is replayed",
                        self.env.action
                    ));
                }
                Attempt::GaveUp(why) if self.finder.can_prove().is_err() => {
                    open_question = Some(why)
                }
                Attempt::GaveUp(why) if self.policies.obstacles.is_empty() => {
                    open_question = Some(format!("for `{}`, {why}", self.env.action))
                }
                Attempt::Found(_) | Attempt::GaveUp(_) | Attempt::Nothing => {}
            }
        }
        open_question
    }
}

fn add_each<'p>(lists: &mut Both<Vec<&'p Policy>>, policies: &'p PolicyVersions<'_>) {
    lists.old.extend(policies.old.as_deref());
    lists.new.extend(policies.new.as_deref());
}
