//! Finds a request that one set of policies allows and another does not.
//!
//! Every question about all requests is put in that form. The user's tests are tried first, then
//! their entities, then small changes to those, and only then the solver.

pub(crate) mod compare;
mod facts;
mod location;
pub(crate) mod ordinary;
mod perturb;
mod samples;
mod solver;
mod tidy;

pub(crate) use samples::Samples;

use std::collections::BTreeSet;

use crate::cedar::engine::expression::literals;
use crate::cedar::engine::policies::Version;
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::{RequestType, Schema};
use crate::cedar::engine::scope;
use crate::cedar::official::EntityUID;
use crate::input::{Category, Code, Diagnostic};
use crate::model::{Attempt, Effect, Origin, Sample};

/// Combinations of the user's entities tried for one request type.
const MOST_COMBINATIONS: usize = 2_000;

pub(crate) struct Question<'a> {
    allows: &'a Version<'a>,
    denies: &'a Version<'a>,
    /// Policies of which one must apply to any answer. None says nothing.
    focus: Vec<&'a Policy>,
    action: Option<&'a EntityUID>,
    /// Whether it is worth trying small changes to the user's data.
    perturbs: bool,
    /// Replaces the plain comparison, where the two sets see a request differently.
    replay: Option<&'a (dyn Fn(&Request) -> bool + Sync)>,
}

pub(crate) struct Found {
    pub(crate) query: Request,
    origin: Origin,
    /// The test that it is, is a change to, or takes its context from.
    test: Option<usize>,
    /// Whether it has more of that test than the context.
    is_from_test: bool,
    /// What it is a change to.
    base: Option<Request>,
}

pub(crate) struct Finder<'s> {
    pub(crate) project: &'s Project,
    tests: Vec<Sample<'s, Request>>,
    schema: Option<&'s Schema>,
    samples: Samples,
}

pub(crate) fn can_prove(project: &Project) -> Result<(), Diagnostic> {
    if project.schema.is_none() || !project.objections.is_empty() {
        let error = Diagnostic::new(
            Category::Analysis,
            Code::SchemaNeeded,
            "a proof needs a schema under which the policies validate",
        );
        return Err(error.help("add `schema:` to the fixture"));
    }
    solver::check_installed()
}

impl<'a> Question<'a> {
    pub(crate) fn new(allows: &'a Version<'a>, denies: &'a Version<'a>) -> Self {
        Self { allows, denies, focus: Vec::new(), action: None, perturbs: true, replay: None }
    }

    pub(crate) fn about(self, focus: Vec<&'a Policy>) -> Self {
        Self { focus, ..self }
    }

    pub(crate) fn for_action(self, action: &'a EntityUID) -> Self {
        Self { action: Some(action), ..self }
    }

    pub(crate) fn on_data_as_it_is(self) -> Self {
        Self { perturbs: false, ..self }
    }

    fn holds(&self, query: &Request) -> bool {
        match self.replay {
            Some(replay) => replay(query),
            None => self.allows.allows(query) && !self.denies.allows(query),
        }
    }

    fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.focus.iter().copied().chain(self.allows.policies()).chain(self.denies.policies())
    }
}

impl<'s> Finder<'s> {
    pub(crate) fn new(project: &'s Project, tests: Vec<Sample<'s, Request>>) -> Self {
        Self {
            project,
            schema: project.schema.as_deref(),
            samples: Samples::new(project, &tests),
            tests,
        }
    }

    /// An answer to any of the questions, from the earliest source that has one.
    pub(crate) fn find(&self, questions: &[Question<'_>]) -> Attempt<Found> {
        self.search(questions, true)
    }

    pub(crate) fn exists(&self, question: &Question<'_>) -> Attempt<()> {
        self.search(std::slice::from_ref(question), false).map(drop)
    }

    fn search(&self, questions: &[Question<'_>], tidy: bool) -> Attempt<Found> {
        let asked: Vec<_> = questions
            .iter()
            .flat_map(|it| self.request_types(it).into_iter().map(move |kind| (it, kind)))
            .collect();
        let first = |source: &dyn Fn(&Question<'_>, &RequestType) -> Option<Found>| {
            asked.iter().find_map(|(it, kind)| source(it, kind))
        };
        let concrete =
            first(&|question, kind| self.tests(kind).find(|found| question.holds(&found.query)))
                .or_else(|| {
                    first(&|question, kind| {
                        self.combinations(question, kind, MOST_COMBINATIONS)
                            .find(|it| question.holds(&it.query))
                    })
                })
                .or_else(|| first(&|question, kind| self.perturb(question, kind, asked.len())));
        match (concrete, can_prove(self.project)) {
            (Some(found), _) => Attempt::Found(found),
            (None, Err(why)) => Attempt::GaveUp(why.summary()),
            (None, Ok(())) => Attempt::first(
                asked.iter().map(|(question, kind)| self.solve(question, kind, tidy)),
            ),
        }
    }

    /// The solver's answer alone, replayed on the evaluator. `tidy` makes it fit to show.
    pub(crate) fn solve(
        &self,
        question: &Question<'_>,
        kind: &RequestType,
        tidy: bool,
    ) -> Attempt<Found> {
        let Some(schema) = self.schema else { return Attempt::GaveUp("there is no schema".into()) };
        let applying = |version: &'_ Version<'_>| {
            version.policies().filter(|it| self.may_apply(it, kind)).cloned().collect::<Vec<_>>()
        };
        if let Some(group) = self.disputed_group(question, &kind.action) {
            let action = &kind.action;
            return Attempt::GaveUp(format!(
                "the schema and the entities disagree on whether `{action}` is in `{group}`"
            ));
        }
        let allowing = applying(question.allows);
        if !schema.applies(&kind.principal, &kind.action, &kind.resource)
            || allowing.iter().all(|it| it.effect == Effect::Forbid)
        {
            return Attempt::Nothing;
        }
        let query = match solver::allowed_only_by_first(
            schema,
            kind,
            [&allowing, &applying(question.denies)],
            &self.project.store,
        ) {
            Ok(Some(query)) if question.holds(&query) => query,
            Ok(Some(_)) => {
                return Attempt::GaveUp(
                    "the solver's answer does not hold when it is replayed".into(),
                );
            }
            Ok(None) => return Attempt::Nothing,
            Err(why) => return Attempt::GaveUp(why),
        };
        let query = if tidy { self.tidy(question, query) } else { query };
        Attempt::Found(Found {
            query,
            origin: Origin::Solver,
            test: None,
            is_from_test: false,
            base: None,
        })
    }

    /// A group that a policy names, and that only one of the schema and the store puts the action in.
    /// The solver would go by the first, and decisions go by the second.
    fn disputed_group(&self, question: &Question<'_>, action: &EntityUID) -> Option<&'s EntityUID> {
        let versions = [self.schema?.action(action), self.project.store.get(action)];
        let [declared, stored] = versions
            .map(|it| it.into_iter().flat_map(|it| it.ancestors()).collect::<BTreeSet<_>>());
        let is_named = |group: &&EntityUID| {
            question.policies().any(|it| literals(&it.condition).contains(group))
        };
        declared
            .symmetric_difference(&stored)
            .copied()
            .filter(|_| self.project.data_schema().is_none())
            .find(is_named)
    }

    /// Whether a policy could apply to some request of this type.
    pub(crate) fn may_apply(&self, policy: &Policy, kind: &RequestType) -> bool {
        // Where the schema does not bind the entities, either may put the action in a group.
        let declared = self.schema.and_then(|schema| schema.action(&kind.action));
        let groups: Vec<&EntityUID> = declared
            .into_iter()
            .chain(self.project.store.get(&kind.action))
            .flat_map(|it| it.ancestors())
            .collect();
        scope::may_apply(&policy.scope, kind, &groups, self.project.data_schema())
    }

    fn request_types(&self, question: &Question<'_>) -> Vec<RequestType> {
        let mut kinds = self.samples.request_types(self.schema, question);
        kinds.retain(|kind| {
            question.action.is_none_or(|action| *action == kind.action)
                && (question.focus.is_empty()
                    || question.focus.iter().any(|policy| self.may_apply(policy, kind)))
        });
        kinds
    }
}
