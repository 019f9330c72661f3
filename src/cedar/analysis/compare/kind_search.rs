//! Searches one type of request for changes in one direction.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::any_link::StandIn;
use super::both::Both;
use super::edits::Rule;
use super::example::Examples;
use super::kind::{KindPolicies, PolicyVersions};
use crate::cedar::analysis::search::contrast::Contrast;
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::goal::Goal;
use crate::cedar::analysis::search::steps::Task;
use crate::cedar::engine::assume::Links;
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::schema::RequestType;
use crate::model::{Attempt, Change, Direction, Wanted};

/// Changes listed from the user's entities, and edits that get a search of their own.
const MOST_LISTED: usize = 100;
const MOST_SINGLED_OUT: usize = 50;

type CauseAndStatement = (Option<usize>, Option<usize>);

/// The result for one type of request and one direction.
#[derive(Debug)]
pub(super) struct KindResult {
    pub(super) direction: Direction,
    pub(super) changes: Vec<Change>,
    pub(super) open_questions: BTreeSet<String>,
}

/// Goals that share an edit, or a link.
#[derive(Debug)]
struct Lead<'a> {
    tasks: Vec<Task<'a>>,
    /// An example that this cause is behind makes the search needless.
    cause: Option<usize>,
    stand_in: Option<&'a StandIn>,
}

/// The search of one type of request, in the direction of its `examples`.
pub(super) struct KindSearch<'a> {
    pub(super) finder: &'a Finder<'a>,
    pub(super) kind: &'a RequestType,
    pub(super) policies: &'a KindPolicies<'a>,
    pub(super) examples: Examples<'a>,
    pub(super) most_pairs: usize,
}

impl<'a> KindSearch<'a> {
    pub(super) fn run(mut self) -> KindResult {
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
            contrast.goals().into_iter().flat_map(|goal| goal.wanted).collect();
        if !suspects.is_empty() || !open_questions.is_empty() {
            self.examples.add_tests(self.kind);
        }
        let (leads, is_open) = self.leads(&contrast);
        if is_open || !open_questions.is_empty() {
            let focus = if open_questions.is_empty() { &suspects[..] } else { &[] };
            self.examples
                .add_pairs(self.finder.pairs(focus, self.kind, self.most_pairs), MOST_LISTED);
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
        KindResult { direction, changes: self.examples.into_changes(), open_questions }
    }

    /// The goals that a first question to the solver does not rule out, and whether a change is
    /// possible with the listed links alone.
    fn leads<'c>(&self, contrast: &Contrast<'c>) -> (Vec<Lead<'c>>, bool)
    where
        'a: 'c,
    {
        let (edits, direction) = (self.examples.merged().edits, self.examples.direction);
        let narrowed = |goals: Vec<Goal<'c>>| -> Vec<Task<'c>> {
            goals
                .iter()
                .filter_map(|goal| Some((self.finder.narrow(goal, self.kind)?, self.kind.clone())))
                .collect()
        };
        let is_open = |tasks: &[Task<'_>]| {
            !tasks.is_empty() && !matches!(self.finder.by_solver(tasks), Attempt::Nothing)
        };
        let (mut link_leads, mut open_templates) = (Vec::new(), HashSet::default());
        for (stand_in, both) in &self.policies.stand_ins {
            let (allowing, denying) = (both.allowing(direction), both.denying(direction));
            let tasks = narrowed(contrast.with_link(allowing.as_deref(), denying.as_deref()));
            if is_open(&tasks) {
                open_templates.insert(stand_in.statement);
                link_leads.push(Lead {
                    tasks,
                    cause: edits.statements[stand_in.statement].cause,
                    stand_in: Some(stand_in),
                });
            }
        }
        let only_listed = self.finder.project.assume.links == Links::Listed;
        // A stand-in knows only the parents that the schema allows.
        let stand_ins_suffice =
            self.examples.merged().pieces.is_empty() && !self.finder.flaws().has_misfit();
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
        let through = |sides: &Both<Vec<&'c Policy>>| {
            narrowed(contrast.goals_through(sides.allowing(direction), sides.denying(direction)))
        };
        let mut all = Both::<Vec<&Policy>>::default();
        for sides in by_edit.values() {
            all.old.extend(&sides.old);
            all.new.extend(&sides.new);
        }
        let is_listed_open = is_open(&through(&all));
        let mut leads = Vec::new();
        if is_listed_open {
            // Each lead is as large as the whole set of policies, so the last takes all that are left.
            let mut rest = Both::<Vec<&Policy>>::default();
            for ((cause, _), sides) in &by_edit {
                if leads.len() < MOST_SINGLED_OUT {
                    let tasks = through(sides);
                    if !tasks.is_empty() {
                        leads.push(Lead { tasks, cause: *cause, stand_in: None });
                    }
                } else {
                    rest.old.extend(&sides.old);
                    rest.new.extend(&sides.new);
                }
            }
            leads.push(Lead { tasks: through(&rest), cause: None, stand_in: None });
        }
        if !only_listed {
            leads.extend(link_leads);
        }
        (leads, is_listed_open || has_open_links)
    }

    /// Lists an example if there is one. Says why, if that is not known.
    fn follow(&mut self, lead: &Lead<'_>) -> Option<String> {
        let mut open_question = None;
        for task in lead.tasks.chunks(1) {
            let attempt = match self.finder.by_solver(task) {
                Attempt::Nothing => continue,
                Attempt::Found(_) | Attempt::GaveUp(_) => self.finder.find(task, Wanted::Readable),
            };
            match attempt {
                Attempt::Found(found) if self.examples.add(&found, lead.stand_in) => return None,
                Attempt::Found(_) if self.policies.obstacles.is_empty() => {
                    open_question = Some(format!(
                        "for `{}`, a request that was found does not hold when it is replayed",
                        self.kind.action
                    ));
                }
                Attempt::GaveUp(why) if self.finder.can_prove().is_err() => {
                    open_question = Some(why)
                }
                Attempt::GaveUp(why) if self.policies.obstacles.is_empty() => {
                    open_question = Some(format!("for `{}`, {why}", self.kind.action))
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
